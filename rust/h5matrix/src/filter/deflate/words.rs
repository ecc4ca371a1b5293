//! Finds repeats among numbers of eight bytes by looking only where a number begins.
//!
//! A general search hashes every byte and walks chains of strings that begin alike. Rounded values and counts recur
//! whole or in their low bytes, which one look into each of a few tables finds.

use super::blocks::{DeflateBlocks, LONGEST_REPEAT, Repeat, SHORTEST_REPEAT, WINDOW};

const WORD: usize = 8;
const BLOCK: usize = 128 << 10;
const TABLE_BITS: u32 = 14;
/// The sample is this fraction of the input, and at most a window. Too short a one would mislead.
const SAMPLED: usize = 32;
const LEAST_SAMPLE: usize = 16 << 10;

/// Codes the start of `input` for as long as it resembles a sample, if that sample comes out no longer than
/// `general_search` makes it. Gives how much that took and wrote.
pub(super) fn encode(
    input: &[u8],
    output: &mut [u8],
    general_search: impl FnOnce(&[u8], &mut [u8]) -> Option<usize>,
) -> (usize, usize) {
    let sample = &input[..(input.len() / SAMPLED / WORD * WORD).min(WINDOW)];
    if sample.len() < LEAST_SAMPLE {
        return (0, 0);
    }
    let mut finder = Finder::new();
    let expected = finder.search(sample, 0);
    // Among so many literals, the general search may find repeats that the sample is too short to show.
    if expected.literals > 0.5 {
        return (0, 0);
    }
    let mut trial = DeflateBlocks::new(output);
    trial.add(sample, &finder.repeats);
    if Some(trial.finish()) > general_search(sample, output) {
        return (0, 0);
    }
    encode_while(input, output, |found| found.resembles(expected))
}

fn encode_while(input: &[u8], output: &mut [u8], is_suitable: impl Fn(Shares) -> bool) -> (usize, usize) {
    let (mut finder, mut blocks, mut taken) = (Finder::new(), DeflateBlocks::new(output), 0);
    for block in input.chunks(BLOCK) {
        if !is_suitable(finder.search(&input[..taken + block.len()], taken)) {
            break;
        }
        blocks.add(block, &finder.repeats);
        taken += block.len();
    }
    (taken, blocks.finish())
}

/// How many of each a block has for one of its bytes.
#[derive(Clone, Copy)]
struct Shares {
    literals: f64,
    repeats: f64,
}

impl Shares {
    /// Fewer literals are to be expected, since the sample began with an empty window.
    fn resembles(self, sample: Self) -> bool {
        self.literals <= 1.1 * sample.literals && (0.8 * sample.repeats..=1.2 * sample.repeats).contains(&self.repeats)
    }
}

struct Finder {
    /// For each kind of key, the low bits of the index of the last word with its hash. Any entry is only a guess.
    tables: Box<[[u16; 1 << TABLE_BITS]; 4]>,
    /// Those of the last block.
    repeats: Vec<Repeat>,
}

impl Finder {
    fn new() -> Self {
        Self { tables: Box::new([[0; 1 << TABLE_BITS]; 4]), repeats: Vec::new() }
    }

    /// Searches the block from `start`, where a word begins, to the end of `input`.
    fn search(&mut self, input: &[u8], start: usize) -> Shares {
        let words = input.as_chunks::<WORD>().0;
        let word = |index: usize| u64::from_le_bytes(words[index]);
        let (mut covered, mut repeated) = (start, 0);
        self.repeats.clear();
        for index in start / WORD..words.len() {
            let (value, next) = (word(index), word((index + 1).min(words.len() - 1)));
            // The keys are this word with the next, this word, and its low six and four bytes.
            let pair = self.note(0, hash(value).swap_bytes() ^ next, index);
            let whole = self.note(1, value, index);
            let six = self.note(2, value & 0xFFFF_FFFF_FFFF, index);
            let four = self.note(3, value & 0xFFFF_FFFF, index);
            if covered > index * WORD {
                continue;
            }

            let is_in_reach = |back: usize| back.wrapping_sub(1) < index.min(WINDOW / WORD);
            let difference = |back: usize| if is_in_reach(back) { word(index - back) ^ value } else { u64::MAX };
            let (back, length) = if difference(whole) == 0 {
                let back = if difference(pair) == 0 && word(index + 1 - pair) == next { pair } else { whole };
                let following = index + 1..words.len().min(index + LONGEST_REPEAT / WORD);
                (back, WORD * (1 + following.take_while(|&later| word(later) == word(later - back)).count()))
            } else {
                let equal_bytes = |back: usize| difference(back).trailing_zeros() as usize / 8;
                let back = if equal_bytes(six) >= 6 { six } else { four };
                (back, equal_bytes(back))
            };
            if length < SHORTEST_REPEAT {
                continue;
            }

            // The high bytes of the word before often agree too.
            let (distance, mut from, end) = (back * WORD, index * WORD, index * WORD + length);
            while from > covered.max(distance)
                && end - from < LONGEST_REPEAT
                && input[from - 1] == input[from - 1 - distance]
            {
                from -= 1;
            }
            self.repeats.push(Repeat::new(from - covered, end - from, distance));
            (covered, repeated) = (end, repeated + end - from);
        }
        let length = input.len() - start;
        Shares {
            literals: (length - repeated) as f64 / length as f64,
            repeats: self.repeats.len() as f64 / length as f64,
        }
    }

    /// Records the word at `index`, and guesses how many words back its `key` last occurred.
    #[inline(always)]
    fn note(&mut self, table: usize, key: u64, index: usize) -> usize {
        let last = &mut self.tables[table][(hash(key) >> (64 - TABLE_BITS)) as usize];
        (index as u16).wrapping_sub(std::mem::replace(last, index as u16)).into()
    }
}

fn hash(key: u64) -> u64 {
    key.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::super::{Codec, Encoder, bound};
    use super::*;
    use crate::filter::testing::noise;

    /// Doubles with two decimals, scattered about 20.
    fn rounded(length: usize) -> Vec<u8> {
        let mut random = SmallRng::seed_from_u64(1);
        let mut value = || f64::from((0..4).map(|_| random.random_range(100..900)).sum::<i32>()) / 100.0;
        std::iter::repeat_with(|| value().to_le_bytes()).flatten().take(length).collect()
    }

    /// Ends `blocks` with an empty one, and has each decoder read them.
    fn check_blocks(blocks: &[u8], plain: &[u8]) {
        use std::io::Read;
        let (stream, mut read) = ([blocks, &[3, 0]].concat(), Vec::new());
        flate2::read::DeflateDecoder::new(&stream[..]).read_to_end(&mut read).unwrap();
        assert!(read == plain);
        #[cfg(feature = "c-codecs")]
        {
            read.fill(0xAA);
            assert_eq!(libdeflater::Decompressor::new().deflate_decompress(&stream, &mut read), Ok(plain.len()));
            assert!(read == plain);
        }
    }

    /// The length of `plain` when all of it is coded, however badly.
    fn checked_length(plain: &[u8]) -> usize {
        let mut output = vec![0xAA; bound(plain.len())];
        let (taken, written) = encode_while(plain, &mut output, |_| true);
        assert_eq!(taken, plain.len());
        check_blocks(&output[..written], plain);
        written
    }

    #[test]
    fn every_length_and_distance_is_coded() {
        let (mut plain, mut repeats) = (noise(WINDOW), Vec::new());
        let lengths = (SHORTEST_REPEAT..=LONGEST_REPEAT).map(|length| (length, length));
        for (length, distance) in lengths.chain((1..=WINDOW).map(|distance| (SHORTEST_REPEAT, distance))) {
            plain.push(distance as u8);
            repeats.push(Repeat::new(if repeats.is_empty() { plain.len() } else { 1 }, length, distance));
            (0..length).for_each(|_| plain.push(plain[plain.len() - distance]));
        }
        let mut output = vec![0; bound(plain.len())];
        let mut blocks = DeflateBlocks::new(&mut output);
        blocks.add(&plain, &repeats);
        let written = blocks.finish();
        assert!(written < plain.len());
        check_blocks(&output[..written], &plain);
    }

    #[test]
    fn any_bytes_of_any_length_are_read_back() {
        for length in (0..20).chain([4093, BLOCK, BLOCK + 1, BLOCK + 4099]) {
            for plain in [rounded(length), noise(length), vec![0; length]] {
                checked_length(&plain);
            }
        }
        // Copies of every alignment, past where the tables' indices wrap around.
        let (mut random, mut plain) = (SmallRng::seed_from_u64(2), noise(8));
        while plain.len() < 5 * BLOCK {
            let distance = (random.random_range(1..=1usize << 15) >> random.random_range(0..13)).next_multiple_of(4);
            let distance = distance.clamp(1, plain.len());
            (0..random.random_range(0..400)).for_each(|_| plain.push(plain[plain.len() - distance]));
            (0..random.random_range(0..40)).for_each(|_| plain.push(random.random::<u32>().leading_zeros() as u8));
        }
        assert!(checked_length(&plain) < plain.len() / 2);
    }

    #[test]
    fn repeats_reach_exactly_a_window_back() {
        assert!(checked_length(&noise(WINDOW).repeat(3)) < WINDOW * 5 / 4);
        assert!(checked_length(&noise(WINDOW + WORD).repeat(3)) > WINDOW * 3);
    }

    #[test]
    fn only_what_suits_is_taken_and_nothing_grows() {
        let length = 4 * BLOCK;
        let ascending = |length: usize| Vec::from_iter((0..(length / WORD) as u64).flat_map(u64::to_le_bytes));
        let mut codec = Codec::default();
        for (plain, expected) in [
            (rounded(length + 4093), length + 4093),
            (rounded(BLOCK), 0),
            (ascending(length), 0),
            (vec![0; length], 0),
            ([rounded(BLOCK), ascending(3 * BLOCK)].concat(), BLOCK),
            ([rounded(2 * BLOCK), vec![0; 2 * BLOCK]].concat(), 2 * BLOCK),
        ] {
            let (mut stored, mut general) = (vec![0; bound(plain.len())], Encoder::new(4));
            assert_eq!(encode(&plain, &mut stored, |sample, output| general.compress(sample, output)).0, expected);
            let searched = general.compress(&plain, &mut stored).unwrap();
            let written = codec.encode(&[4], 1, &plain, &mut stored).unwrap();
            assert!(written <= searched + searched / 100 + 16, "{written} for {searched}");
            let mut read = vec![0xAA; plain.len()];
            assert_eq!(codec.decode(&stored[..written], &mut read).unwrap(), plain.len());
            assert!(read == plain);
        }
    }
}
