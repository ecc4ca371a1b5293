//! Where each object will be once the commit is made, and which datasets lose their place to others.

use std::collections::{HashMap, HashSet, VecDeque};

use bytes::Bytes;

use super::{ROOT, Tree};
use crate::error::Result;
use crate::format::text;

/// The objects that a link leads to, by their nodes.
pub(in crate::writer) struct Places {
    /// The nearest path to each, as its group and its name there.
    parents: HashMap<usize, (usize, Bytes)>,
    members: HashMap<(usize, Bytes), usize>,
}

impl Places {
    pub(in crate::writer) fn of(tree: &mut Tree) -> Result<Self> {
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

    pub(in crate::writer) fn has(&self, node: usize) -> bool {
        node == ROOT || self.parents.contains_key(&node)
    }

    pub(in crate::writer) fn name(&self, node: usize) -> Option<&Bytes> {
        self.parents.get(&node).map(|(_, name)| name)
    }

    pub(in crate::writer) fn member(&self, group: usize, name: &Bytes) -> Option<usize> {
        self.members.get(&(group, name.clone())).copied()
    }

    /// The groups above `node`, nearest first.
    pub(in crate::writer) fn ancestors(&self, node: usize) -> impl Iterator<Item = usize> {
        let parent = |node: &usize| self.parents.get(node).map(|(parent, _)| *parent);
        std::iter::successors(parent(&node), parent)
    }

    pub(in crate::writer) fn path(&self, node: usize) -> String {
        let names = Vec::from_iter([node].into_iter().chain(self.ancestors(node)).filter_map(|node| self.name(node)));
        names.iter().rev().flat_map(|name| ["/".into(), text(name)]).collect()
    }

    /// How many groups up from `node`'s own the one that holds `other` is, if it is above it at all.
    pub(in crate::writer) fn levels_up(&self, node: usize, other: usize) -> Option<usize> {
        let group = self.ancestors(other).next()?;
        self.ancestors(node).position(|ancestor| ancestor == group)
    }

    /// What is at the place of `displaced` now.
    pub(in crate::writer) fn occupant(&self, displaced: &Displaced) -> Option<usize> {
        displaced.names.iter().try_fold(displaced.group, |group, name| self.member(group, name))
    }
}

/// An object at or below a name that was given to another.
pub(in crate::writer) struct Displaced {
    pub node: usize,
    /// The group with that name, and the path from there.
    group: usize,
    names: Vec<Bytes>,
}

/// Finds those of the displaced objects for which `is_wanted` holds.
pub(in crate::writer) fn displaced(
    tree: &mut Tree,
    is_wanted: impl Fn(&Tree, usize) -> bool,
) -> Result<Vec<Displaced>> {
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let each = |((group, name), members): ((usize, Bytes), Vec<_>)| {
        members.into_iter().map(move |member| (group, name.clone(), member))
    };
    for (group, name, member) in tree.displaced.clone().into_iter().flat_map(each) {
        let (mut pending, mut names) = (Vec::from_iter(tree.node_of(&member)?.map(|node| (0, name, node))), Vec::new());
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
