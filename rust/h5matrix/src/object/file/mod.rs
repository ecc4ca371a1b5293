//! An open file.

mod open_options;
mod outside;
mod store;

use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock};

use self::open_options::Assumptions;
pub use self::open_options::OpenOptions;
use self::outside::Surroundings;
pub(super) use self::outside::last_part;
use self::store::Place;
use super::hierarchy::{LastGroup, OpenHeader};
use super::{Dataset, Found, Group, Object};
use crate::error::{Error, Result, get_or_try_init};
use crate::format::object_header::ObjectHeader;
use crate::format::superblock::Mark;
use crate::format::{Container, Limits, text};
use crate::pipeline::parallel::lock;
use crate::storage::{Held, Medium, Source};

/// An HDF5 file, open for reading.
///
/// It is cheap to clone, and any number of threads can read through it at once. The file is closed when the last
/// clone, and the last object opened from it, is dropped. It is not locked, and goes on showing the state in which
/// it was opened until it is [refreshed](File::refresh).
///
/// ```
/// # use h5matrix::ndarray::{Array2, ArrayD, array};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("in.h5");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # out.write("/data", &array![[1, 2, 3], [4, 5, 6]], &Default::default())?;
/// # out.commit()?;
/// let file = h5matrix::File::open(&path)?;
/// let x: Array2<f64> = file.matrix("/data")?.read()?;
/// let stored: ArrayD<i32> = file.dataset("/data")?.read()?;
/// assert_eq!((x[[1, 2]], stored[[1, 2]]), (6.0, 6));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct File(Arc<Shared>);

struct Shared {
    name: String,
    container: Arc<Container>,
    surroundings: Surroundings,
    assumptions: Assumptions,
    root: Arc<OpenHeader>,
    last_group: Mutex<Option<LastGroup>>,
    /// The first path to each object, found when a reference first needs one.
    paths: OnceLock<HashMap<u64, String>>,
    /// The addresses of the objects that have had their warning.
    warned: Mutex<HashSet<u64>>,
    memo: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl File {
    /// Opens a local file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &OpenOptions::default())
    }

    /// Opens a local file with options.
    pub fn open_with(path: impl AsRef<Path>, options: &OpenOptions) -> Result<Self> {
        let path = path.as_ref();
        let surroundings = Surroundings::of(path, &options.allowed);
        Self::new(
            path.display().to_string(),
            latest(Medium::open(path), options.limits),
            surroundings,
            options.assumptions,
        )
    }

    /// Opens a file that is held in memory. Errors call it `name`.
    pub fn from_bytes(name: &str, bytes: impl AsRef<[u8]> + Send + 'static) -> Result<Self> {
        Self::from_bytes_with(name, bytes, &OpenOptions::default())
    }

    /// As [`File::from_bytes`], with other limits.
    pub fn from_bytes_with(
        name: &str,
        bytes: impl AsRef<[u8]> + Send + 'static,
        options: &OpenOptions,
    ) -> Result<Self> {
        Self::alone(name, Ok(Medium::memory(bytes::Bytes::from_owner(bytes))), options)
    }

    /// Opens a file whose bytes the caller supplies. Errors call it `name`. Its links to other files are followed if
    /// the source has a [path in a store](Source::path_in_store).
    pub fn from_source(name: &str, source: impl Source) -> Result<Self> {
        Self::from_source_with(name, source, &OpenOptions::default())
    }

    /// As [`File::from_source`], with options.
    pub fn from_source_with(name: &str, source: impl Source, options: &OpenOptions) -> Result<Self> {
        let source: Arc<dyn Source> = Arc::new(source);
        match Place::of(&source, &options.allowed) {
            Some(place) => Self::new(
                name.into(),
                place.own.container(options.limits),
                Surroundings::in_store(place),
                options.assumptions,
            ),
            None => Self::alone(name, Medium::new(source), options),
        }
    }

    /// Copies a stream to a temporary file without a name, and opens that. Errors call it `name`.
    pub fn from_reader(name: &str, reader: impl Read) -> Result<Self> {
        Self::from_reader_with(name, reader, &OpenOptions::default())
    }

    /// As [`File::from_reader`], with other limits.
    pub fn from_reader_with(name: &str, reader: impl Read, options: &OpenOptions) -> Result<Self> {
        Self::spooled(name, reader, &std::env::temp_dir(), options)
    }

    pub(crate) fn spooled(name: &str, reader: impl Read, folder: &Path, options: &OpenOptions) -> Result<Self> {
        let spool = || {
            let mut file = tempfile::tempfile_in(folder)?;
            io::copy(&mut io::BufReader::with_capacity(1 << 20, reader), &mut file)?;
            Medium::local(file)
        };
        Self::alone(name, spool(), options)
    }

    /// The file that `container` describes, as it was last committed.
    pub(crate) fn committed(name: &str, container: &Container) -> Result<Self> {
        Self::new(
            name.into(),
            latest(container.medium.reopen(None), container.limits),
            Surroundings::default(),
            Assumptions::default(),
        )
    }

    /// Opens a file that has no folder, so that its links to other files cannot be followed.
    fn alone(name: &str, medium: Result<Medium>, options: &OpenOptions) -> Result<Self> {
        Self::new(name.into(), latest(medium, options.limits), Surroundings::default(), options.assumptions)
    }

    fn new(
        name: String,
        container: Result<Arc<Container>>,
        surroundings: Surroundings,
        assumptions: Assumptions,
    ) -> Result<Self> {
        let open = || {
            let container = container?;
            let root = ObjectHeader::read(&container, container.superblock.root)
                .and_then(OpenHeader::new)
                .map_err(|error| error.in_object("/"))?;
            Ok::<_, Error>((container, Arc::new(root)))
        };
        let (container, root) = open().map_err(|error| error.in_file(&name))?;
        let file = Self(Arc::new(Shared {
            name,
            container,
            surroundings,
            assumptions,
            root,
            last_group: Mutex::default(),
            paths: OnceLock::new(),
            warned: Mutex::default(),
            memo: OnceLock::new(),
        }));
        file.warn_of_mark();
        Ok(file)
    }

    /// Shows what has been committed since the file was opened or last refreshed, and what a SWMR writer has flushed. If
    /// another file has taken its path, that one is shown. After a failure, the file is as it was.
    ///
    /// Clones, and the objects and matrices that were opened before, keep the state that they have. If a commit has
    /// overwritten elements of that state, reading those fails with [`Stale`](crate::ErrorKind::Stale).
    ///
    /// ```
    /// use h5matrix::{File, WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("log.h5");
    /// let mut out = Writer::open(&path)?;
    /// let mut log = out.stream::<f64>("/log", None, &[], &WriteOptions::default())?;
    /// log.append(&[1.0, 2.0])?;
    /// out.checkpoint()?;
    ///
    /// let mut file = File::open(&path)?;
    /// log.append(&[3.0])?;
    /// out.checkpoint()?;
    /// assert_eq!(file.matrix("/log")?.rows(), 2);
    /// file.refresh()?;
    /// assert_eq!(file.matrix("/log")?.rows(), 3);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn refresh(&mut self) -> Result<()> {
        let surroundings =
            self.surroundings().refreshed(&self.container().medium).map_err(|error| error.in_file(self.name()))?;
        let container = match surroundings.place() {
            Some(place) => place.own.container(self.container().limits),
            None => latest(self.container().medium.reopen(self.local_path()), self.container().limits),
        };
        let refreshed = Self::new(self.name().into(), container, surroundings, self.assumptions())?;
        // In Java, many old states may be waiting for the garbage collector.
        std::mem::replace(self, refreshed).container().drop_caches();
        Ok(())
    }

    /// The path or name that the file was opened with.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub(crate) fn assumptions(&self) -> Assumptions {
        self.0.assumptions
    }

    /// Whether the file is marked as open for writing: a program is writing it, or ended without closing it. Values
    /// that the program has not flushed are then missing, or read as the fill value.
    ///
    /// Only files in the format of HDF5 1.10 and later have such a mark. It is read when the file is opened, and again
    /// if an unmarked file is seen to change. A warning about it goes to the `log` crate.
    pub fn is_marked_for_writing(&self) -> bool {
        self.container().mark().is_some()
    }

    pub(super) fn warn_of_mark(&self) {
        let Some(mark) = self.container().mark().filter(|_| self.surroundings().is_first_warning()) else { return };
        let consequence = match mark {
            Mark::Exclusive => ", so values may be missing or read as the fill value",
            Mark::Swmr => " (SWMR), so each dataset is read as far as it has been flushed",
        };
        log::warn!(
            "{}: the file is marked as open for writing{consequence}; its writer is running, or ended without closing it",
            self.name()
        );
    }

    pub(crate) fn is_first_warning_about(&self, address: u64) -> bool {
        lock(&self.0.warned).insert(address)
    }

    pub(super) fn last_group(&self) -> &Mutex<Option<LastGroup>> {
        &self.0.last_group
    }

    /// The group `/`.
    pub fn root(&self) -> Group {
        Group(Object {
            file: self.clone(),
            path: Arc::new(Held::uncounted("/".into())),
            header: Arc::clone(&self.0.root),
        })
    }

    /// The object at `path`, of whatever kind. Soft and external links are followed.
    pub fn object(&self, path: &str) -> Result<Object> {
        self.root().object(path)
    }

    /// The group at `path`.
    pub fn group(&self, path: &str) -> Result<Group> {
        self.root().group(path)
    }

    /// The dataset at `path`, as it is stored.
    pub fn dataset(&self, path: &str) -> Result<Dataset> {
        self.root().dataset(path)
    }

    /// As [`Object::follow`], from the parts of a reference.
    pub(crate) fn follow_address(&self, file: Option<&str>, address: u64) -> Result<Object> {
        let file = match file {
            Some(name) => {
                self.open_neighbour(name.as_bytes()).map_err(|error| error.within("reference").in_file(self.name()))?
            }
            None => self.clone(),
        };
        let paths = get_or_try_init(&file.0.paths, || {
            file.readable_objects().map(|found| found.map(|object| (object.address(), object.path().into()))).collect()
        })?;
        let path = paths.get(&address).cloned().unwrap_or_else(|| format!("#{address}"));
        Object::at(&file, address, path)
    }

    /// Each object once, without those that are damaged. A failure of the source is passed on, since it tells nothing
    /// about the file.
    pub(crate) fn readable_objects(&self) -> impl Iterator<Item = Result<Object>> + use<> {
        self.root().walk().filter_map(|entry| match entry.found {
            Found::Object(object) => Some(Ok(object)),
            Found::Unreadable(error) | Found::Unlistable(error) if !error.is_fault_of_object() => Some(Err(error)),
            _ => None,
        })
    }

    /// A cache that a higher layer keeps with the file. It must not hold an [`Object`], or the file would never close.
    pub(crate) fn memo<T: Any + Default + Send + Sync>(&self) -> &T {
        self.0.memo.get_or_init(|| Box::<T>::default()).downcast_ref().expect("all callers keep the same type")
    }

    pub(crate) fn container(&self) -> &Container {
        &self.0.container
    }

    /// Whether the error is that of a caller's or a remote source. On a local disk, such an error usually belongs to one
    /// object, such as a link to a file that may not be read.
    pub(crate) fn is_fault_of_source(&self, error: &Error) -> bool {
        !error.is_fault_of_object() && !self.container().medium.is_local()
    }

    /// Whether a walk ends at the error, because each further object would wait for the source's retries.
    pub(crate) fn is_cut_off_by(&self, error: &Error) -> bool {
        self.is_fault_of_source(error) && self.container().medium.profile.overlaps_requests()
    }

    /// As [`unless_damaged`](crate::error::unless_damaged), for a search that one unreadable local object must not end.
    pub(crate) fn unless_unreadable<T: Default>(&self, outcome: Result<T>) -> Result<T> {
        outcome.or_else(|error| if self.is_fault_of_source(&error) { Err(error) } else { Ok(T::default()) })
    }

    pub(super) fn surroundings(&self) -> &Surroundings {
        &self.0.surroundings
    }

    /// Opens an HDF5 file that this one names.
    pub(super) fn open_neighbour(&self, name: &[u8]) -> Result<Self> {
        let surroundings = self.surroundings();
        if let Some(place) = surroundings.place() {
            let place = place.locate(&self.container().medium, name, true)?;
            let container = place.own.container(self.container().limits);
            return Self::new(text(name), container, surroundings.moved_in_store(place), self.assumptions());
        }
        let path = surroundings.locate(name, true)?;
        let container = surroundings.open_neighbour(self.container(), &path).map(Arc::new);
        Self::new(text(name), container, surroundings.moved_to(&path), self.assumptions())
    }
}

fn latest(medium: Result<Medium>, limits: Limits) -> Result<Arc<Container>> {
    Container::open_snapshot(medium?, limits, None).map(Arc::new)
}

impl fmt::Debug for File {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("File").field(&self.name()).finish()
    }
}
