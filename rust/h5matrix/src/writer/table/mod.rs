//! Writes tables: as a compound dataset, or as AnnData's data frame.
//!
//! A table is started as drafts, takes blocks of rows, and is linked. Writing a whole table, copying one and streaming
//! differ only in when that happens.

mod cells;
mod compound;
mod dictionary;
mod frame;
mod frame_column;
mod reopen;
mod watch;

use std::fmt;
use std::sync::Mutex;

use self::compound::OpenRecords;
use self::dictionary::Dictionary;
use self::frame::OpenFrame;
pub(super) use self::watch::WatchedFrame;
use super::anndata::GivenNames;
use super::{OpenDataset, WriteOptions, Writer};
use crate::error::{Result, bail};
use crate::matrix::{Table, TableBlock};

/// How a table is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TableFormat {
    /// One dataset of records, which h5py gives as a structured array. The index is the first member, and categories
    /// of strings become an enum. Integers, booleans and categories cannot be missing.
    Compound,
    /// A group with a member for each column, as AnnData stores `obs`. It holds everything but dates and durations.
    AnnData,
}

/// What all table writers of one array of a frame must agree on. It lives as long as the array is open.
#[derive(Default)]
pub(super) struct FrameState {
    /// For the labels of categories.
    dictionary: Mutex<Option<Dictionary>>,
    /// For the index: the names that it has been given.
    pub names: Mutex<GivenNames>,
}

/// Appends rows to a table. The next checkpoint or commit writes the last of them.
///
/// It ends if its AnnData frame is moved or deleted, or gains or loses a column. [`Writer::extend_table`] gives a new one.
///
/// ```
/// use h5matrix::{Column, TableBlock, TableFormat, WriteOptions, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("out.h5");
/// let block = |site: &str| TableBlock::new([("site", Column::categories(vec![0, 0], vec![site], false)?)]);
/// let mut out = Writer::create(&path)?;
/// let mut visits = out.stream_table("/visits", &block("Oslo")?, TableFormat::AnnData, &WriteOptions::default())?;
/// visits.append(&block("Lima")?)?;
/// out.commit()?;
/// let sites = h5matrix::File::open(&path)?.table("/visits")?.column("site")?;
/// assert_eq!(sites, Column::categories(vec![0, 0, 1, 1], vec!["Oslo", "Lima"], false)?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct TableWriter(Form);

enum Form {
    Records(OpenRecords),
    Frame(OpenFrame),
}

impl TableWriter {
    /// Appends a block that has the table's columns, in any order. Numbers are converted to the stored type under the
    /// [rules of conversion](crate::Element), and categories are matched by their labels. A block that is refused adds
    /// nothing.
    pub fn append(&mut self, block: &TableBlock) -> Result<()> {
        match &mut self.0 {
            Form::Records(records) => records.append(block),
            Form::Frame(frame) => frame.append(block),
        }
    }

    /// The rows that the table has so far.
    pub fn rows(&self) -> u64 {
        match &self.0 {
            Form::Records(records) => records.rows(),
            Form::Frame(frame) => frame.rows(),
        }
    }

    /// The dataset of a compound, which alone can be joined from parts.
    pub(crate) fn records(&self) -> Result<&OpenDataset> {
        match &self.0 {
            Form::Records(records) => Ok(records.dataset()),
            Form::Frame(_) => bail!(Unsupported, "an AnnData frame cannot be joined from parts"),
        }
    }
}

impl Writer {
    /// Writes a table. What the format cannot hold is refused by the name of its column.
    ///
    /// Of the options, those for filters, chunks, threads and replacing apply. With a
    /// [maximum shape](WriteOptions::max_shape), the table can be [extended](Writer::extend_table) later. If
    /// [`WriteOptions::datatype`] is a compound type, a compound dataset takes from it the members that it names.
    pub fn write_table(
        &mut self,
        path: &str,
        block: &TableBlock,
        format: TableFormat,
        options: &WriteOptions,
    ) -> Result<()> {
        let mut table = self.draft_table(path, block, Some(block.rows() as u64), format, options)?;
        table.append(block)?;
        self.link_table(path, &mut table, options)
    }

    /// Starts a table that is given in blocks, and can be extended. The `first` block, which may have no rows, sets the
    /// columns' names and types, and which of them can have missing values.
    pub fn stream_table(
        &mut self,
        path: &str,
        first: &TableBlock,
        format: TableFormat,
        options: &WriteOptions,
    ) -> Result<TableWriter> {
        let mut table = self.draft_table(path, first, None, format, options)?;
        table.append(first)?;
        self.link_table(path, &mut table, options).map(|()| table)
    }

    /// Writes a table of an open file, or a part of one, as [`Writer::write_table`] does. It is read and written a few
    /// megabytes at a time.
    pub fn copy_table(&mut self, path: &str, table: &Table, format: TableFormat, options: &WriteOptions) -> Result<()> {
        let mut copy = self.draft_table(path, &table.slice(..0)?.read()?, Some(table.rows()), format, options)?;
        if table.rows() == 0 {
            // Without a block, the labels of categories would not be written.
            copy.append(&table.read()?)?;
        }
        table.bands()?.try_for_each(|block| copy.append(&block?))?;
        self.link_table(path, &mut copy, options)
    }

    /// Opens a compound dataset or an AnnData data frame to add rows to it, whoever wrote it. Its datasets must be able
    /// to grow.
    pub fn extend_table(&mut self, path: &str) -> Result<TableWriter> {
        let is_group =
            self.change(path, |writer, _| writer.tree.find(path).map(|node| writer.tree.nodes[node].is_group()))?;
        let form = match is_group {
            true => self.reopen_frame(path).map(Form::Frame),
            false => OpenRecords::reopen(self, path).map(Form::Records),
        };
        form.map(TableWriter).map_err(|error| self.blame(path, error))
    }

    fn draft_table(
        &mut self,
        path: &str,
        like: &TableBlock,
        rows: Option<u64>,
        format: TableFormat,
        options: &WriteOptions,
    ) -> Result<TableWriter> {
        self.check_path(path, options)?;
        let (asked, options) = (options.datatype.as_ref(), &options.for_table());
        let form = match format {
            TableFormat::Compound => OpenRecords::draft(self, path, like, rows, asked, options).map(Form::Records),
            TableFormat::AnnData => OpenFrame::draft(self, path, like, rows, options).map(Form::Frame),
        };
        form.map(TableWriter).map_err(|error| self.blame(path, error))
    }

    fn link_table(&mut self, path: &str, table: &mut TableWriter, options: &WriteOptions) -> Result<()> {
        match &mut table.0 {
            Form::Records(records) => records.link(self, path, options),
            Form::Frame(frame) => frame.link(self, options),
        }
    }
}

impl fmt::Debug for TableWriter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TableWriter").field("rows", &self.rows()).finish_non_exhaustive()
    }
}
