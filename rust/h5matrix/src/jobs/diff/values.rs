//! Reads two datasets of one shape box by box, and compares their elements.
//!
//! Chunks are decoded even if their stored bytes are the same, since two damaged chunks must not pass as equal.

use std::collections::BTreeSet;
use std::ops::Range;

use super::boxes::{Boxes, Grain};
use super::elements::Elements;
use super::rule::Rule;
use super::tally::Tally;
use super::{Comparison, WINDOW_BYTES, both};
use crate::element::Identity;
use crate::error::Result;
use crate::format::chunk_index::Chunk;
use crate::format::row_strides;
use crate::object::{Dataset, Layout};
use crate::pipeline::grid::{Grid, count_of, index_in, shape_of};
use crate::pipeline::parallel::{Spares, each, in_order};
use crate::pipeline::{Axis, Memory, Picks, ReadOptions, Request};
use crate::storage::memory::Scratch;

/// What one thread compares at a time, of both datasets together. It is about what the processor's cache holds.
const TASK_BYTES: u64 = 2 << 20;
/// The same for datasets that are mostly unwritten, where a larger box would add only fill values.
const SCATTERED_TASK_BYTES: u64 = 64 << 10;
/// Larger boxes are not given to one thread each. All threads work on one, which may fill the whole window.
const LARGEST_TASK_BYTES: u64 = 24 << 20;
/// Boxes that are small enough for a thread are taken if each element is read at most this often.
const TOLERABLE_READS: f64 = 1.15;
/// A list of chunks takes memory. One that could be longer than this is made only if the dataset dwarfs its file.
const MOST_LISTED_CHUNKS: u64 = 1 << 20;

/// The comparison of two datasets that have elements.
struct Values<'a> {
    comparison: &'a Comparison<'a>,
    datasets: &'a [Dataset; 2],
    rule: &'a Rule,
    buffers: Spares<[Scratch; 2]>,
}

impl Comparison<'_> {
    pub(super) fn values(&self, datasets: &[Dataset; 2], rule: &Rule, reading: &ReadOptions) -> Result<Tally> {
        let values = Values { comparison: self, datasets, rule, buffers: Spares::default() };
        let (reading, total) = (&reading.clone().bypassing_cache(), datasets[0].element_count());
        let chunks = match few_chunks(&datasets[0])? {
            Some(first) => few_chunks(&datasets[1])?.map(|second| [first, second]),
            None => None,
        };
        let (boxes, is_shared) = values.boxes(chunks.is_some());
        let written = chunks.map(|chunks| values.written(&boxes, chunks)).transpose()?;
        let numbers: Box<dyn Iterator<Item = u64>> = match &written {
            Some(written) => Box::new(written.iter().copied()),
            None => Box::new(0..boxes.count()),
        };
        let visited = written
            .as_ref()
            .map_or(total, |written| written.iter().map(|&number| count_of(&shape_of(&boxes.region(number)))).sum());
        for dataset in datasets {
            dataset.check_pass(visited.saturating_mul(dataset.datatype().size() as u64))?;
        }

        let (mut tally, mut done) = (Tally::default(), 0);
        if is_shared {
            for ranges in numbers.map(|number| boxes.region(number)) {
                let count = count_of(&shape_of(&ranges));
                tally.join(values.compare(&ranges, &reading.for_step(done, count, visited))?);
                done += count;
                reading.report(done, visited)?;
            }
        } else {
            let (values, alone, bytes) =
                (&values, &reading.for_one_thread(), count_of(&boxes.step) * values.pair_bytes());
            let tasks = numbers.map(|number| boxes.region(number)).map(|ranges| {
                // As much again is counted for the chunks that a thread holds while it decodes them.
                (2 * bytes, move || Ok((count_of(&shape_of(&ranges)), values.compare(&ranges, alone)?)))
            });
            in_order(reading.threads, WINDOW_BYTES, tasks, |(count, found): (u64, Tally)| {
                tally.join(found);
                done += count;
                reading.report(done, visited)
            })?;
        }

        // In the other boxes both have only their fill values, so the first element stands for all.
        if let Some(first) = written.and_then(|written| (0..boxes.count()).find(|number| !written.contains(number))) {
            let corner = Vec::from_iter(boxes.region(first).into_iter().map(|range| range.start..range.start + 1));
            let mut found = values.compare(&corner, &reading.for_one_thread())?;
            found.count *= total - visited;
            tally.join(found);
        }
        Ok(tally)
    }
}

/// The chunks that were written, if the dataset is large and most of it is known to be unwritten.
fn few_chunks(dataset: &Dataset) -> Result<Option<Vec<Chunk>>> {
    let (size, file) = (dataset.stored.plain_size(), dataset.container());
    if size <= LARGEST_TASK_BYTES {
        return Ok(None);
    }
    let Some(sides) = dataset.chunk_shape() else {
        let is_unwritten = dataset.stored_size()? == 0 && dataset.stored.mapped_elements() == 0;
        return Ok((is_unwritten && dataset.layout() != Layout::External).then(Vec::new));
    };
    let places = Grid::new(dataset.shape(), sides.to_vec()).count();
    if places > MOST_LISTED_CHUNKS && size / 16 <= file.medium.length() {
        return Ok(None);
    }
    let chunks = dataset.stored.chunks(file).map_err(|error| dataset.blame(error))?;
    Ok((chunks.len() as u64 <= places / 4).then_some(chunks))
}

impl Values<'_> {
    fn pair_bytes(&self) -> u64 {
        self.datasets.iter().map(|dataset| dataset.datatype().size() as u64).sum()
    }

    /// The boxes, and whether all threads share the work on each.
    fn boxes(&self, is_mostly_unwritten: bool) -> (Grid, bool) {
        let (shape, size, mut largest_chunk) = (self.datasets[0].shape(), self.pair_bytes(), 0);
        let grains = self.datasets.each_ref().map(|dataset| match dataset.chunk_shape() {
            // A part of a large chunk without filters can be read alone.
            Some(chunk) if !dataset.filters().is_empty() || count_of(chunk) <= LARGEST_TASK_BYTES / size => {
                largest_chunk = largest_chunk.max(count_of(chunk));
                Grain::of_chunks(chunk, shape)
            }
            _ => Grain::of_stretches(shape, dataset.datatype().size() as u64),
        });
        let wanted = if is_mostly_unwritten { SCATTERED_TASK_BYTES } else { TASK_BYTES } / size;
        let small = Boxes::new(shape, &grains, wanted, LARGEST_TASK_BYTES / size);
        if small.reads <= TOLERABLE_READS && !self.comparison.is_slow() && small.grid.count() > 1 {
            return (small.grid, false);
        }
        // A chunk is held whole while it is decoded, so a smaller box would save little.
        let most = (WINDOW_BYTES / size).max(largest_chunk);
        (Boxes::new(shape, &grains, if is_mostly_unwritten { wanted } else { WINDOW_BYTES / size }, most).grid, true)
    }

    /// The numbers of the boxes in which either dataset has a chunk.
    fn written(&self, boxes: &Grid, chunks: [Vec<Chunk>; 2]) -> Result<BTreeSet<u64>> {
        let mut written = BTreeSet::new();
        for (dataset, chunks) in self.datasets.iter().zip(chunks) {
            let Some(sides) = dataset.chunk_shape() else { continue };
            let (grid, meter) =
                (Grid::new(dataset.shape(), sides.to_vec()), dataset.container().meter("the plan of the read"));
            for chunk in chunks {
                for number in boxes.met_by(&grid.region(chunk.number)) {
                    if written.insert(number) {
                        meter.allocate(2 * size_of::<u64>()).map_err(|error| dataset.blame(error))?;
                    }
                }
            }
        }
        Ok(written)
    }

    /// Reads one box of both datasets and compares it, on the threads that `reading` allows.
    fn compare(&self, ranges: &[Range<u64>], reading: &ReadOptions) -> Result<Tally> {
        let (sides, is_slow) = (shape_of(ranges), self.comparison.is_slow());
        let (count, sizes) = (count_of(&sides), self.datasets.each_ref().map(|dataset| dataset.datatype().size()));
        self.buffers.with(|buffers| {
            let length = |side: usize| usize::try_from(count.saturating_mul(sizes[side] as u64)).unwrap_or(usize::MAX);
            let [a, b] = buffers.each_mut();
            let [a, b] = both([a.take(length(0)), b.take(length(1))]).map_err(|error| self.datasets[0].blame(error))?;
            if is_slow {
                read(&self.datasets[0], ranges, a, &reading.for_step(0, 1, 2))?;
                read(&self.datasets[1], ranges, b, &reading.for_step(1, 1, 2))?;
            } else {
                // Side by side, two threads have work even if a box is one chunk.
                let quiet = &reading.for_one_thread().threads(reading.threads);
                let reads = Vec::from_iter(self.datasets.iter().zip([&mut *a, &mut *b]));
                let outcomes =
                    each(reads, reading.threads, |(dataset, bytes)| Ok(read(dataset, ranges, bytes, quiet)))?;
                outcomes.into_iter().collect::<Result<()>>()?;
            }

            let step = (TASK_BYTES / self.pair_bytes()).max(1) as usize;
            let parts = (0..).step_by(step).zip(a.chunks(step * sizes[0]).zip(b.chunks(step * sizes[1])));
            let asks_source = is_slow && self.rule.types.iter().any(|datatype| datatype.points_into_file());
            let tallies = each(parts.collect(), if asks_source { 1 } else { reading.threads }, |(start, (a, b))| {
                let elements = Elements::new([&self.datasets[0], &self.datasets[1]], &self.comparison.targets);
                Ok(elements.compare(self.rule, [a, b])?.placed(|place| {
                    let steps = index_in(&sides, start + place).into_iter().zip(ranges);
                    steps.map(|(step, range)| range.start + step).collect()
                }))
            })?;
            let mut tally = Tally::default();
            tallies.into_iter().for_each(|part| tally.join(part));
            Ok(tally)
        })
    }
}

/// Fills `bytes` with the stored elements of a box, in row order.
fn read(dataset: &Dataset, ranges: &[Range<u64>], bytes: &mut [u8], options: &ReadOptions) -> Result<()> {
    let (picks, size) = (Vec::from_iter(ranges.iter().cloned().map(Picks::range)), dataset.datatype().size());
    let strides = row_strides(&shape_of(ranges));
    let axes = &Vec::from_iter(picks.iter().zip(strides).map(|(picks, stride)| Axis::new(1, picks, stride as i64)));
    let (transform, destination) = (&Identity(size), &Memory::of_bytes(bytes, size));
    dataset.run(&Request { axes, transform, destination, origin: 0, counts: None, options }).map(drop)
}
