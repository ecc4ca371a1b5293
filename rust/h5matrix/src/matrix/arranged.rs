//! A part of a dataset of any rank as a matrix, with any of its axes as the rows and the others as the columns. The
//! dataset may be padded to a larger shape, like a netCDF variable that is shorter than its unlimited dimension.
//!
//! A *segment* is a stretch of the dataset's axes that the pipeline can take as one. The rows and the columns are usually
//! one segment each, so that a read is one request. Where they interleave, a read takes a request for each *block*.

use std::collections::BTreeMap;
use std::ops::Range;

use super::decoding::{Scalar, widest};
use super::dense::{DenseStore, grain};
use super::store::{DenseTarget, Store};
use crate::element::{Conversion, ElementType};
use crate::error::{Result, ensure};
use crate::format::element_count;
use crate::object::{Dataset, Object, Upcoming};
use crate::pipeline::{self, Axis, Picks, Placement, Request, Run, Stored};
use crate::storage::memory::{check_fits, reserve};

/// A read that takes more requests than this is not fetched ahead.
const MOST_UPCOMING: usize = 1024;

/// The evenly spaced indices that are taken from one axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cut {
    /// The axis's extent with its padding.
    pub extent: u64,
    pub start: u64,
    /// 1 if there are fewer than two indices.
    pub step: u64,
    pub count: u64,
}

impl Cut {
    pub(super) fn whole(extent: u64) -> Self {
        Self { extent, start: 0, step: 1, count: extent }
    }

    /// Those at evenly spaced `positions` among these.
    pub(super) fn part(&self, positions: &Picks) -> Self {
        let Some(Run { start, step, count, .. }) = positions.runs().next() else {
            return Self { count: 0, ..Self::whole(self.extent) };
        };
        Self {
            start: self.start + start * self.step,
            step: if count > 1 { step * self.step } else { 1 },
            count,
            ..*self
        }
    }

    /// How many of the indices lie below `end`.
    fn count_below(&self, end: u64) -> u64 {
        end.saturating_sub(self.start).div_ceil(self.step).min(self.count)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Arrangement {
    /// One for each axis of the dataset.
    pub cuts: Vec<Cut>,
    /// The axes that make the rows, and those that make the columns, with the fastest last. Any other has one index.
    pub sides: [Vec<usize>; 2],
}

impl Arrangement {
    /// All of `shape`, with its first axis as the rows.
    pub(super) fn of(shape: &[u64]) -> Self {
        let row_axes = shape.len().min(1);
        Self {
            cuts: shape.iter().map(|&extent| Cut::whole(extent)).collect(),
            sides: [(0..row_axes).collect(), (row_axes..shape.len()).collect()],
        }
    }

    pub(super) fn counts(&self, side: usize) -> Vec<u64> {
        self.sides[side].iter().map(|&axis| self.cuts[axis].count).collect()
    }

    /// The segments of a side, with the fastest last. A side without axes has an empty one.
    fn segments(&self, side: usize) -> Vec<Range<usize>> {
        let mut segments = Vec::<Range<usize>>::new();
        for &axis in &self.sides[side] {
            match segments.last_mut() {
                Some(last) if last.end <= axis && (last.end..axis).all(|other| self.is_fixed(other)) => {
                    last.end = axis + 1
                }
                _ => segments.push(axis..axis + 1),
            }
        }
        if segments.is_empty() {
            segments.push(side * self.cuts.len()..side * self.cuts.len());
        }
        segments
    }

    pub(super) fn is_fixed(&self, axis: usize) -> bool {
        self.sides.iter().all(|side| !side.contains(&axis))
    }

    fn length(&self, segment: &Range<usize>) -> u64 {
        self.cuts[segment.clone()].iter().map(|cut| cut.count).product()
    }
}

/// What a read takes from one segment.
struct Share {
    axes: Range<usize>,
    /// The indices that are stored, as those of the dataset, and the others.
    stored: Vec<Run>,
    padding: Vec<Run>,
    stride: i64,
}

/// Rows or columns that combine every index of one share with every index of the others.
struct Block {
    shares: Vec<Share>,
    origin: i64,
}

pub(super) struct ArrangedStore {
    stored: DenseStore,
    arrangement: Arrangement,
    /// The value of the cells that lie beyond the dataset.
    blank: Scalar,
    array_shape: Option<Vec<u64>>,
}

impl ArrangedStore {
    pub(super) fn new(stored: DenseStore, arrangement: Arrangement, blank: Scalar) -> Result<Self> {
        let shape = Vec::from_iter(arrangement.cuts.iter().map(|cut| cut.extent));
        let not_empty = Vec::from_iter(shape.iter().map(|&extent| extent.max(1)));
        ensure!(element_count(&not_empty).is_some(), TooLarge, "the shape {shape:?} has too many elements");
        let counts = [arrangement.counts(0), arrangement.counts(1)].concat();
        let array_shape = (arrangement.sides[0].len() == counts.len().min(1)).then_some(counts);
        Ok(Self { stored, arrangement, blank, array_shape })
    }

    fn is_padded(&self) -> bool {
        let mut axes = self.arrangement.cuts.iter().zip(self.stored.dataset.shape());
        axes.any(|(cut, &extent)| cut.count_below(extent) < cut.count)
    }

    /// `runs` count the indices that the cuts leave of the segment.
    fn share(&self, axes: &Range<usize>, runs: impl Iterator<Item = Run> + Clone, stride: i64) -> Result<Share> {
        let (cuts, shape) = (&self.arrangement.cuts[axes.clone()], &self.stored.dataset.shape()[axes.clone()]);
        let mut share = Share { axes: axes.clone(), stored: Vec::new(), padding: Vec::new(), stride };
        let Some(last) = (0..cuts.len())
            .rfind(|&axis| (cuts[axis].start, cuts[axis].count) != (0, shape[axis]) || cuts[axis].step > 1)
        else {
            reserve(&mut share.stored, runs.clone().count() as u64)?;
            share.stored.extend(runs);
            return Ok(share);
        };
        // From the axis `inner` on, the indices form lines that are evenly spaced in the dataset, and whose start is stored.
        let (cut, unit) = (cuts[last], shape[last + 1..].iter().product::<u64>());
        let (inner, line, stored_line, first, spacing) = match cut.step == 1 || unit == 1 {
            true => (last, cut.count * unit, cut.count_below(shape[last]) * unit, cut.start * unit, cut.step),
            false => (last + 1, unit, unit, 0, 1),
        };
        let stored_start = |mut number: u64| {
            let (mut start, mut stride) = (first, shape[inner..].iter().product::<u64>());
            for (cut, &extent) in cuts[..inner].iter().zip(shape).rev() {
                start += Some(cut.start + number % cut.count * cut.step).filter(|&index| index < extent)? * stride;
                (number, stride) = (number / cut.count, stride * extent);
            }
            Some(start)
        };
        check_fits(runs.clone().map(|run| run.count.min((run.last() - run.start) / line)).sum(), 8 * size_of::<Run>())?;
        for run in runs {
            let mut done = 0;
            while done < run.count {
                let index = run.start + done * run.step;
                let (along, start) = (index % line, stored_start(index / line).filter(|_| index % line < stored_line));
                let end = if start.is_some() { stored_line } else { line };
                let part = run.part(done, (end - along).div_ceil(run.step).min(run.count - done));
                let step = if part.count > 1 { part.step * spacing } else { 1 };
                let (list, placed) = match start {
                    Some(start) => (&mut share.stored, Run { start: start + along * spacing, step, ..part }),
                    None => (&mut share.padding, part),
                };
                reserve(list, 1)?;
                list.push(placed);
                done += part.count;
            }
        }
        Ok(share)
    }

    /// Whole lines of the last segment that follow each other make one block, and so do all parts of one line.
    fn blocks(&self, side: usize, picks: &Picks, stride: i64) -> Result<Vec<Block>> {
        let segments = self.arrangement.segments(side);
        let [outer @ .., middle, inner] = &segments[..] else {
            return Ok(vec![Block { shares: vec![self.share(&segments[0], picks.runs(), stride)?], origin: 0 }]);
        };
        let (line, lines) = (self.arrangement.length(inner), self.arrangement.length(middle));
        let mut blocks = Vec::new();
        let mut add = |first: u64, count: u64, within: &[Run], at: u64| -> Result<()> {
            let mut shares = vec![
                self.share(inner, within.iter().copied(), stride)?,
                self.share(middle, range(first % lines, count), stride * line as i64)?,
            ];
            let mut number = first / lines;
            for segment in outer.iter().rev() {
                let length = self.arrangement.length(segment);
                shares.push(self.share(segment, range(number % length, 1), 0)?);
                number /= length;
            }
            reserve(&mut blocks, 1).map(|()| blocks.push(Block { shares, origin: at as i64 * stride }))
        };
        let turn = |run: &Run| if run.step == 1 { line * lines } else { line };
        let estimate = picks.runs().map(|run| 1 + run.count.min((run.last() - run.start) / turn(&run))).sum();
        check_fits(estimate, 8 * size_of::<Share>())?;
        let mut parts = BTreeMap::<u64, Vec<Run>>::new();
        for run in picks.runs() {
            let mut done = 0;
            while done < run.count {
                let (index, left) = (run.start + done * run.step, run.count - done);
                let (number, along) = (index / line, index % line);
                if run.step == 1 && along == 0 && left >= line {
                    let count = (left / line).min(lines - number % lines);
                    add(number, count, &[Run { start: 0, step: 1, count: line, at: 0 }], run.at + done)?;
                    done += count * line;
                } else {
                    let part = run.part(done, (line - along).div_ceil(run.step).min(left));
                    parts.entry(number).or_default().push(Run { start: along, ..part });
                    done += part.count;
                }
            }
        }
        parts.iter().try_for_each(|(&number, within)| add(number, 1, within, 0))?;
        Ok(blocks)
    }

    /// Calls `each` for every request of a read, with its shares in the order of the axes and its first cell.
    fn for_requests(
        &self,
        [rows, cols]: [&Picks; 2],
        strides: [i64; 2],
        mut each: impl FnMut(&[&Share], i64) -> Result<()>,
    ) -> Result<()> {
        if rows.len() == 0 || cols.len() == 0 {
            return Ok(());
        }
        let (rows, cols) = (self.blocks(0, rows, strides[0])?, self.blocks(1, cols, strides[1])?);
        let is_taken =
            |axis: &usize| rows[0].shares.iter().chain(&cols[0].shares).any(|share| share.axes.contains(axis));
        let fixed = (0..self.arrangement.cuts.len()).filter(|axis| !is_taken(axis));
        let fixed = fixed.map(|axis| self.share(&(axis..axis + 1), range(0, 1), 0)).collect::<Result<Vec<_>>>()?;
        rows.iter().flat_map(|rows| cols.iter().map(move |cols| (rows, cols))).try_for_each(|(rows, cols)| {
            let mut shares = Vec::from_iter(rows.shares.iter().chain(&cols.shares).chain(&fixed));
            shares.sort_by_key(|share| (share.axes.start, share.axes.end));
            each(&shares, rows.origin + cols.origin)
        })
    }

    /// Fills the cells that lie in the padding of the share `short`, and in that of no share before it.
    fn pad(&self, shares: &[&Share], short: usize, target: &DenseTarget<'_>) -> Result<u64> {
        let axis = |(number, share): (usize, &&Share)| {
            let stored = if number == short { &[][..] } else { &share.stored };
            let padding = if number < short { &[][..] } else { &share.padding };
            Axis::new(share.axes.len(), [stored, padding].concat(), share.stride)
        };
        let (wide, fill) = match self.blank {
            Scalar::Float(value) => (ElementType::Float64, value.to_ne_bytes()),
            integer => (widest(self.stored.decoding.number), integer.to_bits().to_ne_bytes()),
        };
        let (file, shape) =
            (self.object().container(), Vec::from_iter(self.arrangement.cuts.iter().map(|cut| cut.extent)));
        pipeline::read(
            &Stored {
                file,
                medium: &file.medium,
                shape: &shape,
                element_size: fill.len(),
                fill: Some(&fill),
                placement: Placement::Unwritten,
            },
            &Request {
                axes: &Vec::from_iter(shares.iter().enumerate().map(axis)),
                transform: &Conversion::new(wide.number(), target.kind)?,
                destination: target.destination,
                origin: target.origin,
                counts: target.counts_non_zeros.then_some(target.kind),
                options: target.options,
            },
        )
    }
}

fn range(start: u64, count: u64) -> impl Iterator<Item = Run> + Clone {
    std::iter::once(Run { start, step: 1, count, at: 0 })
}

impl Store for ArrangedStore {
    fn object(&self) -> &Object {
        self.stored.object()
    }

    fn shape(&self) -> [u64; 2] {
        [0, 1].map(|side| self.arrangement.counts(side).iter().product())
    }

    fn datasets(&self) -> Vec<&Dataset> {
        self.stored.datasets()
    }

    fn grain(&self, side: usize) -> u64 {
        let (Some(chunks), Some(&axis)) = (self.stored.dataset.chunk_shape(), self.arrangement.sides[side].first())
        else {
            return 1;
        };
        grain(&[chunks[axis].div_ceil(self.arrangement.cuts[axis].step)], &self.arrangement.counts(side))
    }

    fn stored_type(&self) -> Option<ElementType> {
        self.stored.stored_type().filter(|_| !self.is_padded())
    }

    fn element_type(&self, cols: &Picks) -> ElementType {
        let kind = self.stored.element_type(cols);
        if self.is_padded() && self.blank.to_f64().is_nan() { kind.with_nan() } else { kind }
    }

    fn array_shape(&self) -> Option<&[u64]> {
        self.array_shape.as_deref()
    }

    fn arrangement(&self) -> Option<&Arrangement> {
        Some(&self.arrangement)
    }

    fn upcoming(&self, picks: [&Picks; 2]) -> Result<Vec<Upcoming>> {
        let mut reads = Vec::new();
        self.for_requests(picks, [picks[1].len() as i64, 1], |shares, _| {
            let axes = shares.iter().map(|share| (share.axes.len(), share.stored[..].into()));
            reads.extend(Upcoming::new(&self.stored.dataset, axes));
            ensure!(reads.len() <= MOST_UPCOMING, TooLarge, "there are too many requests to plan ahead");
            Ok(())
        })?;
        Ok(reads)
    }

    fn read_dense(&self, picks: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let (total, mut done, mut non_zeros) = (picks[0].len() * picks[1].len(), 0, 0);
        self.for_requests(picks, target.strides, |shares, origin| {
            let count = |share: &&Share| share.stored.iter().chain(&share.padding).map(|run| run.count).sum::<u64>();
            let (cells, origin) = (shares.iter().map(count).product(), target.origin + origin);
            for short in (0..shares.len()).filter(|&number| !shares[number].padding.is_empty()) {
                let options = &target.options.for_step(done, 0, total);
                non_zeros += self.pad(shares, short, &DenseTarget { origin, options, ..*target })?;
            }
            let axes = shares.iter().map(|share| Axis::new(share.axes.len(), &share.stored[..], share.stride));
            let options = &target.options.for_step(done, cells, total);
            non_zeros += self.stored.read_axes(&Vec::from_iter(axes), &DenseTarget { origin, options, ..*target })?;
            done += cells;
            Ok(())
        })?;
        Ok(non_zeros)
    }
}
