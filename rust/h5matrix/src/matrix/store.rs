//! What every kind of stored matrix can do.

use super::arranged::Arrangement;
use super::dense::DenseStore;
use super::sparse::{SparseStore, SymmetricStore};
use crate::element::{ElementType, FloatLayout};
use crate::error::Result;
use crate::object::{Dataset, Object, Upcoming};
use crate::pipeline::{Destination, Picks, ReadOptions};

/// Where a dense read goes.
#[derive(Clone, Copy)]
pub(super) struct DenseTarget<'a> {
    pub kind: ElementType,
    pub destination: &'a dyn Destination,
    /// The cell for the first row and column.
    pub origin: i64,
    /// The distances between neighbours along the store's two axes. They must give each element a cell of its own.
    pub strides: [i64; 2],
    pub counts_non_zeros: bool,
    pub options: &'a ReadOptions,
}

/// The layout that all of these have, if they agree.
pub(super) fn common_layout(mut layouts: impl Iterator<Item = Option<FloatLayout>>) -> Option<FloatLayout> {
    layouts.next()?.filter(|&first| layouts.all(|other| other == Some(first)))
}

/// A matrix in the orientation in which it is stored. Slices and transposition are [`Matrix`](super::Matrix)'s job.
pub(super) trait Store: Send + Sync {
    /// The object that errors name.
    fn object(&self) -> &Object;

    fn shape(&self) -> [u64; 2];

    /// The datasets that a read takes, the one with the values first. They may repeat.
    fn datasets(&self) -> Vec<&Dataset>;

    /// How many neighbouring indices of `axis` are decoded together, such as the height of a chunk. A read that starts
    /// and ends at multiples of this decodes nothing that its neighbours need too.
    fn grain(&self, axis: usize) -> u64;

    /// The byte offset in the file of each cell or its chunk, where there is just one.
    fn offsets_of(&self, cells: &[[u64; 2]]) -> Result<Vec<Option<u64>>> {
        Ok(vec![None; cells.len()])
    }

    /// The type in which all values are stored, if they stand for themselves. Reading them as this type and
    /// converting them later then gives what any other read would.
    fn stored_type(&self) -> Option<ElementType> {
        None
    }

    /// The type that holds the values of these columns, with NaN if any may be missing.
    fn element_type(&self, cols: &Picks) -> ElementType;

    /// The layout of the 16-bit float in which all of these columns are stored, if they stand for themselves.
    fn narrow_float(&self, _cols: &Picks) -> Option<FloatLayout> {
        None
    }

    /// The shape of the array whose first axis makes the rows and whose others make the columns, if there is one.
    fn array_shape(&self) -> Option<&[u64]> {
        None
    }

    /// What is taken of the dataset, and which of its axes make the rows and the columns, where that was chosen.
    fn arrangement(&self) -> Option<&Arrangement> {
        None
    }

    fn as_dense(&self) -> Option<&DenseStore> {
        None
    }

    fn as_sparse(&self) -> Option<&SparseStore> {
        None
    }

    fn as_symmetric(&self) -> Option<&SymmetricStore> {
        None
    }

    /// The reads of datasets that these rows and columns take, for a slow source to start on.
    fn upcoming(&self, _picks: [&Picks; 2]) -> Result<Vec<Upcoming>> {
        Ok(Vec::new())
    }

    /// Reads the picked rows and columns. Returns the number of non-zeros, if the target asks for it.
    fn read_dense(&self, picks: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64>;
}
