//! The interface through which a caller supplies a file's bytes.

use std::io;

use super::{Cancellation, SourceProfile};

/// Bytes that can be read at any position, such as a file in an object store.
///
/// Unless its [profile](Source::profile) says otherwise, a source is called only on the threads that call this
/// library, never on the thread pool that decodes. It is asked for few, large ranges: metadata in pages, and
/// neighbouring chunks together. With [`SourceProfile::remote`], the library keeps dozens of reads in flight instead.
///
/// ```
/// # use std::io;
/// struct InMemory(Vec<u8>);
///
/// impl h5matrix::Source for InMemory {
///     fn size(&self) -> io::Result<Option<u64>> {
///         Ok(Some(self.0.len() as u64))
///     }
///
///     fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
///         io::Read::read_exact(&mut self.0.get(offset as usize..).unwrap_or_default(), buffer)
///     }
/// }
///
/// let error = h5matrix::File::from_source("notes.txt", InMemory(b"plain text".to_vec())).unwrap_err();
/// assert_eq!(error.kind(), h5matrix::ErrorKind::NotHdf5);
/// ```
pub trait Source: Send + Sync + 'static {
    /// The length in bytes. Where it is unknown, reads stay within the length that the file itself states, unless
    /// the file is [marked as open for writing](crate::File::is_marked_for_writing). It is asked again after reads,
    /// to see whether the file has changed; if answers take over a millisecond, only for 1% of the time. A
    /// [pinned](SourceProfile::pinned) source is asked once.
    fn size(&self) -> io::Result<Option<u64>>;

    /// Fills `buffer` from `offset`, or fails with [`io::ErrorKind::UnexpectedEof`] if the bytes end first.
    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;

    /// Fills several buffers, each from its offset. A source with high latency can overlap these reads.
    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        ranges.iter_mut().try_for_each(|(offset, buffer)| self.read_exact_at(*offset, buffer))
    }

    /// Takes the place of the two other reads if the profile allows [requests in
    /// flight](SourceProfile::requests_in_flight). A source that retries, or that can abort a request, should do so here.
    /// Nobody waits for a cancelled request, but it keeps its place among those in flight until it returns.
    fn read_cancellable(&self, offset: u64, buffer: &mut [u8], cancellation: &Cancellation) -> io::Result<()> {
        let _ = cancellation;
        self.read_exact_at(offset, buffer)
    }

    /// Is called about every 20 ms on a thread that waits for requests in flight. An error ends that thread's call.
    fn keep_waiting(&self) -> io::Result<()> {
        Ok(())
    }

    /// How the source likes to be read. This is asked once, when the file is opened.
    fn profile(&self) -> SourceProfile {
        SourceProfile::default()
    }

    /// The file's absolute path within its store, such as `/data/counts.h5` in a bucket. It is plain text, and not
    /// percent-encoded. A source that has one must implement [`open_in_store`](Source::open_in_store). Without one,
    /// which is the default, the file leads to no others.
    fn path_in_store(&self) -> Option<String> {
        None
    }

    /// Opens a file of the same store as it is now, or fails with [`io::ErrorKind::NotFound`]. This is how external
    /// links, virtual datasets and external storage are followed, and [`File::refresh`](crate::File::refresh) asks for
    /// the source's own path.
    ///
    /// The path is absolute, and lies in an allowed folder. It comes from the file, so take it literally, and never as
    /// a URL or a pattern. Up to 1,024 of the sources are kept until the file is dropped. If a source finds later
    /// that its file was replaced, it should fail with [`io::ErrorKind::StaleNetworkFileHandle`], which becomes
    /// [`Stale`](crate::ErrorKind::Stale). The new source may be called on any thread on which this one may.
    fn open_in_store(&self, path: &str) -> io::Result<Box<dyn Source>> {
        Err(io::Error::new(io::ErrorKind::Unsupported, format!("the source cannot open {path}")))
    }
}
