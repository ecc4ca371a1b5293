//! Follows paths through the tree, and adds objects at them.

use std::collections::HashSet;

use bytes::Bytes;

use super::{Body, Member, Node, Tree};
use crate::error::{Result, bail, ensure, error};
use crate::format::link::Target;
use crate::format::link_info::CreationOrder;
use crate::format::text;

/// More soft links than this for one name are taken for a cycle.
const MOST_LINKS: usize = 64;

/// These hold for Rust, Java and the command alike.
pub(in crate::writer) const IF_TAKEN: &str = "choose another, or set the option `replace` to overwrite what has it";
pub(in crate::writer) const NO_NAME: &str = "the path has no name; end it with one for the new object, as in /data";

/// What a path can be given.
pub(in crate::writer) enum New {
    Group,
    Object(Body),
    Link(Target),
    /// One more name for an object.
    HardLink(usize),
}

pub(in crate::writer) fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty() && *name != ".").collect()
}

impl Tree {
    /// The object that `name` leads to, through any soft links, or `None` if the name is free.
    pub(in crate::writer) fn follow(&mut self, node: usize, name: &str) -> Result<Option<usize>> {
        self.follow_noting(node, name, &mut Vec::new())
    }

    /// As [`Tree::follow`], and keeps `above` the groups from the root down that hold the object.
    fn follow_noting(&mut self, mut node: usize, name: &str, above: &mut Vec<usize>) -> Result<Option<usize>> {
        let (mut pending, mut links_taken) = (vec![Bytes::from(name.to_owned())], 0);
        while let Some(next) = pending.pop() {
            match self.member(node, &next)? {
                None if links_taken == 0 => return Ok(None),
                None => bail!(NotFound, "the soft link {name:?} leads to {:?}, which does not exist", text(&next)),
                Some(Member::Node(member)) => above.push(std::mem::replace(&mut node, member)),
                Some(Member::Link(Target::Hard(address))) => {
                    above.push(std::mem::replace(&mut node, self.load(address)?))
                }
                Some(Member::Link(Target::Soft(path))) => {
                    links_taken += 1;
                    ensure!(links_taken <= MOST_LINKS, NotFound, "more than {MOST_LINKS} links in a row (a cycle?)");
                    let names = path.rsplit(|&byte| byte == b'/').filter(|name| !name.is_empty() && name != b".");
                    pending.extend(names.map(|name| path.slice_ref(name)));
                    if path.starts_with(b"/") {
                        (node, *above) = (0, Vec::new());
                    }
                }
                Some(Member::Link(_)) => {
                    bail!(Unsupported, "{:?} is a link out of this file, which a writer does not follow", text(&next))
                }
            }
        }
        Ok(Some(node))
    }

    /// The last object on the way to `names` that exists, and how many names lead to it.
    fn descend(&mut self, names: &[&str]) -> Result<(usize, usize)> {
        let mut node = 0;
        for (depth, name) in names.iter().enumerate() {
            let Some(member) = self.follow(node, name)? else { return Ok((node, depth)) };
            node = member;
        }
        Ok((node, names.len()))
    }

    /// The groups that exist from the root down to the one that holds the last name of `path`, and whether that is
    /// among them.
    pub(in crate::writer) fn groups_above(&mut self, path: &str) -> Result<(Vec<usize>, bool)> {
        let (names, mut groups, mut node, mut is_complete) = (names(path), Vec::new(), 0, true);
        for name in &names[..names.len().saturating_sub(1)] {
            let Some(next) = self.follow_noting(node, name, &mut groups)? else {
                is_complete = false;
                break;
            };
            node = next;
        }
        groups.push(node);
        Ok((groups, is_complete))
    }

    /// The node of the object at `path`, if there is one.
    pub(in crate::writer) fn lookup(&mut self, path: &str) -> Result<Option<usize>> {
        let names = names(path);
        self.descend(&names).map(|(node, depth)| (depth == names.len()).then_some(node))
    }

    /// The object that the name `path` was first given to, which may since have been replaced.
    pub(in crate::writer) fn first_at(&mut self, path: &str) -> Result<Option<usize>> {
        let (group, missing) = self.vacancy(path, true)?;
        let [name] = missing[..] else { return Ok(None) };
        let first = self.displaced.get(&(group, name.to_owned().into())).and_then(|members| members.first());
        match first.map_or_else(|| self.member(group, name.as_bytes()), |member| Ok(Some(member.clone())))? {
            Some(member) => self.node_of(&member),
            None => Ok(None),
        }
    }

    pub(in crate::writer) fn has_group(&mut self, path: &str) -> bool {
        self.lookup(path).is_ok_and(|node| node.is_some_and(|node| self.nodes[node].is_group()))
    }

    /// Refuses a path that cannot take a new object. Gives its last group that exists, and the names after that.
    pub(in crate::writer) fn vacancy<'p>(&mut self, path: &'p str, replace: bool) -> Result<(usize, Vec<&'p str>)> {
        ensure!(!path.contains('\0'), InvalidArgument, "a name cannot hold a zero byte");
        let names = names(path);
        ensure!(!names.is_empty(), InvalidArgument, "{NO_NAME}");
        let (node, depth) = self.descend(&names[..names.len() - 1])?;
        ensure!(self.nodes[node].is_group(), AlreadyExists, "/{} is not a group", names[..depth].join("/"));
        ensure!(
            replace || self.member(node, names[depth].as_bytes())?.is_none(),
            AlreadyExists,
            "the name is taken; {IF_TAKEN}"
        );
        Ok((node, names[depth..].to_vec()))
    }

    /// Adds an object or a link, and the groups above it that are missing.
    pub(in crate::writer) fn insert(&mut self, path: &str, replace: bool, new: New) -> Result<()> {
        let (mut parent, missing) = self.vacancy(path, replace)?;
        let is_ordered = match &self.nodes[parent].body {
            Body::Stored(header) => CreationOrder::of_links(header, self.file()?.sizes())?.next.is_some(),
            body => matches!(body, Body::Group { is_ordered: true }),
        } || self.tracks_order;
        let names = names(path);
        self.nodes[parent].path = Some(format!("/{}", names[..names.len() - missing.len()].join("/")));
        let groups = std::iter::repeat_with(|| New::Group).take(missing.len() - 1);
        for (depth, new) in (names.len() - missing.len()..).zip(groups.chain([new])) {
            let (number, mut member) = (self.nodes.len(), Member::Node(self.nodes.len()));
            match new {
                New::Group => self.nodes.push(Node::new(Body::Group { is_ordered })),
                New::Object(body) => self.nodes.push(Node::new(body)),
                New::Link(target) => member = Member::Link(target),
                New::HardLink(node) => member = self.link_to(node),
            }
            if number < self.nodes.len() {
                self.nodes[number].address = self.take_promise(&names[..=depth]);
                self.nodes[number].orders_attributes = self.tracks_order;
            }
            self.link(parent, names[depth].to_owned().into(), member)?;
            parent = number;
        }
        Ok(())
    }

    /// The group that has the last name of `path`, that name, and what it leads to. A link there is not followed.
    pub(in crate::writer) fn link_at(&mut self, path: &str) -> Result<(usize, Bytes, Member)> {
        let names = names(path);
        let (name, above) = names
            .split_last()
            .ok_or_else(|| error!(InvalidArgument, "the root cannot be deleted or moved; name an object in it"))?;
        let (group, depth) = self.descend(above)?;
        let member = if depth == above.len() { self.member(group, name.as_bytes())? } else { None };
        let member = member.ok_or_else(|| error!(NotFound, "no such object"))?;
        self.nodes[group].path = Some(format!("/{}", above.join("/")));
        Ok((group, Bytes::copy_from_slice(name.as_bytes()), member))
    }

    pub(in crate::writer) fn delete(&mut self, path: &str) -> Result<()> {
        let (group, name, _) = self.link_at(path)?;
        self.free_dimension_id = None;
        self.change_link(group, name, None)
    }

    /// Gives the link at `path` another name, and makes the groups above that.
    pub(in crate::writer) fn rename(&mut self, path: &str, new_path: &str, replace: bool) -> Result<()> {
        let (group, name, member) = self.link_at(path)?;
        let at_new_path = |error: crate::Error| error.within(format_args!("moving it to {new_path}"));
        let (new_group, missing) = self.vacancy(new_path, true).map_err(at_new_path)?;
        if new_group == group && missing.len() == 1 && missing[0].as_bytes() == name {
            return Ok(());
        }
        let new = match member {
            Member::Node(node) => New::HardLink(node),
            Member::Link(Target::Hard(address)) => New::HardLink(self.load(address)?),
            Member::Link(target) => {
                let is_harmful = replace && self.leads_to(path, new_path)?;
                ensure!(!is_harmful, InvalidArgument, "it is a link to {new_path}, which it would destroy");
                New::Link(target)
            }
        };
        let new_names = names(new_path);
        if let New::HardLink(node) = new {
            ensure!(!self.holds(node, new_group, &new_names)?, InvalidArgument, "it cannot be moved into itself");
        }
        self.insert(new_path, replace, new).map_err(at_new_path)?;
        // An object that has replaced another stays its successor.
        self.remember_displaced(group, &name);
        if let Some(replaced) = self.displaced.remove(&(group, name.clone()))
            && let Ok((new_group, new_name, _)) = self.link_at(new_path)
        {
            self.remember_displaced(new_group, &new_name);
            self.displaced.entry((new_group, new_name)).or_default().extend(replaced);
        }
        self.change_link(group, name, None)
    }

    /// Whether `link` leads to the object that has the name `path`.
    fn leads_to(&mut self, link: &str, path: &str) -> Result<bool> {
        let (Ok(Some(target)), Ok((_, _, member))) = (self.lookup(link), self.link_at(path)) else { return Ok(false) };
        Ok(self.node_of(&member)? == Some(target))
    }

    /// Whether `group`, which is the last that exists on the way to `names`, lies in `node` or is that.
    fn holds(&mut self, node: usize, group: usize, names: &[&str]) -> Result<bool> {
        if node == group || !self.nodes[node].is_group() {
            return Ok(node == group);
        }
        // A soft link can lead into the middle of `node`, so then all of that is searched.
        let (mut current, mut has_soft_link) = (0, false);
        for name in &names[..names.len() - 1] {
            has_soft_link |= matches!(self.member(current, name.as_bytes())?, Some(Member::Link(Target::Soft(_))));
            match self.follow(current, name)? {
                Some(next) if next == node => return Ok(true),
                Some(next) => current = next,
                None => break,
            }
        }
        let (mut pending, mut seen) = (Vec::from_iter(has_soft_link.then_some(node)), HashSet::new());
        while let Some(next) = pending.pop() {
            pending.extend(self.members(next)?.into_iter().map(|(_, member)| member).filter(|&new| seen.insert(new)));
        }
        Ok(seen.contains(&group))
    }

    /// The node of the object at `path`, which is going to be changed.
    pub(in crate::writer) fn find(&mut self, path: &str) -> Result<usize> {
        let node = self.lookup(path)?.ok_or_else(|| error!(NotFound, "no such object"))?;
        self.nodes[node].path = Some(path.into());
        Ok(node)
    }
}
