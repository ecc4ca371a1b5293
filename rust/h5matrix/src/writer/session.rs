//! A file being written, from its creation to its commit.

use std::io::{self, Seek, Write};
use std::marker::PhantomData;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{fmt, fs};

use ndarray::{AsArray, Dimension};

use super::addition::Addition;
use super::blueprint::Blueprint;
use super::copy::{Ledger, replace_placeholders};
use super::slot::{Filling, Shared};
use super::tree::{Shaped, Tree};
use super::{RowWriter, Slot, TileWriter, WriteOptions, headers, scales};
use crate::element::{Element, ElementType};
use crate::error::{Result, bail, ensure};
use crate::format::Space;
use crate::format::chunk_index::Chunk;
use crate::format::dataspace::Dataspace;
use crate::format::global_heap::NewGlobalHeap;
use crate::format::superblock::Superblock;
use crate::pipeline::parallel::lock;
use crate::pipeline::{Block, Borrowed, Metadata, Output};
use crate::storage::{Lock, Replacement};

/// Where libhdf5 starts its data too. Being half a page off from large allocations also keeps copies fast.
pub(super) const FIRST_DATA_ADDRESS: u64 = 2048;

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
    pub(super) shared: Arc<Shared>,
    pub(super) tree: Tree<Arc<Slot>>,
    pub(super) heap: NewGlobalHeap,
    pub(super) ledger: Ledger,
    pub(super) replaces: bool,
    destination: Destination,
}

/// What becomes of the bytes at the commit.
enum Destination {
    /// The bytes wait in a file without a name. The lock only makes the writer `Sync`.
    Stream(Mutex<Box<dyn Write + Send>>),
    /// With the lock on the file that is replaced.
    New(Replacement, Option<Lock>),
    Existing(Addition),
    Taken,
}

impl Writer {
    /// Starts a file that will take the place of `path`. Until then it has a temporary name in the same folder.
    /// This is refused while another writer is changing the file at `path`.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let (path, name) = (path.as_ref(), path.as_ref().display().to_string());
        let lock = Lock::shared(path).map_err(|error| error.in_file(&name))?;
        let (replacement, file) = Replacement::begin(path).map_err(|error| error.in_file(&name))?;
        Ok(Self::new(name, file, Destination::New(replacement, lock)))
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
        let name = path.as_ref().display().to_string();
        let open = || {
            let (addition, file, output) = Addition::begin(path.as_ref())?;
            Ok(Self::with(name.clone(), output, Tree::of(file)?, Destination::Existing(addition)))
        };
        open().map_err(|error: crate::Error| error.in_file(&name))
    }

    /// Starts a file for a stream that cannot seek, which errors call `name`. The file is built under no name in the
    /// temporary folder; the stream gets all of it at the commit, and is flushed.
    pub fn to_stream(name: &str, stream: impl Write + Send + 'static) -> Result<Self> {
        Self::spooled(name, Box::new(stream), &std::env::temp_dir())
    }

    #[doc(hidden)]
    pub fn spooled(name: &str, stream: Box<dyn Write + Send>, folder: &Path) -> Result<Self> {
        let refusal = |error| crate::Error::from(error).within(folder.display()).in_file(name);
        Ok(Self::new(name.into(), tempfile::tempfile_in(folder).map_err(refusal)?, Destination::Stream(stream.into())))
    }

    fn new(name: String, file: fs::File, destination: Destination) -> Self {
        Self::with(name, Output::new(file, FIRST_DATA_ADDRESS), Tree::new(), destination)
    }

    fn with(name: String, output: Output, tree: Tree<Arc<Slot>>, destination: Destination) -> Self {
        let shared = Arc::new(Shared { name, output: Some(output).into(), failure: OnceLock::new() });
        Self { shared, tree, heap: NewGlobalHeap::default(), ledger: Ledger::default(), replaces: false, destination }
    }

    /// Empties a new file that has no object yet, and leaves room for a user block at its start.
    pub(super) fn start_over(&mut self, user_block: u64) -> Result<()> {
        let mut output = self.shared.output.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(Output { file, .. }) = output.take() {
            file.set_len(0).map_err(|error| crate::Error::from(error).in_file(&self.shared.name))?;
            output.insert(Output::new(file, FIRST_DATA_ADDRESS)).base = user_block;
        }
        (self.tree, self.heap, self.ledger) = (Tree::new(), NewGlobalHeap::default(), Ledger::default());
        Ok(())
    }

    /// The options with the unlimited axes of a netCDF variable or dimension that is replaced, unless they say otherwise.
    pub(super) fn options_at(
        &mut self,
        path: &str,
        shape: &[u64],
        is_open_ended: bool,
        options: &WriteOptions,
    ) -> WriteOptions {
        let inherits = (options.replace || self.replaces) && options.max_shape.is_none();
        match inherits.then(|| scales::unlimited_axes(&mut self.tree, path)).flatten() {
            Some(mut is_unlimited) if is_unlimited.len() == shape.len() && is_unlimited.contains(&true) => {
                is_unlimited[0] |= is_open_ended;
                let most =
                    shape.iter().zip(is_unlimited).map(|(&extent, is_unlimited)| (!is_unlimited).then_some(extent));
                options.clone().max_shape(&Vec::from_iter(most))
            }
            _ => options.clone(),
        }
    }

    /// Writes an array of any rank and memory order as the dataset at `path`, making the groups above it. If this
    /// fails, the dataset is left out and the writer can still be used.
    pub fn write<'a, T: Element, D: Dimension>(
        &mut self,
        path: &str,
        array: impl AsArray<'a, T, D>,
        options: &WriteOptions,
    ) -> Result<()> {
        Borrowed::with_view(array.into(), |block| self.write_block(path, block, options))
    }

    /// Starts a dataset that is given in rows of `row_shape`. With a count of `rows` it may be contiguous, and the
    /// commit fails if some are missing. Without one it grows, and is always chunked.
    pub fn stream<T: Element>(
        &mut self,
        path: &str,
        rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<RowWriter<T>> {
        Ok(RowWriter(self.start_rows(path, T::TYPE, rows, row_shape, options)?, PhantomData))
    }

    /// Starts a dataset of `shape` that is given in tiles.
    pub fn tiles<T: Element>(&mut self, path: &str, shape: &[u64], options: &WriteOptions) -> Result<TileWriter<T>> {
        Ok(TileWriter(self.start_tiles(path, T::TYPE, shape, options)?, PhantomData))
    }

    /// Writes a dense dataset, with options that leave nothing to decide.
    pub(super) fn write_dataset(&mut self, path: &str, block: &Block<'_>, options: &WriteOptions) -> Result<()> {
        self.add(path, block.kind, &block.shape, Filling::Tiles, options, Some(block)).map(drop)
    }

    #[doc(hidden)]
    pub fn start_rows(
        &mut self,
        path: &str,
        kind: ElementType,
        rows: Option<u64>,
        row_shape: &[u64],
        options: &WriteOptions,
    ) -> Result<Arc<Slot>> {
        let filling = if rows.is_some() { Filling::DeclaredRows } else { Filling::OpenEndedRows };
        self.add(path, kind, &[&[rows.unwrap_or(0)], row_shape].concat(), filling, options, None)
    }

    #[doc(hidden)]
    pub fn start_tiles(
        &mut self,
        path: &str,
        kind: ElementType,
        shape: &[u64],
        options: &WriteOptions,
    ) -> Result<Arc<Slot>> {
        self.add(path, kind, shape, Filling::Tiles, options, None)
    }

    fn add(
        &mut self,
        path: &str,
        kind: ElementType,
        shape: &[u64],
        filling: Filling,
        options: &WriteOptions,
        whole: Option<&Block<'_>>,
    ) -> Result<Arc<Slot>> {
        self.check_path(path, options)?;
        let draft = self.draft(path, kind, shape, filling, options, whole)?;
        self.link_draft(path, &draft, options).map(|()| draft)
    }

    /// Completes the file, waits until it is on the disk, and puts it in place. After a failure, the destination is
    /// as it was and the temporary file is gone, unless the error says that only the last wait failed.
    pub fn commit(self) -> Result<()> {
        self.finish(true)
    }

    /// As [`Writer::commit`], without the wait for the disk. Other programs still see the old file or the new, but
    /// after a power failure the new one may be incomplete.
    pub fn commit_without_sync(self) -> Result<()> {
        self.finish(false)
    }

    /// Discards what was written.
    pub fn abort(self) {
        self.shared.take_output();
    }

    fn finish(mut self, sync: bool) -> Result<()> {
        let mut finish = || {
            let Some(output) = self.shared.take_output() else { bail!(Closed, "the writer has ended") };
            let failure = self.shared.failure.get();
            ensure!(
                failure.is_none(),
                Io,
                "nothing was committed, because a write had failed: {}",
                failure.map_or("", String::as_str)
            );
            let mut tree = std::mem::replace(&mut self.tree, Tree::new()).finish(|slot| slot.finish(&output))?;
            if let Some(file) = tree.file.as_ref().filter(|_| !self.ledger.is_empty()) {
                // What was copied is read back.
                self.heap.flush(&mut &output).and_then(|()| file.medium.measure())?;
            }
            scales::keep_true(&self.shared.name, &mut tree, &self.ledger, &mut self.heap, &output)?;
            replace_placeholders(&mut tree, &self.ledger, &mut self.heap, &output)?;
            self.heap.flush(&mut &output)?;
            let mut metadata = Metadata::new(output.end(), output.sizes);
            let mut outcome = headers::write(tree, &mut metadata, output.ranks, |(blueprint, chunks), space| {
                blueprint.messages(space, output.ranks, chunks)
            })?;
            if metadata.bytes.is_empty() {
                // The file must reach its stated end, also where the last bytes before that were only reserved.
                metadata.reserve(8)?;
            }
            output.write_at(metadata.start, &metadata.bytes)?;

            // Copies have headers already, which nothing leads to yet and which so need no care.
            let first_new = if let Destination::Existing(addition) = &self.destination { addition.start() } else { 0 };
            for edit in outcome.switches.extract_if(.., |edit| edit.address >= first_new) {
                output.write_at(edit.address, &edit.bytes)?;
            }
            let superblock = || {
                output.write_at(0, &Superblock::encode(output.base, outcome.root, outcome.root_table, metadata.end()))
            };
            match std::mem::replace(&mut self.destination, Destination::Taken) {
                Destination::Stream(stream) => {
                    superblock()?;
                    let (mut spool, mut stream) = (&output.file, lock(&stream));
                    spool.rewind()?;
                    io::copy(&mut io::BufReader::with_capacity(1 << 20, spool), &mut *stream)?;
                    stream.flush()?;
                }
                Destination::New(replacement, lock) => {
                    // Not every system can replace a file that is open.
                    drop(lock);
                    superblock().and_then(|()| replacement.finish(&output.file, sync))?;
                }
                Destination::Existing(addition) => addition.commit(outcome, metadata.end(), sync)?,
                Destination::Taken => unreachable!("a writer is finished once"),
            }
            Ok(())
        };
        finish().map_err(|error: crate::Error| error.in_file(&self.shared.name))
    }
}

impl Shaped for Option<(Blueprint, Vec<Chunk>)> {
    fn dataspace(&self) -> Option<Dataspace> {
        self.as_ref().map(|(blueprint, _)| blueprint.space.clone())
    }
}

/// A dataset that is still being written has no attachments, so nothing asks for its shape.
impl Shaped for Arc<Slot> {
    fn dataspace(&self) -> Option<Dataspace> {
        None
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
