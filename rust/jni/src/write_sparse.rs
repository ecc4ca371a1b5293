//! Writes CSR and CSC from Java arrays, band by band, and matrices that are still in a file.

use h5matrix::internal::{Lines, Order, zeroed};
use h5matrix::{CsrArray, Error, ErrorKind, Matrix};
use jni::Env;
use jni::objects::JByteArray;

use crate::failure::Result;
use crate::handles::Handle;
use crate::java::unreachable_array;
use crate::progress::Listener;
use crate::sparse::{Arrays, JavaLines};
use crate::write::{Options, change_calling_java};

/// The most lines in a band, and the most entries unless one line has more.
const BAND: usize = 1 << 20;

/// Java has checked the arrays, but they are the caller's to change, so each band is checked again.
fn give_bands(
    env: &Env,
    arrays: &Arrays,
    [count, length]: [u64; 2],
    take: &mut dyn FnMut(&Lines<f64>) -> h5matrix::Result<()>,
) -> h5matrix::Result<()> {
    let mut all = zeroed::<i32>(count + 1)?;
    arrays.pointers.get_region(env, 0, &mut all).map_err(unreachable_array)?;
    let room = arrays.indices.len(env).and_then(|indices| Ok(indices.min(arrays.values.len(env)?)));
    if all[0] != 0 || !all.is_sorted() || all[count as usize] as usize > room.map_err(unreachable_array)? {
        return Err(Error::new(ErrorKind::InvalidArgument, "the pointers were changed, and no longer fit the entries"));
    }
    let mut rest = &all[..];
    while let [first, _, ..] = *rest {
        let lines = (rest.partition_point(|&pointer| (pointer - first) as usize <= BAND) - 1).clamp(1, BAND);
        let pointers: Vec<_> = rest[..=lines].iter().map(|pointer| (pointer - first) as usize).collect();
        let (mut indices, mut values) = (zeroed::<u32>(pointers[lines] as u64)?, zeroed(pointers[lines] as u64)?);
        arrays.indices.get_region(env, first, bytemuck::cast_slice_mut(&mut indices)).map_err(unreachable_array)?;
        arrays.values.get_region(env, first, &mut values).map_err(unreachable_array)?;
        take(&CsrArray::from_parts(lines as u64, length, pointers, indices, values)?.into_lines())?;
        rest = &rest[lines..];
    }
    Ok(())
}

#[allow(clippy::too_many_arguments, reason = "they are those of the Java method")]
pub(crate) fn write_lines(
    env: &mut Env,
    handle: Handle,
    path: JByteArray,
    rows: i64,
    cols: i64,
    by_columns: bool,
    lines: JavaLines,
    options: Options,
) -> Result<()> {
    let (arrays, options, shape) = (lines.arrays(env)?, options.get(env)?, [rows as u64, cols as u64]);
    let (order, by_lines) = if by_columns { (Order::Columns, [shape[1], shape[0]]) } else { (Order::Rows, shape) };
    change_calling_java(env, &handle, &path, |env, writer, path| {
        Ok(writer.write_lines(path, shape, order, &options, &mut |take| give_bands(env, &arrays, by_lines, take))?)
    })
}

pub(crate) fn write_matrix(
    env: &mut Env,
    handle: Handle,
    path: JByteArray,
    matrix: Handle,
    options: Options,
    threads: i32,
    listener: Listener,
) -> Result<()> {
    let (matrix, options) = (matrix.get::<Matrix>(env)?, options.get(env)?);
    change_calling_java(env, &handle, &path, |env, writer, path| {
        listener.watch(env, threads, |reading| writer.write_matrix(path, &matrix.with_options(reading), &options))
    })
}
