//! Decodes chunks on idle cores before they are asked for, while reads go through a dataset in order.
//!
//! The calling thread fetches the compressed bytes and leaves them in the chunk cache. The thread pool only decodes
//! them, so no work in the background keeps a file open or calls a source. From a source that overlaps requests, the chunks
//! are only requested, so that the caller never waits for what it may not want.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::{ALONE_BYTES, Placement, ReadOptions, Stored, Worker};
use crate::error::Result;
use crate::filter::{self, Filter};
use crate::format::chunk_index::Wanted;
use crate::pipeline::parallel::{in_background, lock, thread_count};
use crate::storage::memory::copied;
use crate::storage::slow::{Requests, WINDOW_BYTES};
use crate::storage::{ChunkKey, DatasetUse, Stamp, Visit, chunk_cache_bytes};

/// How far decoding runs ahead of the reads, for each thread of the pool.
const LEAD_BYTES_PER_THREAD: u64 = 4 << 20;
/// The lead may be longer, up to this share of the cache, if one layer of chunks needs that.
const CACHE_SHARE: u64 = 4;
/// The lead grows to this share of what the reads have gone through.
const LEAD_SHARE: u64 = 4;

/// The way that the last reads of a dataset took through its chunks.
#[derive(Debug, Default)]
pub(crate) struct Course {
    steps: Mutex<Steps>,
    /// The number of the first chunk that the last small read found in the cache, and the keys of all of them.
    pub(super) last_hit: Mutex<Option<(u64, Arc<[ChunkKey]>)>>,
}

#[derive(Debug, Default)]
struct Steps {
    last: Option<Wanted>,
    /// The axis along which reads moved on, and how often in a row they did.
    axis: usize,
    count: u32,
    /// The grid coordinate on that axis up to which chunks have been read ahead.
    requested: u64,
    /// The requests for those chunks, each with the coordinate at which its chunks end.
    in_flight: VecDeque<(u64, Requests)>,
}

impl Course {
    /// Notes a read of `wanted`, whose chunks decode to `bytes`. Gives an axis, and the layers along it to read ahead.
    fn follow(&self, wanted: &Wanted, bytes: u64) -> Option<(usize, Range<u64>)> {
        let mut steps = lock(&self.steps);
        if steps.last.as_ref() == Some(wanted) {
            return None;
        }
        let step = steps.last.replace(wanted.clone()).and_then(|last| wanted.step_from(&last));
        if step.as_ref().is_none_or(|(axis, _)| *axis != steps.axis) {
            (steps.count, steps.requested) = (0, 0);
            steps.in_flight.clear();
        }
        let (axis, layers) = step?;
        steps.in_flight.retain(|(end, _)| *end > layers.start);
        (steps.axis, steps.count) = (axis, steps.count.saturating_add(1));

        let (threads, layer_bytes) = (thread_count(0) as u64, (bytes / (layers.end - layers.start)).max(1));
        let most = (LEAD_BYTES_PER_THREAD * threads).max(layer_bytes).min(chunk_cache_bytes() / CACHE_SHARE);
        // A read that is larger than the lead keeps all threads busy by itself.
        if threads == 1 || bytes > most.saturating_add(layer_bytes) {
            return None;
        }
        // What is decoded beyond the last read is wasted, so the lead starts at a chunk for each thread and grows slowly.
        let passed = bytes.saturating_mul(steps.count.into()) / LEAD_SHARE;
        let lead = passed.max(bytes).max(threads * (bytes / wanted.count())).min(most) / layer_bytes;
        let ahead = steps.requested.max(layers.end)..layers.end.saturating_add(lead);
        let count = ahead.end.saturating_sub(ahead.start);
        (count * layer_bytes >= ALONE_BYTES.min(most / 2).max(1)).then(|| {
            steps.requested = ahead.end;
            (axis, ahead)
        })
    }
}

/// For a read of `wanted` that goes through the cache, with the stamp that it saw.
pub(super) fn read_ahead(stored: &Stored<'_>, options: &ReadOptions, wanted: &Wanted, stamp: Stamp) {
    // A caller who limits the threads has no idle cores.
    let profile = &stored.medium.profile;
    if profile.overlaps_requests() || (options.threads == 0 && !profile.is_slow()) {
        // A fault in a later chunk is reported by the read that needs it.
        let _ = fetch_ahead(stored, wanted, stamp);
    }
}

fn fetch_ahead(stored: &Stored<'_>, wanted: &Wanted, stamp: Stamp) -> Result<()> {
    let Placement::Chunked { dataset, layout, space, filters, course } = stored.placement else { return Ok(()) };
    let decoded_bytes = layout.chunk_bytes();
    let Some((axis, layers)) = course.follow(wanted, wanted.count().saturating_mul(decoded_bytes)) else {
        return Ok(());
    };
    let end = stored.shape[axis].div_ceil(layout.shape[axis]);
    if layers.start >= end {
        return Ok(());
    }
    let mut chunks =
        layout.find(stored.file, space, true, &wanted.with_range(axis, layers.start..layers.end.min(end)))?;
    // What did not shrink is quickly decoded, and could take any amount of memory in the meantime.
    chunks.retain(|chunk| chunk.length <= decoded_bytes);
    let ranges =
        chunks.iter().map(|chunk| stored.file.range(chunk.address, chunk.length)).collect::<Result<Vec<_>>>()?;
    let key = |range: &Range<u64>| ChunkKey { stamp, dataset, offset: range.start, decoded_bytes };
    if stored.medium.profile.overlaps_requests() {
        let missing = ranges.into_iter().filter(|range| !stored.file.chunks.has_decoded(&key(range)));
        let requests = stored.medium.prefetch(missing.take((WINDOW_BYTES / decoded_bytes) as usize).collect())?;
        lock(&course.steps).in_flight.push_back((layers.end, requests));
        return Ok(());
    }
    let visit = |range: &Range<u64>| Visit::ahead(key(range));
    let mut found = Vec::new();
    stored.file.chunks.visit(&Vec::from_iter(ranges.iter().map(visit)), DatasetUse::default(), &mut found);

    let visited = chunks.iter().zip(ranges).zip(found);
    let missing =
        Vec::from_iter(visited.filter_map(|(chunk, cached)| Some((chunk, cached.filter(|it| !it.is_decoded())?))));
    let mut fetched = Vec::new();
    Worker::with(|worker| {
        worker.fetched.load(stored.medium, &mut Vec::from_iter(missing.iter().map(|((_, range), _)| range.clone())))?;
        missing.into_iter().try_for_each(|((chunk, range), cached)| {
            // A chunk that leaves the cache before its turn is freed, and is not decoded.
            fetched.push((Arc::downgrade(&cached), chunk.skipped));
            copied(worker.fetched.get(stored.medium, &range)?).map(|bytes| cached.deposit(bytes))
        })
    })?;
    let filters: Arc<[Filter]> = filters.into();
    for task in fetched.chunks(ALONE_BYTES.div_ceil(decoded_bytes) as usize) {
        let (task, filters) = (task.to_vec(), Arc::clone(&filters));
        in_background(move || {
            let _ = Worker::with(|worker| {
                task.iter().filter_map(|(cached, skipped)| Some((cached.upgrade()?, *skipped))).try_for_each(
                    |(cached, skipped)| {
                        cached.decode_deposit(|bytes, plain| {
                            filter::decode(&filters, skipped, bytes, plain, &mut worker.filters)
                        })
                    },
                )
            });
        });
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is read ahead after each read of one chunk of a MiB, on two threads.
    fn leads(chunks: &[[u64; 2]]) -> Vec<Option<(usize, Range<u64>)>> {
        let (pool, course) = (rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap(), Course::default());
        pool.install(|| {
            chunks
                .iter()
                .map(|[row, col]| course.follow(&Wanted::in_line(2 * row + col, 1, &[1000, 2]), 1 << 20))
                .collect()
        })
    }

    #[test]
    fn only_steps_to_a_neighbour_read_ahead_and_each_chunk_once() {
        assert_eq!(
            leads(&[[5, 0], [5, 0], [6, 0], [6, 0], [7, 0]]),
            [None, None, Some((0, 7..9)), None, Some((0, 9..10))]
        );
        assert_eq!(leads(&[[5, 0], [6, 0], [6, 1]]), [None, Some((0, 7..9)), Some((1, 2..4))]);
        assert!(leads(&[[5, 0], [7, 0], [6, 0], [7, 1], [0, 0]]).iter().all(Option::is_none));
    }

    #[test]
    fn the_lead_is_bounded() {
        let pass = Vec::from_iter((0..1000).map(|row| [row, 0]));
        assert_eq!(leads(&pass).pop(), Some(Some((0, 1007..1008))));
    }
}
