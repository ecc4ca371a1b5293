//! Divides what a piece takes from one lane among tiles.

use std::ops::Range;

use super::picks::Run;
use super::section::CutLane;
use crate::error::Result;

/// The runs of a piece are handled in batches of this many, since a shuffled selection has one for each row.
const MOST_RUNS: usize = 8192;

/// A run, and the section that it belongs to, counted within the piece.
pub(super) type Part = (usize, Run);

/// Indices that are neighbours in the result.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub at: u64,
    pub count: usize,
}

/// The rows or the columns of one tile, in the order of the result.
#[derive(Clone, Copy)]
pub(super) struct TileSide<'a> {
    pub parts: &'a [Part],
    /// The same indices as they lie in the result, where there may be gaps between them.
    pub stretches: &'a [Stretch],
    pub length: usize,
}

/// A batch of runs, and the sides of tiles that they are divided into. The buffers serve one batch after another.
#[derive(Default)]
pub(super) struct TileSides {
    batch: Vec<Part>,
    parts: Vec<Part>,
    stretches: Vec<Stretch>,
    /// For each side: its ranges of parts and of stretches, and its length.
    sides: Vec<(Range<usize>, Range<usize>, usize)>,
}

impl TileSides {
    /// Calls `each` with one batch after another of the runs in these sections.
    pub(super) fn for_batches(
        &mut self,
        lane: &CutLane,
        sections: Range<usize>,
        mut each: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut hand_over = |own: &mut Self| {
            own.batch.sort_by_key(|(_, run)| run.at);
            each(own).map(|()| own.batch.clear())
        };
        self.batch.clear();
        for (index, section) in lane.sections[sections].iter().enumerate() {
            lane.for_runs(section, |run| {
                if self.batch.len() == MOST_RUNS {
                    hand_over(self)?;
                }
                self.batch.push((index, run));
                Ok(())
            })?;
        }
        hand_over(self)
    }

    pub(super) fn run_count(&self) -> usize {
        self.batch.len()
    }

    /// How many indices the batch has.
    pub(super) fn count(&self) -> u64 {
        self.batch.iter().map(|(_, run)| run.count).sum()
    }

    /// Divides the batch into sides of at most `longest` indices. A side ends at a gap in the result if it has at least
    /// `shortest`, since a tile without gaps can be converted straight into the destination.
    pub(super) fn divide(&mut self, shortest: u64, longest: u64) {
        let Self { batch, parts, stretches, sides } = self;
        parts.clear();
        stretches.clear();
        sides.clear();
        let (mut side_start, mut length, mut next_at) = ((0, 0), 0, 0);
        for (section, run) in batch.iter() {
            let mut done = 0;
            while done < run.count {
                let is_after_gap = run.at + done != next_at;
                if length == longest || (is_after_gap && length >= shortest) {
                    sides.push((side_start.0..parts.len(), side_start.1..stretches.len(), length as usize));
                    (side_start, length) = ((parts.len(), stretches.len()), 0);
                }
                let part = run.part(done, (longest - length).min(run.count - done));
                match stretches.last_mut() {
                    Some(last) if length > 0 && !is_after_gap => last.count += part.count as usize,
                    _ => stretches.push(Stretch { at: part.at, count: part.count as usize }),
                }
                parts.push((*section, part));
                (done, length, next_at) = (done + part.count, length + part.count, part.at + part.count);
            }
        }
        sides.push((side_start.0..parts.len(), side_start.1..stretches.len(), length as usize));
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = TileSide<'_>> {
        self.sides.iter().map(|(parts, stretches, length)| TileSide {
            parts: &self.parts[parts.clone()],
            stretches: &self.stretches[stretches.clone()],
            length: *length,
        })
    }

    /// The bytes allocated, roughly.
    pub(super) fn capacity(&self) -> usize {
        (self.batch.capacity() + 2 * self.parts.capacity()) * size_of::<Part>()
    }
}
