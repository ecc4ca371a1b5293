//! What one writer has copied so far, so that references can lead from one copy to another.

use std::collections::{BTreeSet, HashMap};

use bytes::Bytes;

use crate::error::Result;
use crate::pipeline::Output;
use crate::storage::Identity;

/// An object in a file that is copied from. `file` is `None` for the file that is being added to.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(in crate::writer) struct Original {
    pub file: Option<Identity>,
    pub address: u64,
}

/// Where the copy of a dataset came from.
#[derive(Clone, Copy)]
pub(in crate::writer) struct Provenance {
    pub original: Original,
    /// The number of the call that made it.
    pub call: usize,
}

/// A copy with references to objects that were not copied by then.
pub(super) struct Referrer {
    pub address: u64,
    /// The original's file and path, for the warning.
    pub label: String,
    /// The attributes that hold such references. `None` stands for a dataset's elements and fill value.
    pub parts: BTreeSet<Option<Bytes>>,
}

#[derive(Default)]
pub(in crate::writer) struct Ledger {
    pub(super) calls: usize,
    /// The addresses of each object's copies, oldest first.
    pub(super) copies: HashMap<Original, Vec<u64>>,
    /// Addresses that stand for objects which a later call may still copy. The commit replaces them.
    placeholders: HashMap<Original, u64>,
    awaited: HashMap<u64, Original>,
    pub(super) referrers: Vec<Referrer>,
    /// By address: the copies that are dimension scales or have any.
    pub with_dimensions: HashMap<u64, Provenance>,
    /// By the call that copied a dataset: the copies of the names that it brought along.
    pub brought: HashMap<(usize, Original), u64>,
}

impl Ledger {
    pub(in crate::writer) fn is_empty(&self) -> bool {
        self.calls == 0
    }

    /// After a checkpoint, later copies can still refer to earlier ones, but not the other way round.
    pub(in crate::writer) fn start_over(&mut self) {
        *self = Self { copies: std::mem::take(&mut self.copies), ..Self::default() };
    }

    pub(in crate::writer) fn copies_of(&self, original: Original) -> &[u64] {
        self.copies.get(&original).map_or(&[], Vec::as_slice)
    }

    /// The object that `address` stands for, if it is a placeholder.
    pub(in crate::writer) fn awaited_at(&self, address: u64) -> Option<Original> {
        self.awaited.get(&address).copied()
    }

    pub(super) fn placeholder(&mut self, original: Original, output: &Output) -> Result<u64> {
        if let Some(&address) = self.placeholders.get(&original) {
            return Ok(address);
        }
        // One byte of the file is enough to keep the address apart from that of any object.
        let address = output.allocate(1, 1)?;
        self.placeholders.insert(original, address);
        self.awaited.insert(address, original);
        Ok(address)
    }
}
