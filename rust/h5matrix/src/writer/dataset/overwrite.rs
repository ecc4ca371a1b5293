//! At a commit, writes the patches of a contiguous dataset over its elements.
//!
//! While that happens, a stand-in shows the new elements. It presents the same storage as chunks, of which only those
//! that change are copies.

use super::patches::Patches;
use crate::error::Result;
use crate::format::change::{Revision, Scaffold, Transfer};
use crate::format::chunk_index::{Chunk, ChunkLayout, grid};
use crate::format::data_layout::DataLayout;
use crate::format::object_header::kind;
use crate::format::superblock::NodeRanks;
use crate::format::{Description, Edit, row_strides};
use crate::pipeline::Output;

/// Up to this much is overwritten like metadata, often in one write. The old values then stay in the undo record.
const EDITED_BYTES: u64 = 512;
const SMALLEST_PIECE_BYTES: u64 = 16 << 10;
const LARGEST_PIECE_BYTES: u64 = 4 << 20;
/// About what the index takes for each chunk.
const ENTRY_BYTES: u64 = 40;

/// The shape of the pieces that count as chunks. The elements of each follow each other in the storage. The size makes
/// one piece cost the stand-in about as much as its index does.
pub(super) fn piece_shape(description: &Description) -> Vec<u64> {
    let mut shape = Vec::from_iter(description.space.shape.iter().map(|&extent| extent.max(1)));
    if matches!(description.layout, DataLayout::Compact(_)) {
        return shape;
    }
    let bytes = description.plain_size().saturating_mul(ENTRY_BYTES).isqrt();
    let mut room = bytes.clamp(SMALLEST_PIECE_BYTES, LARGEST_PIECE_BYTES) / description.datatype.size() as u64;
    for (axis, extent) in shape.iter_mut().enumerate().rev() {
        let (whole, most) = (*extent, room.max(1));
        // A piece that sticks out of the dataset must be copied. So along a later axis, few elements are left for it.
        *extent = match axis {
            _ if whole <= most || axis > 0 && room > 0 && whole / 4 <= room => whole,
            0 => most,
            _ => whole / whole.div_ceil(most),
        };
        room = if *extent == whole { room / whole } else { 0 };
    }
    shape
}

pub(super) struct Overwriting {
    /// The dataset as the commit leaves it.
    pub description: Description,
    /// Where its storage starts.
    pub address: u64,
    pub piece_shape: Vec<u64>,
    pub patches: Patches,
}

impl Overwriting {
    pub(super) fn revise(self, output: &Output, revision: &mut Revision) -> Result<()> {
        let (size, extents) = (self.description.datatype.size(), self.extents());
        let spans = Vec::from_iter(self.patches.numbers().map(|number| {
            let (patches, start) = (self.patches.of(number, &self.piece_shape, size), extents(number).0);
            (start + patches.span().start..start + patches.span().end, patches)
        }));
        let is_small = spans.iter().map(|(span, _)| span.end - span.start).sum::<u64>() <= EDITED_BYTES;
        for (span, patches) in spans {
            if is_small {
                let mut bytes = output.read_at(span.start, span.end - span.start)?;
                patches.apply(patches.span().start, &mut bytes)?;
                revision.edits.push(Edit { address: span.start, bytes });
            } else {
                revision.transferred.push(span);
            }
        }
        drop(extents);
        let ranks = output.ranks;
        revision.stand_in(move |scaffold, header| {
            self.stand_in(scaffold, ranks, !is_small).map(|layout| header.set(kind::DATA_LAYOUT, layout))
        });
        Ok(())
    }

    /// Gives, for the number of a piece, its address and its length within the dataset.
    fn extents(&self) -> impl Fn(u64) -> (u64, u64) {
        let (shape, size) = (&self.description.space.shape, self.description.datatype.size() as u64);
        let grid = grid(shape, &self.piece_shape);
        let (grid_strides, strides) = (row_strides(&grid), row_strides(shape));
        move |number| {
            (0..shape.len()).fold((self.address, size), |(address, length), axis| {
                let start = number / grid_strides[axis] % grid[axis] * self.piece_shape[axis];
                (address + start * strides[axis] * size, length * self.piece_shape[axis].min(shape[axis] - start))
            })
        }
    }

    /// Gives the data layout message.
    fn stand_in(&self, scaffold: &mut Scaffold<'_>, ranks: NodeRanks, transfers: bool) -> Result<Vec<u8>> {
        let (mut description, extents, mut chunks) = (self.description.clone(), self.extents(), Vec::new());
        let size = description.datatype.size();
        let layout = ChunkLayout::with_btree1((self.piece_shape.clone(), size as u64), None);
        let (length, file) = (layout.chunk_bytes(), scaffold.file);
        for number in 0..grid(&description.space.shape, &self.piece_shape).iter().product() {
            let ((original, inside), patches) = (extents(number), self.patches.of(number, &self.piece_shape, size));
            let (span, mut address) = (patches.span(), original);
            if !span.is_empty() || inside < length {
                let mut bytes = file.medium.read_vec(file.range(original, inside)?.start, inside)?;
                address = scaffold.space.reserve(length)?;
                patches.apply(0, &mut bytes).and_then(|()| scaffold.space.fill(address, &bytes))?;
            }
            if transfers && !span.is_empty() {
                let (from, to) = (address + span.start, original + span.start);
                scaffold.transfers.push(Transfer { from, to, length: span.end - span.start });
            }
            chunks.push(Chunk { number, address, length, skipped: 0 });
        }
        if let [only] = chunks[..] {
            description.layout = DataLayout::Contiguous { address: Some(only.address), length: None };
        } else {
            description.layout = DataLayout::Chunked(layout);
            description.write_index(scaffold.space, ranks, &chunks)?;
        }
        Ok(description.encode_layout(scaffold.space.sizes()))
    }
}
