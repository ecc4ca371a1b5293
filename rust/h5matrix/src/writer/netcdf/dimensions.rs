//! Defines dimensions, and finds them from a variable.

use super::NetCdfWriter;
use crate::element::{ByteOrder, ElementType};
use crate::error::{Result, bail, ensure, error};
use crate::format::datatype::Datatype;
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::netcdf::is_scale;
use crate::matrix::conventions::netcdf::layout::{DIMENSION_ID, DISPLACED, placeholder_name};
use crate::matrix::{NetCdfDimension, Scalar};
use crate::writer::tree::{AttributesOf, Body, Places, Tree, names};
use crate::writer::{WriteOptions, Writer};

/// A dimension of a variable that is being written.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub name: String,
    /// The path of its scale.
    pub path: String,
    /// `None` is unlimited.
    pub length: Option<u64>,
}

/// The path of the object with this name beside the one at `path`.
pub(super) fn beside(path: &str, name: &str) -> String {
    let names = names(path);
    format!("/{}", [&names[..names.len().saturating_sub(1)], &[name]].concat().join("/"))
}

/// Where a variable is stored if its path is that of a dimension, and it is not that one's coordinates.
pub(super) fn displaced(path: &str) -> String {
    beside(path, &[DISPLACED, names(path).pop().unwrap_or_default()].concat())
}

/// The length of the dimension that an object is, if it is one.
pub(super) fn length_of(tree: &Tree, node: usize) -> Result<Option<Option<u64>>> {
    if !is_scale(&AttributesOf(tree, node))? {
        return Ok(None);
    }
    let space = match &tree.nodes[node].body {
        Body::Open(dataset) => Some(dataset.description.space.clone()),
        _ => tree.dataspace(node),
    };
    Ok(space.and_then(|space| Some(space.max_shape.first()?.map(|_| space.shape[0]))))
}

/// The shape that `count` elements have along these dimensions.
pub(super) fn shape_for(axes: &[Axis], count: u64) -> Result<Vec<u64>> {
    let fixed = axes.iter().filter_map(|axis| axis.length).fold(1, u64::saturating_mul);
    let unlimited = axes.iter().filter(|axis| axis.length.is_none()).count();
    ensure!(unlimited < 2, InvalidArgument, "a count of values does not tell the lengths of two unlimited dimensions");
    let records = if unlimited == 0 { 1 } else { count / fixed.max(1) };
    let names = Vec::from_iter(axes.iter().map(|axis| &axis.name));
    let each = if unlimited == 0 { "" } else { " in each record" };
    ensure!(records * fixed == count, InvalidArgument, "{count} values do not fit {names:?}, with {fixed}{each}");
    Ok(axes.iter().map(|axis| axis.length.unwrap_or(records)).collect())
}

impl NetCdfWriter<'_> {
    /// Defines a dimension for the variables of its group and those below. Without a length it is unlimited, and as long
    /// as the longest of its variables.
    pub fn dimension(&mut self, path: &str, length: Option<u64>) -> Result<()> {
        let id = self.check_dimension(path, length)?;
        // netCDF gives a dimension without coordinates a dataset of this type, and never writes to it.
        let placeholder = Datatype::of(ElementType::Float32).with_byte_order(ByteOrder::Big)?;
        let options = WriteOptions::default().datatype(&placeholder).max_shape(&[length]).chunks(&[1]);
        self.writer.atomically(|writer| {
            writer.start_tiles(path, ElementType::Float32, &[length.unwrap_or(0)], &options)?;
            mark_dimension(writer, path, &placeholder_name(length.unwrap_or(0)), Some(id))?;
            writer.tree.free_dimension_id = id.checked_add(1);
            Ok(())
        })
    }

    /// Gives the number for a new dimension. A file does not say which are taken, so the first call reads all its headers.
    fn check_dimension(&mut self, path: &str, length: Option<u64>) -> Result<i32> {
        self.check_names(path, 1)?;
        self.writer.change(path, |writer, _| {
            ensure!(length != Some(0), InvalidArgument, "in netCDF, only an unlimited dimension can have the length 0");
            writer.tree.vacancy(path, false)?;
            let may_be_second = self.is_classic && length.is_none();
            if let Some(id) = writer.tree.free_dimension_id.filter(|_| !may_be_second) {
                return Ok(id);
            }
            let (places, tree) = (Places::of(&mut writer.tree)?, &writer.tree);
            let (mut next, mut unnumbered, mut count) = (0, 0, 0);
            for node in (0..tree.nodes.len()).filter(|&node| places.has(node)) {
                let Some(other) = length_of(tree, node)? else { continue };
                let is_second = may_be_second && other.is_none();
                ensure!(!is_second, InvalidArgument, "netCDF's classic model has only one unlimited dimension");
                match id_of(tree, node)? {
                    Some(id) => next = next.max(i64::from(id) + 1),
                    None => unnumbered += 1,
                }
                count += 1;
            }
            // netCDF numbers a scale that has no number as it meets it. The classic model allows no gaps.
            let id = if self.is_classic { next.max(count) } else { next + unnumbered };
            let Ok(id) = id.try_into() else { bail!(TooLarge, "no number is left for another dimension") };
            Ok(id)
        })
    }

    /// Defines those of the dimensions that a variable at `path` would not find, and gives their names.
    pub(super) fn define_missing(&mut self, path: &str, dimensions: &[NetCdfDimension]) -> Result<Vec<String>> {
        let mut new = Vec::new();
        for NetCdfDimension { name, length, is_unlimited } in dimensions {
            if self.find_dimension(path, name)?.is_none() {
                self.dimension(&beside(path, name), Some(*length).filter(|&length| length > 0 && !is_unlimited))?;
                new.push(name.clone());
            }
        }
        Ok(new)
    }

    /// The nearest dimension of this name in the group of `path` or above.
    pub(super) fn find_dimension(&mut self, path: &str, name: &str) -> Result<Option<Axis>> {
        let names = names(path);
        self.writer.change(path, |writer, _| {
            for depth in (0..names.len()).rev().filter(|_| self::names(name) == [name]) {
                let path = format!("/{}", [&names[..depth], &[name]].concat().join("/"));
                if let Some(length) =
                    writer.tree.lookup(&path)?.map(|node| length_of(&writer.tree, node)).transpose()?.flatten()
                {
                    return Ok(Some(Axis { name: name.into(), path, length }));
                }
            }
            Ok(None)
        })
    }

    pub(super) fn find_dimensions(&mut self, path: &str, dimensions: &[&str]) -> Result<Vec<Axis>> {
        self.check_names(path, 1)?;
        let find = |name: &&str| {
            let missing = || error!(NotFound, "no dimension {name:?} is defined in its group or one above");
            self.find_dimension(path, name)?.ok_or_else(|| self.writer.blame(path, missing()))
        };
        dimensions.iter().map(find).collect()
    }
}

/// Makes the dataset that has just been added a dimension.
pub(super) fn mark_dimension(writer: &mut Writer, path: &str, name: &str, id: Option<i32>) -> Result<()> {
    writer.make_scale(path, name)?;
    id.map_or(Ok(()), |id| writer.attribute(path, DIMENSION_ID, id))
}

pub(super) fn id_of(tree: &Tree, node: usize) -> Result<Option<i32>> {
    let id = AttributesOf(tree, node).numbers(DIMENSION_ID)?.and_then(|(values, _)| values.first().copied());
    Ok(if let Some(Scalar::Integer(id)) = id { id.try_into().ok() } else { None })
}
