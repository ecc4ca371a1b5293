//! What counts as a link to an object, and what becomes of the counts when names are replaced.

use std::collections::{BTreeMap, HashMap};

use crate::error::Result;
use crate::format::attribute::{AttributeMessage, attributes};
use crate::format::object_header::{Message, ObjectHeader, kind};
use crate::format::{Container, group, shared_message};
use crate::writer::tree::{Node, Tree};

/// The committed type that a datatype message points to, which counts each user as a link.
pub(in crate::writer) fn committed_type(file: &Container, datatype: &Message) -> Result<Option<u64>> {
    Ok(shared_message::resolve(file, datatype)?.owner)
}

/// The type that loses a user with this attribute. A shared attribute counts once for all who share it.
fn released_by(file: &Container, attribute: &AttributeMessage) -> Option<u64> {
    committed_type(file, &attribute.datatype).ok().flatten().filter(|_| !attribute.stored.is_shared())
}

/// The objects that lose a link to the names that `node` is given anew.
fn replaced(file: &Container, header: &ObjectHeader, node: &Node) -> Result<Vec<u64>> {
    let mut lost = Vec::new();
    for name in node.links.keys() {
        lost.extend(group::find(file, header, name)?.and_then(|link| link.target.address()));
    }
    if !node.attributes.is_empty() {
        let old = attributes(file, header, None)?;
        let replaced = old.iter().filter(|old| node.attributes.contains_key(&old.name));
        lost.extend(replaced.filter_map(|old| released_by(file, old)));
    }
    Ok(lost)
}

/// The objects that lose a link when this one loses its last, other than those that `node` has replaced already.
fn orphaned(file: &Container, header: &ObjectHeader, node: Option<&Node>) -> Result<Vec<u64>> {
    let (mut links, mut attributes) = (group::links(file, header)?, attributes(file, header, None)?);
    if let Some(node) = node {
        links.retain(|link| !node.links.contains_key(&link.name));
        attributes.retain(|attribute| !node.attributes.contains_key(&attribute.name));
    }
    let datatype = header.find(kind::DATATYPE).map(|datatype| committed_type(file, datatype)).transpose()?.flatten();
    let members = links.iter().filter_map(|link| link.target.address());
    Ok(members.chain(attributes.iter().filter_map(|attribute| released_by(file, attribute))).chain(datatype).collect())
}

/// The new counts, by node, of the objects that gain links or lose some of theirs. One that loses all is left as it is,
/// for readers that still have it open.
pub(super) fn after_unlinking(tree: &mut Tree) -> Result<HashMap<usize, u32>> {
    let Some(file) = &tree.file else { return Ok(HashMap::new()) };
    let mut pending = Vec::new();
    for (node, header) in tree.nodes.iter().filter_map(|node| Some((node, node.header()?))) {
        pending.extend(replaced(file, header, node)?);
    }
    let gaining = tree.nodes.iter().filter(|node| node.gained_links > 0);
    let mut counts = BTreeMap::from_iter(gaining.filter_map(|node| {
        node.header().map(|header| (header.address, header.link_count.saturating_add(node.gained_links)))
    }));
    while let Some(address) = pending.pop() {
        // A damaged object can be replaced too. What it linked to keeps too high a count, which loses nothing.
        let Ok(header) = ObjectHeader::read(file, address) else { continue };
        let count = counts.entry(address).or_insert(header.link_count);
        if *count == 1 && address == file.superblock.root {
            continue;
        }
        if *count == 1 {
            let node = tree.by_address.get(&address).map(|&node| &tree.nodes[node]);
            pending.extend(orphaned(file, &header, node).unwrap_or_default());
        }
        *count = count.saturating_sub(1);
    }
    let survivors = counts.into_iter().filter(|&(_, count)| count > 0);
    survivors.map(|(address, count)| Ok((tree.load(address, None)?, count))).collect()
}
