//! Attaches copies to the scales of this file, and lists each dataset with its scales.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::attributes::Dimensions;
use super::{Census, Entry};
use crate::writer::copy::Original;

impl Census<'_> {
    /// Leads the attachments of copies to scales in this file. Says whether a dataset has stopped being a scale.
    pub(super) fn resolve_copies(&mut self) -> bool {
        let copies = Vec::from_iter(self.live.iter().filter(|(_, entry)| entry.copied.is_some()).map(|(&at, _)| at));
        let mut has_lost_a_scale = false;
        for address in copies {
            let user = &self.live[&address];
            let resolve =
                |scales: &Vec<u64>| Vec::from_iter(scales.iter().filter_map(|&scale| self.choose(user, scale)));
            let mut axes = Vec::from_iter(user.axes.iter().map(resolve));
            let count = |axes: &[Vec<u64>]| axes.iter().map(Vec::len).sum::<usize>();
            if count(&axes) < count(&user.axes) {
                // netCDF cannot open a file in which a dataset has scales for only some of its axes.
                if axes.iter().any(Vec::is_empty) && !user.axes.iter().any(Vec::is_empty) {
                    axes.clear();
                }
                let which = if count(&axes) == 0 { "all" } else { "some" };
                self.warn(
                    user,
                    &format!(
                        "{which} of its dimension scales are dropped: a scale is not copied, or is out of its reach"
                    ),
                );
            }
            has_lost_a_scale |= self.set_axes(address, axes);
        }
        has_lost_a_scale
    }

    /// The scale in this file that a copy means by `scale`. It may be one that is replaced.
    fn choose(&self, user: &Entry, scale: u64) -> Option<u64> {
        let entry = |address: u64| self.live.get(&address).or(self.replaced.get(&address).map(|(entry, _)| entry));
        let copied = self.ledger.with_dimensions.get(&scale);
        if copied.map(|copied| copied.call) == user.copied.map(|copied| copied.call) {
            return entry(scale).is_some_and(|entry| entry.new.is_scale).then_some(scale);
        }
        // netCDF looks for a dimension only in its variable's group and those above.
        let distance = |address: u64| {
            let placed = self.replaced.get(&address).map_or(Some(address), |(_, successor)| *successor)?;
            let scale = self.live.get(&placed).filter(|scale| scale.new.is_scale)?;
            let levels = self.places.levels_up(user.node, scale.node);
            levels.or((scale.new.id.is_none() && user.old.axis_ids.is_none()).then_some(usize::MAX))
        };
        let elsewhere = copied.map(|copied| copied.original).or(self.ledger.awaited_at(scale));
        let original = elsewhere.unwrap_or(Original { file: None, address: scale });
        let brought = user.copied.and_then(|copied| self.ledger.brought.get(&(copied.call, original)));
        if let Some(&own) = brought.filter(|own| self.live.contains_key(own)) {
            return Some(own);
        }
        if elsewhere.is_none() && distance(scale).is_some() {
            return Some(scale);
        }
        let copies = self.ledger.copies_of(original);
        let reachable = copies.iter().filter_map(|&copy| Some((distance(copy)?, copy != scale, copy)));
        reachable.min().map(|(.., copy)| copy)
    }

    /// Says whether the dataset has stopped being a scale.
    pub(super) fn set_axes(&mut self, address: u64, axes: Vec<Vec<u64>>) -> bool {
        let Some(entry) = self.live.get_mut(&address).filter(|entry| entry.axes != axes) else { return false };
        entry.is_affected = true;
        if axes.iter().all(Vec::is_empty) {
            let is_lost = entry.new.is_scale && entry.shape.len() > 1;
            let kept = if is_lost { Dimensions::default() } else { entry.new.clone() };
            (entry.new, entry.axes) = (Dimensions { scales: None, axis_ids: None, ..kept }, Vec::new());
            return is_lost;
        }
        entry.new.scales = entry.new.scales.as_ref().map(|_| axes.clone());
        entry.axes = axes;
        false
    }

    /// Gives each scale that the commit has a part in the list of its users.
    pub(super) fn list_users(&mut self) {
        let (mut users, mut affected) = (BTreeMap::<u64, Vec<(u64, i32)>>::new(), BTreeSet::new());
        for (&address, entry) in &self.live {
            for (axis, scales) in (0..).zip(entry.new.scales.iter().flatten()) {
                scales.iter().for_each(|&scale| users.entry(scale).or_default().push((address, axis)));
            }
            if entry.is_affected {
                affected.extend(entry.axes.iter().flatten().chain([&address]));
            }
        }
        affected.extend(self.replaced.values().flat_map(|(old, _)| old.axes.iter().flatten()));
        for address in affected {
            let Some(scale) = self.live.get(&address).filter(|scale| scale.new.is_scale) else { continue };
            let is_left_behind = |(user, _): &(u64, i32)| {
                self.ledger.awaited_at(*user).is_some_and(|original| self.ledger.copies_of(original).is_empty())
            };
            if let count @ 1.. = scale.old.users.iter().filter(|user| is_left_behind(user)).count() {
                self.warn(
                    scale,
                    &format!("{count} of the datasets that this dimension scale is attached to are not copied"),
                );
            }
            // Those that were listed keep their order, so that a list which is true already stays as it is.
            let users = users.remove(&address).unwrap_or_default();
            let mut unlisted: HashSet<_> = users.iter().collect();
            let listed =
                Vec::from_iter(scale.old.users.iter().chain(&users).filter(|user| unlisted.remove(user)).copied());
            self.live.entry(address).and_modify(|scale| scale.new.users = listed);
        }
    }
}
