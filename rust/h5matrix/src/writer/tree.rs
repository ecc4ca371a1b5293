//! The objects of a file being written, until their headers are.

use std::collections::BTreeMap;

use crate::error::{Result, bail, ensure};
use crate::format::Space;
use crate::format::attribute::{self, AttributeMessage};
use crate::format::link::{Link, Target};
use crate::format::object_header::{Message, ObjectHeader, kind};
use crate::format::superblock::NodeRanks;
use crate::format::symbol_table::SymbolTable;

/// Nodes by number. The root is the first, and every node comes after its group, so no walk needs recursion.
pub(super) struct Tree<D>(Vec<(Node<D>, BTreeMap<String, AttributeMessage>)>);

pub(super) enum Node<D> {
    Group(BTreeMap<String, usize>),
    Dataset(D),
    Described(Vec<Message>),
    SoftLink(String),
}

fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty() && *name != ".").collect()
}

impl<D> Tree<D> {
    pub(super) fn new() -> Self {
        Self(vec![(Node::Group(BTreeMap::new()), BTreeMap::new())])
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.len() == 1 && self.0[0].1.is_empty()
    }

    /// The last node on the way to `names` that exists, and how many names lead to it.
    fn descend(&self, names: &[&str]) -> (usize, usize) {
        let mut node = 0;
        for (depth, name) in names.iter().enumerate() {
            match &self.0[node].0 {
                Node::Group(members) if members.contains_key(*name) => node = members[*name],
                _ => return (node, depth),
            }
        }
        (node, names.len())
    }

    /// Refuses a path that cannot take a new object. Gives its last group that exists, and the names after that.
    pub(super) fn vacancy<'p>(&self, path: &'p str, replace: bool) -> Result<(usize, Vec<&'p str>)> {
        ensure!(!path.contains('\0'), InvalidArgument, "a name cannot hold a zero byte");
        let names = names(path);
        ensure!(!names.is_empty(), InvalidArgument, "the path has no name");
        let (node, depth) = self.descend(&names[..names.len() - 1]);
        let Node::Group(members) = &self.0[node].0 else {
            bail!(AlreadyExists, "/{} is not a group", names[..depth].join("/"))
        };
        ensure!(replace || !members.contains_key(names[depth]), AlreadyExists, "the name is taken");
        Ok((node, names[depth..].to_vec()))
    }

    /// Adds a node, and the groups above it that are missing.
    pub(super) fn insert(&mut self, path: &str, replace: bool, new: Node<D>) -> Result<()> {
        let (mut parent, missing) = self.vacancy(path, replace)?;
        for name in missing {
            let node = self.0.len();
            if let Node::Group(members) = &mut self.0[parent].0 {
                members.insert(name.into(), node);
            }
            self.0.push((Node::Group(BTreeMap::new()), BTreeMap::new()));
            parent = node;
        }
        self.0[parent].0 = new;
        Ok(())
    }

    /// The attributes of the object at `path`.
    pub(super) fn attributes(&mut self, path: &str) -> Result<&mut BTreeMap<String, AttributeMessage>> {
        let names = names(path);
        let (node, depth) = self.descend(&names);
        ensure!(depth == names.len() && !matches!(self.0[node].0, Node::SoftLink(_)), NotFound, "no such object");
        Ok(&mut self.0[node].1)
    }

    pub(super) fn try_map<E>(&self, mut map: impl FnMut(&D) -> Result<E>) -> Result<Tree<E>> {
        let mut node = |node: &Node<D>| match node {
            Node::Group(members) => Ok(Node::Group(members.clone())),
            Node::Dataset(dataset) => map(dataset).map(Node::Dataset),
            Node::Described(messages) => Ok(Node::Described(messages.clone())),
            Node::SoftLink(target) => Ok(Node::SoftLink(target.clone())),
        };
        self.0.iter().map(|(old, attributes)| Ok((node(old)?, attributes.clone()))).collect::<Result<_>>().map(Tree)
    }

    /// Writes every header, members before their group. Gives the root's address and table.
    pub(super) fn write(
        &self,
        space: &mut dyn Space,
        ranks: NodeRanks,
        describe: impl Fn(&D, &mut dyn Space) -> Result<Vec<Message>>,
    ) -> Result<(u64, SymbolTable)> {
        let (mut addresses, mut table) = (vec![0; self.0.len()], SymbolTable { btree: 0, heap: 0 });
        for (number, (node, attributes)) in self.0.iter().enumerate().rev() {
            let mut header = ObjectHeader::new(match node {
                Node::SoftLink(_) => continue,
                Node::Described(messages) => messages.clone(),
                Node::Dataset(dataset) => describe(dataset, space)?,
                Node::Group(members) => {
                    let link = |(name, &member): (&String, &usize)| match &self.0[member].0 {
                        Node::SoftLink(target) => Link::new(name.clone().into(), Target::Soft(target.clone().into())),
                        _ => Link::new(name.clone().into(), Target::Hard(addresses[member])),
                    };
                    table = SymbolTable::write(space, ranks, &members.iter().map(link).collect::<Vec<_>>())?;
                    vec![Message::new(kind::SYMBOL_TABLE, 0, table.encode(space.sizes()))]
                }
            });
            attribute::store(space, &mut header, Default::default(), &Vec::from_iter(attributes.values().cloned()))?;
            addresses[number] = header.write(space)?;
        }
        Ok((addresses[0], table))
    }
}
