//! Opens files and matrices, and reads dense matrices whole or by rows.

use std::path::PathBuf;
use std::sync::Mutex;

use h5matrix::engine::{self, RowCursor};
use h5matrix::{ElementType, Error, ErrorKind, File, Matrix, Object, ReadOptions, internal};
use jni::Env;
use jni::objects::JLongArray;

use crate::failure::Result;
use crate::handles::{self, Handle, exclusive};
use crate::java::signed;
use crate::options::open_options;
use crate::progress::Listener;
use crate::source::SourceReader;
use crate::streams::Channel;
use crate::view::JavaView;
use crate::wire::{OpenSetting, OpenedMatrix};

pub(crate) fn set_chunk_cache_bytes(_: &mut Env, bytes: u64) -> Result<()> {
    h5matrix::set_chunk_cache_bytes(bytes);
    Ok(())
}

pub(crate) fn open_file(_: &mut Env, path: PathBuf, settings: Vec<OpenSetting>) -> Result<i64> {
    Ok(handles::add(File::open_with(path, &open_options(settings))?))
}

pub(crate) fn open_source(
    env: &mut Env,
    name: String,
    reader: SourceReader,
    settings: Vec<OpenSetting>,
) -> Result<i64> {
    let source = reader.keep(env).map_err(|error| h5matrix::Error::from(error).in_file(&name))?;
    Ok(handles::add(File::from_source_with(&name, source, &open_options(settings))?))
}

pub(crate) fn open_stream(
    env: &mut Env,
    name: String,
    stream: Channel,
    spool_folder: PathBuf,
    settings: Vec<OpenSetting>,
) -> Result<i64> {
    Ok(handles::add(internal::open_spooled(&name, stream.keep(env)?, &spool_folder, &open_options(settings))?))
}

pub(crate) fn refresh(env: &mut Env, handle: Handle) -> Result<()> {
    let mut file = File::clone(&*handle.get(env)?);
    file.refresh()?;
    handle.replace(env, file)
}

pub(crate) fn is_marked_for_writing(env: &mut Env, handle: Handle) -> Result<bool> {
    Ok(handle.get::<File>(env)?.is_marked_for_writing())
}

/// Gives the matrix a handle that lasts until `parent`'s file is closed. The shape comes along, to save calls.
pub(crate) fn hand_over(env: &mut Env, parent: &Handle, matrix: Matrix) -> Result<OpenedMatrix> {
    let [rows, cols] = [matrix.rows(), matrix.cols()].map(|extent| signed(extent, matrix.object()));
    Ok(OpenedMatrix { rows: rows?, cols: cols?, handle: parent.derive(env, matrix)? })
}

pub(crate) fn open_matrix(env: &mut Env, handle: Handle, path: String, raw: bool) -> Result<OpenedMatrix> {
    let file = handle.get::<File>(env)?;
    let matrix = if raw { file.raw_matrix(&path) } else { file.matrix(&path) }?;
    hand_over(env, &handle, matrix)
}

pub(crate) fn matrix_path(env: &mut Env, handle: Handle) -> Result<String> {
    Ok(handle.get::<Matrix>(env)?.object().path().to_owned())
}

pub(crate) fn element_type(env: &mut Env, handle: Handle) -> Result<ElementType> {
    Ok(handle.get::<Matrix>(env)?.element_type())
}

fn index(object: &Object, index: i64) -> h5matrix::Result<u64> {
    let negative = |_| Error::new(ErrorKind::OutOfRange, format!("the index {index} is negative"));
    u64::try_from(index).map_err(|error| internal::blame(object, negative(error)))
}

/// Copies row or column indices, and refuses a negative one.
pub(crate) fn indices(env: &Env, object: &Object, array: &JLongArray) -> Result<Vec<u64>> {
    let mut indices = internal::zeroed(array.len(env)? as u64).map_err(|error| internal::blame(object, error))?;
    array.get_region(env, 0, &mut indices)?;
    indices.iter().find(|&&at| at < 0).map(|&negative| index(object, negative)).transpose()?;
    Ok(bytemuck::cast_vec(indices))
}

pub(crate) fn select(env: &mut Env, handle: Handle, chosen: JLongArray, of_columns: bool) -> Result<OpenedMatrix> {
    let matrix = handle.get::<Matrix>(env)?;
    let chosen = indices(env, matrix.object(), &chosen)?;
    let selected = if of_columns { matrix.select_cols(&chosen) } else { matrix.select_rows(&chosen) }?;
    hand_over(env, &handle, selected)
}

pub(crate) fn transpose(env: &mut Env, handle: Handle) -> Result<OpenedMatrix> {
    let matrix = handle.get::<Matrix>(env)?.transposed();
    hand_over(env, &handle, matrix)
}

pub(crate) fn open_cursor(env: &mut Env, handle: Handle) -> Result<i64> {
    let matrix = Matrix::clone(&*handle.get(env)?);
    handle.derive(env, Mutex::new(RowCursor::new(matrix)))
}

/// Gives the number of non-zeros. Java has checked that the view has the matrix's shape.
pub(crate) fn read(
    env: &mut Env,
    handle: Handle,
    target: JavaView,
    is_zeroed: bool,
    threads: u32,
    listener: Listener,
) -> Result<u64> {
    let (matrix, mut view) = (handle.get::<Matrix>(env)?, target.get(env)?);
    view.is_zeroed = is_zeroed;
    listener
        .watch(env, threads, |options| engine::read_matrix(&matrix.with_options(options), view.kind, view.order, &view))
}

/// Gives the number of non-zeros. Java has checked that the view has the matrix's columns.
pub(crate) fn read_rows(
    env: &mut Env,
    handle: Handle,
    first: i64,
    target: JavaView,
    threads: u32,
    listener: Listener,
) -> Result<u64> {
    let (cursor, view) = (handle.get::<Mutex<RowCursor>>(env)?, target.get(env)?);
    let mut cursor = exclusive(&cursor)?;
    let first = index(cursor.matrix().object(), first)?;
    listener.watch(env, threads, |options| {
        with_options(&mut cursor, options, |cursor| {
            cursor.read_to(first..first + view.shape[0], view.kind, view.order, &view)
        })
    })
}

pub(crate) fn with_options<T>(
    cursor: &mut RowCursor,
    options: ReadOptions,
    read: impl FnOnce(&mut RowCursor) -> T,
) -> T {
    cursor.set_options(options);
    let outcome = read(cursor);
    // The options hold the listener, which might hold the cursor's handle and so keep it from ever being freed.
    cursor.set_options(Default::default());
    outcome
}
