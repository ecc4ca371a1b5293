//! A matrix whose columns come from several stores.

use foldhash::{HashMap, HashMapExt};

use super::band::{self, Band};
use super::relay::{Grid, Relay, Span};
use super::store::{DenseTarget, Store, common_layout};
use crate::element::{ElementType, FloatLayout};
use crate::error::{Result, ensure, error};
use crate::format::Cost;
use crate::object::{Dataset, Lookahead, Object, Upcoming};
use crate::pipeline::{Order, Picks, Run};
use crate::storage::slow::BATCH_BYTES;

/// Parts with fewer columns than this, on average, are too narrow to be put into the rows of a target one by one.
const WIDE_PART: u64 = 32;
/// Each band has work to do for each column, whatever its height. So it has this many rows if memory allows.
const LOWEST_BAND: u64 = 64;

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

    /// The parts that have any of these columns, in the order in which they first appear.
    fn select(&self, cols: &Picks) -> Vec<Taken<'_>> {
        let (mut parts, mut slots) = (Vec::<Taken<'_>>::new(), HashMap::new());
        for (&(part, first), Run { start, count, at, .. }) in self.columns.split(cols) {
            let slot = *slots.entry(part).or_insert(parts.len());
            if slot == parts.len() {
                parts.push(Taken { store: &*self.parts[part], cols: Picks::default(), spans: Vec::new() });
            }
            let Taken { cols, spans, .. } = &mut parts[slot];
            match spans.last_mut() {
                Some(last) if last.at + last.count == at => last.count += count,
                _ => spans.push(Span { first: cols.len(), count, at }),
            }
            cols.push(first + start, 1, count);
        }
        parts
    }

    /// The height of bands for these rows, unless they would decode chunks again, or go through a vast number of cells
    /// that were never written.
    fn band_height(&self, rows: &Picks, cols: u64, target: &DenseTarget<'_>) -> Option<u64> {
        // Each band takes a request for every part.
        let least = if self.object.container().medium.profile.is_slow() { BATCH_BYTES } else { 0 };
        let [usual, most] = [band::usual_bytes(target.options.threads).max(least), band::largest_bytes()]
            .map(|bytes| band::rows_in(bytes, cols, target.kind));
        let usual = usual.max(LOWEST_BAND.min(most));
        let (grain, bytes) = (self.grain(0), (rows.len() * cols).saturating_mul(target.kind.size() as u64));
        self.object.container().meter("the read").charge(Cost::Visited, bytes).ok()?;
        if rows.len() <= usual {
            return Some(u64::MAX);
        }
        (rows.is_ascending() && grain <= most).then(|| (usual / grain).max(1) * grain)
    }

    /// Puts the parts side by side in a band, and passes that on with its columns in the order of the target.
    fn read_in_bands(
        &self,
        parts: &[Taken<'_>],
        rows: &Picks,
        height: u64,
        layout: Order,
        target: &DenseTarget<'_>,
    ) -> Result<u64> {
        let (mut side_by_side, mut spans, mut width) = (Vec::new(), Vec::new(), 0);
        for &Taken { store, ref cols, spans: ref own } in parts {
            spans.extend(own.iter().map(|span| Span { first: width + span.first, ..*span }));
            side_by_side.push(Taken {
                store,
                cols: cols.clone(),
                spans: vec![Span { first: 0, count: cols.len(), at: width }],
            });
            width += cols.len();
        }
        spans.sort_by_key(|span| span.at);
        let (mut order, mut non_zeros) = (Picks::default(), 0);
        spans.iter().for_each(|span| order.push(span.first, 1, span.count));
        // Bands end where chunks do, also in a slice that starts within one.
        let (phase, mut top) = (rows.as_range().map_or(0, |range| range.start % height), 0);
        while top < rows.len() {
            let count = (height - (top + phase) % height).min(rows.len() - top);
            let [reading, delivering] =
                [0, count].map(|share| target.options.for_step(top * width, share * width, rows.len() * width));
            let band = Band::load([count, width], layout, &DenseTarget { options: &reading, ..*target }, |band| {
                read_parts(&side_by_side, &rows.slice(top..top + count), band).map(drop)
            })?;
            let origin = target.origin + top as i64 * target.strides[0];
            let target = DenseTarget { origin, options: &delivering, ..*target };
            non_zeros += band.deliver(self.object.container(), [&Picks::range(0..count), &order], &target)?;
            top += count;
        }
        Ok(non_zeros)
    }
}

/// The columns that a read takes from one part, and where they go.
struct Taken<'a> {
    store: &'a dyn Store,
    cols: Picks,
    spans: Vec<Span>,
}

impl Store for JoinedStore {
    fn object(&self) -> &Object {
        &self.object
    }

    fn shape(&self) -> [u64; 2] {
        [self.rows, self.columns.len()]
    }

    fn datasets(&self) -> Vec<&Dataset> {
        self.parts.iter().flat_map(|part| part.datasets()).collect()
    }

    fn grain(&self, axis: usize) -> u64 {
        self.parts.iter().map(|part| part.grain(axis)).max().unwrap_or(1)
    }

    fn element_type(&self, cols: &Picks) -> ElementType {
        let kinds = self.select(cols).into_iter().map(|part| part.store.element_type(&part.cols));
        kinds.reduce(ElementType::promoted).unwrap_or(ElementType::Float64)
    }

    fn narrow_float(&self, cols: &Picks) -> Option<FloatLayout> {
        common_layout(self.select(cols).into_iter().map(|part| part.store.narrow_float(&part.cols)))
    }

    fn upcoming(&self, [rows, cols]: [&Picks; 2]) -> Result<Vec<Upcoming>> {
        let mut reads = Vec::new();
        for part in self.select(cols) {
            reads.extend(part.store.upcoming([rows, &part.cols])?);
        }
        Ok(reads)
    }

    /// Parts that are narrow or interleaved go through bands if they can, so that whole rows reach the target.
    fn read_dense(&self, [rows, cols]: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let parts = self.select(cols);
        let is_by_columns = target.strides[0] == 1 && target.strides[1] != 1;
        let is_wide = parts.len() <= 1 || cols.len() / parts.len() as u64 >= WIDE_PART;
        let is_scattered = parts.iter().any(|part| part.spans.len() > 1) || !(is_wide || is_by_columns);
        match (is_scattered && rows.len() > 0).then(|| self.band_height(rows, cols.len(), target)).flatten() {
            Some(height) => {
                let layout = if is_wide && !is_by_columns { Order::Rows } else { Order::Columns };
                self.read_in_bands(&parts, rows, height, layout, target)
            }
            None => read_parts(&parts, rows, target),
        }
    }
}

/// Reads each part once, even if its columns are scattered over the target.
fn read_parts(parts: &[Taken<'_>], rows: &Picks, target: &DenseTarget<'_>) -> Result<u64> {
    let (total, mut done, mut non_zeros) = (parts.iter().map(|part| rows.len() * part.cols.len()).sum(), 0, 0);
    let mut lookahead = Lookahead::default();
    for (step, Taken { store, cols, spans }) in (0..).zip(parts) {
        let options = &target.options.for_step(done, rows.len() * cols.len(), total);
        if parts.len() > 1 && store.object().container().medium.profile.is_slow() {
            lookahead.advance(step..parts.len() as u64, options, |step| {
                let Taken { store, cols, .. } = &parts[step as usize];
                store.upcoming([rows, cols])
            })?;
        }
        done += rows.len() * cols.len();
        if let [span] = spans[..] {
            let origin = target.origin + span.at as i64 * target.strides[1];
            non_zeros += store.read_dense([rows, cols], &DenseTarget { origin, options, ..*target })?;
            continue;
        }
        let grid = Grid::new(rows.len(), spans, target);
        let destination = &Relay {
            to: target.destination,
            keeps_zero: true,
            forward: &|port, offset, cells, _| grid.put(port, offset, cells),
        };
        let in_grid = DenseTarget { destination, origin: 0, strides: grid.strides(), options, ..*target };
        non_zeros += store.read_dense([rows, cols], &in_grid)?;
    }
    target.options.report(total, total).map(|()| non_zeros)
}
