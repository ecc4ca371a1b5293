//! The commit: it completes the datasets, writes all headers, and makes them visible in one step.

mod addition;
mod headers;
mod link_counts;
#[cfg(test)]
mod simulated_disk;
#[cfg(test)]
mod tests;

use std::io::{self, Seek, Write};
use std::sync::Mutex;

pub(super) use self::addition::Addition;
use self::headers::Outcome;
pub(super) use self::headers::write_headers;
pub(super) use self::link_counts::committed_type;
use super::copy::replace_placeholders;
use super::tree::Tree;
use super::{Writer, scales};
use crate::error::{Error, Result, error};
use crate::format::Space;
use crate::format::superblock::Superblock;
use crate::pipeline::parallel::lock;
use crate::pipeline::{Metadata, Output};
use crate::storage::{Lock, Replacement};

/// How what was written becomes visible.
pub(super) enum Method {
    /// A file without a name is copied to a stream. The mutex only makes the writer `Sync`.
    Stream(Mutex<Box<dyn Write + Send>>),
    /// A temporary file is renamed. The lock is on the file that it replaces.
    Rename(Replacement, Option<Lock>),
    /// An existing file is switched to what was written past its end.
    Add(Box<Addition>),
}

impl Writer {
    /// Completes the file, waits until it is on the disk, and puts it in place. After a failure, the destination is
    /// as it was and the temporary file is gone, unless the error says that only the last wait failed.
    pub fn commit(self) -> Result<()> {
        self.finish(true)
    }

    /// As [`Writer::commit`], without the wait for the disk. Other programs still see the old file or the new, but
    /// after a power failure the new one may be incomplete.
    pub fn commit_without_sync(self) -> Result<()> {
        self.finish(false)
    }

    fn finish(mut self, sync: bool) -> Result<()> {
        let mut finish = || {
            let output = self.shared.take_output_to_commit()?;
            self.tree.complete_datasets(&output)?;
            self.settle_references(&output)?;
            let (outcome, end) = write_metadata(&mut self.tree, &output)?;
            let method = self.method.take().ok_or_else(|| error!(Closed, "the writer has ended"))?;
            method.publish(&output, outcome, end, sync)
        };
        finish().map_err(|error: Error| error.in_file(&self.shared.name))
    }

    /// Only now is it known which objects the file will have, and so where references and attachments can lead.
    fn settle_references(&mut self, mut output: &Output) -> Result<()> {
        if let Some(file) = self.tree.file.as_ref().filter(|_| !self.ledger.is_empty()) {
            // The copies are read back.
            self.heap.flush(&mut output)?;
            file.medium.measure()?;
        }
        scales::keep_true(&self.shared.name, &mut self.tree, &self.ledger, &mut self.heap, output)?;
        replace_placeholders(&mut self.tree, &self.ledger, &mut self.heap, output)?;
        self.heap.flush(&mut output)
    }
}

/// Writes all headers and indexes after the data. Gives what is left to do, and the address at which the file ends.
fn write_metadata(tree: &mut Tree, output: &Output) -> Result<(Outcome, u64)> {
    let mut metadata = Metadata::new(output.end(), output.sizes);
    let outcome = write_headers(tree, &mut metadata, output.ranks)?;
    if metadata.bytes.is_empty() {
        // The file must reach its stated end, also where the last bytes before that were only reserved.
        metadata.reserve(8)?;
    }
    metadata.store(output).map(|()| (outcome, metadata.end()))
}

impl Method {
    fn publish(self, output: &Output, mut outcome: Outcome, end: u64, sync: bool) -> Result<()> {
        // Copies have headers already, but nothing leads to those yet, so they can simply be overwritten.
        let first_new = if let Self::Add(addition) = &self { addition.start() } else { 0 };
        for edit in outcome.switches.extract_if(.., |edit| edit.address >= first_new) {
            output.write_at(edit.address, &edit.bytes)?;
        }
        let write_superblock =
            || output.write_at(0, &Superblock::encode(output.base, outcome.root, outcome.root_table, end));
        match self {
            Self::Stream(stream) => {
                write_superblock()?;
                let (mut spool, mut stream) = (&output.file, lock(&stream));
                spool.rewind()?;
                io::copy(&mut io::BufReader::with_capacity(1 << 20, spool), &mut *stream)?;
                Ok(stream.flush()?)
            }
            Self::Rename(replacement, lock) => {
                // Not every system can replace a file that is open.
                drop(lock);
                write_superblock()?;
                replacement.finish_on(&*output.disk, &output.file, sync)
            }
            Self::Add(addition) => addition.commit(outcome, end, sync),
        }
    }
}
