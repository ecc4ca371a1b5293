//! Numbers with a second dataset that tells which of them are missing.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::conventions::r;
use super::decoding::{Decoding, Delivery};
use super::dense::DenseStore;
use super::relay::{Grid, Relay, Span};
use super::store::{DenseTarget, Store};
use crate::element::{ElementType, count_non_zeros};
use crate::error::{Result, ensure};
use crate::object::{Dataset, Lookahead, Object, Upcoming};
use crate::pipeline::{Memory, Picks};
use crate::storage::memory::zeroed;

/// How many cells are converted and passed on together.
const BATCH_CELLS: usize = 16 << 10;

pub(super) struct MaskedStore {
    object: Object,
    values: DenseStore,
    mask: DenseStore,
}

impl MaskedStore {
    pub(super) fn new(object: Object, values: Dataset, mask: Dataset) -> Result<Self> {
        let shapes = format!("the values have the shape {:?}, but the mask has {:?}", values.shape(), mask.shape());
        ensure!(values.shape() == mask.shape() && values.is_null() == mask.is_null(), Corrupt, "{shapes}");
        // R's NA need not be masked. It passes as NaN through doubles, which do not hold every integer of 64 bits.
        let decoding =
            if values.datatype().size() <= 4 { r::decoding(&values)? } else { Decoding::plain(values.number()?) };
        Ok(Self { object, values: DenseStore { decoding, ..DenseStore::new(values)? }, mask: DenseStore::new(mask)? })
    }
}

impl Store for MaskedStore {
    fn object(&self) -> &Object {
        &self.object
    }

    fn shape(&self) -> [u64; 2] {
        self.values.shape()
    }

    fn datasets(&self) -> Vec<&Dataset> {
        vec![&self.values.dataset, &self.mask.dataset]
    }

    fn grain(&self, axis: usize) -> u64 {
        self.values.grain(axis).max(self.mask.grain(axis))
    }

    fn element_type(&self, cols: &Picks) -> ElementType {
        self.values.element_type(cols).with_nan()
    }

    fn upcoming(&self, picks: [&Picks; 2]) -> Result<Vec<Upcoming>> {
        Ok(self.mask.upcoming(picks)?.into_iter().chain(self.values.upcoming(picks)?).collect())
    }

    /// The two datasets have chunks of their own, so the mask is read first, at one byte a cell.
    fn read_dense(&self, picks: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let (total, spans) = (picks[0].len() * picks[1].len(), [Span { first: 0, count: picks[1].len(), at: 0 }]);
        let grid = Grid::new(picks[0].len(), &spans, target);
        let in_grid = DenseTarget { origin: 0, strides: grid.strides(), counts_non_zeros: false, ..*target };

        let mut marks = zeroed::<u8>(total)?;
        let (destination, options) =
            (&Memory::of_bytes(&mut marks, 1).zeroed(true), &target.options.for_step(0, 0, total));
        let _requested = Lookahead::of(self.upcoming(picks)?, options)?;
        self.mask.read_dense(picks, &DenseTarget { kind: ElementType::UInt8, destination, options, ..in_grid })?;

        let (wide, kind, non_zeros) = (self.values.decoding.wide_type(), target.kind, AtomicU64::new(0));
        let delivery = Delivery::new(wide, kind, &target.options.rounding)?;
        let destination = &Relay {
            to: target.destination,
            keeps_zero: false,
            forward: &|port, offset, cells, scratch| {
                for (offset, cells) in (offset..).step_by(BATCH_CELLS).zip(cells.chunks(8 * BATCH_CELLS)) {
                    let count = cells.len() / 8;
                    let (values, out) = scratch.take(count * (8 + kind.size()))?.split_at_mut(cells.len());
                    values.copy_from_slice(cells);
                    delivery.apply(bytemuck::cast_slice_mut(values), &marks[offset as usize..][..count], out)?;
                    non_zeros.fetch_add(if target.counts_non_zeros { count_non_zeros(kind, out) } else { 0 }, Relaxed);
                    grid.put(port, offset, out)?;
                }
                Ok(())
            },
        };
        self.values.read_dense(picks, &DenseTarget { kind: wide, destination, ..in_grid })?;
        Ok(non_zeros.into_inner())
    }
}
