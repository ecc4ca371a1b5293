//! What a writer has been asked to add and change, until the commit writes the headers.

mod attributes;
mod link_counts;
mod paths;
mod places;
mod promises;
mod savepoint;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use bytes::Bytes;

pub(super) use self::attributes::AttributesOf;
pub(super) use self::link_counts::committed_type;
pub(super) use self::paths::{IF_TAKEN, NO_NAME, New, names};
pub(super) use self::places::{Places, displaced};
use self::savepoint::Earlier;
use super::OpenDataset;
use super::commit::Existing;
use super::dataset::Progress;
use super::scales::Attachment;
use crate::error::{Result, ensure, error, unless_damaged};
use crate::format::attribute::{AttributeMessage, attributes};
use crate::format::chunk_index::Chunk;
use crate::format::dataspace::Dataspace;
use crate::format::datatype::{Datatype, TypeClass};
use crate::format::link::Target;
use crate::format::object_header::{ObjectHeader, kind};
use crate::format::{Container, Description, HeaderAddress, group};

pub(super) const ROOT: usize = 0;

/// Objects by number. The root is the first.
pub(super) struct Tree {
    pub nodes: Vec<Node>,
    /// The file, once it has headers to be read: from the start if it is added to, or else from the first copy on.
    pub file: Option<Arc<Container>>,
    /// The first address of what no commit has made visible yet.
    start: u64,
    pub by_address: HashMap<u64, usize>,
    /// How many links and attributes were given, which numbers them in the order of their creation.
    given: u64,
    /// What the names led to that were deleted, moved or given anew.
    unlinked: Vec<Member>,
    /// How many of those [`Tree::has_lost_names`] has told of.
    told_unlinked: usize,
    /// By group and name: what the object there has replaced, oldest first.
    displaced: BTreeMap<(usize, Bytes), Vec<Member>>,
    /// What has been changed since the first savepoint, while there is one.
    history: Option<Vec<Earlier>>,
    /// By path, without its first slash: the addresses of objects that references wait for.
    promises: BTreeMap<String, HeaderAddress>,
    /// The dimension scales that the commit attaches.
    pub attachments: Vec<Attachment>,
    /// Whether new objects track the order in which their links and attributes are created.
    pub tracks_order: bool,
    /// The number for the next netCDF dimension, once a walk through the file has found it.
    pub free_dimension_id: Option<i32>,
}

/// An object, and the links and attributes that it gains. They take the place of any with the same names.
pub(super) struct Node {
    pub body: Body,
    /// `None` removes a link or an attribute.
    pub links: BTreeMap<Bytes, (u64, Option<Member>)>,
    pub attributes: BTreeMap<Bytes, (u64, Option<AttributeMessage>)>,
    pub address: HeaderAddress,
    /// The hard links that it gains, besides the one with which it is made.
    pub gained_links: u32,
    /// How many it will have, once the commit has counted them, if it gains or loses any.
    pub link_count: Option<u32>,
    /// The rows and tiles that a stored dataset gains, once the commit has written them.
    pub progress: Option<Box<Progress>>,
    /// The address of the group with which it must become visible, since they form one matrix.
    pub family: Option<u64>,
    /// Whether a stored object's header differs from the one in the file.
    pub is_altered: bool,
    /// Whether a new dataset or committed type tracks the order in which its attributes are created.
    pub orders_attributes: bool,
    /// The path by which it was last changed, for errors.
    pub path: Option<String>,
}

pub(super) enum Body {
    /// A group tracks the order of creation if its parent does, since netCDF changes only files where all do.
    Group { is_ordered: bool },
    /// A dataset that may still be given elements.
    Open(Arc<OpenDataset>),
    /// A dataset whose elements are written, with the chunks that still need an index.
    Complete { description: Box<Description>, unindexed: Vec<Chunk> },
    /// A committed type.
    Datatype(Datatype),
    /// A new object that has lost its name.
    Discarded,
    /// An object that has its header in the file.
    Stored(ObjectHeader),
}

#[derive(Clone)]
pub(super) enum Member {
    Node(usize),
    Link(Target),
}

impl Node {
    fn new(body: Body) -> Self {
        let (links, attributes) = (BTreeMap::new(), BTreeMap::new());
        let address =
            if let Body::Stored(header) = &body { HeaderAddress::at(header.address) } else { HeaderAddress::default() };
        let (link_count, progress, family, path) = (None, None, None, None);
        Self {
            body,
            links,
            attributes,
            address,
            gained_links: 0,
            link_count,
            progress,
            family,
            is_altered: false,
            orders_attributes: false,
            path,
        }
    }

    /// Whether the commit has found that it loses its last link.
    pub(super) fn is_orphan(&self) -> bool {
        self.link_count == Some(0)
    }

    pub(super) fn header(&self) -> Option<&ObjectHeader> {
        match &self.body {
            Body::Stored(header) => Some(header),
            _ => None,
        }
    }

    pub(super) fn is_group(&self) -> bool {
        matches!(self.body, Body::Group { .. }) || self.header().is_some_and(group::is_group)
    }
}

impl Tree {
    /// For a new file.
    pub(super) fn new() -> Self {
        let root = Node::new(Body::Group { is_ordered: false });
        Self {
            nodes: vec![root],
            file: None,
            start: 0,
            by_address: HashMap::new(),
            given: 0,
            unlinked: Vec::new(),
            told_unlinked: 0,
            displaced: BTreeMap::new(),
            history: None,
            promises: BTreeMap::new(),
            attachments: Vec::new(),
            tracks_order: false,
            free_dimension_id: None,
        }
    }

    pub(super) fn of(existing: &Existing) -> Result<Self> {
        let (file, start) = (Some(Arc::clone(&existing.file)), existing.start());
        let mut tree = Self { nodes: Vec::new(), file, start, ..Self::new() };
        tree.load(existing.file.superblock.root)?;
        ensure!(tree.nodes[0].is_group(), Corrupt, "the root is not a group");
        Ok(tree)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.given == 0 && self.attachments.is_empty()
    }

    /// Whether a name was deleted, moved or given anew since this was last asked. What can still be taken back does not
    /// count yet.
    pub(super) fn has_lost_names(&mut self) -> bool {
        self.history.is_none() && std::mem::replace(&mut self.told_unlinked, self.unlinked.len()) != self.unlinked.len()
    }

    pub(super) fn file(&self) -> Result<&Container> {
        self.file.as_deref().ok_or_else(|| error!(NotFound, "the file holds no object yet"))
    }

    /// Whether readers may know the object with this header. They do not know a copy that this writer has just made.
    pub(super) fn is_committed(&self, header: &ObjectHeader) -> bool {
        header.address < self.start
    }

    /// The node of the object that the file has at `address`.
    pub(super) fn load(&mut self, address: u64) -> Result<usize> {
        if let Some(&node) = self.by_address.get(&address) {
            return Ok(node);
        }
        let header = ObjectHeader::read(self.file()?, address)?;
        self.by_address.insert(address, self.nodes.len());
        self.nodes.push(Node::new(Body::Stored(header)));
        Ok(self.nodes.len() - 1)
    }

    /// Makes the group at `address` the root of a new file. What the root was given so far stays.
    pub(super) fn adopt_root(&mut self, address: u64) -> Result<()> {
        let header = ObjectHeader::read(self.file()?, address)?;
        for link in group::links(self.file()?, &header)? {
            if let Some((_, Some(old))) = self.nodes[ROOT].links.remove(&link.name) {
                self.unlinked.push(old.clone());
                self.displaced.entry((ROOT, link.name)).or_default().push(old);
            }
        }
        for attribute in attributes(self.file()?, &header, None)? {
            self.nodes[ROOT].attributes.remove(&attribute.name);
        }
        self.by_address.insert(address, ROOT);
        self.nodes[ROOT].address = HeaderAddress::at(address);
        self.nodes[ROOT].body = Body::Stored(header);
        self.free_dimension_id = None;
        self.given += 1;
        Ok(())
    }

    /// The object that a member of a group is, unless that is a link by name or is damaged.
    pub(super) fn node_of(&mut self, member: &Member) -> Result<Option<usize>> {
        match member {
            Member::Node(node) => Ok(Some(*node)),
            Member::Link(Target::Hard(address)) => unless_damaged(self.load(*address).map(Some)),
            Member::Link(_) => Ok(None),
        }
    }

    /// The objects that `group` will have hard links to, as far as they can be read.
    pub(super) fn members(&mut self, group: usize) -> Result<Vec<(Bytes, usize)>> {
        let node = &self.nodes[group];
        let stored =
            node.header().map_or(Ok(Vec::new()), |header| unless_damaged(group::links(self.file()?, header)))?;
        let mut all = BTreeMap::from_iter(stored.into_iter().map(|link| (link.name, Some(Member::Link(link.target)))));
        all.extend(node.links.iter().map(|(name, (_, member))| (name.clone(), member.clone())));
        let load = |(name, member)| Ok(self.node_of(&member)?.map(|node| (name, node)));
        all.into_iter()
            .filter_map(|(name, member)| Some((name, member?)))
            .map(load)
            .filter_map(Result::transpose)
            .collect()
    }

    /// The objects that the members of `group` have replaced.
    pub(super) fn replaced_in(&mut self, group: usize) -> Result<Vec<(Bytes, usize)>> {
        let (range, mut found) = ((group, Bytes::new())..(group + 1, Bytes::new()), Vec::new());
        for ((_, name), members) in
            Vec::from_iter(self.displaced.range(range).map(|(at, all)| (at.clone(), all.clone())))
        {
            for member in &members {
                found.extend(self.node_of(member)?.map(|node| (name.clone(), node)));
            }
        }
        Ok(found)
    }

    /// The attributes that an object will have.
    pub(super) fn attributes(&self, node: usize) -> Result<Vec<AttributeMessage>> {
        let node = &self.nodes[node];
        let mut all = node.header().map_or(Ok(Vec::new()), |header| attributes(self.file()?, header, None))?;
        all.retain(|stored| !node.attributes.contains_key(&stored.name));
        all.extend(node.attributes.values().filter_map(|(_, given)| given.clone()));
        Ok(all)
    }

    pub(super) fn member(&self, node: usize, name: &[u8]) -> Result<Option<Member>> {
        let node = &self.nodes[node];
        match (node.links.get(name), node.header()) {
            (Some((_, member)), _) => Ok(member.clone()),
            (None, Some(header)) => Ok(group::find(self.file()?, header, name)?.map(|link| Member::Link(link.target))),
            (None, None) => Ok(None),
        }
    }

    /// Gives a name in `group` to `member`, in place of whatever has it.
    pub(super) fn link(&mut self, group: usize, name: Bytes, member: Member) -> Result<()> {
        self.change_link(group, name, Some(member))
    }

    fn change_link(&mut self, group: usize, name: Bytes, member: Option<Member>) -> Result<()> {
        self.remember_displaced(group, &name);
        if let Some(old) = self.member(group, &name)? {
            self.unlinked.push(old.clone());
            self.displaced.entry((group, name.clone())).or_default().push(old);
        }
        if member.is_none() {
            self.displaced.remove(&(group, name.clone()));
        }
        self.given += 1;
        let entry = self.nodes[group].links.insert(name.clone(), (self.given, member));
        self.remember(Earlier::Link { group, name, entry });
        Ok(())
    }

    pub(super) fn set_attribute(&mut self, node: usize, attribute: AttributeMessage) {
        self.change_attribute(node, attribute.name.clone(), Some(attribute));
    }

    pub(super) fn change_attribute(&mut self, node: usize, name: Bytes, attribute: Option<AttributeMessage>) {
        self.given += 1;
        let entry = self.nodes[node].attributes.insert(name.clone(), (self.given, attribute));
        self.remember(Earlier::Attribute { node, name, entry });
    }

    /// Has the commit attach the scale `new` wherever it was to attach `old`.
    pub(super) fn pass_on_attachments(&mut self, old: usize, new: usize) {
        for attachment in 0..self.attachments.len() {
            if self.attachments[attachment].scale == old {
                self.remember(Earlier::AttachedScale { attachment, scale: old });
                self.attachments[attachment].scale = new;
            }
        }
    }

    /// Gives a stored object another header.
    pub(super) fn alter(&mut self, node: usize, new: ObjectHeader) {
        if let Node { body: Body::Stored(header), is_altered, .. } = &mut self.nodes[node] {
            (*header, *is_altered) = (new, true);
        }
    }

    /// Whether a stored object is a dataset of records.
    pub(super) fn holds_records(&self, node: usize) -> bool {
        let description =
            self.nodes[node].header().and_then(|header| Description::decode(self.file.as_ref()?, header).ok());
        description.is_some_and(|description| matches!(description.datatype.type_class(), TypeClass::Compound(_)))
    }

    /// The shape of a dataset that is complete. Any other object has none, and neither has one that is damaged.
    pub(super) fn dataspace(&self, node: usize) -> Option<Dataspace> {
        if let Some(progress) = &self.nodes[node].progress {
            return Some(progress.description.space.clone());
        }
        match &self.nodes[node].body {
            Body::Complete { description, .. } => Some(description.space.clone()),
            Body::Stored(header) => {
                let file = self.file.as_ref()?;
                header
                    .decode(file, kind::DATASPACE, "dataspace message", |cursor| {
                        Dataspace::decode(cursor, &file.limits)
                    })
                    .ok()?
            }
            Body::Group { .. } | Body::Open(_) | Body::Datatype(_) | Body::Discarded => None,
        }
    }
}
