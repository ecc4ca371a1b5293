//! A matrix whose columns come from several stores.

use super::relay::{Grid, Relay, Span};
use super::store::{DenseTarget, Store};
use crate::error::{Result, ensure, error};
use crate::object::Object;
use crate::pipeline::{Picks, Run};

/// Numbered columns, in stretches that each have one source.
pub(super) struct Stretches<T> {
    sources: Vec<T>,
    ends: Vec<u64>,
}

impl<T> Default for Stretches<T> {
    fn default() -> Self {
        Self { sources: Vec::new(), ends: Vec::new() }
    }
}

impl<T> Stretches<T> {
    pub(super) fn len(&self) -> u64 {
        self.ends.last().copied().unwrap_or(0)
    }

    pub(super) fn push(&mut self, source: T, count: u64) -> Result<()> {
        let end = self.len().checked_add(count).filter(|&end| end <= i64::MAX as u64);
        self.ends.push(end.ok_or_else(|| error!(TooLarge, "there are more than 2^63 columns"))?);
        self.sources.push(source);
        Ok(())
    }

    /// The picks in their order, each run within one stretch and counted from its start.
    pub(super) fn split<'a>(&'a self, picks: &'a Picks) -> impl Iterator<Item = (&'a T, Run)> {
        picks.runs().iter().flat_map(move |run| {
            let mut done = 0;
            std::iter::from_fn(move || {
                let index = (done < run.count).then(|| run.start + done * run.step)?;
                let stretch = self.ends.partition_point(|&end| end <= index);
                let count = if run.step == 1 { (self.ends[stretch] - index).min(run.count - done) } else { 1 };
                let start = index - stretch.checked_sub(1).map_or(0, |before| self.ends[before]);
                done += count;
                Some((&self.sources[stretch], Run { start, step: 1, count, at: run.at + done - count }))
            })
        })
    }
}

pub(super) struct JoinedStore {
    object: Object,
    rows: u64,
    parts: Vec<Box<dyn Store>>,
    /// A part, and its first column.
    columns: Stretches<(usize, u64)>,
}

impl JoinedStore {
    /// `columns` must name columns that the parts have.
    pub(super) fn new(
        object: Object,
        rows: u64,
        parts: Vec<Box<dyn Store>>,
        columns: Stretches<(usize, u64)>,
    ) -> Result<Self> {
        for part in &parts {
            let (path, own) = (part.object().path(), part.shape()[0]);
            ensure!(own == rows, Corrupt, "{path} has {own} rows, but the frame has {rows}");
        }
        Ok(Self { object, rows, parts, columns })
    }
}

impl Store for JoinedStore {
    fn object(&self) -> &Object {
        &self.object
    }

    fn shape(&self) -> [u64; 2] {
        [self.rows, self.columns.len()]
    }

    fn grain(&self, axis: usize) -> u64 {
        self.parts.iter().map(|part| part.grain(axis)).max().unwrap_or(1)
    }

    /// Each part is read once, even if its columns are scattered over the result.
    fn read_dense(&self, [rows, cols]: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let mut wanted = vec![(Picks::default(), Vec::<Span>::new()); self.parts.len()];
        for (&(part, first), Run { start, count, at, .. }) in self.columns.split(cols) {
            let (picks, spans) = &mut wanted[part];
            match spans.last_mut() {
                Some(last) if last.at + last.count == at => last.count += count,
                _ => spans.push(Span { first: picks.len(), count, at }),
            }
            picks.push(first + start, 1, count);
        }
        let (total, mut done, mut non_zeros) = (rows.len() * cols.len(), 0, 0);
        for (part, (picks, spans)) in self.parts.iter().zip(&wanted).filter(|(_, (picks, _))| picks.len() > 0) {
            let options = &target.options.for_step(done, rows.len() * picks.len(), total);
            done += rows.len() * picks.len();
            if let [span] = spans[..] {
                let origin = target.origin + span.at as i64 * target.strides[1];
                non_zeros += part.read_dense([rows, picks], &DenseTarget { origin, options, ..*target })?;
                continue;
            }
            let grid = Grid::new(rows.len(), spans, target);
            let destination = &Relay {
                to: target.destination,
                keeps_zero: true,
                forward: &|port, offset, cells, _| grid.put(port, offset, cells),
            };
            let in_grid = DenseTarget { destination, origin: 0, strides: grid.strides(), options, ..*target };
            non_zeros += part.read_dense([rows, picks], &in_grid)?;
        }
        target.options.report(total, total).map(|()| non_zeros)
    }
}
