//! Carries elements that point into their file over to another.

use std::sync::Mutex;

use bytes::Bytes;

use super::options::Progress;
use super::translation::{Step, Translation};
use crate::element::Transform;
use crate::error::{Result, ensure};
use crate::format::attribute::AttributeMessage;
use crate::format::datatype::ReferenceFormat;
use crate::format::global_heap::{HeapId, HeapPrefetch, NewGlobalHeap};
use crate::format::object_header::Message;
use crate::format::reference::StoredReference;
use crate::format::{Container, Cost, Meter, Space, fill_value};
use crate::pipeline::Output;
use crate::pipeline::parallel::lock;
use crate::storage::memory::zeroed;

/// Says what the references of a copy lead to.
pub(super) trait Targets: Send {
    /// What an object's address in the source becomes. `None` makes the reference null.
    fn translate(&mut self, address: u64) -> Result<Option<u64>>;
}

/// Carries elements from `file` to `output`.
pub(super) struct Carrier<'a, T> {
    pub file: &'a Container,
    pub output: &'a Output,
    pub heap: &'a mut NewGlobalHeap,
    pub targets: T,
    pub meter: Meter,
    pub progress: Progress,
}

impl<'a, T: Targets> Carrier<'a, T> {
    pub(super) fn new(file: &'a Container, output: &'a Output, heap: &'a mut NewGlobalHeap, targets: T) -> Self {
        Self { file, output, heap, targets, meter: file.meter("the copy"), progress: Progress::default() }
    }

    /// The attribute as the new file has it, where its type is `datatype`.
    pub(super) fn attribute(
        &mut self,
        old: &AttributeMessage,
        datatype: Message,
        translation: &Translation,
    ) -> Result<AttributeMessage> {
        let (_, dataspace, data) = old.content(self.file)?;
        let (dataspace, data) = (dataspace.encode(self.output.sizes)?, self.translate_elements(translation, &data)?);
        let mut new = AttributeMessage::new(old.name.clone(), old.is_utf8, datatype, dataspace, &data)?;
        new.stored.order = old.stored.order;
        Ok(new)
    }

    /// A fill value message as the new file has it.
    pub(super) fn fill_value(&mut self, message: &Message, translation: &Translation) -> Result<Vec<u8>> {
        fill_value::with_value(message, |value| {
            ensure!(value.len() == translation.from, Corrupt, "the fill value is not one element");
            self.translate_elements(translation, value)
        })
    }

    /// The elements of a dataset or attribute as the new file has them.
    pub(super) fn translate_elements(&mut self, translation: &Translation, old: &[u8]) -> Result<Vec<u8>> {
        self.allow_for(translation, old);
        self.entries(translation, old)
    }

    /// Tells the meter that the stored elements `old` are about to be carried over.
    fn allow_for(&self, translation: &Translation, old: &[u8]) {
        self.meter.count_elements((old.len() / translation.from) as u64);
    }

    fn entries(&mut self, translation: &Translation, old: &[u8]) -> Result<Vec<u8>> {
        let mut new = zeroed(((old.len() / translation.from) as u64).saturating_mul(translation.to as u64))?;
        self.each(translation, old, &mut new).map(|()| new)
    }

    fn each(&mut self, translation: &Translation, old: &[u8], new: &mut [u8]) -> Result<()> {
        if translation.is_plain() {
            new.copy_from_slice(&old[..new.len()]);
            return Ok(());
        }
        let mut heap_prefetch = match &translation.step {
            _ if !self.file.prefetches() || old.len() == translation.from => HeapPrefetch::default(),
            Step::Sequence(_) => HeapPrefetch::with_pointers(translation.from, [0]),
            Step::Compound(members) => {
                let sequences = members.iter().filter(|(.., member)| matches!(member.step, Step::Sequence(_)));
                HeapPrefetch::with_pointers(translation.from, sequences.map(|&(offset, ..)| offset))
            }
            _ => HeapPrefetch::default(),
        };
        let pairs = old.chunks_exact(translation.from).zip(new.chunks_exact_mut(translation.to));
        pairs.enumerate().try_for_each(|(index, (element, new))| {
            heap_prefetch.before(self.file, &old[index * translation.from..]);
            self.element(&translation.step, element, new)
        })
    }

    /// `new` starts as zeros, which is what a null pointer is. The recursion is as deep as the type, which is limited.
    fn element(&mut self, step: &Step, old: &[u8], new: &mut [u8]) -> Result<()> {
        let pointer = match step {
            Step::Plain => old.to_vec(),
            Step::Reference(format) => self.reference(*format, old)?,
            Step::Sequence(entry) => self.sequence(entry, old)?,
            Step::Array(count, entry) => {
                return self.each(entry, &old[..count * entry.from], &mut new[..count * entry.to]);
            }
            Step::Compound(members) => {
                let mut members = members.iter();
                return members.try_for_each(|(from, to, translation)| {
                    self.each(translation, &old[*from..][..translation.from], &mut new[*to..][..translation.to])
                });
            }
        };
        new[..pointer.len()].copy_from_slice(&pointer);
        Ok(())
    }

    fn sequence(&mut self, entry: &Translation, old: &[u8]) -> Result<Vec<u8>> {
        let mut cursor = self.file.cursor(old, "variable-length value", 0);
        let (count, Some(id)) = (cursor.u32()?, HeapId::decode(&mut cursor)?) else { return Ok(Vec::new()) };
        let length = u64::from(count) * entry.from as u64;
        let bytes = if count == 0 { Bytes::new() } else { id.read_value(self.file, length, &self.meter)? };
        let (entries, mut out) = (self.entries(entry, &bytes)?, self.output.encoder());
        self.heap.add_sequence(&mut self.output, count, &entries, &mut out).map(|()| out.finish())
    }

    fn reference(&mut self, format: ReferenceFormat, old: &[u8]) -> Result<Vec<u8>> {
        let Some(mut reference) = StoredReference::decode(self.file, format, old)? else { return Ok(Vec::new()) };
        // A reference that names another file keeps its target, as an external link does.
        if !reference.is_external {
            let Some(address) = self.targets.translate(reference.address)? else { return Ok(Vec::new()) };
            reference.address = address;
        }
        self.meter.charge(Cost::HeapValues, reference.details.len() as u64)?;
        reference.encode(format, self.heap, &mut self.output)
    }
}

/// A carrier as a transform of the write pipeline.
pub(super) struct Carrying<'a, 'b, T> {
    pub carrier: Mutex<&'a mut Carrier<'b, T>>,
    pub translation: &'a Translation,
}

impl<T: Targets> Transform for Carrying<'_, '_, T> {
    fn input_size(&self) -> usize {
        self.translation.from
    }

    fn output_size(&self) -> usize {
        self.translation.to
    }

    fn apply(&self, old: &[u8], new: &mut [u8]) -> Result<()> {
        let mut carrier = lock(&self.carrier);
        new.fill(0);
        carrier.allow_for(self.translation, old);
        carrier.each(self.translation, old, new)
    }
}
