//! Follows a path through groups and links.

use std::sync::Arc;

use bytes::Bytes;

use super::{Group, Object, ObjectKind, OpenHeader};
use crate::error::{Result, bail, ensure, error};
use crate::format::link::{Link, Target};
use crate::format::{group, text};
use crate::pipeline::parallel::lock;

/// A path that leads through more soft and external links than this is treated as a cycle.
const MOST_LINKS: usize = 64;
/// The most that the targets of those links may hold together. Each step copies the path so far.
const MOST_LINKED_NAMES: usize = 4096;
const MOST_LINKED_BYTES: usize = 1 << 20;
const MOST_NAMES_LISTED: usize = 20;

pub(crate) fn join(parent: &str, name: &str) -> String {
    [parent.trim_end_matches('/'), "/", name].concat()
}

/// The path from the root, without `.` or slashes to spare.
pub fn absolute(path: &str) -> String {
    format!("/{}", Vec::from_iter(path.split('/').filter(|name| !matches!(*name, "" | "."))).join("/"))
}

/// A path at or below `start`, as seen by a caller who reached that as `reached_by`. An external link makes the two differ.
pub fn rebased(path: String, start: &str, reached_by: &str) -> String {
    match path.strip_prefix(start).filter(|_| start != reached_by) {
        Some("") => reached_by.into(),
        Some(rest) => join(reached_by, rest.trim_start_matches('/')),
        None => path,
    }
}

/// Quotes names for a message, and leaves out those beyond the first few.
pub(crate) fn list_names(names: impl ExactSizeIterator<Item = impl AsRef<str>>) -> String {
    let more = names.len().saturating_sub(MOST_NAMES_LISTED);
    let listed =
        names.take(MOST_NAMES_LISTED).map(|name| format!("{:?}", name.as_ref())).collect::<Vec<_>>().join(", ");
    if more > 0 { format!("{listed} and {more} more") } else { listed }
}

/// The names in `path`, last first.
fn names_reversed(path: &Bytes) -> impl Iterator<Item = Bytes> {
    path.rsplit(|&byte| byte == b'/').filter(|name| !name.is_empty() && name != b".").map(|name| path.slice_ref(name))
}

/// The group in which a path last ended. Programs tend to go through the members of one.
pub(in crate::object) struct LastGroup {
    start: u64,
    path: String,
    header: Arc<OpenHeader>,
}

pub(super) fn resolve(start: &Group, path: &str) -> Result<Object> {
    in_last_group(start, path).map_or_else(|| resolve_fully(start, path), Ok)
}

/// The fast path, for a hard link in the same group as last time. All else, errors too, takes the full lookup.
fn in_last_group(start: &Group, path: &str) -> Option<Object> {
    let is_plain = |name: &str| !matches!(name, "" | ".");
    let (parent, name) = path.rsplit_once('/')?;
    let is_absolute = path.starts_with('/');
    if parent.is_empty() || !path[usize::from(is_absolute)..].split('/').all(is_plain) {
        return None;
    }
    let (file, last) = (&start.file, start.file.last_group());
    let known = lock(last)
        .as_ref()
        .filter(|last| last.start == start.address() && last.path == parent)
        .map(|last| Arc::clone(&last.header));
    let header = known.or_else(|| {
        let group =
            resolve_fully(start, parent).ok().filter(|group| std::ptr::eq(group.container(), file.container()))?;
        *lock(last) =
            Some(LastGroup { start: start.address(), path: parent.into(), header: Arc::clone(&group.header) });
        Some(group.header)
    })?;
    let link = group::find(file.container(), &header, name.as_bytes()).ok().filter(|_| group::is_group(&header))??;
    let Target::Hard(address) = link.target else { return None };
    Object::at(file, address, if is_absolute { path.into() } else { join(&start.path, path) }).ok()
}

fn resolve_fully(start: &Group, path: &str) -> Result<Object> {
    let root = path.starts_with('/').then(|| start.file.root());
    let from = root.as_ref().unwrap_or(start);
    let names: Vec<Bytes> = names_reversed(&Bytes::copy_from_slice(path.as_bytes())).collect();
    let shown =
        names.iter().rev().fold(from.path().to_owned(), |parent, name| join(&parent, &String::from_utf8_lossy(name)));
    let mut via = None;
    match follow(from.0.clone(), names, &mut via) {
        // An object in another file keeps its path there, which is what its errors must name.
        Ok(object) if object.file.name() != start.file.name() => Ok(object),
        Ok(object) => Object::reached_by(shown, object.file, object.header),
        Err(error) => {
            Err(via.into_iter().fold(error, |error, via| error.within(via)).in_object(shown).in_file(start.file.name()))
        }
    }
}

/// `pending` has the next name last. `via` is set to the last soft or external link taken.
fn follow(mut current: Object, mut pending: Vec<Bytes>, via: &mut Option<String>) -> Result<Object> {
    let (mut links_taken, mut linked_names, mut linked_bytes) = (0, 0, 0);
    while let Some(name) = pending.pop() {
        ensure!(
            current.kind() == ObjectKind::Group,
            NotFound,
            "no such object; {} is a {}",
            current.path(),
            current.kind()
        );
        let group = Group(current);
        let link = match group.stored_link(&name)? {
            Some(link) => link,
            None => find_odd_name(&group, &name, &mut pending)?,
        };
        let (from, path) = match link.target {
            Target::Hard(address) => {
                current = Object::at(&group.file, address, join(&group.path, &String::from_utf8_lossy(&link.name)))?;
                continue;
            }
            Target::Soft(path) => {
                *via = Some(format!("soft link to {:?}", text(&path)));
                (if path.starts_with(b"/") { group.file.root() } else { group }, path)
            }
            Target::External { file, path } => {
                *via = Some(format!("external link to {:?} in {:?}", text(&path), text(&file)));
                (group.file.open_neighbour(&file)?.root(), path)
            }
            Target::User { class, .. } => {
                bail!(Unsupported, "{:?} is a link of the user-defined class {class}", text(&name))
            }
        };
        links_taken += 1;
        if links_taken > MOST_LINKS {
            return Err(error!(NotFound, "more than {MOST_LINKS} links in a row (a cycle?)").inconclusive());
        }
        (linked_names, linked_bytes) = (linked_names + names_reversed(&path).count(), linked_bytes + path.len());
        let is_short = linked_names <= MOST_LINKED_NAMES && linked_bytes <= MOST_LINKED_BYTES;
        ensure!(is_short, TooLarge, "the links' targets have more than {MOST_LINKED_NAMES} names or 1 MiB");
        pending.extend(names_reversed(&path));
        current = from.0;
    }
    Ok(current)
}

/// Looks for what an index cannot find: a name that is not UTF-8, by the spelling that a listing gives it, and a
/// name with `/` in it, as SystemDS writes them, which uses up the rest of the path.
fn find_odd_name(group: &Group, name: &Bytes, pending: &mut Vec<Bytes>) -> Result<Link> {
    for link in group.stored_links()? {
        if String::from_utf8_lossy(&link.name).as_bytes() == name {
            return Ok(link);
        }
        if names_reversed(&link.name).eq(pending.iter().chain([name]).cloned()) {
            pending.clear();
            return Ok(link);
        }
    }
    bail!(NotFound, "no such object; {}", group.describe_members())
}
