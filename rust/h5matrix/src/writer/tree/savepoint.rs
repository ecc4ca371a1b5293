//! Takes back the names and attributes that a call has given, if it adds several objects and then fails.

use bytes::Bytes;

use super::{Body, Member, Node, Tree};
use crate::error::Result;
use crate::format::HeaderAddress;
use crate::format::attribute::AttributeMessage;
use crate::format::link::Target;
use crate::writer::Writer;

/// What an entry of the tree was before it was changed.
pub(super) enum Earlier {
    Link { group: usize, name: Bytes, entry: Option<(u64, Option<Member>)> },
    Attribute { node: usize, name: Bytes, entry: Option<(u64, Option<AttributeMessage>)> },
    Displaced { place: (usize, Bytes), members: Option<Vec<Member>> },
    GainedLinks { node: usize, count: u32 },
    AttachedScale { attachment: usize, scale: usize },
    Promise { key: String, address: HeaderAddress },
}

/// The lengths of what only grows, and the counters.
struct Savepoint {
    history: usize,
    nodes: usize,
    unlinked: usize,
    attachments: usize,
    given: u64,
    free_dimension_id: Option<i32>,
}

impl Writer {
    /// Runs `work`, and if that fails, puts back every link and attribute that it has given or taken.
    pub(crate) fn atomically<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let tree = &mut self.tree;
        let (is_outermost, history) = (tree.history.is_none(), tree.history.get_or_insert_default().len());
        let savepoint = Savepoint {
            history,
            nodes: tree.nodes.len(),
            unlinked: tree.unlinked.len(),
            attachments: tree.attachments.len(),
            given: tree.given,
            free_dimension_id: tree.free_dimension_id,
        };
        let outcome = work(self);
        if outcome.is_err() {
            self.tree.return_to(&savepoint);
        }
        if is_outermost {
            self.tree.history = None;
            self.review_frames();
        }
        outcome
    }
}

impl Tree {
    pub(super) fn remember(&mut self, earlier: Earlier) {
        if let Some(history) = &mut self.history {
            history.push(earlier);
        }
    }

    pub(super) fn remember_displaced(&mut self, group: usize, name: &Bytes) {
        if self.history.is_some() {
            let place = (group, name.clone());
            self.remember(Earlier::Displaced { members: self.displaced.get(&place).cloned(), place });
        }
    }

    fn return_to(&mut self, savepoint: &Savepoint) {
        let changes = self.history.get_or_insert_default().split_off(savepoint.history);
        self.attachments.truncate(savepoint.attachments);
        self.unlinked.truncate(savepoint.unlinked);
        (self.given, self.free_dimension_id) = (savepoint.given, savepoint.free_dimension_id);
        for earlier in changes.into_iter().rev() {
            match earlier {
                Earlier::Link { group, name, entry } => {
                    // A copy has its header already, and the commit must learn that nothing leads to it.
                    if let Some((_, Some(copy @ Member::Link(Target::Hard(_))))) =
                        restore(&mut self.nodes[group].links, name, entry)
                    {
                        self.unlinked.push(copy);
                    }
                }
                Earlier::Attribute { node, name, entry } => {
                    drop(restore(&mut self.nodes[node].attributes, name, entry))
                }
                Earlier::Displaced { place, members } => drop(restore(&mut self.displaced, place, members)),
                Earlier::Promise { key, address } => _ = self.promises.insert(key, address),
                Earlier::GainedLinks { node, count } => self.nodes[node].gained_links = count,
                Earlier::AttachedScale { attachment, scale } => {
                    self.attachments.get_mut(attachment).into_iter().for_each(|attachment| attachment.scale = scale);
                }
            }
        }
        for node in self.nodes[savepoint.nodes..].iter_mut().filter(|node| node.header().is_none()) {
            if let Body::Open(dataset) = &node.body {
                dataset.close();
            }
            *node = Node::new(Body::Discarded);
        }
    }
}

/// Gives the value that has made way.
fn restore<K: Ord, V>(map: &mut std::collections::BTreeMap<K, V>, key: K, earlier: Option<V>) -> Option<V> {
    match earlier {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    }
}
