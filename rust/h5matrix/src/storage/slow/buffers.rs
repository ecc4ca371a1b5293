//! The buffers of requests. A long read uses the same ones again, since new memory costs a fault for every page.

use std::sync::{Arc, Mutex};

use super::WINDOW_BYTES;
use crate::error::Result;
use crate::storage::fetch::LONGEST_REQUEST;
use crate::storage::memory::{PAGE, zeroed};
use crate::storage::mutex::lock;

/// The allocator is quick enough with less than this.
const SMALLEST_KEPT: u64 = 64 << 10;

/// Buffers that are not in use. Those that are keep it alive, so all are freed when the last read ends.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<Vec<u8>>>);

pub(super) struct Buffer {
    memory: Vec<u8>,
    start: usize,
    length: usize,
    home: Option<Arc<Spares>>,
}

impl Buffer {
    /// A buffer with any content, for `length` bytes from `offset` of a file.
    pub(super) fn new(spares: &Arc<Spares>, offset: u64, length: u64) -> Result<Self> {
        let is_kept = (SMALLEST_KEPT..=LONGEST_REQUEST).contains(&length);
        // As in `Fetched`, the bytes get the same alignment as in the file.
        let alignment = if length >= SMALLEST_KEPT { PAGE } else { 16 };
        let size = if is_kept { length.next_power_of_two() } else { length }.saturating_add(alignment as u64);
        let spare = is_kept.then(|| {
            let mut spares = lock(&spares.0);
            spares.iter().rposition(|spare| spare.len() as u64 == size).map(|found| spares.remove(found))
        });
        let memory = spare.flatten().map_or_else(|| zeroed(size), Ok)?;
        let start = (offset as usize).wrapping_sub(memory.as_ptr().addr()) % alignment;
        Ok(Self { memory, start, length: length as usize, home: is_kept.then(|| Arc::clone(spares)) })
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.memory[self.start..][..self.length]
    }

    pub(super) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.memory[self.start..][..self.length]
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let Some(home) = &self.home else { return };
        let mut spares = lock(&home.0);
        if spares.iter().map(Vec::len).sum::<usize>() as u64 <= WINDOW_BYTES / 2 {
            spares.push(std::mem::take(&mut self.memory));
        }
    }
}
