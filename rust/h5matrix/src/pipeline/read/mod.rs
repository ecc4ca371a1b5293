//! The read pipeline. Every read is a [`Request`] for elements that are [`Stored`] somewhere.
//!
//! 1. [`plan`] divides the request into pieces, and finds their chunks. [`lane`] explains the terms.
//! 2. Each thread takes pieces, fetches their bytes, and passes them through the filters.
//! 3. [`tile`] converts the decoded elements while they are in the processor's cache, and puts them into the
//!    [`Destination`].
//!
//! Reads that come back to a chunk find it [`cached`], and while they go on in order, the next chunks are decoded
//! [`ahead`]. A few [`consecutive`] elements need no plan. From a slow source, the calling thread requests the bytes,
//! and the threads are [`fed`] with pieces whose bytes have arrived.

mod ahead;
mod cached;
mod consecutive;
mod destination;
mod fed;
mod lane;
mod layout;
mod memory;
mod needs;
mod options;
mod picks;
mod plan;
mod section;
mod tile;
mod tile_side;

use std::cell::Cell;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) use self::ahead::Course;
use self::cached::CachedChunks;
pub use self::destination::{Destination, Port};
pub(crate) use self::fed::Watched;
pub(crate) use self::layout::put_rectangle;
pub(crate) use self::memory::Memory;
pub(crate) use self::needs::ranges_needed;
pub use self::options::ReadOptions;
use self::options::scaled;
pub(crate) use self::picks::{Axis, Picks, Run, Runs};
use self::plan::{Piece, Plan, Want};
use self::tile::{Decoded, DecodedPiece, TILE_BYTES, TileSpace};
use super::parallel::{Job, lock, thread_count};
use crate::element::{ElementType, Transform, count_non_zeros};
use crate::error::{ErrorKind, Result};
use crate::filter::{self, Filter};
use crate::format::chunk_index::{Chunk, ChunkLayout};
use crate::format::dataspace::Dataspace;
use crate::format::{Container, Cost};
use crate::storage::memory::{PAGE, Scratch};
use crate::storage::slow::Arrived;
use crate::storage::{Fetched, Medium};

/// How much of the result one thread takes on at once: enough that two threads seldom fault in the same huge page.
const CLAIM_BYTES: u64 = 8 << 20;
/// The most scratch memory that a thread keeps for its next read.
const KEPT_BYTES: usize = 8 << 20;
/// Each thread holds a whole decoded chunk. Fewer threads work on huge ones, so that they stay within this much.
const DECODING_BYTES: u64 = 4 << 30;
const HUGE_CHUNK_BYTES: u64 = 16 << 20;
/// Up to this much is decoded on the calling thread alone, since waking another would take longer.
const ALONE_BYTES: u64 = 128 << 10;

/// Where the elements of a dataset are, and how they are laid out.
pub(crate) struct Stored<'a> {
    /// The file that describes them.
    pub file: &'a Container,
    pub medium: &'a Medium,
    pub shape: &'a [u64],
    pub element_size: usize,
    /// What unwritten storage holds, where that is not zeros.
    pub fill: Option<&'a [u8]>,
    pub placement: Placement<'a>,
}

pub(crate) enum Placement<'a> {
    Unwritten,
    /// All elements are known to lie inside the medium.
    Contiguous {
        offset: u64,
    },
    Chunked {
        /// The address of the dataset's header.
        dataset: u64,
        layout: &'a ChunkLayout,
        space: &'a Dataspace,
        filters: &'a [Filter],
        course: &'a Course,
    },
}

/// What to read, and where to put it. An element goes to the cell `origin + sum(position * stride)`, summed over the axes.
///
/// No two elements may go to the same cell, because threads write to the destination without a lock. So the runs of
/// an axis must not share a position, which [`Picks`] ensures, and the strides must be those of an array whose
/// elements do not overlap. Debug builds check the outcome, in [`Memory`].
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    /// Together they stand for all the dataset's axes, and take only indices that exist.
    pub axes: &'a [Axis<'a>],
    pub transform: &'a dyn Transform,
    pub destination: &'a dyn Destination,
    /// The cell of the destination for position 0 of every axis.
    pub origin: i64,
    /// The type of the result, if its non-zeros are to be counted.
    pub counts: Option<ElementType>,
    pub options: &'a ReadOptions,
}

/// One thread's buffers and decoders.
#[derive(Default)]
struct Worker {
    fetched: Fetched,
    decoded: Scratch,
    filters: filter::Workspace,
    tiles: TileSpace,
}

thread_local! {
    static IDLE_WORKER: Cell<Option<Box<Worker>>> = const { Cell::new(None) };
}

impl Worker {
    fn with<T>(work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut worker = IDLE_WORKER.try_with(Cell::take).ok().flatten().unwrap_or_default();
        let outcome = work(&mut worker)?;
        if worker.fetched.capacity() + worker.decoded.capacity() + worker.tiles.capacity() <= KEPT_BYTES {
            let _ = IDLE_WORKER.try_with(|idle| idle.set(Some(worker)));
        }
        Ok(outcome)
    }
}

/// Runs a request. Returns the number of non-zeros if the request asks for it, and otherwise 0.
pub(crate) fn read(stored: &Stored<'_>, request: &Request<'_>) -> Result<u64> {
    let total: u64 = request.axes.iter().map(Axis::count).product();
    if total == 0 {
        return request.options.report(0, 0).map(|()| 0);
    }
    let watched = stored.medium.profile.is_slow().then(|| Watched::new(request.options, total));
    if let Some(non_zeros) = consecutive::read(stored, request, total)? {
        return Ok(non_zeros);
    }
    let meter = stored.file.meter("the plan of the read").with_outside_data(stored.medium.stored_length());
    meter.charge(Cost::Element, stored.element_size as u64)?;
    let skips_unwritten = request.options.omits_unwritten
        || request.destination.is_zeroed() && stored.fill.is_none() && request.transform.keeps_zero();
    let Some(mut plan) = Plan::new(stored, request, skips_unwritten, &meter)? else {
        return request.options.report(total, total).map(|()| 0);
    };
    let visited =
        plan.piece_count().saturating_mul(plan.piece_elements).min(total).saturating_mul(stored.element_size as u64);
    meter.charge(Cost::Visited, visited)?;
    let cached = if request.options.bypasses_cache {
        CachedChunks::default()
    } else {
        CachedChunks::look_up(stored, &plan, request.options.comes_back)?
    };
    if let Some((wanted, stamp)) = plan.wanted.as_ref().zip(cached.stamp) {
        ahead::read_ahead(stored, request.options, wanted, stamp);
    }
    let undecoded = plan.chunk_count() - cached.decoded_count();
    if undecoded == 0 && visited <= ALONE_BYTES {
        plan.join_pieces();
    }
    let pieces = plan.piece_count();
    let reading =
        Reading { stored, request, plan: &plan, cached, non_zeros: AtomicU64::new(0), torn: Mutex::default() };
    let piece_bytes = plan.piece_elements.saturating_mul(request.transform.output_size() as u64);
    let threads = match plan.decoded_bytes {
        Some(bytes @ HUGE_CHUNK_BYTES..) => {
            thread_count(request.options.threads).min((DECODING_BYTES / bytes).max(1) as usize)
        }
        Some(bytes) if request.options.threads == 0 && bytes.saturating_mul(undecoded).max(visited) <= ALONE_BYTES => 1,
        _ => request.options.threads,
    };
    let longest_claim = CLAIM_BYTES / piece_bytes;
    if let Some(watched) = &watched {
        reading.run_fed(threads, longest_claim, &|done| watched.report(scaled(total, done, pieces)))?;
    } else {
        let poll = &|done| request.options.report(scaled(total, done, pieces), total);
        Job { pieces: 0..pieces, threads, longest_claim, poll }.run(&|tickets| reading.work(tickets, None))?;
    }
    reading.redo_torn()?;
    request.options.report(total, total)?;
    Ok(reading.non_zeros.into_inner())
}

struct Reading<'a> {
    stored: &'a Stored<'a>,
    request: &'a Request<'a>,
    plan: &'a Plan,
    cached: CachedChunks,
    non_zeros: AtomicU64,
    /// The pieces with a chunk that must be fetched again: it has moved, or it did not decode while the file is changing.
    torn: Mutex<Vec<u64>>,
}

/// On AMD processors a copy runs at a third of its speed if its target lies just a little further into a page than
/// its source, as a new allocation does from aligned data. Two copies by way of the middle of a page are faster.
fn read_directly(medium: &Medium, offset: u64, target: &mut [u8], scratch: &mut Scratch) -> Result<()> {
    if !(1..32).contains(&(target.as_ptr().addr().wrapping_sub(offset as usize) % PAGE)) {
        return medium.read_at(offset, target);
    }
    let start = (offset as usize).wrapping_add(PAGE / 2) % PAGE;
    let between = &mut scratch.take(start + target.len())?[start..];
    medium.read_at(offset, between).map(|()| target.copy_from_slice(between))
}

impl Reading<'_> {
    fn wants(&self, piece: &Piece) -> Vec<Option<Want>> {
        let mut wants = self.plan.wants(piece, self.stored.element_size);
        if self.plan.decoded_bytes.is_none() {
            wants.iter_mut().flatten().for_each(|want| self.cached.widen(want));
        }
        wants
    }

    /// The bytes that must be fetched for these fragments.
    fn ranges(&self, wants: &[Option<Want>]) -> impl Iterator<Item = Range<u64>> {
        wants.iter().flatten().filter(|want| !self.cached.is_decoded(&want.chunk)).map(|want| want.bytes.clone())
    }

    /// No two threads may be given the same piece.
    fn work(&self, pieces: &mut dyn Iterator<Item = u64>, arrived: Option<&Arrived>) -> Result<()> {
        Worker::with(|worker| {
            let mut deliver = |port: &mut dyn Port| {
                for number in &mut *pieces {
                    match self.run_piece(&self.plan.piece(number), worker, arrived, port) {
                        Err(error) if error.kind() == ErrorKind::Corrupt && self.stored.medium.is_changing() => {
                            lock(&self.torn).push(number);
                        }
                        Err(error) if error.kind() == ErrorKind::Stale && arrived.is_some() => {
                            lock(&self.torn).push(number);
                        }
                        non_zeros => _ = self.non_zeros.fetch_add(non_zeros?, Relaxed),
                    }
                }
                Ok(())
            };
            // SAFETY: each piece goes to one thread. The plan puts each element of the request into one piece, and
            // `Request` sends no two elements to the same cell.
            unsafe { self.request.destination.attach(&mut deliver) }
        })
    }

    /// Fetches the torn pieces again, on the calling thread. A piece delivers nothing until all its chunks are decoded.
    fn redo_torn(&self) -> Result<()> {
        let mut torn = std::mem::take(&mut *lock(&self.torn));
        torn.sort_unstable();
        torn.into_iter().map(|number| self.plan.piece(number)).try_for_each(|piece| {
            Worker::with(|worker| {
                let mut deliver = |port: &mut dyn Port| {
                    let non_zeros = self.stored.file.retrying(None, || self.run_piece(&piece, worker, None, port))?;
                    self.non_zeros.fetch_add(non_zeros, Relaxed);
                    Ok(())
                };
                // SAFETY: the other threads have finished, so this is the only port of the read.
                unsafe { self.request.destination.attach(&mut deliver) }
            })
        })
    }

    fn run_piece(
        &self,
        piece: &Piece,
        worker: &mut Worker,
        arrived: Option<&Arrived>,
        port: &mut dyn Port,
    ) -> Result<u64> {
        let wants = self.wants(piece);
        let held = self.stored.medium.held();
        if let Some(arrived) = arrived {
            worker.fetched.join(arrived, self.ranges(&wants))?;
        } else if held.is_none() {
            if let [Some(want)] = &wants[..]
                && self.cached.get(&want.chunk).is_none()
                && let Some(window) = self.window_for(piece, port)
            {
                return self.read_into_window(want.bytes.start, window, &mut worker.decoded);
            }
            worker.fetched.load(self.stored.medium, &mut self.ranges(&wants).collect::<Vec<_>>())?;
        }
        let stored = |range: &Range<u64>| match (held, arrived.and_then(|arrived| arrived.whole(range))) {
            (Some(all), _) => Ok(&all[range.start as usize..range.end as usize]),
            (_, Some(bytes)) => self.stored.medium.check(range).map(|()| bytes),
            _ => worker.fetched.get(self.stored.medium, range),
        };

        let size = self.plan.decoded_bytes.map_or(0, |size| usize::try_from(size).unwrap_or(usize::MAX));
        let uncached = wants.iter().flatten().filter(|want| self.cached.get(&want.chunk).is_none()).count();
        let mut plains = worker.decoded.take(size.saturating_mul(uncached))?.chunks_exact_mut(size.max(1));
        let mut decode = |want: &Want| {
            let cached = self.cached.get(&want.chunk);
            let filters = match self.stored.placement {
                Placement::Chunked { filters, .. } if size > 0 || cached.is_some() => filters,
                _ => return stored(&want.bytes),
            };
            let Chunk { number, address, skipped, .. } = want.chunk;
            let mut unfilter = |plain: &mut [u8]| {
                let decoded = match stored(&want.bytes) {
                    // A thread that is given its bytes must not call the source.
                    Err(_) if arrived.is_none() => {
                        (self.stored.file.read_moved_chunk(address)).and_then(|(bytes, skipped)| {
                            filter::decode(filters, skipped, &bytes, plain, &mut worker.filters)
                        })
                    }
                    bytes => filter::decode(filters, skipped, bytes?, plain, &mut worker.filters),
                };
                decoded.map_err(|error| error.within(format_args!("chunk {number} at byte {address}")))
            };
            match cached {
                Some(cached) => cached.get_or_decode(unfilter),
                None => {
                    let plain = plains.next().unwrap_or_default();
                    unfilter(plain).map(|()| &*plain)
                }
            }
        };
        let mut decoded = Vec::with_capacity(wants.len());
        for want in &wants {
            decoded.push(
                want.as_ref().map(|want| decode(want).map(|bytes| Decoded { bytes, first: want.first })).transpose()?,
            );
        }
        DecodedPiece { plan: self.plan, request: self.request, fill: self.stored.fill, piece, decoded: &decoded }
            .deliver(&mut worker.tiles, port)
    }

    /// Reads straight into the destination. Non-zeros are counted part by part, while each is still in the cache.
    fn read_into_window(&self, offset: u64, window: &mut [u8], scratch: &mut Scratch) -> Result<u64> {
        let Some(kind) = self.request.counts else {
            return read_directly(self.stored.medium, offset, window, scratch).map(|()| 0);
        };
        let count = |(part, offset): (&mut [u8], u64)| {
            read_directly(self.stored.medium, offset, part, scratch).map(|()| count_non_zeros(kind, part))
        };
        window.chunks_mut(TILE_BYTES).zip((offset..).step_by(TILE_BYTES)).map(count).sum()
    }

    /// The destination's own memory for a piece of one fragment, if the stored bytes can be copied there unchanged.
    fn window_for<'p>(&self, piece: &Piece, port: &'p mut dyn Port) -> Option<&'p mut [u8]> {
        // A piece of a changing file may be read again, and must not have set any cell by then.
        if self.plan.decoded_bytes.is_some()
            || !self.request.transform.is_identity()
            || self.stored.medium.is_changing()
        {
            return None;
        }
        let (mut place, mut count) = (self.request.origin, 1);
        for (lane, sections) in self.plan.lanes.iter().zip(piece).rev() {
            let run = lane.only_run(&lane.sections[sections.start])?;
            if run.count > 1 && (run.step != count || lane.stride != count as i64) {
                return None;
            }
            (place, count) = (place + run.at as i64 * lane.stride, count * run.count);
        }
        port.window(place as u64, count as usize)
    }
}
