//! What counts as a link to an object, and what becomes of the counts when names are given, replaced and deleted.

use super::{Body, Earlier, Member, Node, ROOT, Tree};
use crate::error::{Result, unless_damaged};
use crate::format::attribute::{self, AttributeMessage};
use crate::format::object_header::{Message, kind};
use crate::format::{Container, shared_message};

/// The committed type that a datatype message points to, which counts each user as a link.
pub(in crate::writer) fn committed_type(file: &Container, datatype: &Message) -> Result<Option<u64>> {
    Ok(shared_message::resolve(file, datatype)?.owner)
}

/// The type that loses a user with this attribute. A shared attribute counts once for all who share it.
fn released_by(file: &Container, attribute: &AttributeMessage) -> Option<u64> {
    committed_type(file, &attribute.datatype).ok().flatten().filter(|_| !attribute.stored.is_shared())
}

impl Node {
    fn counted_links(&self) -> u32 {
        // If a damaged count of zero were believed, an object that is moved would seem to lose its last link.
        let at_first = self.header().map_or(1, |header| header.link_count.max(1));
        self.link_count.unwrap_or(at_first.saturating_add(self.gained_links))
    }
}

impl Tree {
    /// Works out the link count of each object that gains or loses any, and discards the new objects that are left with
    /// none. A stored object that loses all is left as it is, for references and for readers that still have it open.
    pub(in crate::writer) fn count_links(&mut self) -> Result<()> {
        let mut pending = Vec::new();
        for member in self.unlinked.clone() {
            pending.extend(self.node_of(&member)?);
        }
        for number in 0..self.nodes.len() {
            let node = &mut self.nodes[number];
            node.link_count = (node.gained_links > 0).then(|| node.counted_links());
            if let (Some(file), Some(header)) = (&self.file, self.nodes[number].header()) {
                let given = Vec::from_iter(self.nodes[number].attributes.keys());
                let replaced = if given.is_empty() { Vec::new() } else { attribute::named(file, header, &given)? };
                let types = Vec::from_iter(replaced.iter().filter_map(|old| released_by(file, old)));
                self.load_all(types, &mut pending)?;
            }
        }
        while let Some(number) = pending.pop() {
            let count = self.nodes[number].counted_links();
            // A new object has an address only if a reference leads to it, so it must be written even without a name.
            let is_referred_to = self.nodes[number].header().is_none() && self.nodes[number].address.get().is_some();
            if count == 0 || count == 1 && (number == ROOT || is_referred_to) {
                continue;
            }
            self.nodes[number].link_count = Some(count - 1);
            if count == 1 {
                pending.extend(self.members(number)?.into_iter().map(|(_, member)| member));
                self.load_all(self.types_used_by(number), &mut pending)?;
            }
        }
        for node in self.nodes.iter_mut().filter(|node| node.is_orphan() && node.header().is_none()) {
            if let Body::Open(dataset) = &node.body {
                dataset.close();
            }
            *node = Node::new(Body::Discarded);
        }
        Ok(())
    }

    /// A damaged object can be replaced too. What it linked to keeps too high a count, which loses nothing.
    fn load_all(&mut self, addresses: Vec<u64>, nodes: &mut Vec<usize>) -> Result<()> {
        for address in addresses {
            nodes.extend(unless_damaged(self.load(address).map(Some))?);
        }
        Ok(())
    }

    fn types_used_by(&self, node: usize) -> Vec<u64> {
        let (Some(file), Some(header)) = (&self.file, self.nodes[node].header()) else { return Vec::new() };
        let own = header.find(kind::DATATYPE).and_then(|datatype| committed_type(file, datatype).ok().flatten());
        let attributes = self.attributes(node).unwrap_or_default();
        attributes.iter().filter_map(|attribute| released_by(file, attribute)).chain(own).collect()
    }

    /// The member for one more hard link to `node`.
    pub(super) fn link_to(&mut self, node: usize) -> Member {
        self.remember(Earlier::GainedLinks { node, count: self.nodes[node].gained_links });
        self.nodes[node].gained_links = self.nodes[node].gained_links.saturating_add(1);
        Member::Node(node)
    }
}
