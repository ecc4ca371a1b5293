//! Copies the storage of a dataset, a piece at a time.

use super::elements::{Carrier, Targets};
use super::plan::Plan;
use crate::error::{Result, bail, ensure};
use crate::filter::{self, Filter};
use crate::format::chunk_index::{Chunk, ChunkLayout, Wanted, grid, write_btree1};
use crate::format::data_layout::{self, DataLayout, LONGEST_COMPACT};
use crate::format::dataspace::Dataspace;
use crate::format::global_heap::HeapId;
use crate::format::object_header::{ObjectHeader, kind};
use crate::format::{Space, filter_pipeline};
use crate::storage::memory::zeroed;

const PIECE_BYTES: u64 = 1 << 20;

impl<T: Targets> Carrier<'_, T> {
    /// Gives the data layout message of the copy. `copy_mappings` sees to those of a virtual dataset.
    pub(super) fn storage(
        &mut self,
        header: &ObjectHeader,
        plan: &Plan,
        copy_mappings: impl FnOnce(&mut Self, HeapId) -> Result<HeapId>,
    ) -> Result<Vec<u8>> {
        let (file, sizes) = (self.file, self.output.sizes);
        let space = header
            .decode(file, kind::DATASPACE, "dataspace message", |cursor| Dataspace::decode(cursor, &file.limits))?;
        let layout = header.decode(file, kind::DATA_LAYOUT, "data layout message", DataLayout::decode)?;
        let (Some(space), Some(layout)) = (space, layout) else { bail!(Corrupt, "the dataset has no shape") };
        let [old_length, new_length] = [plan.from, plan.to].map(|size| space.count().saturating_mul(size as u64));
        let enough = |length: u64| {
            ensure!(
                length >= old_length,
                Corrupt,
                "the storage has {length} of the {old_length} bytes that the shape needs"
            );
            Ok(())
        };
        match layout {
            DataLayout::Compact(bytes) => {
                enough(bytes.len() as u64)?;
                let bytes = self.translate_elements(plan, &bytes[..old_length as usize])?;
                // Wider addresses can make the elements outgrow the header.
                if bytes.len() > LONGEST_COMPACT {
                    return Ok(data_layout::encode_contiguous(sizes, Some(self.output.place(&bytes)?), new_length));
                }
                Ok(data_layout::encode_compact(&bytes))
            }
            DataLayout::Contiguous { address, length } => {
                let is_external = header.find(kind::EXTERNAL_FILES).is_some();
                ensure!(
                    !is_external || plan.is_plain(),
                    Unsupported,
                    "its external storage holds addresses, which would be wrong for the copy"
                );
                ensure!(
                    sizes.holds_length(new_length),
                    TooLarge,
                    "{new_length} bytes are too many for this file's lengths"
                );
                let address = address.filter(|_| old_length > 0 && !is_external).map(|address| {
                    enough(length.unwrap_or(old_length))?;
                    self.copy_stretch(address, old_length, plan, 8)
                });
                Ok(data_layout::encode_contiguous(sizes, address.transpose()?, new_length))
            }
            DataLayout::Chunked(layout) => {
                let filters =
                    header.decode(file, kind::FILTER_PIPELINE, "filter pipeline message", filter_pipeline::decode)?;
                let layout = ChunkLayout { element_size: plan.from as u64, ..layout };
                self.copy_chunks(&layout, &space, &filters.unwrap_or_default(), plan)
            }
            DataLayout::Virtual(mappings) => {
                Ok(data_layout::encode_virtual(sizes, mappings.map(|id| copy_mappings(self, id)).transpose()?))
            }
        }
    }

    /// Copies `length` bytes of whole elements, and gives their new address.
    fn copy_stretch(&mut self, address: u64, length: u64, plan: &Plan, alignment: u64) -> Result<u64> {
        let range = self.file.range(address, length)?;
        self.copied_bytes = self.copied_bytes.saturating_add(length);
        ensure!(self.copied_bytes <= self.file.heap_allowance(), Corrupt, "datasets or chunks share their storage");
        let [from, to] = if plan.is_plain() { [1, 1] } else { [plan.from as u64, plan.to as u64] };
        let start = self.output.allocate((length / from).saturating_mul(to), alignment)?;
        let step = (PIECE_BYTES / from).max(1) * from;
        let mut buffer = zeroed(step.min(length))?;
        for offset in range.clone().step_by(step as usize) {
            let (piece, at) =
                (&mut buffer[..step.min(range.end - offset) as usize], (offset - range.start) / from * to);
            self.file.medium.read_at(offset, piece)?;
            if plan.is_plain() {
                self.output.write_at(start + at, piece)?;
            } else {
                self.output.write_at(start + at, &self.translate_elements(plan, piece)?)?;
            }
        }
        Ok(start)
    }

    fn copy_chunks(
        &mut self,
        layout: &ChunkLayout,
        space: &Dataspace,
        filters: &[Filter],
        plan: &Plan,
    ) -> Result<Vec<u8>> {
        let shape = &layout.shape;
        ensure!(shape.len() == space.shape.len(), Corrupt, "the chunks and the dataset differ in rank");
        let bytes = shape.iter().fold(plan.from.max(plan.to) as u64, |bytes, &extent| bytes.saturating_mul(extent));
        ensure!(bytes <= u32::MAX.into(), Unsupported, "chunks of 4 GiB and more cannot be written");
        let mut chunks =
            layout.find(self.file, space, !filters.is_empty(), &Wanted::all(&grid(&space.shape, shape)))?;
        for chunk in &mut chunks {
            chunk.skipped &= ((1u64 << filters.len()) - 1) as u32;
        }
        if plan.is_plain() {
            for run in chunks.chunk_by_mut(|a, b| a.address.checked_add(a.length) == Some(b.address)) {
                let (first, length) =
                    (run[0].address, run.iter().fold(0, |sum, chunk| chunk.length.saturating_add(sum)));
                let start = self.copy_stretch(first, length, plan, 1)?;
                run.iter_mut().for_each(|chunk| chunk.address = start + (chunk.address - first));
            }
        } else if !chunks.is_empty() {
            self.file.limits.check_decoding(chunks.len() as u64, layout.chunk_bytes(), self.file.medium.length())?;
            let (mut plain, mut workspace) = (zeroed(layout.chunk_bytes())?, filter::Workspace::default());
            for chunk in &mut chunks {
                *chunk = self
                    .recode_chunk(chunk, filters, plan, &mut plain, &mut workspace)
                    .map_err(|error| error.within(format_args!("chunk {} at byte {}", chunk.number, chunk.address)))?;
            }
        }
        let rank = self.output.ranks.chunk_tree;
        let btree = write_btree1(&mut self.output, rank, &space.shape, shape, &chunks)?;
        Ok(data_layout::encode_chunked(self.output.sizes, btree, shape, plan.to))
    }

    /// A filter that can only be decoded stays in the pipeline, and is marked as skipped for the chunk.
    fn recode_chunk(
        &mut self,
        chunk: &Chunk,
        filters: &[Filter],
        plan: &Plan,
        plain: &mut [u8],
        workspace: &mut filter::Workspace,
    ) -> Result<Chunk> {
        let stored = self.file.medium.read_vec(self.file.range(chunk.address, chunk.length)?.start, chunk.length)?;
        filter::decode(filters, chunk.skipped, &stored, plain, workspace)?;
        let (mut skipped, mut applied) = (chunk.skipped, Vec::new());
        for (index, filter) in filters.iter().enumerate().filter(|(index, _)| chunk.skipped >> index & 1 == 0) {
            if filter.can_encode() { applied.push(filter.clone()) } else { skipped |= 1 << index }
        }
        let encoded = filter::encode(&applied, &self.translate_elements(plan, plain)?, workspace)?;
        Ok(Chunk { number: chunk.number, address: self.output.place(&encoded)?, length: encoded.len() as u64, skipped })
    }
}
