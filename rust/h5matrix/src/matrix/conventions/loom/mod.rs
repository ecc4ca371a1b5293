//! Loom, versions 1 to 3: dense matrices of genes by cells, with a group of attributes for each axis.

mod attributes;
mod entities;
pub(crate) mod layout;
pub(crate) mod selection;

use self::attributes::{AxisAttributes, is_vector};
use self::layout::{ATTRIBUTES, GLOBALS, GRAPHS, MATRIX, Part};
use super::lookup::{as_group, group_at, has_member, split_path};
use super::{Convention, Listed, Rules, Side, compound};
use crate::error::{Result, unless_damaged};
use crate::format::datatype::TypeClass;
use crate::format::listings::Members;
use crate::matrix::Table;
use crate::object::{Dataset, File, Group, Object, ObjectKind, join};
use crate::pipeline::Picks;

pub(super) const RULES: Rules = Rules {
    convention: Convention::Loom,
    holds: |object| Ok(place(object)?.is_some()),
    list: |object| Ok(is_description(object)?.then(Listed::hidden)),
    main_path: |root| Ok(is_loom(root)?.then(|| join(root.path(), MATRIX))),
    names,
    annotation_names: |side| attributes_of(side)?.map_or(Ok(Vec::new()), |all| all.annotation_names()),
    annotation: |side, name| attributes_of(side)?.map_or(Ok(None), |all| all.annotation(name)),
    heeds_r: true,
    ..Rules::PLAIN
};

/// Version 1 has no attribute that marks it, so all versions are recognised by the three members that they must have.
fn is_loom(group: &Group) -> Result<bool> {
    let names = [ATTRIBUTES[0], ATTRIBUTES[1], MATRIX];
    if !names.iter().try_fold(true, |all, name| if all { has_member(group, name) } else { Ok(false) })? {
        return Ok(false);
    }
    group.prefetch(names, Members::None);
    let has_attributes = |name| group.object(name).map(|object| object.kind() == ObjectKind::Group);
    let fits =
        || Ok(has_attributes(names[0])? && has_attributes(names[1])? && group.dataset(MATRIX)?.shape().len() == 2);
    unless_damaged(fits())
}

fn loom_at(file: &File, path: &str) -> Result<Option<Group>> {
    let Some(root) = group_at(file, path)? else { return Ok(None) };
    Ok(is_loom(&root)?.then_some(root))
}

/// The root of the Loom file that a dataset lies in, and what it is there.
fn place(object: &Object) -> Result<Option<(Group, Part)>> {
    let mut candidates = Part::candidates(object.path()).filter(|_| object.kind() == ObjectKind::Dataset);
    let confirm = |(root, part)| Ok(loom_at(object.file(), root)?.map(|root| (root, part)));
    candidates.find_map(|candidate| confirm(candidate).transpose()).transpose()
}

/// Whether an object is the main matrix or a layer.
pub(in crate::matrix) fn is_layer(object: &Object) -> bool {
    matches!(place(object), Ok(Some((_, Part::Layer))))
}

/// Whether an object only describes the matrices, and is none itself.
fn is_description(object: &Object) -> Result<bool> {
    if as_group(object).is_some() {
        let (root, name) = split_path(object.path());
        return Ok((name == GLOBALS || GRAPHS.contains(&name)) && loom_at(object.file(), root)?.is_some());
    }
    Ok(matches!(place(object)?, Some((_, Part::Attribute(_)))) && is_vector(&object.clone().into_dataset()?))
}

/// The members of a group that are datasets.
fn datasets_in(group: &Group) -> Result<Vec<(String, Dataset)>> {
    let (links, mut found) = (group.links()?, Vec::new());
    group.prefetch(links.iter().map(|link| link.name.as_str()), Members::None);
    for link in links {
        let object = group.object(&format!("./{}", link.name))?;
        if object.kind() == ObjectKind::Dataset {
            found.push((link.name, object.into_dataset()?));
        }
    }
    Ok(found)
}

/// The attributes that describe one axis of a matrix.
fn attributes_of(side: &Side<'_>) -> Result<Option<AxisAttributes>> {
    match (place(side.object)?, side.axis) {
        (Some((root, Part::Layer)), axis) | (Some((root, Part::Attribute(axis))), 0) => {
            AxisAttributes::of(&root, axis).map(Some)
        }
        _ => Ok(None),
    }
}

fn names(side: &Side<'_>, picks: &Picks) -> Result<Option<Vec<String>>> {
    match attributes_of(side)?.map_or(Ok(None), |all| all.names())? {
        None if side.convention == Convention::Compound => (compound::RULES.names)(side, picks),
        None => (Rules::PLAIN.names)(side, picks),
        names => side.names_in(names, picks),
    }
}

/// The table that a dataset is, if it is an attribute of records.
pub(super) fn table(dataset: &Dataset) -> Result<Option<Table>> {
    if !matches!(dataset.datatype().type_class(), TypeClass::Compound(_)) {
        return Ok(None);
    }
    let Some((root, Part::Attribute(axis))) = place(dataset)? else { return Ok(None) };
    AxisAttributes::of(&root, axis)?.table(dataset).map(Some)
}
