//! Sparse matrices in memory.

use super::lines::{Lines, check_line_length};
use crate::element::Element;
use crate::error::{Result, ensure, error};

/// Refuses pointers that do not divide `entries` entries into `lines` lines.
fn check_pointers(pointers: &[usize], lines: u64, entries: usize) -> Result<()> {
    let count = pointers.len();
    ensure!(
        count > 0 && count as u64 - 1 == lines,
        InvalidArgument,
        "there are {count} pointers instead of {}",
        u128::from(lines) + 1
    );
    if let Some(position) = pointers.windows(2).position(|pair| pair[0] > pair[1]) {
        return Err(error!(InvalidArgument, "pointer {} is less than the one before it", position + 1));
    }
    let (first, last) = (pointers[0], pointers[count - 1]);
    ensure!(
        (first, last) == (0, entries),
        InvalidArgument,
        "the pointers run from {first} to {last} instead of 0 to {entries}"
    );
    Ok(())
}

fn wrap<T: Element>(mut lines: Lines<T>, count: u64, length: u64) -> Result<Lines<T>> {
    let (indices, values) = (lines.indices.len(), lines.values.len());
    ensure!(indices == values, InvalidArgument, "there are {indices} indices but {values} values");
    check_line_length(length)?;
    check_pointers(&lines.pointers, count, values)?;
    lines.normalise(length, false, 0, |entry| error!(OutOfRange, "index {entry} is not below {length}"))?;
    Ok(lines)
}

macro_rules! compressed_array {
    ($(#[$doc:meta])* $name:ident, $major:tt, $minor:tt, $line:literal, $cell:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name<T> {
            pub(crate) shape: [u64; 2],
            pub(crate) lines: Lines<T>,
        }

        impl<T: Element> $name<T> {
            /// Wraps three arrays without a copy. Indices may be unsorted and repeated, and values zero: the arrays
            /// are put in order in place, and repeats add up.
            pub fn from_parts(rows: u64, cols: u64, pointers: Vec<usize>, indices: Vec<u32>, values: Vec<T>) -> Result<Self> {
                let shape = [rows, cols];
                Ok(Self { shape, lines: wrap(Lines { pointers, indices, values }, shape[$major], shape[$minor])? })
            }

            /// The pointers, the indices and the values, without a copy.
            pub fn into_parts(self) -> (Vec<usize>, Vec<u32>, Vec<T>) {
                (self.lines.pointers, self.lines.indices, self.lines.values)
            }

            /// The number of rows.
            pub fn rows(&self) -> u64 {
                self.shape[0]
            }

            /// The number of columns.
            pub fn cols(&self) -> u64 {
                self.shape[1]
            }

            /// The number of entries. None is zero; NaN is not zero.
            pub fn non_zeros(&self) -> u64 {
                self.lines.values.len() as u64
            }

            #[doc = concat!("Where the entries of each ", $line, " start, and then their count.")]
            pub fn pointers(&self) -> &[usize] {
                &self.lines.pointers
            }

            #[doc = concat!("The ", $cell, " of each entry. They rise within each ", $line, ".")]
            pub fn indices(&self) -> &[u32] {
                &self.lines.indices
            }

            /// The value of each entry.
            pub fn values(&self) -> &[T] {
                &self.lines.values
            }

            /// One cell, or `None` outside the shape.
            pub fn get(&self, row: u64, col: u64) -> Option<T> {
                let at = [row, col];
                (row < self.rows() && col < self.cols()).then(|| {
                    let (_, values) = self.lines.line_within(at[$major] as usize, &(at[$minor]..at[$minor] + 1));
                    values.first().copied().unwrap_or(T::zeroed())
                })
            }
        }
    };
}

compressed_array!(
    /// A matrix as compressed sparse rows, with sorted indices and no stored zeros.
    ///
    /// ```
    /// let x = h5matrix::CsrArray::from_parts(2, 3, vec![0, 1, 3], vec![2, 1, 0], vec![7.0, 9.0, 8.0])?;
    /// assert_eq!((x.indices(), x.values()), (&[2, 0, 1][..], &[7.0, 8.0, 9.0][..]));
    /// assert_eq!((x.get(0, 0), x.get(1, 1)), (Some(0.0), Some(9.0)));
    /// # Ok::<(), h5matrix::Error>(())
    /// ```
    CsrArray, 0, 1, "row", "column"
);

compressed_array!(
    /// A matrix as compressed sparse columns, with sorted indices and no stored zeros.
    CscArray, 1, 0, "column", "row"
);
