//! What a writer has been asked to add and change, until the commit writes the headers.

use std::collections::{BTreeMap, HashMap};

use bytes::Bytes;

use crate::error::{ErrorKind, Result, bail, ensure, error};
use crate::format::attribute::{AttributeMessage, attributes};
use crate::format::dataspace::Dataspace;
use crate::format::link::Target;
use crate::format::link_info::CreationOrder;
use crate::format::object_header::{Message, ObjectHeader, kind};
use crate::format::{Container, Space, group, text};
use crate::pipeline::Output;

/// More soft links than this for one name are taken for a cycle.
const MOST_LINKS: usize = 64;
pub(super) const ROOT: usize = 0;

/// Objects by number. The root is the first, and a new object comes after its group, so no walk needs recursion.
pub(super) struct Tree<D> {
    pub nodes: Vec<Node<D>>,
    /// The file, once it has headers to be read: from the start if it is added to, or else from the first copy on.
    pub file: Option<Container>,
    pub by_address: HashMap<u64, usize>,
    /// How many links and attributes were given, which numbers them in the order of their creation.
    given: u64,
    /// What names led to before they were given anew, each with its group.
    pub displaced: Vec<(usize, Bytes, Member)>,
}

/// A new dataset, as far as the tree needs to know it.
pub(super) trait Shaped {
    fn dataspace(&self) -> Option<Dataspace>;
}

/// An object, and the links and attributes that it gains. They take the place of any with the same names.
pub(super) struct Node<D> {
    pub body: Body<D>,
    pub links: BTreeMap<Bytes, (u64, Member)>,
    /// `None` removes an attribute.
    pub attributes: BTreeMap<Bytes, (u64, Option<AttributeMessage>)>,
    /// Where a new object's header goes, if something had to know before it was written.
    pub reserved: Option<u64>,
    /// The hard links that a stored object gains.
    pub gained_links: u32,
    /// Whether a stored object's header differs from the one in the file.
    pub is_altered: bool,
    /// The path by which it was last changed, for errors.
    pub path: Option<String>,
}

pub(super) enum Body<D> {
    /// A group tracks the order of creation if its parent does, since netCDF changes only files where all do.
    Group {
        is_ordered: bool,
    },
    Dataset(D),
    /// A dataset that lacks only its header.
    Described(Vec<Message>),
    /// An object that has its header in the file, and the group in which it was found.
    Stored {
        header: ObjectHeader,
        parent: Option<u64>,
    },
}

#[derive(Clone)]
pub(super) enum Member {
    Node(usize),
    Link(Target),
}

/// What a path can be given.
pub(super) enum New<D> {
    Group,
    Object(Body<D>),
    Link(Target),
}

pub(super) fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty() && *name != ".").collect()
}

impl<D> Node<D> {
    fn new(body: Body<D>) -> Self {
        let (links, attributes) = (BTreeMap::new(), BTreeMap::new());
        Self { body, links, attributes, reserved: None, gained_links: 0, is_altered: false, path: None }
    }

    pub(super) fn header(&self) -> Option<&ObjectHeader> {
        match &self.body {
            Body::Stored { header, .. } => Some(header),
            _ => None,
        }
    }

    fn is_group(&self) -> bool {
        matches!(self.body, Body::Group { .. }) || self.header().is_some_and(group::is_group)
    }
}

impl<D> Tree<D> {
    /// For a new file.
    pub(super) fn new() -> Self {
        let root = Node::new(Body::Group { is_ordered: false });
        Self { nodes: vec![root], file: None, by_address: HashMap::new(), given: 0, displaced: Vec::new() }
    }

    pub(super) fn of(file: Container) -> Result<Self> {
        let root = file.superblock.root;
        let mut tree =
            Self { nodes: Vec::new(), file: Some(file), by_address: HashMap::new(), given: 0, displaced: Vec::new() };
        tree.load(root, None)?;
        ensure!(tree.nodes[0].is_group(), Corrupt, "the root is not a group");
        Ok(tree)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.given == 0
    }

    pub(super) fn file(&self) -> Result<&Container> {
        self.file.as_ref().ok_or_else(|| error!(NotFound, "the file holds no object yet"))
    }

    /// The node of the object that the file has at `address`.
    pub(super) fn load(&mut self, address: u64, parent: Option<u64>) -> Result<usize> {
        if let Some(&node) = self.by_address.get(&address) {
            return Ok(node);
        }
        let header = ObjectHeader::read(self.file()?, address)?;
        self.by_address.insert(address, self.nodes.len());
        self.nodes.push(Node::new(Body::Stored { header, parent }));
        Ok(self.nodes.len() - 1)
    }

    /// Makes the group at `address` the root of a new file. What the root was given so far stays.
    pub(super) fn adopt_root(&mut self, address: u64) -> Result<()> {
        let header = ObjectHeader::read(self.file()?, address)?;
        for link in group::links(self.file()?, &header)? {
            if let Some((_, old)) = self.nodes[ROOT].links.remove(&link.name) {
                self.displaced.push((ROOT, link.name, old));
            }
        }
        for attribute in attributes(self.file()?, &header, None)? {
            self.nodes[ROOT].attributes.remove(&attribute.name);
        }
        self.by_address.insert(address, ROOT);
        self.nodes[ROOT].body = Body::Stored { header, parent: None };
        self.given += 1;
        Ok(())
    }

    /// The address of an object's header. For a new one, room for the start of it is set aside.
    pub(super) fn address_of(&mut self, node: usize, mut output: &Output) -> Result<u64> {
        let node = &mut self.nodes[node];
        match node.header().map(|header| header.address).or(node.reserved) {
            Some(address) => Ok(address),
            None => Ok(*node.reserved.insert(output.reserve(ObjectHeader::longest_start(output.sizes))?)),
        }
    }

    /// The object that a member of `group` is, unless that is a link by name or is damaged.
    pub(super) fn node_of(&mut self, group: usize, member: &Member) -> Result<Option<usize>> {
        match member {
            Member::Node(node) => Ok(Some(*node)),
            Member::Link(Target::Hard(address)) => {
                unless_damaged(self.load(*address, self.nodes[group].header().map(|header| header.address)))
            }
            Member::Link(_) => Ok(None),
        }
    }

    /// The objects that `group` will have hard links to, as far as they can be read.
    pub(super) fn members(&mut self, group: usize) -> Result<Vec<(Bytes, usize)>> {
        let node = &self.nodes[group];
        let stored = node.header().map_or(Ok(None), |header| unless_damaged(group::links(self.file()?, header)))?;
        let mut all =
            BTreeMap::from_iter(stored.into_iter().flatten().map(|link| (link.name, Member::Link(link.target))));
        all.extend(node.links.iter().map(|(name, (_, member))| (name.clone(), member.clone())));
        let load = |(name, member)| Ok(self.node_of(group, &member)?.map(|node| (name, node)));
        all.into_iter().map(load).filter_map(Result::transpose).collect()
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
            (Some((_, member)), _) => Ok(Some(member.clone())),
            (None, Some(header)) => Ok(group::find(self.file()?, header, name)?.map(|link| Member::Link(link.target))),
            (None, None) => Ok(None),
        }
    }

    /// The object that `name` leads to, through any soft links, or `None` if the name is free.
    fn follow(&mut self, mut node: usize, name: &str) -> Result<Option<usize>> {
        let (mut pending, mut links_taken) = (vec![Bytes::from(name.to_owned())], 0);
        while let Some(next) = pending.pop() {
            match self.member(node, &next)? {
                None if links_taken == 0 => return Ok(None),
                None => bail!(NotFound, "the soft link {name:?} leads to {:?}, which does not exist", text(&next)),
                Some(Member::Node(member)) => node = member,
                Some(Member::Link(Target::Hard(address))) => {
                    node = self.load(address, self.nodes[node].header().map(|header| header.address))?;
                }
                Some(Member::Link(Target::Soft(path))) => {
                    links_taken += 1;
                    ensure!(links_taken <= MOST_LINKS, NotFound, "more than {MOST_LINKS} links in a row (a cycle?)");
                    let names = path.rsplit(|&byte| byte == b'/').filter(|name| !name.is_empty() && name != b".");
                    pending.extend(names.map(|name| path.slice_ref(name)));
                    node = if path.starts_with(b"/") { 0 } else { node };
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

    /// The node of the object at `path`, if there is one.
    pub(super) fn lookup(&mut self, path: &str) -> Result<Option<usize>> {
        let names = names(path);
        self.descend(&names).map(|(node, depth)| (depth == names.len()).then_some(node))
    }

    pub(super) fn has_group(&mut self, path: &str) -> bool {
        self.lookup(path).is_ok_and(|node| node.is_some_and(|node| self.nodes[node].is_group()))
    }

    /// Refuses a path that cannot take a new object. Gives its last group that exists, and the names after that.
    pub(super) fn vacancy<'p>(&mut self, path: &'p str, replace: bool) -> Result<(usize, Vec<&'p str>)> {
        ensure!(!path.contains('\0'), InvalidArgument, "a name cannot hold a zero byte");
        let names = names(path);
        ensure!(!names.is_empty(), InvalidArgument, "the path has no name");
        let (node, depth) = self.descend(&names[..names.len() - 1])?;
        ensure!(self.nodes[node].is_group(), AlreadyExists, "/{} is not a group", names[..depth].join("/"));
        ensure!(replace || self.member(node, names[depth].as_bytes())?.is_none(), AlreadyExists, "the name is taken");
        Ok((node, names[depth..].to_vec()))
    }

    /// Adds an object or a link, and the groups above it that are missing.
    pub(super) fn insert(&mut self, path: &str, replace: bool, new: New<D>) -> Result<()> {
        let (mut parent, missing) = self.vacancy(path, replace)?;
        let is_ordered = match &self.nodes[parent].body {
            Body::Stored { header, .. } => CreationOrder::of_links(header, self.file()?.sizes())?.next.is_some(),
            body => matches!(body, Body::Group { is_ordered: true }),
        };
        let names = names(path);
        self.nodes[parent].path = Some(format!("/{}", names[..names.len() - missing.len()].join("/")));
        let groups = std::iter::repeat_with(|| New::Group).take(missing.len() - 1);
        for (name, new) in missing.into_iter().zip(groups.chain([new])) {
            let (number, mut member) = (self.nodes.len(), Member::Node(self.nodes.len()));
            match new {
                New::Group => self.nodes.push(Node::new(Body::Group { is_ordered })),
                New::Object(body) => self.nodes.push(Node::new(body)),
                New::Link(target) => member = Member::Link(target),
            }
            self.link(parent, name.to_owned().into(), member)?;
            parent = number;
        }
        Ok(())
    }

    /// Gives a name in `group` to `member`, in place of whatever has it.
    pub(super) fn link(&mut self, group: usize, name: Bytes, member: Member) -> Result<()> {
        self.displaced.extend(self.member(group, &name)?.map(|old| (group, name.clone(), old)));
        self.given += 1;
        self.nodes[group].links.insert(name, (self.given, member));
        Ok(())
    }

    /// The node of the object at `path`, which is going to be changed.
    pub(super) fn find(&mut self, path: &str) -> Result<usize> {
        let node = self.lookup(path)?.ok_or_else(|| error!(NotFound, "no such object"))?;
        self.nodes[node].path = Some(path.into());
        Ok(node)
    }

    pub(super) fn set_attribute(&mut self, node: usize, attribute: AttributeMessage) {
        self.change_attribute(node, attribute.name.clone(), Some(attribute));
    }

    pub(super) fn change_attribute(&mut self, node: usize, name: Bytes, attribute: Option<AttributeMessage>) {
        self.given += 1;
        self.nodes[node].attributes.insert(name, (self.given, attribute));
    }

    /// Gives a stored object another header.
    pub(super) fn alter(&mut self, node: usize, new: ObjectHeader) {
        if let Node { body: Body::Stored { header, .. }, is_altered, .. } = &mut self.nodes[node] {
            (*header, *is_altered) = (new, true);
        }
    }

    /// Forgets the new objects whose names were given to others, and turns each dataset that is left into `E`.
    pub(super) fn finish<E>(self, mut finish: impl FnMut(D) -> Result<E>) -> Result<Tree<Option<E>>> {
        let mut is_linked: Vec<_> = self.nodes.iter().map(|node| node.header().is_some()).collect();
        is_linked[0] = true;
        let mut nodes = Vec::new();
        for (number, node) in self.nodes.into_iter().enumerate() {
            let Node { body, links, attributes, reserved, gained_links, is_altered, path } = node;
            if !is_linked[number] {
                nodes.push(Node::new(Body::Dataset(None)));
                continue;
            }
            for (_, member) in links.values() {
                if let Member::Node(member) = member {
                    is_linked[*member] = true;
                }
            }
            let body = match body {
                Body::Dataset(dataset) => Body::Dataset(Some(finish(dataset)?)),
                Body::Group { is_ordered } => Body::Group { is_ordered },
                Body::Described(messages) => Body::Described(messages),
                Body::Stored { header, parent } => Body::Stored { header, parent },
            };
            nodes.push(Node { body, links, attributes, reserved, gained_links, is_altered, path });
        }
        Ok(Tree { nodes, file: self.file, by_address: self.by_address, given: self.given, displaced: self.displaced })
    }
}

impl<D: Shaped> Tree<D> {
    /// The shape of a dataset. Any other object has none, and neither has one that is damaged.
    pub(super) fn dataspace(&self, node: usize) -> Option<Dataspace> {
        let decode = |header: &ObjectHeader, file: &Container| {
            header.decode(file, kind::DATASPACE, "dataspace message", |cursor| Dataspace::decode(cursor, &file.limits))
        };
        match &self.nodes[node].body {
            Body::Group { .. } => None,
            Body::Dataset(dataset) => dataset.dataspace(),
            Body::Described(messages) => decode(&ObjectHeader::new(messages.clone()), self.file.as_ref()?).ok()?,
            Body::Stored { header, .. } => decode(header, self.file.as_ref()?).ok()?,
        }
    }
}

/// A file with a damaged object can still be added to, but a failure to read it at all ends the work.
fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    outcome.map(Some).or_else(|error| if error.kind() == ErrorKind::Io { Err(error) } else { Ok(None) })
}
