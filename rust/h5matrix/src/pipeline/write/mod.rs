//! The write pipeline: it gathers the elements of an array, transforms and encodes them, and places them in the file.

mod backlog;
mod chunks;
mod contiguous;
mod gather;
mod origin;
mod output;
mod pieces;
mod slabs;

pub(crate) use backlog::{RowBatch, Written};
pub(crate) use chunks::{ChunkEncoder, EncodedChunks, EncodingSpace, PlainChunk};
pub(crate) use contiguous::write as write_contiguous;
pub(crate) use origin::{Borrowed, Strided};
pub use origin::{InputArray, Origin, OriginPort};
pub(crate) use output::{Metadata, Output};
pub(crate) use pieces::{for_elements, gather, gather_all, try_elements};

use self::chunks::Groups;
use crate::element::Transform;
use crate::error::{Result, bail};
use crate::format::Description;
use crate::format::chunk_index::Chunk;
use crate::format::data_layout::DataLayout;

/// The choices of a write that the dataset's header does not record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encoding {
    /// The caller's limit, or 0.
    pub threads: usize,
    /// Whether chunks of zero bytes are left unwritten. They are still listed, with no length.
    pub skips_zeros: bool,
}

/// Writes `array` at `corner` of a dataset, and gives the chunks that this made. `transform` turns the array's elements
/// into the dataset's. In a chunked dataset, `corner` lies on the chunk grid, and what the array leaves of a chunk is zero.
pub(crate) fn write(
    output: &Output,
    dataset: &Description,
    corner: &[u64],
    array: &Strided<'_>,
    transform: &dyn Transform,
    encoding: Encoding,
) -> Result<Vec<Chunk>> {
    let shape = &dataset.space.shape;
    // The backlog would otherwise keep threads busy beyond the limit of this write.
    output.catch_up();
    match dataset.layout {
        DataLayout::Contiguous { address: None, .. } => Ok(Vec::new()),
        DataLayout::Contiguous { address: Some(address), .. } => {
            contiguous::write(output, (address, shape), corner, array, transform, encoding.threads).map(|()| Vec::new())
        }
        DataLayout::Chunked(ref layout) => {
            let encoder = ChunkEncoder { filters: &dataset.filters, transform, encoding };
            let groups = Groups::new(shape, &layout.shape, corner, array, &encoder);
            match slabs::suit(&encoder, &groups) {
                true => slabs::write(output, &encoder, &groups, array),
                false => encoder.write_array(output, &groups, array),
            }
        }
        DataLayout::Compact(_) | DataLayout::Virtual(_) => {
            bail!(Unsupported, "elements can be written only to contiguous or chunked storage")
        }
    }
}
