//! Writes a matrix of another file as a variable, with the dimensions and coordinates that describe it.

use super::NetCdfWriter;
use super::attribute::value_of_attribute;
use super::companions::Escort;
use super::dimensions::{beside, length_of};
use super::variable::{Kind, value_of};
use crate::element::with_element;
use crate::error::{ErrorKind, Result};
use crate::matrix::conventions::netcdf::layout::{
    DATA_ATTRIBUTES, FILL_VALUE, LOCATING_ATTRIBUTES, RESERVED_ATTRIBUTES,
};
use crate::matrix::conventions::netcdf::{self, Companion, Extract, PACKING_ATTRIBUTES};
use crate::matrix::{Convention, Matrix, NetCdfDimension};
use crate::object::Object;
use crate::writer::WriteOptions;
use crate::writer::tree::names;

impl NetCdfWriter<'_> {
    /// Streams a matrix of another file into a variable, in bounded memory and in its own type. If this fails, nothing is
    /// added and the writer can still be used.
    ///
    /// From a netCDF variable come its attributes, dimensions, coordinates, their bounds and its grid mapping, sliced as
    /// the matrix is. Any other matrix gets the dimensions `NAME_row` and `NAME_col`, whose coordinates are its names. A
    /// dimension that this file has already must fit, and must not have other coordinates.
    pub fn write_matrix(&mut self, path: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        self.check_names(path, 1)?;
        self.atomically(|own| own.add_described(path, matrix, options))
    }

    pub(super) fn atomically<T>(&mut self, work: impl FnOnce(&mut NetCdfWriter<'_>) -> Result<T>) -> Result<T> {
        let is_classic = self.is_classic;
        self.writer.atomically(|writer| work(&mut NetCdfWriter { writer, is_classic }))
    }

    fn add_described(&mut self, path: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        let name = names(path).pop().unwrap_or_default();
        let spare = [format!("{name}_row"), format!("{name}_col")];
        let is_variable = matrix.convention() == Convention::NetCdf;
        let extract =
            if is_variable { Extract::of(matrix, &spare)? } else { Extract::plain(&options.shape_for(matrix), &spare) };
        let dimensions = extract.dimensions.concat();
        if options.replace || self.writer.replaces {
            self.make_way(path, &spare)?;
        }
        let mut coordinates = extract.coordinates()?;
        for (name, names_of) in spare.iter().zip([Matrix::row_names, Matrix::col_names]) {
            if let Some(dimension) = dimensions.iter().find(|dimension| !is_variable && dimension.name == *name) {
                coordinates.extend(names_of(matrix)?.map(|names| Companion::of_names(dimension, names)));
            }
        }
        let mut escort = Escort::new(path, &extract, self.define_missing(path, &dimensions)?, options);
        coordinates.iter().try_for_each(|coordinates| escort.add_coordinates(self, coordinates))?;

        // The first dimension is one of the columns if the rows have none.
        let by_records = if extract.dimensions[0].is_empty() { matrix.transposed() } else { matrix.clone() };
        self.add_matrix(path, &dimensions, &by_records, options)?;
        if is_variable { escort.add_linked(self, matrix.object()) } else { Ok(()) }
    }

    /// Deletes a variable that is to be replaced, and the dimensions that were made for it, unless others use them.
    fn make_way(&mut self, path: &str, own_dimensions: &[String]) -> Result<()> {
        let is_dimension = |own: &mut Self, path: &str| {
            own.writer.change(path, |writer, _| {
                writer.tree.lookup(path)?.map(|node| Ok(length_of(&writer.tree, node)?.is_some())).transpose()
            })
        };
        if is_dimension(self, path)? != Some(false) {
            return Ok(());
        }
        self.writer.delete(path)?;
        for dimension in own_dimensions.iter().map(|name| beside(path, name)) {
            if is_dimension(self, &dimension)? == Some(true)
                && let Err(error) = self.writer.delete(&dimension)
                && error.kind() != ErrorKind::InvalidArgument
            {
                return Err(error);
            }
        }
        Ok(())
    }

    /// A netCDF variable keeps its stored numbers, unless the options say how to store it.
    pub(super) fn add_matrix(
        &mut self,
        path: &str,
        dimensions: &[NetCdfDimension],
        matrix: &Matrix,
        options: &WriteOptions,
    ) -> Result<()> {
        let (names, shape): (Vec<_>, _) =
            dimensions.iter().map(|dimension| (&*dimension.name, dimension.length)).unzip();
        let (axes, is_variable) = (self.find_dimensions(path, &names)?, matrix.convention() == Convention::NetCdf);
        let keeps_numbers = is_variable && options.stored_as.is_none() && options.fill_value.is_none();
        let stored = if keeps_numbers { netcdf::as_stored(matrix)? } else { None };
        let (source, mut options) = (stored.as_ref().unwrap_or(matrix), options.clone());
        // The matrix is read in its own type, so that NaN can still become the fill value of another.
        let kind = source.type_to_keep()?;
        if stored.is_some() {
            options.fill_value = netcdf::fill_value(matrix.object(), kind)?.map(value_of);
        }
        let mut plan = self.plan(path, axes, shape, Kind::Numbers(kind), &options)?;
        plan.options.value_encoding.take_if(|_| stored.is_some());
        self.add(&plan, |writer| {
            source.with_rounding_warning(
                |source| with_element!(kind, T => writer.write_cells::<T>(&plan.path, source, &plan.shape, &plan.options)),
            )
        })?;
        if is_variable { self.copy_attributes(path, matrix.object(), stored.is_some()) } else { Ok(()) }
    }

    /// Leaves out those that name other variables, and with a warning those that netCDF would not take.
    pub(super) fn copy_attributes(&mut self, path: &str, source: &Object, keeps_packing: bool) -> Result<()> {
        for (name, attribute) in source.attributes()? {
            let is_in = |names: &[&str]| names.contains(&&*name);
            let is_void = name == FILL_VALUE || (!keeps_packing && is_in(&PACKING_ATTRIBUTES));
            if is_void || is_in(&RESERVED_ATTRIBUTES) || is_in(&LOCATING_ATTRIBUTES) || is_in(&DATA_ATTRIBUTES) {
                continue;
            }
            match attribute.and_then(|attribute| self.attribute(path, &name, value_of_attribute(&attribute)?)) {
                // Without its packing, the variable would have other values.
                Err(error) if error.is_fault_of_object() && !is_in(&PACKING_ATTRIBUTES) => {
                    self.warn(path, &format!("an attribute is left out: {}", error.reason()));
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }
}
