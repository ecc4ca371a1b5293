//! Writes matrices band by band: CSR and CSC from Java arrays, blocks of rows, and what is still in a file.

use h5matrix::engine::{self, InputArray, Order, Rows};
use h5matrix::internal::zeroed;
use h5matrix::{CsrArray, Error, ErrorKind, WriteOptions, Writer};
use jni::objects::JObject;
use jni::{Env, jni_sig, jni_str};

use crate::failure::{Failure, Result, take_exception};
use crate::handles::Handle;
use crate::java::unreachable_array;
use crate::lines::{Arrays, JavaLines, SparseValue, with_value_type};
use crate::options::write_options;
use crate::progress::Listener;
use crate::view::JavaView;
use crate::wire::WriteSetting;
use crate::write::{OpenDataset, with_writer, with_writer_and_matrix};

/// The most lines in a band, and the most entries unless one line has more.
const BAND: usize = 1 << 20;

/// Java has checked the arrays, but they are the caller's to change, so each band is checked again.
pub(crate) fn give_bands<T: SparseValue>(
    env: &Env,
    arrays: &Arrays,
    [count, length]: [u64; 2],
    take: &mut dyn FnMut(Rows<'_, T>) -> h5matrix::Result<()>,
) -> h5matrix::Result<()> {
    let mut all = zeroed::<i32>(count + 1)?;
    arrays.pointers.get_region(env, 0, &mut all).map_err(unreachable_array)?;
    let room = arrays.indices.len(env).and_then(|indices| Ok(indices.min(T::count(env, &arrays.values)?)));
    if all[0] != 0 || !all.is_sorted() || all[count as usize] as usize > room.map_err(unreachable_array)? {
        return Err(Error::new(ErrorKind::InvalidArgument, "the pointers were changed, and no longer fit the entries"));
    }
    let mut rest = &all[..];
    while let [first, _, ..] = *rest {
        let lines = (rest.partition_point(|&pointer| (pointer - first) as usize <= BAND) - 1).clamp(1, BAND);
        let pointers: Vec<_> = rest[..=lines].iter().map(|pointer| (pointer - first) as usize).collect();
        let (mut indices, mut values) = (zeroed::<u32>(pointers[lines] as u64)?, zeroed(pointers[lines] as u64)?);
        arrays.indices.get_region(env, first, bytemuck::cast_slice_mut(&mut indices)).map_err(unreachable_array)?;
        T::get(env, &arrays.values, first, &mut values).map_err(unreachable_array)?;
        take(Rows::Sparse(&CsrArray::from_parts(lines as u64, length, pointers, indices, values)?))?;
        rest = &rest[lines..];
    }
    Ok(())
}

/// Evaluates the body with the order of CSR or CSC arrays, and a source of their lines in the type of their values.
macro_rules! with_row_source {
    ($env:expr, $arrays:expr, $shape:expr, $by_columns:expr, |$order:ident, $source:ident| $body:expr) => {{
        use h5matrix::engine::{Order, RowSource};
        let [rows, cols] = $shape;
        let ($order, by_lines) = if $by_columns { (Order::Columns, [cols, rows]) } else { (Order::Rows, [rows, cols]) };
        $crate::lines::with_value_type!($arrays.has_floats, T => {
            let $source: &mut RowSource<'_, T> = &mut |take| $crate::write_bands::give_bands($env, $arrays, by_lines, take);
            $body
        })
    }};
}
pub(crate) use with_row_source;

#[allow(clippy::too_many_arguments, reason = "they are those of the Java method")]
pub(crate) fn write_lines(
    env: &mut Env,
    handle: Handle,
    path: String,
    rows: u64,
    cols: u64,
    by_columns: bool,
    lines: JavaLines,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (arrays, options) = (lines.arrays(env)?, write_options(settings));
    with_writer(env, &handle, |env, writer| {
        write_arrays(env, writer, &path, [rows, cols], by_columns, &arrays, &options)
    })
}

pub(crate) fn write_arrays(
    env: &Env,
    writer: &mut Writer,
    path: &str,
    shape: [u64; 2],
    by_columns: bool,
    arrays: &Arrays,
    options: &WriteOptions,
) -> h5matrix::Result<()> {
    with_row_source!(env, arrays, shape, by_columns, |order, source| {
        engine::write_rows(writer, path, shape, order, options, source)
    })
}

pub(crate) fn append_lines(env: &mut Env, handle: Handle, rows: u64, cols: u64, lines: JavaLines) -> Result<()> {
    let (dataset, arrays) = (handle.get::<OpenDataset>(env)?, lines.arrays(env)?);
    with_value_type!(arrays.has_floats, T => {
        Ok(dataset.writer.append_blocks::<T>(&mut |take| give_bands(env, &arrays, [rows, cols], take))?)
    })
}

/// An `io.h5matrix.BandSupply`.
#[repr(transparent)]
pub(crate) struct BandSupply<'l>(JObject<'l>);

impl BandSupply<'_> {
    /// Gives the next block to `take`, or `false` after the last, when the supply starts again.
    fn give_next(
        &self,
        env: &mut Env,
        cols: u64,
        take: &mut dyn FnMut(Rows<'_, f64>) -> h5matrix::Result<()>,
    ) -> Result<bool> {
        let rows = env.call_method(&self.0, jni_str!("advance"), jni_sig!("()J"), &[])?.j()?;
        let Ok(rows) = u64::try_from(rows) else { return Ok(false) };
        let lines = env.get_field(&self.0, jni_str!("lines"), jni_sig!("Lio/h5matrix/Lines;"))?.l()?;
        if lines.is_null() {
            let view = env.get_field(&self.0, jni_str!("view"), jni_sig!("Lio/h5matrix/DenseView;"))?.l()?;
            let view = JavaView(view).get(env)?;
            take(Rows::Dense(&InputArray::new(&view, view.kind, &view.shape, view.order)))?;
        } else {
            let arrays = JavaLines(lines).arrays(env)?;
            give_bands(env, &arrays, [rows, cols], take)?;
        }
        Ok(true)
    }
}

/// Java checks the blocks against the shape.
pub(crate) fn write_bands(
    env: &mut Env,
    handle: Handle,
    path: String,
    rows: u64,
    cols: u64,
    supply: BandSupply,
    settings: Vec<WriteSetting>,
) -> Result<()> {
    let (options, shape) = (write_options(settings), [rows, cols]);
    with_writer(env, &handle, |env, writer| {
        let mut from_java = None;
        let written = engine::write_rows(writer, &path, shape, Order::Rows, &options, &mut |take| loop {
            match env.with_local_frame(16, |env| supply.give_next(env, shape[1], take)) {
                Ok(true) => {}
                Ok(false) => return Ok(()),
                Err(Failure::Library(error)) => return Err(error),
                Err(failure) => {
                    from_java = Some(take_exception(env).map_or(failure, Failure::Thrown));
                    return Err(Error::new(ErrorKind::Io, "a block could not be had"));
                }
            }
        });
        written.map_err(|error| from_java.unwrap_or(error.into()))
    })
}

pub(crate) fn write_matrix(
    env: &mut Env,
    handle: Handle,
    path: String,
    matrix: Handle,
    settings: Vec<WriteSetting>,
    threads: u32,
    listener: Listener,
) -> Result<()> {
    with_writer_and_matrix(env, &handle, &matrix, threads, &listener, |writer, matrix| {
        writer.write_matrix(&path, matrix, &write_options(settings))
    })
}
