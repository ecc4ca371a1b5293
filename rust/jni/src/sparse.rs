//! Reads CSR and CSC into Java arrays, which are allocated once.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use h5matrix::engine::{self, AutoTarget, Order, RowCursor, SparseSink};
use h5matrix::internal::{self, Errand, share_out};
use h5matrix::{CsrArray, Error, ErrorKind, Matrix, ReadOptions};
use jni::objects::{JIntArray, JObject};
use jni::refs::Global;
use jni::{Env, jni_sig, jni_str};

use crate::failure::{Failure, Result, take_exception};
use crate::handles::{Handle, exclusive};
use crate::java::{attached, unreachable_array};
use crate::lines::{JavaLines, SparseValue, with_value_type};
use crate::progress::Listener;
use crate::read::with_options;

/// How many entries and lines a thread copies at once. Fewer would not pay for attaching it.
const PART: usize = 256 << 10;

/// A [`JavaLines`] that any thread may fill.
struct Filling<T> {
    object: Global<JObject<'static>>,
    pointers: Global<JIntArray<'static>>,
    indices: Global<JIntArray<'static>>,
    values: Global<JObject<'static>>,
    waiting: Mutex<Vec<Part<T>>>,
    /// Blocks that have been copied.
    spent: Mutex<Vec<CsrArray<T>>>,
}

/// The [`PART`] entries and lines of a block from `start` on, as far as it has them.
struct Part<T> {
    block: Arc<CsrArray<T>>,
    start: usize,
    /// The counts of the lines and the entries in the blocks before it.
    before: (usize, usize),
}

fn lock<T>(list: &Mutex<T>) -> MutexGuard<'_, T> {
    list.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<T: SparseValue> Filling<T> {
    fn new(env: &mut Env, lines: u64, entries: u64) -> Result<Self> {
        let target = JavaLines::new::<T>(env, lines, entries)?;
        let arrays = target.arrays(env)?;
        Ok(Self {
            object: env.new_global_ref(target.0)?,
            pointers: env.new_global_ref(arrays.pointers)?,
            indices: env.new_global_ref(arrays.indices)?,
            values: env.new_global_ref(arrays.values)?,
            waiting: Mutex::default(),
            spent: Mutex::default(),
        })
    }

    /// The JVM checks the bounds.
    fn copy(&self, env: &Env, Part { block, start, before }: Part<T>) -> jni::errors::Result<()> {
        let within = |count: usize| count.min(start)..count.min(start + PART);
        let (lines, entries) = (within(block.rows() as usize), within(block.values().len()));
        let ends = Vec::from_iter(block.pointers()[1..][lines.clone()].iter().map(|end| (before.1 + end) as i32));
        self.pointers.set_region(env, (before.0 + lines.start + 1) as i32, &ends)?;
        let at = (before.1 + entries.start) as i32;
        self.indices.set_region(env, at, bytemuck::cast_slice(&block.indices()[entries.clone()]))?;
        T::set(env, &self.values, at, &block.values()[entries])?;
        lock(&self.spent).extend(Arc::into_inner(block));
        Ok(())
    }

    /// Copies waiting parts until none is left. If the JVM refuses to attach a thread of the pool, that thread leaves
    /// them to the others.
    fn copy_waiting(&self) -> h5matrix::Result<()> {
        if lock(&self.waiting).is_empty() {
            return Ok(());
        }
        let copied =
            attached(|env| std::iter::from_fn(|| lock(&self.waiting).pop()).try_for_each(|part| self.copy(env, part)));
        copied.unwrap_or(Ok(())).map_err(unreachable_array)
    }

    fn copy_in_parallel(&self, threads: usize) -> h5matrix::Result<()> {
        let count = lock(&self.waiting).len();
        share_out(count as u64, threads, &|_| self.copy_waiting())
    }
}

/// Only notes where each block goes. The threads of the read copy it, so that the calling one does not hold them up.
struct JavaSink<'f, T> {
    lines: u64,
    threads: usize,
    filling: &'f OnceLock<Filling<T>>,
    /// Java's own failure to allocate, which the caller should get as it is.
    failure: Option<Failure>,
    /// The counts of the lines and the entries so far.
    given: (usize, usize),
}

fn not_allocated() -> Error {
    Error::new(ErrorKind::TooLarge, "the Java arrays could not be allocated")
}

impl<T: SparseValue> SparseSink<T> for JavaSink<'_, T> {
    fn allocate(&mut self, entries: u64) -> h5matrix::Result<()> {
        attached(|env| match env.with_local_frame(8, |env| Filling::new(env, self.lines, entries)) {
            Ok(filling) => _ = self.filling.set(filling),
            Err(failure) => self.failure = Some(take_exception(env).map_or(failure, Failure::Thrown)),
        });
        self.filling.get().map(drop).ok_or_else(not_allocated)
    }

    fn append(&mut self, block: CsrArray<T>) -> h5matrix::Result<()> {
        let (filling, block, before) = (self.filling.get().ok_or_else(not_allocated)?, Arc::new(block), self.given);
        let (lines, entries) = (block.rows() as usize, block.values().len());
        self.given = (before.0 + lines, before.1 + entries);
        let starts = (0..lines.max(entries)).step_by(PART);
        lock(&filling.waiting).extend(starts.map(|start| Part { block: Arc::clone(&block), start, before }));
        // A large block comes from a read whose threads are idle between blocks.
        if lines.max(entries) > 4 * PART { filling.copy_in_parallel(self.threads) } else { Ok(()) }
    }
}

/// Gives a `Lines` whose arrays may be too long, or null if `read` finds too many non-zeros to call the sink.
fn fill<'l, T: SparseValue>(
    env: &mut Env<'l>,
    lines: u64,
    threads: u32,
    listener: Listener,
    read: impl FnOnce(ReadOptions, &Errand<'_, T>, &mut JavaSink<'_, T>) -> h5matrix::Result<bool>,
) -> Result<JavaLines<'l>> {
    let filling = OnceLock::new();
    let mut sink = JavaSink { lines, threads: threads as usize, filling: &filling, failure: None, given: (0, 0) };
    let errand =
        || filling.get().map_or(Ok(None), |own: &Filling<T>| own.copy_waiting().map(|()| lock(&own.spent).pop()));
    let read = listener.watch(env, threads, |options| read(options, &errand, &mut sink));
    sink.failure.map_or(read, Err)?;
    let Some(filling) = filling.get() else { return Ok(JavaLines::default()) };
    filling.copy_in_parallel(threads as usize)?;
    Ok(JavaLines(env.new_local_ref(&filling.object)?))
}

fn with_threads(env: &mut Env, matrix: &Handle, threads: u32) -> Result<Matrix> {
    Ok(matrix.get::<Matrix>(env)?.with_options(ReadOptions::default().threads(threads as usize)))
}

pub(crate) fn estimate_non_zeros(env: &mut Env, handle: Handle, threads: u32) -> Result<i64> {
    Ok(with_threads(env, &handle, threads)?.estimate_non_zeros()?.try_into().unwrap_or(i64::MAX))
}

pub(crate) fn is_sparse(env: &mut Env, handle: Handle) -> Result<bool> {
    Ok(handle.get::<Matrix>(env)?.is_sparse())
}

pub(crate) fn csr_block_height(env: &mut Env, handle: Handle) -> Result<u64> {
    Ok(engine::csr_block_height(&*handle.get(env)?))
}

/// Gives null if there are more than `limit` non-zeros. Java has checked that the shape suits `int` pointers and
/// indices.
pub(crate) fn read_lines<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    by_columns: bool,
    as_floats: bool,
    limit: u32,
    threads: u32,
    listener: Listener,
) -> Result<JavaLines<'l>> {
    let matrix = handle.get::<Matrix>(env)?;
    let (order, lines) = if by_columns { (Order::Columns, matrix.cols()) } else { (Order::Rows, matrix.rows()) };
    with_value_type!(as_floats, T => fill::<T>(env, lines, threads, listener, |options, errand, sink| {
        internal::read_sparse(&matrix.with_options(options), order, limit.into(), errand, sink)
    }))
}

/// As [`read_lines`], for the `rows` rows from `first` on of a cursor's matrix.
#[allow(clippy::too_many_arguments, reason = "they are those of the Java method")]
pub(crate) fn read_block_lines<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    first: u64,
    rows: u64,
    as_floats: bool,
    limit: u32,
    threads: u32,
    listener: Listener,
) -> Result<JavaLines<'l>> {
    let cursor = handle.get::<Mutex<RowCursor>>(env)?;
    let mut cursor = exclusive(&cursor)?;
    with_value_type!(as_floats, T => fill::<T>(env, rows, threads, listener, |options, errand, sink| {
        with_options(&mut cursor, options, |cursor| {
            internal::read_sparse_rows(cursor, first..first + rows, limit.into(), errand, sink)
        })
    }))
}

/// An `io.h5matrix.SparseReader`.
#[repr(transparent)]
pub(crate) struct SparseReader<'l>(JObject<'l>);

/// Has a [`SparseReader`] take the steps that the library decides on. It keeps the result.
struct JavaTarget<'e, 'l, 'r> {
    env: &'e mut Env<'l>,
    reader: SparseReader<'r>,
    most_entries: Option<u64>,
}

impl AutoTarget for JavaTarget<'_, '_, '_> {
    type Error = Failure;
    const POINTER_BYTES: usize = size_of::<i32>();
    const VALUE_BYTES: usize = size_of::<f64>();

    fn most_entries(&self) -> Option<u64> {
        self.most_entries
    }

    fn read_csr(&mut self, most_entries: u64) -> Result<bool> {
        let arguments = [(most_entries as i32).into()];
        Ok(self.env.call_method(&self.reader.0, jni_str!("keepCsr"), jni_sig!("(I)Z"), &arguments)?.z()?)
    }

    fn read_dense(&mut self) -> Result<u64> {
        Ok(self.env.call_method(&self.reader.0, jni_str!("keepDense"), jni_sig!("()J"), &[])?.j()? as u64)
    }

    fn compress(&mut self) -> Result<()> {
        Ok(self.env.call_method(&self.reader.0, jni_str!("compress"), jni_sig!("()V"), &[])?.v()?)
    }
}

/// `most_entries` is `None` if the shape does not suit `int` pointers and indices.
pub(crate) fn read_auto(
    env: &mut Env,
    handle: Handle,
    most_entries: Option<u32>,
    threads: u32,
    reader: SparseReader,
) -> Result<()> {
    let matrix = with_threads(env, &handle, threads)?;
    engine::read_auto(&matrix, &mut JavaTarget { env, reader, most_entries: most_entries.map(u64::from) })
}
