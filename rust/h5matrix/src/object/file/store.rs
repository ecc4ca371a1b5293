//! Finds the files that a file in a store names, such as one on a web server or in an archive.
//!
//! Names are resolved here, as text, and a source is only ever asked for a plain path in an allowed folder. So no name
//! can choose a host, a bucket or a query.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};

use super::outside::{is_absolute, last_part};
use crate::error::{ErrorKind, Result, bail, ensure, error};
use crate::format::{Container, Limits, text};
use crate::pipeline::parallel::lock;
use crate::storage::{Medium, Source};

/// Opening a file takes a request, and pins its version. So this many stay open, those that were used last.
const MOST_OPEN: usize = 1024;
/// Only this many of them keep their cached metadata.
const MOST_CACHED: usize = 32;

/// Where a file is in its store.
#[derive(Clone)]
pub(super) struct Place {
    store: Arc<Store>,
    pub own: Arc<Member>,
}

/// What all files share that were reached from the one that the caller opened.
struct Store {
    /// Each ends in a slash.
    allowed: Vec<String>,
    /// The one that was used last comes first.
    open: Mutex<VecDeque<Arc<Member>>>,
}

/// An open file of the store.
pub(super) struct Member {
    pub path: String,
    pub source: Arc<dyn Source>,
    /// Stays empty for the raw bytes of external storage.
    container: OnceLock<Arc<Container>>,
}

impl Place {
    /// The place of a file that the caller opens, if its source has one.
    pub(super) fn of(source: &Arc<dyn Source>, allowed: &[PathBuf]) -> Option<Self> {
        let path = source.path_in_store().filter(|path| path.starts_with('/'))?;
        let others =
            allowed.iter().filter_map(|folder| folder.to_str()).filter(|folder| folder.starts_with(SEPARATORS));
        let others = others.map(|folder| resolve("/", folder).trim_end_matches('/').to_owned() + "/");
        let allowed = others.chain([folder_of(&path).to_owned()]).collect();
        Some(Self::new(Arc::clone(source), path, allowed))
    }

    fn new(source: Arc<dyn Source>, path: String, allowed: Vec<String>) -> Self {
        let own = Member::new(path, source);
        let open = Mutex::new(VecDeque::from([Arc::clone(&own)]));
        Self { store: Arc::new(Store { allowed, open }), own }
    }

    /// The same place, where this file and all others are opened anew.
    pub(super) fn refreshed(&self, medium: &Medium) -> Result<Self> {
        let source = medium.open_in_store(&self.own.path)?;
        Ok(Self::new(source, self.own.path.clone(), self.store.allowed.clone()))
    }

    /// As [`Surroundings::locate`](super::outside::Surroundings::locate). Nothing outside the allowed folders is asked
    /// for, so an absolute name that lies outside them counts as one that leads nowhere.
    pub(super) fn locate(&self, medium: &Medium, stored_name: &[u8], may_have_moved: bool) -> Result<Self> {
        let name = text(stored_name);
        ensure!(!name.contains("://"), Forbidden, "{name}: a file cannot lead to a URL, only to files beside it");
        let is_plain = str::from_utf8(stored_name).is_ok_and(|name| !name.contains(char::is_control));
        if !is_plain {
            let refusal = error!(FileNotFound, "{name}: no such file, since names in a store are printable UTF-8");
            return Err(refusal.inconclusive());
        }

        let folder = folder_of(&self.own.path);
        let has_drive = is_absolute(&name) && !name.starts_with(SEPARATORS);
        let as_stored = (!has_drive).then(|| resolve(folder, &name));
        let moved = (may_have_moved && is_absolute(&name)).then(|| resolve(folder, &text(last_part(stored_name))));
        let is_allowed = |path: &String| self.store.allowed.iter().any(|folder| lies_in(path, folder));
        let lies_outside = as_stored.as_ref().is_some_and(|path| !is_allowed(path));
        let mut candidates: Vec<String> = [as_stored, moved].into_iter().flatten().filter(is_allowed).collect();
        candidates.dedup();
        ensure!(
            !candidates.is_empty(),
            Forbidden,
            "{name}: it lies outside the file's own folder; allow its folder to follow it"
        );
        for path in candidates {
            match self.store.member(medium, &path) {
                Err(error) if error.kind() == ErrorKind::FileNotFound => {}
                Err(error) => return Err(error.about(&name)),
                Ok(own) => return Ok(Self { store: Arc::clone(&self.store), own }),
            }
        }
        if lies_outside {
            let absent = error!(FileNotFound, "{name}: no such file");
            return Err(absent
                .advising("it was looked for only beside this one; allow its folder to look there")
                .inconclusive());
        }
        bail!(FileNotFound, "{name}: no such file")
    }
}

impl Store {
    /// Any file of the store can open another, through its `medium`.
    fn member(&self, medium: &Medium, path: &str) -> Result<Arc<Member>> {
        if let Some(known) = bring_to_front(&mut lock(&self.open), path) {
            return Ok(known);
        }
        // No lock is held during the request, so that several files can be opened at once.
        let new = Member::new(path.into(), medium.open_in_store(path)?);
        let mut open = lock(&self.open);
        // Threads that reach a file together must agree on its version.
        if let Some(known) = bring_to_front(&mut open, path) {
            return Ok(known);
        }
        push_front(&mut open, Arc::clone(&new));
        let oldest = if open.len() > MOST_OPEN { open.pop_back() } else { None };
        // Closing a source runs the caller's code, which must not hold up other threads.
        drop(open);
        drop(oldest);
        Ok(new)
    }
}

impl Member {
    fn new(path: String, source: Arc<dyn Source>) -> Arc<Self> {
        Arc::new(Self { path, source, container: OnceLock::new() })
    }

    pub(super) fn container(&self, limits: Limits) -> Result<Arc<Container>> {
        if let Some(known) = self.container.get() {
            return Ok(Arc::clone(known));
        }
        let new = Container::open_snapshot(Medium::new(Arc::clone(&self.source))?, limits, None)?;
        Ok(Arc::clone(self.container.get_or_init(|| new.into())))
    }
}

fn bring_to_front(open: &mut VecDeque<Arc<Member>>, path: &str) -> Option<Arc<Member>> {
    let member = open.remove(open.iter().position(|member| member.path == path)?)?;
    push_front(open, Arc::clone(&member));
    Some(member)
}

fn push_front(open: &mut VecDeque<Arc<Member>>, member: Arc<Member>) {
    open.push_front(member);
    if let Some(container) = open.get(MOST_CACHED).and_then(|member| member.container.get()) {
        container.drop_caches();
    }
}

/// A server on Windows takes a backslash for a separator, and so did the program that stored such a name.
const SEPARATORS: [char; 2] = ['/', '\\'];

/// Everything up to the last slash, and that too.
fn folder_of(path: &str) -> &str {
    path.trim_end_matches(|character| character != '/')
}

/// A folder does not lie in itself, since a store may answer for its root with a list of all its files.
fn lies_in(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| !rest.is_empty())
}

/// The path that `name` leads to from `folder`. It adds no empty part, `.` or `..` to the folder's own.
fn resolve(folder: &str, name: &str) -> String {
    let start = if name.starts_with(SEPARATORS) { "" } else { folder };
    let mut parts: Vec<&str> = start.strip_prefix('/').unwrap_or(start).split_terminator('/').collect();
    for part in name.split(SEPARATORS) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

#[test]
fn no_name_leads_to_the_folder_itself() {
    for folder in ["/", "/data/"] {
        assert!(["", ".", "..", "/", "a/.."].iter().all(|name| !lies_in(&resolve(folder, name), folder)));
        assert!(lies_in(&resolve(folder, "a/../b"), folder));
    }
}
