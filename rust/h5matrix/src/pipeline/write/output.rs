//! A file being written, as an address space that grows.

use std::fs;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::backlog::Backlog;
use crate::error::{Result, ensure, error};
use crate::format::superblock::NodeRanks;
use crate::format::{Edit, Sizes, Space};
use crate::storage::memory::{reserve, zeroed};
use crate::storage::{Disk, preallocate, read_exact_at};

pub(crate) struct Output {
    pub file: Arc<fs::File>,
    pub disk: Arc<dyn Disk>,
    /// The offset of address 0.
    pub base: u64,
    pub sizes: Sizes,
    pub ranks: NodeRanks,
    /// The first address that is not given out.
    end: AtomicU64,
    /// Addresses whose bytes someone else supplies. The file leaves them out.
    gap: OnceLock<Range<u64>>,
    pub(super) backlog: Backlog,
}

/// Where `length` bytes end if they start at the first multiple of `alignment` from `start` on.
fn end_of(start: u64, alignment: u64, length: u64, sizes: Sizes) -> Result<u64> {
    let limit = (u64::MAX >> (64 - 8 * sizes.address.min(sizes.length).min(8))).min(i64::MAX as u64);
    let end = start
        .checked_next_multiple_of(alignment)
        .and_then(|start| start.checked_add(length))
        .filter(|&end| end < limit);
    end.ok_or_else(|| error!(TooLarge, "the file would outgrow its {}-byte addresses", sizes.address.min(sizes.length)))
}

impl Output {
    /// A new file, in which addresses are given out from `end` on.
    pub(crate) fn new(disk: Arc<dyn Disk>, file: Arc<fs::File>, end: u64) -> Self {
        Self {
            file,
            disk,
            base: 0,
            sizes: Sizes::USUAL,
            ranks: NodeRanks::USUAL,
            end: end.into(),
            gap: OnceLock::new(),
            backlog: Backlog::default(),
        }
    }

    /// Another handle, through which a task in the background writes to addresses that it was given.
    pub(crate) fn for_writing_only(&self) -> Self {
        let fresh = Self::new(Arc::clone(&self.disk), Arc::clone(&self.file), u64::MAX);
        Self { base: self.base, gap: self.gap.clone(), ..fresh }
    }

    /// Makes the next addresses the gap, of which a file has one at most.
    pub(crate) fn leave_gap(&self, length: u64) -> Result<()> {
        let start = self.allocate(length, 1)?;
        self.gap.set(start..start + length).map_err(|_| error!(InvalidArgument, "the file has a gap already"))
    }

    pub(crate) fn gap(&self) -> Range<u64> {
        self.gap.get().cloned().unwrap_or_default()
    }

    pub(crate) fn end(&self) -> u64 {
        self.catch_up();
        self.end.load(Relaxed)
    }

    pub(crate) fn allocate(&self, length: u64, alignment: u64) -> Result<u64> {
        self.catch_up();
        self.allocate_at_once(length, alignment)
    }

    /// As [`Output::allocate`], but ahead of the backlog.
    pub(super) fn allocate_at_once(&self, length: u64, alignment: u64) -> Result<u64> {
        let mut start = self.end.load(Relaxed);
        loop {
            let end = end_of(start, alignment, length, self.sizes)?;
            match self.end.compare_exchange_weak(start, end, Relaxed, Relaxed) {
                Ok(_) => return Ok(end - length),
                Err(now) => start = now,
            }
        }
    }

    /// Announces that all these bytes are about to be written.
    pub(super) fn prepare(&self, address: u64, length: u64) {
        preallocate(&self.file, self.base + address, length);
    }

    /// Writes bytes that precede address 0.
    pub(crate) fn write_user_block(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        Ok(self.disk.write(&self.file, offset, bytes)?)
    }

    pub(crate) fn write_at(&self, address: u64, bytes: &[u8]) -> Result<()> {
        Ok(self.disk.write(&self.file, self.offset_of(address), bytes)?)
    }

    /// Reads what the file has, or what was allocated. The part of that which the file does not reach yet is zero.
    pub(crate) fn read_at(&self, address: u64, length: u64) -> Result<Vec<u8>> {
        let is_inside = address.saturating_add(length) <= self.end.load(Relaxed) && !self.gap().contains(&address);
        ensure!(is_inside, Truncated, "{length} bytes at byte {address} lie outside the file");
        let (offset, mut bytes) = (self.offset_of(address), zeroed(length)?);
        let present = self.file.metadata()?.len().saturating_sub(offset).min(length);
        Ok(read_exact_at(&self.file, offset, &mut bytes[..present as usize]).map(|()| bytes)?)
    }

    fn offset_of(&self, address: u64) -> u64 {
        let gap = self.gap();
        self.base + address - if address >= gap.end { gap.end - gap.start } else { 0 }
    }
}

/// Structures that follow each other from some address on, collected so that one write stores them all.
pub(crate) struct Metadata {
    start: u64,
    pub bytes: Vec<u8>,
    /// What goes to addresses that were reserved before `start`.
    earlier: Vec<Edit>,
    sizes: Sizes,
}

impl Metadata {
    pub(crate) fn new(start: u64, sizes: Sizes) -> Self {
        Self { start, bytes: Vec::new(), earlier: Vec::new(), sizes }
    }

    pub(crate) fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// Nothing else may have been allocated since this was made.
    pub(crate) fn store(&self, output: &Output) -> Result<()> {
        output.write_at(output.allocate(self.bytes.len() as u64, 1)?, &self.bytes)?;
        self.earlier.iter().try_for_each(|edit| output.write_at(edit.address, &edit.bytes))
    }
}

impl Space for Metadata {
    fn sizes(&self) -> Sizes {
        self.sizes
    }

    fn reserve(&mut self, length: u64) -> Result<u64> {
        let end = end_of(self.end(), 8, length, self.sizes)?;
        let more = end - self.end();
        reserve(&mut self.bytes, more)?;
        self.bytes.resize((end - self.start) as usize, 0);
        Ok(end - length)
    }

    fn fill(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        match address.checked_sub(self.start) {
            Some(offset) => self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes),
            None => self.earlier.push(Edit { address, bytes: bytes.to_vec() }),
        }
        Ok(())
    }
}

/// Structures that are written at once, between the data.
impl Space for &Output {
    fn sizes(&self) -> Sizes {
        self.sizes
    }

    fn reserve(&mut self, length: u64) -> Result<u64> {
        self.allocate(length, 8)
    }

    fn fill(&mut self, address: u64, bytes: &[u8]) -> Result<()> {
        self.write_at(address, bytes)
    }
}
