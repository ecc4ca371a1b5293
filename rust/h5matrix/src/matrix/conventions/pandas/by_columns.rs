//! A frame that was written with `axes=[1]` as a table. Each of its columns is a record, and all have one type.

use std::sync::Arc;

use super::label::Label;
use super::table::Table as Records;
use super::{Format, spelled};
use crate::error::{Result, bail, ensure, error};
use crate::matrix::conventions::lookup::{all_of, picked};
use crate::matrix::table::{Index, Meaning, StoredColumn, TableStore, UNNAMED_INDEX};
use crate::matrix::{Convention, Table};
use crate::object::Dataset;
use crate::pipeline::Picks;
use crate::storage::memory::reserve;

/// pandas cannot read such a frame back either.
pub(super) const SEVERAL_BLOCKS: &str = "a frame that is stored by columns (axes=[1]) in several blocks is not read";

struct Columns {
    frame: Records,
    row_labels: Vec<Label>,
    /// The member that has all values of a column, and what the first of them would be as a column of its own.
    member: Dataset,
    entry: StoredColumn,
}

pub(super) fn table(frame: Records) -> Result<Table> {
    let [block] = frame.blocks() else { bail!(Unsupported, "{SEVERAL_BLOCKS}") };
    let member = block.dataset.clone().ok_or_else(|| error!(Corrupt, "{} has no values", block.name))?;
    let (row_labels, entry) = (frame.items(block)?, frame.column(0, 0, frame.rows()?)?);
    let (rows, count) = (member.datatype().size() / entry.values.datatype().size().max(1), row_labels.len());
    ensure!(rows == count, Corrupt, "{} has {rows} rows, but {count} labels", block.name);

    let (group, width) = (frame.group.clone(), usize::try_from(frame.rows()?).unwrap_or(usize::MAX));
    group.container().meter("the names of the columns").allocate(width.saturating_mul(256))?;
    let names = spelled(&group, frame.index(frame.rows()?, &all_of(&frame.records))?)?;
    let store = Columns { frame, row_labels, member, entry };
    Ok(Table::new((&group, Convention::Pandas), Picks::range(0..rows as u64).into(), names, store))
}

impl TableStore for Columns {
    fn column(&self, number: usize, _: &str) -> Result<StoredColumn> {
        let (member, entry) = (self.member.clone(), self.entry.clone());
        let read = move |rows: &Picks| {
            let (size, mut elements) = (entry.values.datatype().size(), Vec::new());
            if rows.len() > 0 {
                let all = member.bytes_at(&Picks::range(number as u64..number as u64 + 1))?;
                reserve(&mut elements, rows.len().saturating_mul(size as u64))?;
                rows.indices().for_each(|row| elements.extend_from_slice(&all[row as usize * size..][..size]));
            }
            entry.of_elements(elements)
        };
        Ok(StoredColumn::new(self.member.clone(), Meaning::Serialized(Arc::new(read))))
    }

    fn index(&self) -> Result<Option<Index>> {
        Ok(Some(Index { name: self.frame.name_of_items()?.unwrap_or(UNNAMED_INDEX.into()), column: None }))
    }

    fn row_names(&self, rows: &Picks) -> Result<Option<Vec<String>>> {
        spelled(&self.frame.group, picked(&self.row_labels, rows)?).map(Some)
    }
}
