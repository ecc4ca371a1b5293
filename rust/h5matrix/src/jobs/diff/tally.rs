//! Sums up the values that differ. The result does not depend on the order in which they are found.

use super::{Difference, DifferenceKind};

#[derive(Default)]
pub(super) struct Tally<Place = Vec<u64>> {
    pub count: u64,
    /// With the two values as text.
    first: Option<(Place, String)>,
    largest: Option<(f64, Place)>,
}

impl<Place: Ord + Clone> Tally<Place> {
    /// Whether a difference at `place` would be the first, and so needs its text.
    #[inline]
    pub(super) fn wants_text(&self, place: &Place) -> bool {
        self.first.as_ref().is_none_or(|(first, _)| place < first)
    }

    /// `gap` is NaN where the values have no distance.
    #[inline]
    pub(super) fn add(&mut self, place: Place, gap: f64, text: impl FnOnce() -> String) {
        self.count += 1;
        if self.wants_text(&place) {
            self.first = Some((place.clone(), text()));
        }
        self.widen(gap, place);
    }

    #[inline]
    fn widen(&mut self, gap: f64, place: Place) {
        let is_largest = match &self.largest {
            Some((largest, at)) => gap > *largest || gap == *largest && place < *at,
            None => !gap.is_nan(),
        };
        if is_largest {
            self.largest = Some((gap, place));
        }
    }

    pub(super) fn join(&mut self, other: Self) {
        self.count += other.count;
        if let Some(first) = other.first.filter(|(place, _)| self.wants_text(place)) {
            self.first = Some(first);
        }
        if let Some((gap, place)) = other.largest {
            self.widen(gap, place);
        }
    }

    /// The same with places that are indices on each axis.
    pub(super) fn placed(self, index: impl Fn(Place) -> Vec<u64>) -> Tally {
        let first = self.first.map(|(place, text)| (index(place), text));
        Tally { count: self.count, first, largest: self.largest.map(|(gap, place)| (gap, index(place))) }
    }
}

impl Tally {
    /// `noun` says in the plural what the `total` things are.
    pub(super) fn difference(self, path: &str, kind: DifferenceKind, total: u128, noun: &str) -> Option<Difference> {
        let (count, (first, text)) = (self.count, self.first?);
        let mut detail = match count {
            _ if first.is_empty() => format!("{noun} differ: {text}"),
            1 => format!("1 of {total} {noun} differs, at {first:?}: {text}"),
            _ => format!("{count} of {total} {noun} differ, first at {first:?}: {text}"),
        };
        match &self.largest {
            Some((gap, at)) if count > 1 => detail += &format!("; largest difference {gap:?} at {at:?}"),
            Some((gap, _)) => detail += &format!("; difference {gap:?}"),
            None => {}
        }
        let largest = self.largest.map(|(gap, _)| gap);
        Some(Difference { count, first, largest, ..Difference::new(path, kind, detail) })
    }
}
