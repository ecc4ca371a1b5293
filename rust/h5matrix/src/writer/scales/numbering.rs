//! netCDF's numbers for dimensions, which mean something only within one file.

use std::collections::{HashMap, HashSet};

use super::attributes::{Dimensions, ID, NOWHERE};
use super::{Census, Entry};
use crate::storage::Identity;
use crate::writer::tree::Tree;

/// The file whose numbers an entry has. `None` is the one being written.
fn numbered_in(entry: &Entry) -> Option<Identity> {
    entry.copied.and_then(|copied| copied.original.file)
}

/// The numbers and the nodes of the dimensions that have no header yet, in the order of their definition.
pub(super) fn new_dimensions(tree: &Tree) -> Vec<(i32, usize)> {
    let is_new =
        |&node: &usize| tree.nodes[node].header().is_none() && tree.nodes[node].attributes.contains_key(ID.as_bytes());
    let id = |node| Dimensions::decode(tree.file().ok()?, &tree.attributes(node).ok()?).id;
    let mut all = Vec::from_iter((0..tree.nodes.len()).filter(is_new).filter_map(|node| Some((id(node)?, node))));
    all.sort_unstable();
    all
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

    /// Numbers the dimensions of the file anew if one is deleted, since the classic model allows no gaps.
    pub(super) fn close_gaps(&mut self) {
        if !self.deleted.iter().any(|address| self.replaced[address].0.old.id.is_some()) {
            return;
        }
        let is_own = |entry: &Entry| entry.new.is_scale && (entry.copied.is_none() || entry.inherits_id);
        let mut scales = Vec::from_iter(self.live.values_mut().filter(|entry| is_own(entry)));
        if scales.iter().all(|scale| scale.new.id.is_some()) {
            scales.sort_by_key(|scale| scale.new.id);
            scales.into_iter().zip(0..).for_each(|(scale, id)| scale.new.id = Some(id));
            self.live.values_mut().for_each(|entry| entry.is_affected = true);
        }
    }

    /// Numbers the copied dimensions apart from those that the file has. The classic model allows no gaps.
    pub(super) fn number_copies(&mut self, is_classic: bool) {
        let scales = self.live.values_mut().filter(|entry| entry.new.is_scale);
        let (mut copies, others): (Vec<_>, Vec<_>) =
            scales.partition(|scale| scale.copied.is_some() && !scale.inherits_id);
        let call = |scale: &Entry| scale.copied.map(|copied| copied.call);
        copies.sort_by_key(|scale| (call(scale), scale.new.id));
        let Some(mut highest) = copies.iter().chain(&others).filter_map(|scale| scale.new.id).max() else { return };
        let is_one_copy = others.is_empty() && copies.iter().all(|scale| call(scale) == call(copies[0]));
        if is_one_copy && (!is_classic || copies.iter().any(|scale| scale.new.id.is_none())) {
            return;
        }
        let mut taken: HashSet<_> = others.iter().filter_map(|scale| scale.new.id).collect();
        let count = |count: usize| i32::try_from(count).unwrap_or(i32::MAX);
        // netCDF gives a scale without a number the next after the highest that it has met, so room is left for those.
        let unnumbered = count(others.iter().filter(|scale| scale.new.id.is_none()).count());
        let mut consecutive = count(others.len())..i32::MAX;
        for scale in copies {
            if is_classic {
                scale.new.id = consecutive.find(|id| !taken.contains(id));
            } else if unnumbered > 0 || !scale.new.id.is_some_and(|id| taken.insert(id)) {
                highest = highest.saturating_add(unnumbered).saturating_add(1);
                scale.new.id = Some(highest);
            }
        }
    }

    /// A new dimension was given its number before deletions and copies changed the others. Gives the node, the old
    /// number and the new one of each that needs another.
    pub(super) fn renumber_new(&self, mut new: Vec<(i32, usize)>, is_classic: bool) -> Vec<(usize, [i32; 2])> {
        let scales = Vec::from_iter(self.live.values().filter(|entry| entry.new.is_scale));
        let counted = HashSet::<usize>::from_iter(scales.iter().map(|scale| scale.node));
        new.retain(|(_, node)| self.places.has(*node) && !counted.contains(node));
        let taken = HashSet::<i32>::from_iter(scales.iter().filter_map(|scale| scale.new.id));
        let first = match is_classic {
            true => i32::try_from(scales.len()).unwrap_or(i32::MAX),
            false => taken.iter().chain(new.iter().map(|(id, _)| id)).max().map_or(0, |id| id.saturating_add(1)),
        };
        let free = (first..i32::MAX).filter(|id| !taken.contains(id));
        let moved = new.into_iter().filter(|(id, _)| is_classic || taken.contains(id));
        moved.zip(free).map(|((old, node), new)| (node, [old, new])).collect()
    }

    /// Makes the numbers that each dataset gives for its axes those of its scales.
    pub(super) fn number_axes(&mut self) {
        let ids: HashMap<_, _> = self.live.iter().map(|(&address, entry)| (address, entry.new.id)).collect();
        for entry in self.live.values_mut().filter(|entry| entry.is_affected && !entry.axes.is_empty()) {
            let Some(old) = &entry.new.axis_ids else { continue };
            // A scale that cannot be read keeps its number, whatever that is.
            let kept = |axis: usize| old.get(axis).copied().filter(|_| entry.copied.is_none());
            let number = |(axis, scales): (usize, &Vec<u64>)| ids.get(scales.first()?).map_or(kept(axis), |&id| id);
            entry.new.axis_ids = entry.axes.iter().enumerate().map(number).collect();
        }
    }
}
