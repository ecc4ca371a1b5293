//! Writes the headers of new objects, and works out what must change in those that the file already has.

use std::collections::BTreeMap;

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::format::change::Revision;
use crate::format::link::{Link, Target};
use crate::format::link_info::CreationOrder;
use crate::format::object_header::{Message, ObjectHeader, flag, kind};
use crate::format::superblock::NodeRanks;
use crate::format::symbol_table::SymbolTable;
use crate::format::{Container, Description, Edit, HeaderAddress, Space, attribute, group};
use crate::writer::tree::{Body, Member, Node, ROOT, Tree};

/// What is left to do once everything new is written.
#[derive(Default)]
pub(in crate::writer) struct Outcome {
    pub root: u64,
    /// The root's table, if it is a new old-style group.
    pub root_table: Option<SymbolTable>,
    pub revised: Vec<Revised>,
}

/// An object that has its header in the file already, and changes.
pub(in crate::writer) struct Revised {
    pub old: ObjectHeader,
    pub new: ObjectHeader,
    pub header_edits: Vec<Edit>,
    pub revision: Revision,
    /// Objects with the same number become visible together, even if the switch takes several writes.
    pub family: u64,
    /// Whether it gains or loses a member or a name.
    pub changes_links: bool,
    /// Which of the journal's overwrites routes the header.
    pub route: usize,
}

impl Revised {
    pub(super) fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.header_edits.iter().chain(&self.revision.edits)
    }
}

/// Members are usually written before their group, so that a header seldom needs its address reserved.
pub(in crate::writer) fn write_headers(tree: &mut Tree, space: &mut dyn Space, ranks: NodeRanks) -> Result<Outcome> {
    let addresses = tree.nodes.iter().map(|node| node.address).collect();
    let mut headers = Headers { space, ranks, addresses, outcome: Outcome::default() };
    for (number, node) in tree.nodes.iter_mut().enumerate().rev().filter(|(_, node)| !node.is_orphan()) {
        let written = match (&node.body, &tree.file) {
            (Body::Stored(_), Some(file)) => headers.revise(file, node),
            _ => headers.write_new(number, node),
        };
        written.map_err(|error| node.path.iter().fold(error, Error::in_object))?;
    }
    headers.outcome.root = headers.addresses[ROOT].get_or_reserve(headers.space)?;
    tree.nodes.iter_mut().zip(headers.addresses).for_each(|(node, address)| node.address = address);
    Ok(headers.outcome)
}

struct Headers<'a> {
    space: &'a mut dyn Space,
    ranks: NodeRanks,
    /// By node.
    addresses: Vec<HeaderAddress>,
    outcome: Outcome,
}

impl Headers<'_> {
    fn write_new(&mut self, number: usize, node: &Node) -> Result<()> {
        let sizes = self.space.sizes();
        let mut header = match &node.body {
            Body::Discarded | Body::Open(_) | Body::Stored(_) => return Ok(()),
            Body::Complete { description, unindexed } => {
                let mut description = Description::clone(description);
                if !unindexed.is_empty() {
                    description.write_index(self.space, self.ranks, unindexed)?;
                }
                ObjectHeader::ordered_if(node.orders_attributes, description.encode(sizes)?)
            }
            Body::Datatype(datatype) => ObjectHeader::ordered_if(
                node.orders_attributes,
                vec![Message::new(kind::DATATYPE, flag::CONSTANT, datatype.encode(sizes))],
            ),
            &Body::Group { is_ordered } => {
                let mut header = ObjectHeader::ordered_if(is_ordered, Vec::new());
                let mut order = CreationOrder { next: is_ordered.then_some(0), is_indexed: is_ordered };
                let links = self.links(node, &mut order)?.into_iter().filter_map(|(_, link)| link).collect();
                let table = group::store(self.space, self.ranks, &mut header, order, links)?;
                if number == ROOT {
                    self.outcome.root_table = table;
                }
                header
            }
        };
        header.link_count = node.link_count.unwrap_or(1);
        self.add_attributes(None, &mut header, node)?;
        self.addresses[number].write(self.space, &header)
    }

    fn revise(&mut self, file: &Container, node: &mut Node) -> Result<()> {
        let progress = node.progress.take();
        let Some(header) = node.header() else { return Ok(()) };
        let link_count = node.link_count.unwrap_or(header.link_count);
        let is_same = node.attributes.is_empty() && node.links.is_empty() && link_count == header.link_count;
        if is_same && !node.is_altered && progress.is_none() {
            return Ok(());
        }
        let old = if node.is_altered { ObjectHeader::read(file, header.address)? } else { header.clone() };
        let (mut new, mut revision) = (header.to_change()?, Revision::default());
        new.link_count = link_count;
        if let Some(progress) = progress {
            revision = progress.revision;
            let (stored, space) = (&Description::decode(file, &old)?, (&mut *self.space as _, self.ranks));
            progress.description.revise((file, stored), space, &progress.chunks, &mut new, &mut revision)?;
        }
        if !node.links.is_empty() {
            let mut order = CreationOrder::of_links(&new, file.sizes())?;
            let changes = self.links(node, &mut order)?;
            group::revise(file, (self.space, self.ranks), &mut new, order, changes, &mut revision)?;
        }
        self.add_attributes(Some((file, &mut revision)), &mut new, node)?;
        let (header_edits, family) = (old.edits_to(&new, file, self.space)?, node.family.unwrap_or(old.address));
        let changes_links = !node.links.is_empty() || new.link_count != old.link_count;
        self.outcome.revised.push(Revised { old, new, header_edits, revision, family, changes_links, route: 0 });
        Ok(())
    }

    /// The names that a group is given or loses, in the order in which that was asked for.
    fn links(&mut self, node: &Node, order: &mut CreationOrder) -> Result<Vec<(Bytes, Option<Link>)>> {
        let change = |(name, member): (&Bytes, &Option<Member>)| {
            let target = match member {
                Some(Member::Node(member)) => Target::Hard(self.addresses[*member].get_or_reserve(self.space)?),
                Some(Member::Link(target)) => target.clone(),
                None => return Ok((name.clone(), None)),
            };
            Ok((
                name.clone(),
                Some(Link { name: name.clone(), target, order: order.take(), is_utf8: !name.is_ascii() }),
            ))
        };
        in_order_given(&node.links).map(change).collect()
    }

    /// `stored` is given for a header that is in the file.
    fn add_attributes(
        &mut self,
        stored: Option<(&Container, &mut Revision)>,
        header: &mut ObjectHeader,
        node: &Node,
    ) -> Result<()> {
        if node.attributes.is_empty() {
            return Ok(());
        }
        let mut added = Vec::from_iter(in_order_given(&node.attributes).filter_map(|(_, new)| new.clone()));
        if let Some((file, revision)) = stored {
            let names = Vec::from_iter(node.attributes.keys());
            return attribute::revise((file, self.space), header, (&names, added), revision);
        }
        let mut order = attribute::creation_order(header, self.space.sizes())?;
        attribute::number(&mut order, &mut added);
        attribute::store(self.space, header, order, &added)
    }
}

fn in_order_given<T>(by_name: &BTreeMap<Bytes, (u64, T)>) -> impl Iterator<Item = (&Bytes, &T)> {
    let mut all = Vec::from_iter(by_name);
    all.sort_unstable_by_key(|(_, (given, _))| given);
    all.into_iter().map(|(name, (_, value))| (name, value))
}
