//! Brings a part of an array into row order, and transforms its elements.

use super::pieces::Pieces;
use super::{OriginPort, Strided};
use crate::element::Transform;
use crate::error::Result;
use crate::format::chunk_index::grid;
use crate::format::row_strides;
use crate::pipeline::Order;
use crate::pipeline::copy::{Steps, copy_rectangle};
use crate::storage::memory::Scratch;

/// What is fetched from the origin at once to be rearranged. It stays in the processor's cache.
const TILE_BYTES: u64 = 128 << 10;
/// Shorter runs of cells are not worth a call to the origin each.
const LONG_RUN_BYTES: u64 = 256;

/// One thread's buffers.
#[derive(Default)]
pub(super) struct Gatherer {
    gathered: Scratch,
    tile: Scratch,
}

impl Gatherer {
    /// Cuts `array`, whose elements have `size` bytes, into *frames* of the shape `frame`, and gives them one after
    /// the other, each in row order. Where a frame reaches beyond the array, it is zero.
    pub(super) fn gather<'a>(
        &'a mut self,
        port: &'a mut dyn OriginPort,
        array: &Strided<'_>,
        size: usize,
        frame: &[u64],
    ) -> Result<&'a [u8]> {
        let (frames, frame_count) = (Pieces::new(array, frame), frame.iter().product::<u64>() as usize);
        let count = frames.count() as usize * frame_count;
        let is_full = count as u64 == array.count();
        let is_in_order = is_full && array.shape.get(1..) == frame.get(1..);
        if is_in_order && array.is_consecutive() && port.window(array.first as u64, count).is_some() {
            return Ok(port.window(array.first as u64, count).unwrap_or_default());
        }
        let gathered = self.gathered.take(count * size)?;
        if !is_full {
            gathered.fill(0);
        }
        let has_short_runs = |axis: usize| {
            let is_transposed = frame[axis + 1..].iter().any(|&extent| extent > 1);
            is_transposed || (frames.count() > 1 && frame[axis] * (size as u64) < LONG_RUN_BYTES)
        };
        if is_in_order && array.is_consecutive() {
            port.get(array.first as u64, gathered)?;
        } else if array.fastest_axis().is_some_and(has_short_runs) {
            copy_by_tiles(port, array, size, frame, gathered, &mut self.tile)?;
        } else {
            for (number, out) in gathered.chunks_exact_mut(frame_count * size).enumerate() {
                copy_runs(port, &frames.get(number as u64).1, size, frame, out)?;
            }
        }
        Ok(gathered)
    }
}

/// What `transform` makes of `elements`, which is in `buffer` unless it is the same.
pub(super) fn transformed<'a>(
    transform: &dyn Transform,
    elements: &'a [u8],
    buffer: &'a mut Scratch,
) -> Result<&'a [u8]> {
    if transform.is_identity() {
        return Ok(elements);
    }
    let out = buffer.take(elements.len() / transform.input_size() * transform.output_size())?;
    transform.apply(elements, out)?;
    Ok(out)
}

/// An axis, with the distances between neighbours where they come from and where they go.
#[derive(Clone, Copy)]
struct Step {
    count: usize,
    from: i64,
    to: usize,
}

/// The axes of a copy. Those that continue each other on both sides are one, and there are always two at least.
fn steps_of(shape: &[u64], from: &[i64], to: &[u64], steps: &mut Vec<Step>) {
    steps.clear();
    steps.extend([Step { count: 1, from: 0, to: 0 }; 2]);
    for ((&count, &from), &to) in shape.iter().zip(from).zip(to).filter(|((count, _), _)| **count != 1) {
        let (count, to, last) = (count as usize, to as usize, steps.len() - 1);
        match steps[last] {
            outer if outer.from == from * count as i64 && outer.to == to * count => {
                steps[last] = Step { count: outer.count * count, from, to }
            }
            _ => steps.push(Step { count, from, to }),
        }
    }
}

/// The last two axes, and for each of their planes where it comes from and where it goes.
fn planes_of(steps: &[Step]) -> ([Step; 2], impl Iterator<Item = (i64, usize)>) {
    let (outer, &inner) = steps.split_last_chunk().unwrap_or_else(|| unreachable!("there are two steps"));
    let planes = (0..outer.iter().map(|step| step.count).product()).map(move |mut plane: usize| {
        let (mut from, mut to) = (0, 0);
        for step in outer.iter().rev() {
            let index = plane % step.count;
            (from, to, plane) = (from + index as i64 * step.from, to + index * step.to, plane / step.count);
        }
        (from, to)
    });
    (inner, planes)
}

/// Copies `array` to the start of one frame, with a call to the origin for each run of cells.
fn copy_runs(port: &mut dyn OriginPort, array: &Strided<'_>, size: usize, frame: &[u64], out: &mut [u8]) -> Result<()> {
    let mut steps = Vec::new();
    steps_of(&array.shape, &array.strides, &row_strides(frame), &mut steps);
    let ([rows, cols], planes) = planes_of(&steps);
    let together = if cols.from == 1 && cols.to == 1 { cols.count } else { 1 };
    for (from, to) in planes {
        for (row, col) in (0..rows.count).flat_map(|row| (0..cols.count).step_by(together).map(move |col| (row, col))) {
            let offset = array.first + from + row as i64 * rows.from + col as i64 * cols.from;
            port.get(offset as u64, &mut out[(to + row * rows.to + col * cols.to) * size..][..together * size])?;
        }
    }
    Ok(())
}

/// Fetches `array` tile by tile in the origin's own order, and spreads each tile over the frames that it meets.
fn copy_by_tiles(
    port: &mut dyn OriginPort,
    array: &Strided<'_>,
    size: usize,
    frame: &[u64],
    out: &mut [u8],
    buffer: &mut Scratch,
) -> Result<()> {
    let rank = frame.len();
    let mut slowest_first = Vec::from_iter(0..rank);
    slowest_first.sort_by_key(|&axis| std::cmp::Reverse(array.strides[axis].unsigned_abs()));
    let tile_shape = tile_shape(array, size as u64);
    let (tiles, to_strides) = (Pieces::new(array, &tile_shape), row_strides(frame));
    let (frame_count, frame_strides) = (frame.iter().product::<u64>(), row_strides(&grid(&array.shape, frame)));
    let (mut from_strides, mut part, mut steps) = (vec![0; rank], vec![0; rank], Vec::new());
    for (corner, tile) in (0..tiles.count()).map(|number| tiles.get(number)) {
        let (as_stored, fetched) = (tile.permuted(&slowest_first), buffer.take(tile.count() as usize * size)?);
        copy_runs(port, &as_stored, size, &as_stored.shape, fetched)?;
        for (&axis, stride) in slowest_first.iter().zip(Order::Rows.strides(&as_stored.shape)) {
            from_strides[axis] = stride;
        }
        let met = |axis: usize| (corner[axis] % frame[axis] + tile.shape[axis]).div_ceil(frame[axis]);
        for mut number in 0..(0..rank).map(met).product() {
            let (mut from, mut to) = (0, 0);
            for axis in (0..rank).rev() {
                let index = corner[axis] / frame[axis] + number % met(axis);
                let start = corner[axis].max(index * frame[axis]);
                part[axis] = (corner[axis] + tile.shape[axis]).min((index + 1) * frame[axis]) - start;
                from += (start - corner[axis]) as usize * from_strides[axis] as usize;
                to += (index * frame_strides[axis] * frame_count + start % frame[axis] * to_strides[axis]) as usize;
                number /= met(axis);
            }
            steps_of(&part, &from_strides, &to_strides, &mut steps);
            rearrange(size, &mut steps, &fetched[from * size..], &mut out[to * size..]);
        }
    }
    Ok(())
}

/// Halves the longest side until the tile is small enough. The origin's runs count as shorter, so that they stay long.
fn tile_shape(array: &Strided<'_>, size: u64) -> Vec<u64> {
    let (mut shape, fastest) = (array.shape.clone(), array.fastest_axis());
    while shape.iter().product::<u64>() > (TILE_BYTES / size).max(1) {
        let length = |&axis: &usize| (shape[axis] - 1) * if Some(axis) == fastest { 1 } else { 4 };
        let longest = (0..shape.len()).max_by_key(length).unwrap_or_default();
        shape[longest] = shape[longest].div_ceil(2);
    }
    shape
}

/// Copies elements in memory, in planes that span the fastest axes of both sides.
fn rearrange(size: usize, steps: &mut Vec<Step>, from: &[u8], to: &mut [u8]) {
    if steps[steps.len() - 1].to != 1 {
        steps.push(Step { count: 1, from: 1, to: 1 });
    }
    let last = steps.len() - 1;
    if let Some(fastest) = steps[..last].iter().position(|step| step.from == 1) {
        steps.swap(fastest, last - 1);
    }
    let ([rows, cols], planes) = planes_of(steps);
    let from_steps = Steps { row: rows.from as usize, col: cols.from as usize };
    for (plane, place) in planes {
        let (from, to) = (&from[plane as usize * size..], &mut to[place * size..]);
        copy_rectangle(size, [rows.count, cols.count], from, from_steps, to, rows.to);
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{ArrayD, Axis, Dimension, IxDyn};

    use super::*;
    use crate::pipeline::Borrowed;

    #[test]
    fn frames_hold_what_indexing_gives() {
        let cases: [(&[usize], &[u64]); 9] = [
            (&[9000, 7], &[9000, 1]),
            (&[7, 9000], &[1, 4000]),
            (&[300, 250], &[300, 250]),
            (&[300, 250], &[7, 9]),
            (&[300, 250], &[100, 250]),
            (&[300, 5], &[128, 4]),
            (&[40, 41, 42], &[40, 41, 42]),
            (&[40, 41, 42], &[16, 1, 5]),
            (&[1, 30, 1, 9], &[2, 7, 3, 1]),
        ];
        for ((shape, frame), layout) in cases.into_iter().flat_map(|case| (0..4).map(move |layout| (case, layout))) {
            // The axes lie in memory in the order `stored`.
            let mut stored = Vec::from_iter(0..shape.len());
            match layout {
                1 => stored.reverse(),
                2 => stored.rotate_left(1),
                _ => {}
            }
            let stored_shape = Vec::from_iter(stored.iter().map(|&axis| shape[axis]));
            let values = Vec::from_iter(1..=shape.iter().product::<usize>() as u32);
            let places = (0..shape.len()).map(|axis| stored.iter().position(|&other| other == axis).unwrap());
            let mut array = ArrayD::from_shape_vec(stored_shape, values).unwrap().permuted_axes(Vec::from_iter(places));
            if layout == 3 {
                array.invert_axis(Axis(0));
            }

            let counts = grid(&Vec::from_iter(shape.iter().map(|&extent| extent as u64)), frame);
            let (frame_count, strides) = (frame.iter().product::<u64>(), [row_strides(&counts), row_strides(frame)]);
            let mut expected = vec![0; (counts.iter().product::<u64>() * frame_count) as usize];
            for (index, &value) in array.indexed_iter() {
                let place = |(axis, &at): (usize, &usize)| {
                    at as u64 / frame[axis] * strides[0][axis] * frame_count
                        + at as u64 % frame[axis] * strides[1][axis]
                };
                expected[IxDyn::slice(&index).iter().enumerate().map(place).sum::<u64>() as usize] = value;
            }
            Borrowed::with_view(array.view(), |input| {
                input.strided.origin.attach(&mut |port| {
                    let mut gatherer = Gatherer::default();
                    let gathered = gatherer.gather(port, &input.strided, 4, frame)?;
                    assert!(gathered == bytemuck::cast_slice::<u32, u8>(&expected), "{shape:?} {frame:?} {layout}");
                    Ok(())
                })
            })
            .unwrap();
        }
    }
}
