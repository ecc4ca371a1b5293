//! Packs a matrix from its entries, in a time that follows their count and not that of the cells.

use std::ops::Range;
use std::sync::Arc;

use super::block::LONGEST_SHORT_LINE;
use super::grid::Edges;
use super::list::EntryList;
use super::strip::{Direction, Strip, StripEncoder};
use super::{Content, PackOptions};
use crate::error::Result;
use crate::matrix::sparse::{Lines, check_line_length};
use crate::pipeline::parallel::{Spares, Window};
use crate::storage::memory::{reserve, zeroed};

/// The entries in a strip. If they are spread evenly, their count fits two bytes.
const STRIP_ENTRIES: usize = 48 << 10;
const MOST_ENTRIES_IN_A_BATCH: usize = 16 << 20;
/// Lines are cut so that places take two bytes, if that leaves this many entries in each part.
const ENTRIES_WORTH_A_CUT: u64 = 32;
/// A column with this many entries pays for a block, in which it has an encoding of its own.
const ENTRIES_WORTH_A_BLOCK: usize = 256;
/// So do the lines of a strip in which at least one cell in this many has an entry.
const SPARSEST_FOR_BLOCKS: usize = 8;

/// Takes the rows or columns of a matrix in order. It cuts them into *batches*, each of which becomes a row or a
/// column of strips. The cuts depend only on the entries, not on how many lines arrive at once.
pub(super) struct LineBuilder {
    direction: Direction,
    most_lines: usize,
    most_entries: usize,
    /// Where the lines are cut along their length.
    parts: Arc<Edges>,
    batches: Edges,
    batch: Batch,
    window: Window<'static, Result<Vec<(Strip, u64)>>>,
    spaces: Arc<Spares<(StripEncoder, Part)>>,
    /// Batch after batch.
    strips: Vec<Strip>,
    non_zeros: u64,
}

#[derive(Default)]
struct Batch {
    sources: Vec<(Arc<Lines<f64>>, Range<usize>)>,
    lines: usize,
    entries: usize,
}

/// The entries of one strip, with places counted from its edge.
struct Part(Lines<f64>);

impl Default for Part {
    fn default() -> Self {
        Self(Lines::empty())
    }
}

impl LineBuilder {
    /// For a matrix of `shape` that has cells, and about this many entries.
    pub(super) fn new(direction: Direction, shape: [u64; 2], entries: u64, options: &PackOptions) -> Result<Self> {
        let [count, length] = direction.arrange(shape);
        check_line_length(length)?;
        let is_cut = entries / count / length.div_ceil(LONGEST_SHORT_LINE) >= ENTRIES_WORTH_A_CUT;
        let parts = Edges::even(length, if is_cut { LONGEST_SHORT_LINE } else { length })?;
        Ok(Self {
            direction,
            most_lines: options.max_block_rows as usize,
            most_entries: (STRIP_ENTRIES * parts.parts()).min(MOST_ENTRIES_IN_A_BATCH),
            parts: parts.into(),
            batches: Edges::default(),
            batch: Batch::default(),
            window: Window::new(options.threads, options.scratch_bytes / 4),
            spaces: Arc::default(),
            strips: Vec::new(),
            non_zeros: 0,
        })
    }

    /// The lines are sorted, and none of their entries is 0.0.
    pub(super) fn add(&mut self, lines: Lines<f64>) -> Result<()> {
        let (lines, mut start) = (Arc::new(lines), 0);
        while start < lines.count() {
            let (batch, first) = (&mut self.batch, lines.pointers[start]);
            let room = self.most_entries.saturating_sub(batch.entries);
            let fitting = lines.pointers[start + 1..].partition_point(|&end| end - first <= room);
            let end = start + fitting.min(self.most_lines - batch.lines).max(usize::from(batch.lines == 0));
            reserve(&mut batch.sources, 1)?;
            batch.sources.push((Arc::clone(&lines), start..end));
            (batch.lines, batch.entries) = (batch.lines + end - start, batch.entries + lines.pointers[end] - first);
            if end < lines.count() {
                self.submit()?;
            }
            start = end;
        }
        Ok(())
    }

    fn submit(&mut self) -> Result<()> {
        let batch = std::mem::take(&mut self.batch);
        let bytes = (batch.entries * size_of::<(u32, f64)>() + batch.lines * size_of::<usize>()) as u64;
        while !self.window.has_room(bytes) && self.collect()? {}
        self.batches.push(batch.lines as u64)?;
        let (direction, parts, spaces) = (self.direction, Arc::clone(&self.parts), Arc::clone(&self.spaces));
        self.window.push(bytes, move || {
            spaces.with(|(encoder, part)| {
                let strip = |number| {
                    part.take_from(&batch, parts.span(number..number + 1), parts.parts() == 1)?;
                    encode(direction, &part.0, parts.length(number), encoder)
                };
                (0..parts.parts()).map(strip).collect()
            })
        });
        Ok(())
    }

    /// Takes the strips of the oldest batch, and says whether there was one.
    fn collect(&mut self) -> Result<bool> {
        let Some(strips) = self.window.pop().transpose()? else { return Ok(false) };
        reserve(&mut self.strips, strips.len() as u64)?;
        self.non_zeros += strips.iter().map(|(_, non_zeros)| non_zeros).sum::<u64>();
        self.strips.extend(strips.into_iter().map(|(strip, _)| strip));
        Ok(true)
    }

    pub(super) fn finish(mut self) -> Result<Content> {
        self.submit()?;
        while self.collect()? {}
        let (part_count, mut strips) = (self.parts.parts(), Vec::new());
        let [bands, groups] = self.direction.arrange([self.batches, Arc::unwrap_or_clone(self.parts)]);
        reserve(&mut strips, self.strips.len() as u64)?;
        for place in (0..bands.parts()).flat_map(|band| (0..groups.parts()).map(move |group| [band, group])) {
            let [batch, part] = self.direction.arrange(place);
            strips.push(std::mem::take(&mut self.strips[batch * part_count + part]));
        }
        Ok(Content::new(bands, groups, strips, self.non_zeros))
    }
}

impl Part {
    fn take_from(&mut self, batch: &Batch, cells: Range<u64>, is_whole: bool) -> Result<()> {
        let part = &mut self.0;
        part.pointers.truncate(1);
        part.indices.clear();
        part.values.clear();
        part.make_room(batch.lines, if is_whole { batch.entries } else { 0 })?;
        for (source, lines) in &batch.sources {
            if is_whole {
                let (entries, before) = (source.pointers[lines.start]..source.pointers[lines.end], part.values.len());
                part.pointers
                    .extend(source.pointers[1..][lines.clone()].iter().map(|end| end - entries.start + before));
                part.indices.extend_from_slice(&source.indices[entries.clone()]);
                part.values.extend_from_slice(&source.values[entries]);
                continue;
            }
            for (indices, values) in lines.clone().map(|line| source.line_within(line, &cells)) {
                part.make_room(0, values.len())?;
                part.indices.extend(indices.iter().map(|index| index - cells.start as u32));
                part.values.extend_from_slice(values);
                part.pointers.push(part.values.len());
            }
        }
        Ok(())
    }
}

/// Blocks where they pay, and otherwise a list.
fn encode(direction: Direction, lines: &Lines<f64>, length: usize, encoder: &mut StripEncoder) -> Result<(Strip, u64)> {
    let (entries, [rows, cols]) = (lines.values.len(), direction.arrange([lines.count(), length]));
    if entries == 0 {
        return Ok((Strip::default(), 0));
    }
    let has_long_columns = entries / cols >= ENTRIES_WORTH_A_BLOCK;
    if has_long_columns || entries * SPARSEST_FOR_BLOCKS / cols >= rows {
        let blocks = if has_long_columns || rows >= cols { Direction::Columns } else { Direction::Rows };
        let across = (blocks != direction).then(|| lines.transposed(length as u64)).transpose()?;
        let (source, shape) = (across.as_ref().unwrap_or(lines), blocks.arrange([rows, cols]));
        let (strip, non_zeros) = encoder
            .blocks(blocks, shape, |line, encoder, out| encoder.encode_entries(source.line(line), shape[1], out))?;
        if strip.heap_size() <= EntryList::largest_size(lines, length) {
            return Ok((strip, non_zeros));
        }
    }
    encoder.list(direction, lines, length)
}

impl Content {
    /// Packs the matrix again from its rows, if it takes more memory than its CSR arrays would. That happens to a
    /// very sparse one that was cut by its cells or by its columns.
    pub(super) fn no_larger_than_csr(self, options: &PackOptions) -> Result<Self> {
        let ([rows, cols], size) = (self.shape, self.heap_size());
        let csr_size = |entries: u64| rows.saturating_add(1).saturating_mul(4).saturating_add(12 * entries);
        if self.strips.is_empty() || size <= csr_size(self.non_zeros) || check_line_length(cols).is_err() {
            return Ok(self);
        }
        // -0.0 is an entry too, although it is no non-zero.
        let mut pointers = zeroed::<usize>(rows + 1)?;
        self.for_each_entry(|[row, _], _| pointers[row + 1] += 1);
        // Until the entries are in place, `pointers[row + 1]` is where the next one of that row goes.
        let entries = pointers.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before)) as u64;
        if size <= csr_size(entries) {
            return Ok(self);
        }
        let mut lines = Lines { pointers, indices: zeroed(entries)?, values: zeroed(entries)? };
        self.for_each_entry(|[row, col], value| {
            let next = &mut lines.pointers[row + 1];
            (lines.indices[*next], lines.values[*next]) = (col as u32, value);
            *next += 1;
        });
        let mut builder = LineBuilder::new(Direction::Rows, self.shape, entries, options)?;
        builder.add(lines)?;
        builder.finish().map(|by_rows| if by_rows.heap_size() < size { by_rows } else { self })
    }
}
