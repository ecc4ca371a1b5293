//! Refuses a deletion, a move or a link after which netCDF could not open the file. That happens at the call, so the
//! writer stays usable.
//!
//! netCDF looks for the dimensions of a variable only in its group and those above.

use std::collections::HashSet;

use bytes::Bytes;

use super::attaching::is_scale;
use super::attributes::{AXIS_IDS, Dimensions, ID, NAME, NAMES, SCALES};
use super::deletion::stored_at;
use super::{Attachment, has_dimensions, is_classic};
use crate::error::{Result, ensure};
use crate::format::link_info::CreationOrder;
use crate::format::text;
use crate::matrix::conventions::{Attributes, netcdf};
use crate::object::list_names;
use crate::writer::tree::{AttributesOf, Places, ROOT, Tree};

pub(in crate::writer) fn check_deletion(tree: &mut Tree, path: &str) -> Result<()> {
    if let Some(node) = node_at(tree, path)? {
        check_pending(tree, node, None)?;
    }
    let Some(node) = part_at(tree, path)?.filter(|&node| is_dimension(tree, &Dimensions::of(tree, node))) else {
        return Ok(());
    };
    let above = tree.groups_above(path)?.0;
    if tree.nodes[node].header().is_some_and(|header| header.link_count > 1)
        && members_of(tree, &above)?.into_iter().filter(|&member| member == node).count() > 1
    {
        return Ok(());
    }
    let users = users_below(tree, above[above.len() - 1], node)?;
    ensure!(
        users.is_empty(),
        InvalidArgument,
        "it is a netCDF dimension of {}; delete those first, or replace it",
        list_names(users.iter().map(|(_, name)| name))
    );
    Ok(())
}

/// Refuses a path that is a dimension's in the file, but means a variable to netCDF and to our readers.
pub(in crate::writer) fn check_unambiguous(tree: &mut Tree, path: &str) -> Result<()> {
    // What is wrong with the path is for the deletion or the move to say.
    let Ok((group, name, member)) = tree.link_at(path) else { return Ok(()) };
    let stored = [netcdf::DISPLACED, &text(&name)].concat();
    if tree.member(group, stored.as_bytes())?.is_some()
        && let Some(node) = tree.node_of(&member)?
    {
        ensure!(
            !Dimensions::of(tree, node).is_placeholder(),
            InvalidArgument,
            "{:?} is both a netCDF dimension and a variable; for the variable, or to rename it first, use {stored:?}",
            text(&name)
        );
    }
    Ok(())
}

pub(in crate::writer) fn check_move(tree: &mut Tree, path: &str, new_path: &str) -> Result<()> {
    // What is wrong with the new path is for the move to say.
    let (Some(node), Ok((above, is_complete))) = (part_at(tree, path)?, tree.groups_above(new_path)) else {
        return Ok(());
    };
    let (group, _, _) = tree.link_at(path)?;
    if let Some(node) = node_at(tree, path)? {
        check_pending(tree, node, Some((&above, is_complete)))?;
    }
    let new_group = above.last().copied().filter(|_| is_complete);
    if new_group != Some(group) && is_dimension(tree, &Dimensions::of(tree, node)) {
        let leaves_model = new_group != Some(ROOT) && is_classic(&tree.attributes(ROOT)?);
        ensure!(!leaves_model, InvalidArgument, "in netCDF's classic model, a dimension cannot lie in a group");
        let mut users = users_below(tree, group, node)?;
        if let Some(new_group) = new_group {
            let kept = HashSet::<usize>::from_iter(below(tree, new_group)?.into_iter().map(|(node, _)| node));
            users.retain(|(user, _)| !kept.contains(user));
        }
        ensure!(
            users.is_empty(),
            InvalidArgument,
            "it is a netCDF dimension of {}, for which netCDF would not look at {new_path}",
            list_names(users.iter().map(|(_, name)| name))
        );
    }
    if above.contains(&group) { Ok(()) } else { check_reach(tree, node, &above, new_path) }
}

pub(in crate::writer) fn check_link(tree: &mut Tree, node: usize, path: &str) -> Result<()> {
    ensure!(
        !is_dimension(tree, &Dimensions::of(tree, node)) && !is_numbered(tree, node),
        InvalidArgument,
        "a netCDF dimension cannot have a second name, which netCDF would take in place of the first"
    );
    let above = tree.groups_above(path)?.0;
    let is_cycle = above.contains(&node) && netcdf::says_so(&AttributesOf(tree, ROOT));
    ensure!(!is_cycle, InvalidArgument, "netCDF cannot open a file in which a group lies in itself");
    check_pending(tree, node, Some((&above, false)))?;
    check_reach(tree, node, &above, path)
}

fn node_at(tree: &mut Tree, path: &str) -> Result<Option<usize>> {
    let (_, _, member) = tree.link_at(path)?;
    tree.node_of(&member)
}

/// Whether an object is a netCDF dimension, also if it has no header yet.
fn is_numbered(tree: &Tree, node: usize) -> bool {
    is_scale(tree, node).unwrap_or(false) && AttributesOf(tree, node).has(ID).unwrap_or(false)
}

/// Refuses to part a variable from a dimension that the commit has yet to attach to it. `node` is deleted, or put below
/// these groups; the flag says whether it becomes a member of the last.
fn check_pending(tree: &mut Tree, node: usize, place: Option<(&[usize], bool)>) -> Result<()> {
    let is_affected = |&&Attachment { user, scale, .. }: &&Attachment| {
        (node == scale || place.is_some() && (node == user || tree.nodes[node].is_group())) && is_numbered(tree, scale)
    };
    let pairs = Vec::from_iter(tree.attachments.iter().filter(is_affected).map(|it| (it.user, it.scale)));
    if pairs.is_empty() {
        return Ok(());
    }
    let places = Places::of(tree)?;
    let is_moved = |other: usize| other == node || places.ancestors(other).any(|group| group == node);
    for (user, scale) in
        pairs.into_iter().filter(|&(user, scale)| places.has(user) && is_moved(user) != is_moved(scale))
    {
        let is_found = place.is_some_and(|(above, is_complete)| match is_moved(user) {
            true => places.ancestors(scale).next().is_some_and(|group| above.contains(&group)),
            false => is_complete && places.ancestors(user).any(|group| above.last() == Some(&group)),
        });
        let (user, scale) = (places.path(user), places.path(scale));
        ensure!(is_found, InvalidArgument, "netCDF would no longer find the dimension {scale} of {user}");
    }
    Ok(())
}

/// Refuses to take from a scale what makes it one. A dataset that loses its list of scales loses their numbers too.
pub(in crate::writer) fn prepare_attribute_deletion(tree: &mut Tree, node: usize, name: &str) -> Result<()> {
    if !NAMES.contains(&name) {
        return Ok(());
    }
    let dimensions = Dimensions::of(tree, node);
    let is_needed = is_dimension(tree, &dimensions) || !dimensions.users.is_empty();
    ensure!(
        !is_needed || name == NAME && !dimensions.is_placeholder(),
        InvalidArgument,
        "attribute {name:?}: a dimension scale needs it while it is attached or is a netCDF dimension"
    );
    if name == SCALES && dimensions.axis_ids.is_some() {
        tree.change_attribute(node, AXIS_IDS.into(), None);
    }
    Ok(())
}

/// The object at `path`, or the one that it has replaced and whose scales or users the commit will give it.
fn part_at(tree: &mut Tree, path: &str) -> Result<Option<usize>> {
    let (_, _, member) = tree.link_at(path)?;
    match tree.first_at(path)?.filter(|&first| has_dimensions(tree, first)) {
        None => tree.node_of(&member),
        first => Ok(first),
    }
}

fn is_dimension(tree: &Tree, dataset: &Dimensions) -> bool {
    dataset.is_scale && (dataset.id.is_some() || dataset.is_placeholder() || netcdf::says_so(&AttributesOf(tree, ROOT)))
}

/// Spares other files a walk through a group that moves. netCDF has always tracked the order of creation.
pub(in crate::writer) fn may_be_netcdf(tree: &Tree) -> Result<bool> {
    let Some(root) = tree.nodes[ROOT].header() else { return Ok(false) };
    Ok(netcdf::says_so(&AttributesOf(tree, ROOT))
        || CreationOrder::of_links(root, tree.file()?.sizes())?.next.is_some())
}

/// Until the commit, a dataset that is replaced stands for its successor.
fn members(tree: &mut Tree, group: usize) -> Result<Vec<(Bytes, usize)>> {
    let (mut all, replaced) = (tree.members(group)?, tree.replaced_in(group)?);
    all.extend(replaced.into_iter().filter(|&(_, node)| has_dimensions(tree, node)));
    Ok(all)
}

fn members_of(tree: &mut Tree, groups: &[usize]) -> Result<Vec<usize>> {
    let members = groups.iter().map(|&group| members(tree, group)).collect::<Result<Vec<_>>>()?;
    Ok(members.into_iter().flatten().map(|(_, member)| member).collect())
}

/// All that lies below an object, each with its last name.
fn below(tree: &mut Tree, node: usize) -> Result<Vec<(usize, String)>> {
    let (mut found, mut pending, mut seen) = (Vec::new(), vec![node], HashSet::from([node]));
    while let Some(group) = pending.pop() {
        for (name, member) in members(tree, group)?.into_iter().filter(|&(_, member)| seen.insert(member)) {
            found.push((member, text(&name)));
            pending.push(member);
        }
    }
    Ok(found)
}

/// The numbers of a dataset's dimensions, if it gives nothing else. A copy's may still be those of another file.
fn bare_numbers<'a>(tree: &Tree, node: usize, dataset: &'a Dimensions) -> &'a [i32] {
    let is_committed = tree.nodes[node].header().is_some_and(|header| tree.is_committed(header));
    dataset.axis_ids.as_deref().filter(|_| is_committed && dataset.scales.is_none()).unwrap_or_default()
}

/// The scale's own list may be stale, and lacks the coordinate variables of several axes.
fn users_below(tree: &mut Tree, group: usize, scale: usize) -> Result<Vec<(usize, String)>> {
    let (mut users, address) = (below(tree, group)?, tree.nodes[scale].address.get());
    let is_committed = tree.nodes[scale].header().is_some_and(|header| tree.is_committed(header));
    let id = Dimensions::of(tree, scale).id.filter(|_| is_committed);
    users.retain(|&(node, _)| {
        let user = Dimensions::of(tree, node);
        let is_attached = user.scales.iter().flatten().flatten().any(|&scale| Some(scale) == address);
        node != scale && (is_attached || id.is_some_and(|id| bare_numbers(tree, node, &user).contains(&id)))
    });
    Ok(users)
}

/// Refuses to put `node` at `path`, below the groups `above`, if a variable in it would not find a dimension from there.
fn check_reach(tree: &mut Tree, node: usize, above: &[usize], path: &str) -> Result<()> {
    if !(has_dimensions(tree, node) || tree.nodes[node].is_group() && may_be_netcdf(tree)?) {
        return Ok(());
    }
    let mut moved = below(tree, node)?;
    moved.push((node, "it".into()));
    // By variable: the addresses and the numbers of its dimensions.
    let mut variables = Vec::new();
    for (node, name) in &moved {
        let dataset = Dimensions::of(tree, *node);
        let scales = dataset.scales.iter().flatten().flatten().copied();
        let scales = Vec::from_iter(scales.filter(|&scale| is_dimension(tree, &stored_at(tree, scale))));
        let numbers = bare_numbers(tree, *node, &dataset).to_vec();
        variables.extend((!scales.is_empty() || !numbers.is_empty()).then_some((name, scales, numbers)));
    }
    if variables.is_empty() {
        return Ok(());
    }
    let mut reachable = members_of(tree, above)?;
    reachable.extend(moved.iter().map(|&(node, _)| node));
    let addresses = HashSet::<u64>::from_iter(reachable.iter().filter_map(|&node| tree.nodes[node].address.get()));
    let ids = HashSet::<i32>::from_iter(reachable.iter().filter_map(|&node| Dimensions::of(tree, node).id));
    for (name, scales, numbers) in variables {
        // Early versions of netCDF did not store the numbers of dimensions.
        let has_numbers = ids.is_empty() || numbers.iter().all(|number| ids.contains(number));
        ensure!(
            has_numbers && scales.iter().all(|scale| addresses.contains(scale)),
            InvalidArgument,
            "{name} has a dimension for which netCDF would not look from {path}"
        );
    }
    Ok(())
}
