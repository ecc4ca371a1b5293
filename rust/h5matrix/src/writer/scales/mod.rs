//! Keeps dimension scales true through copies and replacements.
//!
//! An attachment is recorded twice: a dataset lists its scales, and a scale lists its users. netCDF records it a third
//! time, by numbering the dimensions of a file. A copy or a replacement changes one side, so the commit takes the
//! datasets' lists as the truth, mends those, and derives the rest from them. Only attributes that differ are written.

mod attachments;
mod attributes;
mod netcdf_rules;
mod numbering;
mod succession;

use std::collections::BTreeMap;

use self::attributes::Dimensions;
pub(super) use self::attributes::is_about_dimensions;
pub(super) use self::netcdf_rules::{CLASSIC_MARK, is_classic};
use super::copy::{Ledger, Provenance};
use super::tree::{Places, Tree, displaced};
use crate::error::Result;
use crate::format::dataspace::Dataspace;
use crate::format::global_heap::NewGlobalHeap;
use crate::pipeline::Output;

/// A dataset that is a scale or has any.
struct Entry {
    node: usize,
    shape: Vec<u64>,
    is_unlimited: Vec<bool>,
    /// What its attributes say, and what they shall say.
    old: Dimensions,
    new: Dimensions,
    /// For each axis, the addresses of its scales, whether it lists them or only gives their numbers.
    axes: Vec<Vec<u64>>,
    copied: Option<Provenance>,
    /// Whether `axes` came from a dataset that this one replaces.
    inherits_axes: bool,
    /// Whether it is a scale that took its number from the one that it replaces.
    inherits_id: bool,
    /// Whether the commit has a part in its attachments. Other datasets are left as they are, right or wrong.
    is_affected: bool,
}

/// All such datasets of the file as it will be, by address.
struct Census<'a> {
    file_name: &'a str,
    ledger: &'a Ledger,
    places: Places,
    live: BTreeMap<u64, Entry>,
    /// Those that lose their last link, each with the dataset that takes its place.
    replaced: BTreeMap<u64, (Entry, Option<u64>)>,
}

impl Census<'_> {
    fn warn(&self, entry: &Entry, message: &str) {
        log::warn!("{}: {}: {message}", self.file_name, self.places.path(entry.node));
    }
}

/// Which axes of the dataset at `path` are unlimited, if it is a scale or has any. A dataset that replaces it needs the
/// same, or netCDF could not go on adding records.
pub(super) fn unlimited_axes(tree: &mut Tree, path: &str) -> Option<Vec<bool>> {
    let node = tree.first_at(path).ok()?.filter(|&node| has_dimensions(tree, node))?;
    tree.dataspace(node).as_ref().map(unlimited)
}

fn unlimited(space: &Dataspace) -> Vec<bool> {
    space.max_shape.iter().map(Option::is_none).collect()
}

fn has_dimensions(tree: &Tree, node: usize) -> bool {
    tree.nodes[node].header().is_some() && tree.attributes(node).is_ok_and(|all| all.iter().any(is_about_dimensions))
}

pub(super) fn keep_true(
    file_name: &str,
    tree: &mut Tree,
    ledger: &Ledger,
    heap: &mut NewGlobalHeap,
    output: &Output,
) -> Result<()> {
    let displaced = displaced(tree, has_dimensions)?;
    if displaced.is_empty() && ledger.with_dimensions.is_empty() {
        return Ok(());
    }
    let places = Places::of(tree)?;
    let mut census = Census { file_name, ledger, places, live: BTreeMap::new(), replaced: BTreeMap::new() };
    for node in (0..tree.nodes.len()).filter(|&node| census.places.has(node)) {
        if has_dimensions(tree, node) {
            census.live.extend(entry(tree, ledger, node, output)?);
        }
    }
    for displaced in displaced.iter().filter(|displaced| !census.places.has(displaced.node)) {
        let Some((address, old)) = entry(tree, ledger, displaced.node, output)? else { continue };
        let successor = census.places.occupant(displaced).map(|node| entry(tree, ledger, node, output)).transpose()?;
        let successor = successor.flatten().map(|(address, entry)| {
            census.live.entry(address).or_insert(entry);
            address
        });
        census.replaced.insert(address, (old, successor));
    }

    census.follow_numbers();
    census.pass_on_scales();
    // A scale of several axes stops being one if it loses any of them, which its own users must then learn.
    while census.resolve_copies() {}
    census.pass_on_axes();
    census.follow_replacements()?;
    census.list_users();

    census.check_reach(displaced.iter().map(|displaced| displaced.node))?;
    census.warn_of_hidden_dimensions();
    let is_classic = census.stays_classic(tree)?;
    census.number_copies(is_classic);
    census.number_axes();
    for entry in census.live.values().filter(|entry| entry.new != entry.old) {
        tree.nodes[entry.node].path = Some(census.places.path(entry.node));
        for (name, attribute) in entry.new.changes(&entry.old, heap, output)? {
            tree.change_attribute(entry.node, name.into(), attribute);
        }
    }
    Ok(())
}

/// The entry of a dataset, with its address. Any other object has none.
fn entry(tree: &mut Tree, ledger: &Ledger, node: usize, mut output: &Output) -> Result<Option<(u64, Entry)>> {
    let Some(space) = tree.dataspace(node) else { return Ok(None) };
    let address = tree.nodes[node].address.get_or_reserve(&mut output)?;
    let old = Dimensions::decode(tree.file()?, &tree.attributes(node).unwrap_or_default());
    let copied = ledger.with_dimensions.get(&address).copied();
    let (axes, new) = (old.scales.clone().unwrap_or_default(), old.clone());
    let entry = Entry {
        node,
        is_unlimited: unlimited(&space),
        shape: space.shape,
        old,
        new,
        axes,
        copied,
        inherits_axes: false,
        inherits_id: false,
        is_affected: copied.is_some(),
    };
    Ok(Some((address, entry)))
}
