//! The three arrays of a Java `CsrArray` or `CscArray`, whose values are doubles or floats.

use h5matrix::{CsrArray, Element, ElementType};
use jni::objects::{JDoubleArray, JFloatArray, JIntArray, JObject};
use jni::{Env, jni_sig, jni_str};

use crate::failure::Result;

/// A type that the values can have. Each call checks the class of the array, and the JVM checks the bounds.
pub(crate) trait SparseValue: Element {
    fn count(env: &Env, array: &JObject) -> jni::errors::Result<usize>;

    fn get(env: &Env, array: &JObject, start: i32, values: &mut [Self]) -> jni::errors::Result<()>;

    fn set(env: &Env, array: &JObject, start: i32, values: &[Self]) -> jni::errors::Result<()>;
}

macro_rules! sparse_value {
    ($type:ty, $array:ty) => {
        impl SparseValue for $type {
            fn count(env: &Env, array: &JObject) -> jni::errors::Result<usize> {
                env.as_cast::<$array>(array)?.len(env)
            }

            fn get(env: &Env, array: &JObject, start: i32, values: &mut [Self]) -> jni::errors::Result<()> {
                env.as_cast::<$array>(array)?.get_region(env, start, values)
            }

            fn set(env: &Env, array: &JObject, start: i32, values: &[Self]) -> jni::errors::Result<()> {
                env.as_cast::<$array>(array)?.set_region(env, start, values)
            }
        }
    };
}
sparse_value!(f64, JDoubleArray);
sparse_value!(f32, JFloatArray);

/// Evaluates an expression with `$T` standing for `f32` if `$is_float`, and otherwise for `f64`.
macro_rules! with_value_type {
    ($is_float:expr, $T:ident => $body:expr) => {
        if $is_float {
            type $T = f32;
            $body
        } else {
            type $T = f64;
            $body
        }
    };
}
pub(crate) use with_value_type;

/// An `io.h5matrix.Lines`, or null.
#[derive(Default)]
#[repr(transparent)]
pub(crate) struct JavaLines<'l>(pub(crate) JObject<'l>);

/// The three arrays of a [`JavaLines`].
pub(crate) struct Arrays<'l> {
    pub(crate) pointers: JIntArray<'l>,
    pub(crate) indices: JIntArray<'l>,
    pub(crate) values: JObject<'l>,
    pub(crate) has_floats: bool,
}

impl JavaLines<'_> {
    pub(crate) fn arrays<'l>(&self, env: &mut Env<'l>) -> Result<Arrays<'l>> {
        let pointers = env.get_field(&self.0, jni_str!("pointers"), jni_sig!("[I"))?.l()?;
        let indices = env.get_field(&self.0, jni_str!("indices"), jni_sig!("[I"))?.l()?;
        let values = env.get_field(&self.0, jni_str!("values"), jni_sig!("Ljava/lang/Object;"))?.l()?;
        let has_floats = env.as_cast::<JFloatArray>(&values).is_ok();
        Ok(Arrays {
            pointers: env.cast_local::<JIntArray>(pointers)?,
            indices: env.cast_local::<JIntArray>(indices)?,
            values,
            has_floats,
        })
    }
}

impl<'l> JavaLines<'l> {
    /// Has Java allocate the arrays. Both numbers are within its limit.
    pub(crate) fn new<T: SparseValue>(env: &mut Env<'l>, lines: u64, entries: u64) -> Result<Self> {
        let arguments = [(lines as i32).into(), (entries as i32).into(), (T::TYPE == ElementType::Float32).into()];
        Ok(Self(env.new_object(jni_str!("io/h5matrix/Lines"), jni_sig!("(IIZ)V"), &arguments)?))
    }

    /// Copies a small array on this thread. Its shape and its entries are within Java's limits.
    pub(crate) fn copy_of<T: SparseValue>(env: &mut Env<'l>, csr: &CsrArray<T>) -> Result<Self> {
        let lines = Self::new::<T>(env, csr.rows(), csr.non_zeros())?;
        let arrays = lines.arrays(env)?;
        arrays.pointers.set_region(env, 0, &Vec::from_iter(csr.pointers().iter().map(|&pointer| pointer as i32)))?;
        arrays.indices.set_region(env, 0, bytemuck::cast_slice(csr.indices()))?;
        T::set(env, &arrays.values, 0, csr.values())?;
        Ok(lines)
    }
}
