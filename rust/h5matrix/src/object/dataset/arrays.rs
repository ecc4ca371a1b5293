//! Reads a dataset's numbers into ndarrays.

use ndarray::{Array, ArrayViewMut, Dimension, IxDyn};

use super::slab::Taken;
use super::{Dataset, Slab, numbers_in};
use crate::element::Element;
use crate::error::{Result, ensure, error};
use crate::format::element_count;
use crate::pipeline::Memory;
use crate::storage::memory::zeroed;

/// An array of zeros in row order, unless it has another rank than `D` or does not fit in memory.
pub(crate) fn zeroed_array<T: Element, D: Dimension>(shape: &[u64]) -> Result<Array<T, D>> {
    let rank = D::NDIM.unwrap_or(shape.len());
    ensure!(rank == shape.len(), InvalidArgument, "the shape is {shape:?}, which an array of rank {rank} cannot hold");
    let too_large = || error!(TooLarge, "an array of the shape {shape:?} does not fit in memory");
    let mut dim = D::zeros(rank);
    for (axis, &extent) in shape.iter().enumerate() {
        dim[axis] = extent.try_into().map_err(|_| too_large())?;
    }
    Array::from_shape_vec(dim, zeroed(element_count(shape).ok_or_else(too_large)?)?).map_err(|_| too_large())
}

impl Dataset {
    /// Reads every element as `T`, under the [rules of conversion](Element). `D` is the dataset's rank, or
    /// [`IxDyn`](type@ndarray::IxDyn) for any.
    ///
    /// Elements that are arrays of numbers add their axes to the result, and complex numbers one of length 2.
    pub fn read<T: Element, D: Dimension>(&self) -> Result<Array<T, D>> {
        self.read_slice(())
    }

    /// Reads a [`Slab`]. Only the chunks that it touches are read.
    ///
    /// The numbers of a netCDF variable are neither masked nor scaled. [`File::variable`](crate::File::variable) gives its
    /// values.
    pub fn read_slice<T: Element, D: Dimension>(&self, slab: impl Into<Slab>) -> Result<Array<T, D>> {
        let read = || {
            let (taken, shape) = self.resolve(&slab.into())?;
            let mut array = zeroed_array::<T, D>(&shape)?;
            self.read_view(&taken, array.view_mut().into_dyn(), true).map(|()| array)
        };
        read().map_err(|error| self.blame(error))
    }

    /// Reads every element into a view of the same shape, in any memory order. After an error, a part of the
    /// view may have been written.
    pub fn read_into<T: Element, D: Dimension>(&self, view: ArrayViewMut<'_, T, D>) -> Result<()> {
        self.read_slice_into((), view)
    }

    /// Reads a [`Slab`] into a view of its shape, in any memory order.
    pub fn read_slice_into<T: Element, D: Dimension>(
        &self,
        slab: impl Into<Slab>,
        mut view: ArrayViewMut<'_, T, D>,
    ) -> Result<()> {
        let read = || {
            let (taken, shape) = self.resolve(&slab.into())?;
            let fits = view.shape().iter().map(|&extent| extent as u64).eq(shape.iter().copied());
            ensure!(fits, InvalidArgument, "the shape is {shape:?}, but the view's is {:?}", view.shape());
            if self.datatype().number().is_some() || view.is_standard_layout() {
                return self.read_view(&taken, view.into_dyn(), false);
            }
            // The numbers of one element can only be delivered side by side.
            let mut array = zeroed_array::<T, IxDyn>(&shape)?;
            self.read_view(&taken, array.view_mut(), true).map(|()| view.assign(&array))
        };
        read().map_err(|error| self.blame(error))
    }

    fn read_view<T: Element>(
        &self,
        taken: &[Taken],
        mut view: ArrayViewMut<'_, T, IxDyn>,
        is_zeroed: bool,
    ) -> Result<()> {
        let repeat = numbers_in(self.datatype())?.1.iter().product::<u64>() as usize;
        let strides = Vec::from_iter(view.strides().iter().map(|&stride| stride as i64 / repeat as i64));
        // SAFETY: a conversion to `T::TYPE` gives valid values of `T`, and the read gets the view's shape and strides.
        // Where an element is several numbers, the view is in standard layout, so they lie side by side.
        let (memory, origin) = unsafe { Memory::of_view(&mut view, repeat) };
        self.read_numbers(taken, T::TYPE, origin, &strides, &memory.zeroed(is_zeroed))
    }
}
