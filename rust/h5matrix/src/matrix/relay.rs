//! Destinations that stand between a read and its target, to change or move cells on the way.

use super::store::DenseTarget;
use crate::error::Result;
use crate::pipeline::{Destination, Port};
use crate::storage::memory::Scratch;

/// Gets the target's port, the offset and the cells that a read puts, and a buffer of this thread's. It must never send
/// two different cells to the same cell of the target.
type Forward<'a> = dyn Fn(&mut dyn Port, u64, &[u8], &mut Scratch) -> Result<()> + Sync + 'a;

pub(super) struct Relay<'a> {
    pub to: &'a dyn Destination,
    /// Whether zeros are forwarded as zeros.
    pub keeps_zero: bool,
    pub forward: &'a Forward<'a>,
}

struct RelayPort<'a> {
    to: &'a mut dyn Port,
    forward: &'a Forward<'a>,
    scratch: Scratch,
}

impl Destination for Relay<'_> {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        let mut relay =
            |to: &mut dyn Port| work(&mut RelayPort { to, forward: self.forward, scratch: Scratch::default() });
        // SAFETY: the caller's ports share no cell, and `forward` sends different cells to different cells.
        unsafe { self.to.attach(&mut relay) }
    }

    fn is_zeroed(&self) -> bool {
        self.keeps_zero && self.to.is_zeroed()
    }
}

impl Port for RelayPort<'_> {
    fn put(&mut self, offset: u64, cells: &[u8]) -> Result<()> {
        (self.forward)(self.to, offset, cells, &mut self.scratch)
    }
}

/// Columns that are neighbours both in a grid and in its target.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub first: u64,
    pub count: u64,
    /// The target's column for the first.
    pub at: u64,
}

/// Lets a store read as if into a dense array of its own, and sends each cell to its column in the real target.
pub(super) struct Grid<'a> {
    pub shape: [u64; 2],
    pub is_by_columns: bool,
    /// They cover the grid's columns in order.
    spans: &'a [Span],
    origin: i64,
    strides: [i64; 2],
    cell_size: usize,
}

impl<'a> Grid<'a> {
    /// The grid is in the order that gives the target the longest stretches.
    pub(super) fn new(rows: u64, spans: &'a [Span], target: &DenseTarget<'_>) -> Self {
        let (shape, DenseTarget { origin, strides, kind, .. }) =
            ([rows, spans.last().map_or(0, |span| span.first + span.count)], *target);
        let is_by_columns = strides[0] == 1 && (strides[1] != 1 || shape[1] == 1) && rows > 1;
        Self { shape, is_by_columns, spans, origin, strides, cell_size: kind.size() }
    }

    pub(super) fn strides(&self) -> [i64; 2] {
        if self.is_by_columns { [1, self.shape[0] as i64] } else { [self.shape[1] as i64, 1] }
    }

    /// Takes the grid's cells from `offset` on to the target.
    pub(super) fn put(&self, port: &mut dyn Port, mut offset: u64, mut cells: &[u8]) -> Result<()> {
        let [rows, cols] = self.shape;
        while !cells.is_empty() {
            let (row, col) =
                if self.is_by_columns { (offset % rows, offset / rows) } else { (offset / cols, offset % cols) };
            let span = self.spans[self.spans.partition_point(|span| span.first + span.count <= col)];
            let neighbours = match self.strides {
                _ if self.is_by_columns => rows - row,
                [row_stride, 1] if span.count == cols && row_stride == cols as i64 => u64::MAX,
                [_, 1] => span.first + span.count - col,
                _ => 1,
            };
            let count = neighbours.min((cells.len() / self.cell_size) as u64);
            let (stretch, rest) = cells.split_at(count as usize * self.cell_size);
            let col = span.at + col - span.first;
            port.put((self.origin + row as i64 * self.strides[0] + col as i64 * self.strides[1]) as u64, stretch)?;
            (offset, cells) = (offset + count, rest);
        }
        Ok(())
    }
}
