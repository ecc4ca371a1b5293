//! The data layout message, versions 1 to 5: where a dataset's elements are.

use bytes::Bytes;

use super::chunk_index::{ChunkLayout, IndexKind};
use super::global_heap::HeapId;
use super::object_header::MAX_MESSAGE;
use super::{Cursor, Encoder, Sizes};
use crate::error::Result;

/// The most bytes of elements that the message itself can hold.
pub(crate) const LONGEST_COMPACT: usize = MAX_MESSAGE - 4;

#[derive(Clone, Debug)]
pub(crate) enum DataLayout {
    Compact(Bytes),
    Contiguous {
        /// `None` until something is written.
        address: Option<u64>,
        /// Versions 1 and 2 do not state it.
        length: Option<u64>,
    },
    Chunked(ChunkLayout),
    /// The heap object that lists the sources.
    Virtual(Option<HeapId>),
}

impl DataLayout {
    pub(crate) fn decode(cursor: &mut Cursor<'_>) -> Result<Self> {
        let version = cursor.version(1..=5)?;
        if version < 3 {
            return Self::decode_old(cursor);
        }
        Ok(match cursor.u8()? {
            0 => Self::Compact(Bytes::copy_from_slice(cursor.counted(2)?)),
            1 => Self::Contiguous { address: cursor.optional_address()?, length: Some(cursor.length()?) },
            2 if version == 3 => {
                let (rank, address) = (cursor.u8()?, cursor.optional_address()?);
                Self::Chunked(ChunkLayout::with_btree1(chunk_shape(cursor, rank, 4)?, address))
            }
            2 => Self::Chunked(decode_indexed(cursor)?),
            3 => Self::Virtual(HeapId::decode(cursor)?),
            other => return Err(cursor.unsupported(format_args!("layout class {other}"))),
        })
    }

    /// The message in the oldest version that holds it. Chunks must be under a version 1 B-tree and smaller than 4 GiB.
    pub(super) fn encode(&self, sizes: Sizes, plain_size: u64) -> Vec<u8> {
        let mut out = Encoder::new(sizes);
        match self {
            Self::Compact(elements) => out.put(&[3, 0]).u16(elements.len() as u16).put(elements),
            Self::Contiguous { address, .. } => out.put(&[3, 1]).address(*address).length(plain_size),
            Self::Chunked(ChunkLayout { shape, element_size, kind, address, .. }) => {
                debug_assert!(matches!(kind, IndexKind::BTree1));
                out.put(&[3, 2, shape.len() as u8 + 1]).address(*address);
                shape.iter().chain([element_size]).fold(&mut out, |out, &extent| out.uint(extent, 4))
            }
            Self::Virtual(mappings) => {
                let (collection, index) = mappings.map(|id| (id.collection, id.index)).unzip();
                out.put(&[4, 3]).address(collection).u32(index.unwrap_or(0))
            }
        }
        .finish()
    }

    fn decode_old(cursor: &mut Cursor<'_>) -> Result<Self> {
        let (rank, class) = (cursor.u8()?, cursor.u8()?);
        cursor.skip(5)?;
        Ok(match class {
            0 => {
                cursor.skip(4 * usize::from(rank))?;
                Self::Compact(Bytes::copy_from_slice(cursor.counted(4)?))
            }
            1 => Self::Contiguous { address: cursor.optional_address()?, length: None },
            2 => {
                let address = cursor.optional_address()?;
                Self::Chunked(ChunkLayout::with_btree1(chunk_shape(cursor, rank, 4)?, address))
            }
            other => return Err(cursor.unsupported(format_args!("layout class {other}"))),
        })
    }
}

/// The message lists the element's size as one more axis.
fn chunk_shape(cursor: &mut Cursor<'_>, rank: u8, width: usize) -> Result<(Vec<u64>, u64)> {
    let mut shape = (0..rank).map(|_| cursor.uint(width)).collect::<Result<Vec<_>>>()?;
    cursor.require(super::element_count(&shape).is_some_and(|bytes| bytes > 0), "the chunk shape is invalid")?;
    let element_size = shape.pop().ok_or_else(|| cursor.corrupt("the chunks have no shape"))?;
    Ok((shape, element_size))
}

fn decode_indexed(cursor: &mut Cursor<'_>) -> Result<ChunkLayout> {
    let (flags, rank, width) = (cursor.u8()?, cursor.u8()?, cursor.u8()?);
    let (shape, element_size) = chunk_shape(cursor, rank, width.into())?;
    // The parameters that follow the type of an index are skipped, since the index's own header repeats them.
    let (kind, settings) = match cursor.u8()? {
        1 if flags & 2 != 0 => (IndexKind::Single(Some((cursor.length()?, cursor.u32()?))), 0),
        1 => (IndexKind::Single(None), 0),
        2 => (IndexKind::Implicit, 0),
        3 => (IndexKind::FixedArray, 1),
        4 => (IndexKind::ExtensibleArray, 5),
        5 => (IndexKind::BTree2, 6),
        other => return Err(cursor.unsupported(format_args!("chunk index {other}"))),
    };
    cursor.skip(settings)?;
    Ok(ChunkLayout {
        shape,
        element_size,
        kind,
        address: cursor.optional_address()?,
        raw_edges: flags & 1 != 0,
        entry_axes: 0,
    })
}
