//! The commit: it completes the datasets, writes all headers, and makes them visible in one step.

mod existing;
mod free_space;
mod headers;
mod overlap;
mod schedule;
mod steps;
#[cfg(test)]
mod tests;

use std::io::Write;
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(super) use self::existing::Existing;
use self::existing::readers_remain;
pub(super) use self::free_space::{FreeSpace, SMALLEST_BYTES};
use self::headers::Outcome;
pub(super) use self::headers::write_headers;
use super::copy::replace_placeholders;
use super::tree::Tree;
use super::{Writer, scales};
use crate::error::{Error, Result, ensure, error};
use crate::format::superblock::Superblock;
use crate::format::{Edit, Space, group};
use crate::pipeline::parallel::lock;
use crate::pipeline::{Metadata, Output};
use crate::storage::{Lock, Replacement, copy_all};

/// How what was written becomes visible.
pub(super) enum Method {
    /// A file without a name is copied to a stream. The mutex only makes the writer `Sync`.
    Stream(Mutex<Box<dyn Write + Send>>),
    /// A temporary file is renamed.
    Rename(Replacement),
    /// An existing file is changed in place.
    Change(Box<Existing>),
}

/// What a commit is asked to do.
#[derive(Clone, Copy)]
struct Manner {
    sync: bool,
    /// Whether the writer ends with it.
    is_last: bool,
    /// Whether it is the only commit of a writer that has only added and replaced objects and attributes. libhdf5 sees
    /// such a commit whole however many objects it changes, even if that takes a copy of the file.
    only_adds: bool,
}

impl Writer {
    /// Makes all changes visible in one step, waits until they are on the disk, and ends the writer. After a failure,
    /// the destination is as the last checkpoint left it, unless the error says that the change is made.
    pub fn commit(mut self) -> Result<()> {
        self.finish(true)
    }

    /// As [`Writer::commit`], without the wait for the disk. Other programs still see the old file or the new, even if
    /// this one is killed. But a loss of power before the system has written everything can damage the file.
    pub fn commit_without_sync(mut self) -> Result<()> {
        self.finish(false)
    }

    /// As [`Writer::commit`], but the writer goes on, and its row and tile writers stay open. A dataset that is given in
    /// rows shows those that it has so far.
    ///
    /// Between checkpoints, programs that use libhdf5 can open the file to read it, except on Windows. A checkpoint
    /// [waits for them](Writer::set_lock_timeout) to close it. If they do not, it fails with
    /// [`Locked`](crate::ErrorKind::Locked), loses nothing, and can be tried again. Nothing is lost either if it is refused
    /// because only some parts of an AnnData were extended. Any other failure ends the writer.
    pub fn checkpoint(&mut self) -> Result<()> {
        self.save(true, false)
    }

    /// As [`Writer::checkpoint`], without the wait for the disk, like [`Writer::commit_without_sync`].
    pub fn checkpoint_without_sync(&mut self) -> Result<()> {
        self.save(false, false)
    }

    /// Sets how long a checkpoint or commit waits for programs that have the file open through libhdf5. The default is
    /// ten seconds.
    pub fn set_lock_timeout(&mut self, timeout: Duration) {
        self.lock_timeout = timeout;
    }

    /// As a commit, but the writer goes on if readers keep the file open.
    pub(crate) fn finish(&mut self, sync: bool) -> Result<()> {
        self.save(sync, true)
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.method.is_none()
    }

    fn save(&mut self, sync: bool, is_last: bool) -> Result<()> {
        let shared = Arc::clone(&self.shared);
        let manner = Manner { sync, is_last, only_adds: is_last && self.only_adds };
        let _between_blocks = lock(&shared.frame_rows);
        let groups = self.open_sparse_groups();
        let _between_appends = Vec::from_iter(groups.iter().map(|group| group.hold()));
        self.save_to(&mut shared.hold_output(), manner).map_err(|error| error.in_file(&shared.name))
    }

    /// Leaves `slot` empty if the writer ends.
    fn save_to(&mut self, slot: &mut Option<Output>, manner: Manner) -> Result<()> {
        let is_stream = matches!(self.method, Some(Method::Stream(_)));
        ensure!(
            manner.is_last || !is_stream,
            Unsupported,
            "a stream gets the whole file at once, so it has no checkpoints"
        );
        if slot.is_some() {
            self.tree.keep_promises()?;
        }
        if let Some(output) =
            slot.as_ref().filter(|_| self.has_changes(manner.is_last) && self.shared.check_unspoiled().is_ok())
        {
            // The writer goes on after this refusal, so that the missing rows can still be given.
            self.check_anndata(output)?;
            self.check_loom();
        }
        if let (Some(_), Some(Method::Rename(replacement))) = (&slot, &self.method) {
            let patience = self.lock_timeout;
            ensure!(
                self.shared.check_unspoiled().is_err() || replacement.wait_until_free(patience),
                Locked,
                "the file cannot be replaced while a program has it open, and it was not closed within {patience:?}"
            );
        }
        let ended = || error!(Closed, "the writer has ended");
        let (output, mut method) = slot.take().zip(self.method.take()).ok_or_else(ended)?;
        self.shared.check_unspoiled()?;
        if let Method::Change(existing) = &mut method {
            let early = if !self.has_changes(manner.is_last) {
                existing.sync_if(manner.sync)?;
                if manner.is_last {
                    return Ok(());
                }
                existing.lock.admit_readers();
                Some(Ok(()))
            } else {
                (!existing.lock.exclude_readers(self.lock_timeout)?).then(|| Err(readers_remain(self.lock_timeout)))
            };
            if let Some(outcome) = early {
                (*slot, self.method) = (Some(output), Some(method));
                return outcome;
            }
        }

        let mut none_free = FreeSpace::default();
        let free = if let Method::Change(existing) = &mut method { &mut existing.free } else { &mut none_free };
        self.tree.count_links()?;
        self.settle_sparse_groups(&output, manner.is_last)?;
        let unfinished = self.settle_datasets(&output, free, manner.is_last)?;
        unfinished.iter().try_for_each(|(node, dataset)| self.settle_default_fill(&output, *node, dataset))?;
        self.settle_references(&output)?;
        let outcome = write_metadata(&mut self.tree, &output)?;
        let Some(existing) = method.publish(&output, outcome, &self.tree, manner)? else { return Ok(()) };

        self.go_on_with_sparse_groups();
        self.go_on_with_datasets(unfinished);
        self.ledger.start_over();
        let tracks_order = self.tree.tracks_order;
        (self.tree, self.heap, self.only_adds) = (Tree::of(&existing).map_err(made)?, Default::default(), false);
        self.set_track_order(tracks_order);
        (*slot, self.method) = (Some(existing.output().map_err(made)?), Some(Method::Change(existing)));
        Ok(())
    }

    /// Only now is it known which objects the file will have, and so where references and attachments can lead.
    fn settle_references(&mut self, mut output: &Output) -> Result<()> {
        self.read_copies_back(output)?;
        scales::keep_true(&self.shared.name, &mut self.tree, &self.ledger, &mut self.heap, output)?;
        self.settle_attachments(output)?;
        replace_placeholders(&mut self.tree, &self.ledger, &mut self.heap, output)?;
        self.heap.flush(&mut output)
    }
}

/// Writes all headers and indexes after the data, and gives what is left to do.
fn write_metadata(tree: &mut Tree, output: &Output) -> Result<Outcome> {
    let mut metadata = Metadata::new(output.end(), output.sizes);
    let outcome = write_headers(tree, &mut metadata, output.ranks)?;
    if metadata.bytes.is_empty() && !outcome.revised.iter().any(|object| tree.is_committed(&object.old)) {
        // The file must reach its stated end, also where the last bytes before that were only reserved.
        metadata.reserve(8)?;
    }
    metadata.store(output).map(|()| outcome)
}

impl Method {
    /// Gives the file to go on with, unless this is the last commit.
    fn publish(
        self,
        output: &Output,
        mut outcome: Outcome,
        tree: &Tree,
        manner: Manner,
    ) -> Result<Option<Box<Existing>>> {
        // Copies have headers already, but nothing leads to those yet, so they can simply be edited.
        for object in outcome.revised.extract_if(.., |object| !tree.is_committed(&object.old)) {
            let mut edits = object.revision.unused.iter().chain(&object.revision.prepared).chain(object.edits());
            edits.try_for_each(|Edit { address, bytes }| output.write_at(*address, bytes))?;
            if object.old.address == outcome.root {
                outcome.root_table = group::symbol_table(tree.file()?, &object.new)?;
            }
        }
        let write_superblock =
            || output.write_at(0, &Superblock::encode(output.base, outcome.root, outcome.root_table, output.end()));
        match self {
            Self::Stream(stream) => {
                write_superblock()?;
                let mut stream = lock(&stream);
                copy_all(&output.file, &mut *stream)?;
                Ok(stream.flush().map(|()| None)?)
            }
            Self::Rename(replacement) => {
                write_superblock()?;
                let lock =
                    (!manner.is_last).then(|| Lock::of(output.file.try_clone()?, replacement.destination(), false));
                let lock = lock.transpose()?;
                replacement.finish_on(&*output.disk, &output.file, manner.sync)?;
                let Some(lock) = lock else { return Ok(None) };
                let mut existing = Existing::begin(Arc::clone(&output.disk), lock, Duration::ZERO).map_err(made)?;
                existing.has_unsynced_name = !manner.sync;
                Ok(Some(existing.into()))
            }
            Self::Change(mut existing) => {
                existing.commit(output, tree, outcome.revised, manner)?;
                if manner.is_last { Ok(None) } else { existing.resume().map(|()| Some(existing)).map_err(made) }
            }
        }
    }
}

fn made(error: Error) -> Error {
    error.within("the change is made, but the writer cannot go on")
}
