//! An open file: reads its metadata by address, and caches it.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::{Buf, Bytes};

use super::cache_image::CacheImage;
use super::change::{Snapshot, State, overwritten};
use super::global_heap::Collection;
use super::other_writer::Changes;
use super::prefetch::Prefetcher;
use super::superblock::Superblock;
use super::symbol_table::Leaf;
use super::{Cursor, Limits, Meter, Sizes, checksum};
use crate::error::{ErrorKind, Result, ensure};
use crate::storage::memory::copied;
use crate::storage::mutex::lock;
use crate::storage::{BlockCache, FileChunks, Medium};

/// The size of each cache of decoded structures. The source's profile sets that of the page cache.
const CACHE_BYTES: usize = 16 << 20;
/// How often metadata is read again in the hope of getting the same bytes twice.
const MOST_REREADS: usize = 8;
/// A structure of more pages than this bypasses the page cache, unless it fits in a batch of a slow source.
const MOST_PAGES: u64 = 4;

pub(crate) struct Container {
    pub medium: Medium,
    pub superblock: Superblock,
    pub limits: Limits,
    pub chunks: FileChunks,
    /// Raw pages of the file, by offset. Those of a slow source are in the prefetcher instead.
    pages: BlockCache<u64, Bytes>,
    pub(super) prefetcher: Option<Prefetcher>,
    /// Verified structures, by address, length and kind.
    blocks: BlockCache<(u64, u64, &'static str), Bytes>,
    /// Parsed collections of the global heap, by address.
    pub(super) collections: BlockCache<u64, Arc<Collection>>,
    pub(super) last_leaf: Mutex<Option<Arc<Leaf>>>,
    image: CacheImage,
    pub(super) changes: Changes,
    snapshot: Option<Arc<Snapshot>>,
}

impl Container {
    /// Shows the bytes as they are stored at each moment, as the file's own writer needs them.
    pub(crate) fn open(medium: Medium, limits: Limits) -> Result<Self> {
        Superblock::read(&medium).map(|superblock| Self::new(medium, superblock, limits))?.with_image()
    }

    /// Shows an `earlier` state of the same file or else the last commit that is made, whichever commits follow.
    pub(crate) fn open_snapshot(mut medium: Medium, limits: Limits, earlier: Option<Arc<State>>) -> Result<Self> {
        let (mut superblock, first_page) = match Self::read_first_page(&medium)? {
            Some((superblock, page)) => (superblock, Some(page).filter(|_| earlier.is_none())),
            None => (Superblock::read(&medium)?, None),
        };
        let length = medium.length();
        let snapshot = Snapshot::take(&mut medium, &mut superblock, earlier)?;
        let file = Self { snapshot, ..Self::new(medium, superblock, limits) };
        // Taking the snapshot has measured the file again. If it is no longer, no commit has touched the page.
        if let Some((page, prefetcher)) = first_page.zip(file.prefetcher.as_ref())
            && [file.medium.length(), file.superblock.end] == [length; 2]
        {
            prefetcher.pages.begin_with(&page)?;
            file.changes.count_load();
        }
        file.with_image()
    }

    /// Opens a slow source with one request, if it is an ordinary file that no one is writing.
    fn read_first_page(medium: &Medium) -> Result<Option<(Superblock, Bytes)>> {
        if !Prefetcher::suits(&medium.profile) || !medium.knows_length() || medium.length() == 0 {
            return Ok(None);
        }
        match medium.read_metadata(0, medium.length().min(medium.profile.page_bytes)).map(Bytes::from) {
            Ok(page) => Ok(Superblock::settled_in(&page, medium.length()).map(|superblock| (superblock, page))),
            Err(error) if error.kind() == ErrorKind::Truncated => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(crate) fn state(&self) -> Option<Arc<State>> {
        self.snapshot.as_ref().map(|snapshot| Arc::clone(&snapshot.state))
    }

    fn with_image(self) -> Result<Self> {
        Ok(Self { image: CacheImage::read(&self)?, ..self })
    }

    /// A new file whose superblock is not written yet.
    pub(crate) fn unfinished(medium: Medium, base: u64) -> Self {
        Self::new(medium, Superblock { base, ..Superblock::UNFINISHED }, Limits::DEFAULT)
    }

    fn new(medium: Medium, superblock: Superblock, limits: Limits) -> Self {
        Self {
            pages: BlockCache::new(medium.profile.cache_bytes),
            prefetcher: Prefetcher::suits(&medium.profile).then(|| Prefetcher::new(&medium.profile)),
            changes: Changes::new(superblock.mark(), medium.first_stamp()),
            medium,
            superblock,
            limits,
            chunks: FileChunks::new(),
            blocks: BlockCache::new(CACHE_BYTES),
            collections: BlockCache::new(CACHE_BYTES),
            last_leaf: Mutex::default(),
            image: CacheImage::default(),
            snapshot: None,
        }
    }

    /// A meter for one operation on this file. `what` names its result in errors.
    pub(crate) fn meter(&self, what: &'static str) -> Meter {
        Meter::new(what, self.limits, self.medium.shared_length())
    }

    pub(crate) fn sizes(&self) -> Sizes {
        self.superblock.sizes
    }

    pub(crate) fn cursor<'a>(&self, bytes: &'a [u8], what: &'static str, address: u64) -> Cursor<'a> {
        Cursor::new(bytes, self.sizes(), what, address)
    }

    /// Converts an address and a length to offsets, and checks that they lie inside the file.
    pub(crate) fn range(&self, address: u64, length: u64) -> Result<Range<u64>> {
        self.medium.range(self.superblock.base.saturating_add(address), length)
    }

    pub(crate) fn read(&self, address: u64, length: u64, what: &'static str) -> Result<Bytes> {
        self.read_stored(address, length, what).map(|stored| self.image.overlay(address, stored))
    }

    fn read_stored(&self, address: u64, length: u64, what: &'static str) -> Result<Bytes> {
        let range = self.range(address, length).map_err(|error| error.within(what))?;
        self.limits.check_metadata(format_args!("{what} at byte {address}"), length)?;
        let page_size = self.page_size();
        let stable = self.stable_end();
        let is_stable = range.end <= stable && !self.medium.is_changing();
        if let Some(prefetcher) = &self.prefetcher {
            if is_stable && (1..=prefetcher.longest().max(MOST_PAGES * page_size)).contains(&length) {
                return self.read_pages(prefetcher, &range);
            } else if length == 0 {
                return Ok(Bytes::new());
            }
            self.leave_rehearsal()?;
        }
        if length == 0 || length > MOST_PAGES * page_size {
            return self.load(range.start, length, 0).map(Bytes::from);
        } else if !is_stable {
            return self.read_settled(range.start, length).map(Bytes::from);
        }
        let part = |start: u64| {
            let mut page = self.pages.get_or_load(start, || {
                let bytes = self.read_settled(start, page_size.min(stable - start))?;
                Ok((bytes.into(), page_size as usize))
            })?;
            let within = range.start.saturating_sub(start) as usize..(range.end - start).min(page_size) as usize;
            ensure!(
                within.end <= page.len(),
                Truncated,
                "{what} at byte {address}: the file changed while it was read"
            );
            page.truncate(within.end);
            page.advance(within.start);
            Ok(page)
        };
        let first = range.start & !(page_size - 1);
        if range.end <= first + page_size {
            return part(first);
        }
        let parts = (first..range.end).step_by(page_size as usize).map(part).collect::<Result<Vec<_>>>()?;
        Ok(parts.concat().into())
    }

    /// For a chunk whose space at `offset` has been used again: its bytes where it is now, and its filter mask there.
    pub(crate) fn read_moved_chunk(&self, offset: u64) -> Result<(Vec<u8>, u32)> {
        self.snapshot.as_ref().ok_or_else(overwritten)?.read_moved_chunk(offset)
    }

    /// A writer may still be changing what lies past the end that the superblock states, so that is never cached.
    pub(super) fn stable_end(&self) -> u64 {
        self.superblock.end.min(self.medium.length())
    }

    fn page_size(&self) -> u64 {
        self.medium.profile.page_bytes
    }

    /// Another process may be overwriting a header during a read, and version 1 headers have no checksum to show
    /// that. So a local file is read until it gives the same bytes twice.
    fn read_settled(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.load(offset, length, if self.medium.profile.rereads_metadata { MOST_REREADS } else { 0 })
    }

    fn load(&self, offset: u64, length: u64, most_rereads: usize) -> Result<Vec<u8>> {
        let mut bytes = self.medium.read_metadata(offset, length)?;
        for _ in 0..most_rereads {
            if std::mem::replace(&mut bytes, self.medium.read_metadata(offset, length)?) == bytes {
                break;
            }
        }
        self.changes.count_load();
        Ok(bytes)
    }

    pub(super) fn drop_pages_at(&self, address: u64) {
        let page = self.superblock.base.saturating_add(address) / self.page_size() * self.page_size();
        self.pages.remove(&page);
        self.pages.remove(&page.saturating_add(self.page_size()));
        if let Some(prefetcher) = &self.prefetcher {
            prefetcher.pages.remove(&(page..page.saturating_add(2 * self.page_size())));
        }
    }

    /// The page cache is cleared first, since the other caches are filled from it.
    pub(crate) fn drop_caches(&self) {
        self.pages.clear();
        self.prefetcher.iter().for_each(|prefetcher| prefetcher.pages.clear());
        self.blocks.clear();
        self.collections.clear();
        *lock(&self.last_leaf) = None;
    }

    /// Reads up to `length` bytes, for a structure whose length is stated in its first bytes.
    pub(crate) fn read_start(&self, address: u64, length: u64, what: &'static str) -> Result<Bytes> {
        let offset = self.range(address, 1).map_err(|error| error.within(what))?.start;
        let end = if offset < self.superblock.end { self.superblock.end } else { u64::MAX }.min(self.medium.length());
        self.read(address, length.min(end.saturating_sub(offset)), what)
    }

    /// Reads a structure, passes it through `check`, and caches the result.
    pub(crate) fn read_once(
        &self,
        address: u64,
        length: u64,
        what: &'static str,
        check: impl Fn(Bytes) -> Result<Bytes>,
    ) -> Result<Bytes> {
        self.count_work(length)?;
        self.blocks.get_or_load((address, length, what), || {
            let checked = self.retrying(Some(address), || check(self.read(address, length, what)?))?;
            // A slice would keep its whole page allocated without the cache counting it, so the bytes are copied.
            let bytes = Bytes::from(copied(&checked)?);
            let size = bytes.len();
            Ok((bytes, size))
        })
    }

    /// Reads `length` bytes and verifies the checksum that follows them.
    pub(crate) fn read_checked(&self, address: u64, length: u64, what: &'static str) -> Result<Bytes> {
        let mut block = self.read_once(address, length.saturating_add(4), what, |block| {
            checksum::verify(&block, what, address).map(|()| block)
        })?;
        block.truncate(length as usize);
        Ok(block)
    }
}
