//! Counts what one operation costs, and stops it when that is out of proportion to the file.
//!
//! A file can point to the same bytes any number of times, and can declare data that it never stores. A few kilobytes
//! can therefore ask for any amount of memory or time. So each operation (a read, a listing, a walk, a copy) has a
//! [`Meter`], and charges it before it fetches, decodes or allocates. [`Meter::allowance`] has all the rules.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Limits;
use crate::error::{Error, Result, ensure, error};
use crate::storage::{Length, capacity};

/// The max expansion never refuses this much.
const HARMLESS_BYTES: u64 = 256 << 20;
/// The same for a pass over elements that were never stored, which takes minutes at this size.
const LONGEST_PASS_BYTES: u64 = 1 << 40;
/// In a valid file, one stored byte can become a whole [`Value`](crate::Value).
const MEMORY_PER_STORED_BYTE: u64 = 128;
/// Any number of elements may share one variable-length fill value, so each may take this much from the heap.
const HEAP_BYTES_PER_ELEMENT: u64 = 256;

/// What an operation spends bytes on. A meter counts each separately.
#[derive(Clone, Copy)]
pub(crate) enum Cost {
    /// Memory for what is built from many small allocations. It is charged through [`Meter::allocate`].
    Memory,
    /// The blocks of one structure, such as the nodes of a B-tree. In a valid file they do not overlap.
    Structure,
    /// Stored data that a copy moves without decoding it.
    Copied,
    /// Variable-length values that are taken from the global heap.
    HeapValues,
    /// Large collections of the global heap, each time that one is loaded into the cache.
    HeapLoads,
    /// Chunks, by their size after decoding. They are charged through [`Meter::decode`].
    Decoded,
    /// One element, which is held whole even if it was never stored or only a member of it is wanted.
    Element,
    /// The elements that a read goes through, whether they are stored or not.
    Visited,
    /// The same for a pass in blocks, which does not have to fit in memory.
    Streamed,
}

const COSTS: usize = Cost::Streamed as usize + 1;

/// A total that only one thread adds to at a time. It is atomic so that a shared dataset can hold a meter.
#[derive(Debug, Default)]
struct Total(AtomicU64);

impl Total {
    #[inline]
    fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline]
    fn add(&self, amount: u64) -> u64 {
        let sum = self.get().saturating_add(amount);
        self.0.store(sum, Relaxed);
        sum
    }
}

/// The costs of one operation. The thread that runs the operation charges them, before it shares out any work.
#[derive(Debug)]
pub(crate) struct Meter {
    /// What the operation builds or reads, for errors: "the links".
    what: &'static str,
    limits: Limits,
    file_length: Length,
    outside_bytes: u64,
    /// Replaces the usual allowance of memory.
    most_memory: Option<u64>,
    elements: Total,
    spent: [Total; COSTS],
}

impl Meter {
    pub(super) fn new(what: &'static str, limits: Limits, file_length: Length) -> Self {
        let (elements, spent) = Default::default();
        Self { what, limits, file_length, outside_bytes: 0, most_memory: None, elements, spent }
    }

    /// A meter for something that is built from values which have been read already.
    pub(crate) fn of_memory(what: &'static str, most_memory: u64) -> Self {
        Self::new(what, Limits::DEFAULT, Length::new(0)).with_memory(most_memory)
    }

    /// Replaces the allowance of memory, for a result whose size the caller has asked for.
    pub(crate) fn with_memory(self, most_memory: u64) -> Self {
        Self { most_memory: Some(most_memory), ..self }
    }

    /// Measures the operation against data outside the file, such as external storage, if that is larger.
    pub(crate) fn with_outside_data(self, outside_bytes: u64) -> Self {
        Self { outside_bytes, ..self }
    }

    /// The bytes that the operation has to work from. The allowances are in proportion to them.
    #[inline]
    fn stored_bytes(&self) -> u64 {
        self.file_length.get().max(self.outside_bytes)
    }

    /// The most that the operation may spend on `cost`. `total` is what it asks for.
    #[inline]
    fn allowance(&self, cost: Cost, total: u64) -> u64 {
        let stored = self.stored_bytes();
        let memory = || {
            self.most_memory.unwrap_or(stored.saturating_mul(MEMORY_PER_STORED_BYTE).max(self.limits.metadata_bytes))
        };
        let inflated = |at_least: u64| stored.saturating_mul(self.limits.expansion).max(at_least);
        // Valid data is stored once. The margin covers what libhdf5 itself lets values share.
        let read_once = || stored.saturating_mul(2).saturating_add(16 << 20);
        match cost {
            // Small operations are spared the first look at the machine's memory, which reads files.
            Cost::Memory if total < capacity::STEP => memory(),
            Cost::Memory => memory().min(capacity::most_in_small_allocations()),
            Cost::Structure => stored,
            Cost::Copied => read_once(),
            Cost::HeapValues => read_once().saturating_add(self.elements.get().saturating_mul(HEAP_BYTES_PER_ELEMENT)),
            Cost::HeapLoads => read_once().saturating_mul(64),
            Cost::Decoded | Cost::Element => inflated(HARMLESS_BYTES),
            Cost::Visited if total <= HARMLESS_BYTES => HARMLESS_BYTES,
            // Going through as much as fits in memory is soon done.
            Cost::Visited => inflated(capacity::memory().min(LONGEST_PASS_BYTES)),
            Cost::Streamed => inflated(LONGEST_PASS_BYTES),
        }
    }

    #[cold]
    fn refusal(&self, cost: Cost, total: u64) -> Error {
        let (what, stored_bytes) = (self.what, self.stored_bytes());
        match cost {
            Cost::Memory => {
                error!(TooLarge, "{what} would take more than {} bytes of memory", self.allowance(cost, total))
            }
            Cost::Structure => error!(Corrupt, "{what} overlap: together they are longer than the file"),
            Cost::Copied => error!(Corrupt, "datasets or chunks share their storage"),
            Cost::HeapValues => error!(TooLarge, "variable-length values expand to far more than the file holds"),
            Cost::HeapLoads => error!(Corrupt, "variable-length values switch between large heaps far too often"),
            Cost::Decoded | Cost::Element | Cost::Visited | Cost::Streamed => error!(
                TooLarge,
                "a file of {stored_bytes} bytes would inflate to {total}, more than {} times its size (the max \
                 expansion)",
                self.limits.expansion
            ),
        }
    }

    /// Adds `bytes` to what the operation has spent on `cost`, and fails if that is more than it may.
    #[inline]
    pub(crate) fn charge(&self, cost: Cost, bytes: u64) -> Result<()> {
        let total = self.spent[cost as usize].add(bytes);
        if total <= self.allowance(cost, total) { Ok(()) } else { Err(self.refusal(cost, total)) }
    }

    /// Charges for about `bytes` of memory, before they are allocated. Strings and small vectors abort the process
    /// when memory runs out, so this also makes sure from time to time that there is room for more.
    #[inline]
    pub(crate) fn allocate(&self, bytes: usize) -> Result<()> {
        let (before, bytes) = (self.spent[Cost::Memory as usize].get(), bytes as u64);
        self.charge(Cost::Memory, bytes)?;
        if !capacity::passes_step(before, bytes) {
            return Ok(());
        }
        capacity::check_room(bytes.saturating_add(capacity::STEP)).map_err(|error| error.within(self.what))
    }

    /// Forgets the memory charged so far, once what was built has been handed to the caller.
    pub(crate) fn release_memory(&self) {
        self.spent[Cost::Memory as usize].0.store(0, Relaxed);
    }

    /// Charges for `count` chunks that each decode to `bytes`.
    pub(crate) fn decode(&self, count: u64, bytes: u64) -> Result<()> {
        let most = self.limits.chunk_bytes;
        ensure!(bytes <= most, TooLarge, "a chunk takes {bytes} bytes, more than {most} (the max chunk bytes)");
        self.charge(Cost::Decoded, count.saturating_mul(bytes))
    }

    /// Notes that `count` more elements are about to be decoded, which raises the allowance of heap values.
    #[inline]
    pub(crate) fn count_elements(&self, count: u64) {
        self.elements.add(count);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::error::ErrorKind::{Corrupt, TooLarge};

    /// The figures are those of docs/limits.md.
    #[test]
    fn each_cost_is_allowed_up_to_its_documented_bound_and_no_further() {
        let limits = Limits { metadata_bytes: 5000, ..Limits::DEFAULT };
        let cases = [
            (Cost::Memory, 10, 5000, TooLarge),
            (Cost::Memory, 1000, 128_000, TooLarge),
            (Cost::Structure, 1000, 1000, Corrupt),
            (Cost::Copied, 1000, 2000 + (16 << 20), Corrupt),
            (Cost::HeapValues, 1000, 2000 + (16 << 20) + 3 * 256, TooLarge),
            (Cost::HeapLoads, 1000, 64 * (2000 + (16 << 20)), Corrupt),
            (Cost::Decoded, 1000, 256 << 20, TooLarge),
            (Cost::Decoded, 10_000, 1_000_000_000, TooLarge),
            (Cost::Element, 1000, 256 << 20, TooLarge),
            (Cost::Visited, 1000, capacity::memory().clamp(256 << 20, 1 << 40), TooLarge),
            (Cost::Streamed, 1000, 1 << 40, TooLarge),
            (Cost::Streamed, 1 << 30, 100_000 << 30, TooLarge),
        ];
        for (cost, stored_bytes, bound, kind) in cases {
            let meter = Meter::new("the test", limits, Length::new(stored_bytes));
            meter.count_elements(3);
            meter.charge(cost, bound - 1).and_then(|()| meter.charge(cost, 1)).unwrap();
            assert_eq!(meter.charge(cost, 1).unwrap_err().kind(), kind);
            assert!(meter.charge(cost, u64::MAX).is_err(), "the total wrapped around");
        }
    }

    #[test]
    fn no_operation_may_take_more_than_half_of_the_memory() {
        let meter = Meter::of_memory("the test", u64::MAX);
        meter.charge(Cost::Memory, capacity::memory() / 2).unwrap();
        assert!(meter.allocate(1).unwrap_err().reason().starts_with("the test would take more than"));
        meter.release_memory();
        meter.allocate(1).unwrap();
    }
}
