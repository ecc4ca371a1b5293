//! Damages a file that another program wrote, and then changes, repacks or compares it.
//!
//! Nothing in a file shows that elements lie where their address says. So what a change must leave alone is what the
//! damage has left alone, which only the original can tell.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use h5matrix::ndarray::ArrayD;
use h5matrix::{
    Dataset, DiffOptions, DifferenceKind, File, Found, Layout, RepackOptions, Result, WriteOptions, Writer, diff,
    repack,
};

use crate::damage::{self, Record};
use crate::facts::{Facts, Topic};
use crate::{MOST_BYTES, Target, named, open};

const MOST_RECORDS: usize = 12;
/// The records of dimensions that a commit works out from the others.
const DERIVED: [&str; 2] = ["REFERENCE_LIST", "_Netcdf4Coordinates"];

struct Original {
    bytes: Vec<u8>,
    file: File,
    places: Vec<usize>,
    paths: Vec<String>,
    facts: Facts,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Extend,
    Update,
    Delete,
    Move,
    Link,
    Add,
    SetAttribute,
    DeleteAttribute,
    Checkpoint,
}

#[derive(Clone, Copy, Debug)]
struct Step<'a> {
    action: Action,
    path: &'a str,
    other_path: &'a str,
    number: u8,
}

/// The input is a byte that picks one of the `originals`, one that picks a job, and records. The first byte of a
/// record says whether it is damage or a step.
pub fn target(originals: &Path) -> Target {
    let mut paths = Vec::from_iter(fs::read_dir(originals).unwrap().map(|entry| entry.unwrap().path()));
    paths.sort();
    let originals = Vec::from_iter(paths.iter().map(|path| Original::new(fs::read(path).unwrap())));
    Box::new(move |input| {
        let Some((&[choice, job], rest)) = input.split_first_chunk() else { return false };
        let (original, records) = (&originals[usize::from(choice) % originals.len()], rest.as_chunks().0.iter());
        let (harms, steps): (Vec<Record>, Vec<Record>) = records.take(MOST_RECORDS).partition(|record| record[0] < 96);
        let mut bytes = original.bytes.clone();
        harms.into_iter().for_each(|record| damage::apply(&mut bytes, &original.places, record));
        match job {
            ..224 => original.change(&bytes, &Vec::from_iter(steps.into_iter().map(|record| original.step(record)))),
            _ => open(&bytes).is_ok_and(|file| original.repack_and_compare(&file, job)),
        }
    })
}

impl Original {
    fn new(bytes: Vec<u8>) -> Self {
        let (file, facts) = (open(&bytes).unwrap(), Facts::of(&open(&bytes)));
        let paths = file.root().walk().map(|entry| entry.path).collect();
        Self { places: damage::places(&bytes, 0..bytes.len()), bytes, file, paths, facts }
    }

    fn step(&self, [_, action, path, other_path, number, _]: Record) -> Step<'_> {
        use Action::*;
        let actions =
            [Extend, Extend, Update, Update, Delete, Move, Link, Add, SetAttribute, DeleteAttribute, Checkpoint];
        let [path, other_path] = [path, other_path].map(|choice| &self.paths[usize::from(choice) % self.paths.len()]);
        Step { action: actions[usize::from(action) % actions.len()], path, other_path, number }
    }

    /// Tells whether the file was as readable as the original, and took a change.
    fn change(&self, damaged: &[u8], steps: &[Step<'_>]) -> bool {
        let file = open(damaged);
        let allows = |step: &&Step<'_>| !step.writes_elements() || file.as_ref().is_ok_and(is_modest);
        let (changed, accepted) = self.run(damaged, &Vec::from_iter(steps.iter().filter(allows).copied()));
        if changed == damaged {
            return false;
        }
        assert!(changed.len() < damaged.len() + 64 * MOST_BYTES as usize, "{accepted:?} made the file vast");
        let (before, after) = (Facts::of(&file), Facts::of(&open(&changed)));
        let mut lost = Vec::from_iter(self.facts.0.keys().filter(|key| self.facts.agree(&before, key)));
        lost.retain(|key| !self.facts.agree(&after, key));
        if !self.has_the_same_dimensions(&before) {
            lost.retain(|(_, topic)| !matches!(topic, Topic::Attribute(name) if DERIVED.contains(&name.as_str())));
        }
        if !lost.is_empty() && accepted.iter().all(|step| self.finds_the_same(step, &before)) {
            // The same steps on the original show what they touch, such as a convention's bookkeeping.
            let (twin, also_accepted) = self.run(&self.bytes, &accepted);
            let expected = Facts::of(&open(&twin));
            lost.retain(|key| also_accepted.len() == accepted.len() && self.facts.agree(&expected, key));
            assert!(lost.is_empty(), "{accepted:?} changed {lost:?}");
        }
        before == self.facts
    }

    /// Whether the step's paths lead to the same objects as in the original, and it can trust the numbers that nothing
    /// confirms: the places of elements, and the counts of links.
    fn finds_the_same(&self, step: &Step<'_>, damaged: &Facts) -> bool {
        let matters = |(path, topic): &&(String, Topic)| match topic {
            Topic::Listed | Topic::Found => [step.path, step.other_path].contains(&path.as_str()),
            Topic::Storage | Topic::Values(_) => step.writes_elements(),
            Topic::LinkCount => step.changes_links(),
            Topic::Attribute(_) => false,
        };
        self.facts.0.keys().filter(matters).all(|key| self.facts.agree(damaged, key))
    }

    /// Gives the file's bytes afterwards, and the steps that are in it.
    fn run<'a>(&self, bytes: &[u8], steps: &[Step<'a>]) -> (Vec<u8>, Vec<Step<'a>>) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("changed.h5");
        fs::write(&path, bytes).unwrap();
        let (mut saved, mut accepted, mut pending) = (bytes.to_vec(), Vec::new(), Vec::new());
        let mut refusals = Vec::new();
        if let Some(mut out) = named(Writer::open(&path)) {
            let last = Step { action: Action::Checkpoint, path: "", other_path: "", number: 0 };
            for step in steps.iter().chain([&last]) {
                let outcome = step.take(&mut out, &self.file).inspect_err(|error| refusals.push(error.to_string()));
                let is_accepted = named(outcome).is_some();
                pending.extend(is_accepted.then_some(*step));
                if is_accepted && step.action == Action::Checkpoint {
                    saved = fs::read(&path).unwrap();
                    accepted.append(&mut pending);
                }
            }
            out.abort();
        }
        // A checkpoint with nothing to save leaves what a refused call wrote past the end, until the writer ends.
        let left = fs::read(&path).unwrap();
        let is_kept = if accepted.is_empty() { left == bytes } else { saved.starts_with(&left) };
        assert!(is_kept, "one of {refusals:?} has changed the file");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1, "a temporary file is left");
        accepted.pop();
        (left, accepted)
    }

    /// Tells whether the file equals the original.
    fn repack_and_compare(&self, file: &File, job: u8) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("repacked.h5");
        let options = match job % 4 {
            0 => RepackOptions::default(),
            1 => RepackOptions::default().contiguous(),
            2 => RepackOptions::default().storage(WriteOptions::default().shuffle().lz4()),
            _ => RepackOptions::default().storage(WriteOptions::default().chunks(&[3, 2])),
        };
        if !is_modest(file) {
            return false;
        }
        let compare = |other: &File| named(diff(&file.root(), &other.root(), &DiffOptions::default().progress(soon())));
        match named(repack(file, &path, &options.progress(soon()))) {
            Some(_) => {
                let mut found = compare(&open(&fs::read(&path).unwrap()).unwrap()).unwrap_or_default();
                found.retain(|difference| difference.kind != DifferenceKind::Unreadable);
                if !found.is_empty() && !self.has_the_same_dimensions(&Facts::of(&Ok(file.clone()))) {
                    found.retain(|difference| !difference.attribute.as_deref().is_some_and(is_about_dimensions));
                }
                assert!(found.is_empty(), "repacking has changed {found:?}");
            }
            None => assert_eq!(folder.path().read_dir().unwrap().count(), 0, "a refusal has left a file"),
        }
        compare(&self.file).is_some_and(|found| found.is_empty())
    }

    /// Otherwise the records of dimensions may disagree, and a commit makes them agree.
    fn has_the_same_dimensions(&self, damaged: &Facts) -> bool {
        let matters = |(_, topic): &&(String, Topic)| match topic {
            Topic::Attribute(name) => is_about_dimensions(name),
            Topic::Listed | Topic::Storage => true,
            Topic::Found | Topic::LinkCount | Topic::Values(_) => false,
        };
        self.facts.0.keys().filter(matters).all(|key| self.facts.agree(damaged, key))
    }
}

fn is_about_dimensions(attribute: &str) -> bool {
    attribute == "CLASS" || attribute.starts_with("_Netcdf4") || attribute.ends_with("_LIST")
}

/// Cancels a job that goes on, as one on a vast dataset rightly does.
fn soon() -> impl Fn(u64, u64) -> ControlFlow<()> + Send + Sync {
    let reports = AtomicU32::new(0);
    move |_, _| if reports.fetch_add(1, Relaxed) < 100 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}

/// A sound file may declare large chunks, or a large dataset that is still to be filled, and those rightly take their
/// size to change.
fn is_modest(file: &File) -> bool {
    let fits = |dataset: Dataset| {
        let is_stored = dataset.layout() != Layout::Chunked && dataset.stored_size().is_ok_and(|size| size > 0);
        let mut unit = dataset.chunk_shape().unwrap_or(if is_stored { &[] } else { dataset.shape() }).iter();
        let bytes = unit.try_fold(dataset.datatype().size() as u64, |bytes, &extent| bytes.checked_mul(extent));
        bytes.is_some_and(|bytes| bytes <= MOST_BYTES)
    };
    file.root().walk().take(100).all(|entry| match entry.found {
        Found::Object(object) => object.into_dataset().map_or(true, fits),
        _ => true,
    })
}

impl Step<'_> {
    fn writes_elements(&self) -> bool {
        matches!(self.action, Action::Extend | Action::Update)
    }

    fn changes_links(&self) -> bool {
        matches!(self.action, Action::Delete | Action::Move | Action::Link | Action::Add)
    }

    /// The rows and tiles are cut to fit the `original`.
    fn take(&self, out: &mut Writer, original: &File) -> Result<()> {
        let Self { path, other_path, number, .. } = *self;
        let new_path = format!("{}/{}", other_path.trim_end_matches('/'), "n".repeat(usize::from(number % 4) * 9 + 1));
        let attribute = || {
            let all = original.object(path).and_then(|object| object.attributes()).unwrap_or_default();
            all.get(usize::from(number) % (all.len() + 1)).map_or("new".into(), |(name, _)| name.clone())
        };
        match self.action {
            Action::Extend => extend(out, original, path, u64::from(number % 16) + 1),
            Action::Update => {
                let shape = original.dataset(path)?.shape().to_vec();
                let corner = Vec::from_iter(shape.iter().map(|&extent| extent * u64::from(number % 4) / 4));
                let extent = |(whole, start): (&u64, &u64)| (whole - start).min(u64::from(number / 4) + 1) as usize;
                let tile = ArrayD::from_elem(Vec::from_iter(shape.iter().zip(&corner).map(extent)), 1u8);
                out.update(path)?.write(&corner, &tile)
            }
            Action::Delete => out.delete(path),
            Action::Move => out.rename(path, &new_path),
            Action::Link => out.hard_link(&new_path, path),
            Action::Add => out.write(&new_path, &[1.5], &WriteOptions::default().replace()),
            Action::SetAttribute => {
                out.set_replace(true);
                let outcome = out.attribute(path, &attribute(), "a text");
                out.set_replace(false);
                outcome
            }
            Action::DeleteAttribute => out.delete_attribute(path, &attribute()),
            Action::Checkpoint => out.checkpoint_without_sync(),
        }
    }
}

/// Adds the original's first rows again, through the call that suits the object.
fn extend(out: &mut Writer, original: &File, path: &str, rows: u64) -> Result<()> {
    if let Ok(dataset) = original.dataset(path) {
        let mut shape = Vec::from_iter(dataset.shape().iter().map(|&extent| extent as usize));
        shape.iter_mut().take(1).for_each(|height| *height = rows as usize);
        if dataset.datatype().number().is_some() {
            return out.extend(path)?.append(&ArrayD::from_elem(shape, 1u8));
        }
        let first = dataset.values().take(1).collect::<Result<Vec<_>>>()?;
        let values = Vec::from_iter(first.into_iter().cycle().take(shape.iter().product()));
        return out.extend_values(path)?.append(&values);
    }
    if let Ok(table) = original.table(path) {
        return out.extend_table(path)?.append(&table.slice(..rows.min(table.rows()))?.read()?);
    }
    let matrix = original.matrix(path)?;
    out.extend(path)?.append_csr(&matrix.slice(..rows.min(matrix.rows()), ..)?.read_csr::<f64>()?)
}
