//! A matrix whose columns come from several stores.

use foldhash::{HashMap, HashMapExt};

use super::band::{self, Band};
use super::store::{DenseTarget, Store};
use crate::error::{Result, ensure, error};
use crate::object::Object;
use crate::pipeline::{Order, Picks, Run};

/// Parts with fewer columns than this, on average, are too narrow to be put into the rows of a target one by one.
const WIDE_PART: u64 = 32;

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
        picks.runs().flat_map(move |run| {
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

    fn select(&self, cols: &Picks) -> Selection<'_> {
        let (mut parts, mut slots, mut runs) = (Vec::new(), HashMap::new(), Vec::new());
        for (&(part, first), Run { start, count, .. }) in self.columns.split(cols) {
            let slot = *slots.entry(part).or_insert_with(|| {
                parts.push((&*self.parts[part], Picks::default()));
                parts.len() - 1
            });
            runs.push((slot, parts[slot].1.len(), count));
            parts[slot].1.push(first + start, 1, count);
        }
        let lefts = parts.iter().scan(0, |left, (_, cols)| Some(std::mem::replace(left, *left + cols.len())));
        let (lefts, mut order) = (Vec::from_iter(lefts), Picks::default());
        runs.into_iter().for_each(|(slot, start, count)| order.push(lefts[slot] + start, 1, count));
        Selection { parts, order }
    }

    fn band_height(&self, rows: &Picks, cols: u64, target: &DenseTarget<'_>) -> u64 {
        let [usual, most] = [band::usual_bytes(target.options.threads), band::largest_bytes()]
            .map(|bytes| band::rows_in(bytes, cols, target.kind));
        match self.grain(0) {
            grain if grain <= most && rows.as_range().is_some() => (usual / grain).max(1) * grain,
            _ => most,
        }
    }
}

/// The picked columns, sorted by part.
struct Selection<'a> {
    /// The parts in the order in which they first appear, each with the columns that are taken from it.
    parts: Vec<(&'a dyn Store, Picks)>,
    /// Where each picked column lies once those are put side by side.
    order: Picks,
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

    /// Parts that are narrow or interleaved are put side by side in a band first, so that whole rows go to the target.
    fn read_dense(&self, [rows, cols]: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let (total, Selection { parts, order }) = (rows.len() * cols.len(), self.select(cols));
        let is_by_columns = target.strides[0] == 1 && target.strides[1] != 1;
        let is_wide = parts.len() <= 1 || cols.len() / parts.len() as u64 >= WIDE_PART;
        if total == 0 || (order.as_range().is_some() && (is_wide || is_by_columns)) {
            let non_zeros = read_side_by_side(&parts, rows, target)?;
            return target.options.report(total, total).map(|()| non_zeros);
        }
        let (height, mut non_zeros) = (self.band_height(rows, cols.len(), target), 0);
        let layout = if is_wide && !is_by_columns { Order::Rows } else { Order::Columns };
        // Bands end where chunks do, also in a slice that starts within one.
        let (phase, mut top) = (rows.as_range().map_or(0, |range| range.start % height), 0);
        while top < rows.len() {
            let count = (height - (top + phase) % height).min(rows.len() - top);
            let [reading, delivering] =
                [0, count].map(|share| target.options.for_step(top * cols.len(), share * cols.len(), total));
            let band =
                Band::load([count, cols.len()], layout, &DenseTarget { options: &reading, ..*target }, |band| {
                    read_side_by_side(&parts, &rows.slice(top..top + count), band).map(drop)
                })?;
            let target =
                DenseTarget { origin: target.origin + top as i64 * target.strides[0], options: &delivering, ..*target };
            non_zeros += band.deliver(self.object.container(), [&Picks::range(0..count), &order], &target)?;
            top += count;
        }
        Ok(non_zeros)
    }
}

/// Reads the picked columns of each part, and puts them next to those of the part before.
fn read_side_by_side(parts: &[(&dyn Store, Picks)], rows: &Picks, target: &DenseTarget<'_>) -> Result<u64> {
    let (width, mut left, mut non_zeros) = (parts.iter().map(|(_, cols)| cols.len()).sum::<u64>(), 0, 0);
    for (part, cols) in parts {
        let options = &target.options.for_step(rows.len() * left, rows.len() * cols.len(), rows.len() * width);
        let origin = target.origin + left as i64 * target.strides[1];
        non_zeros += part.read_dense([rows, cols], &DenseTarget { origin, options, ..*target })?;
        left += cols.len();
    }
    Ok(non_zeros)
}
