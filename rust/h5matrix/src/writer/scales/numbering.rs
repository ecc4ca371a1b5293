//! netCDF's numbers for dimensions, which mean something only within one file.

use std::collections::{HashMap, HashSet};

use super::attributes::NOWHERE;
use super::{Census, Entry};
use crate::storage::Identity;

/// The file whose numbers an entry has. `None` is the one being written.
fn numbered_in(entry: &Entry) -> Option<Identity> {
    entry.copied.and_then(|copied| copied.original.file)
}

impl Census<'_> {
    /// Finds the scales of the datasets that give only numbers, as a coordinate variable of several axes must.
    pub(super) fn follow_numbers(&mut self) {
        let call = |entry: &Entry| entry.copied.map(|copied| copied.call);
        let all = self.live.iter().chain(self.replaced.iter().map(|(address, (entry, _))| (address, entry)));
        let (mut in_call, mut in_file, mut unnumbered) = (HashMap::new(), HashMap::new(), HashSet::new());
        for (&address, scale) in all.filter(|(_, entry)| entry.old.is_scale) {
            let Some(id) = scale.old.id else {
                unnumbered.insert(numbered_in(scale));
                continue;
            };
            in_call.insert((call(scale), id), address);
            // The original comes before its copies, since they lie further on.
            in_file.entry((numbered_in(scale), id)).or_insert(address);
        }
        let all = self.live.iter_mut().chain(self.replaced.iter_mut().map(|(address, (entry, _))| (address, entry)));
        for (&address, entry) in all.filter(|(_, entry)| entry.old.scales.is_none()) {
            // Early versions of netCDF numbered dimensions in the order of reading, which only they know.
            let Some(ids) = entry.old.axis_ids.as_ref().filter(|_| !unnumbered.contains(&numbered_in(entry))) else {
                continue;
            };
            let scale = |(axis, &id): (usize, &i32)| match axis {
                0 if entry.old.is_scale => address,
                _ => *in_call.get(&(call(entry), id)).or(in_file.get(&(numbered_in(entry), id))).unwrap_or(&NOWHERE),
            };
            entry.axes = ids.iter().enumerate().map(|axis| vec![scale(axis)]).collect();
        }
    }

    /// Gives a new number to each copied dimension whose own is taken.
    pub(super) fn renumber_copies(&mut self) {
        let replaced = self.replaced.values().map(|(entry, _)| entry);
        let scales = Vec::from_iter(self.live.values().chain(replaced).filter(|entry| entry.old.is_scale));
        let mut highest = scales.iter().filter_map(|scale| scale.old.id).max().unwrap_or(0);
        let is_there = |scale: &&&Entry| scale.copied.is_none() || !self.places.has(scale.node);
        let mut taken: HashSet<_> = scales.iter().filter(is_there).filter_map(|scale| scale.old.id).collect();
        // netCDF gives a scale without a number the next after the highest that it has met, so room is left for those.
        let unnumbered = Vec::from_iter(scales.iter().filter(|scale| scale.old.id.is_none()).map(|scale| scale.copied));
        let step = i32::try_from(unnumbered.len() + 1).unwrap_or(i32::MAX);
        let calls_of_unnumbered: HashSet<_> =
            unnumbered.iter().map(|copied| copied.map(|copied| copied.call)).collect();
        for scale in self.live.values_mut() {
            let (Some(id), Some(copied)) = (scale.old.id, scale.copied) else { continue };
            if !taken.insert(id) || calls_of_unnumbered.iter().any(|&call| call != Some(copied.call)) {
                highest = highest.saturating_add(step);
                scale.new.id = Some(highest);
            }
        }
    }

    /// Makes the numbers that each dataset gives for its axes those of its scales.
    pub(super) fn number_axes(&mut self) {
        let ids: HashMap<_, _> = self.live.iter().map(|(&address, entry)| (address, entry.new.id)).collect();
        for entry in self.live.values_mut().filter(|entry| entry.is_affected && !entry.axes.is_empty()) {
            if entry.new.axis_ids.is_some() {
                let numbers = entry.axes.iter().map(|scales| *ids.get(scales.first()?)?).collect::<Option<Vec<_>>>();
                entry.new.axis_ids = numbers;
            }
        }
    }
}
