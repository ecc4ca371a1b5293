//! Copies the storage of a dataset, a piece at a time.

use super::elements::{Carrier, Carrying, Targets};
use super::translation::Translation;
use crate::error::{Result, ensure};
use crate::filter;
use crate::format::chunk_index::{Chunk, ChunkLayout};
use crate::format::data_layout::{DataLayout, LONGEST_COMPACT};
use crate::format::global_heap::HeapId;
use crate::format::object_header::ObjectHeader;
use crate::format::{Cost, Description, Space};
use crate::pipeline::{ChunkEncoder, Encoding, PlainChunk};
use crate::storage::memory::zeroed;

const PIECE_BYTES: u64 = 1 << 20;

impl<T: Targets> Carrier<'_, T> {
    /// Gives the data layout message of the copy. `copy_mappings` sees to those of a virtual dataset.
    pub(super) fn storage(
        &mut self,
        header: &ObjectHeader,
        translation: &Translation,
        copy_mappings: impl FnOnce(&mut Self, HeapId) -> Result<HeapId>,
    ) -> Result<Vec<u8>> {
        let (old, sizes, ranks) = (Description::decode(self.file, header)?, self.output.sizes, self.output.ranks);
        let mut new =
            Description { datatype: Translation::new(&old.datatype, self.file.sizes(), sizes)?.1, ..old.clone() };
        let (old_length, new_length) = (old.plain_size(), new.plain_size());
        match &old.layout {
            DataLayout::Compact(bytes) => {
                old.check_storage(bytes.len() as u64)?;
                let bytes = self.translate_elements(translation, &bytes[..old_length as usize])?;
                // Wider addresses can make the elements outgrow the header.
                new.layout = if bytes.len() > LONGEST_COMPACT {
                    DataLayout::Contiguous { address: Some(self.output.place(&bytes)?), length: None }
                } else {
                    DataLayout::Compact(bytes.into())
                };
            }
            DataLayout::Contiguous { address, length } => {
                let is_external = old.external.is_some();
                ensure!(
                    !is_external || translation.is_plain(),
                    Unsupported,
                    "its external storage holds addresses, which would be wrong for the copy"
                );
                ensure!(
                    sizes.holds_length(new_length),
                    TooLarge,
                    "{new_length} bytes are too many for this file's lengths"
                );
                let address = address.filter(|_| old_length > 0 && !is_external).map(|address| {
                    old.check_storage(length.unwrap_or(old_length))?;
                    self.copy_stretch(address, old_length, translation, 8)
                });
                new.layout = DataLayout::Contiguous { address: address.transpose()?, length: None };
            }
            DataLayout::Chunked(layout) => {
                let chunks = self.copy_chunks(&old, layout, translation)?;
                new.write_index(&mut self.output, ranks, &chunks)?;
            }
            DataLayout::Virtual(mappings) => {
                new.layout = DataLayout::Virtual(mappings.map(|id| copy_mappings(self, id)).transpose()?);
            }
        }
        Ok(new.encode_layout(sizes))
    }

    /// Copies `length` bytes of whole elements, and gives their new address.
    fn copy_stretch(&mut self, address: u64, length: u64, translation: &Translation, alignment: u64) -> Result<u64> {
        let range = self.file.range(address, length)?;
        self.meter.charge(Cost::Copied, length)?;
        let [from, to] = if translation.is_plain() { [1, 1] } else { [translation.from as u64, translation.to as u64] };
        let start = self.output.allocate((length / from).saturating_mul(to), alignment)?;
        let step = (PIECE_BYTES / from).max(1) * from;
        let mut buffer = zeroed(step.min(length))?;
        for offset in range.clone().step_by(step as usize) {
            let (piece, at) =
                (&mut buffer[..step.min(range.end - offset) as usize], (offset - range.start) / from * to);
            self.file.medium.read_at(offset, piece)?;
            if translation.is_plain() {
                self.output.write_at(start + at, piece)?;
            } else {
                self.output.write_at(start + at, &self.translate_elements(translation, piece)?)?;
            }
        }
        Ok(start)
    }

    /// Gives the chunks of the copy. They keep their stored bytes unless their elements point into the file.
    fn copy_chunks(
        &mut self,
        old: &Description,
        layout: &ChunkLayout,
        translation: &Translation,
    ) -> Result<Vec<Chunk>> {
        let bytes = layout
            .shape
            .iter()
            .fold(translation.from.max(translation.to) as u64, |bytes, &extent| bytes.saturating_mul(extent));
        ensure!(bytes <= u32::MAX.into(), Unsupported, "chunks of 4 GiB and more cannot be written");
        let mut chunks = old.chunks(self.file)?;
        for chunk in &mut chunks {
            chunk.skipped &= ((1u64 << old.filters.len()) - 1) as u32;
        }
        if !translation.is_plain() && !chunks.is_empty() {
            return self.recode_chunks(old, &chunks, layout.chunk_bytes(), translation);
        }
        for run in chunks.chunk_by_mut(|a, b| a.address.checked_add(a.length) == Some(b.address)) {
            let (first, length) = (run[0].address, run.iter().fold(0, |sum, chunk| chunk.length.saturating_add(sum)));
            let start = self.copy_stretch(first, length, translation, 1)?;
            run.iter_mut().for_each(|chunk| chunk.address = start + (chunk.address - first));
        }
        Ok(chunks)
    }

    fn recode_chunks(
        &mut self,
        old: &Description,
        chunks: &[Chunk],
        chunk_bytes: u64,
        translation: &Translation,
    ) -> Result<Vec<Chunk>> {
        let (file, output, filters) = (self.file, self.output, &old.filters);
        // Each dataset may decode as much as a read of it may.
        file.meter("the copy").decode(chunks.len() as u64, chunk_bytes)?;
        // Carrying elements over allocates space in the file, so only one thread gives the same bytes each time.
        let encoding = Encoding { threads: 1, skips_zeros: false };
        let transform = &Carrying { carrier: self.into(), translation };
        ChunkEncoder { output, filters, transform, encoding, alignment: 8 }.encode(chunks.len() as u64, &|worker| {
            let (mut plain, mut workspace) = (zeroed(chunk_bytes)?, filter::Workspace::default());
            while let Some(ticket) = worker.next_ticket() {
                let Chunk { number, address, length, skipped } = chunks[ticket as usize];
                let mut recode = || {
                    let stored = file.medium.read_vec(file.range(address, length)?.start, length)?;
                    filter::decode(filters, skipped, &stored, &mut plain, &mut workspace)?;
                    worker.encode(ticket, PlainChunk { number, skipped, elements: &plain })
                };
                recode().map_err(|error| error.within(format_args!("chunk {number} at byte {address}")))?;
            }
            Ok(())
        })
    }
}
