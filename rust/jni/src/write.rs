//! Writers, and the datasets that take rows or tiles.

use std::sync::{Arc, Mutex, PoisonError};

use h5matrix::internal::{Block, Slot};
use h5matrix::{Error, ErrorKind, WriteOptions, Writer};
use jni::objects::{JByteArray, JLongArray, JObject};
use jni::{Env, jni_sig, jni_str};

use crate::failure::Result;
use crate::handles::{self, Handle};
use crate::java::{longs, text};
use crate::view::{View, element_kind};

/// `H5Writer.UNKNOWN_ROWS`.
const UNKNOWN_ROWS: i64 = -1;

/// An `io.h5matrix.WriteOptions`.
#[repr(transparent)]
pub(crate) struct Options<'l>(JObject<'l>);

impl Options<'_> {
    fn get(&self, env: &mut Env) -> Result<WriteOptions> {
        let mut options = WriteOptions::default();
        if env.get_field(&self.0, jni_str!("shuffle"), jni_sig!("Z"))?.z()? {
            options = options.shuffle();
        }
        if let Ok(level) = env.get_field(&self.0, jni_str!("gzip"), jni_sig!("I"))?.i()?.try_into() {
            options = options.gzip(level);
        }
        if env.get_field(&self.0, jni_str!("fletcher32"), jni_sig!("Z"))?.z()? {
            options = options.fletcher32();
        }
        let chunks = env.get_field(&self.0, jni_str!("chunks"), jni_sig!("[J"))?.l()?;
        if !chunks.is_null() {
            let chunks = env.cast_local::<JLongArray>(chunks)?;
            options = options.chunks(bytemuck::cast_slice(&longs(env, &chunks)?));
        }
        Ok(options)
    }
}

struct OpenWriter {
    file: String,
    /// `None` once it has ended.
    writer: Mutex<Option<Writer>>,
}

impl OpenWriter {
    fn take(&self) -> Option<Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    fn with<T>(
        &self,
        env: &mut Env,
        handle: &Handle,
        call: impl FnOnce(&mut Writer) -> h5matrix::Result<T>,
    ) -> Result<T> {
        let outcome = self.writer.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(call);
        Ok(outcome.ok_or_else(|| handle.closed(env))??)
    }

    fn place(&self, env: &Env, path: &JByteArray) -> Result<Place> {
        Ok(Place { file: self.file.clone(), path: text(env, path)? })
    }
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
    fn block<'v>(&self, view: &'v View, shape: &[u64]) -> h5matrix::Result<Block<'v>> {
        let rows = shape.first().copied().unwrap_or(1);
        let cols = shape.iter().skip(1).fold(1, |cols: u64, &extent| cols.saturating_mul(extent));
        if view.shape != [rows, cols] {
            let [given_rows, given_cols] = view.shape;
            let cause =
                format!("the view is {given_rows} x {given_cols}, but the shape {shape:?} needs {rows} x {cols}");
            return Err(self.refuse(ErrorKind::InvalidArgument, cause));
        }
        Ok(Block::of_matrix(view, view.kind, shape, view.order))
    }
}

struct OpenDataset {
    place: Place,
    /// The extents after the first.
    row_shape: Vec<u64>,
    slot: Arc<Slot>,
}

pub(crate) fn create(env: &mut Env, path: JByteArray) -> Result<i64> {
    let file = text(env, &path)?;
    Ok(handles::add(OpenWriter { writer: Some(Writer::create(&file)?).into(), file }))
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
    let block = place.block(&view, &place.shape(&longs(env, &shape)?)?)?;
    open.with(env, &handle, |writer| writer.write_block(&place.path, &block, &options))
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
    let slot = open.with(env, &handle, |writer| match shape.split_first() {
        _ if !by_rows => writer.start_tiles(&place.path, kind, &shape, &options),
        Some((&rows, row_shape)) => {
            writer.start_rows(&place.path, kind, (!is_open_ended).then_some(rows), row_shape, &options)
        }
        None => Err(place.refuse(ErrorKind::InvalidArgument, "a scalar has no rows".into())),
    })?;
    handle.derive(env, OpenDataset { place, row_shape: shape.into_iter().skip(1).collect(), slot })
}

pub(crate) fn append(env: &mut Env, handle: Handle, storage: JObject, layout: JLongArray) -> Result<()> {
    let (dataset, view) = (handle.get::<OpenDataset>(env)?, View::new(env, &storage, &layout)?);
    let shape = [&view.shape[..1], &dataset.row_shape].concat();
    Ok(dataset.slot.append(&dataset.place.block(&view, &shape)?)?)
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
    Ok(dataset.slot.write_tile(&corner, &place.block(&view, &place.shape(&longs(env, &shape)?)?)?)?)
}

pub(crate) fn commit(env: &mut Env, handle: Handle, sync: bool) -> Result<()> {
    let writer = handle.get::<OpenWriter>(env)?.take().ok_or_else(|| handle.closed(env))?;
    Ok(if sync { writer.commit() } else { writer.commit_without_sync() }?)
}

pub(crate) fn abort(env: &mut Env, handle: Handle) -> Result<()> {
    if let Some(writer) = handle.find::<OpenWriter>(env)?.and_then(|open| open.take()) {
        writer.abort();
    }
    Ok(())
}
