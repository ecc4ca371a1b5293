//! Reads a dataset as it is stored: slabs of numbers, and values of any type.

use std::iter::Peekable;
use std::sync::Mutex;

use h5matrix::internal::detach_values;
use h5matrix::{Dataset, ReadOptions, Slab, SlabAxis, Value, Values, engine};
use jni::Env;

use crate::codec::Reply;
use crate::failure::Result;
use crate::handles::{Handle, exclusive};
use crate::java::signed;
use crate::objects::Node;
use crate::progress::Listener;
use crate::read::hand_over;
use crate::view::JavaView;
use crate::wire::{self, OpenedMatrix, OpenedObject};

/// About how many bytes of values cross at once.
const BATCH_BYTES: usize = 256 << 10;

fn dataset(env: &mut Env, handle: &Handle) -> Result<Dataset> {
    handle.get::<Node>(env)?.dataset().cloned()
}

pub(crate) fn stored_size(env: &mut Env, handle: Handle) -> Result<i64> {
    let dataset = dataset(env, &handle)?;
    Ok(signed(dataset.stored_size()?, &dataset)?)
}

pub(crate) fn member(env: &mut Env, handle: Handle, name: String) -> Result<Reply<OpenedObject>> {
    Node::of_dataset(dataset(env, &handle)?.member(&name)?)?.hand_over(env, &handle)
}

pub(crate) fn as_matrix(env: &mut Env, handle: Handle) -> Result<OpenedMatrix> {
    let matrix = dataset(env, &handle)?.as_matrix()?;
    hand_over(env, &handle, matrix)
}

pub(crate) fn slab_axis(axis: wire::SlabAxis) -> SlabAxis {
    match axis {
        wire::SlabAxis::Whole => SlabAxis::from(..),
        wire::SlabAxis::Index { index } => SlabAxis::from(index),
        wire::SlabAxis::Strided { start, end, step } => SlabAxis::strided(start..end, step),
    }
}

fn slab(axes: Vec<wire::SlabAxis>) -> Slab {
    Vec::from_iter(axes.into_iter().map(slab_axis)).into()
}

pub(crate) fn slab_shape(env: &mut Env, handle: Handle, axes: Vec<wire::SlabAxis>) -> Result<Vec<u64>> {
    Ok(dataset(env, &handle)?.shape_of(slab(axes))?)
}

/// Java has checked that the view has the slab's shape.
pub(crate) fn read_slab(
    env: &mut Env,
    handle: Handle,
    axes: Vec<wire::SlabAxis>,
    target: JavaView,
    is_zeroed: bool,
    threads: u32,
    listener: Listener,
) -> Result<()> {
    let (dataset, slab, mut view) = (dataset(env, &handle)?, slab(axes), target.get(env)?);
    view.is_zeroed = is_zeroed;
    listener.watch(env, threads, |options| {
        engine::read_slab(&dataset.with_options(options), &slab, view.kind, view.order, &view)
    })
}

struct ValueCursor {
    values: Mutex<Peekable<Values<'static>>>,
    /// For errors to name.
    dataset: Dataset,
}

pub(crate) fn open_values(env: &mut Env, handle: Handle, start: u64, end: u64, threads: u32) -> Result<i64> {
    open_cursor(env, &handle, threads, |dataset| dataset.values_in(start..end))
}

pub(crate) fn open_exact_values(env: &mut Env, handle: Handle, threads: u32) -> Result<i64> {
    open_cursor(env, &handle, threads, |dataset| Ok(dataset.exact_values()))
}

fn open_cursor(
    env: &mut Env,
    handle: &Handle,
    threads: u32,
    values: impl FnOnce(&Dataset) -> h5matrix::Result<Values<'_>>,
) -> Result<i64> {
    let dataset = dataset(env, handle)?.with_options(ReadOptions::default().threads(threads as usize));
    let values = Mutex::new(detach_values(values(&dataset)?).peekable());
    handle.derive(env, ValueCursor { values, dataset })
}

/// Gives the next batch of values. An error waits until all values before it have been given.
pub(crate) fn next_values(env: &mut Env, handle: Handle) -> Result<Reply<Vec<Value>>> {
    let (cursor, mut batch) = (handle.get::<ValueCursor>(env)?, Reply::empty_list());
    let mut values = exclusive(&cursor.values)?;
    let mut next = values.next();
    while let Some(value) = next {
        batch.push(&value?);
        next = if batch.is_longer_than(BATCH_BYTES) { None } else { values.next_if(|value| value.is_ok()) };
    }
    batch.about(&cursor.dataset)
}
