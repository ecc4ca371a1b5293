//! Adds the variables that go with a matrix, or finds that the file has them already.

use std::collections::HashMap;

use super::NetCdfWriter;
use super::dimensions::beside;
use super::variable::Kind;
use crate::error::{ErrorKind, Result, error};
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::netcdf::layout::{COORDINATES, GRID_MAPPING, LOCATING_ATTRIBUTES, UNIT_ATTRIBUTES};
use crate::matrix::conventions::netcdf::{Companion, Content, Extract, Fingerprints, is_placeholder};
use crate::object::{File, Object, SCALING_ATTRIBUTES};
use crate::pipeline::parallel::lock;
use crate::writer::tree::{AttributesOf, Body, names};
use crate::writer::{WriteOptions, Writer};

/// The companions of one new variable.
pub(super) struct Escort<'a> {
    path: &'a str,
    extract: &'a Extract,
    /// The dimensions that were defined for it, along which the file can have nothing yet.
    new_dimensions: Vec<String>,
    filters: WriteOptions,
    /// By name: whether the file has each companion that was tried.
    is_present: HashMap<String, bool>,
    /// The coordinates that have no dimension of their name, so that the variable must list them.
    listed: Vec<String>,
    /// The new variables whose attributes may name others, each with its original.
    pending: Vec<(String, Object)>,
}

/// What the file has in the place of a companion.
enum Found {
    Nothing,
    Same,
    /// With the difference.
    Other(String),
    /// Values that are still being given, or a copy, which cannot be read before the commit.
    Unreadable,
}

impl<'a> Escort<'a> {
    pub(super) fn new(
        path: &'a str,
        extract: &'a Extract,
        new_dimensions: Vec<String>,
        options: &WriteOptions,
    ) -> Self {
        let is_present = HashMap::from([(names(path).pop().unwrap_or_default().into(), false)]);
        let (filters, listed, pending) = (options.filters_only(), Vec::new(), Vec::new());
        Self { path, extract, new_dimensions, filters, is_present, listed, pending }
    }

    /// Adds the coordinates of one of the matrix's dimensions.
    pub(super) fn add_coordinates(&mut self, file: &mut NetCdfWriter<'_>, coordinates: &Companion) -> Result<()> {
        let name = &coordinates.name;
        if !self.is_present.contains_key(name) {
            let is_present = self.add(file, self.path, coordinates, false)?;
            self.is_present.insert(name.clone(), is_present);
            self.listed.extend((is_present && !coordinates.is_coordinate()).then(|| name.clone()));
        }
        Ok(())
    }

    /// Adds what the attributes of the variable and of its companions name, and then those attributes.
    pub(super) fn add_linked(mut self, file: &mut NetCdfWriter<'_>, original: &Object) -> Result<()> {
        self.pending.push((self.path.into(), original.clone()));
        while let Some((path, original)) = self.pending.pop() {
            for attribute in LOCATING_ATTRIBUTES {
                let is_list = attribute == COORDINATES;
                let mut words = if is_list { std::mem::take(&mut self.listed) } else { Vec::new() };
                let mut is_complete = true;
                for word in original.text(attribute)?.unwrap_or_default().split_whitespace() {
                    // A colon follows each of several grid mappings, and precedes the coordinates that it is for.
                    let (reference, colon) = word.strip_suffix(':').map_or((word, ""), |reference| (reference, ":"));
                    let name = reference.rsplit('/').next().unwrap_or_default();
                    if !self.is_present.contains_key(name) {
                        let is_present = match self.extract.linked(&original, reference) {
                            Ok(Some(linked)) => self.add(file, &path, &linked, attribute == GRID_MAPPING)?,
                            other => self.unless_left_out(file, name, other).map(|_| false)?,
                        };
                        self.is_present.insert(name.into(), is_present);
                    }
                    is_complete &= self.is_present[name];
                    if self.is_present[name] && !(is_list && words.iter().any(|word| word == name)) {
                        words.push([name, colon].concat());
                    }
                }
                if !words.is_empty() && (is_list || is_complete) {
                    file.attribute(&path, attribute, words.join(" "))?;
                }
            }
        }
        Ok(())
    }

    /// Says whether the file now has the companion of the variable at `user`. The attributes of a grid mapping are all
    /// that there is to it.
    fn add(
        &mut self,
        file: &mut NetCdfWriter<'_>,
        user: &str,
        companion: &Companion,
        is_mapping: bool,
    ) -> Result<bool> {
        let (name, is_coordinate) = (&companion.name, companion.is_coordinate());
        let dimension = if is_coordinate { file.find_dimension(user, name)? } else { None };
        let path = dimension.map_or_else(|| beside(user, name), |dimension| dimension.path);
        let is_along_new = companion.dimensions.iter().any(|along| self.new_dimensions.contains(&along.name));
        let outcome = match file.writer.change(&path, |writer, output| {
            let Some(node) = writer.tree.lookup(&path)? else { return Ok(Found::Nothing) };
            writer.read_back(node, output)?;
            match is_placeholder(&AttributesOf(&writer.tree, node)) {
                true if is_coordinate => Ok(Found::Nothing),
                false if !is_along_new => compare(writer, node, &path, companion, is_mapping),
                _ => Ok(Found::Other("other dimensions".into())),
            }
        })? {
            Found::Nothing => file.atomically(|file| file.add_companion(&path, companion, &self.filters)),
            Found::Same => return Ok(true),
            Found::Unreadable if is_coordinate => {
                let cause = "which cannot be read before the next checkpoint";
                file.warn(self.path, &format!("its coordinates were not compared with {path}, {cause}"));
                return Ok(true);
            }
            Found::Other(difference) if is_coordinate => {
                let remedy = "to keep both, define a dimension of that name in another group, and write it there";
                let cause = error!(InvalidArgument, "the file's dimension {path} has {difference}; {remedy}");
                return Err(file.writer.blame(self.path, cause));
            }
            Found::Other(difference) => Err(error!(AlreadyExists, "the file's {path} has {difference}")),
            Found::Unreadable => Err(error!(AlreadyExists, "the name is taken")),
        };
        let is_added = self.unless_left_out(file, name, outcome)?.is_some();
        self.pending.extend(companion.source.clone().filter(|_| is_added).map(|original| (path, original)));
        Ok(is_added)
    }

    /// A companion that netCDF would not take costs only a warning.
    fn unless_left_out<T>(&self, file: &NetCdfWriter<'_>, name: &str, outcome: Result<T>) -> Result<Option<T>> {
        use ErrorKind::{AlreadyExists, Conversion, InvalidArgument, WrongType};
        match outcome {
            Err(error) if matches!(error.kind(), AlreadyExists | Conversion | InvalidArgument | WrongType) => {
                file.warn(self.path, &format!("{name:?} is left out: {}", error.reason()));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}

impl NetCdfWriter<'_> {
    fn add_companion(&mut self, path: &str, companion: &Companion, filters: &WriteOptions) -> Result<()> {
        let Companion { dimensions, content, source, .. } = companion;
        self.define_missing(path, dimensions)?;
        let options = if dimensions.len() > 1 { filters } else { &WriteOptions::default() };
        let mut add_strings = |kind, strings| {
            let axes = self.find_dimensions(path, &Vec::from_iter(dimensions.iter().map(|along| &*along.name)))?;
            let plan = self.plan(path, axes, companion.shape(), kind, options)?;
            self.add_strings(&plan, strings)?;
            source.iter().try_for_each(|source| self.copy_attributes(path, source, false))
        };
        match content {
            Content::Strings(strings) => add_strings(Kind::Strings, strings),
            Content::Characters(characters) => add_strings(Kind::Characters, characters),
            Content::Numbers(matrix) => self.add_matrix(path, dimensions, matrix, options),
        }?;
        self.note_values(path, companion.fingerprints()?)
    }

    pub(super) fn note_values(&mut self, path: &str, fingerprints: Fingerprints) -> Result<()> {
        self.writer.change(path, |writer, _| {
            let node = writer.tree.find(path)?;
            if let Body::Open(dataset) = &writer.tree.nodes[node].body {
                *lock(&dataset.variable.fingerprints) = Some(fingerprints);
            }
            Ok(())
        })
    }
}

fn compare(writer: &Writer, node: usize, path: &str, companion: &Companion, is_mapping: bool) -> Result<Found> {
    let tree = &writer.tree;
    if let Some(source) = &companion.source
        && let Some(name) = other_attribute(source, &AttributesOf(tree, node), is_mapping)?
    {
        return Ok(Found::Other(format!("another attribute {name:?}")));
    }
    let own = companion.fingerprints()?;
    let is_changed = |address| writer.open.get(address).is_some_and(|dataset| dataset.is_changed());
    let difference = match &tree.nodes[node].body {
        _ if tree.nodes[node].is_group() => Some("members in place of values".into()),
        Body::Open(dataset) => match &*lock(&dataset.variable.fingerprints) {
            Some(other) => own.difference(other),
            None => return Ok(Found::Unreadable),
        },
        Body::Stored(header) if tree.is_committed(header) && !is_changed(&header.address) => {
            let file = File::committed(&writer.shared.name, tree.file()?)?;
            let other = own.alike_in(&Object::at(&file, header.address, path.into())?.into_dataset()?)?;
            other.map_or(Some("another shape".into()), |other| own.difference(&other))
        }
        _ => return Ok(Found::Unreadable),
    };
    Ok(difference.map_or(Found::Same, Found::Other))
}

/// An attribute by which equal numbers would mean different things. Units that only one side states are no difference.
fn other_attribute(own: &Object, other: &dyn Attributes, is_mapping: bool) -> Result<Option<String>> {
    let value = |object: &dyn Attributes, name: &str| -> Result<Option<String>> {
        let numbers = object.numbers(name)?.map(|(all, _)| Vec::from_iter(all.iter().map(|number| number.to_f64())));
        Ok(numbers.map(|all| format!("{all:?}")).or(object.text(name)?.map(|text| text.trim_end().into())))
    };
    let mut names = Vec::from_iter(SCALING_ATTRIBUTES.map(|(name, _)| name).into_iter().map(String::from));
    match is_mapping {
        true => names.extend(own.attributes()?.into_iter().map(|(name, _)| name)),
        false => names.extend(UNIT_ATTRIBUTES.map(String::from)),
    }
    for name in names.into_iter().filter(|name| !name.starts_with('_') && !LOCATING_ATTRIBUTES.contains(&&**name)) {
        let values = [value(own, &name)?, value(other, &name)?];
        if values[0] != values[1] && !(values.contains(&None) && UNIT_ATTRIBUTES.contains(&&*name)) {
            return Ok(Some(name));
        }
    }
    Ok(None)
}
