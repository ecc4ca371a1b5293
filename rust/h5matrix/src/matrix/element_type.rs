//! The type and the rank that a matrix has in its own ecosystem.

use super::{Convention, Matrix};
use crate::element::{ElementType, with_element};
use crate::error::{ErrorKind, Result};
use crate::format::datatype::Datatype;

impl Matrix {
    /// The type in which the file's ecosystem would load the values, widened so that it holds each of them. It reads
    /// none. [`WriteOptions::keep_type`](crate::WriteOptions::keep_type) writes a matrix in this type.
    ///
    /// Integers that are declared to have missing values are floats, since those read as NaN. Columns of several types
    /// have the type that NumPy would give them together. What no type holds, such as a long double, is `Float64`.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("in.h5");
    /// # let mut out = h5matrix::Writer::create(&path)?;
    /// # out.write("/counts", &h5matrix::ndarray::array![[1u16, 0], [4, 5]], &Default::default())?;
    /// # out.commit()?;
    /// let counts = h5matrix::File::open(&path)?.matrix("/counts")?;
    /// assert_eq!(counts.element_type(), h5matrix::ElementType::UInt16);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn element_type(&self) -> ElementType {
        self.class.unwrap_or_else(|| self.store.element_type(self.store_picks()[1]))
    }

    /// The [element type](Matrix::element_type), unless that lacks NaN and a value is missing. Only netCDF's default
    /// fill value is missing without being declared, and finding one takes a pass over the values.
    pub(crate) fn type_to_keep(&self) -> Result<ElementType> {
        let kind = self.element_type();
        if self.convention != Some(Convention::NetCdf) || kind == kind.with_nan() || self.store.stored_type().is_some()
        {
            return Ok(kind);
        }
        let mut stored = if self.is_transposed { self.transposed() } else { self.clone() };
        stored.options = self.options.for_step(0, 0, self.rows().saturating_mul(self.cols()));
        match with_element!(kind, T => stored.row_blocks::<T>().try_for_each(|block| block.map(drop))) {
            Err(error) if error.kind() == ErrorKind::Conversion => Ok(kind.with_nan()),
            outcome => outcome.map(|()| kind),
        }
    }

    /// Float16 or bfloat16, if all values are stored as that. No [`ElementType`] stands for them.
    pub(crate) fn narrow_float(&self) -> Option<Datatype> {
        self.store.narrow_float(self.store_picks()[1]).map(Datatype::narrow_float)
    }

    /// Whether the matrix stands for an array of any rank, which an export in the stored type keeps.
    pub(crate) fn has_own_rank(&self) -> Result<bool> {
        Ok(matches!(self.try_convention()?, Convention::Plain | Convention::Keras))
    }

    /// The shape with all the axes of the dataset, if the matrix is whole rows of one. Otherwise it has two.
    pub(crate) fn array_shape(&self) -> Vec<u64> {
        let has_whole_rows = !self.is_transposed && self.picks[1].as_range() == Some(0..self.store.shape()[1]);
        // The array in a scalar is one row, but has only its own axes.
        let scalar = self.store.as_dense().filter(|store| store.row_axes == 0 && store.dataset.folded().is_some());
        if let Some(store) = scalar.filter(|_| has_whole_rows && self.rows() == 1) {
            return store.dataset.shape().to_vec();
        }
        match self.store.array_shape().filter(|_| has_whole_rows) {
            Some([]) if (self.rows(), self.cols()) == (1, 1) => Vec::new(),
            Some([_, row_shape @ ..]) => [&[self.rows()], row_shape].concat(),
            _ => vec![self.rows(), self.cols()],
        }
    }
}
