//! The groups and datasets of a file being written, until their headers are.

use std::collections::BTreeMap;

use crate::error::{Result, bail, ensure};
use crate::format::Space;
use crate::format::link::{Link, Target};
use crate::format::object_header::{Message, ObjectHeader, kind};
use crate::format::superblock::NodeRanks;
use crate::format::symbol_table::SymbolTable;

/// Nodes by number. The root is the first, and every node comes after its group, so no walk needs recursion.
pub(super) struct Tree<D>(Vec<Node<D>>);

enum Node<D> {
    Group(BTreeMap<String, usize>),
    Dataset(D),
}

fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty() && *name != ".").collect()
}

impl<D> Tree<D> {
    pub(super) fn new() -> Self {
        Self(vec![Node::Group(BTreeMap::new())])
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.len() == 1
    }

    /// Refuses a path that cannot take a new object. Gives its last group that exists, and the names after that.
    pub(super) fn vacancy<'p>(&self, path: &'p str) -> Result<(usize, Vec<&'p str>)> {
        ensure!(!path.contains('\0'), InvalidArgument, "a name cannot hold a zero byte");
        let (names, mut node) = (names(path), 0);
        ensure!(!names.is_empty(), InvalidArgument, "the path has no name");
        for (depth, name) in names.iter().enumerate() {
            let Node::Group(members) = &self.0[node] else {
                bail!(AlreadyExists, "/{} is not a group", names[..depth].join("/"))
            };
            match members.get(*name) {
                Some(&member) => node = member,
                None => return Ok((node, names[depth..].to_vec())),
            }
        }
        bail!(AlreadyExists, "the name is taken")
    }

    /// Adds a dataset, and the groups above it that are missing.
    pub(super) fn insert(&mut self, path: &str, dataset: D) -> Result<()> {
        let (mut parent, missing) = self.vacancy(path)?;
        for name in missing {
            let node = self.0.len();
            if let Node::Group(members) = &mut self.0[parent] {
                members.insert(name.into(), node);
            }
            self.0.push(Node::Group(BTreeMap::new()));
            parent = node;
        }
        self.0[parent] = Node::Dataset(dataset);
        Ok(())
    }

    pub(super) fn try_map<E>(&self, mut map: impl FnMut(&D) -> Result<E>) -> Result<Tree<E>> {
        let node = |node: &Node<D>| match node {
            Node::Group(members) => Ok(Node::Group(members.clone())),
            Node::Dataset(dataset) => map(dataset).map(Node::Dataset),
        };
        self.0.iter().map(node).collect::<Result<_>>().map(Tree)
    }

    /// Writes every header, members before their group. Gives the root's address and table.
    pub(super) fn write(
        &self,
        space: &mut dyn Space,
        ranks: NodeRanks,
        describe: impl Fn(&D, &mut dyn Space) -> Result<Vec<Message>>,
    ) -> Result<(u64, SymbolTable)> {
        let (mut addresses, mut table) = (vec![0; self.0.len()], SymbolTable { btree: 0, heap: 0 });
        for (number, node) in self.0.iter().enumerate().rev() {
            let messages = match node {
                Node::Dataset(dataset) => describe(dataset, space)?,
                Node::Group(members) => {
                    let link = |(name, &member): (&String, &usize)| Link {
                        name: name.clone().into(),
                        target: Target::Hard(addresses[member]),
                    };
                    table = SymbolTable::write(space, ranks, &members.iter().map(link).collect::<Vec<_>>())?;
                    vec![Message::new(kind::SYMBOL_TABLE, 0, table.encode(space.sizes()))]
                }
            };
            addresses[number] = space.place(&ObjectHeader::encode(&messages, 1)?)?;
        }
        Ok((addresses[0], table))
    }
}
