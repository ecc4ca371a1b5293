//! Reads CSR and CSC into Java arrays, which are allocated once.

use h5matrix::engine::{self, AutoTarget, Order, SparseSink};
use h5matrix::internal::{share_out, zeroed};
use h5matrix::{CsrArray, Error, ErrorKind, Matrix, ReadOptions};
use jni::objects::{JDoubleArray, JIntArray, JObject};
use jni::refs::Global;
use jni::{Env, jni_sig, jni_str};

use crate::failure::{Failure, Result, take_exception};
use crate::handles::Handle;
use crate::java::{attached, unreachable_array};
use crate::progress::Listener;

/// An `io.h5matrix.Lines`, or null.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct JavaLines<'l>(pub(crate) JObject<'l>);

/// The three arrays of a [`JavaLines`].
pub(crate) struct Arrays<'l> {
    pub(crate) pointers: JIntArray<'l>,
    pub(crate) indices: JIntArray<'l>,
    pub(crate) values: JDoubleArray<'l>,
}

impl JavaLines<'_> {
    pub(crate) fn arrays<'l>(&self, env: &mut Env<'l>) -> Result<Arrays<'l>> {
        let pointers = env.get_field(&self.0, jni_str!("pointers"), jni_sig!("[I"))?.l()?;
        let indices = env.get_field(&self.0, jni_str!("indices"), jni_sig!("[I"))?.l()?;
        let values = env.get_field(&self.0, jni_str!("values"), jni_sig!("[D"))?.l()?;
        Ok(Arrays {
            pointers: env.cast_local::<JIntArray>(pointers)?,
            indices: env.cast_local::<JIntArray>(indices)?,
            values: env.cast_local::<JDoubleArray>(values)?,
        })
    }
}

impl<'l> JavaLines<'l> {
    /// Copies a small array on this thread. Its shape and its entries are within Java's limits.
    pub(crate) fn copy_of(env: &mut Env<'l>, csr: &CsrArray<f64>) -> Result<Self> {
        let arguments = [(csr.rows() as i32).into(), (csr.non_zeros() as i32).into()];
        let lines = Self(env.new_object(jni_str!("io/h5matrix/Lines"), jni_sig!("(II)V"), &arguments)?);
        let arrays = lines.arrays(env)?;
        arrays.pointers.set_region(env, 0, &Vec::from_iter(csr.pointers().iter().map(|&pointer| pointer as i32)))?;
        arrays.indices.set_region(env, 0, bytemuck::cast_slice(csr.indices()))?;
        arrays.values.set_region(env, 0, csr.values())?;
        Ok(lines)
    }
}

/// How many entries a thread copies at once. Fewer would not pay for attaching it.
const PART: usize = 128 << 10;

/// A [`JavaLines`] that is being filled block by block.
struct Filling {
    object: Global<JObject<'static>>,
    pointers: Global<JIntArray<'static>>,
    indices: Global<JIntArray<'static>>,
    values: Global<JDoubleArray<'static>>,
    lines: usize,
    entries: usize,
}

impl Filling {
    /// Has Java allocate the arrays. Both numbers are within its limit.
    fn new(env: &mut Env, lines: u64, entries: u64) -> Result<Self> {
        let arguments = [(lines as i32).into(), (entries as i32).into()];
        let target = JavaLines(env.new_object(jni_str!("io/h5matrix/Lines"), jni_sig!("(II)V"), &arguments)?);
        let arrays = target.arrays(env)?;
        Ok(Self {
            object: env.new_global_ref(target.0)?,
            pointers: env.new_global_ref(arrays.pointers)?,
            indices: env.new_global_ref(arrays.indices)?,
            values: env.new_global_ref(arrays.values)?,
            lines: 0,
            entries: 0,
        })
    }

    /// The JVM checks the bounds.
    fn add(&mut self, env: &Env, block: &CsrArray<f64>, threads: usize) -> h5matrix::Result<()> {
        let mut ends = zeroed::<i32>(block.rows())?;
        ends.iter_mut().zip(&block.pointers()[1..]).for_each(|(end, pointer)| *end = (self.entries + pointer) as i32);
        self.pointers.set_region(env, self.lines as i32 + 1, &ends).map_err(unreachable_array)?;
        let count = block.values().len();
        share_out(count.div_ceil(PART) as u64, threads, &|parts| {
            // If the JVM refuses to attach a thread of the pool, that thread leaves the work to the others.
            let copied = attached(|env| {
                for start in parts.map(|part| part as usize * PART) {
                    let (own, at) = (start..count.min(start + PART), (self.entries + start) as i32);
                    self.indices.set_region(env, at, bytemuck::cast_slice(&block.indices()[own.clone()]))?;
                    self.values.set_region(env, at, &block.values()[own])?;
                }
                Ok(())
            });
            copied.unwrap_or(Ok(())).map_err(unreachable_array)
        })?;
        (self.lines, self.entries) = (self.lines + ends.len(), self.entries + count);
        Ok(())
    }
}

struct JavaSink<'e, 'l> {
    env: &'e Env<'l>,
    lines: u64,
    threads: usize,
    /// `None` until the arrays are allocated. A failure here is Java's own, which the caller should get as it is.
    filling: Option<Result<Filling>>,
}

fn not_allocated() -> Error {
    Error::new(ErrorKind::TooLarge, "the Java arrays could not be allocated")
}

impl SparseSink<f64> for JavaSink<'_, '_> {
    fn allocate(&mut self, entries: u64) -> h5matrix::Result<()> {
        self.filling = attached(|env| {
            let filling = env.with_local_frame(8, |env| Filling::new(env, self.lines, entries));
            filling.map_err(|failure| take_exception(env).map_or(failure, Failure::Thrown))
        });
        if matches!(self.filling, Some(Ok(_))) { Ok(()) } else { Err(not_allocated()) }
    }

    fn append(&mut self, block: CsrArray<f64>) -> h5matrix::Result<()> {
        let Some(Ok(filling)) = &mut self.filling else { return Err(not_allocated()) };
        filling.add(self.env, &block, self.threads)
    }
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

/// Gives a `Lines` whose arrays may be too long, or null if there are more than `limit` non-zeros. Java has checked
/// that the shape suits `int` pointers and indices.
pub(crate) fn read_lines<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    by_columns: bool,
    limit: u32,
    threads: u32,
    listener: Listener,
) -> Result<JavaLines<'l>> {
    let matrix = handle.get::<Matrix>(env)?;
    let (order, lines) = if by_columns { (Order::Columns, matrix.cols()) } else { (Order::Rows, matrix.rows()) };
    let mut sink = JavaSink { env, lines, threads: threads as usize, filling: None };
    let read = listener.watch(sink.env, threads, |options| {
        engine::read_sparse(&matrix.with_options(options), order, limit.into(), &mut sink)
    });
    let filling = sink.filling.transpose()?;
    read?;
    filling.map_or(Ok(JavaLines::default()), |filling| Ok(JavaLines(env.new_local_ref(&filling.object)?)))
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
