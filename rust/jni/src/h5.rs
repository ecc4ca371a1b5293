//! The H5 calls. Java makes one call on a root at a time, and reads a dataset as it does any matrix.

use std::sync::Mutex;

use h5matrix::File;
use h5matrix::engine::InputArray;
use h5matrix::h5::{self, H5RootObject};
use h5matrix::internal::SequentialTarget;
use jni::Env;
use jni::objects::{JByteArray, JLongArray, JObject};

use crate::failure::Result;
use crate::handles::{self, Handle, exclusive};
use crate::java::{file_path, text};
use crate::limits::Limits;
use crate::read::hand_over;
use crate::streams::Channel;
use crate::view::View;

/// `None` once it is closed.
type Root = Mutex<Option<H5RootObject>>;

fn keep(root: impl Into<H5RootObject>) -> i64 {
    handles::add(Root::new(Some(root.into())))
}

fn with_root<T>(
    env: &mut Env,
    handle: &Handle,
    call: impl FnOnce(&mut H5RootObject) -> h5matrix::Result<T>,
) -> Result<T> {
    let root = handle.get::<Root>(env)?;
    let outcome = exclusive(&root)?.as_mut().map(call);
    Ok(outcome.ok_or_else(|| handle.closed(env))??)
}

pub(crate) fn root_of_file(env: &mut Env, path: JByteArray, limits: Limits) -> Result<i64> {
    Ok(keep(File::open_with(file_path(env, &path)?, &limits.options(env)?)?))
}

pub(crate) fn root_of_reader(env: &mut Env, name: JByteArray, reader: Channel, limits: Limits) -> Result<i64> {
    Ok(keep(File::from_source_with(&text(env, &name)?, reader.keep(env)?, &limits.options(env)?)?))
}

pub(crate) fn root_of_stream(
    env: &mut Env,
    name: JByteArray,
    stream: Channel,
    spool: JByteArray,
    limits: Limits,
) -> Result<i64> {
    let (name, spool, options) = (text(env, &name)?, file_path(env, &spool)?, limits.options(env)?);
    Ok(keep(File::spooled(&name, stream.keep(env)?, &spool, &options)?))
}

/// Java has checked that the extents are not negative.
pub(crate) fn root_for_file(env: &mut Env, path: JByteArray, rows: i64, cols: i64) -> Result<i64> {
    Ok(keep(h5::H5Screate(file_path(env, &path)?, rows as u64, cols as u64)?))
}

pub(crate) fn root_for_stream(
    env: &mut Env,
    name: JByteArray,
    stream: Channel,
    spool: JByteArray,
    rows: i64,
    cols: i64,
) -> Result<i64> {
    let target =
        SequentialTarget::Stream { stream: Box::new(stream.keep(env)?), spool_folder: file_path(env, &spool)? };
    Ok(keep(H5RootObject::for_target(&text(env, &name)?, target, rows as u64, cols as u64)))
}

/// Gives the dataset as a matrix, followed by its extents.
pub(crate) fn open_dataset<'l>(env: &mut Env<'l>, handle: Handle, name: JByteArray) -> Result<JLongArray<'l>> {
    let name = text(env, &name)?;
    let open = |root: &mut H5RootObject| Ok((h5::H5Dopen(root, &name)?, root.dimensions().to_vec()));
    let (dataset, extents) = with_root(env, &handle, open)?;
    hand_over(env, &handle, dataset.matrix().clone(), &extents)
}

pub(crate) fn create_dataset(
    env: &mut Env,
    handle: Handle,
    max_rows: i64,
    max_cols: i64,
    name: JByteArray,
) -> Result<()> {
    let name = text(env, &name)?;
    with_root(env, &handle, |root| h5::H5Dcreate(root, max_rows, max_cols, &name))
}

pub(crate) fn write_headers(env: &mut Env, handle: Handle) -> Result<()> {
    with_root(env, &handle, h5::H5WriteHeaders)
}

pub(crate) fn write_values(env: &mut Env, handle: Handle, storage: JObject, layout: JLongArray) -> Result<()> {
    let view = View::new(env, &storage, &layout)?;
    with_root(env, &handle, |root| root.write_values(&InputArray::new(&view, view.kind, &view.shape, view.order)))
}

pub(crate) fn close(env: &mut Env, handle: Handle) -> Result<()> {
    let Some(root) = handle.find::<Root>(env)? else { return Ok(()) };
    let taken = exclusive(&root)?.take();
    Ok(taken.map_or(Ok(()), h5::H5Fclose)?)
}
