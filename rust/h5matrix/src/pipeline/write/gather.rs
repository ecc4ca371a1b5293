//! Brings a part of an array into row order, and transforms its elements.

use super::{OriginPort, Strided};
use crate::element::Transform;
use crate::error::Result;
use crate::format::row_strides;
use crate::pipeline::copy::{Steps, copy_rectangle};
use crate::storage::memory::Scratch;

/// The elements of one strip of columns that is transposed.
const STRIP: usize = 16 << 10;

/// One thread's buffers, for elements of one size.
pub(super) struct Gatherer {
    element_size: usize,
    gathered: Scratch,
    columns: Scratch,
}

impl Gatherer {
    pub(super) fn new(element_size: usize) -> Self {
        Self { element_size, gathered: Scratch::default(), columns: Scratch::default() }
    }

    /// The elements of `array` in row order, at the start of an array of the shape `frame`. The rest of that is zero.
    pub(super) fn gather<'a>(
        &'a mut self,
        port: &'a mut dyn OriginPort,
        array: &Strided<'_>,
        frame: &[u64],
    ) -> Result<&'a [u8]> {
        let count = frame.iter().product::<u64>() as usize;
        let is_full = array.shape == frame;
        if is_full && array.is_consecutive() && port.window(array.first as u64, count).is_some() {
            return Ok(port.window(array.first as u64, count).unwrap_or_default());
        }
        let gathered = self.gathered.take(count * self.element_size)?;
        if !is_full {
            gathered.fill(0);
        }
        copy_array(port, array, self.element_size, frame, gathered, &mut self.columns)?;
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

/// An axis, with the distances between neighbours in the origin and in the frame.
#[derive(Clone, Copy)]
struct Step {
    count: usize,
    from: i64,
    to: usize,
}

fn copy_array(
    port: &mut dyn OriginPort,
    array: &Strided<'_>,
    size: usize,
    frame: &[u64],
    out: &mut [u8],
    columns: &mut Scratch,
) -> Result<()> {
    // Axes that continue each other on both sides are one.
    let mut steps = vec![Step { count: 1, from: 0, to: 0 }; 2];
    for ((&count, &from), to) in
        array.shape.iter().zip(&array.strides).zip(row_strides(frame)).filter(|((count, _), _)| **count != 1)
    {
        let (count, to, last) = (count as usize, to as usize, steps.len() - 1);
        match steps[last] {
            outer if outer.from == from * count as i64 && outer.to == to * count => {
                steps[last] = Step { count: outer.count * count, from, to }
            }
            _ => steps.push(Step { count, from, to }),
        }
    }
    let (outer, &[rows, cols]) = steps.split_last_chunk().unwrap_or_else(|| unreachable!("there are two steps"));

    for mut plane in 0..outer.iter().map(|step| step.count).product() {
        let (mut from, mut to) = (array.first, 0);
        for step in outer.iter().rev() {
            let index = plane % step.count;
            (from, to, plane) = (from + index as i64 * step.from, to + index * step.to, plane / step.count);
        }
        let out = &mut out[to * size..];
        let offset = |row: usize, col: usize| (from + row as i64 * rows.from + col as i64 * cols.from) as u64;
        if rows.from == 1 && cols.from != 1 && cols.to == 1 {
            let width = (STRIP / rows.count).max(1);
            for left in (0..cols.count).step_by(width) {
                let width = width.min(cols.count - left);
                let strip = columns.take(width * rows.count * size)?;
                for (col, column) in strip.chunks_exact_mut(rows.count * size).enumerate() {
                    port.get(offset(0, left + col), column)?;
                }
                copy_rectangle(
                    size,
                    [rows.count, width],
                    strip,
                    Steps { row: 1, col: rows.count },
                    &mut out[left * size..],
                    rows.to,
                );
            }
            continue;
        }
        let together = if cols.from == 1 && cols.to == 1 { cols.count } else { 1 };
        for (row, col) in (0..rows.count).flat_map(|row| (0..cols.count).step_by(together).map(move |col| (row, col))) {
            port.get(offset(row, col), &mut out[(row * rows.to + col * cols.to) * size..][..together * size])?;
        }
    }
    Ok(())
}
