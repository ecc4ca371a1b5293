//! The H5 calls. Java makes one call on a root at a time, and reads a dataset as it does any matrix.

use std::path::PathBuf;
use std::sync::Mutex;

use h5matrix::File;
use h5matrix::engine::InputArray;
use h5matrix::h5::{self, H5RootObject};
use h5matrix::internal::{self, SequentialTarget};
use jni::Env;

use crate::failure::Result;
use crate::handles::{self, Handle, exclusive};
use crate::java::signed;
use crate::options::open_options;
use crate::read::hand_over;
use crate::streams::Channel;
use crate::view::JavaView;
use crate::wire::{OpenSetting, OpenedDataset};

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

pub(crate) fn root_of_file(_: &mut Env, path: PathBuf, settings: Vec<OpenSetting>) -> Result<i64> {
    Ok(keep(File::open_with(path, &open_options(settings))?))
}

pub(crate) fn root_of_reader(env: &mut Env, name: String, reader: Channel, settings: Vec<OpenSetting>) -> Result<i64> {
    Ok(keep(File::from_source_with(&name, reader.keep(env)?, &open_options(settings))?))
}

pub(crate) fn root_of_stream(
    env: &mut Env,
    name: String,
    stream: Channel,
    spool_folder: PathBuf,
    settings: Vec<OpenSetting>,
) -> Result<i64> {
    Ok(keep(internal::open_spooled(&name, stream.keep(env)?, &spool_folder, &open_options(settings))?))
}

pub(crate) fn root_for_file(_: &mut Env, path: PathBuf, rows: u64, cols: u64) -> Result<i64> {
    Ok(keep(h5::H5Screate(path, rows, cols)?))
}

pub(crate) fn root_for_stream(
    env: &mut Env,
    name: String,
    stream: Channel,
    spool_folder: PathBuf,
    rows: u64,
    cols: u64,
) -> Result<i64> {
    let target = SequentialTarget::Stream { stream: Box::new(stream.keep(env)?), spool_folder };
    Ok(keep(internal::h5_create(&name, target, rows, cols)))
}

pub(crate) fn open_dataset(env: &mut Env, handle: Handle, name: String) -> Result<OpenedDataset> {
    let open = |root: &mut H5RootObject| {
        let matrix = h5::H5Dopen(root, &name)?.matrix().clone();
        let extents = root.dimensions().iter().map(|&extent| signed(extent, matrix.object()));
        Ok((extents.collect::<h5matrix::Result<_>>()?, matrix))
    };
    let (extents, matrix) = with_root(env, &handle, open)?;
    Ok(OpenedDataset { matrix: hand_over(env, &handle, matrix)?, extents })
}

pub(crate) fn create_dataset(env: &mut Env, handle: Handle, max_rows: i64, max_cols: i64, name: String) -> Result<()> {
    with_root(env, &handle, |root| h5::H5Dcreate(root, max_rows, max_cols, &name))
}

pub(crate) fn write_headers(env: &mut Env, handle: Handle) -> Result<()> {
    with_root(env, &handle, h5::H5WriteHeaders)
}

pub(crate) fn write_values(env: &mut Env, handle: Handle, values: JavaView) -> Result<()> {
    let view = values.get(env)?;
    with_root(env, &handle, |root| {
        internal::h5_write(root, &InputArray::new(&view, view.kind, &view.shape, view.order))
    })
}

pub(crate) fn close_root(env: &mut Env, handle: Handle) -> Result<()> {
    let Some(root) = handle.find::<Root>(env)? else { return Ok(()) };
    let taken = exclusive(&root)?.take();
    Ok(taken.map_or(Ok(()), h5::H5Fclose)?)
}
