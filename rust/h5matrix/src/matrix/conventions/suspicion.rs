//! Looks for signs of a convention that a file has no marks of, so that the caller can name it.

use super::{Convention, first};
use crate::error::Result;
use crate::matrix::{Matrix, Table};
use crate::object::{Dataset, File, Layout};

/// How many cells a look takes from the start of a matrix or a table.
const CELLS: u64 = 1 << 16;
/// The bytes that all looks of one listing may decode together.
const ALLOWANCE: u64 = 32 << 20;
/// What a look counts for at least, in a local file and where it takes requests.
const LOCAL_COST: u64 = 16 << 10;
const REMOTE_COST: u64 = 4 << 20;

/// A sign that values follow a convention of which the file has no marks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Suspicion {
    /// The one to [name](crate::OpenOptions::convention) if the suspicion is right.
    pub convention: Convention,
    /// What was seen, for people.
    pub reason: String,
}

/// A matrix, a table, or an object that is both.
#[derive(Clone, Copy)]
pub(in crate::matrix) struct Suspect<'a> {
    pub matrix: Option<&'a Matrix>,
    pub table: Option<&'a Table>,
}

/// How many values may be read in search of signs.
pub(in crate::matrix) enum Look {
    /// The first ones, until so many more bytes have been decoded.
    Brief {
        bytes_left: u64,
    },
    Thorough,
}

impl Look {
    pub const BRIEF: Self = Self::Brief { bytes_left: ALLOWANCE };

    /// The rows and columns that may be read from the start of what these datasets hold, if any.
    pub(super) fn extent(&mut self, [rows, cols]: [u64; 2], datasets: &[&Dataset]) -> Option<[u64; 2]> {
        let Self::Brief { bytes_left } = self else { return Some([rows, cols]) };
        let width = cols.min(CELLS);
        let height = rows.min(CELLS.checked_div(width)?);
        let (mut bytes, mut last) = (0u64, None);
        for dataset in datasets.iter().filter(|dataset| last.replace(dataset.address()) != Some(dataset.address())) {
            bytes = bytes.saturating_add(decoded_bytes(dataset, height, width)?);
        }
        let is_slow = datasets.iter().any(|dataset| dataset.container().medium.profile.is_slow());
        *bytes_left = bytes_left.checked_sub(bytes.max(if is_slow { REMOTE_COST } else { LOCAL_COST }))?;
        Some([height, width])
    }

    /// A fault in the values is left for a read to report, and the source is not asked again once it has failed.
    pub fn at(&mut self, suspect: Suspect<'_>) -> Option<Suspicion> {
        let object = suspect.matrix.map(Matrix::object).or(suspect.table.map(Table::object))?;
        if object.file().assumptions().convention.is_some() {
            return None;
        }
        let found = first(|rules| {
            let reason = (rules.suspect)(suspect, self)?;
            Ok(reason.map(|reason| Suspicion { convention: rules.convention, reason }))
        });
        if found.as_ref().is_err_and(|error| !error.is_fault_of_object()) {
            *self = Self::Brief { bytes_left: 0 };
        }
        found.ok()?
    }
}

/// At most what the first rows take, with their whole chunks. A look does not go into other files.
fn decoded_bytes(dataset: &Dataset, height: u64, width: u64) -> Option<u64> {
    let (shape, size) = (dataset.shape(), dataset.stored.datatype.size() as u64);
    let elements = match (dataset.layout(), dataset.chunk_shape()) {
        (Layout::External | Layout::Virtual, _) => return None,
        (_, Some(chunk)) => {
            let wanted = (0..).zip(shape).map(|(axis, &extent)| extent.min(if axis == 0 { height } else { width }));
            wanted.zip(chunk).try_fold(1u64, |all, (it, &side)| all.checked_mul(it.checked_next_multiple_of(side)?))?
        }
        _ => dataset.element_count().min(if shape.len() > 1 { height * width } else { height }),
    };
    elements.checked_mul(size)
}

/// As [`Summary::suspicion`](crate::Summary::suspicion), but from all values of the matrix or table at `path`.
pub fn suspicion_from_all_values(file: &File, path: &str) -> Option<Suspicion> {
    let (matrix, table) = (file.matrix(path).ok(), file.table(path).ok());
    Look::Thorough.at(Suspect { matrix: matrix.as_ref(), table: table.as_ref() })
}

/// Tells what suggests the convention, if naming it would change the values.
pub(super) type Search = fn(Suspect<'_>, &mut Look) -> Result<Option<String>>;
