//! Which indices of an axis a read takes, and where each goes in the result.

use std::borrow::Cow;
use std::ops::Range;

/// Evenly spaced indices of an axis, which go to consecutive positions in the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub start: u64,
    /// At least 1.
    pub step: u64,
    /// At least 1.
    pub count: u64,
    /// Where the first of them goes in the result.
    pub at: u64,
}

impl Run {
    pub(crate) fn last(&self) -> u64 {
        self.start + (self.count - 1) * self.step
    }

    /// The `count` indices that follow the first `skip`.
    pub(crate) fn part(&self, skip: u64, count: u64) -> Self {
        Self { start: self.start + skip * self.step, step: self.step, count, at: self.at + skip }
    }
}

/// The indices taken from one axis, in the order of the result. They may repeat.
#[derive(Clone, Debug, Default)]
pub(crate) struct Picks(Vec<Run>);

impl Picks {
    pub(crate) fn range(range: Range<u64>) -> Self {
        Self::strided(range.start, 1, range.end - range.start)
    }

    pub(crate) fn strided(start: u64, step: u64, count: u64) -> Self {
        let mut picks = Self::default();
        picks.push(start, step, count);
        picks
    }

    pub(crate) fn push(&mut self, start: u64, step: u64, count: u64) {
        let (at, step) = (self.len(), if count == 1 { 1 } else { step });
        match self.0.last_mut() {
            _ if count == 0 => {}
            Some(last) if (last.step, step) == (1, 1) && last.last() + 1 == start => last.count += count,
            _ => self.0.push(Run { start, step, count, at }),
        }
    }

    pub(crate) fn runs(&self) -> &[Run] {
        &self.0
    }

    pub(crate) fn len(&self) -> u64 {
        self.0.last().map_or(0, |last| last.at + last.count)
    }

    pub(crate) fn indices(&self) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(|run| (0..run.count).map(|index| run.start + index * run.step))
    }

    /// Whether no index is below the one before it.
    pub(crate) fn is_ascending(&self) -> bool {
        self.0.windows(2).all(|pair| pair[0].last() <= pair[1].start)
    }

    /// The indices as one range, if they form one.
    pub(crate) fn as_range(&self) -> Option<Range<u64>> {
        match self.0[..] {
            [] => Some(0..0),
            [Run { start, step: 1, count, .. }] => Some(start..start + count),
            _ => None,
        }
    }

    /// Appends those of `other` that lie at `positions` of its result.
    pub(crate) fn extend_from(&mut self, other: &Self, positions: Range<u64>) {
        let first = other.0.partition_point(|run| run.at + run.count <= positions.start);
        for run in other.0[first..].iter().take_while(|run| run.at < positions.end) {
            let skip = positions.start.saturating_sub(run.at);
            let part = run.part(skip, run.count.min(positions.end - run.at) - skip);
            self.push(part.start, part.step, part.count);
        }
    }

    /// Those that lie at `positions` of the result.
    pub(crate) fn slice(&self, positions: Range<u64>) -> Self {
        let mut picks = Self::default();
        picks.extend_from(self, positions);
        picks
    }
}

/// One axis of a result.
#[derive(Clone, Debug)]
pub(crate) struct Axis<'a> {
    /// How many of the dataset's axes are flattened into this one, in row order. With none, the only index is 0.
    pub folded: usize,
    /// No two may reach the same place in the result.
    pub runs: Cow<'a, [Run]>,
    /// The distance between neighbours in the destination.
    pub stride: i64,
}

impl<'a> Axis<'a> {
    pub(crate) fn new(folded: usize, picks: &'a Picks, stride: i64) -> Self {
        Self { folded, runs: picks.runs().into(), stride }
    }

    pub(crate) fn count(&self) -> u64 {
        self.runs.iter().map(|run| run.count).sum()
    }
}
