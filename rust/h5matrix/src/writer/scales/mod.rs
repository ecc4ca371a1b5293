//! Keeps dimension scales true through copies, replacements, deletions and moves.
//!
//! An attachment is recorded twice: a dataset lists its scales, and a scale lists its users. netCDF records it a third
//! time, by numbering the dimensions of a file. A copy or a replacement changes one side, so the commit takes the
//! datasets' lists as the truth, mends those, and derives the rest from them. Only attributes that differ are written.

mod attaching;
mod attachments;
mod attributes;
mod deletion;
mod netcdf_rules;
mod numbering;
mod refusals;
mod succession;

use std::collections::{BTreeMap, BTreeSet, HashSet};

pub(super) use self::attaching::{Attachment, serves_only};
use self::attributes::Dimensions;
pub(super) use self::attributes::is_about_dimensions;
pub(super) use self::netcdf_rules::{CLASSIC_MARK, is_classic};
pub(super) use self::refusals::{
    check_deletion, check_link, check_move, check_unambiguous, may_be_netcdf, prepare_attribute_deletion,
};
use super::copy::{Ledger, Provenance};
use super::tree::{Places, ROOT, Tree, displaced};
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
    /// Those among them that were deleted, so that nothing is meant to take their place.
    deleted: BTreeSet<u64>,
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
    let replaced = HashSet::<usize>::from_iter(displaced.iter().map(|displaced| displaced.node));
    let is_deleted = |&node: &usize| tree.nodes[node].is_orphan() && !replaced.contains(&node);
    let deleted = Vec::from_iter((0..tree.nodes.len()).filter(is_deleted).filter(|&node| has_dimensions(tree, node)));
    let new_dimensions = numbering::new_dimensions(tree);
    // A scale's list of its users may be stale, so only a census tells who they are.
    let needs_census = !displaced.is_empty()
        || !ledger.with_dimensions.is_empty()
        || !new_dimensions.is_empty() && is_classic(&tree.attributes(ROOT)?)
        || deleted.iter().any(|&node| Dimensions::of(tree, node).is_scale);
    deletion::unlist(tree, if needs_census { &[] } else { &deleted }, heap, output)?;
    if !needs_census {
        return Ok(());
    }
    let (places, live) = (Places::of(tree)?, BTreeMap::new());
    let mut census = Census { file_name, ledger, places, live, replaced: BTreeMap::new(), deleted: BTreeSet::new() };
    for node in deleted {
        if let Some((address, old)) = entry(tree, ledger, node, output)? {
            census.replaced.insert(address, (old, None));
            census.deleted.insert(address);
        }
    }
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
    census.detach_deleted();
    census.follow_replacements()?;
    census.list_users();

    census.check_reach(displaced.iter().map(|displaced| displaced.node))?;
    census.warn_of_hidden_dimensions();
    let is_classic = census.stays_classic(tree)?;
    if is_classic {
        census.close_gaps();
    }
    census.number_copies(is_classic);
    census.number_axes();
    for entry in census.live.values().filter(|entry| entry.new != entry.old) {
        tree.nodes[entry.node].path = Some(census.places.path(entry.node));
        rewrite(tree, entry.node, [&entry.old, &entry.new], heap, output)?;
    }
    for (node, ids) in census.renumber_new(new_dimensions, is_classic) {
        let [old, new] = ids.map(|id| Dimensions { id: Some(id), ..Dimensions::default() });
        rewrite(tree, node, [&old, &new], heap, output)?;
    }
    join_family(tree);
    Ok(())
}

/// Changes the attributes in which `new` differs from `old`.
fn rewrite(
    tree: &mut Tree,
    node: usize,
    [old, new]: [&Dimensions; 2],
    heap: &mut NewGlobalHeap,
    output: &Output,
) -> Result<()> {
    new.changes(old, heap, output)?.into_iter().for_each(|(name, new)| tree.change_attribute(node, name.into(), new));
    Ok(())
}

/// Has names and attachments change in one switch, so that netCDF never finds a variable without its dimensions.
fn join_family(tree: &mut Tree) {
    let family = tree.nodes[ROOT].address.get();
    for node in tree.nodes.iter_mut().filter(|node| node.family.is_none()) {
        if !node.links.is_empty() || node.attributes.keys().any(|name| attributes::NAMES.iter().any(|own| name == own))
        {
            node.family = family;
        }
    }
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
