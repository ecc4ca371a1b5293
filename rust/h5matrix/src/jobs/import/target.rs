//! Where an import goes: a new dataset or CSR group, or one that gets more rows.

use std::path::Path;

use super::ImportOptions;
use super::caller::{Caller, Setting};
use super::rounding::RoundingCheck;
use crate::element::{Element, ElementType};
use crate::error::{Error, ErrorKind, Result, ensure, error};
use crate::format::datatype::Datatype;
use crate::matrix::sparse::Lines;
use crate::matrix::{CsrArray, TableBlock};
use crate::object::File;
use crate::pipeline::{Borrowed, InputArray, Order};
use crate::storage::capacity::check_disk;
use crate::writer::{NameWriter, OpenMatrix, Rows, TableFormat, TableWriter, WriteOptions, Writer};

pub(super) struct Target<'a> {
    writer: &'a mut Writer,
    pub out: &'a Path,
    pub caller: Caller,
    path: &'a str,
    storage: WriteOptions,
    /// The matrix that gets more rows.
    existing: Option<OpenMatrix>,
    col_names: Option<Vec<String>>,
    row_names: Option<NameWriter>,
    /// What the names of a new matrix's rows are called.
    pub row_label: String,
    table: Option<TableWriter>,
    /// Whether there is a table that gets more rows.
    extends_table: bool,
}

/// Takes rows in order.
pub(super) struct RowSink<'a> {
    matrix: OpenMatrix,
    cols: u64,
    names: Option<&'a mut NameWriter>,
    pub rounding: RoundingCheck,
}

/// Takes the tiles of an array in any order.
pub(super) struct TileSink {
    pub matrix: OpenMatrix,
    /// The shape of the array as the dataset has it, which may differ by axes of length 1.
    pub shape: Vec<u64>,
    /// The dataset's row at which the array starts.
    pub first_row: u64,
    pub rounding: RoundingCheck,
}

impl<'a> Target<'a> {
    /// Refuses a path that no input could make right, so that none is read in vain.
    pub(super) fn open(writer: &'a mut Writer, out: &'a Path, path: &'a str, options: &ImportOptions) -> Result<Self> {
        let (storage, row_label) = (options.storage.clone(), String::new());
        let mut target = Self {
            writer,
            out,
            caller: options.caller,
            path,
            storage,
            existing: None,
            col_names: None,
            row_names: None,
            row_label,
            table: None,
            extends_table: false,
        };
        if options.appends && target.writer.contains(path)? {
            if options.csv.table {
                (target.table, target.extends_table) = (Some(target.writer.extend_table(path)?), true);
            } else {
                target.open_existing()?;
            }
            return Ok(target);
        }
        target.writer.check_path(path, &target.storage).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                let [append, replace] =
                    [Setting::Append, Setting::Replace].map(|setting| options.caller.spell(setting));
                target.blame(error!(
                    AlreadyExists,
                    "the name is taken; give another, or {append} to add rows, or {replace}"
                ))
            }
            _ => error,
        })?;
        if target.writer.contains(path).unwrap_or(false) {
            target.writer.delete_names(path)?;
        }
        Ok(target)
    }

    fn open_existing(&mut self) -> Result<()> {
        let matrix = self.writer.open_to_extend_any(self.path)?;
        let datatype = matrix.datatype();
        if let Some(kind) = self.storage.stored_as
            && datatype.element_type() != Some(kind)
            && self.storage.datatype.as_ref() != Some(datatype)
        {
            let cause = error!(WrongType, "rows that are added take its type, which is {datatype} and not {kind}");
            return Err(self.blame(cause));
        }
        if datatype.number().is_some() {
            let stored = File::open(self.out)?.matrix(self.path)?;
            (self.col_names, self.row_names) = (stored.col_names()?, self.writer.extend_row_names(&stored)?);
        }
        self.existing = Some(matrix);
        Ok(())
    }

    pub(super) fn threads(&self) -> usize {
        self.storage.threads
    }

    /// The type that was asked for, or the one that suits the matrix which gets more rows.
    pub(super) fn wanted_type(&self) -> Option<ElementType> {
        match &self.existing {
            Some(matrix) if matrix.is_encoded() => Some(ElementType::Float64),
            Some(matrix) => matrix.datatype().element_type(),
            None => self.storage.stored_as,
        }
    }

    pub(super) fn has_named_type(&self) -> bool {
        self.storage.stored_as.is_some()
    }

    /// The names of the columns of the matrix that gets more rows.
    pub(super) fn col_names(&self) -> Option<&[String]> {
        self.col_names.as_deref()
    }

    /// Whether the matrix that gets more rows has names for them.
    pub(super) fn has_row_names(&self) -> Option<bool> {
        self.existing.as_ref().map(|_| self.row_names.is_some())
    }

    pub(super) fn is_sparse(&self) -> bool {
        self.existing.as_ref().map_or(self.storage.sparse, OpenMatrix::is_sparse)
    }

    /// Starts a matrix that is given in rows of `kind`.
    pub(super) fn start_rows(
        &mut self,
        kind: ElementType,
        cols: u64,
        col_names: Option<Vec<String>>,
        has_row_names: bool,
    ) -> Result<RowSink<'_>> {
        let matrix = match &self.existing {
            Some(matrix) => {
                let has_row_names =
                    has_row_names && (self.row_names.is_some() || !self.writer.leaves_out_names(self.path, 0)?);
                self.check_columns(matrix, cols, col_names.as_deref())
                    .and_then(|()| self.check_row_names(has_row_names))
                    .map_err(|error| self.blame(error))?;
                matrix.clone()
            }
            None => self.create_rows(kind, cols, col_names, has_row_names)?,
        };
        Ok(RowSink { matrix, cols, rounding: self.rounding(), names: self.row_names.as_mut() })
    }

    /// As [`Target::start_rows`], for a matrix that becomes a CSR group if it is new.
    pub(super) fn start_sparse(&mut self, kind: ElementType, [rows, cols]: [u64; 2]) -> Result<RowSink<'_>> {
        // A few bytes can claim any number of empty rows, and each takes a pointer.
        let most = u64::from(u32::MAX);
        ensure!(
            rows.max(cols) <= most,
            TooLarge,
            "{rows} x {cols} exceeds the {most} rows and columns of sparse input"
        );
        check_disk(self.out, rows * size_of::<i64>() as u64).map_err(|error| self.blame(error))?;
        self.storage.sparse = true;
        self.start_rows(kind, cols, None, false)
    }

    fn create_rows(
        &mut self,
        kind: ElementType,
        cols: u64,
        col_names: Option<Vec<String>>,
        has_row_names: bool,
    ) -> Result<OpenMatrix> {
        let (path, storage) = (self.path, self.storage.clone().for_growing(&[cols]));
        let matrix = self.writer.start_matrix(path, kind, None, &[cols], &storage)?;
        if let Some(names) = col_names {
            let mut draft = self.writer.draft_names(path, Some(cols), &storage)?;
            draft.append(names.into_iter())?;
            self.writer.link_names(path, 1, draft, "")?;
        }
        if has_row_names {
            self.row_names = Some(self.writer.draft_names(path, None, &storage)?);
        }
        Ok(matrix)
    }

    /// Starts a dense array, which keeps `datatype` if it is new and no other was asked for.
    pub(super) fn start_tiles(&mut self, datatype: &Datatype, shape: &[u64]) -> Result<TileSink> {
        let rounding = self.rounding();
        let Some(matrix) = self.existing.clone() else {
            let stored = self.storage.stored_as.map_or(datatype.clone(), |kind| self.storage.datatype_for(kind));
            let storage = match shape {
                [] => self.storage.clone(),
                [_, row_shape @ ..] => self.storage.clone().for_growing(row_shape),
            };
            let matrix = self.writer.start_tiles_of(self.path, &stored, shape, &storage)?;
            return Ok(TileSink { matrix, shape: shape.to_vec(), first_row: 0, rounding });
        };
        let mut stored = matrix.shape();
        let long_axes = |shape: &[u64]| Vec::from_iter(shape[1..].iter().copied().filter(|&extent| extent != 1));
        if shape.is_empty() || long_axes(shape) != long_axes(&stored) {
            let cause =
                format!("its shape is {stored:?}, so an array of the shape {shape:?} does not hold rows for it");
            return Err(self.blame(Error::new(ErrorKind::InvalidArgument, cause)));
        }
        self.check_row_names(false).map_err(|error| self.blame(error))?;
        let first_row = std::mem::replace(&mut stored[0], shape[0]);
        matrix.dataset()?.grow(shape[0])?;
        Ok(TileSink { matrix, shape: stored, first_row, rounding })
    }

    /// The table that gets more rows, without those that it has.
    pub(super) fn stored_table(&self) -> Result<Option<TableBlock>> {
        self.extends_table.then(|| File::open(self.out)?.table(self.path)?.slice(..0)?.read()).transpose()
    }

    /// Appends rows to a table. A new one is a frame if it has an index, since a compound would lose that.
    pub(super) fn append_table(&mut self, block: &TableBlock) -> Result<()> {
        if let Some(table) = &mut self.table {
            return table.append(block);
        }
        let format = if block.index().is_some() { TableFormat::AnnData } else { TableFormat::Compound };
        self.table = Some(self.writer.stream_table(self.path, block, format, &self.storage)?);
        Ok(())
    }

    fn check_columns(&self, matrix: &OpenMatrix, cols: u64, names: Option<&[String]>) -> Result<()> {
        // A read counts the entries of arrays as columns, so a complaint about the count would mislead.
        let datatype = matrix.datatype();
        ensure!(datatype.number().is_some(), WrongType, "numbers cannot be written to it; its type is {datatype}");
        let own = matrix.shape()[1..].iter().product::<u64>();
        ensure!(own == cols, InvalidArgument, "it has {own} columns, and the input has {cols}");
        match (self.col_names(), names) {
            (Some(own), Some(names)) => (1..).zip(own.iter().zip(names)).try_for_each(|(number, (own, name))| {
                ensure!(own == name, InvalidArgument, "its column {number} is {own:?}, and that of the input {name:?}");
                Ok(())
            }),
            (None, Some(_)) => {
                log::warn!("{}: its columns have no names, so those of the input are left out", self.place());
                Ok(())
            }
            (_, None) => Ok(()),
        }
    }

    fn check_row_names(&self, are_given: bool) -> Result<()> {
        let has_own = self.has_row_names() == Some(true);
        ensure!(are_given || !has_own, InvalidArgument, "its rows have names, and those of the input have none");
        ensure!(has_own || !are_given, InvalidArgument, "the rows of the input have names, and it keeps none");
        Ok(())
    }

    /// A caller who names the type knows that values are rounded to it.
    fn rounding(&self) -> RoundingCheck {
        match &self.existing {
            Some(matrix) if !self.has_named_type() && !matrix.is_encoded() => {
                RoundingCheck::of(matrix.datatype(), &self.place())
            }
            _ => RoundingCheck::none(),
        }
    }

    pub(super) fn finish(self) -> Result<()> {
        match self.row_names.filter(|_| self.existing.is_none()) {
            Some(names) => self.writer.link_names(self.path, 0, names, &self.row_label),
            None => Ok(()),
        }
    }

    fn place(&self) -> String {
        format!("{}: {}", self.out.display(), self.path)
    }

    fn blame(&self, error: Error) -> Error {
        error.in_object(self.path).in_file(self.out.display())
    }
}

impl RowSink<'_> {
    /// `values` are in row order. There is a name for each row, unless the rows have none.
    pub(super) fn append<T: Element>(&mut self, rows: u64, values: &[T], row_names: &[String]) -> Result<()> {
        let bytes = bytemuck::cast_slice(values);
        self.rounding.check(T::TYPE.number(), bytes);
        let origin = Borrowed::of_bytes(bytes, size_of::<T>());
        let cells = InputArray::new(&origin, T::TYPE, &[rows, self.cols], Order::Rows);
        self.matrix.append_blocks::<T>(&mut |take| take(Rows::Dense(&cells)))?;
        self.names.as_mut().map_or(Ok(()), |names| names.append(row_names.iter()))
    }

    /// Appends a block of rows in any memory order, whose rounding the caller has checked.
    pub(super) fn append_array(&self, rows: &InputArray<'_>) -> Result<()> {
        self.matrix.append(rows)
    }

    /// The indices of each line must rise.
    pub(super) fn append_lines<T: Element>(&mut self, lines: Lines<T>) -> Result<()> {
        self.rounding.check(T::TYPE.number(), bytemuck::cast_slice(&lines.values));
        let rows = CsrArray { shape: [lines.count() as u64, self.cols], lines };
        self.matrix.append_blocks(&mut |take| take(Rows::Sparse(&rows)))
    }
}
