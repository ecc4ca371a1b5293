//! Which indices of an axis a read takes, and where each goes in the result.

use std::borrow::Cow;
use std::ops::Range;

use crate::error::Result;
use crate::storage::memory::zeroed;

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

/// Fewer indices than this are always kept as runs.
const SHORTEST_LIST: usize = 64;

/// The indices taken from one axis, in the order of the result. They may repeat.
///
/// They are kept as runs, or as a plain list if that takes less memory, as it does for shuffled rows.
#[derive(Clone, Debug, Default)]
pub(crate) struct Picks {
    /// At least one of the two is empty.
    spaced: Vec<Run>,
    listed: Vec<u64>,
}

impl Picks {
    pub(crate) fn range(range: Range<u64>) -> Self {
        Self::strided(range.start, 1, range.end - range.start)
    }

    pub(crate) fn strided(start: u64, step: u64, count: u64) -> Self {
        let mut picks = Self::default();
        picks.push(start, step, count);
        picks
    }

    pub(crate) fn of_indices(indices: Vec<u64>) -> Self {
        let gaps = indices.windows(2).filter(|pair| pair[0].wrapping_add(1) != pair[1]).count();
        if indices.len() >= SHORTEST_LIST && gaps * size_of::<Run>() > size_of_val(&indices[..]) {
            return Self { spaced: Vec::new(), listed: indices };
        }
        Self { spaced: runs_of(&[], &indices).collect(), listed: Vec::new() }
    }

    pub(crate) fn push(&mut self, start: u64, step: u64, count: u64) {
        if !self.listed.is_empty() {
            *self = Self { spaced: self.runs().collect(), listed: Vec::new() };
        }
        let (at, step) = (self.len(), if count == 1 { 1 } else { step });
        match self.spaced.last_mut() {
            _ if count == 0 => {}
            Some(last) if (last.step, step) == (1, 1) && last.last() + 1 == start => last.count += count,
            _ => self.spaced.push(Run { start, step, count, at }),
        }
    }

    pub(crate) fn runs(&self) -> impl Iterator<Item = Run> + Clone {
        runs_of(&self.spaced, &self.listed)
    }

    pub(crate) fn len(&self) -> u64 {
        self.spaced.last().map_or(self.listed.len() as u64, |last| last.at + last.count)
    }

    pub(crate) fn indices(&self) -> impl Iterator<Item = u64> {
        let spaced = self.spaced.iter().flat_map(|run| (0..run.count).map(|index| run.start + index * run.step));
        spaced.chain(self.listed.iter().copied())
    }

    /// Whether no index is below the one before it.
    pub(crate) fn is_ascending(&self) -> bool {
        self.spaced.windows(2).all(|pair| pair[0].last() <= pair[1].start) && self.listed.is_sorted()
    }

    /// The indices as one range, if they form one.
    pub(crate) fn as_range(&self) -> Option<Range<u64>> {
        match self.spaced[..] {
            [] if self.listed.is_empty() => Some(0..0),
            [Run { start, step: 1, count, .. }] => Some(start..start + count),
            _ => None,
        }
    }

    /// The runs from the one that holds `position` of the result on.
    fn spaced_from(&self, position: u64) -> &[Run] {
        &self.spaced[self.spaced.partition_point(|run| run.at + run.count <= position)..]
    }

    /// Those that lie at `positions` of the result, which must exist.
    pub(crate) fn slice(&self, positions: Range<u64>) -> Self {
        if !self.listed.is_empty() {
            return Self::of_indices(self.listed[positions.start as usize..positions.end as usize].to_vec());
        }
        let mut picks = Self::default();
        for run in self.spaced_from(positions.start).iter().take_while(|run| run.at < positions.end) {
            let skip = positions.start.saturating_sub(run.at);
            let part = run.part(skip, run.count.min(positions.end - run.at) - skip);
            picks.push(part.start, part.step, part.count);
        }
        picks
    }

    /// As [`Picks::slice`], for positions in any order.
    pub(crate) fn select(&self, positions: &[u64]) -> Result<Self> {
        let mut indices = zeroed(positions.len() as u64)?;
        let pairs = indices.iter_mut().zip(positions);
        let within = |run: &Run, position: u64| run.start + (position - run.at) * run.step;
        match &self.spaced[..] {
            [] => pairs.for_each(|(index, &position)| *index = self.listed[position as usize]),
            [run] => pairs.for_each(|(index, &position)| *index = within(run, position)),
            _ => pairs.for_each(|(index, &position)| *index = within(&self.spaced_from(position)[0], position)),
        }
        Ok(Self::of_indices(indices))
    }
}

/// The runs, and then the neighbours in the list as runs.
fn runs_of<'a>(spaced: &'a [Run], listed: &'a [u64]) -> impl Iterator<Item = Run> + Clone + 'a {
    let neighbours = listed.chunk_by(|before, after| before.wrapping_add(1) == *after).scan(0, |next, indices| {
        let count = indices.len() as u64;
        Some(Run { start: indices[0], step: 1, count, at: std::mem::replace(next, *next + count) })
    });
    spaced.iter().copied().chain(neighbours)
}

/// What a request takes from one axis: [`Picks`], or runs that may leave gaps in the result.
#[derive(Clone, Debug)]
pub(crate) struct Runs<'a> {
    spaced: Cow<'a, [Run]>,
    pub(super) listed: &'a [u64],
}

impl Runs<'_> {
    pub(crate) fn iter(&self) -> impl Iterator<Item = Run> {
        runs_of(&self.spaced, self.listed)
    }

    /// The run, if there is exactly one.
    pub(crate) fn only(&self) -> Option<Run> {
        if let [run] = self.spaced[..] { Some(run) } else { None }
    }

    pub(super) fn count(&self) -> u64 {
        self.spaced.iter().map(|run| run.count).sum::<u64>() + self.listed.len() as u64
    }

    /// The lowest and the highest index.
    pub(super) fn bounds(&self) -> (u64, u64) {
        let ends = self.spaced.iter().map(|run| (run.start, run.last()));
        let ends = ends.chain(self.listed.iter().map(|&index| (index, index)));
        ends.fold((u64::MAX, 0), |(low, high), (first, last)| (low.min(first), high.max(last)))
    }

    pub(super) fn borrowed(&self) -> Runs<'_> {
        Runs { spaced: Cow::Borrowed(&self.spaced), listed: self.listed }
    }
}

impl<'a> From<&'a Picks> for Runs<'a> {
    fn from(picks: &'a Picks) -> Self {
        Self { spaced: Cow::Borrowed(&picks.spaced), listed: &picks.listed }
    }
}

impl<'a> From<&'a [Run]> for Runs<'a> {
    fn from(runs: &'a [Run]) -> Self {
        Self { spaced: runs.into(), listed: &[] }
    }
}

impl From<Vec<Run>> for Runs<'_> {
    fn from(runs: Vec<Run>) -> Self {
        Self { spaced: runs.into(), listed: &[] }
    }
}

/// One axis of a result.
#[derive(Clone, Debug)]
pub(crate) struct Axis<'a> {
    /// How many of the dataset's axes are flattened into this one, in row order. With none, the only index is 0.
    pub folded: usize,
    /// No two may reach the same place in the result.
    pub runs: Runs<'a>,
    /// The distance between neighbours in the destination.
    pub stride: i64,
}

impl<'a> Axis<'a> {
    pub(crate) fn new(folded: usize, runs: impl Into<Runs<'a>>, stride: i64) -> Self {
        Self { folded, runs: runs.into(), stride }
    }

    pub(crate) fn count(&self) -> u64 {
        self.runs.count()
    }
}
