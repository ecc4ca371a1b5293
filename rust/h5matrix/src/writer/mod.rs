//! Writes files.
//!
//! A [`Writer`] writes elements to the file at once, where nothing leads to them yet, and records names and attributes
//! in its [`Tree`]. The commit turns the tree into headers, and then makes all of it visible in one step.

mod attribute;
mod attribute_value;
mod commit;
mod copy;
mod dataset;
mod links;
mod matrix;
mod options;
mod scales;
mod shared;
mod tree;

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

pub use attribute_value::AttributeValue;
pub(crate) use dataset::OpenDataset;
pub use dataset::{RowWriter, TileWriter};
pub(crate) use matrix::Sequential;
pub use matrix::{RowSource, Rows, SequentialTarget};
pub use options::WriteOptions;

use self::commit::{Addition, Method};
use self::copy::Ledger;
use self::shared::Shared;
use self::tree::Tree;
use crate::error::{Error, Result};
use crate::format::global_heap::NewGlobalHeap;
use crate::pipeline::Output;
use crate::storage::{Disk, Lock, Replacement, SystemDisk};

/// Where libhdf5 starts its data too. Being half a page off from large allocations also keeps copies fast.
const FIRST_DATA_ADDRESS: u64 = 2048;

/// Writes a new file or adds to one, all or nothing: until [`Writer::commit`] succeeds, the destination stays as it was.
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
    replaces: bool,
    /// `None` once the commit has taken it.
    method: Option<Method>,
}

impl Writer {
    /// Starts a file that will take the place of `path`. Until then it has a temporary name in the same folder.
    /// This is refused while another writer is changing the file at `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        Self::create_on(Arc::new(SystemDisk), path.as_ref())
    }

    fn create_on(disk: Arc<dyn Disk>, path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let lock = Lock::shared(path).map_err(|error| error.in_file(&name))?;
        let (replacement, file) = Replacement::begin(path).map_err(|error| error.in_file(&name))?;
        Ok(Self::of_new_file(name, disk, file, Method::Rename(replacement, lock)))
    }

    /// Opens an HDF5 file to add objects and attributes to it. No rows are added to a dataset that it has.
    ///
    /// The file is locked against other writers, and against libhdf5, until this one ends. Whenever the process is
    /// killed, the file has its old content or its new. The commit costs what is added and the group that gains it,
    /// but copies the file if it changes more than one of the objects that were there.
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

    fn append_on(disk: Arc<dyn Disk>, path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let open = || {
            let (addition, file, output) = Addition::begin(disk, path)?;
            Ok(Self::new(name.clone(), output, Tree::of(file)?, Method::Add(addition.into())))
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
        Ok(Self::of_new_file(name.into(), Arc::new(SystemDisk), spool, Method::Stream(stream.into())))
    }

    fn of_new_file(name: String, disk: Arc<dyn Disk>, file: fs::File, method: Method) -> Self {
        Self::new(name, Output::new(disk, file, FIRST_DATA_ADDRESS), Tree::new(), method)
    }

    fn new(name: String, output: Output, tree: Tree, method: Method) -> Self {
        let (shared, heap) = (Arc::new(Shared::new(name, output)), NewGlobalHeap::default());
        Self { shared, tree, heap, ledger: Ledger::default(), replaces: false, method: Some(method) }
    }

    /// Says whether what is added from now on may take its name from whatever has it. This is
    /// [`WriteOptions::replace`] for every call, those for groups, links and copies too.
    pub fn set_replace(&mut self, replace: bool) {
        self.replaces = replace;
    }

    /// Discards what was written.
    pub fn abort(self) {
        self.shared.take_output();
    }

    /// Runs `work` unless the writer has ended, and names `path` in its error.
    fn change<T>(&mut self, path: &str, work: impl FnOnce(&mut Self, &Output) -> Result<T>) -> Result<T> {
        let shared = Arc::clone(&self.shared);
        shared.with_output(|output| work(self, output)).map_err(|error| error.in_object(path).in_file(&shared.name))
    }

    /// Names this file and `path` in an error, unless it is about a file that is being read.
    fn blame(&self, path: &str, error: Error) -> Error {
        if error.file().is_some() { error } else { error.in_object(path).in_file(&self.shared.name) }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.shared.take_output().is_some() && !self.tree.is_empty() {
            log::warn!("{}: the writer was closed without commit or abort, so nothing was written", self.shared.name);
        }
    }
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Writer").field(&self.shared.name).finish()
    }
}
