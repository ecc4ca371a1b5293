//! Writes deflate blocks: Huffman-coded bytes and repeats, or the bytes themselves (RFC 1951).

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// How far back a repeat can refer.
pub(super) const WINDOW: usize = 32 << 10;
pub(super) const SHORTEST_REPEAT: usize = 3;
pub(super) const LONGEST_REPEAT: usize = 258;

const END_OF_BLOCK: usize = 256;
/// Bytes, the end of a block, and the lengths of repeats.
const SYMBOLS: usize = 286;
const DISTANCE_SYMBOLS: usize = 30;
/// Four codes, and what is left of a byte, then fit a word.
const LONGEST_CODE: u8 = 14;
const LONGEST_LENGTH_CODE: u8 = 7;
const LENGTH_CODE_ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
/// More than the header of a block with its own code takes.
const HEADER_BYTES: usize = 290;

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

/// Bytes that occurred `distance` bytes earlier. They follow this many `literals`, which are coded one by one.
#[derive(Clone, Copy)]
pub(super) struct Repeat {
    literals: u32,
    length: u16,
    distance: u16,
}

impl Repeat {
    pub(super) fn new(literals: usize, length: usize, distance: usize) -> Self {
        debug_assert!((SHORTEST_REPEAT..=LONGEST_REPEAT).contains(&length) && (1..=WINDOW).contains(&distance));
        Self { literals: literals as u32, length: length as u16, distance: distance as u16 }
    }

    #[inline(always)]
    fn length_symbol(self) -> (usize, Code) {
        if usize::from(self.length) == LONGEST_REPEAT {
            return (SYMBOLS - 1, Code::default());
        }
        let (range, extra) = range_of(self.length - SHORTEST_REPEAT as u16, 2);
        (END_OF_BLOCK + 1 + range, extra)
    }

    #[inline(always)]
    fn distance_symbol(self) -> (usize, Code) {
        range_of(self.distance - 1, 1)
    }
}

/// The range that holds `value`, and the place in it. Each doubling of the value has `1 << precision` ranges.
#[inline(always)]
fn range_of(value: u16, precision: u32) -> (usize, Code) {
    let extra = (value | 1 << precision).ilog2() - precision;
    ((extra << precision) as usize + usize::from(value >> extra), Code(value & ((1 << extra) - 1), extra as u8))
}

impl<'a> DeflateBlocks<'a> {
    pub(super) fn new(output: &'a mut [u8]) -> Self {
        Self { output, written: 0, pending: 0, pending_bits: 0 }
    }

    /// What is left of `block` after the last of its `repeats` is literals.
    pub(super) fn add(&mut self, block: &[u8], repeats: &[Repeat]) {
        let (counts, extra_bits) = count(block, repeats);
        let (symbols, distances) = counts.split_at(SYMBOLS);
        let lengths = [symbols, distances].map(|counts| code_lengths(counts, LONGEST_CODE)).concat();
        let bits: usize = counts.iter().zip(&lengths).map(|(&count, &length)| count * usize::from(length)).sum();
        // Bytes as they are decode many times faster, which is worth half a percent.
        if (bits + extra_bits) / 8 + HEADER_BYTES + block.len() / 200 < block.len() {
            self.coded(block, repeats, &lengths);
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

    #[inline(always)]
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

    fn header(&mut self, lengths: &[u8]) {
        let (symbols, distances) = lengths.split_at(SYMBOLS);
        let [symbols, distances] = [symbols, distances]
            .map(|all| &all[..all.iter().rposition(|&length| length > 0).map_or(0, |last| last + 1)]);
        let lengths = [symbols, distances].concat();
        let mut counts = [0; LENGTH_CODE_ORDER.len()];
        lengths.iter().for_each(|&length| counts[usize::from(length)] += 1);
        let length_codes: [Code; LENGTH_CODE_ORDER.len()] = canonical(&code_lengths(&counts, LONGEST_LENGTH_CODE));

        // Not final, with codes of its own: how many for symbols, for distances, and all 19 for their lengths.
        let fields =
            [Code(0b100, 3), Code(symbols.len() as u16 - 257, 5), Code(distances.len() as u16 - 1, 5), Code(15, 4)];
        fields.into_iter().for_each(|field| self.put(field));
        LENGTH_CODE_ORDER.iter().for_each(|&symbol| self.put(Code(length_codes[symbol].1.into(), 3)));
        lengths.iter().for_each(|&length| self.put(length_codes[usize::from(length)]));
    }

    fn coded(&mut self, mut block: &[u8], repeats: &[Repeat], lengths: &[u8]) {
        self.header(lengths);
        let codes: [Code; SYMBOLS] = canonical(&lengths[..SYMBOLS]);
        let distance_codes: [Code; DISTANCE_SYMBOLS] = canonical(&lengths[SYMBOLS..]);

        // A local copy stays in registers.
        let mut writer = DeflateBlocks { output: &mut *self.output, ..*self };
        for repeat in repeats {
            let (literals, rest) = block.split_at(repeat.literals as usize);
            literals.iter().for_each(|&byte| writer.put(codes[usize::from(byte)]));
            let (length, distance) = (repeat.length_symbol(), repeat.distance_symbol());
            [codes[length.0], length.1, distance_codes[distance.0], distance.1]
                .into_iter()
                .for_each(|code| writer.push(code));
            writer.flush();
            block = &rest[repeat.length.into()..];
        }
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

/// How often each symbol and then each distance's symbol occurs, and how many extra bits follow them.
fn count(mut block: &[u8], repeats: &[Repeat]) -> ([usize; SYMBOLS + DISTANCE_SYMBOLS], usize) {
    let (mut counts, mut extra_bits) = ([0; SYMBOLS + DISTANCE_SYMBOLS], 0);
    for repeat in repeats {
        let (literals, rest) = block.split_at(repeat.literals as usize);
        literals.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
        let (length, distance) = (repeat.length_symbol(), repeat.distance_symbol());
        counts[length.0] += 1;
        counts[SYMBOLS + distance.0] += 1;
        extra_bits += usize::from(length.1.1 + distance.1.1);
        block = &rest[repeat.length.into()..];
    }
    // With one table, equal neighbours would wait for each other.
    let mut tables = [[0u32; 256]; 4];
    let (groups, rest) = block.as_chunks::<4>();
    for group in groups {
        tables.iter_mut().zip(group).for_each(|(table, &byte)| table[usize::from(byte)] += 1);
    }
    rest.iter().for_each(|&byte| tables[0][usize::from(byte)] += 1);
    tables.iter().for_each(|table| counts.iter_mut().zip(table).for_each(|(sum, &count)| *sum += count as usize));
    counts[END_OF_BLOCK] = 1;
    // At least two codes for distances, since some decoders refuse a set that is incomplete.
    counts[SYMBOLS..][..2].iter_mut().for_each(|count| *count += 1);
    (counts, extra_bits)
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
fn canonical<const COUNT: usize>(lengths: &[u8]) -> [Code; COUNT] {
    let (mut codes, mut next) = ([Code::default(); COUNT], 0u16);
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
