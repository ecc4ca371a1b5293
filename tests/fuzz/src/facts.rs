//! What can be read from a file, in parts so small that a change leaves most of them as they are.

use std::collections::BTreeMap;
use std::fmt::Debug;

use h5matrix::{Dataset, File, Found, Object, Result};

use crate::{MOST_BYTES, named};

const MOST_OBJECTS: usize = 60;
/// Values are taken from both ends of a dataset, in this many runs from each.
const RUNS: u64 = 2;
const RUN: u64 = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// What a listing of the group shows for the path.
    Listed,
    /// What looking up the path finds, which takes another way through the group.
    Found,
    LinkCount,
    Attribute(String),
    Storage,
    /// The run of values that begins at this position.
    Values(u64),
}

/// By path and topic. What cannot be read is left out.
#[derive(Default, PartialEq)]
pub struct Facts(pub BTreeMap<(String, Topic), String>);

impl Facts {
    pub fn of(file: &Result<File>) -> Self {
        let mut facts = Self::default();
        let Ok(file) = file else { return facts };
        for entry in file.root().walk().take(MOST_OBJECTS) {
            match &entry.found {
                Found::Object(object) | Found::Again { object, .. } => {
                    facts.note(&entry.path, Topic::Listed, Ok(object.address()));
                    facts.note_object(&entry.path, object);
                }
                Found::Link(target) => facts.note(&entry.path, Topic::Listed, Ok(target)),
                _ => {}
            }
            facts.note(&entry.path, Topic::Found, file.object(&entry.path).map(|object| object.address()));
        }
        facts
    }

    /// Damage can give several members one name. The first of them counts.
    fn note(&mut self, path: &str, topic: Topic, outcome: Result<impl Debug>) {
        if let Some(found) = named(outcome) {
            self.0.entry((path.into(), topic)).or_insert_with(|| format!("{found:?}"));
        }
    }

    fn note_object(&mut self, path: &str, object: &Object) {
        self.note(path, Topic::LinkCount, Ok(object.link_count()));
        for (name, attribute) in named(object.attributes()).unwrap_or_default() {
            self.note(path, Topic::Attribute(name), attribute.and_then(|attribute| attribute.read_values()));
        }
        let Ok(dataset) = object.clone().into_dataset() else { return };
        self.note(path, Topic::Storage, storage(&dataset));
        let runs = dataset.element_count().div_ceil(RUN);
        if dataset.datatype().size() as u64 <= MOST_BYTES / 256 {
            for start in (0..runs.min(RUNS)).chain(runs.saturating_sub(RUNS).max(RUNS)..runs).map(|run| run * RUN) {
                let values = dataset.values_in(start..dataset.element_count().min(start.saturating_add(RUN)));
                self.note(path, Topic::Values(start), values.and_then(Iterator::collect::<Result<Vec<_>>>));
            }
        }
    }

    /// Whether `other` has this fact too.
    pub fn agree(&self, other: &Self, key: &(String, Topic)) -> bool {
        self.0.get(key) == other.0.get(key)
    }
}

fn storage(dataset: &Dataset) -> Result<impl Debug> {
    let shapes = (dataset.shape(), dataset.max_shape(), dataset.chunk_shape());
    Ok((shapes, dataset.datatype().to_string(), dataset.layout(), dataset.stored_size()?))
}
