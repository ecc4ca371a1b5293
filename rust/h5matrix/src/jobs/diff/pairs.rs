//! Walks two hierarchies side by side, compares their links, and pairs their objects.

use std::collections::{HashMap, HashSet};

use super::references::below;
use super::{Difference, DifferenceKind, both, merged, note_fault};
use crate::error::Result;
use crate::format::link::Target;
use crate::format::{Meter, text};
use crate::object::{File, Object, ObjectKind, join};
use crate::pipeline::ReadOptions;

/// Two objects of one kind. Their headers are not kept, since a file may have millions.
pub(super) struct Pair {
    pub paths: [String; 2],
    pub addresses: [u64; 2],
    /// The elements of the first, if it is a dataset.
    pub elements: u64,
    /// The size of the larger one's elements.
    pub bytes: u64,
    /// Whether only a reference leads here from the objects that the caller named.
    pub is_outside: bool,
}

impl Pair {
    pub(super) fn outside(self) -> Self {
        Self { is_outside: true, ..self }
    }
}

pub(super) struct Pairing<'a> {
    files: [&'a File; 2],
    reading: &'a ReadOptions,
    /// The pairs of all walks so far.
    seen: HashSet<[u64; 2]>,
    /// The paths of a deep tree take memory in the square of its depth.
    meter: Meter,
}

/// The state of one walk.
struct Walk {
    starts: [Object; 2],
    /// What is still to be visited, with the next one last.
    waiting: Vec<([u64; 2], [String; 2])>,
    pairs: Vec<Pair>,
    /// For each side, the pair that an address is in. No object is in two, so cycles end.
    places: [HashMap<u64, usize>; 2],
}

impl<'a> Pairing<'a> {
    pub(super) fn new(files: [&'a File; 2], reading: &'a ReadOptions) -> Self {
        Self { files, reading, seen: HashSet::new(), meter: files[0].container().meter("the paths of the walk") }
    }

    /// Gives the pairs from `starts` down that no earlier walk has given.
    pub(super) fn walk(&mut self, starts: [Object; 2], found: &mut Vec<Difference>) -> Result<Vec<Pair>> {
        let first = (starts.each_ref().map(Object::address), starts.each_ref().map(|start| start.path().to_owned()));
        let mut walk = Walk { starts, waiting: vec![first], pairs: Vec::new(), places: Default::default() };
        while let Some((addresses, paths)) = walk.waiting.pop() {
            // The total is not known yet, but the caller can cancel.
            if self.seen.len() % 256 == 255 {
                self.reading.report(0, 1)?;
            }
            let outcome = self.visit(&mut walk, addresses, &paths, found);
            note_fault(self.files, &paths[0], outcome, found)?;
        }
        Ok(walk.pairs)
    }

    fn visit(
        &mut self,
        walk: &mut Walk,
        addresses: [u64; 2],
        paths: &[String; 2],
        found: &mut Vec<Difference>,
    ) -> Result<()> {
        let earlier = [0, 1].map(|side| walk.places[side].get(&addresses[side]));
        if earlier[0] != earlier[1] {
            let links = [0, 1].map(|side| match earlier[side] {
                Some(&index) => format!("a hard link to {}", walk.pairs[index].paths[side]),
                None => "an object of its own".into(),
            });
            found.push(Difference::between(&paths[0], DifferenceKind::Link, "links", links));
            return Ok(());
        }
        if self.seen.contains(&addresses) {
            return Ok(());
        }
        let objects = both([0, 1].map(|side| Object::at(self.files[side], addresses[side], paths[side].clone())))?;
        let kinds = objects.each_ref().map(Object::kind);
        if kinds[0] != kinds[1] {
            let kinds = kinds.map(|kind| format!("a {kind}"));
            found.push(Difference::between(&paths[0], DifferenceKind::Kind, "kinds", kinds));
            return Ok(());
        }
        let mut pair = Pair { paths: paths.clone(), addresses, elements: 0, bytes: 0, is_outside: false };
        // One that cannot be opened is reported when it is compared.
        if kinds[0] == ObjectKind::Dataset
            && let Ok([a, b]) = both(objects.clone().map(Object::into_dataset))
        {
            (pair.elements, pair.bytes) = (a.element_count(), a.stored.plain_size().max(b.stored.plain_size()));
        }
        self.seen.insert(addresses);
        for (places, address) in walk.places.iter_mut().zip(addresses) {
            places.insert(address, walk.pairs.len());
        }
        walk.pairs.push(pair);
        if kinds[0] == ObjectKind::Group { self.members(walk, objects, found) } else { Ok(()) }
    }

    fn members(&self, walk: &mut Walk, objects: [Object; 2], found: &mut Vec<Difference>) -> Result<()> {
        let groups = both(objects.map(Object::into_group))?;
        let links = both(groups.each_ref().map(|group| group.stored_links().map_err(|error| group.blame(error))))?;
        let above = groups[0].path().len() + groups[1].path().len();
        let weight = links.iter().flatten().map(|link| link.weight() + above).sum();
        self.meter.allocate(weight).map_err(|error| groups[0].blame(error))?;
        let mut members = Vec::new();
        for links in merged(links, |link| &link.name) {
            let Some(name) = links.iter().flatten().next().map(|link| text(&link.name)) else { continue };
            let paths = groups.each_ref().map(|group| join(group.path(), &name));
            match links.map(|link| link.map(|link| link.target)) {
                [Some(Target::Hard(a)), Some(Target::Hard(b))] => members.push(([a, b], paths)),
                [Some(a), Some(b)] if walk.leads_to_the_same([&a, &b]) => {}
                [Some(a), Some(b)] => {
                    found.push(Difference::between(&paths[0], DifferenceKind::Link, "links", [a, b].map(describe)));
                }
                [a, _] => {
                    let side = usize::from(a.is_none());
                    found.push(Difference::only_in(side, &paths[side], self.files[side].name()));
                }
            }
        }
        walk.waiting.extend(members.into_iter().rev());
        Ok(())
    }
}

impl Walk {
    /// Links that are not hard are not followed. What they say is compared.
    fn leads_to_the_same(&self, targets: [&Target; 2]) -> bool {
        match targets {
            [Target::Soft(a), Target::Soft(b)] => {
                let paths = [a, b].map(|path| str::from_utf8(path).ok());
                let within = [0, 1].map(|side| below(&self.starts[side], paths[side]?));
                a == b || within[0].is_some() && within[0] == within[1]
            }
            [Target::External { file, path }, Target::External { file: b_file, path: b_path }] => {
                (file, path) == (b_file, b_path)
            }
            [Target::User { class, data }, Target::User { class: b_class, data: b_data }] => {
                (class, data) == (b_class, b_data)
            }
            _ => false,
        }
    }
}

fn describe(target: Target) -> String {
    match target {
        Target::Hard(_) => "a hard link".into(),
        Target::Soft(path) => format!("a soft link to {}", text(&path)),
        Target::External { file, path } => format!("an external link to {} in {}", text(&path), text(&file)),
        Target::User { class, data } => format!("a link of class {class} with {} bytes", data.len()),
    }
}
