//! The blocks of neighbouring columns in one band of rows, in one allocation.

use super::block::{PackedBlock, widen};
use super::encoder::Encoder;
use crate::error::Result;
use crate::storage::memory::{reserve, too_large};

/// The offset of each block and of the end, in four bytes each, and then the blocks. A strip of zeros is empty.
#[derive(Default)]
pub(super) struct Strip(Box<[u8]>);

impl Strip {
    /// Also gives the count of non-zeros. The strip grows in `buffer`, and then takes just the memory that it needs.
    pub(super) fn encode<'a>(
        columns: impl ExactSizeIterator<Item = &'a [f64]>,
        encoder: &mut Encoder,
        buffer: &mut Vec<u8>,
    ) -> Result<(Self, u64)> {
        let (width, mut non_zeros) = (columns.len(), 0);
        let table_size = 4 * (width + 1);
        buffer.clear();
        reserve(buffer, table_size as u64)?;
        buffer.resize(table_size, 0);
        // The limits on the cells of a strip and on the rows of a block keep offsets far below 2^32.
        let mark = |buffer: &mut Vec<u8>, column: usize| {
            let offset = buffer.len() as u32;
            buffer.as_chunks_mut().0[column] = offset.to_le_bytes();
        };
        for (column, cells) in columns.enumerate() {
            mark(buffer, column);
            non_zeros += encoder.encode(cells, buffer)? as u64;
        }
        mark(buffer, width);

        let mut bytes = Vec::new();
        if buffer.len() > table_size {
            bytes.try_reserve_exact(buffer.len()).map_err(|_| too_large(buffer.len() as u64, 1))?;
            bytes.extend_from_slice(buffer);
        }
        Ok((Self(bytes.into()), non_zeros))
    }

    #[inline]
    pub(super) fn block(&self, column: usize, height: usize) -> PackedBlock<'_> {
        let offset = |column: usize| widen(self.0.as_chunks::<4>().0[column]) as usize;
        PackedBlock::new(if self.0.is_empty() { &[] } else { &self.0[offset(column)..offset(column + 1)] }, height)
    }

    pub(super) fn heap_size(&self) -> usize {
        self.0.len()
    }
}
