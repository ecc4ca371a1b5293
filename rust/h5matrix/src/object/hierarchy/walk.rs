//! Visits everything below a group.

use std::collections::HashMap;

use super::{Group, LinkTarget, Object, ObjectKind, join};
use crate::error::Error;
use crate::format::Meter;
use crate::format::link::{Link, Target};

/// The iterator of [`Group::walk`]. It follows only hard links, and enters each object once, so it always ends.
///
/// If a source with [requests in flight](crate::SourceProfile::requests_in_flight) fails, the walk ends after the entry
/// with that error, since each further object would wait for its own retries.
///
/// ```
/// # use h5matrix::{Found, ndarray::array};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("in.h5");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # out.write("/train/y", &array![1.0], &Default::default())?;
/// # out.commit()?;
/// for entry in h5matrix::File::open(&path)?.root().walk() {
///     if let Found::Object(object) = entry.found {
///         println!("{} is a {}", entry.path, object.kind());
///     }
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Walk {
    start: Option<Object>,
    /// The group last given, whose links are read only if the walk goes on into it.
    entered: Option<Group>,
    open: Vec<(Group, std::vec::IntoIter<Link>)>,
    first_paths: HashMap<u64, String>,
    /// A small file can make a walk large: groups can share their links and names, and the paths of a deep tree take
    /// memory in the square of its depth.
    meter: Meter,
}

/// One step of a [`Walk`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Entry {
    /// The path of the link.
    pub path: String,
    /// What is there.
    pub found: Found,
}

/// What a [`Walk`] finds at a path.
#[derive(Debug)]
#[non_exhaustive]
pub enum Found {
    /// An object not seen before.
    Object(Object),
    /// A hard link to an object already given.
    #[non_exhaustive]
    Again {
        /// The object.
        object: Object,
        /// The path under which it was given.
        first_path: String,
    },
    /// A soft, external or user-defined link, which is not followed.
    Link(LinkTarget),
    /// An object that cannot be opened. The walk goes on.
    Unreadable(Error),
    /// The group just given cannot be listed. The walk goes on, unless it has outgrown its memory.
    Unlistable(Error),
}

impl Walk {
    pub(crate) fn new(start: &Object) -> Self {
        Self {
            start: Some(start.clone()),
            entered: None,
            open: Vec::new(),
            first_paths: HashMap::new(),
            meter: start.container().meter("the paths of the walk"),
        }
    }

    /// Leaves out what is below the group last given.
    pub fn skip_members(&mut self) {
        self.entered = None;
    }

    fn arrive(&mut self, object: Object) -> Found {
        if let Some(first_path) = self.first_paths.get(&object.address()) {
            return Found::Again { object, first_path: first_path.clone() };
        }
        self.first_paths.insert(object.address(), object.path().into());
        self.entered = (object.kind() == ObjectKind::Group).then(|| Group(object.clone()));
        Found::Object(object)
    }

    fn step(&mut self) -> Option<Entry> {
        if let Some(start) = self.start.take() {
            return Some(Entry { path: start.path().into(), found: self.arrive(start) });
        }
        if let Some(group) = self.entered.take() {
            match group.stored_links() {
                Ok(links) => {
                    let weight = |link: &Link| link.weight() + 2 * group.path.len();
                    if let Err(error) = self.meter.allocate(links.iter().map(weight).sum()) {
                        self.open.clear();
                        return Some(Entry { path: group.path().into(), found: Found::Unlistable(group.blame(error)) });
                    }
                    self.open.push((group, links.into_iter()));
                }
                Err(error) => {
                    return Some(Entry { path: group.path().into(), found: Found::Unlistable(group.blame(error)) });
                }
            }
        }
        loop {
            let (group, links) = self.open.last_mut()?;
            let Some(link) = links.next() else {
                self.open.pop();
                continue;
            };
            let path = join(&group.path, &String::from_utf8_lossy(&link.name));
            let found = match link.target {
                Target::Hard(address) => Object::at(&group.file, address, path.clone())
                    .map_or_else(Found::Unreadable, |object| self.arrive(object)),
                other => Found::Link((&other).into()),
            };
            return Some(Entry { path, found });
        }
    }
}

impl Iterator for Walk {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let entry = self.step()?;
        if let Found::Unreadable(error) | Found::Unlistable(error) = &entry.found
            && self.open.last().is_some_and(|(group, _)| group.file.is_cut_off_by(error))
        {
            self.open.clear();
        }
        Some(entry)
    }
}

impl std::fmt::Debug for Walk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Walk").finish_non_exhaustive()
    }
}
