//! Finds the objects of a copy, and counts the links between them, before any is written.

use std::collections::HashMap;

use bytes::Bytes;

use crate::error::Result;
use crate::format::attribute::attributes;
use crate::format::object_header::{ObjectHeader, kind};
use crate::format::{Container, HeaderAddress, Meter, group, text};
use crate::object::{Object, join};
use crate::writer::tree::committed_type;

pub(super) struct Survey {
    /// The source is the first.
    pub objects: Vec<Surveyed>,
    /// By address.
    pub numbers: HashMap<u64, usize>,
    /// Each object comes after those that it links to, as far as cycles allow.
    pub order: Vec<usize>,
}

pub(super) struct Surveyed {
    pub address: u64,
    /// The links from within the copy, and for the source the one to it.
    pub link_count: u32,
    pub copy: HeaderAddress,
    /// The object from which it was first reached, and its name there. A committed type in use has none.
    parent: usize,
    name: Option<Bytes>,
}

/// The objects that `header` links to, last first, with their names.
fn linked(file: &Container, header: &ObjectHeader, meter: &Meter) -> Result<Vec<(u64, Option<Bytes>)>> {
    let attributes = attributes(file, header, None)?;
    let mut found = Vec::new();
    for datatype in attributes.iter().map(|attribute| &attribute.datatype).chain(header.find(kind::DATATYPE)) {
        found.extend(committed_type(file, datatype)?.map(|address| (address, None)));
    }
    let links = group::links(file, header)?.into_iter().rev();
    meter.allocate(links.clone().map(|link| link.weight()).sum())?;
    found.extend(links.filter_map(|link| Some((link.target.address()?, Some(link.name)))));
    Ok(found)
}

impl Survey {
    pub(super) fn of(source: &Object) -> Result<Self> {
        let (file, address) = (source.container(), source.address());
        let first = Surveyed { address, link_count: 1, copy: HeaderAddress::default(), parent: 0, name: None };
        let mut survey = Self { objects: vec![first], numbers: HashMap::from([(address, 0)]), order: Vec::new() };
        let meter = &file.meter("the links");
        let mut open =
            vec![(0, linked(file, &source.header, meter).map_err(|error| source.blame(error).within("copying"))?)];
        while let Some((parent, pending)) = open.last_mut() {
            let Some((address, name)) = pending.pop() else {
                survey.order.push(*parent);
                open.pop();
                continue;
            };
            if let Some(&number) = survey.numbers.get(&address) {
                survey.objects[number].link_count = survey.objects[number].link_count.saturating_add(1);
                continue;
            }
            let number = survey.objects.len();
            survey.numbers.insert(address, number);
            survey.objects.push(Surveyed {
                address,
                link_count: 1,
                copy: HeaderAddress::default(),
                parent: *parent,
                name,
            });
            let members = ObjectHeader::read(file, address).and_then(|header| linked(file, &header, meter));
            let blame = |error: crate::Error| source.blame(error.in_object(survey.path(source, number)));
            open.push((number, members.map_err(|error| blame(error).within("copying"))?));
        }
        Ok(survey)
    }

    /// For messages. A committed type that was reached through a user goes by that user's path.
    pub(super) fn path(&self, source: &Object, mut number: usize) -> String {
        let mut names = Vec::new();
        while number > 0 {
            names.extend(self.objects[number].name.as_deref().map(text));
            number = self.objects[number].parent;
        }
        names.reverse();
        if names.is_empty() { source.path().into() } else { join(source.path(), &names.join("/")) }
    }
}
