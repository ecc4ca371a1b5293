//! Passes the part of a replaced dataset, as a scale or as the user of scales, on to its successor.

use std::collections::BTreeMap;

use super::{Census, Entry};
use crate::error::{Result, error};

impl Census<'_> {
    /// Makes a dataset that replaces a scale that scale, or forgets it as a successor if it cannot be one.
    pub(super) fn pass_on_scales(&mut self) {
        for (old, successor) in self.replaced.values_mut().filter(|(old, _)| old.old.is_scale) {
            let heir = successor.and_then(|address| self.live.get_mut(&address));
            let Some(heir) = heir.filter(|heir| heir.shape.len() == old.shape.len()) else {
                *successor = None;
                continue;
            };
            if !heir.new.is_scale {
                let name = old.old.name.clone().filter(|_| !old.old.is_placeholder());
                heir.new.name = name.or(self.places.name(heir.node).cloned());
            }
            (heir.new.is_scale, heir.new.id) = (true, old.old.id.or(heir.new.id));
            (heir.inherits_id, heir.is_affected) = (old.old.id.is_some(), true);
            // Its axes become those of the scale that it replaces.
            (heir.axes, heir.new.scales, heir.new.axis_ids) = (Vec::new(), None, None);
        }
    }

    /// Gives a dataset without scales those of the one that it replaces.
    pub(super) fn pass_on_axes(&mut self) {
        for (old, successor) in self.replaced.values().filter(|(old, _)| old.axes.iter().any(|axis| !axis.is_empty())) {
            let Some(heir) = successor.and_then(|address| self.live.get_mut(&address)) else { continue };
            // A copy that had scales of its own may have its axes in another order.
            let is_bare = heir.axes.is_empty() && (heir.old.scales.is_none() || old.old.is_scale);
            if is_bare && heir.new.is_scale == old.old.is_scale {
                (heir.new.scales, heir.new.axis_ids) = (old.old.scales.clone(), old.old.axis_ids.clone());
                (heir.axes, heir.inherits_axes, heir.is_affected) = (old.axes.clone(), true, true);
            }
        }
    }

    /// Moves the users of each replaced scale to its successor, and refuses where that would not fit them.
    pub(super) fn follow_replacements(&mut self) -> Result<()> {
        let predecessors: BTreeMap<_, _> =
            self.replaced.values().filter_map(|(old, successor)| Some(((*successor)?, &old.shape))).collect();
        let mut changes = Vec::new();
        for (&address, user) in &self.live {
            let old_shape = if user.inherits_axes { predecessors[&address] } else { &user.shape };
            let follow = |axis: usize, scale: u64| {
                let (old, successor) = match self.replaced.get(&scale) {
                    Some((old, successor)) => (old, successor.ok_or(scale)?),
                    None if user.inherits_axes => (self.live.get(&scale).ok_or(scale)?, scale),
                    None => return Ok(scale),
                };
                let (length, extent) = (self.live[&successor].shape.first(), user.shape.get(axis));
                let is_as_before = length == old.shape.first() && extent == old_shape.get(axis);
                // netCDF takes an unlimited dimension to be as long as its longest variable, and pads the others.
                let can_grow = |entry: &Entry, axis| entry.is_unlimited.get(axis) == Some(&true);
                let is_padded = can_grow(&self.live[&successor], 0) && can_grow(user, axis);
                if user.shape.len() == old_shape.len() && (is_as_before || is_padded || length == extent) {
                    Ok(successor)
                } else {
                    Err(scale)
                }
            };
            let of_axis =
                |(axis, scales): (usize, &Vec<u64>)| scales.iter().map(|&scale| follow(axis, scale)).collect();
            match user.axes.iter().enumerate().map(of_axis).collect::<Result<Vec<Vec<_>>, u64>>() {
                Ok(axes) => changes.push((address, axes)),
                Err(_) if user.inherits_axes && !user.new.is_scale => {
                    self.warn(
                        user,
                        "the dimension scales of the dataset that it replaces do not fit it, and are dropped",
                    );
                    changes.push((address, Vec::new()));
                }
                Err(scale) => {
                    let length = self.replaced.get(&scale).and_then(|(old, _)| old.shape.first());
                    let length = length.map_or(String::new(), |length| format!(" of length {length}"));
                    let misfit = error!(
                        InvalidArgument,
                        "its dimension scale{length} would be replaced by something that does not fit the shape {:?}; \
                         keep the scale's shape, or replace this dataset too",
                        user.shape
                    );
                    return Err(misfit.in_object(self.places.path(user.node)));
                }
            }
        }
        for (address, axes) in changes {
            self.set_axes(address, axes);
        }
        for (old, successor) in self.replaced.values() {
            let Some(heir) = successor.map(|address| &self.live[&address]) else { continue };
            if old.is_unlimited.contains(&true) && !heir.is_unlimited.contains(&true) {
                self.warn(heir, "it has no unlimited axis, unlike the dataset that it replaces");
            }
        }
        Ok(())
    }
}
