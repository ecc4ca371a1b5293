//! What a caller can say about how a file is opened.

use std::path::PathBuf;

use crate::format::Limits;
use crate::object::Convention;

/// How far a file is trusted: which other files it may lead to, and how much it may ask of the reader. The options also
/// say what the file leaves open, such as its convention.
///
/// The limits lie above what real files need. What exceeds one gives an error of the kind
/// [`TooLarge`](crate::ErrorKind::TooLarge) that names it, and leaves the rest of the file readable.
///
/// ```
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("in.h5");
/// # let mut out = h5matrix::Writer::create(&path)?;
/// # out.write("/data", &h5matrix::ndarray::Array2::<f64>::eye(100), &h5matrix::WriteOptions::default().gzip(1))?;
/// # out.commit()?;
/// let wary = h5matrix::OpenOptions::default().max_chunk_bytes(1000);
/// let refusal = h5matrix::File::open_with(&path, &wary)?.matrix("/data")?.read::<f64>().unwrap_err();
/// assert_eq!(refusal.kind(), h5matrix::ErrorKind::TooLarge);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    pub(super) allowed: Vec<PathBuf>,
    pub(super) limits: Limits,
    pub(super) assumptions: Assumptions,
}

/// What the caller has said about a file's meaning. It holds for the files that this one leads to as well.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Assumptions {
    pub convention: Option<Convention>,
    pub fills_missing_sources: bool,
}

impl OpenOptions {
    /// Names the ecosystem whose rules hold where the file does not say who wrote it. This also holds in the files that
    /// links lead to. Marks in the file come first.
    ///
    /// R, netCDF, MATLAB and Octave have rules for datasets without marks. With another ecosystem's name, such a dataset
    /// is refused as a matrix or a table.
    ///
    /// ```
    /// use h5matrix::{Convention, File, OpenOptions};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("in.h5");
    /// # let mut out = h5matrix::Writer::create(&path)?;
    /// # out.write("/ages", &h5matrix::ndarray::array![31, i32::MIN], &Default::default())?;
    /// # out.commit()?;
    /// let file = File::open_with(&path, &OpenOptions::default().convention(Convention::R))?;
    /// assert!(file.matrix("/ages")?.read::<f64>()?[[1, 0]].is_nan());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[must_use]
    pub fn convention(mut self, convention: Convention) -> Self {
        self.assumptions.convention = Some(convention);
        self
    }

    /// Reads a virtual dataset's fill value where the file or the dataset of a source does not exist, as libhdf5 does,
    /// with a warning that names the source. Without this, such a read fails. A source that is damaged, forbidden or out
    /// of reach is an error either way.
    #[must_use]
    pub fn fill_missing_sources(mut self) -> Self {
        self.assumptions.fills_missing_sources = true;
        self
    }

    /// Lets external links, external storage and virtual datasets lead into this folder and those below it. By
    /// default they are followed only within the file's own folder, so that a file cannot read out others.
    ///
    /// For a [file in a store](crate::Source::path_in_store), the folder is an absolute path in that same store.
    #[must_use]
    pub fn allow_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.allowed.push(folder.into());
        self
    }

    /// How deeply types may nest in each other: 32 by default. More than 64 counts as 64, to protect the stack.
    #[must_use]
    pub fn max_type_depth(mut self, depth: u32) -> Self {
        self.limits.type_depth = Limits::DEEPEST_TYPE.min(depth.into());
        self
    }

    /// The most axes of a dataset, an attribute or an array type: 32 by default, which is all that libhdf5 writes.
    #[must_use]
    pub fn max_rank(mut self, rank: u32) -> Self {
        self.limits.rank = rank.into();
        self
    }

    /// The largest chunk that is passed through filters, decoded: 4 GiB by default.
    #[must_use]
    pub fn max_chunk_bytes(mut self, bytes: u64) -> Self {
        self.limits.chunk_bytes = bytes;
        self
    }

    /// The bytes that one read may produce, as a multiple of the file's size: 100,000 by default.
    ///
    /// However small the file is, a read may decode 256 MiB. It may also give as many elements that were never written
    /// as fit in memory, and a pass in blocks may give 1 TiB of them.
    #[must_use]
    pub fn max_expansion(mut self, times: u64) -> Self {
        self.limits.expansion = times;
        self
    }

    /// The largest single piece of metadata, such as an attribute or a heap: 1 GiB by default. A listing, a walk
    /// or a [`Value`](crate::Value) may take this much memory, or 128 times the file's size if that is more.
    #[must_use]
    pub fn max_metadata_bytes(mut self, bytes: u64) -> Self {
        self.limits.metadata_bytes = bytes;
        self
    }
}
