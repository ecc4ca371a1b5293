//! What engines need that share one file among machines: where rows lie, and files joined from parts.

use h5matrix::{Matrix, Writer, internal};
use jni::Env;
use jni::objects::{JByteArray, JLongArray};

use crate::failure::Result;
use crate::handles::Handle;
use crate::java::{file_path, long_array, longs, text};
use crate::objects::Node;
use crate::read::index;
use crate::streams::Channel;
use crate::write::{OpenDataset, keep};

pub(crate) fn rows_per_chunk(env: &mut Env, matrix: Handle) -> Result<i64> {
    Ok(matrix.get::<Matrix>(env)?.rows_per_chunk().try_into().unwrap_or(i64::MAX))
}

pub(crate) fn row_offsets<'l>(env: &mut Env<'l>, matrix: Handle, rows: JLongArray) -> Result<JLongArray<'l>> {
    let matrix = matrix.get::<Matrix>(env)?;
    let rows = longs(env, &rows)?.into_iter().map(|row| index(&matrix, row)).collect::<h5matrix::Result<Vec<_>>>()?;
    let offsets = matrix.row_offsets(&rows)?.into_iter().map(|offset| offset.map_or(-1, |offset| offset as i64));
    long_array(env, &Vec::from_iter(offsets))
}

/// Java has checked that the gap is not negative.
pub(crate) fn open_writer(
    env: &mut Env,
    name: JByteArray,
    head: Channel,
    gap: i64,
    tail: Channel,
    spool: JByteArray,
) -> Result<i64> {
    let file = text(env, &name)?;
    let writer = Writer::around(&file, head.keep(env)?, gap as u64, tail.keep(env)?, &file_path(env, &spool)?)?;
    Ok(keep(file, writer))
}

pub(crate) fn chunk_shape<'l>(env: &mut Env<'l>, tiles: Handle) -> Result<JLongArray<'l>> {
    let tiles = tiles.get::<OpenDataset>(env)?;
    long_array(env, bytemuck::cast_slice(tiles.writer.chunk_shape().unwrap_or_default()))
}

/// Java has checked that the offset is not negative.
pub(crate) fn adopt(env: &mut Env, tiles: Handle, part: Handle, offset: i64) -> Result<()> {
    let (tiles, part) = (tiles.get::<OpenDataset>(env)?, part.get::<Node>(env)?);
    Ok(internal::adopt(&tiles.writer, part.dataset()?, offset as u64)?)
}
