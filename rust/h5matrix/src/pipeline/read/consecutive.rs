//! Reads a few elements that follow each other both in the dataset and in the destination, such as one cell or one row.
//! Planning would take several times as long as such a read.

use super::picks::Axis;
use super::{Placement, Request, Stored, Worker, ahead};
use crate::element::count_non_zeros;
use crate::error::Result;
use crate::format::chunk_index::{Wanted, grid};
use crate::pipeline::parallel::lock;
use crate::storage::{ChunkKey, Visit};

const MOST_BYTES: u64 = 32 << 10;

/// Does the read if it is of that kind, and needs no chunk to be decoded. `count` is the number of its elements.
pub(super) fn read(stored: &Stored<'_>, request: &Request<'_>, count: u64) -> Result<Option<u64>> {
    let size = stored.element_size as u64;
    let is_small = count.saturating_mul(size.max(request.transform.output_size() as u64)) <= MOST_BYTES;
    let Some(first) = first_position(stored.shape, request.axes).filter(|_| is_small) else { return Ok(None) };
    let from_medium = |offset: u64| {
        deliver(request, count, |elements| match std::ptr::eq(stored.medium, &stored.file.medium) {
            true => stored.file.read_elements(offset, elements),
            false => stored.medium.read_at(offset, elements),
        })
    };
    let may_be_cached = stored.file.chunks.has_entries() && !request.options.bypasses_cache;
    let (dataset, layout, space, filters, course) = match stored.placement {
        Placement::Contiguous { offset } => return from_medium(offset + first * size),
        Placement::Chunked { dataset, layout, space, filters, course }
            if !stored.medium.is_changing() && (filters.is_empty() || may_be_cached) =>
        {
            (dataset, layout, space, filters, course)
        }
        _ => return Ok(None),
    };
    let Some(stretches) = Stretch::all(stored.shape, &layout.shape, first, count) else { return Ok(None) };
    let first_chunk = stretches[0].chunk;
    // Unwritten chunks are left to the plan, and so are faulty ones, for which it has the messages.
    let find = || -> Result<_> {
        let wanted = Wanted::in_line(first_chunk, stretches.len() as u64, &grid(stored.shape, &layout.shape));
        let mut chunks = layout.find(stored.file, space, !filters.is_empty(), &wanted)?;
        chunks.sort_unstable_by_key(|chunk| chunk.number);
        let are_all = chunks.iter().map(|chunk| chunk.number).eq(stretches.iter().map(|stretch| stretch.chunk));
        let ranges = chunks.iter().map(|chunk| stored.file.range(chunk.address, chunk.length).ok());
        Ok(ranges.collect::<Option<Vec<_>>>().filter(|_| are_all).zip(Some(wanted)))
    };
    if filters.is_empty() {
        let [Stretch { offset, .. }] = stretches[..] else { return Ok(None) };
        let whole = find()?.filter(|(ranges, _)| ranges[0].end - ranges[0].start >= layout.chunk_bytes());
        return whole.map_or(Ok(None), |(ranges, _)| from_medium(ranges[0].start + offset * size));
    }
    let (stamp, last_hit) = (stored.medium.local_stamp()?, lock(&course.last_hit).clone());
    let (keys, moved_to) = match last_hit {
        Some((last, keys)) if (last, keys.len(), keys[0].stamp) == (first_chunk, stretches.len(), stamp) => {
            (keys, None)
        }
        _ => {
            let Some((ranges, wanted)) = find()? else { return Ok(None) };
            let decoded_bytes = layout.chunk_bytes();
            let keys = ranges.iter().map(|range| ChunkKey { stamp, dataset, offset: range.start, decoded_bytes });
            (keys.collect(), Some(wanted))
        }
    };
    let visit = |(&key, stretch): (_, &Stretch)| Visit { key, taken: stretch.count, elements: stretch.chunk_elements };
    let visits = Vec::from_iter(keys.iter().zip(&stretches).map(visit));
    let Some(chunks) = stored.file.chunks.visit_if_decoded(&visits) else { return Ok(None) };
    if let Some(wanted) = moved_to {
        *lock(&course.last_hit) = Some((first_chunk, keys));
        ahead::read_ahead(stored, request.options, &wanted, stamp);
    }
    deliver(request, count, |mut rest| {
        for (chunk, stretch) in chunks.iter().zip(&stretches) {
            let own;
            (own, rest) = rest.split_at_mut((stretch.count * size) as usize);
            own.copy_from_slice(&chunk.decoded().unwrap_or_default()[(stretch.offset * size) as usize..][..own.len()]);
        }
        Ok(())
    })
}

/// The position in row order of the first element, if all follow each other there and in the destination.
fn first_position(mut shape: &[u64], axes: &[Axis<'_>]) -> Option<u64> {
    // The elements that are taken from the axes so far, and those that they have.
    let (mut first, mut taken, mut present) = (0, 1, 1);
    for axis in axes.iter().rev() {
        let (run, (outer, own)) = (axis.runs.only()?, shape.split_at_checked(shape.len().checked_sub(axis.folded)?)?);
        if run.at != 0 || (run.count > 1 && (run.step != 1 || taken != present || axis.stride != taken as i64)) {
            return None;
        }
        (first, taken) = (first + run.start * present, taken * run.count);
        (present, shape) = (present * own.iter().product::<u64>(), outer);
    }
    Some(first)
}

/// Elements that follow each other in one chunk.
struct Stretch {
    /// The chunk's number.
    chunk: u64,
    /// The offset of the first of them in the chunk.
    offset: u64,
    count: u64,
    /// How many elements the chunk has within the dataset's shape.
    chunk_elements: u64,
}

impl Stretch {
    /// Cuts elements that lie in one line of the last axis, or in one chunk, at the edges of chunks.
    fn all(shape: &[u64], chunk_shape: &[u64], first: u64, count: u64) -> Option<Vec<Self>> {
        let (&extent, &width) = shape.last().zip(chunk_shape.last())?;
        let (start, end) = (first % extent, first % extent + count);
        if end > extent {
            return Self::in_one_chunk(shape, chunk_shape, first, count).map(|only| vec![only]);
        }
        let (head, edge) = (Self::in_one_chunk(shape, chunk_shape, first, 1)?, start - start % width);
        let (line_offset, lines) = (head.offset - (start - edge), head.chunk_elements / width.min(extent - edge));
        let stretch = |(edge, chunk): (u64, u64)| Self {
            chunk,
            offset: line_offset + start.saturating_sub(edge),
            count: end.min(edge.saturating_add(width)) - start.max(edge),
            chunk_elements: lines * width.min(extent - edge),
        };
        Some((edge..end).step_by(usize::try_from(width).ok()?).zip(head.chunk..).map(stretch).collect())
    }

    fn in_one_chunk(shape: &[u64], chunk_shape: &[u64], first: u64, count: u64) -> Option<Self> {
        let (mut found, mut grid_stride, mut stride) = (Self { chunk: 0, offset: 0, count, chunk_elements: 1 }, 1, 1);
        let (mut first, mut last) = (first, first + count - 1);
        for (&extent, &chunk) in shape.iter().zip(chunk_shape).rev() {
            let (index, last_index) = (first % extent, last % extent);
            let on_grid = index / chunk;
            (first, last) = (first / extent, last / extent);
            // They may go on in the next row only if the rows of the chunk are those of the dataset.
            if last_index / chunk != on_grid || (first != last && chunk != extent) {
                return None;
            }
            found.chunk += on_grid * grid_stride;
            found.offset += index % chunk * stride;
            found.chunk_elements *= chunk.min(extent - on_grid * chunk);
            (grid_stride, stride) = (grid_stride * extent.div_ceil(chunk), stride * chunk);
        }
        Some(found)
    }
}

/// `fetch` fills a buffer with the stored elements.
fn deliver(request: &Request<'_>, count: u64, fetch: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Option<u64>> {
    request.options.report(0, count)?;
    let (transform, length) = (request.transform, count as usize * request.transform.output_size());
    let non_zeros = Worker::with(|worker| {
        let (cells, elements) =
            worker.decoded.take(length + count as usize * transform.input_size())?.split_at_mut(length);
        if transform.is_identity() {
            fetch(cells)?;
        } else {
            fetch(elements).and_then(|()| transform.apply(elements, cells))?;
        }
        // SAFETY: this is the read's only port.
        unsafe { request.destination.attach(&mut |port| port.put(request.origin as u64, cells)) }?;
        Ok(request.counts.map_or(0, |kind| count_non_zeros(kind, cells)))
    })?;
    request.options.report(count, count).map(|()| Some(non_zeros))
}
