//! Chunks indexed by a B-tree of either version.

use std::cmp::Ordering;

use byteorder::{ByteOrder, LittleEndian};
use bytes::Bytes;

use super::{Chunk, Search, grid};
use crate::error::{Result, ensure, error};
use crate::format::btree1::Tree;
use crate::format::btree1_editor::{Contents, Editor, Entry, StandIn};
use crate::format::btree2::{BTree2, record};
use crate::format::change::Revision;
use crate::format::{Container, Encoder, Sizes, Space, row_strides};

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
    let entry_size = tree.record_size() - 8 * rank;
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

/// Makes the keys of one dataset's chunks.
struct Keys<'a> {
    chunk_shape: &'a [u64],
    grid: Vec<u64>,
    strides: Vec<u64>,
}

impl<'a> Keys<'a> {
    fn new(shape: &[u64], chunk_shape: &'a [u64]) -> Self {
        let grid = grid(shape, chunk_shape);
        Self { chunk_shape, strides: row_strides(&grid), grid }
    }

    fn position(&self, chunk: &Chunk) -> impl Iterator<Item = u64> {
        (0..self.grid.len()).map(|axis| chunk.number / self.strides[axis] % self.grid[axis] * self.chunk_shape[axis])
    }

    fn put(&self, chunk: &Chunk, out: &mut Encoder) -> Result<()> {
        let length = chunk.length.try_into().map_err(|_| error!(TooLarge, "a stored chunk exceeds 4 GiB"))?;
        out.u32(length).u32(chunk.skipped);
        self.position(chunk).chain([0]).for_each(|at| _ = out.uint(at, 8));
        Ok(())
    }
}

impl Contents for Keys<'_> {
    type Change = Chunk;

    fn compare(&self, key: &[u8], chunk: &Chunk) -> Result<Ordering> {
        Ok(numbers(&key[8..]).take(self.grid.len()).cmp(self.position(chunk)))
    }

    fn are_in_order(&self, entries: &[Entry], in_parent: Option<&Entry>) -> Result<bool> {
        let rank = self.grid.len();
        let all = in_parent.into_iter().chain(entries);
        Ok(all.is_sorted_by(|a, b| numbers(&a.key[8..]).take(rank).le(numbers(&b.key[8..]).take(rank))))
    }

    fn merge(
        &mut self,
        space: &mut dyn Space,
        mut old: Option<&Entry>,
        chunks: &[Chunk],
        _: bool,
    ) -> Result<Vec<Entry>> {
        let mut merged = Vec::new();
        for chunk in chunks {
            match old.map(|old| self.compare(&old.key, chunk)).transpose()? {
                Some(Ordering::Less) => merged.extend(old.take().cloned()),
                Some(Ordering::Equal) => old = None,
                Some(Ordering::Greater) | None => {}
            }
            let mut key = space.encoder();
            self.put(chunk, &mut key)?;
            merged.push(Entry { key: key.finish().into(), child: chunk.address });
        }
        merged.extend(old.cloned());
        Ok(merged)
    }

    fn outer_bound(&self, last: &[u8]) -> Bytes {
        let mut out = Encoder::new(Sizes::USUAL);
        out.zeros(8);
        numbers(&last[8..]).zip(self.chunk_shape).for_each(|(at, chunk)| _ = out.uint(at.saturating_add(*chunk), 8));
        out.zeros(8).finish().into()
    }

    fn open_bound(&self, bound: &[u8]) -> Bytes {
        let height = self.chunk_shape.first().copied().unwrap_or(1);
        [&bound[..8], &(i64::MAX as u64 / height * height).to_le_bytes(), &bound[16..]].concat().into()
    }
}

/// Indexes `chunks`, which are sorted by number, and gives the root. Without chunks there is no tree.
pub(crate) fn write_btree1(
    space: &mut dyn Space,
    tree_rank: u16,
    shape: &[u64],
    chunk_shape: &[u64],
    chunks: &[Chunk],
) -> Result<Option<u64>> {
    if chunks.is_empty() {
        return Ok(None);
    }
    let (tree, keys, mut out) = (tree(shape.len()), Keys::new(shape, chunk_shape), space.encoder());
    chunks.iter().try_for_each(|chunk| keys.put(chunk, &mut out))?;
    let bound = keys.outer_bound(&out.bytes[out.bytes.len() - tree.key_size..]);
    tree.write(space, tree_rank, out.put(&bound).finish(), chunks.iter().map(|chunk| chunk.address).collect()).map(Some)
}

/// Puts `chunks`, which are sorted by number, into a stored tree, in place of any with their positions.
pub(in crate::format) fn revise_btree1(
    file: &Container,
    space: &mut dyn Space,
    (root, tree_rank): (u64, u16),
    (shape, chunk_shape): (&[u64], &[u64]),
    chunks: &[Chunk],
    revision: &mut Revision,
) -> Result<StandIn> {
    Editor::new(tree(shape.len()), tree_rank, file, space, &mut Keys::new(shape, chunk_shape))
        .run(root, chunks, revision)
}
