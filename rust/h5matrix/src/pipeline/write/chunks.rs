//! The one chunk encoder. It encodes chunks in parallel and places them in order, so that the same input always gives
//! the same file.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use super::gather::{Gatherer, transformed};
use super::pieces::Pieces;
use super::{Encoding, Output, Strided};
use crate::element::{ElementType, Transform, count_non_zeros};
use crate::error::Result;
use crate::filter::{self, Filter};
use crate::format::chunk_index::{Chunk, grid};
use crate::format::row_strides;
use crate::pipeline::parallel::{Job, Tickets, lock};
use crate::storage::memory::{Scratch, reserve};

/// How many bytes of finished chunks may wait for a slower one before the threads wait too.
const MOST_WAITING_BYTES: usize = 32 << 20;

pub(crate) struct ChunkEncoder<'a> {
    pub output: &'a Output,
    /// A filter that can only be decoded is left out, and marked as skipped in each chunk's mask.
    pub filters: &'a [Filter],
    /// Turns the elements that are supplied into those that are stored.
    pub transform: &'a dyn Transform,
    pub encoding: Encoding,
    /// Each chunk starts at a multiple of this.
    pub alignment: u64,
}

/// All elements of one chunk, before the transform and the filters.
pub(crate) struct PlainChunk<'a> {
    /// Its place in row order on the chunk grid.
    pub number: u64,
    /// A bit for each filter that is not to be applied.
    pub skipped: u32,
    pub elements: &'a [u8],
}

/// One thread's share of the work: it takes a ticket, which numbers a chunk in the order of placing, and encodes it.
pub(crate) struct Worker<'a, 'b> {
    encoder: &'a ChunkEncoder<'a>,
    queue: &'a Queue,
    tickets: &'a mut Tickets<'b>,
    transformed: Scratch,
    workspace: filter::Workspace,
}

/// Encoded chunks that wait for those before them, and the chunks that have their place.
#[derive(Default)]
struct Queue {
    state: Mutex<QueueState>,
    moved: Condvar,
}

#[derive(Default)]
struct QueueState {
    next_ticket: u64,
    waiting: BTreeMap<u64, (Chunk, Vec<u8>)>,
    waiting_bytes: usize,
    placed: Vec<Chunk>,
}

impl ChunkEncoder<'_> {
    /// Writes `count` chunks. `supply` runs once on each thread, and gives its worker a chunk for every ticket.
    pub(crate) fn encode(
        &self,
        count: u64,
        supply: &(dyn Fn(&mut Worker<'_, '_>) -> Result<()> + Sync),
    ) -> Result<Vec<Chunk>> {
        let queue = &Queue::default();
        reserve(&mut lock(&queue.state).placed, count)?;
        let job = Job { pieces: 0..count, threads: self.encoding.threads, longest_claim: 1, poll: &|_| Ok(()) };
        job.run(&|tickets| {
            let (transformed, workspace) = Default::default();
            supply(&mut Worker { encoder: self, queue, tickets, transformed, workspace })
        })?;
        Ok(std::mem::take(&mut lock(&queue.state).placed))
    }

    /// Writes the chunks that `array` covers at `corner`. The first extent of `shape` may still be unknown.
    pub(super) fn encode_array(
        &self,
        shape: &[u64],
        chunk_shape: &[u64],
        corner: &[u64],
        array: &Strided<'_>,
    ) -> Result<Vec<Chunk>> {
        let (pieces, grid_strides) = (Pieces::new(array, chunk_shape), row_strides(&grid(shape, chunk_shape)));
        self.encode(pieces.count(), &|worker| {
            let mut gatherer = Gatherer::new(self.transform.input_size());
            array.origin.attach(&mut |port| {
                while let Some(ticket) = worker.next_ticket() {
                    let (within, piece) = pieces.get(ticket);
                    let on_grid = |axis: usize| (corner[axis] + within[axis]) / chunk_shape[axis] * grid_strides[axis];
                    let (number, elements) =
                        ((0..within.len()).map(on_grid).sum(), gatherer.gather(port, &piece, chunk_shape)?);
                    worker.encode(ticket, PlainChunk { number, skipped: 0, elements })?;
                }
                Ok(())
            })
        })
    }
}

impl Worker<'_, '_> {
    pub(crate) fn next_ticket(&mut self) -> Option<u64> {
        self.tickets.next()
    }

    pub(crate) fn encode(
        &mut self,
        ticket: u64,
        PlainChunk { number, mut skipped, elements }: PlainChunk<'_>,
    ) -> Result<()> {
        let ChunkEncoder { filters, transform, encoding, .. } = *self.encoder;
        let plain = transformed(transform, elements, &mut self.transformed)?;
        for (index, filter) in filters.iter().enumerate() {
            skipped |= u32::from(!filter.can_encode()) << index;
        }
        let is_zero = || plain.chunks(4096).all(|part| count_non_zeros(ElementType::UInt8, part) == 0);
        let encoded = if encoding.skips_zeros && is_zero() {
            Vec::new()
        } else if skipped == 0 {
            filter::encode(filters, plain, &mut self.workspace)?
        } else {
            let applied = filters.iter().enumerate().filter(|(index, _)| skipped >> index & 1 == 0);
            filter::encode(&Vec::from_iter(applied.map(|(_, filter)| filter.clone())), plain, &mut self.workspace)?
        };
        self.place(ticket, Chunk { number, address: 0, length: encoded.len() as u64, skipped }, encoded)
    }

    /// Queues a chunk, and gives addresses to those whose turn has come and writes them.
    fn place(&self, ticket: u64, chunk: Chunk, encoded: Vec<u8>) -> Result<()> {
        let (output, mut guard) = (self.encoder.output, lock(&self.queue.state));
        // The time limit is how a waiting thread learns that the one it waits for has failed.
        while guard.next_ticket != ticket && guard.waiting_bytes > MOST_WAITING_BYTES && !self.tickets.is_stopped() {
            let woken = self.queue.moved.wait_timeout(guard, Duration::from_millis(20));
            guard = woken.unwrap_or_else(|poison| poison.into_inner()).0;
        }
        let state = &mut *guard;
        state.waiting_bytes += encoded.capacity();
        state.waiting.insert(ticket, (chunk, encoded));
        let mut due = Vec::new();
        while let Some((chunk, encoded)) = state.waiting.remove(&state.next_ticket) {
            let address = output.allocate(chunk.length, self.encoder.alignment)?;
            state.placed.push(Chunk { address, ..chunk });
            state.next_ticket += 1;
            state.waiting_bytes -= encoded.capacity();
            due.push((address, encoded));
        }
        drop(guard);
        self.queue.moved.notify_all();
        due.iter().try_for_each(|(address, encoded)| output.write_at(*address, encoded))
    }
}
