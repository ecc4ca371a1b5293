//! Gives objects their addresses before the commit, so that references can lead to them.
//!
//! An object that does not exist yet is promised an address by its path, and takes it when it is made.

use std::ops::Bound;

use super::{Earlier, ROOT, Tree, names};
use crate::error::{Result, bail, ensure};
use crate::format::{HeaderAddress, Space};

const REMEDY: &str = "make the reference after the copy";

impl Tree {
    /// The address of the object that is at `path`, or will be.
    pub(in crate::writer) fn address_at(&mut self, path: &str, space: &mut dyn Space) -> Result<u64> {
        let key = names(path).join("/");
        if !self.promises.contains_key(&key) {
            if let Some(node) = self.lookup(path)? {
                return self.nodes[node].address.get_or_reserve(space);
            }
            self.vacancy(path, false)?;
        }
        let mut address = self.promises.get(&key).copied().unwrap_or_default();
        address.get_or_reserve(space).inspect(|_| _ = self.promises.insert(key, address))
    }

    /// The address for a new object that these names lead to.
    pub(super) fn take_promise(&mut self, names: &[&str]) -> HeaderAddress {
        if self.promises.is_empty() {
            return HeaderAddress::default();
        }
        let Some((key, address)) = self.promises.remove_entry(&names.join("/")) else {
            return HeaderAddress::default();
        };
        self.remember(Earlier::Promise { key, address });
        address
    }

    /// Refuses a copy to `path` if a reference waits for it, since a copy chooses its own addresses.
    pub(in crate::writer) fn check_unpromised(&self, path: &str) -> Result<()> {
        let (key, root) = (names(path).join("/"), &self.nodes[ROOT]);
        let is_awaited = match key.is_empty() {
            true => !self.promises.is_empty() || root.header().is_none() && root.address.get().is_some(),
            false => {
                let below = format!("{key}/");
                let mut later = self.promises.range::<str, _>((Bound::Included(&*below), Bound::Unbounded));
                self.promises.contains_key(&key) || later.next().is_some_and(|(next, _)| next.starts_with(&below))
            }
        };
        ensure!(
            !is_awaited,
            InvalidArgument,
            "a reference waits for an object here, and a copy cannot be that; {REMEDY}"
        );
        Ok(())
    }

    /// Keeps the promises to objects that came to their paths by a move or a link, and refuses any that are left.
    pub(in crate::writer) fn keep_promises(&mut self) -> Result<()> {
        while let Some((key, address)) = self.promises.first_key_value().map(|(key, at)| (key.clone(), *at)) {
            let Some(node) = self.lookup(&key)? else {
                bail!(NotFound, "a reference leads to /{key}, which was not written")
            };
            let own = &mut self.nodes[node].address;
            ensure!(
                own.get().is_none(),
                InvalidArgument,
                "a reference to /{key} was made before an object that has its address already was moved or linked there"
            );
            *own = address;
            self.promises.remove(&key);
        }
        Ok(())
    }
}
