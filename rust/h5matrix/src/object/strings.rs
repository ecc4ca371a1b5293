//! Decodes many strings at once.

use std::ops::Range;

use super::value::unpadded;
use crate::error::{Error, Result, error};
use crate::format::datatype::{Datatype, StringFormat, TypeClass};
use crate::format::global_heap::{self, HeapId, HeapPrefetch, HeapReader};
use crate::format::{Container, Meter, text};
use crate::storage::memory::{copied, reserve};

/// Shuffled strings are gathered in loops that do nothing else, so that their cache misses overlap.
const GATHERED_STRINGS: usize = 256;

pub(super) fn check_strings(datatype: &Datatype) -> Result<()> {
    match datatype.type_class() {
        TypeClass::FixedString(_) | TypeClass::VariableString(_) => Ok(()),
        _ => Err(not_strings(datatype)),
    }
}

fn not_strings(datatype: &Datatype) -> Error {
    error!(WrongType, "the elements are not strings; their type is {datatype}")
}

pub(crate) fn strings(file: &Container, datatype: &Datatype, elements: &[u8]) -> Result<Vec<String>> {
    // The caller wants them all at once, so only the machine's memory bounds them.
    let (mut strings, mut unread) = (Vec::new(), elements);
    let (meter, mut elements) =
        (&file.meter("the strings").with_memory(u64::MAX), elements.chunks_exact(datatype.size()));
    meter.count_elements(elements.len() as u64);
    reserve(&mut strings, elements.len() as u64)?;
    let mut push = |bytes: &[u8]| {
        meter.allocate(bytes.len() + 16)?;
        let string = String::from_utf8(copied(bytes)?)
            .or_else(|bad| meter.allocate(3 * bytes.len()).map(|()| text(bad.as_bytes())));
        string.map(|string| strings.push(string))
    };
    match datatype.type_class() {
        TypeClass::FixedString(format) => elements.try_for_each(|element| push(unpadded(element, format)))?,
        TypeClass::VariableString(format) => {
            let ids = elements.clone().filter_map(|element| HeapId::of_element(file, element).ok()?);
            if ids.is_sorted_by_key(|(id, _)| id.collection) {
                let (mut heap, mut heap_prefetch) = (HeapReader::new(file, meter), HeapPrefetch::new(file, datatype));
                for element in elements {
                    heap_prefetch.before(file, unread);
                    unread = &unread[element.len()..];
                    match HeapId::of_element(file, element)? {
                        Some((id, length)) => push(unpadded(heap.value(id, length.into())?, format))?,
                        None => push(&[])?,
                    }
                }
            } else {
                let (bytes, places) = in_heap_order(file, meter, format, elements)?;
                let mut batch = Vec::new();
                for places in places.chunks(GATHERED_STRINGS) {
                    batch.clear();
                    reserve(&mut batch, places.iter().map(|place| place.len() as u64).sum())?;
                    places.iter().for_each(|place| batch.extend_from_slice(&bytes[place.clone()]));
                    let mut rest = &batch[..];
                    places.iter().try_for_each(|place| push(rest.split_off(..place.len()).unwrap_or_default()))?;
                }
            }
        }
        _ => return Err(not_strings(datatype)),
    }
    Ok(strings)
}

/// Copies the strings into one buffer in the order of the heap, and gives the place of each. Taken in a shuffled order,
/// they would load each part of a large heap many times.
fn in_heap_order<'a>(
    file: &Container,
    meter: &Meter,
    format: &StringFormat,
    elements: impl ExactSizeIterator<Item = &'a [u8]>,
) -> Result<(Vec<u8>, Vec<Range<usize>>)> {
    let (mut wanted, mut places, mut bytes) = (Vec::new(), Vec::new(), Vec::new());
    reserve(&mut wanted, elements.len() as u64)?;
    reserve(&mut places, elements.len() as u64)?;
    places.resize(elements.len(), 0..0);
    for (position, element) in elements.enumerate() {
        let found = HeapId::of_element(file, element)?;
        wanted.extend(found.map(|(id, length)| (id.collection, id.index, length, position)));
    }
    wanted.sort_unstable_by_key(|&(collection, ..)| collection);
    let mut heap = HeapReader::new(file, meter);
    for at in 0..wanted.len() {
        if file.prefetches() && (at == 0 || wanted[at - 1].0 != wanted[at].0) {
            global_heap::look_ahead(file, wanted[at..].iter().map(|&(collection, ..)| collection));
        }
        let (collection, index, ref mut length, _) = wanted[at];
        let string = unpadded(heap.value(HeapId { collection, index }, (*length).into())?, format);
        meter.allocate(string.len())?;
        reserve(&mut bytes, string.len() as u64)?;
        bytes.extend_from_slice(string);
        *length = string.len() as u32;
    }
    let mut start = 0;
    for (_, _, length, position) in wanted {
        places[position] = start..start + length as usize;
        start += length as usize;
    }
    Ok((bytes, places))
}
