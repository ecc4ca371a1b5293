//! Groups and their links.

use std::ops::Deref;

use super::{Object, Walk, list_names, path};
use crate::error::Result;
use crate::format::link::{self, Target};
use crate::format::listings::{Members, rehearse_path};
use crate::format::{group, text};
use crate::object::Dataset;

/// A set of named links to other objects.
#[derive(Clone, Debug)]
pub struct Group(pub(in crate::object) Object);

/// One name in a group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Link {
    /// The name. Bytes that are not UTF-8 become U+FFFD, and the result still opens the link.
    pub name: String,
    /// What the name leads to.
    pub target: LinkTarget,
}

/// What a [`Link`] leads to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LinkTarget {
    /// The object at this [address](Object::address).
    Hard(u64),
    /// Whatever is at this path, if anything.
    Soft(String),
    /// An object in another file.
    #[non_exhaustive]
    External {
        /// The other file's name.
        file: String,
        /// The path within it.
        path: String,
    },
    /// A link of this class, which only the program that wrote it can follow.
    User(u8),
}

impl From<&Target> for LinkTarget {
    fn from(target: &Target) -> Self {
        match target {
            Target::Hard(address) => Self::Hard(*address),
            Target::Soft(path) => Self::Soft(text(path)),
            Target::External { file, path } => Self::External { file: text(file), path: text(path) },
            Target::User { class, .. } => Self::User(*class),
        }
    }
}

impl Group {
    /// The group's links, in the byte order of their names.
    pub fn links(&self) -> Result<Vec<Link>> {
        let links = self.stored_links().map_err(|error| self.blame(error))?;
        Ok(links.iter().map(|link| Link { name: text(&link.name), target: (&link.target).into() }).collect())
    }

    /// The object at `path`, which starts here unless it starts with `/`. Soft and external links are followed.
    pub fn object(&self, path: &str) -> Result<Object> {
        path::resolve(self, path)
    }

    /// The group at `path`.
    pub fn group(&self, path: &str) -> Result<Group> {
        self.object(path)?.into_group()
    }

    /// The dataset at `path`.
    pub fn dataset(&self, path: &str) -> Result<Dataset> {
        self.object(path)?.into_dataset()
    }

    /// Visits this group and then everything below it, depth first, in the byte order of names.
    pub fn walk(&self) -> Walk {
        Walk::new(self)
    }

    /// Sorted by name.
    pub(crate) fn stored_links(&self) -> Result<Vec<link::Link>> {
        group::links(self.container(), &self.header)
    }

    pub(crate) fn stored_link(&self, name: &[u8]) -> Result<Option<link::Link>> {
        group::find(self.container(), &self.header, name)
    }

    /// From a slow source, fetches together what opening the objects at these paths below the group will read.
    pub(crate) fn prefetch<'a>(&self, paths: impl IntoIterator<Item = &'a str>, members: Members) {
        let file = self.container();
        file.prefetch(paths, |path, _| rehearse_path(file, &self.header, path, members));
    }

    /// As [`Group::prefetch`], for a loop that is about to open the first of any number of paths.
    pub(crate) fn look_ahead<'a>(&self, paths: impl IntoIterator<Item = &'a str>, members: Members) {
        let file = self.container();
        file.look_ahead(paths, |path, _| rehearse_path(file, &self.header, path, members));
    }

    pub(crate) fn describe_members(&self) -> String {
        match self.links() {
            Ok(links) if links.is_empty() => format!("{} is empty", self.path()),
            Ok(links) => format!("{} holds {}", self.path(), list_names(links.iter().map(|link| &link.name))),
            Err(error) => format!("{} cannot be listed: {}", self.path(), error.reason()),
        }
    }
}

impl Deref for Group {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}
