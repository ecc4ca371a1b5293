//! Files, matrices and row cursors.

use std::sync::Mutex;

use h5matrix::engine::{self, RowCursor};
use h5matrix::{Error, ErrorKind, File, Matrix, OpenOptions};
use jni::Env;
use jni::objects::{JByteArray, JLongArray, JObject};

use crate::failure::Result;
use crate::handles::{self, Handle, exclusive};
use crate::java::{Texts, file_path, long_array, longs, signed, text};
use crate::limits::Limits;
use crate::progress::Listener;
use crate::source::SourceReader;
use crate::streams::Channel;
use crate::view::View;

pub(crate) fn open_file(env: &mut Env, path: JByteArray, allowed: Texts, limits: Limits) -> Result<i64> {
    let options = allowed.file_paths(env)?.into_iter().fold(limits.options(env)?, OpenOptions::allow_folder);
    Ok(handles::add(File::open_with(file_path(env, &path)?, &options)?))
}

pub(crate) fn open_source(env: &mut Env, name: JByteArray, reader: SourceReader, limits: Limits) -> Result<i64> {
    Ok(handles::add(File::from_source_with(&text(env, &name)?, reader.keep(env)?, &limits.options(env)?)?))
}

pub(crate) fn open_stream(
    env: &mut Env,
    name: JByteArray,
    stream: Channel,
    spool: JByteArray,
    limits: Limits,
) -> Result<i64> {
    let (name, spool, options) = (text(env, &name)?, file_path(env, &spool)?, limits.options(env)?);
    Ok(handles::add(File::spooled(&name, stream.keep(env)?, &spool, &options)?))
}

pub(crate) fn is_marked_for_writing(env: &mut Env, handle: Handle) -> Result<bool> {
    Ok(handle.get::<File>(env)?.is_marked_for_writing())
}

/// Keeps the matrix, and gives its id, its rows, its columns and `more` in one array, to save calls.
pub(crate) fn hand_over<'l>(
    env: &mut Env<'l>,
    parent: &Handle,
    matrix: Matrix,
    more: &[u64],
) -> Result<JLongArray<'l>> {
    let mut values = Vec::with_capacity(3 + more.len());
    for &value in [0, matrix.rows(), matrix.cols()].iter().chain(more) {
        values.push(signed(value).map_err(|error| matrix.object().blame(error))?);
    }
    values[0] = parent.derive(env, matrix)?;
    long_array(env, &values)
}

pub(crate) fn open_matrix<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    path: JByteArray,
    raw: bool,
) -> Result<JLongArray<'l>> {
    let (file, path) = (handle.get::<File>(env)?, text(env, &path)?);
    let matrix = if raw { file.raw_matrix(&path) } else { file.matrix(&path) }?;
    hand_over(env, &handle, matrix, &[])
}

pub(crate) fn matrix_path<'l>(env: &mut Env<'l>, handle: Handle) -> Result<JByteArray<'l>> {
    let matrix = handle.get::<Matrix>(env)?;
    Ok(env.byte_array_from_slice(matrix.object().path().as_bytes())?)
}

pub(crate) fn index(matrix: &Matrix, index: i64) -> h5matrix::Result<u64> {
    let negative = |_| Error::new(ErrorKind::OutOfRange, format!("the index {index} is negative"));
    u64::try_from(index).map_err(|error| matrix.object().blame(negative(error)))
}

pub(crate) fn slice<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    top: i64,
    bottom: i64,
    left: i64,
    right: i64,
) -> Result<JLongArray<'l>> {
    let matrix = handle.get::<Matrix>(env)?;
    let [top, bottom, left, right] = [top, bottom, left, right].map(|bound| index(&matrix, bound));
    hand_over(env, &handle, matrix.slice(top?..bottom?, left?..right?)?, &[])
}

pub(crate) fn select<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    indices: JLongArray,
    columns: bool,
) -> Result<JLongArray<'l>> {
    let matrix = handle.get::<Matrix>(env)?;
    let indices =
        longs(env, &indices)?.into_iter().map(|at| index(&matrix, at)).collect::<h5matrix::Result<Vec<_>>>()?;
    let selected = if columns { matrix.select_cols(&indices) } else { matrix.select_rows(&indices) }?;
    hand_over(env, &handle, selected, &[])
}

pub(crate) fn transpose<'l>(env: &mut Env<'l>, handle: Handle) -> Result<JLongArray<'l>> {
    let matrix = handle.get::<Matrix>(env)?.transposed();
    hand_over(env, &handle, matrix, &[])
}

pub(crate) fn open_cursor(env: &mut Env, handle: Handle) -> Result<i64> {
    let matrix = Matrix::clone(&*handle.get(env)?);
    handle.derive(env, Mutex::new(RowCursor::new(matrix)))
}

/// Java has checked that the view has the matrix's shape.
pub(crate) fn read(
    env: &mut Env,
    handle: Handle,
    storage: JObject,
    layout: JLongArray,
    is_zeroed: bool,
    threads: i32,
    listener: Listener,
) -> Result<i64> {
    let (matrix, mut view) = (handle.get::<Matrix>(env)?, View::new(env, &storage, &layout)?);
    view.is_zeroed = is_zeroed;
    let read = |options| engine::read_matrix(&matrix.with_options(options), view.kind, view.order, &view);
    Ok(listener.watch(env, threads, read)? as i64)
}

/// Java has checked that the view has the matrix's columns.
pub(crate) fn read_rows(
    env: &mut Env,
    handle: Handle,
    first: i64,
    storage: JObject,
    layout: JLongArray,
    threads: i32,
    listener: Listener,
) -> Result<i64> {
    let (cursor, view) = (handle.get::<Mutex<RowCursor>>(env)?, View::new(env, &storage, &layout)?);
    let mut cursor = exclusive(&cursor)?;
    let first = index(cursor.matrix(), first)?;
    let read = |options| {
        cursor.set_options(options);
        let outcome = cursor.read_to(first..first + view.shape[0], view.kind, view.order, &view);
        // The options hold the listener, which might hold the cursor's handle and so keep it from ever being freed.
        cursor.set_options(Default::default());
        outcome
    };
    Ok(listener.watch(env, threads, read)? as i64)
}
