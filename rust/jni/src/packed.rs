//! Packed arrays, which stay usable after their file is closed. Java has checked every index and length.

use h5matrix::internal::zeroed;
use h5matrix::{ElementType, Matrix, PackedArray, engine};
use jni::Env;
use jni::objects::JDoubleArray;

use crate::codec::Reply;
use crate::failure::{Result, invalid};
use crate::handles::{self, Handle};
use crate::options::pack_options;
use crate::progress::Listener;
use crate::view::JavaView;
use crate::wire::{OpenedPacked, PackSetting};

pub(crate) fn read_packed(
    env: &mut Env,
    handle: Handle,
    settings: Vec<PackSetting>,
    threads: u32,
    listener: Listener,
) -> Result<Reply<OpenedPacked>> {
    let (matrix, packing) = (handle.get::<Matrix>(env)?, pack_options(settings));
    let packed = listener.watch(env, threads, |options| matrix.with_options(options).read_packed_with(&packing))?;
    let (rows, cols, non_zeros, byte_size) = (packed.rows(), packed.cols(), packed.non_zeros(), packed.byte_size());
    let id = handles::add(packed);
    Ok(Reply::from(OpenedPacked { id, rows, cols, non_zeros, byte_size }).owning(id))
}

pub(crate) fn packed_cell(env: &mut Env, handle: Handle, row: u64, col: u64) -> Result<f64> {
    Ok(handle.get::<PackedArray>(env)?.get(row, col)?)
}

pub(crate) fn packed_tile(env: &mut Env, handle: Handle, row: u64, col: u64, target: JavaView) -> Result<u64> {
    let (packed, view) = (handle.get::<PackedArray>(env)?, target.get(env)?);
    if view.kind != ElementType::Float64 {
        return Err(invalid("a tile needs a view of doubles"));
    }
    let [rows, cols] = view.shape;
    Ok(engine::read_tile(&packed, row..row + rows, col..col + cols, view.order, &view)?)
}

/// Both vectors are copied, since no array may be pinned while the product runs.
pub(crate) fn packed_product(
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
