//! Copies cells to and from the Java arrays of a view.
//!
//! Each JNI call waits until its stores have reached memory, which makes many short copies to scattered places slow.
//! So those are collected, and Java copies them to their places with one call.

use bytemuck::Pod;
use h5matrix::engine::{OriginPort, Port};
use jni::objects::{JIntArray, JObject, JObjectArray, JPrimitiveArray, TypeArray};
use jni::refs::Reference;
use jni::signature::{Primitive, ReturnType};
use jni::{Env, JValue};

use super::{Access, Form, Stretch, View};
use crate::java::{java, unreachable_array};

/// Stretches of up to this many cells are collected.
const SHORT_STRETCH: usize = 64;
/// This many are copied one by one first, so that a small read allocates nothing on the Java heap.
const FIRST_STRETCHES: usize = 256;
const MOST_STRETCHES: usize = 1024;
const MOST_CELLS: usize = 8192;

pub(super) struct InArrays<'a, 'l, T: TypeArray> {
    view: &'a View,
    env: &'a mut Env<'l>,
    short_stretches: usize,
    /// The collected cells, and three numbers for each stretch, as `Callbacks.scatter` takes them.
    cells: Vec<T>,
    places: Vec<i32>,
    /// The Java arrays through which those two are handed over, once they are allocated.
    carriers: Option<(JPrimitiveArray<'l, T>, JIntArray<'l>)>,
}

impl<'a, 'l, T: TypeArray + Pod> InArrays<'a, 'l, T> {
    /// `T` must be the view's primitive type.
    pub(super) fn run(
        view: &'a View,
        env: &'a mut Env<'l>,
        work: impl FnOnce(&mut dyn Access) -> h5matrix::Result<()>,
    ) -> h5matrix::Result<()> {
        let mut port = Self { view, env, short_stretches: 0, cells: Vec::new(), places: Vec::new(), carriers: None };
        let outcome = work(&mut port).and_then(|()| port.scatter().map_err(unreachable_array));
        if let Some((cells, places)) = port.carriers {
            port.env.delete_local_ref(cells);
            port.env.delete_local_ref(places);
        }
        outcome
    }

    /// Calls `copy` with the array that holds a stretch. The JVM checks the bounds once more.
    fn with_array(
        &mut self,
        stretch: &Stretch,
        copy: impl FnOnce(&Env, &JPrimitiveArray<T>) -> jni::errors::Result<()>,
    ) -> jni::errors::Result<()> {
        let (env, view) = (&mut *self.env, self.view);
        let row = match view.form {
            Form::Arrays => {
                // SAFETY: `ViewClasses::check` has seen an array of arrays. The wrapper does not own it.
                let arrays = unsafe { JObjectArray::<JObject>::from_raw(env, view.storage.as_raw()) };
                Some(arrays.get_element(env, stretch.run)?)
            }
            Form::Array | Form::Buffer { .. } => None,
        };
        let raw = row.as_ref().map_or(view.storage.as_raw(), |row| row.as_raw());
        // SAFETY: the reference is live, and `ViewClasses::check` has seen that the array holds the view's primitive
        // type, which is `T`. The wrapper does not own the reference.
        let outcome = copy(env, &unsafe { JPrimitiveArray::from_raw(env, raw) });
        if let Some(row) = row {
            env.delete_local_ref(row);
        }
        outcome
    }

    fn put_stretch(&mut self, stretch: &Stretch, cells: &[T]) -> jni::errors::Result<()> {
        if stretch.length <= SHORT_STRETCH {
            self.short_stretches += 1;
            if self.short_stretches == FIRST_STRETCHES {
                self.allocate_carriers();
            }
        }
        if stretch.length > SHORT_STRETCH || self.carriers.is_none() {
            return self.with_array(stretch, |env, array| array.set_region(env, stretch.index as i32, cells));
        }
        if self.places.len() == 3 * MOST_STRETCHES || self.cells.len() + cells.len() > MOST_CELLS {
            self.scatter()?;
        }
        let array = if matches!(self.view.form, Form::Arrays) { stretch.run as i32 } else { -1 };
        self.places.extend([array, stretch.index as i32, stretch.length as i32]);
        self.cells.extend_from_slice(cells);
        Ok(())
    }

    /// If the heap has no room for them, the read goes on without.
    fn allocate_carriers(&mut self) {
        let cells = JPrimitiveArray::new(self.env, MOST_CELLS);
        self.carriers = cells.and_then(|cells| Ok((cells, JIntArray::new(self.env, 3 * MOST_STRETCHES)?))).ok();
        self.env.exception_clear();
    }

    fn scatter(&mut self) -> jni::errors::Result<()> {
        let Some((cells, places)) = self.carriers.as_ref().filter(|_| !self.places.is_empty()) else { return Ok(()) };
        cells.set_region(self.env, 0, &self.cells)?;
        places.set_region(self.env, 0, &self.places)?;
        let count = JValue::Int(self.places.len() as i32);
        let arguments = [JValue::Object(cells), JValue::Object(places), count, JValue::Object(&self.view.storage)];
        let (arguments, void) = (arguments.map(|value| value.as_jni()), ReturnType::Primitive(Primitive::Void));
        // SAFETY: the method was looked up in this class with the signature (Object, int[], int, Object)void.
        unsafe { self.env.call_static_method_unchecked(&java().callbacks, java().scatter, void, &arguments) }?;
        self.cells.clear();
        self.places.clear();
        Ok(())
    }
}

impl<T: TypeArray + Pod> Port for InArrays<'_, '_, T> {
    fn put(&mut self, offset: u64, cells: &[u8]) -> h5matrix::Result<()> {
        let cells: &[T] = bytemuck::cast_slice(cells);
        let mut stretches = self.view.stretches(offset, cells.len());
        let outcome =
            stretches.try_for_each(|stretch| self.put_stretch(&stretch, &cells[stretch.done..][..stretch.length]));
        outcome.map_err(unreachable_array)
    }
}

impl<T: TypeArray + Pod> OriginPort for InArrays<'_, '_, T> {
    fn get(&mut self, offset: u64, cells: &mut [u8]) -> h5matrix::Result<()> {
        let cells: &mut [T] = bytemuck::cast_slice_mut(cells);
        let outcome = self.view.stretches(offset, cells.len()).try_for_each(|stretch| {
            let cells = &mut cells[stretch.done..][..stretch.length];
            self.with_array(&stretch, |env, array| array.get_region(env, stretch.index as i32, cells))
        });
        outcome.map_err(unreachable_array)
    }
}
