//! How a source likes to be read.

/// Tells the reader which threads may call a [`Source`](crate::Source), and how to size the requests to it. A profile
/// changes only the speed of a read, never its result.
///
/// The default suits a source whose requests are slow, and that only the calling thread may use.
///
/// | setting | [`default`](SourceProfile::default) | [`remote`](SourceProfile::remote) | [`local`](SourceProfile::local) |
/// |---|---|---|---|
/// | [`requests_in_flight`](SourceProfile::requests_in_flight) | 0 | 64 | 0 |
/// | [`any_thread`](SourceProfile::any_thread) | no | no | yes |
/// | [`page_bytes`](SourceProfile::page_bytes) | 64 KiB | 64 KiB | 4 KiB |
/// | [`cache_bytes`](SourceProfile::cache_bytes) | 16 MiB | 64 MiB | 2 MiB |
/// | [`merge_gap_bytes`](SourceProfile::merge_gap_bytes) | 64 KiB | 128 KiB | 4 KiB |
/// | [`pinned`](SourceProfile::pinned) | no | no | no |
///
/// ```
/// # use std::io;
/// use h5matrix::{Source, SourceProfile};
///
/// struct FarAway;
///
/// impl Source for FarAway {
///     fn profile(&self) -> SourceProfile {
///         SourceProfile::remote().page_bytes(1 << 20).merge_gap_bytes(1 << 20)
///     }
///     // ...
/// #   fn size(&self) -> io::Result<Option<u64>> { Ok(Some(0)) }
/// #   fn read_exact_at(&self, _: u64, _: &mut [u8]) -> io::Result<()> { Err(io::ErrorKind::UnexpectedEof.into()) }
/// }
/// ```
#[derive(Clone, Debug)]
pub struct SourceProfile {
    pub(super) allows_any_thread: bool,
    pub(crate) requests_in_flight: usize,
    pub(crate) is_pinned: bool,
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
            requests_in_flight: 0,
            is_pinned: false,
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
            requests_in_flight: 0,
            is_pinned: false,
            page_bytes: 4 << 10,
            cache_bytes: 2 << 20,
            merge_gap_bytes: 4 << 10,
            rereads_metadata: true,
        }
    }

    /// The profile of an object store or a web server, where each request waits long but many can run at once.
    pub fn remote() -> Self {
        Self::default().requests_in_flight(64).cache_bytes(64 << 20).merge_gap_bytes(128 << 10)
    }

    /// How many reads may run at once for one open file, up to 256. With any but 0, every read is a call of
    /// [`Source::read_cancellable`](crate::Source::read_cancellable) for at most 1 MiB, on a thread of the library's that
    /// does nothing else. [`any_thread`](SourceProfile::any_thread) then makes no difference.
    #[must_use]
    pub fn requests_in_flight(self, count: usize) -> Self {
        Self { requests_in_flight: count.min(256), ..self }
    }

    /// Promises that the source gives the bytes of one version of the file, or fails. Its size is then asked for only
    /// once, and the reader does not look for changes.
    #[must_use]
    pub fn pinned(self, is_pinned: bool) -> Self {
        Self { is_pinned, ..self }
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
    /// a request reaches 4 MiB, or 1 MiB with requests in flight.
    #[must_use]
    pub fn merge_gap_bytes(self, bytes: u64) -> Self {
        Self { merge_gap_bytes: bytes.min(super::fetch::LONGEST_REQUEST), ..self }
    }

    /// Whether ranges should be asked for together, and never by the threads that decode.
    pub(crate) fn is_slow(&self) -> bool {
        !self.allows_any_thread || self.overlaps_requests()
    }

    /// How much may be requested before it is needed.
    pub(crate) fn window_bytes(&self) -> u64 {
        if self.overlaps_requests() { super::slow::WINDOW_BYTES } else { super::slow::BATCH_BYTES }
    }

    pub(crate) fn overlaps_requests(&self) -> bool {
        self.requests_in_flight > 0
    }
}
