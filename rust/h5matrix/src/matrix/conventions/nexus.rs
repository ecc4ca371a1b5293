//! The signal that a NeXus file names as its default. The signal itself is an ordinary dataset.

use super::lookup::{as_group, has_attributes, has_member, text};
use super::netcdf::unless_damaged;
use super::{Attributes, Rules};
use crate::error::Result;
use crate::format::listings::Members;
use crate::object::{Group, Object, ObjectKind, absolute, join};

pub(super) const RULES: Rules = Rules { default_path: signal_path, ..Rules::PLAIN };

const CLASS: &str = "NX_class";
const DATA: &str = "NXdata";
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
    let (is_alone, members) = (data.links()?.len() == 1, members(data, usize::MAX)?);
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
        let name = match named(&group, "default")? {
            None if step == 0 || class.is_some() => only_member(&group, step == 0)?,
            name => name,
        };
        let Some(name) = name else { break };
        let Some(next) = unless_damaged(group.object(&name).map(|next| as_group(&next)))? else { break };
        (group, path) = (next, join(&path, &name));
    }
    Ok(None)
}

/// A file's only matrix is its main one even if that is an axis, and the signal lies in another file.
pub(in crate::matrix) fn warn_unless_signal(only: &Object) -> Result<()> {
    let (file, mut names) = (only.file(), only.path().split('/').skip(1));
    let (Some(top), Some(_)) = (names.next(), names.next()) else { return Ok(()) };
    if word(&file.object(top)?, CLASS)?.is_some()
        && let Some(signal) = signal_path(&file.root())?
        && !file.object(&signal).is_ok_and(|it| (it.file().name(), it.address()) == (file.name(), only.address()))
    {
        log::warn!(
            "{}: {} is the only matrix in the file itself, but its signal is {signal}",
            file.name(),
            only.path()
        );
    }
    Ok(())
}
