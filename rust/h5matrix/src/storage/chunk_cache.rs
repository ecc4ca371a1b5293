//! The cache of decoded chunks, which all open files of the process share.
//!
//! Three rules keep reads that gain nothing from paying for it:
//!
//! - A chunk is kept only if a read takes a part of it, and only once its file has seen a second read of some chunk.
//!   Until then the cache merely remembers which chunks were read. The exceptions are chunks that are read ahead, and
//!   a file's first read if it takes a thin slice of a few chunks, since that is how going row by row begins.
//! - A chunk is dropped when reads have taken as many elements as it has. A pass in blocks so leaves nothing behind,
//!   and any other pattern decodes no more than one element for each that it gets.
//! - A read never evicts a chunk that it uses itself, so one that needs more than fits still gains from what does.
//!
//! Random reads of a dataset that almost fits are many times slower than of one that does. So unless its size was set,
//! the cache grows to hold a whole dataset that has proved too large, if that keeps it below a ceiling.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock};

use foldhash::HashMap;

use super::memory::zeroed;
use super::{Stamp, capacity};
use crate::error::Result;
use crate::storage::mutex::lock;

const DEFAULT_BYTES: u64 = 128 << 20;
/// The ceiling is the lesser of this size and this share of the process's memory.
const MOST_GROWN_BYTES: u64 = 512 << 20;
const MEMORY_SHARE: u64 = 16;
/// About what an entry takes besides its chunk.
const ENTRY_BYTES: u64 = 384;
/// A thin slice takes at most this share of its chunks, which together have at most this size.
const THIN_SHARE: u64 = 8;
const THIN_SLICE_BYTES: u64 = 4 << 20;

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(|| {
    Cache { ceiling: MOST_GROWN_BYTES.min(capacity::memory() / MEMORY_SHARE), ..Cache::new(DEFAULT_BYTES) }.into()
});

fn cache() -> MutexGuard<'static, Cache> {
    lock(&CACHE)
}

/// Sets the most memory that the cache of decoded chunks may take, for all files of the process together. 0 turns
/// the cache off. By default it has 128 MiB, and grows to as much as 512 MiB where that lets it hold a whole dataset
/// that is read at random.
///
/// The cache serves programs that come back to a compressed chunk, by reading row by row for example. Whole reads
/// pass it by, and closing a file frees its chunks.
pub fn set_chunk_cache_bytes(bytes: u64) {
    let mut cache = cache();
    (cache.capacity, cache.ceiling) = (bytes, 0);
    cache.held_whole.clear();
    cache.make_room(0, u64::MAX);
}

pub(crate) fn chunk_cache_bytes() -> u64 {
    cache().capacity
}

/// What decides the content of a decoded chunk, within one open file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ChunkKey {
    /// The state of the file, since another program may overwrite a chunk in place.
    pub stamp: Stamp,
    /// The address of the dataset's header, which names the filters.
    pub dataset: u64,
    pub offset: u64,
    pub decoded_bytes: u64,
}

/// One read's use of one chunk.
pub(crate) struct Visit {
    pub key: ChunkKey,
    /// How many elements the read takes, and how many the chunk has within the dataset's shape.
    pub taken: u64,
    pub elements: u64,
}

impl Visit {
    /// Asks for room for a chunk that no read has taken anything of yet.
    pub(crate) fn ahead(key: ChunkKey) -> Self {
        Self { key, taken: 0, elements: u64::MAX }
    }
}

/// What is known of the reads of a dataset, beyond the one at hand.
#[derive(Clone, Copy, Default)]
pub(crate) struct DatasetUse {
    /// The number of the dataset's chunks, or 0 if this read is no reason for the cache to grow.
    pub chunk_count: u64,
    /// Whether later reads are known to take more of the same chunks.
    pub comes_back: bool,
}

/// A chunk that the first thread to need it decodes.
pub(crate) struct CachedChunk {
    length: usize,
    /// In words, so that elements are aligned.
    decoded: OnceLock<Vec<u64>>,
    /// Locked while the chunk is decoded. Until then it holds the compressed bytes, if they were read ahead.
    deposit: Mutex<Option<Vec<u8>>>,
}

impl CachedChunk {
    pub(crate) fn length(&self) -> usize {
        self.length
    }

    pub(crate) fn is_decoded(&self) -> bool {
        self.decoded.get().is_some()
    }

    pub(crate) fn decoded(&self) -> Option<&[u8]> {
        self.decoded.get().map(|words| &bytemuck::cast_slice(words)[..self.length])
    }

    /// While one thread runs `decode`, others wait for its result. If it fails, the next tries again.
    pub(crate) fn get_or_decode(&self, decode: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<&[u8]> {
        if let Some(decoded) = self.decoded() {
            return Ok(decoded);
        }
        let mut turn = lock(&self.deposit);
        *turn = None;
        self.decode_once(decode)
    }

    /// Leaves the compressed bytes for [`CachedChunk::decode_deposit`], unless another thread is at the chunk.
    pub(crate) fn deposit(&self, stored: Vec<u8>) {
        if let Ok(mut turn) = self.deposit.try_lock() {
            *turn = (!self.is_decoded()).then_some(stored);
        }
    }

    /// Does nothing if a read has come first. It never waits, since it could decode another chunk in that time.
    pub(crate) fn decode_deposit(&self, decode: impl FnOnce(&[u8], &mut [u8]) -> Result<()>) -> Result<()> {
        let Ok(mut turn) = self.deposit.try_lock() else { return Ok(()) };
        turn.take().map_or(Ok(()), |stored| self.decode_once(|plain| decode(&stored, plain)).map(drop))
    }

    /// The caller holds the lock.
    fn decode_once(&self, decode: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<&[u8]> {
        if !self.is_decoded() {
            let mut words = zeroed(self.length.div_ceil(8) as u64)?;
            decode(&mut bytemuck::cast_slice_mut(&mut words)[..self.length])?;
            self.decoded.get_or_init(|| words);
        }
        Ok(self.decoded().unwrap_or_default())
    }
}

/// One open file's share of the cache, which is freed when this is dropped.
pub(crate) struct FileChunks {
    id: u64,
    has_entries: AtomicBool,
    /// Whether reads have come back to a chunk, or are known to.
    is_revisited: AtomicBool,
}

impl FileChunks {
    pub(crate) fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Relaxed), has_entries: false.into(), is_revisited: false.into() }
    }

    fn expect_revisits(&self) {
        self.is_revisited.store(true, Relaxed);
    }

    /// Whether any chunk of this file can be in the cache.
    pub(crate) fn has_entries(&self) -> bool {
        self.has_entries.load(Relaxed)
    }

    /// Records one read, and appends to `found` where each of its chunks is or goes. `None` is for a chunk that the
    /// read decodes for itself alone.
    pub(crate) fn visit(&self, visits: &[Visit], usage: DatasetUse, found: &mut Vec<Option<Arc<CachedChunk>>>) {
        let mut cache = cache();
        cache.grow_if_outgrown(self, visits, usage);
        cache.visit(self, visits, found);
    }

    /// Whether the chunk is there and decoded. This does not count as a read.
    pub(crate) fn has_decoded(&self, key: &ChunkKey) -> bool {
        let is_decoded = |entry: &Entry| entry.chunk.as_ref().is_some_and(|chunk| chunk.is_decoded());
        self.has_entries() && cache().by_file.get(&self.id).and_then(|entries| entries.get(key)).is_some_and(is_decoded)
    }

    /// Records a read if all its chunks are there and decoded, and otherwise nothing.
    pub(crate) fn visit_if_decoded(&self, visits: &[Visit]) -> Option<Vec<Arc<CachedChunk>>> {
        cache().visit_if_decoded(self, visits)
    }
}

impl Drop for FileChunks {
    fn drop(&mut self) {
        if self.has_entries() {
            // The chunks are freed after the lock is released.
            let _entries = cache().forget(self.id);
        }
    }
}

fn is_thin_slice(visits: &[Visit]) -> bool {
    let total = |part: fn(&Visit) -> u64| visits.iter().map(part).fold(0, u64::saturating_add);
    total(|visit| visit.key.decoded_bytes) <= THIN_SLICE_BYTES
        && total(|visit| visit.taken) <= total(|visit| visit.elements) / THIN_SHARE
}

struct Entry {
    /// `None` if the chunk is only remembered as read.
    chunk: Option<Arc<CachedChunk>>,
    last_use: u64,
    /// Its place in the queue. A hit only sets `last_use`, and the entry moves there when it comes up for eviction.
    queued_at: u64,
    /// The elements that reads have taken since the entry was made.
    taken: u64,
}

impl Entry {
    fn renew(&mut self, file: &FileChunks, visit: &Visit, clock: &mut u64) {
        if self.taken > 0 && visit.taken > 0 {
            file.expect_revisits();
        }
        (self.last_use, *clock) = (*clock, *clock + 1);
    }

    fn bytes(&self) -> u64 {
        ENTRY_BYTES + self.chunk.as_ref().map_or(0, |chunk| chunk.length as u64)
    }
}

struct Cache {
    capacity: u64,
    /// The most that it grows to.
    ceiling: u64,
    /// What it has grown for: the size of each of these datasets, by file and address.
    held_whole: HashMap<(u64, u64), u64>,
    used: u64,
    /// Counts the uses of entries.
    clock: u64,
    by_file: HashMap<u64, HashMap<ChunkKey, Entry>>,
    queue: BTreeMap<u64, (u64, ChunkKey)>,
}

impl Cache {
    fn new(capacity: u64) -> Self {
        let (held_whole, by_file, queue) = Default::default();
        Self { capacity, ceiling: 0, held_whole, used: 0, clock: 0, by_file, queue }
    }

    fn bound(&self) -> u64 {
        self.capacity.max(self.held_whole.values().sum())
    }

    /// A dataset has outgrown the cache if that is full, and a read comes back to a chunk that it no longer holds.
    fn grow_if_outgrown(&mut self, file: &FileChunks, visits: &[Visit], usage: DatasetUse) {
        let Some(Visit { key, .. }) = visits.first() else { return };
        let chunk_bytes = key.decoded_bytes.saturating_add(ENTRY_BYTES);
        let (bytes, grown) = (chunk_bytes.saturating_mul(usage.chunk_count), self.held_whole.values().sum::<u64>());
        if bytes == 0 || grown.saturating_add(bytes) > self.ceiling {
            return;
        }
        let was_lost = |visit: &Visit| {
            let entry = self.by_file.get(&file.id).and_then(|entries| entries.get(&visit.key));
            entry.is_some_and(|entry| entry.chunk.is_none())
        };
        if usage.comes_back {
            file.expect_revisits();
        }
        if usage.comes_back || (self.used + chunk_bytes > self.bound() && visits.iter().any(was_lost)) {
            self.held_whole.insert((file.id, key.dataset), bytes);
        }
    }

    fn visit_if_decoded(&mut self, file: &FileChunks, visits: &[Visit]) -> Option<Vec<Arc<CachedChunk>>> {
        let (entries, mut found) = (self.by_file.get_mut(&file.id)?, Vec::with_capacity(visits.len()));
        for visit in visits {
            found.push(entries.get(&visit.key)?.chunk.clone().filter(|chunk| chunk.is_decoded())?);
        }
        let mut spent = Vec::new();
        for visit in visits {
            let entry = entries.get_mut(&visit.key)?;
            entry.renew(file, visit, &mut self.clock);
            entry.taken = entry.taken.saturating_add(visit.taken);
            spent.extend((entry.taken >= visit.elements).then_some(&visit.key));
        }
        spent.into_iter().for_each(|key| _ = self.remove(file.id, key));
        Some(found)
    }

    fn visit(&mut self, file: &FileChunks, visits: &[Visit], found: &mut Vec<Option<Arc<CachedChunk>>>) {
        let (start, first) = (self.clock, found.len());
        // The entries that exist are renewed first, so that the new ones do not evict them.
        for visit in visits {
            let entry = self.by_file.get_mut(&file.id).and_then(|entries| entries.get_mut(&visit.key));
            found.push(entry.as_ref().and_then(|entry| entry.chunk.clone()));
            if let Some(entry) = entry {
                entry.renew(file, visit, &mut self.clock);
            }
        }
        let keeps_chunks = file.is_revisited.load(Relaxed) || (!file.has_entries() && is_thin_slice(visits));
        for (visit, found) in visits.iter().zip(&mut found[first..]) {
            let entry = self.by_file.get_mut(&file.id).and_then(|entries| entries.get_mut(&visit.key));
            let taken = entry.as_ref().map_or(0, |entry| entry.taken).saturating_add(visit.taken);
            if let Some(entry) = entry.filter(|entry| entry.chunk.is_some() && taken < visit.elements) {
                entry.taken = taken;
                continue;
            }
            self.remove(file.id, &visit.key);
            if taken >= visit.elements {
                continue;
            }
            let length = visit.key.decoded_bytes;
            if (keeps_chunks || visit.taken == 0) && self.make_room(length.saturating_add(ENTRY_BYTES), start) {
                let (decoded, deposit) = Default::default();
                *found = Some(Arc::new(CachedChunk { length: length as usize, decoded, deposit }));
            }
            if found.is_some() || self.make_room(ENTRY_BYTES, start) {
                self.insert(file, visit.key, found.clone(), taken);
            }
        }
    }

    fn insert(&mut self, file: &FileChunks, key: ChunkKey, chunk: Option<Arc<CachedChunk>>, taken: u64) {
        let entry = Entry { chunk, last_use: self.clock, queued_at: self.clock, taken };
        file.has_entries.store(true, Relaxed);
        (self.used, self.clock) = (self.used + entry.bytes(), self.clock + 1);
        self.queue.insert(entry.queued_at, (file.id, key));
        self.by_file.entry(file.id).or_default().insert(key, entry);
    }

    fn remove(&mut self, file: u64, key: &ChunkKey) -> Option<Entry> {
        let entry = self.by_file.get_mut(&file)?.remove(key)?;
        self.queue.remove(&entry.queued_at);
        self.used -= entry.bytes();
        Some(entry)
    }

    fn forget(&mut self, file: u64) -> HashMap<ChunkKey, Entry> {
        let entries = self.by_file.remove(&file).unwrap_or_default();
        for entry in entries.values() {
            self.queue.remove(&entry.queued_at);
            self.used -= entry.bytes();
        }
        self.held_whole.retain(|&(owner, _), _| owner != file);
        self.make_room(0, u64::MAX);
        entries
    }

    /// Evicts the least recently used of the entries that were last used `before` a time, and says whether `bytes`
    /// then fit.
    fn make_room(&mut self, bytes: u64, before: u64) -> bool {
        let Some(most_used) = self.bound().checked_sub(bytes) else { return false };
        while self.used > most_used {
            let Some((_, &(file, key))) = self.queue.range(..before).next() else { return false };
            match self.by_file.get_mut(&file).and_then(|entries| entries.get_mut(&key)) {
                Some(entry) if entry.last_use > entry.queued_at => {
                    self.queue.remove(&std::mem::replace(&mut entry.queued_at, entry.last_use));
                    self.queue.insert(entry.last_use, (file, key));
                }
                // It is remembered for another round, to show whether the cache should grow.
                Some(entry) if entry.chunk.is_some() && self.ceiling > self.capacity => {
                    self.used -= entry.chunk.take().map_or(0, |chunk| chunk.length as u64);
                    (entry.last_use, self.clock) = (self.clock, self.clock + 1);
                }
                _ => drop(self.remove(file, &key)),
            }
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;
    use crate::error::bail;
    use crate::storage::Medium;

    const CHUNK_BYTES: u64 = 10_000;

    /// Takes `taken` of the 100 elements of each chunk, and gives how many chunks it had to decode.
    fn read(cache: &mut Cache, file: &FileChunks, chunks: impl IntoIterator<Item = u64>, taken: u64) -> usize {
        let stamp = Medium::memory(Default::default()).first_stamp();
        let visit = |offset| Visit {
            key: ChunkKey { stamp, dataset: 0, offset, decoded_bytes: CHUNK_BYTES },
            taken,
            elements: 100,
        };
        let mut found = Vec::new();
        let visits = Vec::from_iter(chunks.into_iter().map(visit));
        cache.grow_if_outgrown(file, &visits, DatasetUse { chunk_count: 10, comes_back: false });
        cache.visit(file, &visits, &mut found);
        assert!(cache.used <= cache.bound());
        let decodes = found.iter().filter(|chunk| chunk.as_ref().is_none_or(|chunk| !chunk.is_decoded())).count();
        found.iter().flatten().for_each(|chunk| _ = chunk.get_or_decode(|_| Ok(())));
        decodes
    }

    #[test]
    fn a_pass_in_parts_decodes_each_chunk_once_and_leaves_nothing() {
        let (mut cache, file) = (Cache::new(1 << 20), FileChunks::new());
        let decodes: usize = (0..500).map(|row| read(&mut cache, &file, [row / 100], 1)).sum();
        assert_eq!((decodes, cache.used), (5, 0));
    }

    #[test]
    fn reads_that_do_not_come_back_keep_no_chunk() {
        let (mut cache, file) = (Cache::new(1 << 20), FileChunks::new());
        read(&mut cache, &file, 0..10, 100);
        assert_eq!(cache.used, 0);
        read(&mut cache, &file, 0..10, 50);
        read(&mut cache, &file, 10..20, 1);
        assert_eq!(cache.used, 20 * ENTRY_BYTES);
    }

    #[test]
    fn reads_that_need_more_than_fits_gain_from_what_does() {
        let (mut cache, file) = (Cache::new(6 * (CHUNK_BYTES + ENTRY_BYTES) + 4 * ENTRY_BYTES), FileChunks::new());
        file.expect_revisits();
        assert_eq!([(); 3].map(|()| read(&mut cache, &file, 0..10, 1)), [10, 4, 4]);
    }

    #[test]
    fn it_grows_only_for_a_dataset_that_comes_back_and_then_fits_whole() {
        let room = |chunks| chunks * (CHUNK_BYTES + ENTRY_BYTES);
        for (ceiling, decodes, bound) in [(10, [10, 5, 0], 10), (9, [10, 10, 10], 6)] {
            let (mut cache, file) = (Cache { ceiling: room(ceiling), ..Cache::new(room(6)) }, FileChunks::new());
            file.expect_revisits();
            let rounds = [0, 1, 2].map(|round| {
                assert!(round > 1 || cache.bound() == room(6));
                (0..10).map(|chunk| read(&mut cache, &file, [chunk], 1)).sum::<usize>()
            });
            assert_eq!((rounds, cache.bound()), (decodes, room(bound)));
            cache.forget(file.id);
            assert_eq!((cache.used, cache.bound()), (0, room(6)));
        }
    }

    #[test]
    fn files_share_the_bound_and_nothing_else() {
        let (mut cache, files) = (Cache::new(2 * (CHUNK_BYTES + ENTRY_BYTES)), [(); 3].map(|()| FileChunks::new()));
        files.iter().for_each(FileChunks::expect_revisits);
        assert_eq!([0, 1, 0, 2, 0, 1].map(|file| read(&mut cache, &files[file], [7], 1)), [1, 1, 0, 1, 0, 1]);
        files.iter().for_each(|file| _ = cache.forget(file.id));
        assert!(cache.used == 0 && cache.queue.is_empty() && cache.by_file.is_empty());
    }

    #[test]
    fn chunks_that_are_read_ahead_are_kept_until_a_read_has_taken_them() {
        let (mut cache, file, mut found) = (Cache::new(1 << 20), FileChunks::new(), Vec::new());
        let stamp = Medium::memory(Default::default()).first_stamp();
        cache.visit(
            &file,
            &[Visit::ahead(ChunkKey { stamp, dataset: 0, offset: 3, decoded_bytes: CHUNK_BYTES })],
            &mut found,
        );
        let chunk = found[0].take().unwrap();
        chunk.deposit(vec![7]);
        chunk
            .decode_deposit(|stored, plain| {
                plain.fill(stored[0]);
                Ok(())
            })
            .unwrap();
        assert_eq!(chunk.decoded(), Some(&[7; CHUNK_BYTES as usize][..]));
        assert_eq!((read(&mut cache, &file, [3], 100), cache.used), (0, 0));
        assert!(!file.is_revisited.load(Relaxed));
    }

    #[test]
    fn threads_that_ask_together_decode_once_and_a_failure_is_not_kept() {
        let chunk = CachedChunk { length: 3, decoded: OnceLock::new(), deposit: Mutex::default() };
        assert!(chunk.get_or_decode(|_| bail!(Corrupt, "torn")).is_err());
        let (decodes, together) = (AtomicU64::new(0), Barrier::new(8));
        let decode = |plain: &mut [u8]| {
            decodes.fetch_add(1, Relaxed);
            std::thread::yield_now();
            plain.fill(9);
            Ok(())
        };
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| {
                    together.wait();
                    assert_eq!(chunk.get_or_decode(decode).unwrap(), [9; 3]);
                });
            }
        });
        assert_eq!(decodes.into_inner(), 1);
    }
}
