//! Carries elements that point into their file over to another.

use bytes::Bytes;

use super::Copier;
use super::plan::{Plan, Step};
use crate::error::{Result, ensure, error};
use crate::format::Space;
use crate::format::datatype::ReferenceFormat;
use crate::format::global_heap::{ALLOWANCE_PER_ELEMENT, HeapId};
use crate::format::reference::StoredReference;
use crate::storage::memory::zeroed;

impl Copier<'_> {
    /// The elements of a dataset or attribute as the new file has them.
    pub(super) fn translate_elements(&mut self, plan: &Plan, old: &[u8]) -> Result<Vec<u8>> {
        let count = (old.len() / plan.from) as u64;
        self.allowance = self.allowance.saturating_add(count.saturating_mul(ALLOWANCE_PER_ELEMENT));
        self.entries(plan, old)
    }

    fn entries(&mut self, plan: &Plan, old: &[u8]) -> Result<Vec<u8>> {
        let mut new = zeroed(((old.len() / plan.from) as u64).saturating_mul(plan.to as u64))?;
        self.each(plan, old, &mut new).map(|()| new)
    }

    fn each(&mut self, plan: &Plan, old: &[u8], new: &mut [u8]) -> Result<()> {
        if plan.is_plain() {
            new.copy_from_slice(&old[..new.len()]);
            return Ok(());
        }
        let mut pairs = old.chunks_exact(plan.from).zip(new.chunks_exact_mut(plan.to));
        pairs.try_for_each(|(old, new)| self.element(&plan.step, old, new))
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
                return members.try_for_each(|(from, to, plan)| {
                    self.each(plan, &old[*from..][..plan.from], &mut new[*to..][..plan.to])
                });
            }
        };
        new[..pointer.len()].copy_from_slice(&pointer);
        Ok(())
    }

    fn sequence(&mut self, entry: &Plan, old: &[u8]) -> Result<Vec<u8>> {
        let mut cursor = self.file.cursor(old, "variable-length value", 0);
        let (count, Some(id)) = (cursor.u32()?, HeapId::decode(&mut cursor)?) else { return Ok(Vec::new()) };
        let length = u64::from(count) * entry.from as u64;
        let bytes = if count == 0 { Bytes::new() } else { id.read(self.file)? };
        ensure!(
            bytes.len() as u64 >= length,
            Corrupt,
            "a variable-length value has {} of its {length} bytes",
            bytes.len()
        );
        self.spend(length)?;
        let (entries, mut out) = (self.entries(entry, &bytes[..length as usize])?, self.output.encoder());
        self.heap.add_sequence(&mut self.output, count, &entries, &mut out).map(|()| out.finish())
    }

    fn reference(&mut self, format: ReferenceFormat, old: &[u8]) -> Result<Vec<u8>> {
        let Some(mut reference) = StoredReference::decode(self.file, format, old)? else { return Ok(Vec::new()) };
        let copy = if reference.is_external { None } else { self.translate(reference.address)? };
        let Some(address) = copy else {
            self.nulled += 1;
            return Ok(Vec::new());
        };
        self.spend(reference.details.len() as u64)?;
        reference.address = address;
        reference.encode(format, self.heap, &mut self.output)
    }

    fn spend(&mut self, length: u64) -> Result<()> {
        let left = self.allowance.checked_sub(length);
        self.allowance =
            left.ok_or_else(|| error!(TooLarge, "variable-length values expand to far more than the file holds"))?;
        Ok(())
    }
}
