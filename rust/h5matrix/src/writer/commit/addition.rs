//! Adding to a file: everything new goes past its end, and then one write makes it reachable.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use super::headers::Outcome;
use crate::error::{Error, Result, bail, ensure};
use crate::format::superblock::Superblock;
use crate::format::superblock_extension::Settings;
use crate::format::{Container, Edit};
use crate::pipeline::Output;
use crate::storage::{Disk, Lock, Medium, Replacement};

/// A write that stays within one such page happens whole or not at all, even if the process is killed.
const PAGE: u64 = 4096;

/// A locked file that is being added to. Dropping this cuts off what was added, unless the file has claimed it.
pub(in crate::writer) struct Addition {
    disk: Arc<dyn Disk>,
    lock: Lock,
    medium: Medium,
    superblock: Superblock,
    /// The superblock's bytes when the file was opened.
    superblock_bytes: Vec<u8>,
    old_length: u64,
}

/// The writes to the old part of the file, in the order in which they are made.
struct Edits {
    /// Raises the end that the superblock states.
    claim: Edit,
    /// Make groups, and the superblock, forget their cached copies of the symbol tables that change.
    forget_copies: Vec<Edit>,
    switches: Vec<Edit>,
    /// Gives the superblock a cached copy of the root's new symbol table.
    renew_root_copy: Option<Edit>,
}

impl Addition {
    /// Changes nothing in the file.
    pub(in crate::writer) fn begin(disk: Arc<dyn Disk>, path: &Path) -> Result<(Self, Container, Output)> {
        let lock = Lock::exclusive(path)?;
        let medium = Medium::local(lock.file().try_clone()?)?;
        let file = Container::open(Medium::local(lock.file().try_clone()?)?, Default::default())?;
        let (superblock, old_length) = (file.superblock.clone(), medium.length());
        ensure!(
            superblock.flags == 0,
            Locked,
            "the file is marked as open for writing; if no program has it open, `h5clear -s` removes the mark"
        );
        let Settings { ranks, obstacle } = Settings::read(&file)?;
        if let Some(obstacle) = obstacle {
            bail!(
                Unsupported,
                "nothing can be added to this file, because it has {obstacle}; its objects can be copied"
            );
        }
        ensure!(ranks.are_valid(), Corrupt, "the file's B-tree ranks are invalid");

        let superblock_bytes = superblock.stored_bytes(&medium)?;
        // Bytes past the stated end may be someone's, and space that is given out must read as zero.
        let mut output = Output::new(Arc::clone(&disk), lock.file().try_clone()?, old_length - superblock.base);
        (output.base, output.sizes, output.ranks) = (superblock.base, superblock.sizes, ranks);
        Ok((Self { disk, lock, medium, superblock, superblock_bytes, old_length }, file, output))
    }

    /// The first address of what is added.
    pub(super) fn start(&self) -> u64 {
        self.old_length - self.superblock.base
    }

    /// Whether the superblock is as it was. Then no reader can know of what was added.
    fn is_unclaimed(&self) -> Result<bool> {
        Ok(self.superblock.stored_bytes(&self.medium)? == self.superblock_bytes)
    }

    /// Makes the switches, which all lie in the old part of the file. The new part ends at the address `end`.
    pub(super) fn commit(self, outcome: Outcome, end: u64, sync: bool) -> Result<()> {
        if outcome.switches.is_empty() {
            return Ok(());
        }
        let root_copy = outcome.root_table.and_then(|table| self.superblock.root_copy(table));
        let (forget_root_copy, renew_root_copy) = root_copy.map(|[forget, renew]| (forget, renew)).unzip();
        let edits = Edits {
            claim: self.superblock.move_end(&self.superblock_bytes, end)?,
            forget_copies: outcome.stale_copies.into_iter().chain(forget_root_copy).collect(),
            switches: outcome.switches.into_iter().map(|edit| self.trimmed(edit)).collect::<Result<_>>()?,
            renew_root_copy,
        };
        let is_in_one_page =
            |edit: &Edit| (self.superblock.base + edit.address) % PAGE + edit.bytes.len() as u64 <= PAGE;
        match &edits.switches[..] {
            [switch] if is_in_one_page(switch) => self.switch_in_place(&edits, sync),
            _ => self.switch_in_a_copy(&edits, sync),
        }
    }

    /// Each sync keeps the disk from holding a later step without the steps before it.
    fn switch_in_place(&self, edits: &Edits, sync: bool) -> Result<()> {
        let file = self.lock.file();
        let wait = || if sync { self.disk.sync_data(file) } else { Ok(()) };
        wait()?;
        self.check_still_ours()?;
        self.apply(file, [&edits.claim].into_iter().chain(&edits.forget_copies))?;
        wait()?;
        self.apply(file, &edits.switches)?;
        wait().map_err(|error| Error::from(error).within("the change is made, but may not be on the disk"))?;
        // The file is complete without this copy, so a failure is none of the commit's.
        let _ = self.apply(file, &edits.renew_root_copy);
        Ok(())
    }

    /// Several switches cannot be one write, but renaming a changed copy of the file is one step.
    fn switch_in_a_copy(&self, edits: &Edits, sync: bool) -> Result<()> {
        let (replacement, copy) = Replacement::begin(self.lock.path())?;
        self.disk.copy(self.lock.file(), &copy)?;
        let Edits { claim, forget_copies, switches, renew_root_copy } = edits;
        self.apply(&copy, [claim].into_iter().chain(forget_copies).chain(switches).chain(renew_root_copy))?;
        self.check_still_ours()?;
        replacement.finish_on(&*self.disk, &copy, sync)
    }

    fn apply<'a>(&self, file: &fs::File, edits: impl IntoIterator<Item = &'a Edit>) -> io::Result<()> {
        edits.into_iter().try_for_each(|edit| self.disk.write(file, self.superblock.base + edit.address, &edit.bytes))
    }

    fn check_still_ours(&self) -> Result<()> {
        let is_ours = self.lock.is_current()? && self.is_unclaimed()?;
        ensure!(is_ours, Locked, "another program changed or replaced the file without heeding the lock");
        Ok(())
    }

    /// Leaves out the bytes at either end that are there already, so that the rest is likelier to fit in a page.
    fn trimmed(&self, Edit { address, bytes }: Edit) -> Result<Edit> {
        let old = self.medium.read_vec(self.superblock.base + address, bytes.len() as u64)?;
        let differs = |at: &usize| old[*at] != bytes[*at];
        let first = (0..bytes.len()).find(differs).unwrap_or(0);
        let end = (0..bytes.len()).rfind(differs).map_or(0, |last| last + 1);
        Ok(Edit { address: address + first as u64, bytes: bytes[first..end].to_vec() })
    }
}

impl Drop for Addition {
    fn drop(&mut self) {
        let file = self.lock.file();
        if file.metadata().is_ok_and(|now| now.len() > self.old_length) && self.is_unclaimed().unwrap_or(false) {
            // If this fails, the bytes stay, and nothing leads to them.
            let _ = self.disk.set_length(file, self.old_length);
        }
    }
}
