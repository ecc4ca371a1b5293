//! Goes through a file from the PATH that `ls` or `dump` was given.

use h5matrix::internal::{absolute, rebased};
use h5matrix::{Error, File, Found, LinkTarget, ObjectKind, Walk};

/// What is at a path, and then everything below it.
pub struct Entries {
    /// The path from the root of the file that was opened.
    pub path: String,
    /// After an external link, that is another file, and `path_in_file` another path.
    pub file: File,
    path_in_file: String,
    /// Why the link at the path cannot be followed. It is then the only entry.
    pub dead_end: Option<Error>,
    only: Option<Found>,
    walk: Option<Walk>,
}

impl Entries {
    pub fn at(file: &File, path: Option<&str>) -> h5matrix::Result<Self> {
        let path = match path {
            Some("*") => file.summaries("*")?.pop().map(|(path, _)| path).unwrap_or_default(),
            path => absolute(path.unwrap_or_default()),
        };
        let (file, path_in_file) = (file.clone(), path.clone());
        let mut entries = Self { path, file, path_in_file, dead_end: None, only: None, walk: None };
        match entries.file.object(&entries.path) {
            Ok(object) => {
                (entries.file, entries.path_in_file) = (object.file().clone(), object.path().into());
                match object.kind() {
                    ObjectKind::Group => entries.walk = Some(object.into_group()?.walk()),
                    _ => entries.only = Some(Found::Object(object)),
                }
            }
            Err(error) => {
                let Some(target) = link_at(&entries.file, &entries.path) else { return Err(error) };
                (entries.only, entries.dead_end) = (Some(Found::Link(target)), Some(error));
            }
        }
        Ok(entries)
    }

    pub fn start_at_group(&self) -> bool {
        self.walk.is_some()
    }

    /// Leaves out what is below the group last given.
    pub fn skip_members(&mut self) {
        self.walk.iter_mut().for_each(Walk::skip_members);
    }
}

/// The link at a path, unless it is a hard one.
fn link_at(file: &File, path: &str) -> Option<LinkTarget> {
    let (parent, name) = path.rsplit_once('/')?;
    let link = file.group(&absolute(parent)).ok()?.links().ok()?.into_iter().find(|link| link.name == name)?;
    Some(link.target).filter(|target| !matches!(target, LinkTarget::Hard(_)))
}

impl Iterator for Entries {
    type Item = (String, Found);

    fn next(&mut self) -> Option<Self::Item> {
        let Some(walk) = &mut self.walk else { return Some((self.path.clone(), self.only.take()?)) };
        let (mut entry, shown) = (walk.next()?, |path| rebased(path, &self.path_in_file, &self.path));
        if let Found::Again { first_path, .. } = &mut entry.found {
            *first_path = shown(std::mem::take(first_path));
        }
        Some((shown(entry.path), entry.found))
    }
}
