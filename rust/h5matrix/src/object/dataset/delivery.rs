//! Reads a slab of numbers into a [`Destination`] that is not this process's to borrow, such as a Java array.

use super::arrays::numbers_in;
use super::slab::Taken;
use super::{Dataset, Slab};
use crate::element::{Conversion, ElementType, Field};
use crate::error::{Result, error};
use crate::format::element_count;
use crate::pipeline::{Axis, Destination, Order, Port, Request};

impl Dataset {
    /// The shape that [`Dataset::read_slice`] would give.
    pub fn shape_of(&self, slab: impl Into<Slab>) -> Result<Vec<u64>> {
        self.resolve(&slab.into()).map(|(_, shape)| shape).map_err(|error| self.blame(error))
    }

    /// Fills the cells of `destination` from 0 on. `order` is that of the matrix whose rows are the first axis of
    /// the [result](Dataset::shape_of): the other axes stay in row order among themselves.
    #[doc(hidden)]
    pub fn read_slab_to(
        &self,
        slab: &Slab,
        kind: ElementType,
        order: Order,
        destination: &dyn Destination,
    ) -> Result<()> {
        let read = || {
            let (taken, shape) = self.resolve(slab)?;
            let count =
                element_count(&shape).ok_or_else(|| error!(TooLarge, "the shape {shape:?} has too many cells"))?;
            let (number, inner_axes) = numbers_in(self.datatype())?;
            let (conversion, repeat) = (Conversion::new(number, kind)?, inner_axes.iter().product::<u64>());
            if count == 0 {
                return Ok(());
            }
            let rows = shape.first().copied().unwrap_or(1);
            let outer = &shape[..shape.len() - inner_axes.len()];
            let mut strides = Order::Rows.strides(outer);
            if let (Order::Columns, 1, [first, others @ ..]) = (order, repeat, &mut strides[..]) {
                *first = 1;
                others.iter_mut().for_each(|stride| *stride *= rows as i64);
            }
            let (mut origin, mut axes) = (0, Vec::new());
            for Taken { picks, result_axis, is_reversed } in &taken {
                let stride = result_axis.map_or(0, |axis| strides[axis]);
                origin += if *is_reversed { stride * (picks.len() as i64 - 1) } else { 0 };
                axes.push(Axis::new(1, picks, if *is_reversed { -stride } else { stride }));
            }
            let spread = Spread { inner: destination, repeat, size: kind.size(), shape: [rows, count / rows], order };
            let element_size = self.datatype().size();
            self.run(&Request {
                axes: &axes,
                transform: &Field { element_size, offset: 0, repeat: repeat as usize, inner: &conversion },
                destination: if repeat == 1 { destination } else { &spread },
                origin,
                counts: None,
                options: &self.options,
            })
            .map(drop)
        };
        read().map_err(|error| self.blame(error))
    }
}

/// Takes elements of `repeat` numbers in row order, and gives each number a cell of a matrix.
#[derive(Clone, Copy)]
struct Spread<T> {
    inner: T,
    repeat: u64,
    size: usize,
    shape: [u64; 2],
    order: Order,
}

impl Destination for Spread<&dyn Destination> {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        let Self { inner, repeat, size, shape, order } = *self;
        inner.attach(&mut |inner| work(&mut Spread { inner, repeat, size, shape, order }))
    }

    fn is_zeroed(&self) -> bool {
        self.inner.is_zeroed()
    }
}

impl Port for Spread<&mut dyn Port> {
    fn put(&mut self, offset: u64, elements: &[u8]) -> Result<()> {
        let (first, [rows, cols]) = (offset * self.repeat, self.shape);
        if self.order == Order::Rows {
            return self.inner.put(first, elements);
        }
        let mut numbers = (first..).zip(elements.chunks_exact(self.size));
        numbers.try_for_each(|(cell, number)| self.inner.put(cell % cols * rows + cell / cols, number))
    }
}
