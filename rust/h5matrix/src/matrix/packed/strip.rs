//! A rectangle of a matrix, in one allocation.

use std::ops::Range;

use super::block::{PackedBlock, Precision, widen};
use super::encoder::Encoder;
use super::list::EntryList;
use crate::error::Result;
use crate::matrix::sparse::Lines;
use crate::storage::memory::{reserve, too_large};

/// Whether the lines of a strip are its rows or its columns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Direction {
    Rows,
    #[default]
    Columns,
}

impl Direction {
    /// Turns what is given for rows and columns into what holds across and along the lines, or back.
    pub(super) fn arrange<T>(self, [a, b]: [T; 2]) -> [T; 2] {
        if self == Self::Rows { [a, b] } else { [b, a] }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Layout {
    /// No bytes.
    #[default]
    Zeros,
    /// The offset of each line's block, in four bytes, and then the blocks.
    Blocks,
    /// The doubles of each line, where blocks would be no smaller.
    Raw,
    /// An [`EntryList`].
    List,
}

/// It does not know its shape, which the edges of bands and groups give.
#[derive(Default)]
pub(super) struct Strip {
    pub direction: Direction,
    pub layout: Layout,
    bytes: Box<[u8]>,
}

/// One thread's buffers. A strip grows in one of them, and then takes just the memory that it needs.
#[derive(Default)]
pub(super) struct StripEncoder {
    encoder: Encoder,
    buffer: Vec<u8>,
}

impl StripEncoder {
    /// A strip with a block for each of `count` lines of `length` cells. `encode` appends the block of one line, and
    /// gives its count of non-zeros. The sum of those comes with the strip.
    pub(super) fn blocks(
        &mut self,
        direction: Direction,
        [count, length]: [usize; 2],
        mut encode: impl FnMut(usize, &mut Encoder, &mut Vec<u8>) -> Result<usize>,
    ) -> Result<(Strip, u64)> {
        let (buffer, mut non_zeros) = (&mut self.buffer, 0);
        buffer.clear();
        reserve(buffer, 4 * count as u64)?;
        buffer.resize(4 * count, 0);
        for line in 0..count {
            let offset = u32::try_from(buffer.len()).map_err(|_| too_large(buffer.len() as u64, 1))?;
            buffer.as_chunks_mut().0[line] = offset.to_le_bytes();
            non_zeros += encode(line, &mut self.encoder, buffer)? as u64;
        }
        if buffer.len() == 4 * count {
            return Ok((Strip::default(), 0));
        }
        let mut strip = Strip::new(direction, Layout::Blocks, buffer)?;
        if strip.bytes.len() / size_of::<f64>() >= count * length {
            let mut cells = [0.0; 512];
            buffer.clear();
            for block in (0..count).map(|line| strip.block(line, [count, length])) {
                for first in (0..length).step_by(cells.len()) {
                    let cells = &mut cells[..(length - first).min(512)];
                    block.decode_cells(first, Precision::Exact, cells);
                    buffer.extend(cells.iter().flat_map(|cell| cell.to_le_bytes()));
                }
            }
            strip = Strip::new(direction, Layout::Raw, buffer)?;
        }
        Ok((strip, non_zeros))
    }

    /// A strip that lists the entries of these lines, with its count of non-zeros.
    pub(super) fn list(&mut self, direction: Direction, lines: &Lines<f64>, length: usize) -> Result<(Strip, u64)> {
        self.buffer.clear();
        let non_zeros = EntryList::encode(lines, length, &mut self.encoder, &mut self.buffer)?;
        Ok((Strip::new(direction, Layout::List, &self.buffer)?, non_zeros as u64))
    }
}

impl Strip {
    fn new(direction: Direction, layout: Layout, content: &[u8]) -> Result<Self> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(content.len()).map_err(|_| too_large(content.len() as u64, 1))?;
        bytes.extend_from_slice(content);
        Ok(Self { direction, layout, bytes: bytes.into() })
    }

    /// One of `count` lines of `length` cells, in a strip of blocks or of raw doubles.
    #[inline]
    pub(super) fn block(&self, line: usize, [count, length]: [usize; 2]) -> PackedBlock<'_> {
        if self.layout == Layout::Raw {
            return PackedBlock::of_doubles(&self.bytes[8 * line * length..][..8 * length]);
        }
        let offset = |line: usize| widen(self.bytes.as_chunks::<4>().0[line]) as usize;
        let end = if line + 1 < count { offset(line + 1) } else { self.bytes.len() };
        PackedBlock::new(&self.bytes[offset(line)..end], length)
    }

    pub(super) fn list(&self, lines: [usize; 2]) -> EntryList<'_> {
        EntryList::new(&self.bytes, lines)
    }

    pub(super) fn heap_size(&self) -> usize {
        self.bytes.len()
    }

    /// Whether some zeros of a strip of this shape have no value stored for them.
    pub(super) fn omits_zeros(&self, shape: [usize; 2]) -> bool {
        let lines = self.direction.arrange(shape);
        match self.layout {
            Layout::Zeros | Layout::List => true,
            Layout::Raw => false,
            Layout::Blocks => (0..lines[0]).any(|line| self.block(line, lines).places.is_some()),
        }
    }

    /// Calls `each` with the row, the column and the value of every cell that is not 0.0, line after line.
    pub(super) fn for_each_entry(&self, shape: [usize; 2], mut each: impl FnMut([usize; 2], f64)) {
        let lines = self.direction.arrange(shape);
        let mut each = |line, place, value| each(self.direction.arrange([line, place]), value);
        match self.layout {
            Layout::Zeros => {}
            Layout::List => self.list(lines).for_each_entry(each),
            Layout::Blocks | Layout::Raw => (0..lines[0]).for_each(|line| {
                self.block(line, lines).for_each_entry(|place, value| each(line, place, value));
            }),
        }
    }

    /// Puts these rows and columns into `out`, where they are `steps` apart. One of the steps is 1.
    pub(super) fn decode(
        &self,
        shape: [usize; 2],
        part: [Range<usize>; 2],
        (out, steps): (&mut [f64], [usize; 2]),
        spare: &mut Vec<f64>,
    ) {
        let whole = self.direction.arrange(shape);
        let ([lines, cells], [across, along]) = (self.direction.arrange(part), self.direction.arrange(steps));
        if matches!(self.layout, Layout::Zeros | Layout::List) {
            let (runs, step, length) =
                if along == 1 { (lines.len(), across, cells.len()) } else { (cells.len(), along, lines.len()) };
            let is_one_run = across == along || step == length;
            let (runs, length) = if is_one_run { (1, lines.len() * cells.len()) } else { (runs, length) };
            (0..runs).for_each(|run| out[run * step..][..length].fill(0.0));
            if self.layout == Layout::List {
                let list = self.list(whole);
                for (number, line) in lines.enumerate() {
                    list.for_each_within(line, cells.clone(), |place, value| {
                        out[number * across + (place - cells.start) * along] = value;
                    });
                }
            }
        } else if along == 1 || cells.len() == 1 {
            for (number, line) in lines.enumerate() {
                let out = &mut out[number * across..][..cells.len()];
                self.block(line, whole).decode_cells(cells.start, Precision::Exact, out);
            }
        } else {
            // Lines that lie a power of two apart would push each other out of the cache.
            let pitch = cells.len() + if cells.len() < 64 { 0 } else { 8 };
            spare.resize(spare.len().max(pitch * lines.len()), 0.0);
            for (line, out) in lines.clone().zip(spare.chunks_exact_mut(pitch)) {
                self.block(line, whole).decode_cells(cells.start, Precision::Exact, &mut out[..cells.len()]);
            }
            for cell in 0..cells.len() {
                let run = out[cell * along..][..lines.len()].iter_mut();
                run.zip(spare.chunks_exact(pitch)).for_each(|(to, from)| *to = from[cell]);
            }
        }
    }
}
