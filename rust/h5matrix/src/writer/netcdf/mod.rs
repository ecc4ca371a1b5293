//! Writes the dimensions, variables and attributes of a netCDF-4 file.

mod attribute;
mod companions;
mod dimensions;
mod matrix;
mod state;
mod variable;

use std::marker::PhantomData;

use ndarray::{AsArray, Dimension};

pub(super) use self::state::VariableState;
use self::variable::{Kind, Plan};
use super::dataset::Filling;
use super::tree::{AttributesOf, NO_NAME, ROOT, names};
use super::{OpenMatrix, RowWriter, TileWriter, WriteOptions, Writer};
use crate::element::{Element, ElementType};
use crate::error::{Result, ensure};
use crate::matrix::conventions::Attributes;
use crate::matrix::conventions::netcdf::{self, Fingerprints, layout};
use crate::pipeline::{Borrowed, InputArray};

/// Adds dimensions, variables and attributes to a netCDF-4 file, so that netCDF can go on changing it. The [`Writer`]
/// commits them, and can [extend](Writer::extend) and [update](Writer::update) the variables.
///
/// A variable names its dimensions, which lie in its group or one above. One that has the name of its only dimension is
/// that dimension's coordinate variable. Its type is that of its values, with bytes for `bool`, or the one that they are
/// [stored as](WriteOptions::stored_as). [`WriteOptions::fill_value`] gives it a `_FillValue`, which is stored for NaN.
///
/// ```
/// use h5matrix::ndarray::array;
/// use h5matrix::{WriteOptions, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("air.nc");
/// let (mut out, options) = (Writer::create(&path)?, WriteOptions::default());
/// let mut nc = out.netcdf()?;
/// nc.dimension("time", None)?;
/// nc.dimension("lat", Some(2))?;
/// nc.write("lat", &["lat"], &[45.0, 50.5], &options)?;
/// nc.write("air", &["time", "lat"], &array![[280.5f32, f32::NAN]], &options.fill_value(-999))?;
/// nc.attribute("air", "units", "K")?;
/// out.commit()?;
/// assert_eq!(h5matrix::File::open(&path)?.matrix("air")?.col_names()?.unwrap(), ["45.0", "50.5"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct NetCdfWriter<'a> {
    writer: &'a mut Writer,
    is_classic: bool,
}

impl Writer {
    /// Gives the calls that write netCDF's objects. A new file becomes netCDF's, so this must come before anything else
    /// is written to it. Any other file must be netCDF's already.
    pub fn netcdf(&mut self) -> Result<NetCdfWriter<'_>> {
        if self.change("/", |writer, _| Ok(writer.tree.is_empty() && writer.tree.nodes[ROOT].header().is_none()))? {
            // netCDF changes only files that track the order of creation.
            self.set_track_order(true);
            let properties = concat!("version=2,h5matrix=", env!("CARGO_PKG_VERSION"));
            self.attribute("/", layout::PROPERTIES, attribute::text(properties)?)?;
        }
        let is_classic = self.change("/", |writer, output| {
            writer.open_for_reading(output)?;
            writer.read_copies_back(output)?;
            ensure!(
                super::scales::may_be_netcdf(&writer.tree)? || netcdf::says_so(&AttributesOf(&writer.tree, ROOT)),
                InvalidArgument,
                "the file is not netCDF's, which only a new file can become, before anything else is written"
            );
            AttributesOf(&writer.tree, ROOT).has(layout::CLASSIC_MARK)
        })?;
        self.set_track_order(true);
        Ok(NetCdfWriter { writer: self, is_classic })
    }
}

impl NetCdfWriter<'_> {
    /// Makes an empty group, and the groups above it. The other calls make the groups in their paths too.
    pub fn group(&mut self, path: &str) -> Result<()> {
        self.check_names(path, 0)?;
        self.writer.group(path)
    }

    /// Writes a variable of numbers. The array has the lengths of the dimensions, or any length where one is unlimited.
    /// If this fails, the variable is left out and the writer can still be used.
    pub fn write<'a, T: Element, D: Dimension>(
        &mut self,
        path: &str,
        dimensions: &[&str],
        array: impl AsArray<'a, T, D>,
        options: &WriteOptions,
    ) -> Result<()> {
        Borrowed::with_view(array.into(), |array| self.write_array(path, dimensions, array, options))
    }

    /// Writes a variable of strings, which are given in row order. At most one of its dimensions may be unlimited, and
    /// [`Writer::extend_values`] adds records along the first. netCDF does not compress strings.
    pub fn write_strings(
        &mut self,
        path: &str,
        dimensions: &[&str],
        strings: impl IntoIterator<Item = impl AsRef<str>>,
        options: &WriteOptions,
    ) -> Result<()> {
        let strings = Vec::from_iter(strings);
        let axes = self.find_dimensions(path, dimensions)?;
        let shape =
            dimensions::shape_for(&axes, strings.len() as u64).map_err(|error| self.writer.blame(path, error))?;
        let plan = self.plan(path, axes, shape, Kind::Strings, options)?;
        self.add_strings(&plan, &strings)?;
        self.note_if_coordinates(&plan, || Fingerprints::of_strings(&plan.shape, &strings))
    }

    /// Starts a variable that is given in rows of its first dimension: all of them, or any number if that is unlimited.
    /// No other dimension may be.
    pub fn stream<T: Element>(
        &mut self,
        path: &str,
        dimensions: &[&str],
        options: &WriteOptions,
    ) -> Result<RowWriter<T>> {
        Ok(RowWriter(self.start_rows(path, dimensions, T::TYPE, options)?, PhantomData))
    }

    /// Starts a variable of `shape` that is given in tiles. What is never given is missing.
    pub fn tiles<T: Element>(
        &mut self,
        path: &str,
        dimensions: &[&str],
        shape: &[u64],
        options: &WriteOptions,
    ) -> Result<TileWriter<T>> {
        Ok(TileWriter(self.start_tiles(path, dimensions, T::TYPE, shape, options)?, PhantomData))
    }

    pub(crate) fn write_array(
        &mut self,
        path: &str,
        dimensions: &[&str],
        array: &InputArray<'_>,
        options: &WriteOptions,
    ) -> Result<()> {
        let axes = self.find_dimensions(path, dimensions)?;
        let plan = self.plan(path, axes, array.shape().to_vec(), Kind::Numbers(array.kind), options)?;
        self.add(&plan, |writer| writer.write_dataset(&plan.path, array, &plan.options))?;
        self.note_if_coordinates(&plan, || Fingerprints::of_array(array, plan.options.stored_as.unwrap_or(array.kind)))
    }

    /// The shape of a variable whose first axis is the rows of this matrix, and whose others lie along those.
    pub(crate) fn shape_of_matrix(
        &mut self,
        path: &str,
        dimensions: &[&str],
        [rows, cols]: [u64; 2],
    ) -> Result<Vec<u64>> {
        let axes = self.find_dimensions(path, dimensions)?;
        let Some(inner) = axes.get(1..) else { return Ok(Vec::new()) };
        let row_shape =
            dimensions::shape_for(inner, cols).map_err(|error| self.writer.blame(path, error.within("a row")))?;
        Ok([vec![rows], row_shape].concat())
    }

    pub(crate) fn start_rows(
        &mut self,
        path: &str,
        dimensions: &[&str],
        kind: ElementType,
        options: &WriteOptions,
    ) -> Result<OpenMatrix> {
        let axes = self.find_dimensions(path, dimensions)?;
        let filling = self.writer.change(path, |_, _| {
            let takes_rows = axes.get(1..).is_some_and(|inner| inner.iter().all(|axis| axis.length.is_some()));
            ensure!(takes_rows, InvalidArgument, "a stream needs a dimension, and only its first can be unlimited");
            Ok(if axes[0].length.is_some() { Filling::DeclaredRows } else { Filling::OpenEndedRows })
        })?;
        let shape = axes.iter().map(|axis| axis.length.unwrap_or(0)).collect();
        let plan = self.plan(path, axes, shape, Kind::Numbers(kind), options)?;
        self.start(&plan, kind, filling)
    }

    pub(crate) fn start_tiles(
        &mut self,
        path: &str,
        dimensions: &[&str],
        kind: ElementType,
        shape: &[u64],
        options: &WriteOptions,
    ) -> Result<OpenMatrix> {
        let axes = self.find_dimensions(path, dimensions)?;
        let plan = self.plan(path, axes, shape.to_vec(), Kind::Numbers(kind), options)?;
        self.start(&plan, kind, Filling::Tiles)
    }

    /// Lets a later matrix compare its coordinates with these. If they have no fingerprints, it warns instead.
    fn note_if_coordinates(&mut self, plan: &Plan, fingerprints: impl FnOnce() -> Result<Fingerprints>) -> Result<()> {
        match (plan.is_coordinate || plan.shape.is_empty()).then(fingerprints) {
            Some(Ok(fingerprints)) => self.note_values(&plan.path, fingerprints),
            _ => Ok(()),
        }
    }

    fn warn(&self, path: &str, message: &str) {
        log::warn!("{}: {path}: {message}", self.writer.shared.name);
    }

    /// All but the last `leaves` names of the path are those of groups.
    fn check_names(&mut self, path: &str, leaves: usize) -> Result<()> {
        let names = names(path);
        self.writer.change(path, |_, _| {
            ensure!(names.len() >= leaves, InvalidArgument, "{NO_NAME}");
            names.iter().try_for_each(|name| layout::check_name(name))?;
            ensure!(!self.is_classic || names.len() == leaves, InvalidArgument, "netCDF's classic model has no groups");
            Ok(())
        })
    }
}
