//! Reads a dataset as it is stored: slabs of numbers, and values of any type.

use std::iter::Peekable;
use std::sync::Mutex;

use h5matrix::internal::detach_values;
use h5matrix::{Dataset, ElementType, ReadOptions, Slab, SlabAxis, Values, engine};
use jni::Env;
use jni::objects::{JByteArray, JLongArray, JObject};

use crate::failure::Result;
use crate::handles::{Handle, exclusive};
use crate::java::{long_array, longs, signed, text};
use crate::message::Message;
use crate::objects::Node;
use crate::progress::Listener;
use crate::read::hand_over;
use crate::view::View;

/// About how many bytes of values cross at once.
const BATCH_BYTES: usize = 256 << 10;

fn dataset(env: &mut Env, handle: &Handle) -> Result<Dataset> {
    handle.get::<Node>(env)?.dataset().cloned()
}

pub(crate) fn stored_size(env: &mut Env, handle: Handle) -> Result<i64> {
    let dataset = dataset(env, &handle)?;
    Ok(signed(dataset.stored_size()?).map_err(|error| dataset.blame(error))?)
}

pub(crate) fn member<'l>(env: &mut Env<'l>, handle: Handle, name: JByteArray) -> Result<JByteArray<'l>> {
    Node::of_dataset(dataset(env, &handle)?.member(&text(env, &name)?)?)?.hand_over(env, &handle)
}

pub(crate) fn as_matrix<'l>(env: &mut Env<'l>, handle: Handle) -> Result<JLongArray<'l>> {
    let matrix = dataset(env, &handle)?.as_matrix()?;
    hand_over(env, &handle, matrix, &[])
}

/// From the start, end and step of each axis of an `io.h5matrix.Slab`. A step of 0 is an index, and -1 the whole.
fn slab(env: &Env, axes: &JLongArray) -> Result<Slab> {
    let axis = |axis: &[i64]| match axis[2] {
        -1 => SlabAxis::from(..),
        0 => SlabAxis::from(axis[0] as u64),
        step => SlabAxis::strided(axis[0] as u64..axis[1] as u64, step as u64),
    };
    Ok(longs(env, axes)?.chunks_exact(3).map(axis).collect::<Vec<_>>().into())
}

pub(crate) fn slab_shape<'l>(env: &mut Env<'l>, handle: Handle, axes: JLongArray) -> Result<JLongArray<'l>> {
    let shape = dataset(env, &handle)?.shape_of(slab(env, &axes)?)?;
    long_array(env, bytemuck::cast_slice(&shape))
}

/// Java has checked that the view has the slab's shape, and holds longs if they are to be `unsigned`.
#[allow(clippy::too_many_arguments, reason = "they are those of the Java method")]
pub(crate) fn read_slab(
    env: &mut Env,
    handle: Handle,
    axes: JLongArray,
    storage: JObject,
    layout: JLongArray,
    is_zeroed: bool,
    unsigned: bool,
    threads: i32,
    listener: Listener,
) -> Result<()> {
    let (dataset, slab, mut view) = (dataset(env, &handle)?, slab(env, &axes)?, View::new(env, &storage, &layout)?);
    view.is_zeroed = is_zeroed;
    let kind = if unsigned && view.kind == ElementType::Int64 { ElementType::UInt64 } else { view.kind };
    listener.watch(env, threads, |options| {
        engine::read_slab(&dataset.with_options(options), &slab, kind, view.order, &view)
    })
}

struct ValueCursor {
    values: Mutex<Peekable<Values<'static>>>,
    /// For errors to name.
    dataset: Dataset,
}

/// Java has checked that the positions are not negative.
pub(crate) fn open_values(env: &mut Env, handle: Handle, start: i64, end: i64, threads: i32) -> Result<i64> {
    let dataset = dataset(env, &handle)?.with_options(ReadOptions::default().threads(threads as usize));
    let values = Mutex::new(detach_values(dataset.values_in(start as u64..end as u64)?).peekable());
    handle.derive(env, ValueCursor { values, dataset })
}

/// Gives values until the message ends. An error waits until all values before it have been given.
pub(crate) fn next_values<'l>(env: &mut Env<'l>, handle: Handle) -> Result<JByteArray<'l>> {
    let (cursor, mut message) = (handle.get::<ValueCursor>(env)?, Message::default());
    let mut values = exclusive(&cursor.values)?;
    let mut next = values.next();
    while let Some(value) = next {
        let is_full = message.value(&value?).is_longer_than(BATCH_BYTES);
        next = if is_full { None } else { values.next_if(|value| value.is_ok()) };
    }
    message.send(env, &cursor.dataset)
}
