//! BIOM 2, which stores one table twice: by observations, and by samples.

use super::annotation::plain;
use super::lookup::{as_group, extents, group_at, has, has_member, member, split_path};
use super::sparse_groups::{SCIPY, store};
use super::{Convention, Listed, Rules, Side};
use crate::error::{Result, unless_damaged};
use crate::matrix::Matrix;
use crate::matrix::table::StoredColumn;
use crate::object::{Group, Object};

pub(super) const RULES: Rules = Rules {
    convention: Convention::Biom,
    group: table,
    list: |object| Ok(is_metadata(object)?.then(Listed::hidden)),
    main_path,
    names: |side, picks| side.names_in(names(side)?, picks),
    heeds_r: true,
    ..Rules::PLAIN
};

const AXES: [&str; 2] = ["observation", "sample"];

fn is_table(group: &Group) -> Result<bool> {
    Ok(has(group, "shape")? && has_member(group, AXES[0])? && has_member(group, AXES[1])?)
}

/// The table and the axis, for an object directly in the group of one of its axes.
fn place(object: &Object) -> Result<Option<(Group, usize)>> {
    let (table, axis) = split_path(split_path(object.path()).0);
    let Some(axis) = AXES.iter().position(|&name| name == axis) else { return Ok(None) };
    let Some(table) = group_at(object.file(), table)? else { return Ok(None) };
    Ok(unless_damaged(is_table(&table))?.then_some((table, axis)))
}

fn table(group: &Group) -> Result<Option<Matrix>> {
    let Some((table, axis)) = place(group)?.filter(|_| group.path().ends_with("/matrix")) else { return Ok(None) };
    Ok(Some(Convention::Biom.matrix(store(group, SCIPY, extents(&table, "shape")?, axis)?)))
}

fn is_metadata(object: &Object) -> Result<bool> {
    Ok(!object.path().ends_with("/matrix") && place(object)?.is_some())
}

fn main_path(root: &Group) -> Result<Option<String>> {
    Ok(is_table(root)?.then(|| "/observation/matrix".into()))
}

fn names(side: &Side<'_>) -> Result<Option<StoredColumn>> {
    let Some((table, _)) = place(side.object)? else { return Ok(None) };
    let Some(axis) = as_group(&table.object(AXES[side.axis])?) else { return Ok(None) };
    member(&axis, "ids")?.map(|ids| ids.into_dataset().and_then(plain)).transpose()
}
