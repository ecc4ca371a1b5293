//! Checks a new variable against its dimensions, writes it, and ties it to them.

use std::sync::Arc;

use super::NetCdfWriter;
use super::attribute::characters;
use super::dimensions::{Axis, beside, displaced, id_of, length_of, mark_dimension};
use crate::element::{ElementType, NumberLayout};
use crate::error::{Result, bail, ensure, error};
use crate::format::datatype::Datatype;
use crate::matrix::Scalar;
use crate::matrix::conventions::netcdf::layout::{self, FILL_VALUE};
use crate::matrix::conventions::{Attributes, netcdf};
use crate::object::Value;
use crate::writer::dataset::Filling;
use crate::writer::tree::{AttributesOf, IF_TAKEN, names};
use crate::writer::{AttributeValue, OpenMatrix, WriteOptions, Writer};

/// A vector along an unlimited dimension gets chunks of at least this many elements, however few it starts with.
const FEWEST_RECORDS_IN_A_CHUNK: u64 = 512;

/// What a variable is given.
#[derive(Clone, Copy)]
pub(super) enum Kind {
    Numbers(ElementType),
    Strings,
    Characters,
}

/// A variable that has been checked.
pub(super) struct Plan {
    /// Where it is stored.
    pub path: String,
    pub shape: Vec<u64>,
    pub is_coordinate: bool,
    /// Those for its dataset.
    pub options: WriteOptions,
    datatype: Datatype,
    fill_value: Option<AttributeValue>,
    axes: Vec<Axis>,
}

/// The attributes of a new variable, as far as they decide how its values are stored.
struct FillValue(Option<(Scalar, NumberLayout)>);

impl Attributes for FillValue {
    fn has(&self, name: &str) -> Result<bool> {
        Ok(self.numbers(name)?.is_some())
    }

    fn text(&self, _: &str) -> Result<Option<String>> {
        Ok(None)
    }

    fn numbers(&self, name: &str) -> Result<Option<(Vec<Scalar>, NumberLayout)>> {
        Ok(self.0.filter(|_| name == FILL_VALUE).map(|(value, number)| (vec![value], number)))
    }
}

pub(super) fn value_of(number: Scalar) -> Value {
    match number {
        Scalar::Integer(integer) => Value::Integer(integer),
        Scalar::Float(float) => Value::Float(float),
    }
}

fn fill_in(kind: ElementType, value: &Value) -> Result<Scalar> {
    let number = value.as_integer().map(Scalar::Integer).or(value.as_f64().map(Scalar::Float));
    let rounded = match (kind, value.as_f64()) {
        (ElementType::Float32, Some(float)) if (float as f32).is_finite() => Some(Scalar::Float((float as f32).into())),
        _ => number,
    };
    rounded
        .and_then(|number| number.exactly(kind))
        .ok_or_else(|| error!(Conversion, "the fill value does not fit {kind}"))
}

impl NetCdfWriter<'_> {
    pub(super) fn plan(
        &mut self,
        path: &str,
        axes: Vec<Axis>,
        shape: Vec<u64>,
        given: Kind,
        options: &WriteOptions,
    ) -> Result<Plan> {
        let (name, is_classic) = (names(path).pop().unwrap_or_default(), self.is_classic);
        let is_coordinate = matches!(&axes[..], [axis] if axis.path == beside(path, name));
        let stored = match given {
            Kind::Numbers(kind) => Some(layout::stored_type(options.stored_as.unwrap_or(kind))),
            Kind::Strings | Kind::Characters => None,
        };
        let (stored_path, fill) = self.writer.change(path, |writer, _| {
            check_shape(&axes, &shape)?;
            check_options(options)?;
            let is_first = |(number, axis): (usize, &Axis)| number == 0 || axis.length.is_some();
            if is_classic {
                let type_name = stored.map_or("strings".into(), |kind| kind.to_string());
                let has_type = stored.map_or(matches!(given, Kind::Characters), layout::is_classic_type);
                ensure!(has_type, InvalidArgument, "netCDF's classic model has no {type_name}");
                let is_record = axes.iter().enumerate().all(is_first);
                ensure!(
                    is_record,
                    InvalidArgument,
                    "in netCDF's classic model, only the first dimension can be unlimited"
                );
            }
            let fill = stored.zip(options.fill_value.as_ref()).map(|(kind, value)| fill_in(kind, value)).transpose()?;
            Ok((place(writer, path, is_coordinate, options.replace || writer.replaces)?, fill))
        })?;

        let most = Vec::from_iter(axes.iter().map(|axis| axis.length));
        let mut own = if stored.is_some() { options.clone() } else { options.unfiltered() }.max_shape(&most).replace();
        if most == [None] && options.chunks.is_none() && shape[0] < FEWEST_RECORDS_IN_A_CHUNK {
            own = own.chunks(&[FEWEST_RECORDS_IN_A_CHUNK]);
        }
        let mut datatype = if let Kind::Characters = given { characters(1)? } else { Datatype::string() };
        if let Some(kind) = stored {
            datatype = Datatype::of(kind);
            own.value_encoding =
                netcdf::encoding(&FillValue(fill.map(|fill| (fill, kind.number()))), &datatype)?.map(Arc::new);
            // netCDF leaves it to HDF5 to fill what is never written.
            (own.stored_as, own.fill_value) = (stored, fill.or(layout::default_fill(kind)).map(value_of));
        }
        let fill_value =
            fill.map(value_of).or(options.fill_value.clone()).map(|fill| AttributeValue::of(&datatype, &[1], [fill]));
        Ok(Plan { path: stored_path, shape, is_coordinate, options: own, datatype, fill_value, axes })
    }

    pub(super) fn add_strings(&mut self, plan: &Plan, strings: &[impl AsRef<str>]) -> Result<()> {
        let strings = strings.iter().map(AsRef::as_ref);
        self.add(plan, |writer| writer.write_values(&plan.path, &plan.datatype, &plan.shape, strings, &plan.options))
    }

    /// Adds a variable that gets its elements later.
    pub(super) fn start(&mut self, plan: &Plan, given: ElementType, filling: Filling) -> Result<OpenMatrix> {
        let draft = self.writer.draft(&plan.path, given, &plan.shape, filling, &plan.options, None)?;
        self.add(plan, |writer| writer.link_draft(&plan.path, &draft, &plan.options))?;
        Ok(OpenMatrix::encoded(draft, plan.options.value_encoding.clone()))
    }

    /// `write` adds the dataset.
    pub(super) fn add(&mut self, plan: &Plan, write: impl FnOnce(&mut Writer) -> Result<()>) -> Result<()> {
        let Plan { path, axes, .. } = plan;
        let added = self.writer.atomically(|writer| {
            let dimension = if plan.is_coordinate { writer.tree.lookup(path)? } else { None };
            // A dataset that merely replaced another would be given that one's dimensions too.
            if dimension.is_none() && writer.contains(path)? {
                writer.delete(path)?;
            }
            write(writer)?;
            plan.fill_value.iter().try_for_each(|fill| writer.attribute(path, FILL_VALUE, fill.clone()))?;
            let Some(dimension) = dimension else {
                return axes
                    .iter()
                    .enumerate()
                    .try_for_each(|(number, axis)| writer.attach_scale(path, number, &axis.path));
            };
            let (node, id) = (writer.tree.find(path)?, id_of(&writer.tree, dimension)?);
            writer.tree.pass_on_attachments(dimension, node);
            mark_dimension(writer, path, &axes[0].name, id)
        });
        added.map_err(|error| self.writer.blame(path, error))
    }
}

fn check_shape(axes: &[Axis], shape: &[u64]) -> Result<()> {
    let fits = axes.len() == shape.len()
        && axes.iter().zip(shape).all(|(axis, &extent)| axis.length.is_none_or(|length| length == extent));
    let spell = |axis: &Axis| {
        format!("{} = {}", axis.name, axis.length.map_or("unlimited".into(), |length| length.to_string()))
    };
    let dimensions = Vec::from_iter(axes.iter().map(spell)).join(", ");
    ensure!(fits, InvalidArgument, "the shape {shape:?} does not fit the dimensions ({dimensions})");
    Ok(())
}

fn check_options(options: &WriteOptions) -> Result<()> {
    ensure!(!options.sparse, InvalidArgument, "netCDF has no sparse variables");
    let keeps_type = !options.pack && options.datatype.is_none();
    ensure!(keeps_type, InvalidArgument, "only stored_as can change the type of a netCDF variable");
    ensure!(options.max_shape.is_none(), InvalidArgument, "its dimensions say how far a netCDF variable can grow");
    Ok(())
}

/// The path at which the variable is stored. A dimension keeps its name from any variable but its coordinates.
fn place(writer: &mut Writer, path: &str, is_coordinate: bool, replaces: bool) -> Result<String> {
    let tree = &mut writer.tree;
    tree.vacancy(path, true)?;
    let dimension = tree.lookup(path)?.filter(|&node| length_of(tree, node).is_ok_and(|length| length.is_some()));
    if dimension.is_none() {
        return tree.vacancy(path, replaces).map(|_| path.into());
    }
    let displaced = displaced(path);
    let has_coordinates = dimension.is_some_and(|node| !netcdf::is_placeholder(&AttributesOf(tree, node)));
    let (is_taken, is_other_taken) = match (is_coordinate, tree.lookup(&displaced)?.is_some()) {
        (true, is_displaced) => (has_coordinates, is_displaced),
        (false, is_displaced) => (is_displaced, has_coordinates),
    };
    if is_other_taken {
        bail!(
            AlreadyExists,
            "the name is taken by a variable with other dimensions, which cannot be replaced by this one"
        );
    }
    ensure!(replaces || !is_taken, AlreadyExists, "the name is taken; {IF_TAKEN}");
    Ok(if is_coordinate { path.into() } else { displaced })
}
