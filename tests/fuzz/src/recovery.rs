//! Takes a file as a kill leaves it at any write of a commit, forges its journal and its undo record, and has readers
//! and writers open it.

use std::fs;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use h5matrix::internal::{append_observed, record_checksum};
use h5matrix::ndarray::Array2;
use h5matrix::{File, Result, WriteOptions, Writer};

use crate::damage::{self, Record};
use crate::facts::Facts;
use crate::{Target, limits, named, open};

const MOST_RECORDS: usize = 6;
/// Where the superblock of our files states their end.
const STATED_END: usize = 40;
const JOURNAL_PREFIX: usize = 12;
const UNDO_TRAILER: usize = 13;

type Change = fn(&mut Writer) -> Result<()>;

/// Between them they switch directly and by the detour, move chunks, use free space and transfer elements.
const CHANGES: [Change; 5] = [
    |out| out.extend("/log")?.append(&rows(1, 0)),
    |out| out.extend("/log")?.append(&rows(7, 1)),
    |out| out.update("/log")?.write(&[1, 0], &rows(2, 2)),
    |out| out.update("/g/whole")?.write(&[0, 0], &rows(3, 3)).and_then(|()| out.attribute("/g", "step", 2)),
    |out| out.rename("/g/whole", "/moved").and_then(|()| out.write("/g/new", &[1.5], &WriteOptions::default())),
];

struct Commit {
    before: Vec<u8>,
    /// The file in the middle and at the end of each write.
    states: Vec<Vec<u8>>,
    /// Before and after.
    facts: [Facts; 2],
}

/// Rows that do not compress, so that their chunks are worth listing as free space.
fn rows(count: usize, seed: u64) -> Array2<u64> {
    let noise = |cell: u64| cell.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29).wrapping_mul(0x2545_F491);
    Array2::from_shape_fn((count, 32), |(row, col)| noise(1000 * seed + (row * 32 + col + 1) as u64))
}

/// The input is a byte that picks the commit, one that picks the moment, and records of damage.
pub fn target() -> Target {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("recorded.h5");
    let mut out = Writer::create(&path).unwrap();
    let growing = WriteOptions::default().chunks(&[5, 32]).max_shape(&[None, Some(32)]).lz4();
    out.write("/log", &rows(7, 4), &growing).unwrap();
    out.write("/g/whole", &rows(3, 5), &WriteOptions::default()).unwrap();
    out.commit_without_sync().unwrap();
    let commits = [1, 0, 1, 2, 2, 3, 4].map(|change| Commit::record(&path, CHANGES[change]));
    Box::new(move |input| {
        let Some((&[choice, moment], rest)) = input.split_first_chunk() else { return false };
        let (commit, records) = (&commits[usize::from(choice) % commits.len()], rest.as_chunks().0);
        let state = &commit.states[usize::from(moment) % commit.states.len()];
        let forged = forge(state, &records[..records.len().min(MOST_RECORDS)]);
        let is_sound = commit.recover(&forged);
        assert!(is_sound || forged != *state, "a kill has left a file that is neither the old nor the new");
        is_sound
    })
}

impl Commit {
    fn record(path: &Path, change: Change) -> Self {
        let (before, states) = (fs::read(path).unwrap(), Arc::new(Mutex::new(Vec::new())));
        let (own_path, own_states) = (path.to_owned(), Arc::clone(&states));
        let keep = move |_| own_states.lock().unwrap().push(fs::read(&own_path).unwrap());
        let mut out = append_observed(path, keep).unwrap();
        change(&mut out).and_then(|()| out.commit_without_sync()).unwrap();
        let mut states = std::mem::take(&mut *states.lock().unwrap());
        // Until the stated end moves, the states differ only in bytes that nothing looks at.
        let unannounced = states.iter().take_while(|state| stated_end(state) == before.len()).count();
        states.drain(..unannounced - 1);
        let facts = [Facts::of(&open(&before)), Facts::of(&File::open(path))];
        Self { before, states, facts }
    }

    /// Tells whether all readers saw the same, and that was the old state or the new.
    fn recover(&self, bytes: &[u8]) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("killed.h5");
        fs::write(&path, &self.before).unwrap();
        let earlier = File::open_with(&path, &limits());
        fs::write(&path, bytes).unwrap();
        let during = File::open_with(&path, &limits());
        let shown = Facts::of(&open(bytes));

        let written = Arc::new(Mutex::new(0));
        let (own_written, most) = (Arc::clone(&written), 4 * bytes.len());
        let count = move |length: usize| {
            // Each write is reported twice.
            let mut written = own_written.lock().unwrap();
            *written += if length == usize::MAX { 0 } else { length };
            assert!(*written <= 2 * most, "recovery writes out of proportion");
        };
        drop(named(append_observed(&path, count)));
        assert!(fs::metadata(&path).unwrap().len() <= bytes.len() as u64, "recovery has made the file longer");
        let recovered = Facts::of(&File::open_with(&path, &limits()));

        // This takes the free space that the record lists, and the open files must then follow one more record.
        let goes_on = named(Writer::open(&path)).and_then(|mut out| {
            let updated = named(CHANGES[2](&mut out));
            named(out.commit_without_sync()).and(updated)
        });
        // What a commit has overwritten is stale, and so left out.
        let keeps = |file, state: &Facts| {
            let found = Facts::of(file);
            !found.0.is_empty() && found.0.keys().all(|key| found.agree(state, key))
        };
        let are_kept = keeps(&earlier, &self.facts[0]) & keeps(&during, &shown);
        self.facts.contains(&shown) && recovered == shown && goes_on.is_some() && are_kept
    }
}

fn number_at(bytes: &[u8], at: usize) -> usize {
    u32::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize
}

fn stated_end(bytes: &[u8]) -> usize {
    number_at(bytes, STATED_END)
}

/// Damages the file's last records, and gives them checksums that hold.
fn forge(state: &[u8], records: &[Record]) -> Vec<u8> {
    let end = stated_end(state);
    let journal = state[end..].starts_with(b"H5MJ").then(|| end + JOURNAL_PREFIX..state.len());
    let undo_end = journal.as_ref().map_or(end, |body| number_at(state, body.start));
    let undo = state[..undo_end - 1].ends_with(b"H5MU").then(|| {
        let trailer = undo_end - UNDO_TRAILER;
        trailer - number_at(state, trailer + 4)..trailer
    });

    // The padding lets damage reach the last bytes.
    let mut bytes = [state, &[0; 16]].concat();
    let places = [journal.clone(), undo.clone(), Some(0..state.len())]
        .map(|range| damage::places(&bytes, range.unwrap_or_default()));
    for &record in records {
        let places = &places[usize::from(record[0]) / 112];
        if !places.is_empty() {
            damage::apply(&mut bytes, places, record);
        }
    }
    bytes.truncate(state.len());

    let mut seal = |at: usize, address: usize, body: Range<usize>| {
        let checksum = record_checksum(address as u64, &bytes[body]);
        bytes[at..at + 4].copy_from_slice(&checksum.to_le_bytes());
    };
    if let Some(body) = journal {
        seal(end + 4, end, body);
    }
    if let Some(body) = undo {
        seal(body.end, body.start, body);
    }
    bytes
}
