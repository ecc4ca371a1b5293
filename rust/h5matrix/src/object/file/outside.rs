//! Finds the other files that a file names, and keeps it from reaching beyond the allowed folders.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::File;
use super::store::Place;
use crate::error::{Result, bail, ensure, error};
use crate::format::change::State;
use crate::format::{Container, text};
use crate::pipeline::parallel::lock;
use crate::storage::{Medium, RawFile, resolve_stored_name};

/// Where a file is, and in which folders it may name other files.
#[derive(Clone, Default)]
pub(in crate::object) struct Surroundings {
    /// The file itself, if it is a local one.
    own: Option<PathBuf>,
    /// The file itself, if it is in a store. The place then knows the allowed folders and the open files.
    place: Option<Place>,
    /// The file that the caller opened. Its folder is allowed.
    first: Option<PathBuf>,
    allowed: Vec<PathBuf>,
    /// Every file that was located from the first one, directly or through others.
    located: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// The files that were warned of. A linked file is opened again for every read that reaches it.
    warned: Arc<Mutex<BTreeSet<Option<PathBuf>>>>,
    /// By inode, the state in which each file was first reached. It is opened in that state again.
    states: Arc<Mutex<BTreeMap<u64, Arc<State>>>>,
    /// The virtual sources that were found missing. They stay so until the refresh, and are not asked for again.
    missing: Arc<Mutex<BTreeSet<SourceName>>>,
}

/// The file that names a virtual source, and the file and the dataset that it names.
type SourceName = (Option<PathBuf>, Vec<u8>, String);

impl File {
    /// Where the file is, if it was opened by its path.
    pub(crate) fn local_path(&self) -> Option<&Path> {
        self.surroundings().own.as_deref()
    }

    /// Finds a file by exactly the name that is stored, as external storage needs it.
    pub(in crate::object) fn raw_file(&self, name: &[u8]) -> Result<RawFile> {
        Ok(match self.surroundings().place() {
            Some(place) => {
                RawFile::InStore(Arc::clone(&place.locate(&self.container().medium, name, false)?.own.source))
            }
            None => RawFile::Local(self.surroundings().locate(name, false)?),
        })
    }

    /// The files that external links, virtual datasets and external storage have led to so far.
    pub(crate) fn files_followed(&self) -> Vec<PathBuf> {
        lock(&self.surroundings().located).iter().cloned().collect()
    }
}

/// A file reached through a symbolic link has two folders, and libhdf5 looks in both.
fn folders_of(file: &Path) -> impl Iterator<Item = PathBuf> {
    [Some(file.to_owned()), file.canonicalize().ok()]
        .into_iter()
        .flatten()
        .filter_map(|path| Some(path.parent()?.to_owned()))
}

/// The file's own name within a path, which may come from Unix or from Windows.
pub(in crate::object) fn last_part(name: &[u8]) -> &[u8] {
    name.rsplit(|byte| matches!(byte, b'/' | b'\\')).next().unwrap_or(name)
}

/// Whether a name starts at a root, on Unix or on Windows.
pub(super) fn is_absolute(name: &str) -> bool {
    name.starts_with(['/', '\\']) || name.get(1..3).is_some_and(|s| s == ":\\" || s == ":/")
}

impl Surroundings {
    pub(super) fn of(path: &Path, allowed: &[PathBuf]) -> Self {
        let own = std::path::absolute(path).ok();
        Self {
            first: own.clone(),
            own,
            place: None,
            allowed: allowed.iter().filter_map(|folder| std::path::absolute(folder).ok()).collect(),
            located: Arc::default(),
            warned: Arc::default(),
            states: Arc::default(),
            missing: Arc::default(),
        }
    }

    pub(super) fn in_store(place: Place) -> Self {
        Self::default().moved_in_store(place)
    }

    pub(super) fn place(&self) -> Option<&Place> {
        self.place.as_ref()
    }

    pub(super) fn refreshed(&self, medium: &Medium) -> Result<Self> {
        let place = self.place().map(|place| place.refreshed(medium)).transpose()?;
        Ok(Self { place, states: Arc::default(), missing: Arc::default(), ..self.clone() })
    }

    /// Opens a file that `from` names.
    pub(super) fn open_neighbour(&self, from: &Container, path: &Path) -> Result<Container> {
        let medium = Medium::open(path)?;
        let (own, inode) = (from.medium.identity()?.inode(), medium.identity()?.inode());
        // Threads that reach a file together must agree on its state.
        let mut states = lock(&self.states);
        if let Some((own, state)) = own.zip(from.state()) {
            states.entry(own).or_insert(state);
        }
        let earlier = inode.and_then(|inode| states.get(&inode).cloned());
        let file = Container::open_snapshot(medium, from.limits, earlier)?;
        states.extend(inode.zip(file.state()));
        Ok(file)
    }

    pub(super) fn moved_to(&self, path: &Path) -> Self {
        Self { own: Some(path.to_owned()), ..self.clone() }
    }

    pub(super) fn moved_in_store(&self, place: Place) -> Self {
        Self { place: Some(place), ..self.clone() }
    }

    /// Whether this is the first call for the file, since the caller opened the one that leads to it.
    pub(super) fn is_first_warning(&self) -> bool {
        lock(&self.warned).insert(self.own_path())
    }

    fn own_path(&self) -> Option<PathBuf> {
        self.place().map(|place| PathBuf::from(&place.own.path)).or_else(|| self.own.clone())
    }

    pub(in crate::object) fn is_known_missing(&self, file: &[u8], dataset: &str) -> bool {
        lock(&self.missing).contains(&(self.own_path(), file.into(), dataset.into()))
    }

    /// Gives the count of missing sources so far, unless this one was known.
    pub(in crate::object) fn note_missing(&self, file: &[u8], dataset: &str) -> Option<usize> {
        let mut missing = lock(&self.missing);
        missing.insert((self.own_path(), file.into(), dataset.into())).then(|| missing.len())
    }

    /// With `may_have_moved`, an absolute name that leads nowhere is also tried by its last part, as libhdf5 does
    /// for HDF5 files that were moved together. So is one that the system must not be asked for.
    pub(super) fn locate(&self, stored_name: &[u8], may_have_moved: bool) -> Result<PathBuf> {
        let name = text(stored_name);
        let (Some(own), Some(first)) = (&self.own, &self.first) else {
            bail!(Forbidden, "{name}: other files are followed only from a file that was opened by its path or URL");
        };
        let last_part = Some(last_part(stored_name)).filter(|_| may_have_moved && is_absolute(&name));
        let given = Vec::from_iter(folders_of(first).chain(self.allowed.iter().cloned()));
        let allowed = Vec::from_iter(given.iter().filter_map(|folder| folder.canonicalize().ok()));
        let (spellings, mut refusal) = ([&allowed[..], &given].concat(), None);
        let mut candidates = [Some(stored_name), last_part]
            .into_iter()
            .flatten()
            .flat_map(|name| folders_of(own).map(move |folder| (folder, name)))
            .filter_map(|(folder, name)| {
                resolve_stored_name(&folder, name, &spellings)
                    .inspect_err(|&cause| refusal = refusal.or(Some(cause)))
                    .ok()
            });
        let mut obstacle = None;
        let resolve = |path: PathBuf| {
            let outcome = path.canonicalize();
            if let Err(error) = &outcome
                && !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
            {
                obstacle = Some(error.to_string());
            }
            outcome.ok()
        };
        let Some(found) = candidates.find_map(resolve) else {
            return Err(match (refusal, obstacle) {
                (Some(refusal), _) => error!(Forbidden, "{name}: {refusal}"),
                (_, Some(obstacle)) => {
                    error!(FileNotFound, "{name}: no such file can be reached: {obstacle}").inconclusive()
                }
                _ => error!(FileNotFound, "{name}: no such file"),
            });
        };
        let is_allowed = allowed.iter().any(|folder| found.starts_with(folder));
        ensure!(is_allowed, Forbidden, "{name}: it lies outside the file's own folder; allow its folder to follow it");
        lock(&self.located).insert(found.clone());
        Ok(found)
    }
}
