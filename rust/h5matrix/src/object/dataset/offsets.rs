//! Where single elements lie in their file.

use super::{Dataset, Layout};
use crate::error::Result;
use crate::format::chunk_index::{Wanted, grid};
use crate::format::data_layout::DataLayout;
use crate::format::row_strides;

impl Dataset {
    /// The byte offset of each element, counted in row order, or of its chunk. There is none for an element that
    /// was never written, lies outside the dataset, or is kept in a header or in another file.
    pub(crate) fn offsets_of(&self, elements: &[u64]) -> Result<Vec<Option<u64>>> {
        if let Some((arrays, folded)) = self.folded().zip(self.indirect_source()) {
            return arrays.offsets_of(&Vec::from_iter(elements.iter().map(|number| number / folded.entries)));
        }
        let (stored, file, count) = (&*self.stored, self.container(), self.element_count());
        let in_file = |address: u64| file.range(address, 0).ok().map(|range| range.start);
        let each = |offset: &dyn Fn(u64) -> Option<u64>| {
            elements.iter().map(|&element| Some(element).filter(|&element| element < count).and_then(offset)).collect()
        };
        match stored.layout {
            DataLayout::Contiguous { address: Some(address), .. } if self.layout() == Layout::Contiguous => {
                let size = stored.datatype.size() as u64;
                Ok(each(&|element| in_file(address.checked_add(element.checked_mul(size)?)?)))
            }
            DataLayout::Chunked(ref layout) if count > 0 => {
                let (shape, axes) = (self.shape(), 0..layout.shape.len());
                let (strides, grid_strides) = (row_strides(shape), row_strides(&grid(shape, &layout.shape)));
                let on_grid = |element: u64, axis: usize| element / strides[axis] % shape[axis] / layout.shape[axis];
                let along = |axis| elements.iter().map(|&element| on_grid(element, axis)).collect();
                let wanted = Wanted::new(axes.clone().map(along));
                let chunks = layout.find(file, &stored.space, !stored.filters.is_empty(), &wanted);
                let chunks = chunks.map_err(|error| self.blame(error))?;
                Ok(each(&|element| {
                    let number: u64 = axes.clone().map(|axis| on_grid(element, axis) * grid_strides[axis]).sum();
                    in_file(chunks[chunks.binary_search_by_key(&number, |chunk| chunk.number).ok()?].address)
                }))
            }
            _ => Ok(vec![None; elements.len()]),
        }
    }
}
