//! Adds up repeated entries of large integers before they become doubles, in which their sum could be far off.

use super::Lines;
use super::lines::rises;
use crate::element::{Element, Exact, NumberLayout, Rounding};
use crate::error::{Result, error};
use crate::object::Dataset;
use crate::pipeline::Picks;
use crate::storage::memory::reserve;

impl<T: Element> Lines<T> {
    /// Adds up the repeats that need it. The values were read from `positions` of `dataset`.
    pub(super) fn add_large_integers(
        &mut self,
        dataset: &Dataset,
        positions: impl FnOnce() -> Result<Picks>,
        rounding: &Rounding,
    ) -> Result<()> {
        let stored = dataset.number()?;
        if self.needs_exact_sums(stored) {
            self.add_exactly(stored, &dataset.bytes_at(&positions()?)?, rounding)?;
        }
        Ok(())
    }

    /// Whether these are doubles, read from integers of the type `stored`, whose repeats may not add up exactly.
    fn needs_exact_sums(&self, stored: NumberLayout) -> bool {
        if !Rounding::is_possible(stored, T::TYPE) {
            return false;
        }
        let harmless = (1u64 << f64::MANTISSA_DIGITS) as f64 / self.values.len() as f64;
        let doubles = bytemuck::cast_slice::<T, f64>(&self.values);
        doubles.iter().fold(false, |any, value| any | (value.abs() >= harmless))
            && !(0..self.count()).all(|line| rises(self.line(line).0))
    }

    /// Gives the first of each set of repeats their sum, rounded once, and makes the others zero. `integers` are
    /// the entries as they are stored.
    fn add_exactly(&mut self, stored: NumberLayout, integers: &[u8], rounding: &Rounding) -> Result<()> {
        let integer = |entry: usize| Exact::decode(&stored, &integers[entry * stored.size..][..stored.size]);
        let mut entries = Vec::new();
        for line in self.pointers.windows(2) {
            entries.clear();
            reserve(&mut entries, (line[1] - line[0]) as u64)?;
            entries.extend((line[0]..line[1]).map(|entry| (self.indices[entry], entry)));
            entries.sort_unstable();
            for repeats in entries.chunk_by(|a, b| a.0 == b.0).filter(|repeats| repeats.len() > 1) {
                // A sum with a missing value is missing, whatever number stands for that.
                if repeats.iter().any(|&(_, entry)| bytemuck::cast::<T, f64>(self.values[entry]).is_nan()) {
                    continue;
                }
                let (index, first) = repeats[0];
                let too_large =
                    || error!(Conversion, "the sum of the entries that repeat index {index} exceeds 128 bits");
                let sum =
                    repeats.iter().try_fold(0i128, |sum, &(_, entry)| sum.checked_add(integer(entry).to_integer()?));
                let sum = Exact::of_integer(sum.ok_or_else(too_large)?);
                rounding.check(sum)?;
                repeats.iter().for_each(|&(_, entry)| self.values[entry] = T::zeroed());
                self.values[first] = bytemuck::checked::cast(sum.to_f64().ok_or_else(too_large)?);
            }
        }
        Ok(())
    }
}
