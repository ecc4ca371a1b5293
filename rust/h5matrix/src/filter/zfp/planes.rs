//! The coefficients of a block, which are coded one bit plane after the other, the highest first.
//!
//! A coefficient is *significant* once it or a later one has had a set bit. A plane has the plain bits of those, and
//! then runs: a one if another bit is set, followed by the bits up to that one. The stream may stop after any bit.

use std::ops::Range;

/// The bits that eight bytes are sure to hold from any position in the first.
const WINDOW: u32 = 56;

/// Reads bits, the least significant first. Past its end it reads as zeros, so a caller checks once for each block.
pub(super) struct Stream<'a> {
    bytes: &'a [u8],
    pub(super) position: u64,
}

impl<'a> Stream<'a> {
    pub(super) fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub(super) fn is_overrun(&self) -> bool {
        self.position > 8 * self.bytes.len() as u64
    }

    /// At least [`WINDOW`] of the next bits.
    #[inline(always)]
    fn peek(&self) -> u64 {
        #[cold]
        fn padded(rest: &[u8]) -> [u8; 8] {
            std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0))
        }
        let at = (self.position / 8) as usize;
        let bytes = match self.bytes.get(at..at + 8).and_then(<[u8]>::first_chunk) {
            Some(&bytes) => bytes,
            None => padded(self.bytes.get(at..).unwrap_or_default()),
        };
        u64::from_le_bytes(bytes) >> (self.position % 8)
    }

    /// A number of up to [`WINDOW`] bits.
    #[inline(always)]
    pub(super) fn take(&mut self, count: u32) -> u64 {
        let value = self.peek() & ((1 << count) - 1);
        self.position += u64::from(count);
        value
    }

    /// Passes up to `most` zeros, and counts them.
    #[inline(always)]
    fn zeros(&mut self, most: u64) -> u64 {
        let mut count = 0;
        loop {
            let zeros = u64::from((self.peek() | 1 << WINDOW).trailing_zeros()).min(most - count);
            (count, self.position) = (count + zeros, self.position + zeros);
            if zeros < u64::from(WINDOW) {
                return count;
            }
        }
    }
}

/// Each bit of the index in a byte of its own, so that one operation adds a plane to eight coefficients.
static SPREAD: [u64; 256] = {
    let (mut table, mut byte) = ([0; 256], 1);
    while byte < 256 {
        table[byte] = table[byte / 2] << 8 | (byte % 2) as u64;
        byte += 1;
    }
    table
};

/// The most bits that a plane of four coefficients takes.
const SHORT_BITS: usize = 7;

/// A decoded plane of four coefficients.
#[derive(Clone, Copy)]
#[repr(align(4))]
struct ShortPlane {
    bits: u8,
    length: u8,
    significant: u8,
}

/// Planes of four, by the bits that are left, the significant coefficients, and the next bits. Decoding their runs one
/// by one would spend most of the time on mispredicted branches.
static SHORT_PLANES: [[[ShortPlane; 1 << SHORT_BITS]; 4]; SHORT_BITS + 1] = {
    let mut table = [[[ShortPlane { bits: 0, length: 0, significant: 0 }; 1 << SHORT_BITS]; 4]; SHORT_BITS + 1];
    let mut index = 0;
    while index < ((SHORT_BITS + 1) * 4) << SHORT_BITS {
        let (left, significant, code) =
            (index >> SHORT_BITS >> 2, (index >> SHORT_BITS) % 4, index % (1 << SHORT_BITS));
        table[left][significant][code] = short_plane(left as u8, significant as u8, code as u8);
        index += 1;
    }
    table
};

const fn short_plane(left: u8, mut significant: u8, code: u8) -> ShortPlane {
    let mut length = if significant < left { significant } else { left };
    let mut bits = code & ((1 << length) - 1);
    while length < left && significant < 4 {
        length += 1;
        if code >> (length - 1) & 1 == 0 {
            break;
        }
        while length < left && significant < 3 {
            length += 1;
            if code >> (length - 1) & 1 == 1 {
                break;
            }
            significant += 1;
        }
        bits |= 1 << significant;
        significant += 1;
    }
    ShortPlane { bits, length, significant }
}

/// Reads `planes` of `N` coefficients, but nothing from the position `end` on.
///
/// Byte `b` of coefficient `c` is added to `bytes[b][c / 8]`, as its byte `c % 8`. Gives the planes that were reached,
/// without the empty ones at the top.
#[inline(always)]
pub(super) fn decode<const N: usize, const GROUPS: usize>(
    stream: &mut Stream<'_>,
    end: u64,
    planes: Range<u32>,
    bytes: &mut [[u64; GROUPS]; 8],
) -> Range<u32> {
    // The planes above the highest set bit have no plain bits and no runs, so each takes one zero.
    let top = planes.end - stream.zeros((planes.len() as u64).min(end - stream.position)) as u32;

    let (mut plane, mut significant, size) = (top, 0, N as u64);
    while plane > planes.start && stream.position < end {
        plane -= 1;
        let (groups, shift, left) = (&mut bytes[plane as usize / 8 % 8], plane % 8, end - stream.position);
        if N == 4 && significant < size {
            let code = stream.peek() as usize % (1 << SHORT_BITS);
            let short = SHORT_PLANES[left.min(SHORT_BITS as u64) as usize][significant as usize][code];
            groups[0] |= SPREAD[usize::from(short.bits)] << shift;
            (significant, stream.position) = (short.significant.into(), stream.position + u64::from(short.length));
            continue;
        }

        let mut plain = significant.min(left) as u32;
        for groups in groups.chunks_exact_mut(GROUPS.min(4)) {
            let count = plain.min(32);
            for (group, bits) in groups.iter_mut().zip(stream.take(count).to_le_bytes()) {
                *group |= SPREAD[usize::from(bits)] << shift;
            }
            plain -= count;
            if plain == 0 {
                break;
            }
        }
        while significant < size && stream.position < end && stream.take(1) == 1 {
            // A run that reaches the end of the plane, or of the block's bits, is stored without its closing one.
            let longest = (size - 1 - significant).min(end - stream.position);
            let run = stream.zeros(longest);
            stream.position += u64::from(run < longest);
            significant += run;
            groups[significant as usize / 8 % GROUPS] |= 1 << (significant % 8 * 8) << shift;
            significant += 1;
        }
    }
    plane..top
}
