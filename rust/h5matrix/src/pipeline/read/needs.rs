//! Tells which bytes a read will fetch, so that they can be requested before it starts.

use std::ops::Range;

use super::cached::is_wasteful;
use super::plan::{Plan, Want};
use super::{Axis, Memory, Placement, ReadOptions, Request, Stored};
use crate::element::Identity;
use crate::error::Result;
use crate::storage::ChunkKey;
use crate::storage::slow::LEAST_RANGE_BYTES;

/// The ranges that a read of these axes needs, in its order. They end once they come to `most_bytes`.
pub(crate) fn ranges_needed(stored: &Stored<'_>, axes: &[Axis<'_>], most_bytes: u64) -> Result<Vec<Range<u64>>> {
    let (size, medium, mut ranges, mut bytes) = (stored.element_size, stored.medium, Vec::new(), 0);
    if axes.iter().any(|axis| axis.count() == 0) {
        return Ok(ranges);
    }
    let (destination, options) = (&Memory::of_bytes(&mut [], size), &ReadOptions::default());
    let request = &Request { axes, transform: &Identity(size), destination, origin: 0, counts: None, options };
    let Some(plan) = Plan::new(stored, request, true, &stored.file.meter("the plan of the read"))? else {
        return Ok(ranges);
    };
    let stamp = medium.local_stamp()?;
    let (dataset, chunk_bytes) = match stored.placement {
        Placement::Chunked { dataset, layout, .. } => (Some(dataset), layout.chunk_bytes()),
        _ => (None, 0),
    };
    let takes_whole_chunks =
        dataset.is_some() && plan.decoded_bytes.is_none() && is_wasteful(stored, &plan, chunk_bytes);
    let range = |Want { chunk, bytes, .. }| {
        let key = dataset.map(|dataset| ChunkKey { stamp, dataset, offset: chunk.address, decoded_bytes: chunk_bytes });
        let is_cached = key.is_some_and(|key| stored.file.chunks.has_decoded(&key));
        (!is_cached).then(|| if takes_whole_chunks { chunk.address..chunk.address + chunk_bytes } else { bytes })
    };
    for number in 0..plan.piece_count() {
        let known = ranges.len();
        ranges.extend(plan.wants(&plan.piece(number), size).into_iter().flatten().filter_map(range));
        bytes = medium.cost_of(&ranges[known..]).max(LEAST_RANGE_BYTES).saturating_add(bytes);
        if bytes >= most_bytes {
            break;
        }
    }
    Ok(ranges)
}
