//! The filter of H5Z-ZFP. Its parameters hold ZFP's header, and a chunk is the stream without one.
//!
//! ZFP cuts an array of one to four dimensions into blocks of four values along each axis, and codes each on its own.

mod block;
mod header;
mod order;
mod planes;

use std::num::Wrapping;

use self::block::Integer;
use self::header::Header;
use self::planes::Stream;
use super::{claimed, ends_early};
use crate::error::Result;

const NAME: &str = "ZFP";

/// The values along each axis of a block.
const SIDE: usize = 4;

pub(super) fn decode(parameters: &[u32], input: &[u8], output: &mut [u8]) -> Result<usize> {
    let header = Header::parse(parameters)?;
    let output = claimed(NAME, header.plain_length(), output)?;
    if header.value_size == 4 {
        decode_values::<Wrapping<i32>>(&header, input, output)?;
    } else {
        decode_values::<Wrapping<i64>>(&header, input, output)?;
    }
    if header.is_big_endian != cfg!(target_endian = "big") {
        output.chunks_exact_mut(header.value_size).for_each(<[u8]>::reverse);
    }
    Ok(output.len())
}

/// Whether the rate is fixed, and makes every chunk exactly as long as it is without the filter.
pub(super) fn keeps_length(parameters: &[u32]) -> bool {
    Header::parse(parameters).is_ok_and(|header| {
        let blocks: u64 = header.shape.iter().map(|extent| extent.div_ceil(SIDE as u64)).product();
        let mode = &header.mode;
        mode.least_bits == mode.most_bits && (blocks * mode.least_bits).div_ceil(8) == header.plain_length()
    })
}

fn decode_values<I: Integer>(header: &Header, input: &[u8], output: &mut [u8]) -> Result<()> {
    match header.rank {
        1 => decode_blocks::<I, 4, 1>(header, input, output),
        2 => decode_blocks::<I, 16, 2>(header, input, output),
        3 => decode_blocks::<I, 64, 8>(header, input, output),
        _ => decode_blocks::<I, 256, 32>(header, input, output),
    }
}

/// Decodes blocks of `N` values, which make `GROUPS` groups of eight.
fn decode_blocks<I: Integer, const N: usize, const GROUPS: usize>(
    header: &Header,
    input: &[u8],
    output: &mut [u8],
) -> Result<()> {
    let mut stream = Stream::new(input);
    // The output has the product of these as its length.
    let [nx, ny, nz, nw] = header.shape.map(|extent| extent as usize);
    let corners = |extent: usize| (0..extent).step_by(SIDE);
    let bands = corners(nw).flat_map(|w| corners(nz).flat_map(move |z| corners(ny).map(move |y| [y, z, w])));
    // Where each row of a block starts in the output, unless it lies beyond an edge.
    let mut starts = [None; 64];
    let starts = &mut starts[..N / SIDE];
    let mut values = [I::default(); N];
    for [y, z, w] in bands {
        for (row, start) in starts.iter_mut().enumerate() {
            let (y, z, w) = (y + row % SIDE, z + row / SIDE % SIDE, w + row / (SIDE * SIDE));
            *start = (y < ny && z < nz && w < nw).then(|| ((w * nz + z) * ny + y) * nx);
        }
        for x in corners(nx) {
            block::decode::<I, N, GROUPS>(&mut stream, header, &mut values);
            if stream.is_overrun() {
                return Err(ends_early(NAME));
            }
            // A width that the compiler knows makes the usual case a few moves.
            if x + SIDE <= nx {
                place_rows(&values, starts, x, SIDE, output);
            } else {
                place_rows(&values, starts, x, nx - x, output);
            }
        }
    }
    Ok(())
}

/// Copies the first `width` values of a block's rows to the column `x`.
#[inline(always)]
fn place_rows<I: Integer>(values: &[I], starts: &[Option<usize>], x: usize, width: usize, output: &mut [u8]) {
    for (row, start) in values.chunks_exact(SIDE).zip(starts) {
        if let Some(start) = start {
            let row: &[u8] = bytemuck::cast_slice(&row[..width]);
            output[(start + x) * size_of::<I>()..][..row.len()].copy_from_slice(row);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::error::ErrorKind;
    use crate::filter::ZFP;
    use crate::filter::testing::{check_decoder, decoded, fault, filter, hex};

    /// From hdf5plugin, for 5 x 6 floats in the reversible mode.
    const PARAMETERS: [u32; 4] = [0x1010_5111, 0x0570_667A, 0x4000_0056, 0x8800_0000];
    const STREAM: &str = "fff8e1c7ff1f00000000280cab5fd382ee8e34977184275f0b0c5dd5a4408290698d2646cb194dcba4568290698d2646cb19\
        4dcba4568290698d2646cb144fc42e3d438f4448c4d624c6f60030f600c6f60030f600c6f64070016d51815a0c58cd128400\
        94086498ad3244a5080022208a002002a20800629461361849000000900408120049802001900449";

    #[test]
    fn decodes_for_either_byte_order() {
        let values = (0..30).map(|index| (f64::from(index * index) / 7.0) as f32);
        let little = Vec::from_iter(values.clone().flat_map(f32::to_le_bytes));
        check_decoder(&filter(ZFP, &PARAMETERS), &hex(STREAM), &little);
        let big = Vec::from_iter(values.flat_map(f32::to_be_bytes));
        assert_eq!(decoded(&[filter(ZFP, &PARAMETERS.map(u32::swap_bytes))], &hex(STREAM), 120).unwrap(), big);
    }

    #[test]
    fn every_truncation_is_refused() {
        let stream = hex(STREAM);
        for length in 0..stream.len() {
            assert_eq!(fault(&[filter(ZFP, &PARAMETERS)], &stream[..length], 120), "ZFP stream ends early");
        }
        for count in 0..PARAMETERS.len() {
            assert_eq!(fault(&[filter(ZFP, &PARAMETERS[..count])], &stream, 120), "ZFP filter has invalid parameters");
        }
    }

    #[test]
    fn a_later_version_of_the_stream_is_named() {
        let mut parameters = PARAMETERS;
        parameters[1] += 1 << 24;
        let error = decoded(&[filter(ZFP, &parameters)], &hex(STREAM), 120).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert_eq!(error.reason(), "ZFP streams of version 6 are not supported");
    }
}
