//! The chunks that a read touches, in a form that lets an index skip the rest.

use std::ops::Range;

/// For each axis, sorted and disjoint ranges of grid coordinates. Every combination is wanted.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Wanted(Vec<Vec<Range<u64>>>);

impl Wanted {
    pub(crate) fn all(grid: &[u64]) -> Self {
        Self(grid.iter().map(|&extent| Vec::from_iter((extent > 0).then_some(0..extent))).collect())
    }

    /// The coordinates of each axis may come in any order, and repeated.
    pub(crate) fn new(axes: impl IntoIterator<Item = Vec<u64>>) -> Self {
        let ranges = |mut coordinates: Vec<u64>| {
            coordinates.sort_unstable();
            coordinates.chunk_by(|a, b| b - a <= 1).map(|run| run[0]..run[run.len() - 1] + 1).collect()
        };
        Self(axes.into_iter().map(ranges).collect())
    }

    /// `count` chunks along the last axis, from the one with this number on.
    pub(crate) fn in_line(mut number: u64, mut count: u64, grid: &[u64]) -> Self {
        let mut axes = vec![Vec::new(); grid.len()];
        for (ranges, extent) in axes.iter_mut().zip(grid).rev() {
            ranges.push(number % extent..number % extent + count);
            (number, count) = (number / extent, 1);
        }
        Self(axes)
    }

    /// How many chunks these are, written or not.
    pub(crate) fn count(&self) -> u64 {
        let along = |ranges: &Vec<Range<u64>>| ranges.iter().map(|range| range.end - range.start).sum();
        self.0.iter().map(along).fold(1, u64::saturating_mul)
    }

    /// The axis along which these chunks go on from `before` without a gap, and their range on it, if there is one.
    pub(crate) fn step_from(&self, before: &Self) -> Option<(usize, Range<u64>)> {
        let mut changed = self.0.iter().zip(&before.0).enumerate().filter(|(_, (now, before))| now != before);
        let (axis, (now, before)) = changed.next()?;
        let ([now], [before], None) = (&now[..], &before[..], changed.next()) else { return None };
        ((before.start..=before.end).contains(&now.start) && now.end >= before.end).then(|| (axis, now.clone()))
    }

    pub(crate) fn with_range(&self, axis: usize, range: Range<u64>) -> Self {
        let mut axes = self.0.clone();
        axes[axis] = Vec::from_iter(std::iter::once(range));
        Self(axes)
    }

    pub(super) fn first_axes(&self, count: usize) -> Self {
        Self(self.0[..count].to_vec())
    }

    pub(super) fn with_axis_first(&self, axis: usize) -> Self {
        let mut axes = self.0.clone();
        if axis > 0 {
            axes[..=axis].rotate_right(1);
        }
        Self(axes)
    }

    fn at_or_after(&self, axis: usize, coordinate: u64) -> Option<u64> {
        let ranges = &self.0[axis];
        ranges.get(ranges.partition_point(|range| range.end <= coordinate)).map(|range| range.start.max(coordinate))
    }

    /// How many leading coordinates are wanted.
    fn matching(&self, coordinates: &[u64]) -> usize {
        coordinates.iter().enumerate().take_while(|&(axis, &at)| self.at_or_after(axis, at) == Some(at)).count()
    }

    pub(super) fn contains(&self, coordinates: &[u64]) -> bool {
        self.matching(coordinates) == coordinates.len()
    }

    /// Moves to the first wanted chunk that is not before `coordinates` in row order, if there is one.
    pub(super) fn advance(&self, coordinates: &mut [u64]) -> bool {
        let matching = self.matching(coordinates);
        if matching == coordinates.len() {
            return true;
        }
        let raised = (0..=matching)
            .rev()
            .find_map(|axis| Some((axis, self.at_or_after(axis, coordinates[axis].checked_add(1)?)?)));
        let Some((axis, at)) = raised else { return false };
        coordinates[axis] = at;
        (axis + 1..coordinates.len())
            .all(|later| self.at_or_after(later, 0).map(|first| coordinates[later] = first).is_some())
    }

    /// Whether a wanted chunk lies from `first` to `last`, both included. `first` is overwritten.
    pub(super) fn any_between(&self, first: &mut [u64], last: Option<&[u64]>) -> bool {
        self.advance(first) && last.is_none_or(|last| *first <= *last)
    }
}
