//! Takes deleted datasets out of the lists of their scales, and deleted scales out of those of their datasets.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::attributes::{Dimensions, SCALES};
use super::{Census, join_family, rewrite};
use crate::error::Result;
use crate::format::attribute::attributes;
use crate::format::global_heap::NewGlobalHeap;
use crate::format::group;
use crate::format::link::Target;
use crate::format::object_header::ObjectHeader;
use crate::pipeline::Output;
use crate::writer::tree::{Member, Places, Tree};

/// Has the scales of the `deleted` datasets, and of those that lose their list of scales, forget them. This looks only
/// at those scales and at the groups on the way.
pub(super) fn unlist(tree: &mut Tree, deleted: &[usize], heap: &mut NewGlobalHeap, output: &Output) -> Result<()> {
    let is_detached = |&node: &usize| matches!(tree.nodes[node].attributes.get(SCALES.as_bytes()), Some((_, None)));
    let mut lost = BTreeMap::<u64, HashSet<u64>>::new();
    for node in (0..tree.nodes.len()).filter(is_detached).chain(deleted.iter().copied()) {
        let Some(header) = tree.nodes[node].header().filter(|header| tree.is_committed(header)) else { continue };
        for scale in stored(tree, header).scales.into_iter().flatten().flatten() {
            lost.entry(scale).or_default().insert(header.address);
        }
    }
    if lost.is_empty() {
        return Ok(());
    }
    for (address, node) in linked(tree, lost.keys().copied().collect())? {
        let old = Dimensions::of(tree, node);
        let mut new = old.clone();
        new.users.retain(|(user, _)| !lost[&address].contains(user));
        rewrite(tree, node, [&old, &new], heap, output)?;
    }
    join_family(tree);
    Ok(())
}

fn stored(tree: &Tree, header: &ObjectHeader) -> Dimensions {
    let decode = |file| Dimensions::decode(file, &attributes(file, header, None).unwrap_or_default());
    tree.file().map(decode).unwrap_or_default()
}

/// What the object at an address says, which need not be one of the file's any more.
pub(super) fn stored_at(tree: &Tree, address: u64) -> Dimensions {
    let header = tree.file().and_then(|file| ObjectHeader::read(file, address));
    header.map(|header| stored(tree, &header)).unwrap_or_default()
}

/// Those of these scales that have a name, with their nodes. libhdf5 deletes a scale without telling its users, and may
/// have given its space to something else.
fn linked(tree: &mut Tree, mut missing: BTreeSet<u64>) -> Result<BTreeMap<u64, usize>> {
    let (all, nodes) = (missing.clone(), tree.nodes.iter().enumerate());
    let groups = Vec::from_iter(nodes.filter(|(_, node)| node.is_group() && node.header().is_some()).map(|(at, _)| at));
    // A scale usually lies in a group on the way to its user, and often under its own name.
    missing.retain(|address| {
        let is_in = |group, name: &[u8]| {
            matches!(tree.member(group, name), Ok(Some(Member::Link(Target::Hard(target)))) if target == *address)
        };
        let is_named = |name: bytes::Bytes| groups.iter().any(|&group| is_in(group, &name));
        !tree.by_address.contains_key(address) && !stored_at(tree, *address).name.is_some_and(is_named)
    });
    for header in groups.iter().filter_map(|&group| tree.nodes[group].header()) {
        if !missing.is_empty() {
            for link in group::links(tree.file()?, header).unwrap_or_default() {
                if let Target::Hard(address) = link.target {
                    missing.remove(&address);
                }
            }
        }
    }
    if !missing.is_empty() {
        // The walk loads every object that has a name.
        Places::of(tree)?;
        missing.retain(|address| !tree.by_address.contains_key(address));
    }
    let mut found = BTreeMap::new();
    for address in all.difference(&missing).copied() {
        found.extend(tree.node_of(&Member::Link(Target::Hard(address)))?.map(|node| (address, node)));
    }
    Ok(found)
}

impl Census<'_> {
    pub(super) fn detach_deleted(&mut self) {
        let mut changes = Vec::new();
        for (&address, user) in &self.live {
            let lost = Vec::from_iter(user.axes.iter().flatten().filter(|scale| self.deleted.contains(scale)));
            let mut axes = user.axes.clone();
            axes.iter_mut().for_each(|scales| scales.retain(|scale| !lost.contains(&scale)));
            // netCDF cannot open a file in which a dataset has scales for only some of its axes.
            if lost.iter().any(|scale| self.replaced[scale].0.old.id.is_some()) {
                self.warn(user, "all of its dimension scales are dropped: one of its dimensions is deleted");
                axes.clear();
            }
            changes.extend((!lost.is_empty()).then_some((address, axes)));
        }
        for (address, axes) in changes {
            self.set_axes(address, axes);
        }
    }
}
