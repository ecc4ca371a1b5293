//! Rows that have been read into memory, to be passed on in other parts or in another order.

use bytes::Bytes;

use super::store::DenseTarget;
use crate::element::{ElementType, Identity};
use crate::error::Result;
use crate::format::Container;
use crate::pipeline::parallel::thread_count;
use crate::pipeline::{self, Axis, Memory, Order, Picks, Placement, Request, Stored};
use crate::storage::memory::zeroed;
use crate::storage::{Medium, chunk_cache_bytes};

/// What each thread gets of a band, so that all have work.
const BYTES_PER_THREAD: u64 = 4 << 20;
/// A band may be this large even if the chunk cache is small or off.
const LARGE_BYTES: u64 = 64 << 20;

/// The size of a band that keeps this many threads busy.
pub(super) fn usual_bytes(threads: usize) -> u64 {
    BYTES_PER_THREAD.saturating_mul(thread_count(threads) as u64).min(LARGE_BYTES)
}

/// The size of a band where each costs a pass over the file, so that there should be few.
pub(super) fn largest_bytes() -> u64 {
    LARGE_BYTES.max(chunk_cache_bytes() / 2)
}

/// How many rows fit these bytes, and at least one.
pub(super) fn rows_in(bytes: u64, cols: u64, kind: ElementType) -> u64 {
    (bytes / kind.size() as u64 / cols.max(1)).max(1)
}

pub(super) struct Band {
    pub kind: ElementType,
    shape: [u64; 2],
    order: Order,
    cells: Medium,
}

impl Band {
    /// `read` gets a target for the band's cells, which is otherwise `like`.
    pub(super) fn load(
        shape: [u64; 2],
        order: Order,
        like: &DenseTarget<'_>,
        read: impl FnOnce(&DenseTarget<'_>) -> Result<()>,
    ) -> Result<Self> {
        let mut cells = zeroed(shape[0].saturating_mul(shape[1]).saturating_mul(like.kind.size() as u64))?;
        let destination = &Memory::of_bytes(&mut cells, like.kind.size()).zeroed(true);
        let strides = if order == Order::Rows { [shape[1] as i64, 1] } else { [1, shape[0] as i64] };
        read(&DenseTarget { destination, origin: 0, strides, counts_non_zeros: false, ..*like })?;
        Ok(Self { kind: like.kind, shape, order, cells: Medium::memory(Bytes::from(cells)) })
    }

    /// Passes these rows and columns of the band through the pipeline. `file` sets the limits.
    pub(super) fn deliver(&self, file: &Container, picks: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let (axes, element_size) = (if self.order == Order::Rows { [0, 1] } else { [1, 0] }, self.kind.size());
        let (shape, placement) = (&axes.map(|axis| self.shape[axis]), Placement::Contiguous { offset: 0 });
        pipeline::read(
            &Stored { file, medium: &self.cells, shape, element_size, fill: None, placement },
            &Request {
                axes: &axes.map(|axis| Axis::new(1, picks[axis], target.strides[axis])),
                transform: &Identity(element_size),
                destination: target.destination,
                origin: target.origin,
                counts: target.counts_non_zeros.then_some(self.kind),
                options: target.options,
            },
        )
    }
}
