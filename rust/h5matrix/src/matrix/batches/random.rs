//! Shuffles that are the same on every machine. A library's generator might change with its version or the word size.

/// The SplitMix64 generator.
pub(super) struct Random(u64);

impl Random {
    /// Each stream of a seed is a sequence of its own.
    pub(super) fn new(seed: u64, stream: u64) -> Self {
        Self(Self(Self(seed).next() ^ stream).next())
    }

    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    /// The Fisher-Yates shuffle.
    pub(super) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            let chosen = (u128::from(self.next()) * (last as u128 + 1)) >> 64;
            items.swap(last, chosen as usize);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn all_orders_are_equally_likely_among_neighbouring_seeds_and_streams() {
        let mut counts = HashMap::<_, u32>::new();
        for number in 0..24_000 {
            let mut items = [0, 1, 2, 3];
            Random::new(number / 100, number % 100).shuffle(&mut items);
            *counts.entry(items).or_default() += 1;
        }
        assert!(counts.len() == 24 && counts.values().all(|count| (880..1120).contains(count)), "{counts:?}");
    }
}
