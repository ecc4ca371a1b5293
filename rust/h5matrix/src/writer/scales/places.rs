//! Where each object will be once the commit is made, and which datasets lose their place to others.

use std::collections::{HashMap, HashSet, VecDeque};

use bytes::Bytes;

use crate::error::Result;
use crate::format::text;
use crate::writer::tree::{ROOT, Tree};

/// The objects that a link leads to, by their nodes.
pub(super) struct Places {
    /// The nearest path to each, as its group and its name there.
    parents: HashMap<usize, (usize, Bytes)>,
    members: HashMap<(usize, Bytes), usize>,
}

impl Places {
    pub(super) fn of(tree: &mut Tree) -> Result<Self> {
        let mut places = Self { parents: HashMap::new(), members: HashMap::new() };
        let mut pending = VecDeque::from([ROOT]);
        while let Some(group) = pending.pop_front() {
            for (name, member) in tree.members(group)? {
                if !places.has(member) {
                    places.parents.insert(member, (group, name.clone()));
                    pending.push_back(member);
                }
                places.members.insert((group, name), member);
            }
        }
        Ok(places)
    }

    pub(super) fn has(&self, node: usize) -> bool {
        node == ROOT || self.parents.contains_key(&node)
    }

    pub(super) fn name(&self, node: usize) -> Option<&Bytes> {
        self.parents.get(&node).map(|(_, name)| name)
    }

    /// The groups above `node`, nearest first.
    fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        let parent = |node: &usize| self.parents.get(node).map(|(parent, _)| *parent);
        std::iter::successors(parent(&node), parent)
    }

    pub(super) fn path(&self, node: usize) -> String {
        let names = Vec::from_iter([node].into_iter().chain(self.ancestors(node)).filter_map(|node| self.name(node)));
        names.iter().rev().flat_map(|name| ["/".into(), text(name)]).collect()
    }

    /// How many groups up from `node`'s own the one that holds `other` is, if it is above it at all.
    pub(super) fn levels_up(&self, node: usize, other: usize) -> Option<usize> {
        let group = self.ancestors(other).next()?;
        self.ancestors(node).position(|ancestor| ancestor == group)
    }

    /// What is at the place of `displaced` now.
    pub(super) fn occupant(&self, displaced: &Displaced) -> Option<usize> {
        displaced
            .names
            .iter()
            .try_fold(displaced.group, |group, name| self.members.get(&(group, name.clone())).copied())
    }
}

/// An object at or below a name that was given to another.
pub(super) struct Displaced {
    pub node: usize,
    /// The group with that name, and the path from there.
    group: usize,
    names: Vec<Bytes>,
}

/// Finds those of the displaced objects for which `is_wanted` holds.
pub(super) fn displaced(tree: &mut Tree, is_wanted: impl Fn(&Tree, usize) -> bool) -> Result<Vec<Displaced>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for (group, name, member) in tree.displaced.clone() {
        let (mut pending, mut names) =
            (Vec::from_iter(tree.node_of(group, &member)?.map(|node| (0, name, node))), Vec::new());
        while let Some((depth, name, node)) = pending.pop() {
            if !seen.insert(node) {
                continue;
            }
            names.truncate(depth);
            names.push(name);
            if is_wanted(tree, node) {
                found.push(Displaced { node, group, names: names.clone() });
            }
            pending.extend(tree.members(node)?.into_iter().map(|(name, member)| (depth + 1, name, member)));
        }
    }
    Ok(found)
}
