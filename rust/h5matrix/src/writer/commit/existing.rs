//! A file that is changed in place, from its locking to the end of each commit.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Manner;
use super::free_space::FreeSpace;
use super::headers::Revised;
use super::overlap::spare_headers;
use super::schedule::{Schedule, schedule};
use super::steps::Steps;
use crate::error::{Error, Result, bail, ensure, error};
use crate::format::Container;
use crate::format::change::{Journal, UndoRecord};
use crate::format::superblock::{NodeRanks, Superblock};
use crate::format::superblock_extension::Settings;
use crate::pipeline::Output;
use crate::storage::{Disk, Lock, Medium, Replacement};
use crate::writer::tree::Tree;

/// Dropping this cuts off what was written since the last commit.
pub(in crate::writer) struct Existing {
    disk: Arc<dyn Disk>,
    pub lock: Lock,
    /// The file as the last commit left it.
    pub file: Arc<Container>,
    superblock_bytes: Vec<u8>,
    old_length: u64,
    ranks: NodeRanks,
    pub free: FreeSpace,
    /// Whether the file's name may not be on the disk. Whoever created the file need not have waited for that.
    pub(super) has_unsynced_name: bool,
}

pub(super) fn readers_remain(patience: Duration) -> Error {
    error!(Locked, "a program that uses libhdf5 has the file open, and has not closed it within {patience:?}")
}

fn read(lock: &Lock) -> Result<Container> {
    let mut medium = Medium::local(Arc::clone(lock.file()))?;
    // The lock keeps other writers out, so nothing is overwritten while it is read.
    medium.profile.rereads_metadata = false;
    Container::open(medium, Default::default())
}

impl Existing {
    /// Changes nothing in the file, unless a commit to it was interrupted.
    pub(in crate::writer) fn begin(disk: Arc<dyn Disk>, mut lock: Lock, patience: Duration) -> Result<Self> {
        let mut file = read(&lock)?;
        ensure!(
            file.superblock.flags == 0,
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

        let (medium, superblock) = (&file.medium, &file.superblock);
        if let Some(journal) = &Journal::read(medium, superblock)?
            && journal.fits(medium, superblock.base)?
        {
            let had_readers_out = lock.excludes_readers();
            lock.exclude_readers(patience)?.then_some(()).ok_or_else(|| readers_remain(patience))?;
            let steps = Steps { disk: &*disk, file: lock.file(), medium, superblock, journal, sync: true };
            steps.recover().map_err(|error| error.within("recovering from an interrupted commit"))?;
            if !had_readers_out {
                lock.admit_readers();
            }
            file = read(&lock)?;
        }
        let Superblock { base, end, .. } = file.superblock;
        let free = FreeSpace::new(UndoRecord::read(&file.medium, base, end - base)?.unwrap_or_default().free);
        let (superblock_bytes, old_length) = (file.superblock.stored_bytes(&file.medium)?, file.medium.length());
        Ok(Self { disk, lock, file: file.into(), superblock_bytes, old_length, ranks, free, has_unsynced_name: true })
    }

    /// The first address of what is added. Bytes past the stated end may be someone's, and space that is given out
    /// must read as zero.
    pub(in crate::writer) fn start(&self) -> u64 {
        self.old_length - self.file.superblock.base
    }

    pub(in crate::writer) fn output(&self) -> Result<Output> {
        let mut output = Output::new(Arc::clone(&self.disk), Arc::clone(self.lock.file()), self.start());
        (output.base, output.sizes, output.ranks) = (self.file.superblock.base, self.file.sizes(), self.ranks);
        Ok(output)
    }

    /// Looks at the file again after a commit, and lets readers in.
    pub(super) fn resume(&mut self) -> Result<()> {
        self.file = read(&self.lock)?.into();
        self.superblock_bytes = self.file.superblock.stored_bytes(&self.file.medium)?;
        self.old_length = self.file.medium.length();
        self.free.start_over();
        self.lock.admit_readers();
        Ok(())
    }

    /// Whether the superblock is as it was. Then no reader can know of what was added.
    fn is_unclaimed(&self) -> Result<bool> {
        Ok(self.file.superblock.stored_bytes(&self.file.medium)? == self.superblock_bytes)
    }

    /// Makes the changes to `objects`, which all lie in the old part of the file. Readers must have been excluded.
    pub(super) fn commit(&mut self, output: &Output, tree: &Tree, objects: Vec<Revised>, manner: Manner) -> Result<()> {
        spare_headers(0..self.superblock_bytes.len() as u64, tree, &objects, &self.free)?;
        match schedule(&self.file, output, objects, &mut self.free)? {
            None => self.sync_if(manner.sync),
            Some(schedule) if schedule.may_tear || schedule.is_in_parts && manner.only_adds => {
                self.commit_in_a_copy(&schedule, manner.sync)
            }
            Some(schedule) => self.commit_in_place(&schedule, manner.sync),
        }
    }

    /// Waits until earlier commits are on the disk.
    pub(super) fn sync_if(&mut self, sync: bool) -> Result<()> {
        if sync {
            self.disk.sync_data(self.lock.file())?;
            self.sync_name();
        }
        Ok(())
    }

    fn sync_name(&mut self) {
        if std::mem::take(&mut self.has_unsynced_name)
            && let Ok(path) = fs::canonicalize(self.lock.path())
        {
            Replacement::sync_name(&*self.disk, &path);
        }
    }

    fn steps<'a>(&'a self, file: &'a fs::File, medium: &'a Medium, journal: &'a Journal, sync: bool) -> Steps<'a> {
        Steps { disk: &*self.disk, file, medium, superblock: &self.file.superblock, journal, sync }
    }

    fn commit_in_place(&mut self, schedule: &Schedule, sync: bool) -> Result<()> {
        let Schedule { journal, lists_free_space, leads_to_new_space, .. } = schedule;
        let (announced, steps) = (Instant::now(), self.steps(self.lock.file(), &self.file.medium, journal, sync));
        steps.wait()?;
        self.check_still_ours()?;
        let outcome = steps.switch(announced, &self.free.writes, *leads_to_new_space);
        let is_switched = outcome.is_ok();
        if let Err(error) = outcome.and_then(|()| steps.complete(&journal.transfers, *lists_free_space)) {
            let (medium, base) = (&self.file.medium, self.file.superblock.base);
            let is_made = is_switched || journal.is_switched(medium, base).unwrap_or(false);
            // If this fails too, the file is still valid, and the next writer recovers it.
            let _ = self.is_unclaimed().and_then(|is_unclaimed| if is_unclaimed { Ok(false) } else { steps.recover() });
            return Err(if is_made { error.within("the change is made, but may not be on the disk") } else { error });
        }
        if sync {
            self.sync_name();
        }
        Ok(())
    }

    /// Renaming a changed copy of the file is one step, however its writes fall.
    fn commit_in_a_copy(&mut self, Schedule { journal, lists_free_space, .. }: &Schedule, sync: bool) -> Result<()> {
        let (replacement, copy) = Replacement::begin(self.lock.path())?;
        self.disk.copy(self.lock.file(), &copy)?;
        let medium = Medium::local(copy.try_clone()?)?;
        let steps = self.steps(&copy, &medium, journal, false);
        steps.switch(Instant::now(), &self.free.writes, false)?;
        steps.complete(&journal.transfers, *lists_free_space)?;
        self.check_still_ours()?;
        let lock = Lock::of(copy, self.lock.path(), true)?;
        replacement.finish_on(&*self.disk, lock.file(), sync)?;
        self.cut_off_additions();
        (self.lock, self.old_length, self.has_unsynced_name) = (lock, u64::MAX, !sync);
        Ok(())
    }

    fn check_still_ours(&self) -> Result<()> {
        let is_ours = self.lock.is_current()? && self.is_unclaimed()?;
        ensure!(is_ours, Locked, "another program changed or replaced the file without heeding the lock");
        Ok(())
    }

    fn cut_off_additions(&self) {
        let file = self.lock.file();
        if file.metadata().is_ok_and(|now| now.len() > self.old_length) && self.is_unclaimed().unwrap_or(false) {
            // If this fails, the bytes stay, and nothing leads to them.
            let _ = self.disk.set_length(file, self.old_length);
        }
    }
}

impl Drop for Existing {
    fn drop(&mut self) {
        self.cut_off_additions();
    }
}
