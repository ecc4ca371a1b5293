//! For engines that share one file among machines: where rows are stored, and how a file is joined from parts.

use std::path::PathBuf;
use std::sync::Mutex;

use h5matrix::{File, Matrix, Table, TableWriter, internal};
use jni::Env;
use jni::objects::JLongArray;

use crate::failure::Result;
use crate::handles::Handle;
use crate::objects::Node;
use crate::read::indices;
use crate::streams::Channel;
use crate::write::{OpenDataset, keep, lock};

pub(crate) fn rows_per_chunk(env: &mut Env, matrix: Handle) -> Result<i64> {
    Ok(matrix.get::<Matrix>(env)?.rows_per_chunk().try_into().unwrap_or(i64::MAX))
}

pub(crate) fn row_offsets<'l>(env: &mut Env<'l>, matrix: Handle, rows: JLongArray) -> Result<JLongArray<'l>> {
    let matrix = matrix.get::<Matrix>(env)?;
    let offsets = internal::row_offsets(&matrix, &indices(env, matrix.object(), &rows)?)?;
    offset_array(env, offsets)
}

pub(crate) fn table_rows_per_chunk(env: &mut Env, table: Handle) -> Result<i64> {
    Ok(internal::table_rows_per_chunk(&*table.get::<Table>(env)?)?.try_into().unwrap_or(i64::MAX))
}

pub(crate) fn table_row_offsets<'l>(env: &mut Env<'l>, table: Handle, rows: JLongArray) -> Result<JLongArray<'l>> {
    let table = table.get::<Table>(env)?;
    let offsets = internal::table_row_offsets(&table, &indices(env, table.object(), &rows)?)?;
    offset_array(env, offsets)
}

pub(crate) fn float16_columns(env: &mut Env, table: Handle) -> Result<Vec<u64>> {
    Ok(internal::float16_columns(&*table.get::<Table>(env)?)?)
}

pub(crate) fn is_float16(env: &mut Env, matrix: Handle) -> Result<bool> {
    Ok(internal::is_float16(&*matrix.get::<Matrix>(env)?))
}

pub(crate) fn main_path(env: &mut Env, file: Handle) -> Result<String> {
    Ok(internal::main_path(&*file.get::<File>(env)?)?)
}

fn offset_array<'l>(env: &mut Env<'l>, offsets: Vec<Option<u64>>) -> Result<JLongArray<'l>> {
    let offsets = Vec::from_iter(offsets.into_iter().map(|offset| offset.map_or(-1, u64::cast_signed)));
    let array = JLongArray::new(env, offsets.len())?;
    array.set_region(env, 0, &offsets)?;
    Ok(array)
}

pub(crate) fn open_writer_around(
    env: &mut Env,
    name: String,
    head: Channel,
    gap: u64,
    tail: Channel,
    spool_folder: PathBuf,
) -> Result<i64> {
    let writer = internal::create_joined(&name, head.keep(env)?, gap, tail.keep(env)?, &spool_folder)?;
    Ok(keep(name, writer))
}

pub(crate) fn chunk_shape(env: &mut Env, tiles: Handle) -> Result<Option<Vec<u64>>> {
    Ok(tiles.get::<OpenDataset>(env)?.writer.chunk_shape().map(<[_]>::to_vec))
}

pub(crate) fn adopt(env: &mut Env, tiles: Handle, part: Handle, offset: u64) -> Result<()> {
    let (tiles, part) = (tiles.get::<OpenDataset>(env)?, part.get::<Node>(env)?);
    Ok(internal::adopt(&tiles.writer, part.dataset()?, offset)?)
}

pub(crate) fn adopt_rows(env: &mut Env, table: Handle, part: Handle, offset: u64, first_row: u64) -> Result<()> {
    let (table, part) = (table.get::<Mutex<TableWriter>>(env)?, part.get::<Node>(env)?);
    Ok(internal::adopt_rows(&lock(&table), part.dataset()?, offset, first_row)?)
}

pub(crate) fn string_room(_: &mut Env, lengths: Vec<u64>) -> Result<u64> {
    Ok(internal::string_room(&lengths))
}

pub(crate) fn divert_strings(env: &mut Env, table: Handle, stream: Channel, offset: u64, length: u64) -> Result<()> {
    let (table, stream) = (table.get::<Mutex<TableWriter>>(env)?, stream.keep(env)?);
    Ok(internal::divert_strings(&lock(&table), Box::new(stream), offset, length)?)
}
