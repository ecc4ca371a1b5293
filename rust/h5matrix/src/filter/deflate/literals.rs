//! Writes deflate blocks without references: Huffman-coded bytes, or the bytes themselves (RFC 1951).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

const END_OF_BLOCK: usize = 256;
/// Four codes, and what is left of a byte, then fit a word.
const LONGEST_CODE: u8 = 14;
const LONGEST_LENGTH_CODE: u8 = 7;
const LENGTH_CODE_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
/// More than the header of a block with its own code takes.
const HEADER_BYTES: usize = 240;

/// Blocks that are not the last of their stream. The output needs a word of room beyond them.
pub(super) struct DeflateBlocks<'a> {
    output: &'a mut [u8],
    written: usize,
    pending: u64,
    pending_bits: u32,
}

/// Bits in the order in which they are written, and their count.
#[derive(Clone, Copy, Default)]
struct Code(u16, u8);

impl<'a> DeflateBlocks<'a> {
    pub(super) fn new(output: &'a mut [u8]) -> Self {
        Self { output, written: 0, pending: 0, pending_bits: 0 }
    }

    pub(super) fn add(&mut self, block: &[u8]) {
        let counts = count(block);
        let lengths = code_lengths(&counts, LONGEST_CODE);
        let bits: usize = counts.iter().zip(&lengths).map(|(&count, &length)| count * usize::from(length)).sum();
        // Bytes as they are decode many times faster, which is worth half a percent.
        if bits / 8 + HEADER_BYTES + block.len() / 200 < block.len() {
            self.coded(block, lengths);
        } else {
            block.chunks(u16::MAX.into()).for_each(|part| self.stored(part));
        }
    }

    /// Ends on a byte boundary, where another encoder can go on, and gives the length.
    pub(super) fn finish(mut self) -> usize {
        if self.pending_bits > 0 {
            self.stored(&[]);
        }
        self.written
    }

    #[inline(always)]
    fn push(&mut self, Code(bits, length): Code) {
        self.pending |= u64::from(bits) << self.pending_bits;
        self.pending_bits += u32::from(length);
    }

    #[inline(always)]
    fn flush(&mut self) {
        self.output[self.written..][..8].copy_from_slice(&self.pending.to_le_bytes());
        self.written += self.pending_bits as usize / 8;
        self.pending >>= self.pending_bits & !7;
        self.pending_bits &= 7;
    }

    fn put(&mut self, code: Code) {
        self.push(code);
        self.flush();
    }

    fn stored(&mut self, bytes: &[u8]) {
        self.put(Code(0, 3));
        self.put(Code(0, (8 - self.pending_bits as u8) % 8));
        self.put(Code(bytes.len() as u16, 16));
        self.put(Code(!(bytes.len() as u16), 16));
        self.output[self.written..][..bytes.len()].copy_from_slice(bytes);
        self.written += bytes.len();
    }

    fn coded(&mut self, block: &[u8], mut lengths: Vec<u8>) {
        let codes: [Code; END_OF_BLOCK + 1] = canonical(&lengths);
        // Two codes for distances, since some decoders refuse a set that is incomplete.
        lengths.extend([1, 1]);
        let mut counts = [0; LENGTH_CODE_ORDER.len()];
        lengths.iter().for_each(|&length| counts[usize::from(length)] += 1);
        let length_codes: [Code; LENGTH_CODE_ORDER.len()] = canonical(&code_lengths(&counts, LONGEST_LENGTH_CODE));

        // Not final, with codes of its own: 257 for literals, 2 for distances and 19 for their lengths.
        [Code(0b100, 3), Code(0, 5), Code(1, 5), Code(15, 4)].into_iter().for_each(|field| self.put(field));
        LENGTH_CODE_ORDER.iter().for_each(|&symbol| self.put(Code(length_codes[symbol].1.into(), 3)));
        lengths.iter().for_each(|&length| self.put(length_codes[usize::from(length)]));

        // A local copy stays in registers.
        let mut writer = DeflateBlocks { output: &mut *self.output, ..*self };
        let (groups, rest) = block.as_chunks::<4>();
        for group in groups {
            group.iter().for_each(|&byte| writer.push(codes[usize::from(byte)]));
            writer.flush();
        }
        (self.written, self.pending, self.pending_bits) = (writer.written, writer.pending, writer.pending_bits);
        rest.iter().for_each(|&byte| self.put(codes[usize::from(byte)]));
        self.put(codes[END_OF_BLOCK]);
    }
}

fn count(block: &[u8]) -> [usize; END_OF_BLOCK + 1] {
    // With one table, equal neighbours would wait for each other.
    let mut tables = [[0u32; 256]; 4];
    let (groups, rest) = block.as_chunks::<4>();
    for group in groups {
        tables.iter_mut().zip(group).for_each(|(table, &byte)| table[usize::from(byte)] += 1);
    }
    rest.iter().for_each(|&byte| tables[0][usize::from(byte)] += 1);
    std::array::from_fn(|symbol| match symbol {
        END_OF_BLOCK => 1,
        byte => tables.iter().map(|table| table[byte] as usize).sum(),
    })
}

/// Huffman's lengths for at least two symbols that occur. Rare ones count for more until no code is too long.
fn code_lengths(counts: &[usize], longest: u8) -> Vec<u8> {
    let mut least = (counts.iter().sum::<usize>() >> longest).max(1);
    loop {
        let occurring = counts.iter().enumerate().filter(|(_, count)| **count > 0);
        let mut trees: BinaryHeap<_> = occurring.map(|(symbol, &count)| Reverse((count.max(least), symbol))).collect();
        let mut parents = vec![None; counts.len()];
        while let (Some(Reverse(left)), Some(Reverse(right))) = (trees.pop(), trees.pop()) {
            (parents[left.1], parents[right.1]) = (Some(parents.len()), Some(parents.len()));
            trees.push(Reverse((left.0 + right.0, parents.len())));
            parents.push(None);
        }
        let mut depths = vec![0; parents.len()];
        for node in (0..parents.len()).rev() {
            depths[node] = parents[node].map_or(0, |parent| depths[parent] + 1);
        }
        if depths.iter().all(|&depth| depth <= longest) {
            depths.truncate(counts.len());
            return depths;
        }
        least *= 2;
    }
}

/// Shorter codes come first, and those of one length are in the order of their symbols.
fn canonical<const SYMBOLS: usize>(lengths: &[u8]) -> [Code; SYMBOLS] {
    let (mut codes, mut next) = ([Code::default(); SYMBOLS], 0u16);
    for length in 1..=LONGEST_CODE {
        next <<= 1;
        for (code, _) in codes.iter_mut().zip(lengths).filter(|(_, own)| **own == length) {
            *code = Code(next.reverse_bits() >> (16 - length), length);
            next += 1;
        }
    }
    codes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn codes_are_complete_and_no_longer_than_allowed() {
        let mut fibonacci = vec![1, 1];
        (0..22).for_each(|index| fibonacci.push(fibonacci[index] + fibonacci[index + 1]));
        for counts in [fibonacci, vec![0, 5, 0, 1], vec![3; 19]] {
            for longest in [LONGEST_LENGTH_CODE, LONGEST_CODE] {
                let lengths = code_lengths(&counts, longest);
                assert!(lengths.iter().zip(&counts).all(|(&length, &count)| (length > 0) == (count > 0)));
                let used: u32 =
                    lengths.iter().filter(|&&length| length > 0).map(|length| 1 << (longest - length)).sum();
                assert_eq!(used, 1 << longest);
            }
        }
    }
}
