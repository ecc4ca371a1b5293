//! Writes the headers of new objects, and works out what must change in those that the file already has.

use std::collections::{BTreeMap, HashSet};

use bytes::Bytes;

use super::link_counts;
use crate::error::{Result, ensure};
use crate::format::link::{Link, Target};
use crate::format::link_info::{self, CreationOrder};
use crate::format::object_header::{ObjectHeader, kind};
use crate::format::superblock::NodeRanks;
use crate::format::symbol_table::SymbolTable;
use crate::format::{Container, Description, Edit, HeaderAddress, Space, attribute, group};
use crate::writer::tree::{Body, Member, Node, ROOT, Tree};

/// What is left to do once everything new is written.
#[derive(Default)]
pub(in crate::writer) struct Outcome {
    pub root: u64,
    /// The root's table, if it got a new one.
    pub root_table: Option<SymbolTable>,
    /// For each stored object that changes, the one write that changes it.
    pub switches: Vec<Edit>,
    /// The writes that make other groups forget their copies of the tables that change.
    pub stale_copies: Vec<Edit>,
}

/// Members are written before their group, so that a header seldom needs its address reserved.
pub(in crate::writer) fn write_headers(tree: &mut Tree, space: &mut dyn Space, ranks: NodeRanks) -> Result<Outcome> {
    let link_counts = link_counts::after_unlinking(tree)?;
    let (mut outcome, mut addresses) = (Outcome::default(), Vec::from_iter(tree.nodes.iter().map(|node| node.address)));
    let mut retabled = Vec::new();
    let mut write_node = |number: usize, node: &Node| {
        let link_count = link_counts.get(&number);
        let has_only_links = node.attributes.is_empty() && link_count.is_none() && !node.is_altered;
        let mut header = match &node.body {
            Body::Discarded | Body::Open(_) => return Ok(()),
            Body::Stored { .. } if has_only_links && node.links.is_empty() => return Ok(()),
            Body::Stored { header, .. } => header.to_change()?,
            Body::Complete { description, unindexed } => {
                let mut description = Description::clone(description);
                if !unindexed.is_empty() {
                    description.write_index(space, ranks, unindexed)?;
                }
                ObjectHeader::new(description.encode(space.sizes())?)
            }
            Body::Group { is_ordered: false } => ObjectHeader::new(Vec::new()),
            Body::Group { is_ordered: true } => ObjectHeader::tracking_order(),
        };
        header.link_count = link_count.copied().unwrap_or(header.link_count);
        let file = node.header().and(tree.file.as_ref());
        let table = add_links(space, ranks, file, &mut header, node, &mut addresses)?;
        add_attributes(space, file, &mut header, node)?;
        if number == ROOT {
            outcome.root_table = table;
        }
        let Some(old) = node.header() else { return addresses[number].write(space, &header) };
        retabled.extend((!node.links.is_empty() && old.find(kind::SYMBOL_TABLE).is_some()).then_some(number));
        switch(space, old, &header, table.filter(|_| has_only_links)).map(|edit| outcome.switches.push(edit))
    };
    for (number, node) in tree.nodes.iter().enumerate().rev() {
        write_node(number, node).map_err(|error| node.path.iter().fold(error, crate::Error::in_object))?;
    }
    outcome.root = addresses[ROOT].get_or_reserve(space)?;
    if let Some(file) = &tree.file {
        let changed = retabled.into_iter().filter_map(|number| match &tree.nodes[number].body {
            // The groups that we write keep no copies.
            Body::Stored { header, parent } if file.superblock.base + header.address < file.superblock.end => {
                Some((header, *parent))
            }
            _ => None,
        });
        outcome.stale_copies = stale_copies(file, &changed.collect::<Vec<_>>())?;
    }
    Ok(outcome)
}

/// The write that turns the `old` header into the `new`. `table` is given if nothing else differs between them.
fn switch(space: &mut dyn Space, old: &ObjectHeader, new: &ObjectHeader, table: Option<SymbolTable>) -> Result<Edit> {
    if let (1, Some(table), Some(message)) = (old.version, table, old.find(kind::SYMBOL_TABLE))
        && !message.is_shared()
    {
        return Ok(Edit { address: message.address, bytes: table.encode(space.sizes()) });
    }
    let bytes = new.write_continued(space)?;
    let fits = bytes.len() as u64 <= old.first_length;
    ensure!(fits, Unsupported, "the object header at byte {} is too short to be continued", old.address);
    Ok(Edit { address: old.address, bytes })
}

fn in_order_given<T>(by_name: &BTreeMap<Bytes, (u64, T)>) -> impl Iterator<Item = (&Bytes, &T)> {
    let mut all = Vec::from_iter(by_name);
    all.sort_unstable_by_key(|(_, (given, _))| given);
    all.into_iter().map(|(name, (_, value))| (name, value))
}

/// `file` is given for a header that is stored in it. Gives the new table of an old-style group.
fn add_links(
    space: &mut dyn Space,
    ranks: NodeRanks,
    file: Option<&Container>,
    header: &mut ObjectHeader,
    node: &Node,
    addresses: &mut [HeaderAddress],
) -> Result<Option<SymbolTable>> {
    let mut order = match node.body {
        Body::Group { is_ordered } => CreationOrder { next: is_ordered.then_some(0), is_indexed: is_ordered },
        _ if node.links.is_empty() => return Ok(None),
        _ => CreationOrder::of_links(header, space.sizes())?,
    };
    let mut links = file.map_or(Ok(Vec::new()), |file| group::links(file, header))?;
    links.retain(|link| !node.links.contains_key(&link.name));
    for (name, member) in in_order_given(&node.links) {
        let target = match member {
            Member::Node(member) => Target::Hard(addresses[*member].get_or_reserve(space)?),
            Member::Link(target) => target.clone(),
        };
        links.push(Link { name: name.clone(), target, order: order.take(), is_utf8: !name.is_ascii() });
    }
    if order.next.is_some() || header.find(kind::LINK_INFO).is_some() || !links.iter().all(Link::fits_symbol_table) {
        return link_info::store(space, header, order, &links).map(|()| None);
    }
    links.sort_by(|a, b| a.name.cmp(&b.name));
    SymbolTable::store(space, header, ranks, &links).map(Some)
}

fn add_attributes(
    space: &mut dyn Space,
    file: Option<&Container>,
    header: &mut ObjectHeader,
    node: &Node,
) -> Result<()> {
    if node.attributes.is_empty() {
        return Ok(());
    }
    let (mut order, mut all) = (attribute::creation_order(header, space.sizes())?, Vec::new());
    if let Some(file) = file {
        let old = attribute::attributes(file, header, None)?.into_iter();
        all.extend(old.filter(|old| !node.attributes.contains_key(&old.name)).map(|old| old.without_padding(file)));
    }
    for mut new in in_order_given(&node.attributes).filter_map(|(_, new)| new.clone()) {
        new.stored.order = order.take().unwrap_or(0) as u16;
        all.push(new);
    }
    attribute::store(space, header, order, &all)
}

/// An old-style group may keep a copy of each member's table. `changed` has the groups whose tables change, each
/// with the parent through which it was reached. Only where one has other parents is the whole file searched.
fn stale_copies(file: &Container, changed: &[(&ObjectHeader, Option<u64>)]) -> Result<Vec<Edit>> {
    let groups: HashSet<_> = changed.iter().map(|(header, _)| header.address).collect();
    let mut seen: HashSet<_> = changed.iter().filter_map(|(_, parent)| *parent).collect();
    let searches = changed.iter().any(|(header, _)| header.link_count > 1);
    seen.extend(searches.then_some(file.superblock.root));
    let (mut pending, mut edits) = (Vec::from_iter(seen.iter().copied()), Vec::new());
    while let Some(address) = pending.pop() {
        let mut search = || {
            let header = ObjectHeader::read(file, address)?;
            if let Some(table) = group::symbol_table(file, &header)? {
                edits.extend(table.forget_copies(file, &groups)?);
            }
            if searches {
                let members = group::links(file, &header)?.into_iter().filter_map(|link| link.target.address());
                pending.extend(members.filter(|&member| seen.insert(member)));
            }
            Ok::<_, crate::Error>(())
        };
        // No reader gets a copy out of a group that is damaged.
        search().or_else(|error| if error.kind() == crate::error::ErrorKind::Io { Err(error) } else { Ok(()) })?;
    }
    Ok(edits)
}
