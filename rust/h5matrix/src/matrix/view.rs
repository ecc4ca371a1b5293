//! A matrix, or a part of one, that has not been read yet.

use std::fmt;
use std::ops::{Bound, Range, RangeBounds};
use std::sync::Arc;

use ndarray::{Array2, ArrayViewMut2};

use super::Convention;
use super::store::{DenseTarget, Store};
use crate::element::{Element, ElementType};
use crate::error::{Error, Result, ensure, error};
use crate::object::{Object, zeroed_array};
use crate::pipeline::{Destination, Memory, Order, Picks, ReadOptions};

/// A matrix in a file, or a part of one. It holds no values, and is cheap to clone, slice and transpose.
///
/// ```
/// use h5matrix::ndarray::{Array2, ShapeBuilder, array};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("in.h5");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # out.write("/data", &array![[1, 0, 3], [4, 5, 0]], &Default::default())?;
/// # out.commit()?;
/// let x = h5matrix::File::open(&path)?.matrix("/data")?;
/// assert_eq!(x.slice(.., 1..3)?.read::<f64>()?, array![[0.0, 3.0], [5.0, 0.0]]);
///
/// let mut by_columns = Array2::<f32>::zeros((2, 3).f());
/// let non_zeros = x.read_into(by_columns.view_mut())?;
/// assert_eq!(non_zeros, 4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Matrix {
    pub(super) store: Arc<dyn Store>,
    /// The store's indices behind the rows, and behind the columns.
    pub(super) picks: [Arc<Picks>; 2],
    /// Whether the rows are the store's second axis.
    pub(super) is_transposed: bool,
    pub(super) options: ReadOptions,
    /// The rules that opened it, and that its names follow. A raw matrix has none.
    pub(super) convention: Option<Convention>,
    /// The type that the convention states, which the stored one need not be: a logical may be stored as a byte.
    pub(super) class: Option<ElementType>,
}

impl Matrix {
    pub(super) fn new(store: impl Store + 'static) -> Self {
        let picks = store.shape().map(|extent| Arc::new(Picks::range(0..extent)));
        let (store, options) = (Arc::new(store), ReadOptions::default());
        Self { store, picks, is_transposed: false, options, convention: None, class: None }
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.picks[0].len()
    }

    /// The number of columns.
    pub fn cols(&self) -> u64 {
        self.picks[1].len()
    }

    /// The dataset or group that holds the matrix.
    pub fn object(&self) -> &Object {
        self.store.object()
    }

    /// A range of rows and a range of columns.
    pub fn slice(&self, rows: impl RangeBounds<u64>, cols: impl RangeBounds<u64>) -> Result<Self> {
        let (rows, cols) = (self.checked_range(0, rows)?, self.checked_range(1, cols)?);
        let part = |picks: &Arc<Picks>, range: Range<u64>| match range.end - range.start == picks.len() {
            true => Arc::clone(picks),
            false => Arc::new(picks.slice(range)),
        };
        Ok(Self { picks: [part(&self.picks[0], rows), part(&self.picks[1], cols)], ..self.clone() })
    }

    /// The rows with these indices, in this order. They may repeat. A read still decodes each chunk once.
    pub fn select_rows(&self, indices: &[u64]) -> Result<Self> {
        self.select(0, indices)
    }

    /// The columns with these indices, in this order. They may repeat.
    pub fn select_cols(&self, indices: &[u64]) -> Result<Self> {
        self.select(1, indices)
    }

    fn select(&self, axis: usize, indices: &[u64]) -> Result<Self> {
        let (mut selected, extent) = (self.clone(), self.picks[axis].len());
        if let Some(index) = indices.iter().find(|&&index| index >= extent) {
            let name = ["row", "column"][axis];
            return Err(self.blame(error!(OutOfRange, "{name} {index} is outside the {extent} {name}s")));
        }
        selected.picks[axis] = Arc::new(self.picks[axis].select(indices).map_err(|error| self.blame(error))?);
        Ok(selected)
    }

    /// The matrix with rows and columns swapped.
    pub fn transposed(&self) -> Self {
        let [rows, cols] = self.picks.clone();
        Self { picks: [cols, rows], is_transposed: !self.is_transposed, ..self.clone() }
    }

    /// The same matrix, read with these options.
    pub fn with_options(&self, options: ReadOptions) -> Self {
        Self { options, ..self.clone() }
    }

    pub(crate) fn read_options(&self) -> &ReadOptions {
        &self.options
    }

    /// Reads every cell as `T`, under the [rules of conversion](Element).
    pub fn read<T: Element>(&self) -> Result<Array2<T>> {
        let mut array = zeroed_array(&[self.rows(), self.cols()]).map_err(|error| self.blame(error))?;
        self.read_view(array.view_mut(), true).map(|_| array)
    }

    /// Reads into a view of the same shape, in any memory order, and gives the count of cells that are not zero
    /// (NaN is not zero). After an error, a part of the view may have been written.
    pub fn read_into<T: Element>(&self, view: ArrayViewMut2<'_, T>) -> Result<u64> {
        if (view.nrows() as u64, view.ncols() as u64) != (self.rows(), self.cols()) {
            let (own, theirs) = ([self.rows(), self.cols()], view.shape());
            return Err(self.blame(error!(InvalidArgument, "the shape is {own:?}, but the view's is {theirs:?}")));
        }
        self.read_view(view, false)
    }

    /// A new array holds zeros, so unwritten chunks can be skipped, and its caller does not ask for the non-zeros.
    fn read_view<T: Element>(&self, mut view: ArrayViewMut2<'_, T>, is_new: bool) -> Result<u64> {
        let strides = [0, 1].map(|axis| view.strides()[axis] as i64);
        // SAFETY: the read gives values of `T::TYPE`, and addresses cells by the view's shape and strides.
        let (memory, origin) = unsafe { Memory::of_view(&mut view, 1) };
        let destination = &memory.zeroed(is_new);
        self.read_dense(&DenseTarget {
            kind: T::TYPE,
            destination,
            origin,
            strides,
            counts_non_zeros: !is_new,
            options: &self.options,
        })
    }

    /// Fills cells `0..rows * cols` of `destination` in `order`, and gives the count of non-zeros.
    pub(crate) fn read_to(&self, kind: ElementType, order: Order, destination: &dyn Destination) -> Result<u64> {
        let strides = self.strides(order)?;
        self.read_dense(&DenseTarget {
            kind,
            destination,
            origin: 0,
            strides,
            counts_non_zeros: true,
            options: &self.options,
        })
    }

    pub(super) fn strides(&self, order: Order) -> Result<[i64; 2]> {
        let (rows, cols) = (self.rows(), self.cols());
        if crate::format::element_count(&[rows, cols]).is_none() {
            return Err(
                self.blame(error!(TooLarge, "{rows} rows of {cols} columns are too many cells for a dense read"))
            );
        }
        Ok(if order == Order::Rows { [cols as i64, 1] } else { [1, rows as i64] })
    }

    /// The strides of `target` are those of this matrix's rows and columns.
    pub(super) fn read_dense(&self, target: &DenseTarget<'_>) -> Result<u64> {
        let (picks, strides) =
            (self.in_store_order([&*self.picks[0], &*self.picks[1]]), self.in_store_order(target.strides));
        self.store.read_dense(picks, &DenseTarget { strides, ..*target }).map_err(|error| self.blame(error))
    }

    pub(super) fn in_store_order<T>(&self, [of_rows, of_cols]: [T; 2]) -> [T; 2] {
        if self.is_transposed { [of_cols, of_rows] } else { [of_rows, of_cols] }
    }

    fn checked_range(&self, axis: usize, bounds: impl RangeBounds<u64>) -> Result<Range<u64>> {
        checked_range(axis, bounds, self.picks[axis].len()).map_err(|error| self.blame(error))
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        self.object().blame(error)
    }
}

/// The range of rows (axis 0) or columns that `bounds` means, unless it reaches beyond `extent`.
pub(super) fn checked_range(axis: usize, bounds: impl RangeBounds<u64>, extent: u64) -> Result<Range<u64>> {
    let start = match bounds.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match bounds.end_bound() {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => extent,
    };
    let name = ["rows", "columns"][axis];
    ensure!(start <= end && end <= extent, OutOfRange, "{name} {start}..{end} are outside the {extent} {name}");
    Ok(start..end)
}

impl fmt::Debug for Matrix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Matrix({} x {} of {:?})", self.rows(), self.cols(), self.object())
    }
}
