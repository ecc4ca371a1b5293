//! Reads a slab of numbers into a [`Destination`]. The reads into ndarrays and the engine API both end here.

use super::slab::Taken;
use super::{Dataset, Slab, not_numeric};
use crate::element::{Conversion, ElementType, Field, NumberLayout};
use crate::error::{Result, ensure, error};
use crate::format::datatype::{Datatype, TypeClass};
use crate::format::element_count;
use crate::pipeline::{Axis, Destination, Order, Port, Request};

/// The numbers in one element, and the axes that they form: none for a plain number.
pub(in crate::object) fn numbers_in(datatype: &Datatype) -> Result<(NumberLayout, Vec<u64>)> {
    let (mut inner, mut axes) = (datatype, Vec::new());
    loop {
        let (base, shape) = match inner.type_class() {
            TypeClass::Array { base, shape } => (base, &shape[..]),
            TypeClass::Complex(base) => (base, &[2][..]),
            _ => return inner.number().map(|number| (number, axes)).ok_or_else(|| not_numeric(datatype)),
        };
        let is_packed = shape.iter().product::<u64>() as usize * base.size() == inner.size();
        ensure!(is_packed, Unsupported, "the padding in {datatype} is not supported");
        axes.extend(shape);
        inner = base;
    }
}

impl Dataset {
    /// The shape that [`Dataset::read_slice`] would give.
    pub fn shape_of(&self, slab: impl Into<Slab>) -> Result<Vec<u64>> {
        self.resolve(&slab.into()).map(|(_, shape)| shape).map_err(|error| self.blame(error))
    }

    /// What the slab takes from each axis, and the shape of the result, with the axes within an element last.
    pub(super) fn resolve(&self, slab: &Slab) -> Result<(Vec<Taken>, Vec<u64>)> {
        let (taken, mut shape) = slab.resolve(if self.is_null() { &[0] } else { self.shape() })?;
        shape.extend(numbers_in(self.datatype())?.1);
        Ok((taken, shape))
    }

    /// Each element goes to one cell of `destination`, even if it holds several numbers. `origin` is the cell of the
    /// result's first element, and `strides` are the distances between neighbours along each axis of the result.
    pub(super) fn read_numbers(
        &self,
        taken: &[Taken],
        kind: ElementType,
        mut origin: i64,
        strides: &[i64],
        destination: &dyn Destination,
    ) -> Result<()> {
        let (number, inner_axes) = numbers_in(self.datatype())?;
        let (conversion, repeat) = (Conversion::new(number, kind)?, inner_axes.iter().product::<u64>() as usize);
        self.warn_if_unscaled();
        let mut axes = Vec::with_capacity(taken.len());
        for Taken { picks, result_axis, is_reversed } in taken {
            let stride = result_axis.map_or(0, |axis| strides[axis]);
            origin += if *is_reversed { stride * (picks.len() as i64 - 1) } else { 0 };
            axes.push(Axis::new(1, picks, if *is_reversed { -stride } else { stride }));
        }
        let transform = &Field { element_size: self.datatype().size(), offset: 0, repeat, inner: &conversion };
        self.run(&Request { axes: &axes, transform, destination, origin, counts: None, options: &self.options })
            .map(drop)
    }

    /// Fills the first cells of `destination`, one for each number.
    pub(crate) fn read_slab_to(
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
            if count == 0 {
                return Ok(());
            }
            let inner_axes = numbers_in(self.datatype())?.1;
            let (rows, repeat) = (shape.first().copied().unwrap_or(1), inner_axes.iter().product::<u64>());
            let outer = &shape[..shape.len() - inner_axes.len()];
            if repeat == 1 {
                return self.read_numbers(&taken, kind, 0, &order.matrix_strides(outer), destination);
            }
            let spread = Spread { inner: destination, repeat, size: kind.size(), shape: [rows, count / rows], order };
            self.read_numbers(&taken, kind, 0, &Order::Rows.strides(outer), &spread)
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
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        let Self { inner, repeat, size, shape, order } = *self;
        // SAFETY: the caller's ports share no element, and each number of each element has a cell of its own.
        unsafe { inner.attach(&mut |inner| work(&mut Spread { inner, repeat, size, shape, order })) }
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
