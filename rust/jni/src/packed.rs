//! Packed arrays. They stand alone, so they outlive their file. Java has checked every index and length.

use h5matrix::internal::zeroed;
use h5matrix::{ElementType, Matrix, PackOptions, PackedArray, engine};
use jni::Env;
use jni::objects::{JDoubleArray, JLongArray, JObject};

use crate::failure::{Result, invalid};
use crate::handles::{self, Handle};
use crate::java::long_array;
use crate::progress::Listener;
use crate::view::View;

/// Gives the id, the rows, the columns, the non-zeros and the bytes. An option of 0 is the default.
pub(crate) fn read<'l>(
    env: &mut Env<'l>,
    handle: Handle,
    scratch_bytes: i64,
    max_block_rows: i64,
    threads: i32,
    listener: Listener,
) -> Result<JLongArray<'l>> {
    let (matrix, mut packing) = (handle.get::<Matrix>(env)?, PackOptions::default());
    if scratch_bytes > 0 {
        packing = packing.scratch_bytes(scratch_bytes as u64);
    }
    if max_block_rows > 0 {
        packing = packing.max_block_rows(max_block_rows as u64);
    }
    let packed = listener.watch(env, threads, |options| matrix.with_options(options).read_packed_with(&packing))?;
    let facts = [0, packed.rows(), packed.cols(), packed.non_zeros(), packed.byte_size()];
    // The array comes first, so that a full heap cannot leave the cells without an owner.
    let answer = long_array(env, bytemuck::cast_slice(&facts))?;
    answer.set_region(env, 0, &[handles::add(packed)])?;
    Ok(answer)
}

pub(crate) fn cell(env: &mut Env, handle: Handle, row: i64, col: i64) -> Result<f64> {
    Ok(handle.get::<PackedArray>(env)?.get(row as u64, col as u64)?)
}

pub(crate) fn tile(
    env: &mut Env,
    handle: Handle,
    row: i64,
    col: i64,
    storage: JObject,
    layout: JLongArray,
) -> Result<i64> {
    let (packed, view) = (handle.get::<PackedArray>(env)?, View::new(env, &storage, &layout)?);
    if view.kind != ElementType::Float64 {
        return Err(invalid("a tile needs a view of doubles"));
    }
    let (row, col, [rows, cols]) = (row as u64, col as u64, view.shape);
    Ok(engine::read_tile(&packed, row..row + rows, col..col + cols, view.order, &view)? as i64)
}

/// Both vectors are copied, since no array may be pinned while the product runs.
pub(crate) fn product(
    env: &mut Env,
    handle: Handle,
    x: JDoubleArray,
    out: JDoubleArray,
    from_left: bool,
) -> Result<()> {
    let packed = handle.get::<PackedArray>(env)?;
    let (mut factors, mut sums) = (zeroed(x.len(env)? as u64)?, zeroed(out.len(env)? as u64)?);
    x.get_region(env, 0, &mut factors)?;
    if from_left { packed.vec_mul(&factors, &mut sums) } else { packed.mul_vec(&factors, &mut sums) }?;
    Ok(out.set_region(env, 0, &sums)?)
}
