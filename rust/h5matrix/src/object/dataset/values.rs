//! Reads a dataset's elements as values and strings.

use std::borrow::Cow;
use std::ops::Range;

use super::Dataset;
use crate::error::{Result, ensure};
use crate::format::datatype::Datatype;
use crate::format::global_heap::HeapPrefetch;
use crate::object::strings::{check_strings, strings};
use crate::object::value::{Decoder, Value};
use crate::pipeline::Picks;

/// The first block is small, for callers who want only the start.
const FIRST_BLOCK_BYTES: u64 = 16 << 10;
const LARGEST_BLOCK_BYTES: u64 = 32 << 20;

/// The iterator of [`Dataset::values`]. It ends with the first element that cannot be read.
pub struct Values<'a> {
    dataset: Cow<'a, Dataset>,
    decoder: Decoder,
    heap_prefetch: HeapPrefetch,
    unread: Range<u64>,
    block: Vec<u8>,
    position: usize,
    next_block_bytes: u64,
}

impl Dataset {
    /// The elements, of whatever type, one by one in row order. They are read in blocks, so memory stays bounded.
    pub fn values(&self) -> Values<'_> {
        Values {
            dataset: Cow::Borrowed(self),
            decoder: Decoder::new(self.file(), false),
            heap_prefetch: HeapPrefetch::new(self.container(), self.datatype()),
            unread: 0..self.element_count(),
            block: Vec::new(),
            position: 0,
            next_block_bytes: FIRST_BLOCK_BYTES,
        }
    }

    /// As [`Dataset::values`], but text that is not UTF-8 and floats that no `f64` holds are [`Value::Opaque`], with
    /// their bytes. Text comes without its padding. [Written](crate::Writer::write_values) with the same type, these
    /// values are the same again.
    pub fn exact_values(&self) -> Values<'_> {
        Values { decoder: Decoder::new(self.file(), true), ..self.values() }
    }

    /// The elements at these positions in row order, like [`Dataset::values`].
    pub fn values_in(&self, positions: Range<u64>) -> Result<Values<'_>> {
        self.check_positions(&positions).map_err(|error| self.blame(error))?;
        Ok(Values { unread: positions, ..self.values() })
    }

    /// Reads strings of fixed or variable length, flat and in row order. Bytes that are not UTF-8 become U+FFFD.
    pub fn read_strings(&self) -> Result<Vec<String>> {
        self.strings_at(&Picks::range(0..self.element_count()))
    }

    /// The strings at these positions in row order, which must exist.
    pub(crate) fn strings_at(&self, positions: &Picks) -> Result<Vec<String>> {
        let read = || {
            check_strings(self.datatype())?;
            self.strings_of(&self.bytes_at(positions)?)
        };
        read().map_err(|error| self.blame(error))
    }

    /// The strings that these stored elements are.
    pub(crate) fn strings_of(&self, elements: &[u8]) -> Result<Vec<String>> {
        strings(self.container(), self.datatype(), elements)
    }

    /// The values of stored elements of `datatype`, which is the dataset's or a part of it.
    pub(crate) fn decode(&self, datatype: &Datatype, elements: &[u8]) -> Result<Vec<Value>> {
        Decoder::new(self.file(), false).elements(datatype, elements).map_err(|error| self.blame(error))
    }

    fn check_positions(&self, positions: &Range<u64>) -> Result<()> {
        let count = self.element_count();
        ensure!(
            positions.start <= positions.end && positions.end <= count,
            OutOfRange,
            "{positions:?} is outside the {count} elements"
        );
        Ok(())
    }
}

/// Makes the iterator keep its dataset, so that it can be stored on its own.
pub fn detach_values(values: Values<'_>) -> Values<'static> {
    Values {
        dataset: Cow::Owned(values.dataset.into_owned()),
        decoder: values.decoder,
        heap_prefetch: values.heap_prefetch,
        unread: values.unread,
        block: values.block,
        position: values.position,
        next_block_bytes: values.next_block_bytes,
    }
}

impl Values<'_> {
    fn read_block(&mut self) -> Result<()> {
        let (start, size) = (self.unread.start, self.dataset.datatype().size() as u64);
        let end = self.unread.end.min(start + (self.next_block_bytes / size).max(1));
        self.block = Vec::new();
        self.block = match self.dataset.bytes_of_box(start..end) {
            // The fault may belong to a later element, so the blocks start again from a single one.
            Err(error) if error.is_in_content() && end - start > 1 => {
                self.next_block_bytes = size;
                self.dataset.bytes_of_box(start..start + 1)?
            }
            block => block?,
        };
        self.next_block_bytes = LARGEST_BLOCK_BYTES.min(8 * self.next_block_bytes);
        self.unread.start += self.block.len() as u64 / size;
        self.position = 0;
        Ok(())
    }

    fn decode_next(&mut self) -> Result<Value> {
        if self.position == self.block.len() {
            self.read_block()?;
        }
        let datatype = self.dataset.datatype();
        self.heap_prefetch.before(self.dataset.container(), &self.block[self.position..]);
        let element = &self.block[self.position..][..datatype.size()];
        self.position += datatype.size();
        // Any number of elements may share the fill value's part of the heap, so each has an allowance of its own.
        if self.dataset.fill() == Some(element) {
            return Decoder::new(self.dataset.file(), self.decoder.is_exact).element(datatype, element);
        }
        self.decoder.meter.release_memory();
        self.decoder.element(datatype, element)
    }
}

impl Iterator for Values<'_> {
    type Item = Result<Value>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.position == self.block.len() && self.unread.is_empty() {
            return None;
        }
        Some(self.decode_next().map_err(|error| {
            (self.unread, self.position) = (0..0, self.block.len());
            self.dataset.blame(error)
        }))
    }
}

impl std::fmt::Debug for Values<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Values").field("unread", &self.unread).finish_non_exhaustive()
    }
}
