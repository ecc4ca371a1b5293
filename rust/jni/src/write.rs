//! Writers, and the datasets that take rows or tiles.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use h5matrix::engine::{self, DatasetWriter, InputArray};
use h5matrix::{Error, ErrorKind, WriteOptions, Writer};
use jni::objects::{JByteArray, JLongArray, JObject};
use jni::{Env, jni_sig, jni_str};

use crate::failure::{Result, invalid};
use crate::handles::{self, Handle};
use crate::java::{file_path, longs, text};
use crate::streams::Channel;
use crate::view::{View, element_kind};

/// `H5Writer.UNKNOWN_ROWS`.
const UNKNOWN_ROWS: i64 = -1;

/// An `io.h5matrix.WriteOptions`.
#[repr(transparent)]
pub(crate) struct Options<'l>(JObject<'l>);

impl Options<'_> {
    pub(crate) fn get(&self, env: &mut Env) -> Result<WriteOptions> {
        let mut field = |name| -> Result<_> {
            let array = env.get_field(&self.0, name, jni_sig!("[J"))?.l()?;
            let array = env.cast_local::<JLongArray>(array)?;
            (!array.is_null()).then(|| longs(env, &array)).transpose()
        };
        let (chunks, max_shape) = (field(jni_str!("chunks"))?, field(jni_str!("maxShape"))?);
        let Some(&[compression, level, stored_as, threads, switches]) = field(jni_str!("settings"))?.as_deref() else {
            return Err(invalid("the options are of another version"));
        };
        let mut options = WriteOptions::default().threads(threads as usize);
        options = match compression {
            0 => options,
            1 => options.gzip(level as u32),
            2 => options.lz4(),
            _ => options.zstd(level as i32),
        };
        let by_bit = [
            WriteOptions::shuffle,
            WriteOptions::fletcher32,
            WriteOptions::replace,
            WriteOptions::sparse,
            WriteOptions::pack,
        ];
        for (bit, switch) in by_bit.into_iter().enumerate() {
            if switches >> bit & 1 != 0 {
                options = switch(options);
            }
        }
        if stored_as >= 0 {
            options = options.stored_as(element_kind(stored_as)?);
        }
        if let Some(chunks) = chunks {
            options = options.chunks(bytemuck::cast_slice(&chunks));
        }
        if let Some(limits) = max_shape {
            options = options.max_shape(&limits.into_iter().map(|most| most.try_into().ok()).collect::<Vec<_>>());
        }
        Ok(options)
    }
}

struct OpenWriter {
    file: String,
    /// `None` once it has ended.
    writer: Mutex<Option<Writer>>,
    /// The thread that holds the writer. Its listener or logger may call the writer, which must not wait for it.
    holder: Mutex<Option<ThreadId>>,
}

/// Forgets the holder, also after a panic.
struct Holding<'w>(&'w OpenWriter);

impl Drop for Holding<'_> {
    fn drop(&mut self) {
        *lock(&self.0.holder) = None;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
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

    fn with<T>(
        &self,
        env: &mut Env,
        handle: &Handle,
        call: impl FnOnce(&mut Writer) -> h5matrix::Result<T>,
    ) -> Result<T> {
        Ok(self.hold(|writer| writer.as_mut().map(call))?.ok_or_else(|| handle.closed(env))??)
    }

    fn place(&self, env: &Env, path: &JByteArray) -> Result<Place> {
        Ok(Place { file: self.file.clone(), path: text(env, path)? })
    }
}

/// Runs a call on the writer that concerns one path.
pub(crate) fn change(
    env: &mut Env,
    handle: &Handle,
    path: &JByteArray,
    call: impl FnOnce(&mut Writer, &str) -> h5matrix::Result<()>,
) -> Result<()> {
    change_calling_java(env, handle, path, |_, writer, path| Ok(call(writer, path)?))
}

pub(crate) fn change_calling_java(
    env: &mut Env,
    handle: &Handle,
    path: &JByteArray,
    call: impl FnOnce(&mut Env, &mut Writer, &str) -> Result<()>,
) -> Result<()> {
    let (open, path) = (handle.get::<OpenWriter>(env)?, text(env, path)?);
    open.hold(|writer| writer.as_mut().map(|writer| call(env, writer, &path)))?.ok_or_else(|| handle.closed(env))?
}

/// Where a dataset goes, for the errors that arise before the library is called.
struct Place {
    file: String,
    path: String,
}

impl Place {
    fn refuse(&self, kind: ErrorKind, cause: String) -> Error {
        Error::new(kind, cause).in_object(&self.path).in_file(&self.file)
    }

    fn unsigned(&self, values: &[i64], kind: ErrorKind, name: &str) -> h5matrix::Result<Vec<u64>> {
        let converted: std::result::Result<_, _> = values.iter().map(|&value| u64::try_from(value)).collect();
        converted.map_err(|_| self.refuse(kind, format!("the {name} {values:?} has a negative number")))
    }

    fn shape(&self, extents: &[i64]) -> h5matrix::Result<Vec<u64>> {
        self.unsigned(extents, ErrorKind::InvalidArgument, "shape")
    }

    /// The view as an array of `shape`, whose axes after the first lie along the view's rows.
    fn array<'v>(&self, view: &'v View, shape: &[u64]) -> h5matrix::Result<InputArray<'v>> {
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

pub(crate) fn open(env: &mut Env, path: JByteArray, appends: bool) -> Result<i64> {
    let path = file_path(env, &path)?;
    let writer = if appends { Writer::append(&path) } else { Writer::create(&path) }?;
    Ok(keep(path.display().to_string(), writer))
}

pub(crate) fn open_stream(env: &mut Env, name: JByteArray, stream: Channel, spool: JByteArray) -> Result<i64> {
    let file = text(env, &name)?;
    let writer = Writer::spooled(&file, Box::new(stream.keep(env)?), &file_path(env, &spool)?)?;
    Ok(keep(file, writer))
}

pub(crate) fn keep(file: String, writer: Writer) -> i64 {
    handles::add(OpenWriter { file, writer: Some(writer).into(), holder: None.into() })
}

pub(crate) fn write(
    env: &mut Env,
    handle: Handle,
    path: JByteArray,
    shape: JLongArray,
    storage: JObject,
    layout: JLongArray,
    options: Options,
) -> Result<()> {
    let open = handle.get::<OpenWriter>(env)?;
    let (place, options, view) = (open.place(env, &path)?, options.get(env)?, View::new(env, &storage, &layout)?);
    let array = place.array(&view, &place.shape(&longs(env, &shape)?)?)?;
    open.with(env, &handle, |writer| engine::write_array(writer, &place.path, &array, &options))
}

pub(crate) fn start(
    env: &mut Env,
    handle: Handle,
    path: JByteArray,
    kind: i32,
    shape: JLongArray,
    by_rows: bool,
    options: Options,
) -> Result<i64> {
    let open = handle.get::<OpenWriter>(env)?;
    let (place, options, kind) = (open.place(env, &path)?, options.get(env)?, element_kind(kind.into())?);
    let mut extents = longs(env, &shape)?;
    let is_open_ended = by_rows && extents.first() == Some(&UNKNOWN_ROWS);
    if is_open_ended {
        extents[0] = 0;
    }
    let shape = place.shape(&extents)?;
    let writer = open.with(env, &handle, |writer| match shape.split_first() {
        _ if !by_rows => DatasetWriter::for_tiles(writer, &place.path, kind, &shape, &options),
        Some((&rows, row_shape)) => {
            DatasetWriter::for_rows(writer, &place.path, kind, (!is_open_ended).then_some(rows), row_shape, &options)
        }
        None => Err(place.refuse(ErrorKind::InvalidArgument, "a scalar has no rows".into())),
    })?;
    handle.derive(env, OpenDataset { place, row_shape: shape.into_iter().skip(1).collect(), writer })
}

pub(crate) fn append(env: &mut Env, handle: Handle, storage: JObject, layout: JLongArray) -> Result<()> {
    let (dataset, view) = (handle.get::<OpenDataset>(env)?, View::new(env, &storage, &layout)?);
    let shape = [&view.shape[..1], &dataset.row_shape].concat();
    Ok(dataset.writer.append(&dataset.place.array(&view, &shape)?)?)
}

pub(crate) fn write_tile(
    env: &mut Env,
    handle: Handle,
    corner: JLongArray,
    shape: JLongArray,
    storage: JObject,
    layout: JLongArray,
) -> Result<()> {
    let (dataset, view) = (handle.get::<OpenDataset>(env)?, View::new(env, &storage, &layout)?);
    let place = &dataset.place;
    let corner = place.unsigned(&longs(env, &corner)?, ErrorKind::OutOfRange, "position")?;
    Ok(dataset.writer.write_tile(&corner, &place.array(&view, &place.shape(&longs(env, &shape)?)?)?)?)
}

pub(crate) fn set_replace(env: &mut Env, handle: Handle, replace: bool) -> Result<()> {
    handle.get::<OpenWriter>(env)?.with(env, &handle, |writer| {
        writer.set_replace(replace);
        Ok(())
    })
}

pub(crate) fn commit(env: &mut Env, handle: Handle, sync: bool) -> Result<()> {
    let writer = handle.get::<OpenWriter>(env)?.hold(Option::take)?.ok_or_else(|| handle.closed(env))?;
    Ok(if sync { writer.commit() } else { writer.commit_without_sync() }?)
}

pub(crate) fn abort(env: &mut Env, handle: Handle) -> Result<()> {
    let Some(open) = handle.find::<OpenWriter>(env)? else { return Ok(()) };
    // From within one of the writer's own calls, it ends when that does.
    if let Ok(Some(writer)) = open.hold(Option::take) {
        writer.abort();
    }
    Ok(())
}
