//! A CSR group that takes rows. It may be new or stored.

use std::sync::{Arc, Mutex, MutexGuard};

use super::{RowSource, with_vector};
use crate::element::Element;
use crate::error::{Error, Result, ensure};
use crate::matrix::sparse::Lines;
use crate::pipeline::parallel::lock;
use crate::storage::memory::reserve;
use crate::writer::OpenDataset;
use crate::writer::shared::Shared;

pub(in crate::writer) struct OpenGroup {
    pub(super) shared: Arc<Shared>,
    pub(super) path: String,
    /// The indices, the values and the pointers.
    pub(super) arrays: [Arc<OpenDataset>; 3],
    pub(super) cols: u64,
    /// The rows that it must have in the end, if that was declared.
    pub(super) declared_rows: Option<u64>,
    /// Locked during an append, when the arrays disagree.
    pub(super) end: Mutex<End>,
}

/// Where the next row starts. The indices and values may go on beyond that.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::writer) struct End {
    pub rows: u64,
    pub entries: u64,
}

impl End {
    fn after<T: Element>(self, lines: &Lines<T>) -> Self {
        let entries = self.entries.saturating_add(lines.values.len() as u64);
        Self { rows: self.rows.saturating_add(lines.count() as u64), entries }
    }
}

impl OpenGroup {
    pub(super) fn rows(&self) -> u64 {
        self.arrays[2].shape()[0].saturating_sub(1)
    }

    /// Keeps rows from being appended.
    pub(in crate::writer) fn hold(&self) -> MutexGuard<'_, End> {
        lock(&self.end)
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.in_object(&self.path).in_file(&self.shared.name)
    }

    /// Goes through the source twice, so that rows which are refused add nothing.
    pub(super) fn append<T: Element>(&self, source: &mut RowSource<'_, T>) -> Result<()> {
        let mut end = self.hold();
        let (start, threads) = (*end, self.arrays[1].threads());
        let mut append = || {
            ensure!(self.rows() == start.rows, InvalidArgument, "its pointers were extended on their own");
            let mut checked = start;
            source(&mut |rows| {
                rows.of_width(self.cols)?.give_lines(threads, &mut |lines| {
                    checked = checked.after(lines);
                    self.check_entries(lines)
                })
            })?;
            self.check_room(checked)?;
            let mut has_begun = false;
            let written = source(&mut |rows| {
                rows.of_width(self.cols)?.give_lines(threads, &mut |lines| {
                    has_begun = true;
                    self.write(end.entries, lines).map(|()| *end = end.after(lines))
                })
            });
            written.map_err(|error| if has_begun { self.shared.spoil(&self.path, error) } else { error })
        };
        append().map_err(|error| self.blame(error))
    }

    fn check_entries<T: Element>(&self, lines: &Lines<T>) -> Result<()> {
        let [indices, values, _] = &self.arrays;
        if let Some(&highest) = lines.indices.iter().max() {
            check_count(indices, highest.into(), "column")?;
        }
        with_vector(&lines.values, |given| values.check_values(given))
    }

    fn check_room(&self, End { rows, entries }: End) -> Result<()> {
        let most = self.declared_rows.unwrap_or(u64::MAX);
        ensure!(rows <= most, OutOfRange, "{rows} rows are more than the {most} that were declared");
        check_count(&self.arrays[2], entries, "pointer")?;
        let mut lengths = self.arrays.iter().zip([entries, entries, rows.saturating_add(1)]);
        lengths.try_for_each(|(array, length)| array.check_room(length.saturating_sub(array.shape()[0])))
    }

    fn write<T: Element>(&self, first_entry: u64, lines: &Lines<T>) -> Result<()> {
        let ([indices, values, pointers], mut ends) = (&self.arrays, Vec::new());
        reserve(&mut ends, lines.count() as u64)?;
        ends.extend(lines.pointers[1..].iter().map(|&pointer| first_entry + pointer as u64));
        write_from(indices, first_entry, &lines.indices)?;
        write_from(values, first_entry, &lines.values)?;
        write_from(pointers, pointers.shape()[0], &ends)
    }
}

/// Refuses an index or a pointer that the type of its array does not hold.
fn check_count(array: &OpenDataset, count: u64, what: &str) -> Result<()> {
    let datatype = &array.description.datatype;
    let fits = with_vector(&[count], |count| array.check_values(count)).is_ok();
    ensure!(
        fits,
        TooLarge,
        "the {what} {count} does not fit {datatype}; to make its arrays wider, write the matrix again as sparse, with \
         a maximum shape whose first axis is unlimited"
    );
    Ok(())
}

/// What lies beyond the last pointer is no part of the matrix, and is overwritten first.
fn write_from<T: Element>(array: &OpenDataset, position: u64, elements: &[T]) -> Result<()> {
    let spare = array.shape()[0].saturating_sub(position).min(elements.len() as u64);
    let (within, beyond) = elements.split_at(spare as usize);
    if !within.is_empty() {
        with_vector(within, |within| array.write_tile(&[position], within, &array.transform_for(within)?))?;
    }
    if !beyond.is_empty() {
        with_vector(beyond, |beyond| array.append_through(beyond, &array.transform_for(beyond)?))?;
    }
    Ok(())
}
