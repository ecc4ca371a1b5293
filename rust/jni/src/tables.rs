//! Reads and writes tables.
//!
//! A block that was read stays here while Java copies its numbers out in pieces, so a column can be as long as an array.

use std::sync::Mutex;

use h5matrix::{
    Column, ColumnValues, Error, File, Matrix, Table, TableBlock, TableBlocks, TableFormat, TableWriter, internal,
};
use jni::Env;
use jni::objects::{JByteArray, JLongArray};

use crate::codec::{Bits, ByteArray, Reply, unlisted};
use crate::failure::{Failure, Result, invalid};
use crate::handles::{Handle, exclusive};
use crate::options::write_options;
use crate::progress::Listener;
use crate::read::indices;
use crate::table_size::check_table_size;
use crate::wire::{self, ColumnContent, HeldBlock, OpenedTable, WriteSetting};
use crate::write::{lock, with_writer};

fn hand_over(env: &mut Env, parent: &Handle, table: Table) -> Result<OpenedTable> {
    let (rows, path) = (table.rows(), table.object().path().to_owned());
    Ok(OpenedTable { handle: parent.derive(env, table)?, rows, path })
}

pub(crate) fn open_table(env: &mut Env, handle: Handle, path: String) -> Result<OpenedTable> {
    let table = handle.get::<File>(env)?.table(&path)?;
    hand_over(env, &handle, table)
}

pub(crate) fn annotation_table(env: &mut Env, handle: Handle, of_columns: bool) -> Result<Option<OpenedTable>> {
    let matrix = handle.get::<Matrix>(env)?;
    let table = if of_columns { matrix.col_table() } else { matrix.row_table() }?;
    table.map(|table| hand_over(env, &handle, table)).transpose()
}

pub(crate) fn table_convention(env: &mut Env, handle: Handle) -> Result<h5matrix::Convention> {
    Ok(handle.get::<Table>(env)?.convention())
}

pub(crate) fn column_names(env: &mut Env, handle: Handle) -> Result<Reply<Vec<String>>> {
    let table = handle.get::<Table>(env)?;
    Reply::from(table.column_names()).about(table.object())
}

pub(crate) fn index_name(env: &mut Env, handle: Handle) -> Result<Option<String>> {
    let no_columns: &[&str] = &[];
    let empty = handle.get::<Table>(env)?.select_columns(no_columns)?.slice(..0)?.read()?;
    Ok(empty.index().map(|(name, _)| name.to_owned()))
}

pub(crate) fn table_row_names(env: &mut Env, handle: Handle) -> Result<Reply<Option<Vec<String>>>> {
    let table = handle.get::<Table>(env)?;
    Reply::from(table.row_names()?).about(table.object())
}

pub(crate) fn slice_table(env: &mut Env, handle: Handle, start: u64, end: u64) -> Result<OpenedTable> {
    let part = handle.get::<Table>(env)?.slice(start..end)?;
    hand_over(env, &handle, part)
}

pub(crate) fn select_table_rows(env: &mut Env, handle: Handle, chosen: JLongArray) -> Result<OpenedTable> {
    let table = handle.get::<Table>(env)?;
    let part = table.select_rows(&indices(env, table.object(), &chosen)?)?;
    hand_over(env, &handle, part)
}

pub(crate) fn table_columns_at(env: &mut Env, handle: Handle, places: JLongArray) -> Result<OpenedTable> {
    let table = handle.get::<Table>(env)?;
    let part = internal::columns_at(&table, &indices(env, table.object(), &places)?)?;
    hand_over(env, &handle, part)
}

pub(crate) fn narrow_table(
    env: &mut Env,
    handle: Handle,
    names: Option<Vec<String>>,
    keeps_index: bool,
) -> Result<OpenedTable> {
    let table = handle.get::<Table>(env)?;
    let part = names.map_or_else(|| Ok(Table::clone(&table)), |names| table.select_columns(&names))?;
    hand_over(env, &handle, if keeps_index { part } else { part.without_index() })
}

pub(crate) fn read_table(env: &mut Env, handle: Handle, threads: u32, listener: Listener) -> Result<Reply<HeldBlock>> {
    let table = handle.get::<Table>(env)?;
    let block = listener.watch(env, threads, |options| {
        check_table_size(&table, &options, threads)?;
        table.with_options(options).read()
    })?;
    hold(env, &handle, &table, block)
}

struct Pass {
    table: Table,
    blocks: Mutex<TableBlocks>,
}

pub(crate) fn open_table_blocks(env: &mut Env, handle: Handle, rows: u32) -> Result<i64> {
    let table = Table::clone(&*handle.get(env)?);
    let blocks = table.blocks(rows as usize)?.into();
    handle.derive(env, Pass { table, blocks })
}

pub(crate) fn next_table_block(
    env: &mut Env,
    handle: Handle,
    threads: u32,
    listener: Listener,
) -> Result<Reply<HeldBlock>> {
    let pass = handle.get::<Pass>(env)?;
    let mut blocks = exclusive(&pass.blocks)?;
    let block = listener.watch(env, threads, |options| {
        internal::set_block_options(&mut blocks, options);
        let block = blocks.next().transpose();
        // The listener is let go, so that what it has thrown can be passed on.
        internal::set_block_options(&mut blocks, Default::default());
        block
    })?;
    hold(env, &handle, &pass.table, block.ok_or_else(|| invalid("the pass has ended"))?)
}

/// The columns of a block and then its index.
pub(crate) fn columns_of(block: &TableBlock) -> impl Iterator<Item = (&str, &Column)> + Clone {
    block.columns().iter().map(|(name, column)| (&**name, column)).chain(block.index())
}

fn hold(env: &mut Env, parent: &Handle, table: &Table, block: TableBlock) -> Result<Reply<HeldBlock>> {
    let named =
        |(name, column): (&str, &Column)| wire::NamedColumn { name: name.into(), column: described(column, false) };
    let mut columns = Vec::from_iter(columns_of(&block).map(named));
    let (rows, index) = (block.rows() as u64, block.index().and_then(|_| columns.pop()));
    let handle = parent.derive(env, block)?;
    let reply = Reply::from(HeldBlock { handle, block: wire::TableBlock { rows, columns, index } });
    reply.about(table.object()).map(|reply| reply.owning(handle)).or_else(|failure| {
        crate::handles::release(env, handle)?;
        Err(failure)
    })
}

/// Fills `piece`, or as much of it as there is, with the bytes of a column's numbers from `offset` on.
pub(crate) fn copy_numbers(env: &mut Env, handle: Handle, column: u32, offset: u64, piece: JByteArray) -> Result<()> {
    let block = handle.get::<TableBlock>(env)?;
    let column =
        block.columns().get(column as usize).map(|(_, column)| column).or(block.index().map(|(_, index)| index));
    let rest = column.and_then(|column| numbers_of(column.values()).get(offset as usize..));
    let rest = rest.ok_or_else(|| invalid("the block has no such numbers"))?;
    let length = rest.len().min(piece.len(env)?);
    Ok(piece.set_region(env, 0, bytemuck::cast_slice(&rest[..length]))?)
}

/// The bytes of the numbers, ticks or codes.
fn numbers_of(values: &ColumnValues) -> &[u8] {
    if let ColumnValues::Dates { ticks, .. } | ColumnValues::Durations { ticks, .. } = values {
        return bytemuck::cast_slice(ticks);
    }
    if let ColumnValues::Categories { codes, .. } = values {
        return bytemuck::cast_slice(codes);
    }
    internal::bytes_of_column(values).map_or(&[], |(_, bytes)| bytes)
}

fn described(column: &Column, with_numbers: bool) -> wire::Column {
    let values = column.values();
    let content = if let Some((element_type, _)) = internal::bytes_of_column(values) {
        ColumnContent::Numbers { element_type }
    } else if let ColumnValues::Strings(values) = values {
        ColumnContent::Strings { values: values.clone() }
    } else if let &ColumnValues::Dates { unit, is_utc, .. } = values {
        ColumnContent::Dates { unit, is_utc }
    } else if let &ColumnValues::Durations { unit, .. } = values {
        ColumnContent::Durations { unit }
    } else if let ColumnValues::Categories { labels, is_ordered, .. } = values {
        ColumnContent::Categories { labels: described(labels, true).into(), is_ordered: *is_ordered }
    } else {
        unlisted()
    };
    let numbers = ByteArray(if with_numbers { numbers_of(values).to_vec() } else { Vec::new() });
    wire::Column { length: column.len() as u64, content, numbers, mask: column.mask().map(Bits::of_mask) }
}

impl TryFrom<wire::Column> for Column {
    type Error = Error;

    fn try_from(
        wire::Column { length, content, numbers: ByteArray(numbers), mask }: wire::Column,
    ) -> h5matrix::Result<Self> {
        let values = match content {
            ColumnContent::Numbers { element_type } => internal::column_of_bytes(element_type, &numbers)?,
            ColumnContent::Strings { values } => ColumnValues::Strings(values),
            ColumnContent::Dates { unit, is_utc } => ColumnValues::Dates { ticks: integers(&numbers)?, unit, is_utc },
            ColumnContent::Durations { unit } => ColumnValues::Durations { ticks: integers(&numbers)?, unit },
            ColumnContent::Categories { labels, is_ordered } => ColumnValues::Categories {
                codes: integers(&numbers)?,
                labels: Self::try_from(*labels)?.into(),
                is_ordered,
            },
        };
        Self::new(values, mask.map(|mask| mask.to_mask(length as usize)))
    }
}

fn integers<T: bytemuck::Pod>(bytes: &[u8]) -> h5matrix::Result<Vec<T>> {
    let mut integers = internal::zeroed((bytes.len() / size_of::<T>()) as u64)?;
    let length = size_of_val(&integers[..]);
    bytemuck::cast_slice_mut(&mut integers).copy_from_slice(&bytes[..length]);
    Ok(integers)
}

impl TryFrom<wire::TableBlock> for TableBlock {
    type Error = Error;

    fn try_from(wire::TableBlock { columns, index, .. }: wire::TableBlock) -> h5matrix::Result<Self> {
        let block = Self::new(columns.into_iter().map(named).collect::<h5matrix::Result<Vec<_>>>()?)?;
        match index.map(named).transpose()? {
            Some((name, index)) => block.with_index(&name, index),
            None => Ok(block),
        }
    }
}

fn named(wire::NamedColumn { name, column }: wire::NamedColumn) -> h5matrix::Result<(String, Column)> {
    match column.try_into() {
        Ok(column) => Ok((name, column)),
        Err::<_, Error>(error) => Err(Error::new(error.kind(), format!("column {name:?}: {}", error.reason()))),
    }
}

pub(crate) fn write_table(
    env: &mut Env,
    handle: Handle,
    path: String,
    block: wire::TableBlock,
    format: TableFormat,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let block = TableBlock::try_from(block).map_err(|error| error.in_object(&path))?;
    with_writer(env, &handle, |_, writer| writer.write_table(&path, &block, format, &write_options(settings)))
}

pub(crate) fn stream_table(
    env: &mut Env,
    handle: Handle,
    path: String,
    first: wire::TableBlock,
    format: TableFormat,
    settings: Vec<WriteSetting>,
) -> Result<i64> {
    let first = TableBlock::try_from(first).map_err(|error| error.in_object(&path))?;
    let rows =
        with_writer(env, &handle, |_, writer| writer.stream_table(&path, &first, format, &write_options(settings)))?;
    handle.derive(env, Mutex::new(rows))
}

pub(crate) fn extend_table(env: &mut Env, handle: Handle, path: String) -> Result<i64> {
    let rows = with_writer(env, &handle, |_, writer| writer.extend_table(&path))?;
    handle.derive(env, Mutex::new(rows))
}

#[allow(clippy::too_many_arguments, reason = "they are those of the call in the table")]
pub(crate) fn copy_table(
    env: &mut Env,
    handle: Handle,
    path: String,
    table: Handle,
    format: TableFormat,
    settings: Vec<WriteSetting>,
    threads: u32,
    listener: Listener,
) -> Result<()> {
    let (table, options) = (table.get::<Table>(env)?, write_options(settings));
    with_writer::<_, Failure>(env, &handle, |env, writer| {
        listener.watch(env, threads, |reading| writer.copy_table(&path, &table.with_options(reading), format, &options))
    })
}

pub(crate) fn add_column(
    env: &mut Env,
    handle: Handle,
    frame: String,
    column: wire::NamedColumn,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (name, column) = named(column).map_err(|error| error.in_object(&frame))?;
    with_writer(env, &handle, |_, writer| writer.add_column(&frame, &name, &column, &write_options(settings)))
}

pub(crate) fn append_block(env: &mut Env, handle: Handle, block: wire::TableBlock) -> Result<()> {
    let (rows, block) = (handle.get::<Mutex<TableWriter>>(env)?, block.try_into()?);
    Ok(lock(&rows).append(&block)?)
}

pub(crate) fn table_rows_so_far(env: &mut Env, handle: Handle) -> Result<u64> {
    let rows = handle.get::<Mutex<TableWriter>>(env)?;
    Ok(lock(&rows).rows())
}
