//! Reads CSR and CSC into Java arrays, which are allocated once.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use h5matrix::internal::{Destination, Lines, Order, Port, share_out, zeroed};
use h5matrix::{ElementType, Error, ErrorKind, Matrix};
use jni::objects::{JDoubleArray, JIntArray, JObject};
use jni::refs::Global;
use jni::{Env, jni_sig, jni_str};

use crate::failure::Result;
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

/// How many entries a thread copies at once. Fewer would not pay for attaching it.
const PART: usize = 128 << 10;

/// Java arrays that are being filled band by band.
struct Filling {
    pointers: Global<JIntArray<'static>>,
    indices: Global<JIntArray<'static>>,
    values: Global<JDoubleArray<'static>>,
    lines: usize,
    entries: usize,
    threads: usize,
}

impl Filling {
    /// Has Java allocate. Both numbers are within its limit.
    fn new<'l>(env: &mut Env<'l>, lines: u64, entries: u64, threads: i32) -> Result<(Self, JavaLines<'l>)> {
        let arguments = [(lines as i32).into(), (entries as i32).into()];
        let target = JavaLines(env.new_object(jni_str!("io/h5matrix/Lines"), jni_sig!("(II)V"), &arguments)?);
        let arrays = target.arrays(env)?;
        let filling = Self {
            pointers: env.new_global_ref(arrays.pointers)?,
            indices: env.new_global_ref(arrays.indices)?,
            values: env.new_global_ref(arrays.values)?,
            lines: 0,
            entries: 0,
            threads: threads as usize,
        };
        Ok((filling, target))
    }

    /// The JVM checks the bounds.
    fn add(&mut self, env: &Env, band: Lines<f64>) -> h5matrix::Result<()> {
        let mut ends = zeroed::<i32>(band.pointers.len() as u64 - 1)?;
        ends.iter_mut().zip(&band.pointers[1..]).for_each(|(end, pointer)| *end = (self.entries + pointer) as i32);
        self.pointers.set_region(env, self.lines as i32 + 1, &ends).map_err(unreachable_array)?;
        let count = band.values.len();
        share_out(count.div_ceil(PART) as u64, self.threads, &|parts| {
            // A pool thread that the JVM turns away leaves the work to the others.
            let copied = attached(|env| {
                for start in parts.map(|part| part as usize * PART) {
                    let (own, at) = (start..count.min(start + PART), (self.entries + start) as i32);
                    self.indices.set_region(env, at, bytemuck::cast_slice(&band.indices[own.clone()]))?;
                    self.values.set_region(env, at, &band.values[own])?;
                }
                Ok(())
            });
            copied.unwrap_or(Ok(())).map_err(unreachable_array)
        })?;
        (self.lines, self.entries) = (self.lines + ends.len(), self.entries + count);
        Ok(())
    }
}

/// Counts non-zeros, and ends the read once they are too many.
struct Tally {
    count: AtomicU64,
    limit: u64,
}

impl Tally {
    fn add(&self, entries: usize) -> h5matrix::Result<()> {
        self.count.fetch_add(entries as u64, Relaxed);
        if self.is_over() { Err(Error::new(ErrorKind::TooLarge, "too many non-zeros")) } else { Ok(()) }
    }

    fn is_over(&self) -> bool {
        self.count.load(Relaxed) > self.limit
    }

    /// The count after a read, unless it passed the limit.
    fn after(self, read: Result<()>) -> Result<Option<u64>> {
        if self.is_over() { Ok(None) } else { read.map(|()| Some(self.count.into_inner())) }
    }
}

impl Destination for Tally {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> h5matrix::Result<()>) -> h5matrix::Result<()> {
        work(&mut &*self)
    }

    fn is_zeroed(&self) -> bool {
        true
    }
}

impl Port for &Tally {
    fn put(&mut self, _: u64, cells: &[u8]) -> h5matrix::Result<()> {
        self.add(bytemuck::cast_slice::<_, f64>(cells).iter().filter(|&&cell| cell != 0.0).count())
    }
}

pub(crate) fn estimate_non_zeros(env: &mut Env, handle: Handle, threads: i32) -> Result<i64> {
    let matrix = handle.get::<Matrix>(env)?.with_options(h5matrix::ReadOptions::default().threads(threads as usize));
    Ok(matrix.estimate_non_zeros()?.try_into().unwrap_or(i64::MAX))
}

pub(crate) fn is_sparse(env: &mut Env, handle: Handle) -> Result<bool> {
    Ok(handle.get::<Matrix>(env)?.is_sparse())
}

pub(crate) fn csr_block_height(env: &mut Env, handle: Handle) -> Result<i64> {
    Ok(handle.get::<Matrix>(env)?.csr_block_height() as i64)
}

/// Gives a `Lines` whose arrays may be too long, or null if there are more than `limit` non-zeros. Java has checked
/// that the shape suits `int` pointers and indices.
pub(crate) fn read_lines<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    by_columns: bool,
    limit: i32,
    threads: i32,
    listener: Listener,
) -> Result<JavaLines<'l>> {
    let (matrix, limit) = (handle.get::<Matrix>(env)?, limit as u64);
    let (order, lines) = if by_columns { (Order::Columns, matrix.cols()) } else { (Order::Rows, matrix.rows()) };
    let tally = || Tally { count: AtomicU64::new(0), limit };
    let run = |env: &Env, read: &mut dyn FnMut(Matrix) -> h5matrix::Result<()>| {
        listener.watch(env, threads, |options| read(matrix.with_options(options)))
    };

    let (mut bound, mut seems_too_many) = (None, false);
    run(env, &mut |matrix| {
        bound = matrix.stored_entries()?;
        seems_too_many = matrix.rows().saturating_mul(matrix.cols()) > limit && matrix.estimate_non_zeros()? > limit;
        Ok(())
    })?;
    // A pass that only counts refuses such a matrix without first filling the memory.
    if seems_too_many || bound.is_some_and(|bound| bound > limit) {
        let tally = tally();
        let counted = run(env, &mut |matrix| match matrix.is_sparse() {
            true => matrix.read_bands::<f64>(matrix.stored_order(), &mut |band| tally.add(band.values.len())),
            false => matrix.read_to(ElementType::Float64, Order::Rows, &tally).map(drop),
        });
        let Some(count) = tally.after(counted)? else { return Ok(JavaLines::default()) };
        bound = Some(count);
    }

    if let Some(bound) = bound.filter(|_| order == matrix.stored_order()) {
        let (mut filling, target) = Filling::new(env, lines, bound, threads)?;
        run(env, &mut |matrix| matrix.read_bands(order, &mut |band| filling.add(env, band)))?;
        return Ok(target);
    }
    // The count shows only at the end, and until then the bands wait outside the Java heap.
    let (tally, mut bands) = (tally(), Vec::<Lines<f64>>::new());
    let gathered = run(env, &mut |matrix| {
        matrix.read_bands(order, &mut |band| tally.add(band.values.len()).map(|()| bands.push(band)))
    });
    let Some(count) = tally.after(gathered)? else { return Ok(JavaLines::default()) };
    let (mut filling, target) = Filling::new(env, lines, count, threads)?;
    bands.into_iter().try_for_each(|band| filling.add(env, band)).map_err(|error| matrix.object().blame(error))?;
    Ok(target)
}
