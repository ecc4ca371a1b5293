//! Goes through a matrix in shuffled batches.

use std::sync::Mutex;

use h5matrix::Matrix;
use h5matrix::internal::BatchCursor;
use jni::Env;

use crate::failure::Result;
use crate::handles::{Handle, exclusive};
use crate::lines::{JavaLines, with_value_type};
use crate::options::batch_options;
use crate::progress::Listener;
use crate::view::JavaView;
use crate::wire::BatchSetting;

pub(crate) fn open_batches(env: &mut Env, handle: Handle, settings: Vec<BatchSetting>) -> Result<i64> {
    let matrix = Matrix::clone(&*handle.get(env)?);
    handle.derive(env, Mutex::new(BatchCursor::new(matrix, &batch_options(settings))))
}

fn with_cursor<T>(
    env: &mut Env,
    handle: &Handle,
    threads: u32,
    listener: &Listener,
    call: impl FnOnce(&mut BatchCursor) -> h5matrix::Result<T>,
) -> Result<T> {
    let cursor = handle.get::<Mutex<BatchCursor>>(env)?;
    let mut cursor = exclusive(&cursor)?;
    listener.watch(env, threads, |options| {
        cursor.set_options(options);
        let outcome = call(&mut cursor);
        // The listener must not outlive the call.
        cursor.set_options(Default::default());
        outcome
    })
}

pub(crate) fn next_batch(env: &mut Env, handle: Handle, threads: u32, listener: Listener) -> Result<Vec<u64>> {
    with_cursor(env, &handle, threads, &listener, BatchCursor::advance)
}

/// Gives the number of non-zeros. Java has checked that the view has the batch's shape.
pub(crate) fn read_batch(
    env: &mut Env,
    handle: Handle,
    target: JavaView,
    is_zeroed: bool,
    threads: u32,
    listener: Listener,
) -> Result<u64> {
    let mut view = target.get(env)?;
    view.is_zeroed = is_zeroed;
    with_cursor(env, &handle, threads, &listener, |cursor| cursor.read_to(view.kind, view.order, &view))
}

/// Gives null if there are more than `limit` non-zeros. Java has checked that the shape suits `int` pointers and indices.
pub(crate) fn read_batch_lines<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    as_floats: bool,
    limit: u32,
    threads: u32,
    listener: Listener,
) -> Result<JavaLines<'l>> {
    with_value_type!(as_floats, T => {
        let batch = with_cursor(env, &handle, threads, &listener, BatchCursor::read_csr::<T>)?;
        if batch.non_zeros() > limit.into() { Ok(JavaLines::default()) } else { JavaLines::copy_of(env, &batch) }
    })
}
