//! Writes files.
//!
//! A [`Writer`] writes elements to the file at once, where nothing leads to them yet, and records names and attributes
//! in its [`Tree`]. The commit turns the tree into headers, and then makes all of it visible in one step.

mod anndata;
mod attribute;
mod attribute_value;
mod commit;
mod copy;
mod dataset;
mod file_settings;
mod links;
mod loom;
mod matlab;
mod matrix;
mod names;
mod netcdf;
#[cfg(test)]
mod open_file_tests;
mod options;
mod scales;
mod shared;
mod table;
mod tree;
mod value_encoder;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, fs};

pub use anndata::AnnDataWriter;
pub use attribute_value::AttributeValue;
pub(crate) use copy::{CopyOptions, NewStorage};
pub use dataset::{ElementDraft, RowWriter, TileWriter, ValueWriter};
pub(crate) use dataset::{OpenDataset, chunk_shape_for};
pub use matlab::MatlabWriter;
pub(crate) use matrix::{OpenMatrix, Sequential};
pub use matrix::{RowSource, Rows, SequentialTarget};
pub(crate) use names::NameWriter;
pub use netcdf::NetCdfWriter;
pub use options::WriteOptions;
pub use table::{TableFormat, TableWriter};
pub(crate) use value_encoder::ValueEncoder;

use self::commit::{Existing, Method};
use self::copy::Ledger;
use self::matrix::TrackedGroup;
use self::shared::Shared;
use self::table::WatchedFrame;
use self::tree::Tree;
use crate::error::{Error, ErrorKind, Result};
use crate::format::global_heap::NewGlobalHeap;
use crate::pipeline::Output;
use crate::storage::{Disk, Lock, Replacement, SystemDisk};

/// Where libhdf5 starts its data too. Being half a page off from large allocations also keeps copies fast.
const FIRST_DATA_ADDRESS: u64 = 2048;
const LOCK_TIMEOUT: Duration = Duration::from_secs(10);

/// Writes a new file or changes one, all or nothing: until [`Writer::commit`] or [`Writer::checkpoint`] succeeds, the
/// destination stays as it was.
///
/// New files are in the oldest HDF5 format, which every reader knows, and the same calls give the same bytes. A writer
/// that holds data and is dropped without `commit` or `abort` logs a warning through the `log` crate.
///
/// ```
/// use h5matrix::ndarray::array;
/// use h5matrix::{WriteOptions, Writer};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("out.h5");
/// let x = array![[1.0, 2.0], [3.0, 4.0]];
/// let mut out = Writer::create(&path)?;
/// out.write("/train/X", &x, &WriteOptions::default().shuffle().gzip(4))?;
/// out.write("/train/first_column", x.column(0), &WriteOptions::default())?;
/// out.commit()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Writer {
    shared: Arc<Shared>,
    tree: Tree,
    heap: NewGlobalHeap,
    ledger: Ledger,
    /// By the address of their header: the stored datasets that take rows or tiles.
    open: BTreeMap<u64, Arc<OpenDataset>>,
    /// The CSR groups that take rows.
    sparse_groups: Vec<TrackedGroup>,
    /// The AnnData frames that take rows.
    frames: Vec<WatchedFrame>,
    /// The paths that were opened to add rows. A commit checks that any AnnData among them has grown as a whole.
    extended: BTreeSet<String>,
    replaces: bool,
    /// Whether objects and attributes have only been added and replaced so far, and nothing is committed.
    only_adds: bool,
    lock_timeout: Duration,
    /// `None` once the writer has ended.
    method: Option<Method>,
}

impl Writer {
    /// Starts a file that will take the place of `path`. Until then it has a temporary name in the same folder.
    /// This is refused while another writer is changing the file at `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::create_on(Arc::new(SystemDisk), path.as_ref())
    }

    fn create_on(disk: Arc<dyn Disk>, path: &Path) -> Result<Self> {
        Self::of_replacement(disk, path, true)
    }

    fn of_replacement(disk: Arc<dyn Disk>, path: &Path, replaces: bool) -> Result<Self> {
        let name = path.display().to_string();
        let lock = Lock::for_replacing(path).map_err(|error| error.in_file(&name))?;
        let (mut replacement, file) = Replacement::begin(path).map_err(|error| error.in_file(&name))?;
        (replacement.replaces, replacement.lock) = (replaces, lock);
        let folder = folder_of(replacement.destination());
        Ok(Self::of_new_file(name, folder, disk, file, Method::Rename(replacement)))
    }

    /// Opens an HDF5 file to change it, or starts one if there is no file at `path` or an empty one.
    ///
    /// Other writers are locked out until this one ends. Programs that use libhdf5 can read the file, except while a
    /// commit is being made; on Windows they are locked out throughout. Whenever the process is killed, the file has all
    /// of each commit or none of it.
    ///
    /// ```
    /// use h5matrix::ndarray::array;
    /// use h5matrix::{File, WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("log.h5");
    /// for _run in 0..2 {
    ///     let mut out = Writer::open(&path)?;
    ///     let mut log = match out.contains("/log")? {
    ///         true => out.extend::<f64>("/log")?,
    ///         false => out.stream("/log", None, &[2], &WriteOptions::default().gzip(4))?,
    ///     };
    ///     for step in 0..3 {
    ///         log.append(&array![[step as f64, 0.5]])?;
    ///         out.checkpoint()?;
    ///     }
    ///     out.commit()?;
    /// }
    /// assert_eq!(File::open(&path)?.dataset("/log")?.shape(), [6, 2]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_on(Arc::new(SystemDisk), path.as_ref())
    }

    fn open_on(disk: Arc<dyn Disk>, path: &Path) -> Result<Self> {
        match fs::metadata(path) {
            Ok(metadata) if metadata.len() > 0 => Self::of_existing(disk, path, false),
            found => Self::of_replacement(disk, path, found.is_ok()),
        }
    }

    /// As [`Writer::open`], for a file that must exist. Programs that use libhdf5 must not have it open, and are locked
    /// out until the first checkpoint, so a commit never has to wait for them.
    ///
    /// ```
    /// use h5matrix::{WriteOptions, Writer};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("results.h5");
    /// # Writer::create(&path)?.commit()?;
    /// for _run in 0..2 {
    ///     let mut out = Writer::append(&path)?;
    ///     out.write("/fit/weights", &[0.5, 0.25], &WriteOptions::default().replace())?;
    ///     out.commit()?;
    /// }
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn append(path: impl AsRef<Path>) -> Result<Self> {
        Self::append_on(Arc::new(SystemDisk), path.as_ref())
    }

    pub(crate) fn append_on(disk: Arc<dyn Disk>, path: &Path) -> Result<Self> {
        Self::of_existing(disk, path, true)
    }

    fn of_existing(disk: Arc<dyn Disk>, path: &Path, excludes_readers: bool) -> Result<Self> {
        let name = path.display().to_string();
        let open = || {
            let existing = Existing::begin(disk, Lock::for_changing(path, excludes_readers)?, LOCK_TIMEOUT)?;
            let (folder, output, tree) = (folder_of(existing.lock.path()), existing.output()?, Tree::of(&existing)?);
            Ok(Self::new(Shared::new(name.clone(), folder, output), tree, Method::Change(existing.into())))
        };
        open().map_err(|error: Error| error.in_file(&name))
    }

    /// Starts a file for a stream that cannot seek, which errors call `name`. The file is built under no name in the
    /// temporary folder; the stream gets all of it at the commit, and is flushed.
    pub fn to_stream(name: &str, stream: impl Write + Send + 'static) -> Result<Self> {
        Self::spooled(name, Box::new(stream), &std::env::temp_dir())
    }

    pub(crate) fn spooled(name: &str, stream: Box<dyn Write + Send>, folder: &Path) -> Result<Self> {
        let spool =
            tempfile::tempfile_in(folder).map_err(|error| Error::from(error).within(folder.display()).in_file(name))?;
        Ok(Self::of_new_file(name.into(), folder.into(), Arc::new(SystemDisk), spool, Method::Stream(stream.into())))
    }

    fn of_new_file(name: String, folder: PathBuf, disk: Arc<dyn Disk>, file: fs::File, method: Method) -> Self {
        Self::new(Shared::new(name, folder, Output::new(disk, file.into(), FIRST_DATA_ADDRESS)), Tree::new(), method)
    }

    fn new(shared: Shared, tree: Tree, method: Method) -> Self {
        Self {
            shared: shared.into(),
            tree,
            heap: NewGlobalHeap::default(),
            ledger: Ledger::default(),
            open: BTreeMap::new(),
            sparse_groups: Vec::new(),
            frames: Vec::new(),
            extended: BTreeSet::new(),
            replaces: false,
            only_adds: true,
            lock_timeout: LOCK_TIMEOUT,
            method: Some(method),
        }
    }

    /// Whether `path` leads to an object, counting what has been added and deleted so far.
    pub fn contains(&mut self, path: &str) -> Result<bool> {
        self.change(path, |writer, _| match writer.tree.lookup(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            found => found.map(|node| node.is_some()),
        })
    }

    /// Says whether what is added from now on may take its name from whatever has it. This is
    /// [`WriteOptions::replace`] for every call, those for groups, links and copies too.
    pub fn set_replace(&mut self, replace: bool) {
        self.replaces = replace;
    }

    /// Discards what was written since the last checkpoint.
    pub fn abort(self) {
        self.shared.hold_output().take();
    }

    /// Runs `work` unless the writer has ended, and names `path` in its error.
    fn change<T>(&mut self, path: &str, work: impl FnOnce(&mut Self, &Output) -> Result<T>) -> Result<T> {
        let shared = Arc::clone(&self.shared);
        let outcome = shared.with_output(|output| work(self, output));
        self.review_frames();
        outcome.map_err(|error| error.in_object(path).in_file(&shared.name))
    }

    /// As [`Writer::change`], for a call that does more than add or replace.
    fn alter<T>(&mut self, path: &str, work: impl FnOnce(&mut Self, &Output) -> Result<T>) -> Result<T> {
        self.change(path, work).inspect(|_| self.only_adds = false)
    }

    fn encoder<'a>(&'a mut self, output: &'a Output) -> ValueEncoder<'a> {
        ValueEncoder { heap: &mut self.heap, diverted: None, output, maker: self.shared.maker }
    }

    /// Names this file and `path` in an error, unless it is about a file that is being read.
    fn blame(&self, path: &str, error: Error) -> Error {
        if error.file().is_some() { error } else { error.in_object(path).in_file(&self.shared.name) }
    }
}

fn folder_of(path: &Path) -> PathBuf {
    path.parent().unwrap_or(path).into()
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.shared.hold_output().take().is_some() && self.has_changes(false) {
            let lost = if self.only_adds { "nothing was written" } else { "its uncommitted changes are discarded" };
            log::warn!("{}: the writer was closed without commit or abort, so {lost}", self.shared.name);
        }
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Writer").field(&self.shared.name).finish()
    }
}
