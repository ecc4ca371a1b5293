//! What netCDF requires of dimensions beyond HDF5's rules for scales.

use std::collections::{HashMap, HashSet};

use super::Census;
use crate::error::{Result, error};
use crate::format::attribute::AttributeMessage;
pub(in crate::writer) use crate::matrix::conventions::netcdf::layout::CLASSIC_MARK;
use crate::writer::tree::{ROOT, Tree};

pub(in crate::writer) fn is_classic(root_attributes: &[AttributeMessage]) -> bool {
    root_attributes.iter().any(|attribute| attribute.name == CLASSIC_MARK)
}

impl Census<'_> {
    /// A scale that loses one of several names keeps its users. netCDF finds it only in their groups and those above.
    pub(super) fn check_reach(&self, displaced: impl Iterator<Item = usize>) -> Result<()> {
        let displaced: HashSet<_> = displaced.collect();
        for user in self.live.values() {
            for scale in user.axes.iter().flatten().filter_map(|scale| self.live.get(scale)) {
                let is_moved = scale.new.id.is_some() && displaced.contains(&scale.node);
                if is_moved && self.places.levels_up(user.node, scale.node).is_none() {
                    let name = self.places.path(scale.node);
                    let refusal = error!(
                        InvalidArgument,
                        "its dimension would keep only the name {name}, where netCDF does not look for it"
                    );
                    return Err(refusal.in_object(self.places.path(user.node)));
                }
            }
        }
        Ok(())
    }

    /// Some readers, such as netCDF4-python, take the nearest dimension that has the right name.
    pub(super) fn warn_of_hidden_dimensions(&self) {
        let numbered = self.live.values().filter(|entry| entry.new.is_scale && entry.new.id.is_some());
        let dimensions: HashMap<_, _> = numbered.map(|entry| (entry.node, entry)).collect();
        for user in self.live.values() {
            for scale in user.axes.iter().flatten().filter_map(|scale| self.live.get(scale)) {
                let Some(name) = self.places.name(scale.node).filter(|_| scale.new.id.is_some()) else { continue };
                let named_alike = |group| dimensions.get(&self.places.member(group, name)?);
                if let Some(nearest) = self.places.ancestors(user.node).find_map(named_alike)
                    && nearest.node != scale.node
                    && (user.is_affected || nearest.copied.is_some())
                {
                    let [own, other] = [scale.node, nearest.node].map(|node| self.places.path(node));
                    self.warn(
                        user,
                        &format!("its dimension {own} is hidden by {other}, which some readers take instead"),
                    );
                }
            }
        }
    }

    /// Whether the file is in the classic model. It leaves that if a dimension is copied into a group, since netCDF
    /// could not open it otherwise.
    pub(super) fn stays_classic(&self, tree: &mut Tree) -> Result<bool> {
        if !is_classic(&tree.attributes(ROOT)?) {
            return Ok(false);
        }
        let mut copied = self.live.values().filter(|entry| entry.new.is_scale && entry.copied.is_some());
        let Some(in_group) = copied.find(|scale| self.places.ancestors(scale.node).next() != Some(ROOT)) else {
            return Ok(true);
        };
        self.warn(in_group, "it is in a group, so the file is no longer in netCDF's classic model");
        tree.change_attribute(ROOT, CLASSIC_MARK.into(), None);
        Ok(false)
    }
}
