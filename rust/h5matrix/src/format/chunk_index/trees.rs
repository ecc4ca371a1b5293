//! Chunks indexed by a B-tree of either version.

use byteorder::{ByteOrder, LittleEndian};

use super::{Chunk, Search, grid};
use crate::error::{Result, ensure, error};
use crate::format::btree1::Tree;
use crate::format::btree2::{BTree2, record};
use crate::format::{Space, row_strides};

/// A key is the chunk's size and mask, the position of its first element, and one more position for the bytes
/// within an element.
fn tree(rank: usize) -> Tree {
    Tree { node_type: 1, key_size: 8 + 8 * (rank + 1) }
}

fn numbers(bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(8).map(LittleEndian::read_u64)
}

pub(super) fn search_btree1(search: &mut Search<'_>, root: u64) -> Result<()> {
    let (file, shape, wanted) = (search.file, &search.layout.shape, search.wanted);
    let (mut low, mut high, mut coordinates) = (Vec::new(), Vec::new(), Vec::new());
    let on_grid = |key: &[u8], coordinates: &mut Vec<u64>| {
        coordinates.clear();
        coordinates.extend(numbers(&key[8..]).zip(shape).map(|(at, chunk)| at / chunk));
    };
    tree(shape.len()).walk(
        file,
        root,
        |first, next| {
            on_grid(first, &mut low);
            next.inspect(|next| on_grid(next, &mut high));
            Ok(wanted.any_between(&mut low, next.map(|_| &high[..])))
        },
        |key, address| {
            on_grid(key, &mut coordinates);
            let is_aligned = numbers(&key[8..]).zip(shape).zip(&coordinates).all(|((at, chunk), on)| at == on * chunk);
            ensure!(is_aligned, Corrupt, "the chunk at byte {address} does not start at a multiple of the chunk shape");
            search.offer(&coordinates, address, LittleEndian::read_u32(key).into(), LittleEndian::read_u32(&key[4..]))
        },
    )
}

/// A record is an entry as in the arrays, and then the chunk's grid coordinates.
pub(super) fn search_btree2(search: &mut Search<'_>, address: u64) -> Result<()> {
    let (file, wanted, rank) = (search.file, search.wanted, search.layout.shape.len());
    let record_type = if search.is_filtered { record::FILTERED_CHUNK } else { record::CHUNK };
    let tree = BTree2::open(file, address, record_type, file.sizes().address + 8 * rank)?;
    let entry_size = tree.record_size - 8 * rank;
    let (mut low, mut high, mut coordinates) = (Vec::new(), Vec::new(), Vec::new());
    // Without a record, the coordinates are those of the first chunk.
    let on_grid = |record: Option<&[u8]>, coordinates: &mut Vec<u64>| {
        coordinates.clear();
        coordinates.extend(record.into_iter().flat_map(|record| numbers(&record[entry_size..])));
        coordinates.resize(rank, 0);
    };
    tree.walk(
        |left, right| {
            on_grid(left, &mut low);
            on_grid(right, &mut high);
            Ok(wanted.any_between(&mut low, right.map(|_| &high[..])))
        },
        |record| {
            on_grid(Some(record), &mut coordinates);
            search.offer_entry(&coordinates, &mut file.cursor(&record[..entry_size], "chunk record", address))
        },
    )
}

/// Indexes `chunks`, which are sorted by number, and gives the root. Without chunks there is no tree.
pub(crate) fn write_btree1(
    space: &mut dyn Space,
    tree_rank: u16,
    shape: &[u64],
    chunk_shape: &[u64],
    chunks: &[Chunk],
) -> Result<Option<u64>> {
    let Some(last) = chunks.last() else { return Ok(None) };
    let extents = grid(shape, chunk_shape);
    let strides = row_strides(&extents);
    let mut keys = space.encoder();
    let mut put_key = |length: u32, skipped: u32, number: u64, beyond: u64| {
        keys.u32(length).u32(skipped);
        for axis in 0..shape.len() {
            keys.uint((number / strides[axis] % extents[axis] + beyond) * chunk_shape[axis], 8);
        }
        keys.uint(0, 8);
    };
    for chunk in chunks {
        let length = chunk.length.try_into().map_err(|_| error!(TooLarge, "a stored chunk exceeds 4 GiB"))?;
        put_key(length, chunk.skipped, chunk.number, 0);
    }
    put_key(0, 0, last.number, 1);
    let children = chunks.iter().map(|chunk| chunk.address).collect();
    tree(shape.len()).write(space, tree_rank, keys.finish(), children).map(Some)
}
