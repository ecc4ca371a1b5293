//! Encodes chunks in parallel, and places them in order, so that the same input always gives the same file.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use super::gather::Gatherer;
use super::origin::Block;
use super::output::Output;
use super::parallel::{Job, Tickets, lock};
use super::write::Pieces;
use crate::element::{ElementType, count_non_zeros};
use crate::error::Result;
use crate::filter::{self, Filter};
use crate::format::chunk_index::{Chunk, grid};
use crate::format::row_strides;
use crate::storage::memory::reserve;

/// How many bytes of finished chunks may wait for a slower one before the threads wait too.
const MOST_PARKED_BYTES: usize = 32 << 20;

pub(crate) struct ChunkWriter<'a> {
    pub output: &'a Output,
    /// The dataset's shape. Its first extent does not matter, so it may still be unknown.
    pub shape: &'a [u64],
    pub chunk_shape: &'a [u64],
    pub stored: ElementType,
    pub filters: &'a [Filter],
    pub threads: usize,
    /// Whether chunks of zero bytes are left unwritten. They are still listed, with no length.
    pub skips_zeros: bool,
}

/// Finished chunks that wait for those before them, and the chunks that have their place.
#[derive(Default)]
struct Line {
    next: u64,
    parked: BTreeMap<u64, (u64, Vec<u8>)>,
    parked_bytes: usize,
    placed: Vec<Chunk>,
}

impl ChunkWriter<'_> {
    /// Writes `block`, whose `corner` lies on the chunk grid. What it leaves of a chunk is zero.
    pub(crate) fn write(&self, corner: &[u64], block: &Block<'_>) -> Result<Vec<Chunk>> {
        let pieces = Pieces::new(block, self.chunk_shape);
        let grid_strides = row_strides(&grid(self.shape, self.chunk_shape));
        let (line, moved) = (Mutex::new(Line::default()), Condvar::new());
        reserve(&mut lock(&line).placed, pieces.count())?;
        Job { pieces: 0..pieces.count(), threads: self.threads, longest_claim: 1, poll: &|_| Ok(()) }.run(
            &|tickets| {
                let (mut gatherer, mut workspace) = (Gatherer::default(), filter::Workspace::default());
                block.origin.attach(&mut |port| {
                    while let Some(ticket) = tickets.next() {
                        let (within, piece) = pieces.get(ticket);
                        let on_grid =
                            |axis: usize| (corner[axis] + within[axis]) / self.chunk_shape[axis] * grid_strides[axis];
                        let plain = gatherer.gather(port, &piece, self.chunk_shape, self.stored)?;
                        let is_skipped = self.skips_zeros
                            && plain.chunks(4096).all(|part| count_non_zeros(ElementType::UInt8, part) == 0);
                        let encoded =
                            if is_skipped { Vec::new() } else { filter::encode(self.filters, plain, &mut workspace)? };
                        self.queue((&line, &moved), tickets, ticket, (0..within.len()).map(on_grid).sum(), encoded)?;
                    }
                    Ok(())
                })
            },
        )?;
        Ok(std::mem::take(&mut lock(&line).placed))
    }

    /// Parks a chunk, and writes those whose turn has come.
    fn queue(
        &self,
        (line, moved): (&Mutex<Line>, &Condvar),
        tickets: &Tickets<'_>,
        ticket: u64,
        number: u64,
        encoded: Vec<u8>,
    ) -> Result<()> {
        let mut guard = lock(line);
        // The time limit is how a waiting thread learns that the one it waits for has failed.
        while guard.next != ticket && guard.parked_bytes > MOST_PARKED_BYTES && !tickets.is_stopped() {
            guard = moved.wait_timeout(guard, Duration::from_millis(20)).unwrap_or_else(|poison| poison.into_inner()).0;
        }
        let line = &mut *guard;
        line.parked_bytes += encoded.capacity();
        line.parked.insert(ticket, (number, encoded));
        let mut due = Vec::new();
        while let Some((number, encoded)) = line.parked.remove(&line.next) {
            let length = encoded.len() as u64;
            let address = self.output.allocate(length, 1)?;
            line.placed.push(Chunk { number, address, length, skipped: 0 });
            (line.next, line.parked_bytes) = (line.next + 1, line.parked_bytes - encoded.capacity());
            due.push((address, encoded));
        }
        drop(guard);
        moved.notify_all();
        due.iter().try_for_each(|(address, encoded)| self.output.write_at(*address, encoded))
    }
}
