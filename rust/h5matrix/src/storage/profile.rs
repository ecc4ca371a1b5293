//! How a source likes to be read.

/// Tells the reader which threads may call a [`Source`](crate::Source), and how to size the requests to it. A profile
/// changes only the speed of a read, never its result.
///
/// The default suits a source whose requests are slow, such as an object store.
///
/// | setting | [`default`](SourceProfile::default) | [`local`](SourceProfile::local) |
/// |---|---|---|
/// | [`any_thread`](SourceProfile::any_thread) | no | yes |
/// | [`page_bytes`](SourceProfile::page_bytes) | 64 KiB | 4 KiB |
/// | [`cache_bytes`](SourceProfile::cache_bytes) | 16 MiB | 2 MiB |
/// | [`merge_gap_bytes`](SourceProfile::merge_gap_bytes) | 64 KiB | 4 KiB |
///
/// ```
/// # use std::io;
/// use h5matrix::{Source, SourceProfile};
///
/// struct FarAway;
///
/// impl Source for FarAway {
///     fn profile(&self) -> SourceProfile {
///         SourceProfile::default().page_bytes(1 << 20).merge_gap_bytes(1 << 20)
///     }
///     // ...
/// #   fn size(&self) -> io::Result<Option<u64>> { Ok(Some(0)) }
/// #   fn read_exact_at(&self, _: u64, _: &mut [u8]) -> io::Result<()> { Err(io::ErrorKind::UnexpectedEof.into()) }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct SourceProfile {
    pub(crate) allows_any_thread: bool,
    /// Always a power of two.
    pub(crate) page_bytes: u64,
    pub(crate) cache_bytes: usize,
    pub(crate) merge_gap_bytes: u64,
    /// Whether metadata is read until two reads agree, in case another process was overwriting it.
    pub(crate) rereads_metadata: bool,
}

impl Default for SourceProfile {
    fn default() -> Self {
        Self {
            allows_any_thread: false,
            page_bytes: 64 << 10,
            cache_bytes: 16 << 20,
            merge_gap_bytes: 64 << 10,
            rereads_metadata: false,
        }
    }
}

impl SourceProfile {
    /// The profile of a file on a local disk, where a request is cheap and the operating system has a cache of its
    /// own. It also reads metadata twice, to notice another process that is overwriting it at that moment.
    pub fn local() -> Self {
        Self {
            allows_any_thread: true,
            page_bytes: 4 << 10,
            cache_bytes: 2 << 20,
            merge_gap_bytes: 4 << 10,
            rereads_metadata: true,
        }
    }

    /// Whether the threads that decode may call the source, each for its own chunks. If not, only the thread that
    /// asked for a read calls the source, with many ranges at a time, while the thread pool decodes earlier ones.
    #[must_use]
    pub fn any_thread(self, is_allowed: bool) -> Self {
        Self { allows_any_thread: is_allowed, ..self }
    }

    /// The size of the pages in which metadata is fetched. It is rounded up to a power of two from 512 bytes to 16 MiB.
    #[must_use]
    pub fn page_bytes(self, bytes: u64) -> Self {
        Self { page_bytes: bytes.clamp(512, 16 << 20).next_power_of_two(), ..self }
    }

    /// The memory in which an open file keeps those pages. It keeps the last two in any case.
    #[must_use]
    pub fn cache_bytes(self, bytes: u64) -> Self {
        Self { cache_bytes: bytes.try_into().unwrap_or(usize::MAX), ..self }
    }

    /// The widest gap between two ranges of data that is read along with them, to save a request. Merging stops when
    /// a request reaches 4 MiB.
    #[must_use]
    pub fn merge_gap_bytes(self, bytes: u64) -> Self {
        Self { merge_gap_bytes: bytes.min(super::fetch::LONGEST_REQUEST), ..self }
    }
}
