//! The distinct values of a block, numbered.

use std::cmp::Reverse;

pub(super) struct Dictionary {
    /// The bits of each value, and how often it occurs.
    entries: Vec<(u64, usize)>,
    /// A hash table with linear probing, never half full. It holds the number of an entry plus one, or 0.
    slots: Vec<u16>,
}

impl Dictionary {
    /// Gives up as soon as there are more than `most` distinct values.
    pub(super) fn of(values: &[f64], most: u16) -> Option<Self> {
        let most = usize::from(most).min(values.len());
        let mut all = Self { entries: Vec::with_capacity(most), slots: vec![0; (4 * most).next_power_of_two()] };
        for bits in values.iter().map(|value| value.to_bits()) {
            let slot = all.slot_for(bits);
            match usize::from(all.slots[slot]).checked_sub(1) {
                Some(code) => all.entries[code].1 += 1,
                None if all.entries.len() == most => return None,
                None => {
                    all.entries.push((bits, 1));
                    all.slots[slot] = all.entries.len() as u16;
                }
            }
        }
        Some(all)
    }

    /// The commonest `most` of the entries, and how many values they leave out.
    pub(super) fn commonest(&self, most: usize) -> (Self, usize) {
        let mut kept = Self { entries: self.entries.clone(), slots: vec![0; self.slots.len()] };
        kept.entries.sort_unstable_by_key(|&(bits, count)| (Reverse(count), bits));
        let left_out = kept.entries.drain(most.min(self.len())..).map(|(_, count)| count).sum();
        for code in 0..kept.len() {
            let slot = kept.slot_for(kept.entries[code].0);
            kept.slots[slot] = code as u16 + 1;
        }
        (kept, left_out)
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn values(&self) -> impl Iterator<Item = f64> {
        self.entries.iter().map(|&(bits, _)| f64::from_bits(bits))
    }

    /// A value that is not listed gets code 0.
    #[inline]
    pub(super) fn code(&self, value: f64) -> u16 {
        self.slots[self.slot_for(value.to_bits())].saturating_sub(1)
    }

    #[inline]
    fn slot_for(&self, bits: u64) -> usize {
        // Short numbers differ only in their high bits, which a multiplication alone would not spread.
        let hash = (bits ^ bits >> 32).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 44;
        let mask = self.slots.len() - 1;
        let mut slot = hash as usize & mask;
        while self.slots[slot] != 0 && self.entries[usize::from(self.slots[slot]) - 1].0 != bits {
            slot = (slot + 1) & mask;
        }
        slot
    }
}
