//! A table as AnnData's data frame: a group with an index, and a member for each column.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::cells::in_order;
use super::frame_column::{FrameColumn, link_group};
use crate::error::{Error, Result, ensure};
use crate::matrix::conventions::anndata::layout::{COLUMN_ORDER, Encoding, INDEX};
use crate::matrix::table::{UNNAMED_INDEX, in_column};
use crate::matrix::{Column, ColumnValues, TableBlock};
use crate::object::join;
use crate::pipeline::parallel::lock;
use crate::storage::memory::reserve;
use crate::writer::shared::Shared;
use crate::writer::{WriteOptions, Writer};

pub(super) struct OpenFrame {
    shared: Arc<Shared>,
    path: String,
    /// The index, and then the other columns.
    members: Vec<(String, FrameColumn)>,
    /// The names of the columns. The index may be one of them.
    order: Vec<String>,
    /// Whether the frame has been moved, or has other arrays by now.
    is_outdated: Arc<AtomicBool>,
    is_linked: bool,
}

impl OpenFrame {
    pub(super) fn draft(
        writer: &mut Writer,
        path: &str,
        like: &TableBlock,
        rows: Option<u64>,
        options: &WriteOptions,
    ) -> Result<Self> {
        let no_names = Column::from(Vec::<String>::new());
        let (index_name, index) = like.index().unwrap_or((UNNAMED_INDEX, &no_names));
        let order = Vec::from_iter(like.columns().iter().map(|(name, _)| name.clone()));
        check_names(index_name, &order)?;
        let others =
            like.columns().iter().map(|(name, column)| (&**name, column)).filter(|(name, _)| *name != index_name);
        let mut members = Vec::new();
        for (name, column) in [(index_name, index)].into_iter().chain(others) {
            let draft =
                FrameColumn::draft(writer, path, column, rows, options).map_err(|error| in_column(name, error))?;
            members.push((name.into(), draft));
        }
        Ok(Self::of(writer, path, members, order))
    }

    pub(super) fn of(writer: &Writer, path: &str, members: Vec<(String, FrameColumn)>, order: Vec<String>) -> Self {
        let arrays = Vec::from_iter(members.iter().flat_map(|(_, column)| column.arrays()));
        arrays.iter().for_each(|array| array.dataset().share_buffer(arrays.len() as u64));
        let (shared, is_outdated) = (Arc::clone(&writer.shared), Arc::default());
        Self { shared, path: path.into(), members, order, is_outdated, is_linked: false }
    }

    /// Notes that the arrays have their names in the file.
    pub(super) fn mark_linked(&mut self, writer: &mut Writer) {
        let arrays = self.members.iter().flat_map(|(name, column)| column.arrays_at(&join(&self.path, name)));
        writer.watch_frame(&self.path, arrays, &self.is_outdated);
        self.is_linked = true;
    }

    pub(super) fn rows(&self) -> u64 {
        self.members[0].1.entries.rows()
    }

    pub(super) fn append(&self, block: &TableBlock) -> Result<()> {
        let _between_commits = lock(&self.shared.frame_rows);
        self.append_held(block).map_err(|error| error.in_object(&self.path).in_file(&self.shared.name))
    }

    fn append_held(&self, block: &TableBlock) -> Result<()> {
        let (index_name, is_current) = (&self.members[0].0, !self.is_outdated.load(SeqCst));
        ensure!(
            is_current,
            Closed,
            "the frame was moved or deleted, or has other columns; extend it again to add rows"
        );
        let given = in_order(
            block.columns().iter().map(|(name, column)| (&**name, column)),
            self.order.iter().map(|name| &**name),
        )?;
        let given = self.order.iter().zip(given);
        let numbers;
        let index = match (block.index(), given.clone().find(|(name, _)| *name == index_name)) {
            (Some((_, index)), Some((name, column))) => {
                ensure!(index == column, InvalidArgument, "column {name:?}: the index has this name, but other values");
                index
            }
            (Some((_, index)), None) | (None, Some((_, index))) => index,
            (None, None) => {
                numbers = row_numbers(self.rows(), block.rows())?;
                &numbers
            }
        };
        let columns =
            [index].into_iter().chain(given.filter(|(name, _)| *name != index_name).map(|(_, column)| column));
        let prepare = |((name, member), column): (&(String, FrameColumn), _)| {
            member.prepare(column).map_err(|error| in_column(name, error))
        };
        let prepared = self.members.iter().zip(columns).map(prepare).collect::<Result<Vec<_>>>()?;
        if let ColumnValues::Strings(names) = index.values() {
            lock(&self.members[0].1.entries.dataset().frame.names).add(self.rows(), names);
        }
        let appended = self.members.iter().zip(prepared).try_for_each(|((_, member), rows)| member.append(rows));
        appended.map_err(|error: Error| if self.is_linked { self.shared.spoil(&self.path, error) } else { error })
    }

    pub(super) fn link(&mut self, writer: &mut Writer, options: &WriteOptions) -> Result<()> {
        let Self { path, members, order, .. } = self;
        writer.atomically(|writer| {
            link_group(writer, path, Encoding::Frame, options)?;
            writer.attribute(path, COLUMN_ORDER, &*order)?;
            writer.attribute(path, INDEX, &members[0].0)?;
            members
                .iter_mut()
                .try_for_each(|(name, column)| column.link(writer, &join(path, name), &WriteOptions::default()))
        })?;
        self.mark_linked(writer);
        Ok(())
    }
}

/// The names that anndata gives rows that have none.
fn row_numbers(first: u64, count: usize) -> Result<Column> {
    let mut names = Vec::new();
    reserve(&mut names, count as u64)?;
    names.extend((first..).take(count).map(|row| row.to_string()));
    Ok(names.into())
}

/// Refuses names that the members of a frame cannot have. As in anndata, a slash puts a column into a group.
fn check_names(index: &str, columns: &[String]) -> Result<()> {
    let mut names = HashSet::new();
    for name in columns {
        ensure!(name != INDEX, InvalidArgument, "column {name:?}: AnnData keeps this name for the index");
        ensure!(names.insert(&**name), InvalidArgument, "column {name:?}: the block has it twice");
    }
    names.insert(index);
    for name in columns.iter().map(|name| &**name).chain([index]) {
        let is_valid = !name.contains('\0') && name.split('/').all(|part| !matches!(part, "" | "."));
        ensure!(is_valid, InvalidArgument, "column {name:?}: a member of an HDF5 group cannot have this name");
        let is_clear = name.match_indices('/').all(|(at, _)| !names.contains(&name[..at]));
        ensure!(is_clear, InvalidArgument, "column {name:?}: its slash would put it inside another column");
    }
    Ok(())
}

impl Writer {
    /// Adds a column to the AnnData data frame at `frame`, such as `/obs`, which may be one that the file had. It must
    /// have a value for each row. With [`WriteOptions::replace`], it takes the place of a column of that name.
    pub fn add_column(&mut self, frame: &str, name: &str, column: &Column, options: &WriteOptions) -> Result<()> {
        self.add_to_frame(frame, name, column, options).map_err(|error| self.blame(frame, error))
    }

    fn add_to_frame(&mut self, frame: &str, name: &str, column: &Column, options: &WriteOptions) -> Result<()> {
        let shared = Arc::clone(&self.shared);
        let _between_appends = lock(&shared.frame_rows);
        let (index_name, mut order) = self.frame_names(frame)?;
        let (path, index) = (&join(frame, name), self.column_extent(&join(frame, &index_name))?);
        ensure!(name != index_name, AlreadyExists, "column {name:?}: this is the name of the index");
        if !order.iter().any(|listed| listed == name) {
            order.push(name.into());
        }
        check_names(&index_name, &order)?;
        let (given, rows) = (column.len() as u64, index.rows);
        ensure!(given == rows, InvalidArgument, "column {name:?}: it has {given} rows, but the frame has {rows}");
        self.check_path(path, options)?;

        let mut parts = options.for_table();
        if index.can_grow && parts.max_shape.is_none() {
            parts = parts.max_shape(&[None]);
        }
        let mut write = || {
            let draft = FrameColumn::draft(self, path, column, Some(rows), &parts)?;
            draft.append(draft.prepare(column)?)?;
            Ok(draft)
        };
        let mut draft = write().map_err(|error| in_column(name, error))?;
        self.atomically(|writer| {
            draft.link(writer, path, options)?;
            writer.attribute(frame, COLUMN_ORDER, order)
        })?;
        self.end_frames_around(path);
        Ok(())
    }
}
