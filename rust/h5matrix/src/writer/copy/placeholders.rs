//! At the commit, rewrites the references whose targets had not been copied when they were.

use std::collections::HashSet;

use super::Ledger;
use super::elements::{Carrier, Targets};
use super::ledger::Referrer;
use super::translation::Translation;
use crate::error::Result;
use crate::format::attribute::{self, AttributeMessage};
use crate::format::datatype::Datatype;
use crate::format::global_heap::NewGlobalHeap;
use crate::format::object_header::{ObjectHeader, kind};
use crate::pipeline::Output;
use crate::writer::tree::Tree;

/// Leads a placeholder to a copy of what it stands for, if there is any: the first that has not been replaced or deleted.
struct Settled<'a> {
    ledger: &'a Ledger,
    replaced: &'a HashSet<u64>,
    nulled: u64,
}

impl Targets for Settled<'_> {
    fn translate(&mut self, address: u64) -> Result<Option<u64>> {
        let Some(original) = self.ledger.awaited_at(address) else { return Ok(Some(address)) };
        let copies = self.ledger.copies_of(original);
        let copy = copies.iter().find(|copy| !self.replaced.contains(copy)).or(copies.last()).copied();
        self.nulled += u64::from(copy.is_none());
        Ok(copy)
    }
}

/// Reads the copies back from the file being written, so that their sources need not stay open.
pub(in crate::writer) fn replace_placeholders(
    tree: &mut Tree,
    ledger: &Ledger,
    heap: &mut NewGlobalHeap,
    output: &Output,
) -> Result<()> {
    if ledger.referrers.is_empty() {
        return Ok(());
    }
    let orphans = tree.nodes.iter().filter(|node| node.is_orphan());
    let replaced = &orphans.filter_map(|node| Some(node.header()?.address)).collect();
    for Referrer { address, label, parts } in &ledger.referrers {
        let node = tree.load(*address)?;
        let (Some(mut header), file) = (tree.nodes[node].header().cloned(), tree.file()?) else { continue };
        let mut carrier = Carrier::new(file, output, heap, Settled { ledger, replaced, nulled: 0 });
        if parts.contains(&None) {
            carrier.rewrite_elements(&mut header)?;
        }
        let is_due = |attribute: &AttributeMessage| {
            parts.contains(&Some(attribute.name.clone())) && !tree.nodes[node].attributes.contains_key(&attribute.name)
        };
        carrier.rewrite_attributes(&mut header, is_due)?;
        if let nulled @ 1.. = carrier.targets.nulled {
            log::warn!("{label}: {nulled} of its references lead outside the copy, and are null in it");
        }
        tree.alter(node, header);
    }
    Ok(())
}

impl Carrier<'_, Settled<'_>> {
    fn translation(&self, datatype: &Datatype) -> Result<Translation> {
        Ok(Translation::new(datatype, self.output.sizes, self.output.sizes)?.0)
    }

    fn rewrite_elements(&mut self, header: &mut ObjectHeader) -> Result<()> {
        let old = header.clone();
        let Some(datatype) = old.find(kind::DATATYPE) else { return Ok(()) };
        let translation = self.translation(&Datatype::read(self.file, datatype)?)?;
        for message in &mut header.messages {
            match message.kind {
                kind::FILL_VALUE | kind::OLD_FILL_VALUE => {
                    message.data = self.fill_value(message, &translation)?.into()
                }
                kind::DATA_LAYOUT => {
                    message.data = self.storage(&old, &translation, |_, mappings| Ok(mappings))?.into()
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn rewrite_attributes(
        &mut self,
        header: &mut ObjectHeader,
        is_due: impl Fn(&AttributeMessage) -> bool,
    ) -> Result<()> {
        let (file, order) = (self.file, attribute::creation_order(header, self.output.sizes)?);
        let rewrite = |old: AttributeMessage| {
            if !is_due(&old) {
                return Ok(old.without_padding(file));
            }
            let translation = self.translation(&Datatype::read(file, &old.datatype)?)?;
            self.attribute(&old, old.datatype.clone(), &translation)
        };
        let all = attribute::attributes(file, header, None)?.into_iter().map(rewrite).collect::<Result<Vec<_>>>()?;
        attribute::store(&mut self.output, header, order, &all)
    }
}
