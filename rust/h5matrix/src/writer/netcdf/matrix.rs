//! Writes a matrix of another file as a variable, with the dimensions and coordinates that describe it.

use super::NetCdfWriter;
use super::attribute::value_of_attribute;
use super::dimensions::beside;
use super::variable::{Plan, value_of};
use crate::element::{Element, with_element};
use crate::error::{ErrorKind, Result, error};
use crate::matrix::conventions::netcdf::layout::{COORDINATES, FILL_VALUE, LINKING_ATTRIBUTES, RESERVED_ATTRIBUTES};
use crate::matrix::conventions::netcdf::{self, Coordinates, Extract, PACKING_ATTRIBUTES};
use crate::matrix::{Convention, Matrix, NetCdfDimension, RowCursor};
use crate::object::Object;
use crate::pipeline::Borrowed;
use crate::writer::WriteOptions;
use crate::writer::tree::names;

impl NetCdfWriter<'_> {
    /// Streams a matrix of another file into a variable, in bounded memory and in its own type. If this fails, nothing is
    /// added and the writer can still be used.
    ///
    /// From a netCDF variable come its attributes, dimensions and coordinates, sliced as the matrix is. Any other matrix
    /// gets the dimensions `NAME_row` and `NAME_col`, whose coordinates are its names. A dimension that this file has
    /// already must fit, and keeps its own coordinates.
    pub fn write_matrix(&mut self, path: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        self.check_names(path, 1)?;
        let is_classic = self.is_classic;
        self.writer.atomically(|writer| NetCdfWriter { writer, is_classic }.add_described(path, matrix, options))
    }

    fn add_described(&mut self, path: &str, matrix: &Matrix, options: &WriteOptions) -> Result<()> {
        let name = names(path).pop().unwrap_or_default();
        let (spare, plain) = ([format!("{name}_row"), format!("{name}_col")], &WriteOptions::default());
        let is_variable = matrix.convention() == Convention::NetCdf;
        let extract =
            if is_variable { Extract::of(matrix, &spare)? } else { Extract::plain(&options.shape_for(matrix), &spare) };
        let (dimensions, mut new) = (extract.dimensions.concat(), Vec::new());
        for NetCdfDimension { name, length, is_unlimited } in &dimensions {
            if self.find_dimension(path, name)?.is_none() {
                self.dimension(&beside(path, name), Some(*length).filter(|&length| length > 0 && !is_unlimited))?;
                new.push(name);
            }
        }

        let mut listed = Vec::new();
        for coordinates in extract.coordinates.iter().filter(|coordinates| coordinates.name != name) {
            let (own_name, own_path) = (&coordinates.name, beside(path, &coordinates.name));
            if coordinates.dimension.as_ref().is_some_and(|along| along.name == *own_name) {
                if new.contains(&own_name) {
                    self.add_coordinates(&own_path, coordinates)?;
                }
            } else if self.writer.contains(&own_path)? {
                self.warn(path, &format!("its coordinate {own_name:?} is left out, since that name is taken"));
            } else {
                self.add_coordinates(&own_path, coordinates)?;
                listed.push(&**own_name);
            }
        }
        for (name, of_side) in spare.iter().zip([Matrix::row_names, Matrix::col_names]) {
            match if is_variable || !new.contains(&name) { None } else { of_side(matrix)? } {
                Some(_) if self.is_classic => {
                    self.warn(path, "its names are left out, since the classic model has no strings")
                }
                Some(labels) => self.write_strings(&beside(path, name), &[name], labels, plain)?,
                None => {}
            }
        }

        // The first dimension is one of the columns if the rows have none.
        let by_records = if extract.dimensions[0].is_empty() { matrix.transposed() } else { matrix.clone() };
        self.add_matrix(path, &dimensions, &by_records, options)?;
        if listed.is_empty() { Ok(()) } else { self.attribute(path, COORDINATES, listed.join(" ")) }
    }

    fn add_coordinates(&mut self, path: &str, coordinates: &Coordinates) -> Result<()> {
        let (Coordinates { variable, positions, dimension, .. }, plain) = (coordinates, &WriteOptions::default());
        if variable.dataset().datatype().number().is_some() {
            return self.add_matrix(path, dimension.as_slice(), &variable.column(positions)?, plain);
        }
        let along = Vec::from_iter(dimension.iter().map(|along| &*along.name));
        self.write_strings(path, &along, variable.strings_at(positions)?, plain)?;
        self.copy_attributes(path, variable.dataset(), false)
    }

    /// A netCDF variable keeps its stored numbers, unless the options say how to store it.
    fn add_matrix(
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
        let plan = match &stored {
            Some(stored) => {
                let (kind, mut options) = (stored.element_type(), options.clone());
                options.fill_value = netcdf::fill_value(matrix.object(), kind)?.map(value_of);
                self.plan(path, axes, shape, Some(kind), &options)?.without_encoding()
            }
            // The matrix is read in its own type, so that NaN can still become the fill value of another.
            None => self.plan(path, axes, shape, Some(matrix.type_to_keep()?), options)?,
        };
        let source = stored.as_ref().unwrap_or(matrix);
        source.with_rounding_warning(|source| with_element!(plan.given, T => self.add_blocks::<T>(&plan, source)))?;
        if is_variable { self.copy_attributes(path, matrix.object(), stored.is_some()) } else { Ok(()) }
    }

    /// The cells of the matrix in row order are those of the variable, and each record has whole rows of it.
    fn add_blocks<T: Element>(&mut self, plan: &Plan, matrix: &Matrix) -> Result<()> {
        let rows_in_record = (matrix.rows() / plan.shape.first().map_or(1, |&records| records.max(1))).max(1);
        let height = RowCursor::new(matrix.clone()).block_height(T::TYPE).next_multiple_of(rows_in_record);
        self.add_numbers(plan, &mut |take| {
            matrix.row_blocks::<T>().height(height).try_for_each(|block| {
                let (values, mut shape) =
                    (block?.values, Vec::from_iter(plan.shape.iter().map(|&extent| extent as usize)));
                shape.iter_mut().take(1).for_each(|records| *records = values.nrows() / rows_in_record as usize);
                let records = values.into_shape_with_order(shape).map_err(|cause| error!(TooLarge, "{cause}"))?;
                Borrowed::with_view(records.view(), &mut *take)
            })
        })
    }

    /// Leaves out those that name other variables, and with a warning those that netCDF would not take.
    fn copy_attributes(&mut self, path: &str, source: &Object, keeps_packing: bool) -> Result<()> {
        for (name, attribute) in source.attributes()? {
            let is_in = |names: &[&str]| names.contains(&&*name);
            let is_void = name == FILL_VALUE || (!keeps_packing && is_in(&PACKING_ATTRIBUTES));
            if is_void || is_in(&RESERVED_ATTRIBUTES) || is_in(&LINKING_ATTRIBUTES) {
                continue;
            }
            match attribute.and_then(|attribute| self.attribute(path, &name, value_of_attribute(&attribute)?)) {
                // Without its packing, the variable would have other values.
                Err(error) if error.kind() != ErrorKind::Io && !is_in(&PACKING_ATTRIBUTES) => {
                    self.warn(path, &format!("an attribute is left out: {}", error.reason()));
                }
                outcome => outcome?,
            }
        }
        Ok(())
    }

    fn warn(&self, path: &str, message: &str) {
        log::warn!("{}: {path}: {message}", self.writer.shared.name);
    }
}
