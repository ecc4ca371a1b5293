//! Copies rectangles of elements between buffers.

/// The distances, in elements, between neighbours in a column and in a row.
#[derive(Clone, Copy)]
pub(super) struct Steps {
    pub row: usize,
    pub col: usize,
}

/// Copies `rows` by `cols` elements of `size` bytes to rows of `to` that are `pitch` elements apart.
pub(super) fn copy_rectangle(
    size: usize,
    [rows, cols]: [usize; 2],
    from: &[u8],
    steps: Steps,
    to: &mut [u8],
    pitch: usize,
) {
    if steps.col == 1 && cols * size >= 32 {
        for row in 0..rows {
            to[row * pitch * size..][..cols * size].copy_from_slice(&from[row * steps.row * size..][..cols * size]);
        }
        return;
    }
    match size {
        1 => by_element::<1>([rows, cols], from, steps, to, pitch),
        2 => by_element::<2>([rows, cols], from, steps, to, pitch),
        4 => by_element::<4>([rows, cols], from, steps, to, pitch),
        8 => by_element::<8>([rows, cols], from, steps, to, pitch),
        _ => {
            for (row, col) in (0..rows).flat_map(|row| (0..cols).map(move |col| (row, col))) {
                let element = &from[(row * steps.row + col * steps.col) * size..][..size];
                to[(row * pitch + col) * size..][..size].copy_from_slice(element);
            }
        }
    }
}

fn by_element<const SIZE: usize>([rows, cols]: [usize; 2], from: &[u8], steps: Steps, to: &mut [u8], pitch: usize) {
    let (from, to) = (from.as_chunks::<SIZE>().0, to.as_chunks_mut::<SIZE>().0);
    if cols == 1 {
        return (0..rows).for_each(|row| to[row * pitch] = from[row * steps.row]);
    }
    // When transposing, a narrow strip of columns keeps its cache lines from one row to the next.
    let strip = if steps.col > steps.row { 8 } else { cols.max(1) };
    for first in (0..cols).step_by(strip) {
        let width = strip.min(cols - first);
        for row in 0..rows {
            let from = &from[row * steps.row + first * steps.col..];
            for (col, element) in to[row * pitch + first..][..width].iter_mut().enumerate() {
                *element = from[col * steps.col];
            }
        }
    }
}

/// Fills `bytes` with copies of `element`, or with zeros.
pub(crate) fn fill(bytes: &mut [u8], element: Option<&[u8]>) {
    let Some(element) = element.filter(|_| !bytes.is_empty()) else { return bytes.fill(0) };
    bytes[..element.len()].copy_from_slice(element);
    let mut filled = element.len();
    while filled < bytes.len() {
        let more = filled.min(bytes.len() - filled);
        bytes.copy_within(..more, filled);
        filled += more;
    }
}
