//! A Java `DenseView` as the destination of a read and the origin of a write.
//!
//! No array is ever pinned, since that stalls the garbage collector for all threads. Cells are copied with JNI's
//! calls for regions of an array.

mod arrays;

use std::{ptr, slice};

use h5matrix::ElementType;
use h5matrix::engine::{Destination, Order, Origin, OriginPort, Port};
use jni::ids::JFieldID;
use jni::objects::{JByteArray, JByteBuffer, JClass, JObject};
use jni::refs::Global;
use jni::signature::JavaType;
use jni::strings::JNIString;
use jni::{Env, jni_sig, jni_str};

use self::arrays::InArrays;
use crate::codec::{Decoder, unlisted};
use crate::failure::{Failure, Result};
use crate::java::{attached, java};
use crate::wire::{Storage, ViewLayout};

/// The primitive types of Java that a view can hold.
#[derive(Clone, Copy, PartialEq)]
enum Primitive {
    Double,
    Float,
    Int,
    Long,
    Short,
    Byte,
}

impl Primitive {
    const ALL: [Self; 6] = [Self::Double, Self::Float, Self::Int, Self::Long, Self::Short, Self::Byte];

    /// The primitive has the size of the element type. Java has no unsigned ones, so a signed one holds their bits.
    fn holding(kind: ElementType) -> Option<Self> {
        use ElementType::*;
        match kind {
            Float64 => Some(Self::Double),
            Float32 => Some(Self::Float),
            Int32 | UInt32 => Some(Self::Int),
            Int64 | UInt64 => Some(Self::Long),
            Int16 | UInt16 => Some(Self::Short),
            Int8 | UInt8 => Some(Self::Byte),
            Bool => None,
            #[allow(unreachable_patterns)]
            _ => unlisted(),
        }
    }

    /// The JNI name of the class that such storage has.
    fn class_name(self, storage: Storage) -> String {
        let (descriptor, name) = match self {
            Self::Double => ('D', "Double"),
            Self::Float => ('F', "Float"),
            Self::Int => ('I', "Int"),
            Self::Long => ('J', "Long"),
            Self::Short => ('S', "Short"),
            Self::Byte => ('B', "Byte"),
        };
        match storage {
            Storage::Array => format!("[{descriptor}"),
            Storage::Arrays => format!("[[{descriptor}"),
            Storage::Buffer => format!("java/nio/{name}Buffer"),
        }
    }
}

/// The fields of a `DenseView`, and the classes that its storage can have.
pub(crate) struct ViewClasses {
    storage: JFieldID,
    layout: JFieldID,
    classes: Vec<(Primitive, Storage, Global<JClass<'static>>)>,
}

impl ViewClasses {
    pub(crate) fn find(env: &mut Env) -> jni::errors::Result<Self> {
        let mut classes = Vec::new();
        for primitive in Primitive::ALL {
            for storage in [Storage::Array, Storage::Arrays, Storage::Buffer] {
                let class = env.find_class(JNIString::new(primitive.class_name(storage)))?;
                classes.push((primitive, storage, env.new_global_ref(&class)?));
                env.delete_local_ref(class);
            }
        }
        let view = env.find_class(jni_str!("io/h5matrix/DenseView"))?;
        let storage = env.get_field_id(&view, jni_str!("storage"), jni_sig!("Ljava/lang/Object;"))?;
        Ok(Self { storage, layout: env.get_field_id(&view, jni_str!("layout"), jni_sig!("[B"))?, classes })
    }

    /// The primitive type in `storage`. It must be the one that the layout states, or copies would corrupt the heap.
    fn check(&self, env: &mut Env, storage: &JObject, layout: &ViewLayout) -> Result<Primitive> {
        let stated = (Primitive::holding(layout.element_type), layout.storage);
        match self.classes.iter().find(|&&(primitive, form, _)| (Some(primitive), form) == stated) {
            Some((primitive, _, class)) if !storage.is_null() && env.is_instance_of(storage, class)? => Ok(*primitive),
            Some(_) | None => Err(Failure::Bug(format!("the storage of a view does not hold {}", layout.element_type))),
        }
    }
}

#[derive(Clone, Copy)]
enum Form {
    Array,
    /// One run in each array.
    Arrays,
    Buffer {
        address: *mut u8,
        capacity: usize,
    },
}

/// Cells lie in runs of `run` cells, the first at `offset`, and in one array or buffer `stride` apart.
pub(crate) struct View {
    pub(crate) kind: ElementType,
    pub(crate) shape: [u64; 2],
    pub(crate) order: Order,
    /// Whether the storage is new, and so holds zeros.
    pub(crate) is_zeroed: bool,
    storage: Global<JObject<'static>>,
    primitive: Primitive,
    form: Form,
    offset: u64,
    run: u64,
    stride: u64,
}

// SAFETY: the only part that is not `Sync` is a direct buffer's address. The global reference keeps that memory
// alive. It is written only through the ports of `Destination::attach`, whose caller promises that they share no cell.
unsafe impl Sync for View {}

/// An `io.h5matrix.DenseView`.
#[repr(transparent)]
pub(crate) struct JavaView<'l>(pub(crate) JObject<'l>);

impl JavaView<'_> {
    pub(crate) fn get(&self, env: &mut Env) -> Result<View> {
        let views = &java().views;
        // SAFETY: the object is a DenseView, and these are its fields of the types `Object` and `byte[]`. The array
        // takes over the local reference.
        let (storage, layout) = unsafe {
            let storage = env.get_field_unchecked(&self.0, views.storage, JavaType::Object)?.l()?;
            let layout = env.get_field_unchecked(&self.0, views.layout, JavaType::Array)?.l()?;
            (storage, JByteArray::from_raw(env, layout.into_raw()))
        };
        let layout: ViewLayout = Decoder::receive(env, &layout)?.next()?;
        let primitive = views.check(env, &storage, &layout)?;
        let form = match layout.storage {
            Storage::Array => Form::Array,
            Storage::Arrays => Form::Arrays,
            Storage::Buffer if layout.rows == 0 || layout.cols == 0 => {
                Form::Buffer { address: ptr::dangling_mut(), capacity: 0 }
            }
            Storage::Buffer => {
                // SAFETY: these two JNI functions take any direct `java.nio.Buffer`, and the cast serves only them.
                let buffer = unsafe { env.as_cast_unchecked::<JByteBuffer>(&storage) };
                let (address, capacity) =
                    (env.get_direct_buffer_address(&buffer)?, env.get_direct_buffer_capacity(&buffer)?);
                Form::Buffer { address, capacity }
            }
        };
        Ok(View {
            kind: layout.element_type,
            shape: [layout.rows, layout.cols],
            order: if layout.by_columns { Order::Columns } else { Order::Rows },
            is_zeroed: false,
            storage: env.new_global_ref(storage)?,
            primitive,
            form,
            offset: layout.offset,
            run: layout.run,
            stride: layout.stride,
        })
    }
}

impl View {
    /// Splits `count` cells from `first` on at the ends of runs.
    fn stretches(&self, first: u64, count: usize) -> impl Iterator<Item = Stretch> {
        let mut done = 0;
        std::iter::from_fn(move || {
            let cell = (done < count).then_some(first + done as u64)?;
            let (run, within) = (cell / self.run, cell % self.run);
            let length = (self.run - within).min((count - done) as u64) as usize;
            done += length;
            let index = (self.offset + run * self.stride + within) as usize;
            Some(Stretch { run: run as usize, index, done: done - length, length })
        })
    }

    /// The address of a stretch, if the storage is a buffer.
    fn address(&self, stretch: &Stretch) -> Option<*mut u8> {
        let Form::Buffer { address, capacity } = self.form else { return None };
        assert!(stretch.index <= capacity && stretch.length <= capacity - stretch.index, "cells outside the buffer");
        Some(address.wrapping_add(stretch.index * self.kind.size()))
    }

    /// The memory of these cells, if they lie together in a buffer and are aligned.
    fn window(&self, first: u64, count: usize) -> Option<*mut [u8]> {
        let stretch = self.stretches(first, count).next().filter(|stretch| stretch.length == count)?;
        let address = self.address(&stretch).filter(|address| address.addr() % self.kind.size() == 0)?;
        Some(ptr::slice_from_raw_parts_mut(address, count * self.kind.size()))
    }

    /// If the JVM refuses to attach a thread of the pool, as it may when memory is short, the others do the work.
    fn with_access(&self, work: impl FnOnce(&mut dyn Access) -> h5matrix::Result<()>) -> h5matrix::Result<()> {
        if let Form::Buffer { .. } = self.form {
            return work(&mut InBuffer(self));
        }
        let outcome = attached(|env| match self.primitive {
            Primitive::Double => InArrays::<f64>::run(self, env, work),
            Primitive::Float => InArrays::<f32>::run(self, env, work),
            Primitive::Int => InArrays::<i32>::run(self, env, work),
            Primitive::Long => InArrays::<i64>::run(self, env, work),
            Primitive::Short => InArrays::<i16>::run(self, env, work),
            Primitive::Byte => InArrays::<i8>::run(self, env, work),
        });
        outcome.unwrap_or(Ok(()))
    }
}

/// Cells that lie together: `length` of them from `index` on, after `done` others of the same request.
struct Stretch {
    run: usize,
    index: usize,
    done: usize,
    length: usize,
}

trait Access: Port + OriginPort {}

impl<T: Port + OriginPort> Access for T {}

impl Destination for View {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> h5matrix::Result<()>) -> h5matrix::Result<()> {
        self.with_access(|access| work(access))
    }

    fn is_zeroed(&self) -> bool {
        self.is_zeroed
    }
}

impl Origin for View {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn OriginPort) -> h5matrix::Result<()>) -> h5matrix::Result<()> {
        self.with_access(|access| work(access))
    }
}

struct InBuffer<'v>(&'v View);

impl InBuffer<'_> {
    /// Each stretch's memory, with its place among the bytes of the request.
    fn parts(&self, first: u64, bytes: usize) -> impl Iterator<Item = (*mut u8, std::ops::Range<usize>)> {
        let size = self.0.kind.size();
        self.0.stretches(first, bytes / size).filter_map(move |stretch| {
            Some((self.0.address(&stretch)?, stretch.done * size..(stretch.done + stretch.length) * size))
        })
    }
}

impl Port for InBuffer<'_> {
    fn put(&mut self, offset: u64, cells: &[u8]) -> h5matrix::Result<()> {
        for (address, part) in self.parts(offset, cells.len()) {
            // SAFETY: `View::address` has checked that the stretch lies in the buffer, and Java that the buffer is
            // writable. No other port is given these cells, by the contract of `Destination::attach`.
            unsafe { slice::from_raw_parts_mut(address, part.len()) }.copy_from_slice(&cells[part]);
        }
        Ok(())
    }

    fn window(&mut self, offset: u64, count: usize) -> Option<&mut [u8]> {
        // SAFETY: as in `put`.
        self.0.window(offset, count).map(|window| unsafe { &mut *window })
    }
}

impl OriginPort for InBuffer<'_> {
    fn get(&mut self, offset: u64, cells: &mut [u8]) -> h5matrix::Result<()> {
        for (address, part) in self.parts(offset, cells.len()) {
            // SAFETY: `View::address` has checked that the stretch lies in the buffer, which the write only reads.
            cells[part.clone()].copy_from_slice(unsafe { slice::from_raw_parts(address, part.len()) });
        }
        Ok(())
    }

    fn window(&mut self, offset: u64, count: usize) -> Option<&[u8]> {
        // SAFETY: as in `get`.
        self.0.window(offset, count).map(|window| unsafe { &*window })
    }
}
