//! Writers, and the datasets that take rows or tiles.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use h5matrix::engine::{self, DatasetWriter, InputArray};
use h5matrix::{ElementType, Error, ErrorKind, Matrix, Writer, internal};
use jni::Env;

use crate::failure::{Failure, Result};
use crate::handles::{self, Handle};
use crate::options::write_options;
use crate::progress::Listener;
use crate::streams::Channel;
use crate::view::{JavaView, View};
use crate::wire::{WriteSetting, WriterMode};

struct OpenWriter {
    file: String,
    /// `None` once it has ended.
    writer: Mutex<Option<Writer>>,
    /// The thread that has locked the writer. A call from its listener or logger must fail, or it would deadlock.
    holder: Mutex<Option<ThreadId>>,
}

/// Forgets the holder, also after a panic.
struct Holding<'w>(&'w OpenWriter);

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        *lock(&self.0.holder) = None;
    }
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl OpenWriter {
    fn hold<T>(&self, work: impl FnOnce(&mut Option<Writer>) -> T) -> Result<T> {
        let this_thread = Some(thread::current().id());
        if *lock(&self.holder) == this_thread {
            let cause = "the writer cannot be used from within one of its own calls";
            return Err(Error::new(ErrorKind::InvalidArgument, cause).in_file(&self.file).into());
        }
        let mut writer = lock(&self.writer);
        *lock(&self.holder) = this_thread;
        let _holding = Holding(self);
        Ok(work(&mut writer))
    }
}

/// Runs a call on the writer, after any that another thread is making.
pub(crate) fn with_writer<T, E: Into<Failure>>(
    env: &mut Env,
    handle: &Handle,
    call: impl FnOnce(&mut Env, &mut Writer) -> std::result::Result<T, E>,
) -> Result<T> {
    let outcome = handle.get::<OpenWriter>(env)?.hold(|writer| writer.as_mut().map(|writer| call(env, writer)))?;
    outcome.ok_or_else(|| handle.closed(env))?.map_err(Into::into)
}

/// As [`with_writer`], for a call that reads a matrix, which reports its progress to the listener.
pub(crate) fn with_writer_and_matrix(
    env: &mut Env,
    handle: &Handle,
    matrix: &Handle,
    threads: u32,
    listener: &Listener,
    call: impl FnOnce(&mut Writer, &Matrix) -> h5matrix::Result<()>,
) -> Result<()> {
    let matrix = matrix.get::<Matrix>(env)?;
    with_writer(env, handle, |env, writer| {
        listener.watch(env, threads, |reading| call(writer, &matrix.with_options(reading)))
    })
}

/// The file and the path of a dataset, for the errors that arise before the library is called.
pub(crate) struct Place {
    file: String,
    path: String,
}

impl Place {
    pub(crate) fn new(env: &mut Env, writer: &Handle, path: String) -> Result<Self> {
        Ok(Self { file: writer.get::<OpenWriter>(env)?.file.clone(), path })
    }

    fn refuse(&self, kind: ErrorKind, cause: String) -> Error {
        Error::new(kind, cause).in_object(&self.path).in_file(&self.file)
    }

    fn unsigned(&self, values: &[i64], kind: ErrorKind, name: &str) -> h5matrix::Result<Vec<u64>> {
        let converted: std::result::Result<_, _> = values.iter().map(|&value| u64::try_from(value)).collect();
        converted.map_err(|_| self.refuse(kind, format!("the {name} {values:?} has a negative number")))
    }

    pub(crate) fn shape(&self, extents: &[i64]) -> h5matrix::Result<Vec<u64>> {
        self.unsigned(extents, ErrorKind::InvalidArgument, "shape")
    }

    /// The view as an array of `shape`, whose axes after the first lie along the view's rows.
    pub(crate) fn array<'v>(&self, view: &'v View, shape: &[u64]) -> h5matrix::Result<InputArray<'v>> {
        let rows = shape.first().copied().unwrap_or(1);
        let cols = shape.iter().skip(1).fold(1, |cols: u64, &extent| cols.saturating_mul(extent));
        if view.shape != [rows, cols] {
            let [given_rows, given_cols] = view.shape;
            let cause =
                format!("the view is {given_rows} x {given_cols}, but the shape {shape:?} needs {rows} x {cols}");
            return Err(self.refuse(ErrorKind::InvalidArgument, cause));
        }
        Ok(InputArray::of_matrix(view, view.kind, shape, view.order))
    }
}

pub(crate) struct OpenDataset {
    place: Place,
    /// The extents after the first.
    row_shape: Vec<u64>,
    pub(crate) writer: DatasetWriter,
}

pub(crate) fn open_writer(_: &mut Env, path: PathBuf, mode: WriterMode) -> Result<i64> {
    let writer = match mode {
        WriterMode::Create => Writer::create(&path),
        WriterMode::Append => Writer::append(&path),
        WriterMode::Open => Writer::open(&path),
    }?;
    Ok(keep(path.display().to_string(), writer))
}

pub(crate) fn open_stream_writer(env: &mut Env, name: String, stream: Channel, spool_folder: PathBuf) -> Result<i64> {
    let writer = internal::create_spooled(&name, Box::new(stream.keep(env)?), &spool_folder)?;
    Ok(keep(name, writer))
}

pub(crate) fn keep(file: String, writer: Writer) -> i64 {
    handles::add(OpenWriter { file, writer: Some(writer).into(), holder: None.into() })
}

pub(crate) fn write(
    env: &mut Env,
    handle: Handle,
    path: String,
    shape: Vec<i64>,
    values: JavaView,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (place, view) = (Place::new(env, &handle, path)?, values.get(env)?);
    let array = place.array(&view, &place.shape(&shape)?)?;
    with_writer(env, &handle, |_, writer| engine::write_array(writer, &place.path, &array, &write_options(settings)))
}

/// If the dataset is open-ended, the first extent of its shape does not count.
pub(crate) fn start_rows(
    env: &mut Env,
    handle: Handle,
    path: String,
    kind: ElementType,
    shape: Vec<i64>,
    is_open_ended: bool,
    settings: Vec<WriteSetting>,
) -> Result<i64> {
    start(env, &handle, path, |writer, place| {
        let shape = place.shape(&shape)?;
        let no_rows = || place.refuse(ErrorKind::InvalidArgument, "a scalar has no rows".into());
        let (&rows, row_shape) = shape.split_first().ok_or_else(no_rows)?;
        let rows = (!is_open_ended).then_some(rows);
        DatasetWriter::for_rows(writer, &place.path, kind, rows, row_shape, &write_options(settings))
    })
}

pub(crate) fn start_tiles(
    env: &mut Env,
    handle: Handle,
    path: String,
    kind: ElementType,
    shape: Vec<i64>,
    settings: Vec<WriteSetting>,
) -> Result<i64> {
    start(env, &handle, path, |writer, place| {
        DatasetWriter::for_tiles(writer, &place.path, kind, &place.shape(&shape)?, &write_options(settings))
    })
}

pub(crate) fn extend(env: &mut Env, handle: Handle, path: String) -> Result<i64> {
    start(env, &handle, path, |writer, place| DatasetWriter::for_extending(writer, &place.path))
}

pub(crate) fn update(env: &mut Env, handle: Handle, path: String) -> Result<i64> {
    start(env, &handle, path, |writer, place| DatasetWriter::for_updating(writer, &place.path))
}

/// Has `open` start or open a dataset, and gives it a handle that ends with the writer, or once Java cannot reach it.
pub(crate) fn start(
    env: &mut Env,
    handle: &Handle,
    path: String,
    open: impl FnOnce(&mut Writer, &Place) -> h5matrix::Result<DatasetWriter>,
) -> Result<i64> {
    let place = Place::new(env, handle, path)?;
    let writer = with_writer(env, handle, |_, writer| open(writer, &place))?;
    handle.derive(env, OpenDataset { place, row_shape: writer.shape().into_iter().skip(1).collect(), writer })
}

pub(crate) fn rows_so_far(env: &mut Env, handle: Handle) -> Result<u64> {
    Ok(handle.get::<OpenDataset>(env)?.writer.shape()[0])
}

pub(crate) fn append(env: &mut Env, handle: Handle, rows: JavaView) -> Result<()> {
    let (dataset, view) = (handle.get::<OpenDataset>(env)?, rows.get(env)?);
    let shape = [&view.shape[..1], &dataset.row_shape].concat();
    Ok(dataset.writer.append(&dataset.place.array(&view, &shape)?)?)
}

/// A rectangle of a dataset that is not a matrix is a slab of it if it has whole rows.
pub(crate) fn write_rectangle(env: &mut Env, handle: Handle, row: i64, col: i64, tile: JavaView) -> Result<()> {
    let (dataset, view) = (handle.get::<OpenDataset>(env)?, tile.get(env)?);
    let (place, mut shape) = (&dataset.place, dataset.writer.shape());
    let mut corner = place.unsigned(&[row, col], ErrorKind::OutOfRange, "position")?;
    if shape.len() != 2 && col == 0 && (row == 0 || !shape.is_empty()) {
        corner.resize(shape.len(), 0);
        shape.iter_mut().take(1).for_each(|rows| *rows = view.shape[0]);
    } else {
        shape = view.shape.into();
    }
    Ok(dataset.writer.write_tile(&corner, &place.array(&view, &shape)?)?)
}

pub(crate) fn write_tile(
    env: &mut Env,
    handle: Handle,
    corner: Vec<i64>,
    shape: Vec<i64>,
    tile: JavaView,
) -> Result<()> {
    let (dataset, view) = (handle.get::<OpenDataset>(env)?, tile.get(env)?);
    let place = &dataset.place;
    let corner = place.unsigned(&corner, ErrorKind::OutOfRange, "position")?;
    Ok(dataset.writer.write_tile(&corner, &place.array(&view, &place.shape(&shape)?)?)?)
}

pub(crate) fn set_replace(env: &mut Env, handle: Handle, replace: bool) -> Result<()> {
    with_writer(env, &handle, |_, writer| {
        writer.set_replace(replace);
        Result::Ok(())
    })
}

pub(crate) fn set_lock_timeout(env: &mut Env, handle: Handle, nanoseconds: u64) -> Result<()> {
    with_writer(env, &handle, |_, writer| {
        writer.set_lock_timeout(Duration::from_nanos(nanoseconds));
        Result::Ok(())
    })
}

pub(crate) fn checkpoint(env: &mut Env, handle: Handle, sync: bool) -> Result<()> {
    save(env, &handle, if sync { Writer::checkpoint } else { Writer::checkpoint_without_sync })
}

pub(crate) fn commit(env: &mut Env, handle: Handle, sync: bool) -> Result<()> {
    save(env, &handle, |writer| internal::commit(writer, sync))
}

/// Releases the writer and its datasets if `call` ends it. Only the library knows which failures do.
fn save(env: &mut Env, handle: &Handle, call: impl FnOnce(&mut Writer) -> h5matrix::Result<()>) -> Result<()> {
    let (outcome, has_ended) = handle
        .get::<OpenWriter>(env)?
        .hold(|slot| (slot.as_mut().map(call), slot.take_if(|writer| internal::has_ended(writer)).is_some()))?;
    if has_ended {
        handle.release(env)?;
    }
    Ok(outcome.ok_or_else(|| handle.closed(env))??)
}

pub(crate) fn abort(env: &mut Env, handle: Handle) -> Result<()> {
    let Some(open) = handle.find::<OpenWriter>(env)? else { return Ok(()) };
    // If this comes from within one of the writer's own calls, the writer is dropped when that call returns.
    if let Ok(Some(writer)) = open.hold(Option::take) {
        writer.abort();
    }
    Ok(())
}
