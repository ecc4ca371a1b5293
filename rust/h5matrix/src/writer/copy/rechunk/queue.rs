//! Chunks that are encoded in the background while the copy goes on, and the headers that wait for them.
//!
//! The queue lasts from one dataset to the next, so small ones are compressed side by side too. When it is worked off
//! depends only on sizes, and not on threads, so that the copy always has the same bytes.

use std::collections::VecDeque;

use super::super::objects::Copier;
use crate::error::Result;
use crate::format::Description;
use crate::format::chunk_index::Chunk;
use crate::format::object_header::{ObjectHeader, kind};
use crate::pipeline::EncodedChunks;
use crate::pipeline::parallel::Window;

/// How much may wait while the next tile is read.
const ROOM_BYTES: u64 = 24 << 20;
/// No entry counts for less, which limits their number.
const ENTRY_BYTES: u64 = 16 << 10;

#[derive(Default)]
pub(in crate::writer::copy) struct Queue {
    window: Option<Window<'static, Result<EncodedChunks>>>,
    /// With the size of each. `None` stands for the window's next task.
    entries: VecDeque<(u64, Option<Box<Unfinished>>)>,
    bytes: u64,
    /// The chunks of the first header that waits or is still to come.
    placed: Vec<Chunk>,
}

/// A dataset that lacks only its chunk index.
struct Unfinished {
    number: usize,
    header: ObjectHeader,
    description: Description,
}

impl Queue {
    fn add(&mut self, bytes: u64, header: Option<Box<Unfinished>>) {
        self.bytes += bytes.max(ENTRY_BYTES);
        self.entries.push_back((bytes.max(ENTRY_BYTES), header));
    }
}

impl Copier<'_> {
    /// Adds a task that holds `bytes` of memory. Its chunks belong to the next header.
    pub(super) fn queue_task(
        &mut self,
        bytes: u64,
        task: impl FnOnce() -> Result<EncodedChunks> + Send + 'static,
    ) -> Result<()> {
        self.make_room()?;
        let threads = self.carrier.progress.options.threads;
        self.queue.window.get_or_insert_with(|| Window::new(threads, ROOM_BYTES)).push(bytes, task);
        self.queue.add(bytes, None);
        Ok(())
    }

    /// Has the header of the object with this number written once its tasks have ended.
    pub(in crate::writer::copy) fn queue_header(
        &mut self,
        number: usize,
        header: ObjectHeader,
        description: Description,
    ) -> Result<()> {
        let bytes = header.messages.iter().map(|message| message.data.len() as u64).sum();
        self.queue.add(bytes, Some(Unfinished { number, header, description }.into()));
        self.make_room()
    }

    /// The last task stays whatever its size, so that huge chunks keep two threads busy.
    pub(super) fn make_room(&mut self) -> Result<()> {
        while self.queue.bytes > ROOM_BYTES && self.queue.entries.len() > 1 {
            self.finish_next()?;
        }
        Ok(())
    }

    pub(in crate::writer::copy) fn drain_queue(&mut self) -> Result<()> {
        (0..self.queue.entries.len()).try_for_each(|_| self.finish_next())
    }

    fn finish_next(&mut self) -> Result<()> {
        let Some((bytes, header)) = self.queue.entries.pop_front() else { return Ok(()) };
        self.queue.bytes -= bytes;
        let Some(Unfinished { number, mut header, mut description }) = header.map(|header| *header) else {
            let mut encoded = self.queue.window.as_mut().and_then(Window::pop).transpose()?.unwrap_or_default();
            encoded.place(self.output, 1, &mut self.queue.placed)?;
            return self.carrier.progress.advance(0);
        };
        let (mut chunks, mut output) = (std::mem::take(&mut self.queue.placed), self.output);
        chunks.sort_unstable_by_key(|chunk| chunk.number);
        description.write_index(&mut output, self.output.ranks, &chunks)?;
        header.set(kind::DATA_LAYOUT, description.encode_layout(output.sizes));
        self.carrier.targets.survey.objects[number].copy.write(&mut output, &header)
    }
}
