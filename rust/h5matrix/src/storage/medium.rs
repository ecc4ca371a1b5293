//! A file's bytes and their length, wherever they are: on a local disk, in memory, or behind a caller's source.

use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, ops::Range};

use bytes::Bytes;

use super::mutex::lock;
use super::slow::Fetcher;
use super::{Identity, Joined, Segment, Source, SourceProfile, system};
use crate::error::{Result, ensure, error};

/// Asking for a stamp takes a third of the time of the smallest read, so reads in quick succession share one. This
/// is far less than another program needs to write a chunk.
const STAMP_LIFETIME: Duration = Duration::from_micros(20);

pub(crate) struct Medium {
    source: Arc<dyn Source>,
    overlay: Option<Arc<dyn Overlay>>,
    pub profile: SourceProfile,
    /// All the bytes, if they are in memory.
    held: Option<Bytes>,
    local: Option<Arc<fs::File>>,
    first_stamp: Stamp,
    recent_stamp: Mutex<Option<(Instant, Stamp)>>,
    is_changing: AtomicBool,
    length: Length,
    /// How many bytes of external storage lie beyond the ends of their files, and read as zeros.
    unstored: u64,
    identity: OnceLock<Identity>,
    fetcher: OnceLock<Box<Fetcher>>,
}

/// Makes a file that changes read as it did at one moment.
pub(crate) trait Overlay: Send + Sync {
    /// Corrects bytes that have just been read from these offsets, as far as it can.
    fn correct(&self, ranges: &mut [(u64, &mut [u8])]) -> Result<()>;

    /// Fails if bytes in this range could not be corrected.
    fn check(&self, range: &Range<u64>) -> Result<()>;
}

/// The length and modification time of a file. A different stamp shows that it has been written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
}

impl Stamp {
    pub(super) fn of(file: &fs::File) -> Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { length: metadata.len(), modified: metadata.modified().ok() })
    }
}

/// A file's length as it was last measured. Clones share it, since another process may be adding to the file.
#[derive(Clone, Debug)]
pub(crate) struct Length(Arc<AtomicU64>);

impl Length {
    pub(crate) fn new(bytes: u64) -> Self {
        Self(Arc::new(bytes.into()))
    }

    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Ordering::Relaxed)
    }

    fn set(&self, bytes: u64) {
        self.0.store(bytes, Ordering::Relaxed);
    }
}

/// The length of a source that does not tell it.
const UNKNOWN: u64 = u64::MAX;

struct Local {
    file: Arc<fs::File>,
    /// Whether no other code uses the file pointer.
    may_seek: bool,
}

impl Source for Local {
    fn size(&self) -> io::Result<Option<u64>> {
        system::length(&self.file, self.may_seek).map(Some)
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        system::read_exact_at(&self.file, offset, buffer)
    }

    fn profile(&self) -> SourceProfile {
        SourceProfile::local()
    }
}

struct InMemory(Bytes);

impl Source for InMemory {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.0.len() as u64))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        usize::try_from(offset).ok().and_then(|offset| self.0.get(offset..)).unwrap_or_default().read_exact(buffer)
    }

    fn profile(&self) -> SourceProfile {
        SourceProfile { rereads_metadata: false, ..SourceProfile::local() }
    }
}

impl Medium {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        // Opening a pipe would block, so the type of the file is checked first.
        let kind = (!system::names_a_device(path)).then(|| fs::metadata(path)).transpose()?;
        ensure!(!kind.as_ref().is_some_and(fs::Metadata::is_dir), NotHdf5, "this is a folder, not a file");
        let is_regular = kind.as_ref().is_some_and(fs::Metadata::is_file);
        ensure!(is_regular, Io, "this is not a regular file, so it does not allow random access");
        Self::of_file(system::open_for_reading(path)?.into(), true)
    }

    pub(crate) fn local(file: impl Into<Arc<fs::File>>) -> Result<Self> {
        Self::of_file(file.into(), false)
    }

    fn of_file(file: Arc<fs::File>, may_seek: bool) -> Result<Self> {
        let stamp = Stamp::of(&file)?;
        Ok(Self { local: Some(Arc::clone(&file)), ..Self::stamped(Arc::new(Local { file, may_seek }), stamp) })
    }

    pub(crate) fn memory(bytes: Bytes) -> Self {
        let stamp = Stamp { length: bytes.len() as u64, modified: None };
        Self { held: Some(bytes.clone()), ..Self::stamped(Arc::new(InMemory(bytes)), stamp) }
    }

    pub(crate) fn new(source: Arc<dyn Source>) -> Result<Self> {
        let stamp = Stamp { length: source.size()?.unwrap_or(UNKNOWN), modified: None };
        Ok(Self::stamped(source, stamp))
    }

    /// The bytes as they are now, without the overlay. If another file has taken the `path`, they are that file's.
    pub(crate) fn reopen(&self, path: Option<&Path>) -> Result<Self> {
        // The same file keeps its descriptor, so that old states which are still held do not use those up.
        if let Some(named) = path.map(Self::open).transpose()?
            && !named.identity()?.is_same_file(self.identity()?)
        {
            return Ok(named);
        }
        match (&self.local, &self.held) {
            (Some(file), _) => Ok(Self { source: Arc::clone(&self.source), ..Self::local(Arc::clone(file))? }),
            (_, Some(bytes)) => Ok(Self::memory(bytes.clone())),
            _ => Self::new(Arc::clone(&self.source)),
        }
    }

    /// A second medium for the same bytes, which shares the length but no overlay. It has requests in flight of its own,
    /// since those of the first may all be waiting for it.
    pub(crate) fn uncorrected(&self) -> Self {
        let (local, length) = (self.local.clone(), self.length.clone());
        Self { local, length, ..Self::stamped(Arc::clone(&self.source), self.first_stamp) }
    }

    /// From now on, all reads pass through the overlay.
    pub(crate) fn set_overlay(&mut self, overlay: Arc<dyn Overlay>) {
        (self.overlay, self.held) = (Some(overlay), None);
    }

    fn stamped(source: Arc<dyn Source>, first_stamp: Stamp) -> Self {
        let (length, is_changing) = (Length::new(first_stamp.length), false.into());
        Self {
            profile: source.profile(),
            source,
            overlay: None,
            held: None,
            local: None,
            first_stamp,
            recent_stamp: Mutex::default(),
            is_changing,
            length,
            unstored: 0,
            identity: OnceLock::new(),
            fetcher: OnceLock::new(),
        }
    }

    /// Segments that reach beyond the ends of their files read as zeros there.
    pub(crate) fn joined(segments: Vec<Segment>) -> Result<Self> {
        let stored = segments.iter().fold(0, |sum, part| part.length.min(part.file_length).saturating_add(sum));
        let medium = Self::new(Arc::new(Joined(segments)))?;
        Ok(Self { unstored: medium.length().saturating_sub(stored), ..medium })
    }

    pub(crate) fn identity(&self) -> Result<Identity> {
        if let Some(&identity) = self.identity.get() {
            return Ok(identity);
        }
        let now = self.local.as_deref().map_or_else(|| Ok(Identity::unique()), Identity::of)?;
        Ok(*self.identity.get_or_init(|| now))
    }

    /// The length without the zeros that no file stores.
    pub(crate) fn stored_length(&self) -> u64 {
        self.length().saturating_sub(self.unstored)
    }

    /// All the bytes, if they are in memory and so need no fetching.
    pub(crate) fn held(&self) -> Option<&[u8]> {
        self.held.as_deref()
    }

    /// Whether the bytes stay as they are.
    pub(crate) fn is_fixed(&self) -> bool {
        self.held.is_some() || self.profile.is_pinned
    }

    pub(super) fn source(&self) -> &Arc<dyn Source> {
        &self.source
    }

    pub(super) fn overlay(&self) -> Option<Arc<dyn Overlay>> {
        self.overlay.clone()
    }

    pub(super) fn fetcher(&self) -> &Fetcher {
        self.fetcher.get_or_init(|| Fetcher::new(&self.profile).into())
    }

    pub(crate) fn is_local(&self) -> bool {
        self.local.is_some()
    }

    pub(crate) fn length(&self) -> u64 {
        self.length.get()
    }

    pub(crate) fn shared_length(&self) -> Length {
        self.length.clone()
    }

    /// Gives a source of unknown length the one that the superblock states. The limits depend on the length, so its
    /// last byte must really exist.
    pub(crate) fn assume_length(&self, length: u64) -> Result<()> {
        if self.length() == UNKNOWN {
            self.read_at(length.saturating_sub(1), &mut [0])?;
            self.length.set(length);
        }
        Ok(())
    }

    pub(crate) fn knows_length(&self) -> bool {
        self.first_stamp.length != UNKNOWN
    }

    /// Notes that a writer may change the bytes and the length at any moment, unless they are fixed.
    pub(crate) fn expect_changes(&self) {
        self.is_changing.store(!self.is_fixed(), Ordering::SeqCst);
    }

    pub(crate) fn is_changing(&self) -> bool {
        self.is_changing.load(Ordering::SeqCst)
    }

    /// The stamp from before the first read.
    pub(crate) fn first_stamp(&self) -> Stamp {
        self.first_stamp
    }

    /// The stamp as it is now.
    pub(crate) fn stamp(&self) -> Result<Stamp> {
        match &self.local {
            Some(file) => Stamp::of(file).inspect(|now| self.length.set(now.length)),
            None if self.knows_length() || self.is_changing() => Ok(Stamp { length: self.measure()?, modified: None }),
            None => Ok(self.first_stamp),
        }
    }

    /// The stamp of a local file as it is now. Other sources are not asked, since that may take long.
    pub(crate) fn local_stamp(&self) -> Result<Stamp> {
        let Some(file) = &self.local else { return Ok(self.first_stamp) };
        let (now, recent) = (Instant::now(), *lock(&self.recent_stamp));
        match recent {
            Some((then, stamp)) if now.duration_since(then) < STAMP_LIFETIME => Ok(stamp),
            _ => Stamp::of(file).inspect(|&stamp| *lock(&self.recent_stamp) = Some((now, stamp))),
        }
    }

    /// The length as it is now.
    pub(crate) fn measure(&self) -> Result<u64> {
        if self.profile.is_pinned {
            return Ok(self.length());
        }
        let now = self.source.size()?.or_else(|| self.is_changing().then(|| self.search_length()));
        Ok(now.inspect(|&now| self.length.set(now)).unwrap_or_else(|| self.length()))
    }

    /// Finds the end of a source that does not tell its length, by reading single bytes at doubling and then halving
    /// distances. Such a source may report its end as any failure.
    fn search_length(&self) -> u64 {
        let reaches = |length: u64| length <= i64::MAX as u64 && self.read_at(length - 1, &mut [0]).is_ok();
        let (mut length, mut step) = (self.length(), 1);
        while reaches(length.saturating_add(step)) {
            (length, step) = (length + step, 2 * step);
        }
        while step > 1 {
            step /= 2;
            length += if reaches(length.saturating_add(step)) { step } else { 0 };
        }
        length
    }

    /// Checks that a range lies inside the file. Call this before allocating a buffer for the range.
    pub(crate) fn range(&self, offset: u64, length: u64) -> Result<Range<u64>> {
        let end = offset.saturating_add(length);
        let known = Some(self.length()).filter(|&known| end <= known).map_or_else(|| self.measure(), Ok)?;
        if end > known || end == u64::MAX {
            return Err(error!(
                Truncated,
                "{length} bytes at byte {offset} lie beyond the file's {known} bytes (file truncated?)"
            ));
        }
        Ok(offset..end)
    }

    pub(crate) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let range = offset..offset.saturating_add(buffer.len() as u64);
        match self.has_prefetched(&range) {
            true => self.read_requested(&mut [(offset, buffer)], false)?,
            false => self.read_unchecked(offset, buffer)?,
        }
        self.check(&range)
    }

    fn read_unchecked(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        if self.profile.overlaps_requests() {
            return self.read_requested(&mut [(offset, buffer)], true);
        }
        self.source.read_exact_at(offset, buffer)?;
        self.overlay.as_ref().map_or(Ok(()), |overlay| overlay.correct(&mut [(offset, buffer)]))
    }

    /// The ranges may include bytes that are not needed. Those that are must then pass [`Medium::check`].
    pub(super) fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> Result<()> {
        if self.profile.overlaps_requests() {
            return self.read_requested(ranges, false);
        }
        self.source.read_ranges(ranges)?;
        self.overlay.as_ref().map_or(Ok(()), |overlay| overlay.correct(ranges))
    }

    /// Fails if a commit had overwritten bytes in this range when they were read, and did not keep the old ones.
    pub(crate) fn check(&self, range: &Range<u64>) -> Result<()> {
        self.overlay.as_ref().map_or(Ok(()), |overlay| overlay.check(range))
    }

    pub(crate) fn read_vec(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = self.buffer_for(offset, length)?;
        self.read_at(offset, &mut bytes).map(|()| bytes)
    }

    /// As [`Medium::read_vec`], for metadata. Commits always keep its old bytes, if not those of elements in its page.
    pub(crate) fn read_metadata(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        let mut bytes = self.buffer_for(offset, length)?;
        self.read_unchecked(offset, &mut bytes).map(|()| bytes)
    }

    fn buffer_for(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.range(offset, length)?;
        super::memory::zeroed(length)
    }
}
