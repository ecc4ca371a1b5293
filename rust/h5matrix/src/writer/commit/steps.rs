//! Carries out a journal, and completes or takes back one that was interrupted.

use std::fs;
use std::time::Instant;

use crate::error::Result;
use crate::format::Edit;
use crate::format::change::{Journal, NOTICE, Overwrite, PAGE, Step, Transfer, UndoRecord};
use crate::format::superblock::Superblock;
use crate::storage::{Disk, Medium};

const TRANSFER_BYTES: u64 = 1 << 20;

/// Makes the writes of one commit to one file.
pub(super) struct Steps<'a> {
    pub disk: &'a dyn Disk,
    pub file: &'a fs::File,
    pub medium: &'a Medium,
    pub superblock: &'a Superblock,
    pub journal: &'a Journal,
    pub sync: bool,
}

impl Steps<'_> {
    /// Raises the stated end to the journal, which must be on the disk since `announced`, and makes the commit visible.
    /// `reused` are the writes to free space.
    pub(super) fn switch(&self, announced: Instant, reused: &[Edit], leads_to_new_space: bool) -> Result<()> {
        self.move_end(self.journal.address)?;
        if leads_to_new_space {
            // libhdf5 refuses to read past the stated end.
            self.wait()?;
        }
        while announced.elapsed() < NOTICE {
            std::hint::spin_loop();
        }
        reused.iter().try_for_each(|edit| self.write(edit.address, &edit.bytes))?;
        self.write_step(Step::Prepare)?;
        self.wait()?;
        self.run(Step::Route)?;
        self.write_switch()
    }

    /// Takes the file from the switch to its final form. `confirms` says whether the undo record lists free space.
    pub(super) fn complete(&self, transfers: &[Transfer], confirms: bool) -> Result<()> {
        self.wait()?;
        transfers.iter().try_for_each(|&transfer| self.transfer(transfer))?;
        if self.write_step(Step::Rewrite)? || !transfers.is_empty() {
            self.wait()?;
        }
        self.run(Step::Restore)?;
        self.write_step(Step::Tidy)?;
        if confirms {
            let Edit { address, bytes } = UndoRecord::confirmation(self.journal.end);
            self.write(address, &bytes)?;
        }
        self.close()
    }

    /// Completes a commit that was interrupted after its switch, or else takes it back. Says whether it is made.
    pub(super) fn recover(&self) -> Result<bool> {
        let (journal, base) = (self.journal, self.superblock.base);
        // What a killed writer wrote last may not be on the disk yet.
        self.wait()?;
        if journal.is_switched(self.medium, base)? {
            self.write_switch()?;
            let transfers = if journal.is_rewritten(self.medium, base)? { &[] } else { &journal.transfers[..] };
            return self.complete(transfers, true).map(|()| true);
        }
        for step in [Step::Route, Step::Prepare] {
            self.writes_of(step).try_for_each(|(write, _)| self.write(write.address, &write.old))?;
            self.wait()?;
        }
        self.close().map(|()| false)
    }

    /// Cuts off the scaffold and the journal. The undo record stays even if the commit was taken back, since open files
    /// may have learned of it.
    fn close(&self) -> Result<()> {
        if self.journal.end < self.journal.address {
            self.move_end(self.journal.end)?;
            self.wait()?;
        }
        Ok(self.disk.set_length(self.file, self.superblock.base + self.journal.end)?)
    }

    fn writes_of(&self, step: Step) -> impl Iterator<Item = (&Overwrite, &[u8])> {
        self.journal.overwrites.iter().filter_map(move |write| Some((write, write.at(step)?)))
    }

    /// Says whether there was anything to write.
    fn write_step(&self, step: Step) -> Result<bool> {
        self.writes_of(step).try_fold(false, |_, (write, bytes)| self.write(write.address, bytes).map(|()| true))
    }

    fn run(&self, step: Step) -> Result<()> {
        if self.write_step(step)? { self.wait() } else { Ok(()) }
    }

    /// All that the switch changes in one page is one write, which includes the bytes in between.
    fn write_switch(&self) -> Result<()> {
        let base = self.superblock.base;
        let edit = |(write, bytes): (&Overwrite, &[u8])| Edit { address: write.address, bytes: bytes.to_vec() };
        let mut edits = Vec::from_iter(self.writes_of(Step::Switch).map(edit));
        edits.sort_by_key(|edit| edit.address);
        for edits in edits.chunk_by(|a, b| (base + a.address) / PAGE == (base + b.address) / PAGE) {
            let (start, end) = (edits[0].address, edits[edits.len() - 1].range().end);
            let mut bytes = self.medium.read_vec(base + start, end - start)?;
            edits.iter().for_each(|edit| edit.apply_to(start, &mut bytes));
            self.write(start, &bytes)?;
        }
        Ok(())
    }

    fn transfer(&self, Transfer { from, to, length }: Transfer) -> Result<()> {
        (0..length).step_by(TRANSFER_BYTES as usize).try_for_each(|done| {
            let offset = self.superblock.base + from + done;
            self.write(to + done, &self.medium.read_vec(offset, TRANSFER_BYTES.min(length - done))?)
        })
    }

    fn move_end(&self, end: u64) -> Result<()> {
        let edit = self.superblock.move_end(&self.superblock.stored_bytes(self.medium)?, end)?;
        self.write(edit.address, &edit.bytes)
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        Ok(self.disk.write(self.file, self.superblock.base + address, bytes)?)
    }

    /// Keeps the disk from holding a later step without the steps before it.
    pub(super) fn wait(&self) -> Result<()> {
        Ok(if self.sync { self.disk.sync_data(self.file) } else { Ok(()) }?)
    }
}
