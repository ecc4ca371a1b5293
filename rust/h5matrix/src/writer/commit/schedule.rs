//! Orders the edits of a commit so that every moment leaves a valid file, with all of the commit or none of it.
//!
//! If all edits lie in one page, one write makes them. Otherwise the commit takes a detour. Each header that changes
//! is routed through a pointer in the scaffold. Those pointers lie side by side, so one write leads them all to the new
//! messages, which in turn lead to stand-ins. The original structures are then edited at leisure.

use std::collections::BTreeSet;

use super::free_space::FreeSpace;
use super::headers::Revised;
use crate::error::Result;
use crate::format::change::{Journal, Overwrite, PAGE, Scaffold, Step, UndoRecord, is_in_one_page};
use crate::format::{Container, Edit, Space};
use crate::pipeline::Output;

/// Listing another overwrite takes about as many bytes as this.
const JOINED_BYTES: usize = 16;

/// A commit that is ready to be made: its undo record, scaffold and journal are written.
pub(super) struct Schedule {
    pub journal: Journal,
    pub lists_free_space: bool,
    /// Whether a prepared edit leads readers to new space.
    pub leads_to_new_space: bool,
    /// Whether a write that must be made whole crosses a page.
    pub may_tear: bool,
    /// Whether the switch takes several writes.
    pub is_in_parts: bool,
}

struct Planner<'a> {
    file: &'a Container,
    output: &'a Output,
    overwrites: Vec<Overwrite>,
    record: UndoRecord,
    may_tear: bool,
}

/// Gives `None` if the commit changes nothing.
pub(super) fn schedule(
    file: &Container,
    output: &Output,
    mut objects: Vec<Revised>,
    free: &mut FreeSpace,
) -> Result<Option<Schedule>> {
    let record = UndoRecord { previous_end: file.superblock.end - file.superblock.base, ..UndoRecord::default() };
    let mut planner = Planner { file, output, overwrites: Vec::new(), record, may_tear: false };
    for Revised { header_edits, revision, .. } in &mut objects {
        (*header_edits, revision.edits) = (planner.changed(header_edits)?, planner.changed(&revision.edits)?);
    }
    objects.retain(|object| object.edits().next().is_some() || !object.revision.transferred.is_empty());
    if objects.is_empty() {
        return Ok(None);
    }
    let edits = || objects.iter().flat_map(Revised::edits);
    let (start, end) = (edits().map(|edit| edit.address).min(), edits().map(|edit| edit.range().end).max());
    let is_direct = objects.iter().all(|object| object.revision.transferred.is_empty())
        && start.zip(end).is_some_and(|(start, end)| is_in_one_page(output.base, start..end));

    let leads_to_new_space = objects.iter().any(|object| object.revision.leads_to_new_space);
    for object in &mut objects {
        planner.add_preparations(object)?;
        if is_direct {
            object.edits().try_for_each(|edit| planner.add(edit, Step::Switch).map(drop))?;
        } else {
            planner.add_detour(object)?;
        }
    }
    free.describe(&mut planner.record);
    let record = planner.record.encode(output.end())?;
    output.write_at(output.allocate(record.len() as u64, 1)?, &record)?;

    let (end, mut space) = (output.end(), output);
    let mut scaffold = Scaffold { file, space: &mut space, transfers: Vec::new() };
    let is_in_parts = !is_direct && planner.build_scaffold(&mut scaffold, objects)? > 1;
    let Planner { overwrites, record, may_tear, .. } = planner;
    let journal = Journal { address: output.end(), end, overwrites, transfers: scaffold.transfers };
    output.write_at(journal.address, &journal.encode()?)?;
    Ok(Some(Schedule { journal, lists_free_space: !record.free.is_empty(), leads_to_new_space, may_tear, is_in_parts }))
}

impl Planner<'_> {
    fn stored(&self, edit: &Edit) -> Result<Vec<u8>> {
        self.file.medium.read_vec(self.output.base + edit.address, edit.bytes.len() as u64)
    }

    /// Leaves out the bytes that are there already.
    fn changed(&self, edits: &[Edit]) -> Result<Vec<Edit>> {
        let parts = edits.iter().map(|edit| Ok(edit.differences(&self.stored(edit)?, JOINED_BYTES)));
        parts.collect::<Result<Vec<_>>>().map(|parts| parts.concat())
    }

    /// Lists an edit in the journal and in the undo record.
    fn add(&mut self, edit: &Edit, step: Step) -> Result<&mut Overwrite> {
        let (address, old, number) = (edit.address, self.stored(edit)?, self.overwrites.len());
        self.record.old_bytes.push(Edit { address, bytes: old.clone() });
        self.overwrites.push(Overwrite { address, old, versions: vec![(step, edit.bytes.clone())] });
        Ok(&mut self.overwrites[number])
    }

    /// As [`Planner::add`], for an edit that is made before the switch while readers can reach it.
    fn add_whole(&mut self, edit: &Edit) -> Result<Option<&mut Overwrite>> {
        let Some(edit) = edit.differences(&self.stored(edit)?, usize::MAX).pop() else { return Ok(None) };
        self.may_tear |= !is_in_one_page(self.output.base, edit.range());
        self.add(&edit, Step::Prepare).map(Some)
    }

    fn add_preparations(&mut self, object: &mut Revised) -> Result<()> {
        for edit in std::mem::take(&mut object.revision.unused) {
            let (address, old) = (edit.address, self.stored(&edit)?);
            self.overwrites.push(Overwrite { address, old, versions: vec![(Step::Prepare, edit.bytes)] });
        }
        object.revision.prepared.iter().try_for_each(|edit| self.add_whole(edit).map(drop))
    }

    /// Lists all of an object's writes, except that the route lacks its target until the scaffold is built.
    fn add_detour(&mut self, object: &mut Revised) -> Result<()> {
        for edit in &object.revision.detached {
            if let Some(write) = self.add_whole(edit)? {
                write.versions.push((Step::Tidy, write.old.clone()));
            }
        }
        let route = object.old.redirect(self.output.sizes, (0, 0))?;
        let routed = route.range();
        if !is_in_one_page(self.output.base, routed.clone()) {
            // The file is copied for this, which the relay spares all later commits.
            self.may_tear = true;
            object.header_edits = vec![object.old.edit_with_relay(&object.new, &mut self.output)?];
        }
        let restored = self.add(&route, Step::Restore)?;
        restored.versions[0].1.clone_from(&restored.old);
        object.header_edits.iter().for_each(|edit| edit.apply_to(routed.start, &mut restored.versions[0].1));
        object.route = self.overwrites.len() - 1;

        for edit in object.edits() {
            let (start, end) = (edit.address, edit.range().end);
            for part in [start..end.min(routed.start), start.max(routed.end)..end] {
                if !part.is_empty() {
                    let bytes = edit.bytes[(part.start - start) as usize..(part.end - start) as usize].to_vec();
                    self.add(&Edit { address: part.start, bytes }, Step::Rewrite)?;
                }
            }
        }
        self.record.lost.append(&mut object.revision.transferred);
        Ok(())
    }

    /// Gives the number of pages that the switch takes.
    fn build_scaffold(&mut self, scaffold: &mut Scaffold<'_>, mut objects: Vec<Revised>) -> Result<usize> {
        let sizes = self.output.sizes;
        // Links and their counts share the first page. With only some of them, libhdf5 could free what has a name.
        let linking = BTreeSet::from_iter(objects.iter().filter(|it| it.changes_links).map(|it| it.family));
        objects.sort_by_key(|object| (!linking.contains(&object.family), object.family));
        let mut pointers = Vec::new();
        for object in &mut objects {
            let mut header = object.new.clone();
            object.revision.stand_ins.drain(..).try_for_each(|build| build(scaffold, &mut header))?;
            let blocks = [object.old.write_block(scaffold.space)?, header.write_block(scaffold.space)?];
            pointers.push([object.old.pointer_block(sizes, blocks[0])?, object.old.pointer_block(sizes, blocks[1])?]);
        }
        let (mut first, mut pages) = (0, 0);
        while first < objects.len() {
            let mut length = 0;
            let fitting = pointers[first..].iter().take_while(|[old, _]| {
                length += old.len() as u64;
                length <= PAGE
            });
            let full = first + fitting.count();
            let is_between_families =
                |&at: &usize| objects.get(at).is_none_or(|next| next.family != objects[at - 1].family);
            let end = (first + 1..=full).rfind(is_between_families).unwrap_or(full);
            self.add_page(scaffold.space, &objects[first..end], &pointers[first..end])?;
            (first, pages) = (end, pages + 1);
        }
        Ok(pages)
    }

    /// Writes the old pointers of these objects within one page, and routes their headers there.
    fn add_page(&mut self, space: &mut dyn Space, objects: &[Revised], pointers: &[[Vec<u8>; 2]]) -> Result<()> {
        let [old, new] = [0, 1].map(|state| Vec::from_iter(pointers.iter().flat_map(|both| &both[state]).copied()));
        let (base, length) = (self.output.base, old.len() as u64);
        let room = space.reserve(2 * length)?;
        let mut address =
            if is_in_one_page(base, room..room + length) { room } else { (base + room).next_multiple_of(PAGE) - base };
        space.fill(address, &old)?;
        self.overwrites.push(Overwrite { address, old, versions: vec![(Step::Switch, new)] });
        for (object, [pointer, _]) in objects.iter().zip(pointers) {
            let route = object.old.redirect(space.sizes(), (address, pointer.len() as u64))?;
            self.overwrites[object.route].versions.insert(0, (Step::Route, route.bytes));
            address += pointer.len() as u64;
        }
        Ok(())
    }
}
