//! The signal that a NeXus file names as its default. The signal itself is an ordinary dataset.

use super::lookup::{as_group, group_at, has_attributes, has_member, text};
use super::{Attributes, Rules};
use crate::error::{Result, unless_damaged};
use crate::format::listings::Members;
use crate::object::{Group, Object, ObjectKind, absolute, join};

pub(super) const RULES: Rules = Rules {
    default_path: |root, only| only.map_or_else(|| signal_path(root), |only| signal_besides(root, only)),
    ..Rules::PLAIN
};

const CLASS: &str = "NX_class";
const DATA: &str = "NXdata";
const DEFAULT: &str = "default";
const SIGNAL: &str = "signal";
/// A longer chain of defaults is taken for a cycle.
const MOST_STEPS: usize = 32;
/// A root with more members is not searched for its only entry, so that ordinary files do not pay for the search.
const MOST_ROOT_MEMBERS: usize = 32;

/// The attribute's text, without the spaces that Fortran pads it with.
fn word(object: &Object, attribute: &str) -> Result<Option<String>> {
    let found = if has_attributes(object) { unless_damaged(text(object, attribute))? } else { None };
    Ok(found.map(|word| word.trim_end().into()))
}

/// The path from the group that the attribute holds, if something is there. A broken link counts, so that opening it
/// tells what is missing.
fn named(group: &Group, attribute: &str) -> Result<Option<String>> {
    let Some(name) = word(group, attribute)? else { return Ok(None) };
    let name = name.strip_prefix(&join(group.path(), "")).unwrap_or(&name);
    let is_there = match name.contains('/') {
        true => !name.starts_with('/') && unless_damaged(group.object(name).map(|_| true))?,
        false => has_member(group, name)?,
    };
    Ok(is_there.then(|| name.into()))
}

/// The members that can be opened, by name.
fn members(group: &Group, most: usize) -> Result<Vec<(String, Object)>> {
    let (mut links, mut found) = (unless_damaged(group.links())?, Vec::new());
    if links.len() > most {
        links.clear();
    }
    group.prefetch(links.iter().map(|link| &*link.name), Members::None);
    for link in links {
        found.extend(unless_damaged(group.object(&link.name).map(Some))?.map(|object| (link.name, object)));
    }
    Ok(found)
}

/// The names of the members that pass a test. Links to the same object count once.
fn those(members: &[(String, Object)], test: impl Fn(&Object) -> Result<bool>) -> Result<Vec<&str>> {
    let mut found = Vec::new();
    for (name, object) in members {
        if test(object)? {
            found.push(((object.file().name(), object.address()), &**name));
        }
    }
    found.dedup_by_key(|(identity, _)| *identity);
    Ok(found.into_iter().map(|(_, name)| name).collect())
}

/// Where a group leads that names no default: to its only NXdata, or from the root to the only NXentry.
fn only_member(group: &Group, is_root: bool) -> Result<Option<String>> {
    let members = members(group, if is_root { MOST_ROOT_MEMBERS } else { usize::MAX })?;
    let of_class = |class: &str| {
        those(&members, |object| {
            Ok(object.kind() == ObjectKind::Group && word(object, CLASS)?.as_deref() == Some(class))
        })
    };
    let mut found = of_class(DATA)?;
    if found.is_empty() && is_root {
        found = of_class("NXentry")?;
    }
    Ok(if let [only] = found[..] { Some(only.into()) } else { None })
}

/// Older files mark the field itself, with a number or with text.
fn is_marked(field: &Object) -> Result<bool> {
    Ok(match unless_damaged(field.numbers(SIGNAL))? {
        Some((values, _)) => matches!(values[..], [value] if value.to_f64() == 1.0),
        None => word(field, SIGNAL)?.as_deref() == Some("1"),
    })
}

fn signal_in(data: &Group) -> Result<Option<String>> {
    if let Some(name) = named(data, SIGNAL)? {
        return Ok(Some(name));
    }
    // If the named signal is absent, the member that is left is an axis.
    let is_alone = word(data, SIGNAL)?.is_none() && data.links()?.len() == 1;
    let members = members(data, usize::MAX)?;
    let found = those(&members, |field| Ok(field.kind() == ObjectKind::Dataset && (is_alone || is_marked(field)?)))?;
    Ok(if let [only] = found[..] { Some(only.into()) } else { None })
}

fn signal_path(root: &Group) -> Result<Option<String>> {
    // Beyond an external link, an object's own path is that in the other file.
    let (mut group, mut path) = (root.clone(), String::new());
    for step in 0..MOST_STEPS {
        let class = word(&group, CLASS)?;
        if matches!(class.as_deref(), Some(DATA | "NXmonitor" | "NXlog")) {
            return Ok(signal_in(&group)?.map(|name| absolute(&join(&path, &name))));
        }
        let name = match named(&group, DEFAULT)? {
            None if step == 0 || class.is_some() => only_member(&group, step == 0)?,
            name => name,
        };
        let Some(name) = name else { break };
        let Some(next) = unless_damaged(group.object(&name).map(|next| as_group(&next)))? else { break };
        (group, path) = (next, join(&path, &name));
    }
    Ok(None)
}

/// The signal, if the file's only matrix is something else, such as the axis of a signal in another file.
fn signal_besides(root: &Group, only: &str) -> Result<Option<String>> {
    // The way to the signal follows links, which an ordinary file is spared.
    let top = only.trim_start_matches('/').split_once('/').map(|(top, _)| group_at(root.file(), top));
    let has_class = |group: &Group| word(group, CLASS).map(|class| class.is_some());
    let is_nexus = has_class(root)?
        || word(root, DEFAULT)?.is_some()
        || top.transpose()?.flatten().as_ref().map_or(Ok(false), has_class)?;
    let Some(signal) = is_nexus.then(|| signal_path(root)).transpose()?.flatten() else { return Ok(None) };
    // A signal that cannot be opened counts, so that opening it tells what is missing. One of text does not.
    let is_other = match unless_damaged(root.file().dataset(&signal).map(Some))? {
        Some(found) => {
            let address = unless_damaged(root.object(only).map(|only| Some(only.address())))?;
            let is_only = found.file().name() == root.file().name() && Some(found.address()) == address;
            !is_only && (found.datatype().number().is_some() || found.can_unfold())
        }
        None => true,
    };
    Ok(is_other.then_some(signal))
}
