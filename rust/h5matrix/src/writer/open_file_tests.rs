//! An open file shows one state, whenever it was opened and whatever is committed afterwards.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use ndarray::{Array1, Array2, IxDyn};
use tempfile::TempDir;

use super::{WriteOptions, Writer};
use crate::error::{ErrorKind, Result};
use crate::format::change::{Journal, Overwrite, Transfer, UndoRecord};
use crate::format::superblock::Superblock;
use crate::object::{File, Found, ObjectKind};
use crate::pipeline::ReadOptions;
use crate::pipeline::parallel::lock;
use crate::storage::{Medium, Observed, Source, read_exact_at};

const COLS: usize = 32;
const CHUNK_ROWS: usize = 8;

/// The values of each dataset and attribute, or `None` where they are stale.
type Content = BTreeMap<String, Option<Vec<u64>>>;
type Change = fn(&mut Writer) -> Result<()>;

/// Rows that do not compress.
fn rows(range: Range<usize>) -> Array2<u64> {
    let noise =
        |cell: usize| (cell as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29).wrapping_mul(0x2545_F491);
    Array2::from_shape_fn((range.len(), COLS), |(row, col)| noise((range.start + row) * COLS + col))
}

fn growing() -> WriteOptions {
    WriteOptions::default().chunks(&[CHUNK_ROWS as u64, COLS as u64]).max_shape(&[None, Some(COLS as u64)]).threads(1)
}

fn prepare() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file.h5");
    let mut writer = Writer::create(&path).unwrap();
    writer.write("/plain", &rows(0..13), &growing()).unwrap();
    writer.write("/g/gzip", &rows(0..13), &growing().gzip(1)).unwrap();
    writer.write("/g/whole", &rows(0..24), &WriteOptions::default()).unwrap();
    writer.attribute("/g", "step", 1u64).unwrap();
    writer.commit_without_sync().unwrap();
    (folder, path)
}

fn commit(path: &Path, change: impl FnOnce(&mut Writer) -> Result<()>) {
    let mut writer = Writer::append(path).unwrap();
    change(&mut writer).and_then(|()| writer.commit_without_sync()).unwrap();
}

/// Reads a dataset at once without the chunk cache, or else in parts, which fill that cache.
fn values(file: &File, path: &str, uses_cache: bool) -> Option<Vec<u64>> {
    let matrix = file.matrix(path).unwrap();
    let parts = if uses_cache {
        let part = |row| matrix.slice(row..matrix.rows().min(row + 3), ..)?.read::<u64>();
        (0..matrix.rows()).step_by(3).map(part).collect()
    } else {
        matrix.with_options(ReadOptions::default().bypassing_cache()).read::<u64>().map(|all| vec![all])
    };
    match parts {
        Err(error) if error.kind() == ErrorKind::Stale && error.to_string().contains("refresh") => None,
        parts => Some(parts.unwrap().into_iter().flatten().collect()),
    }
}

fn content(file: &File, uses_cache: bool) -> Content {
    let mut content = Content::new();
    for entry in file.root().walk() {
        let Found::Object(object) = entry.found else { panic!("{entry:?}") };
        for (name, attribute) in object.attributes().unwrap() {
            let values = attribute.unwrap().read::<u64, IxDyn>().unwrap().into_iter().collect();
            content.insert(format!("{}@{name}", entry.path), Some(values));
        }
        if object.kind() == ObjectKind::Dataset {
            content.insert(entry.path.clone(), values(file, &entry.path, uses_cache));
        }
    }
    content
}

fn content_of(path: &Path) -> Content {
    content(&File::open(path).unwrap(), false)
}

/// Only the datasets that `may_be_stale` may differ from `state`, and only by being stale.
#[track_caller]
fn assert_shows(found: &Content, state: &Content, may_be_stale: &[&str]) {
    assert!(found.keys().eq(state.keys()), "{:?} in place of {:?}", found.keys(), state.keys());
    for (name, values) in found {
        let is_right = values == &state[name] || values.is_none() && may_be_stale.contains(&name.as_str());
        assert!(is_right, "{name} is {}", if values.is_some() { "wrong" } else { "stale" });
    }
}

/// A local file as a caller's source, which only the calling thread may read.
struct Supplied {
    file: fs::File,
    caller: thread::ThreadId,
    delay: Duration,
    sizes: Arc<AtomicUsize>,
}

impl Supplied {
    fn new(path: &Path) -> Self {
        let (file, caller) = (fs::File::open(path).unwrap(), thread::current().id());
        Self { file, caller, delay: Duration::ZERO, sizes: Arc::default() }
    }
}

impl Source for Supplied {
    fn size(&self) -> io::Result<Option<u64>> {
        self.sizes.fetch_add(1, Relaxed);
        thread::sleep(self.delay);
        Ok(Some(self.file.metadata()?.len()))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        assert_eq!(thread::current().id(), self.caller);
        read_exact_at(&self.file, offset, buffer)
    }
}

/// A file that was opened in the course of a commit and not read, and what another showed at that moment.
struct Witness {
    file: File,
    saw: Content,
}

/// Opens the file at each write of `change` that has at least `fewest_bytes`, and reads it then, at the next write, and
/// after the commit and another one. The elements of the `lost` datasets are not kept.
fn observe(path: &Path, change: impl FnOnce(&mut Writer) -> Result<()>, lost: &'static [&str], fewest_bytes: usize) {
    let (old, witnesses) = (content_of(path), Arc::new(Mutex::new(Vec::<Witness>::new())));
    let (mut previous, early) = (None::<Witness>, File::open(path).unwrap());
    let (own_path, own_old, own_witnesses) = (path.to_owned(), old.clone(), Arc::clone(&witnesses));
    let look = move |bytes: usize| {
        if bytes < fewest_bytes {
            return;
        }
        let (mut witnesses, open) = (lock(&own_witnesses), || File::open(&own_path).unwrap());
        let uses_cache = witnesses.len().is_multiple_of(3);
        let in_memory = || File::from_bytes("bytes", fs::read(&own_path).unwrap()).unwrap();
        let saw = content(&if witnesses.len().is_multiple_of(2) { open() } else { in_memory() }, false);
        assert_shows(&content(&early, uses_cache), &own_old, lost);
        if let Some(previous) = previous.replace(Witness { file: open(), saw: saw.clone() }) {
            assert_shows(
                &content(&previous.file, uses_cache),
                &previous.saw,
                if previous.saw == own_old { lost } else { &[] },
            );
        }
        witnesses.push(Witness { file: open(), saw });
    };
    let mut writer = Writer::append_on(Arc::new(Observed(look.into())), path).unwrap();
    change(&mut writer).and_then(|()| writer.checkpoint_without_sync()).unwrap();
    drop(writer);
    let (new, witnesses) = (content_of(path), std::mem::take(&mut *lock(&witnesses)));
    assert!(old != new && new.values().all(Option::is_some));
    // Its bytes take the place of the scaffold.
    commit(path, |writer| writer.write("/g/later", &rows(0..2), &WriteOptions::default().replace()));

    let switch = witnesses.iter().take_while(|witness| witness.saw == old).count();
    assert!(0 < switch && switch < witnesses.len());
    for (number, Witness { file, saw }) in witnesses.iter().enumerate() {
        assert_shows(saw, if number < switch { &old } else { &new }, &[]);
        assert_shows(&content(file, number % 3 == 1), saw, if number < switch { lost } else { &[] });
    }
}

#[test]
fn a_file_that_is_opened_at_any_write_of_a_commit_shows_all_of_it_or_none() {
    let changes: [(Change, &[&str]); 8] = [
        (|writer| writer.extend("/plain")?.append(&rows(13..15)), &[]),
        (|writer| ["/plain", "/g/gzip"].iter().try_for_each(|path| writer.extend(path)?.append(&rows(13..19))), &[]),
        (
            |writer| {
                ["/plain", "/g/gzip"].iter().try_for_each(|path| writer.update(path)?.write(&[7, 0], &rows(50..52)))
            },
            &[],
        ),
        (|writer| writer.update("/g/whole")?.write(&[3, 0], &rows(50..51)), &[]),
        (|writer| writer.update("/g/whole")?.write(&[1, 0], &rows(50..70)), &["/g/whole"]),
        (|writer| writer.delete("/g/gzip"), &[]),
        (|writer| writer.rename("/g/whole", "/moved"), &[]),
        (|writer| writer.delete_attribute("/g", "step").and_then(|()| writer.attribute("/plain", "step", 2u64)), &[]),
    ];
    for (change, lost) in changes {
        let (_folder, path) = prepare();
        observe(&path, change, lost, 0);
    }
}

#[test]
fn a_switch_of_several_pages_is_seen_whole() {
    let (_folder, path) = prepare();
    let mark = |step: u64| {
        move |writer: &mut Writer| {
            (0..160).try_for_each(|number| writer.attribute(&format!("/many/{number}"), "step", step))
        }
    };
    commit(&path, |writer| {
        (0..160).try_for_each(|number| writer.group(&format!("/many/{number}"))).and_then(|()| mark(1)(writer))
    });
    let replace = |writer: &mut Writer| {
        writer.set_replace(true);
        mark(2)(writer)
    };
    observe(&path, replace, &[], 2000);
}

/// Adds rows one by one, so that the last chunk moves again and again and its space is used by the next.
fn log_rows(path: &Path, range: Range<usize>) {
    let mut writer = Writer::append(path).unwrap();
    let mut log = writer.extend("/g/gzip").unwrap();
    for row in range {
        log.append(&rows(row..row + 1)).and_then(|()| writer.checkpoint_without_sync()).unwrap();
    }
}

/// Stores the chunk with this row again a few times, so that its first place is used again.
fn churn(path: &Path, row: u64) {
    for first in 50..54 {
        commit(path, |writer| writer.update("/g/gzip")?.write(&[row, 0], &rows(first..first + 1)));
    }
}

#[test]
fn chunks_that_gain_rows_are_followed_until_they_are_updated() {
    let (folder, path) = prepare();
    log_rows(&path, 13..19);
    let (old, bytes) = (content_of(&path), fs::read(&path).unwrap());
    let open = || [File::open(&path).unwrap(), File::from_source("source", Supplied::new(&path)).unwrap()];
    let (warm, cold, late) = (open(), open(), open());
    warm.iter().for_each(|file| assert_shows(&content(file, true), &old, &[]));
    let tail = warm[0].dataset("/g/gzip").unwrap().offsets_of(&[18 * COLS as u64]).unwrap()[0].unwrap() as usize;

    log_rows(&path, 19..60);
    assert_ne!(fs::read(&path).unwrap()[tail..][..8], bytes[tail..][..8], "the space is used again");
    for (file, uses_cache) in warm.iter().chain(&cold).flat_map(|file| [(file, false), (file, true)]) {
        assert_shows(&content(file, uses_cache), &old, &[]);
    }
    let mut copy = Writer::create(folder.path().join("copy.h5")).unwrap();
    copy.copy(&cold[0].group("/g").unwrap(), "/g").and_then(|()| copy.commit_without_sync()).unwrap();
    assert_eq!(content_of(&folder.path().join("copy.h5"))["/g/gzip"], old["/g/gzip"]);

    churn(&path, 17);
    for mut file in warm.into_iter().chain(late) {
        let found = content(&file, true);
        assert_shows(&found, &old, &["/g/gzip"]);
        assert_eq!(found["/g/gzip"], None);
        assert_eq!(file.matrix("/g/gzip").unwrap().slice(..16, ..).unwrap().read::<u64>().unwrap(), rows(0..16));
        file.refresh().unwrap();
        assert_shows(&content(&file, true), &content_of(&path), &[]);
    }
}

#[test]
fn a_refresh_leaves_clones_and_handles_as_they_are() {
    let (_folder, path) = prepare();
    let (old, mut file) = (content_of(&path), File::open(&path).unwrap());
    let (clone, matrix) = (file.clone(), file.matrix("/plain").unwrap());
    let mut in_memory = File::from_bytes("bytes", fs::read(&path).unwrap()).unwrap();
    commit(&path, |writer| writer.extend("/plain")?.append(&rows(13..30)));
    file.refresh().and_then(|()| in_memory.refresh()).unwrap();
    assert_eq!(file.matrix("/plain").unwrap().read::<u64>().unwrap(), rows(0..30));
    assert_eq!(matrix.read::<u64>().unwrap(), rows(0..13));
    assert!(content(&clone, false) == old && content(&in_memory, false) == old);
}

#[test]
fn a_refresh_finds_the_file_that_has_the_path_now() {
    let (_folder, path) = prepare();
    let (old, mut file) = (content_of(&path), File::open(&path).unwrap());
    // Not every file system of Windows frees the name of a deleted file while that is open.
    fs::rename(&path, path.with_extension("old")).unwrap();
    assert_eq!(file.refresh().unwrap_err().kind(), ErrorKind::FileNotFound);
    let mut writer = Writer::create(&path).unwrap();
    writer.write("/other", &rows(0..1), &WriteOptions::default()).and_then(|()| writer.commit_without_sync()).unwrap();
    assert_eq!(content(&file, false), old);
    file.refresh().unwrap();
    assert_eq!(Vec::from_iter(content(&file, false).into_keys()), ["/other"]);
}

#[test]
fn rows_that_are_written_and_given_up_do_not_hide_the_next_commit() {
    let (_folder, path) = prepare();
    let (old, before) = (content_of(&path), File::open(&path).unwrap());
    let mut writer = Writer::append(&path).unwrap();
    writer.write("/given up", &rows(0..100), &WriteOptions::default()).unwrap();
    let during = File::open(&path).unwrap();
    writer.abort();
    commit(&path, |writer| writer.update("/g/whole")?.write(&[3, 0], &rows(50..51)));
    assert!(content(&before, false) == old && content(&during, false) == old);
}

/// The file at each write of a large update.
fn interrupted_states(path: &Path) -> Vec<Vec<u8>> {
    let (states, own_path) = (Arc::new(Mutex::new(Vec::new())), path.to_owned());
    let own_states = Arc::clone(&states);
    let keep = move |_| lock(&own_states).push(fs::read(&own_path).unwrap());
    let mut writer = Writer::append_on(Arc::new(Observed(keep.into())), path).unwrap();
    writer.update("/g/whole").unwrap().write(&[1, 0], &rows(50..70)).unwrap();
    writer.extend("/plain").unwrap().append(&rows(13..15)).and_then(|()| writer.commit_without_sync()).unwrap();
    std::mem::take(&mut *lock(&states))
}

#[test]
fn a_file_keeps_its_state_while_an_interrupted_commit_is_completed_or_taken_back() {
    let (_folder, path) = prepare();
    for state in interrupted_states(&path).into_iter().step_by(3) {
        fs::write(&path, state).unwrap();
        let (shown, mut file) = (content_of(&path), File::open(&path).unwrap());
        let disk = Arc::new(Observed(Mutex::new(|_| ())));
        drop(Writer::append_on(disk, &path).unwrap());
        let is_made = shown["/plain"].as_ref().unwrap().len() == 15 * COLS;
        assert_shows(&content(&file, false), &shown, if is_made { &[] } else { &["/g/whole"] });
        file.refresh().unwrap();
        assert_shows(&content(&file, false), &shown, &[]);
    }
}

/// Gives the journal and the undo record other addresses, under checksums that hold. `choose` decides on each.
fn forge(mut bytes: Vec<u8>, choose: &mut dyn FnMut(&mut u64)) -> Option<Vec<u8>> {
    let medium = Medium::memory(bytes.clone().into());
    let mut journal = Journal::read(&medium, &Superblock::read(&medium).unwrap()).unwrap()?;
    let mut record = UndoRecord::read(&medium, 0, journal.end).unwrap().unwrap();
    choose(&mut record.previous_end);
    record.old_bytes.iter_mut().for_each(|edit| choose(&mut edit.address));
    record.lost.iter_mut().flat_map(|range| [&mut range.start, &mut range.end]).for_each(&mut *choose);
    let address = journal.end - record.encode(0).unwrap().len() as u64;
    bytes.splice(address as usize..journal.end as usize, record.encode(address).unwrap());

    journal.transfers = vec![Transfer { length: 100, ..journal.transfers[0] }; 4];
    journal.transfers.iter_mut().flat_map(|it| [&mut it.from, &mut it.to, &mut it.length]).for_each(&mut *choose);
    journal.overwrites.iter_mut().for_each(|Overwrite { address, .. }| choose(address));
    choose(&mut journal.end);
    bytes.splice(journal.address as usize.., journal.encode().unwrap());
    Some(bytes)
}

#[test]
fn forged_journals_and_undo_records_give_values_or_errors() {
    let (_folder, path) = prepare();
    let (original, mut seed, mut outcomes) = (fs::read(&path).unwrap(), 1u64, [0; 2]);
    for state in interrupted_states(&path).iter().cycle().take(500) {
        let length = state.len() as u64;
        let mut choose = |value: &mut u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let others = [0, u64::MAX - 1, (seed >> 20) % length, value.wrapping_add(7), value.wrapping_sub(50)];
            *value = others.get((seed >> 58) as usize).copied().unwrap_or(*value);
        };
        let Some(forged) = forge(state.clone(), &mut choose) else { continue };
        fs::write(&path, &original).unwrap();
        let before = File::open(&path);
        fs::write(&path, forged).unwrap();
        for (file, name) in [(before, "/plain"), (File::open(&path), "/g/whole")] {
            outcomes[usize::from(file.and_then(|file| file.matrix(name)?.read::<u64>()).is_ok())] += 1;
        }
    }
    assert!(outcomes.iter().all(|&count| count > 0), "{outcomes:?}");
}

#[test]
fn a_source_that_is_slow_to_tell_its_size_is_not_asked_after_each_read() {
    let (_folder, path) = prepare();
    let source = Supplied { delay: Duration::from_millis(20), ..Supplied::new(&path) };
    let (sizes, start) = (Arc::clone(&source.sizes), Instant::now());
    let matrix = File::from_source("far", source).unwrap().matrix("/g/whole").unwrap();
    for row in 0..24 {
        assert_eq!(matrix.slice(row..=row, ..).unwrap().read::<u64>().unwrap(), rows(row as usize..row as usize + 1));
    }
    // An answer lasts 100 times as long as it took, so a busy machine may ask once more every two seconds.
    let renewals = start.elapsed().as_secs() as usize / 2;
    assert!(sizes.load(Relaxed) < 8 + renewals, "{sizes:?}");
}

/// `H5MATRIX_CHECKPOINTS` sets their number.
#[test]
fn readers_see_whole_checkpoints_of_a_writer_that_does_not_wait() {
    let checkpoints = std::env::var("H5MATRIX_CHECKPOINTS").map_or(200, |count| count.parse().unwrap());
    let (_folder, path) = prepare();
    let write = || -> Result<()> {
        let mut writer = Writer::append(&path)?;
        let mut logs = [writer.extend("/plain")?, writer.extend("/g/gzip")?];
        let whole = writer.update("/g/whole")?;
        for row in 13..13 + checkpoints {
            logs.iter_mut().try_for_each(|log| log.append(&rows(row..row + 1)))?;
            whole.write(&[0, 0], &Array2::from_elem((if row % 16 == 0 { 24 } else { 2 }, COLS), row as u64 + 1))?;
            writer.checkpoint_without_sync()?;
        }
        Ok(())
    };
    // Checks the end of the file's state, and gives its number of rows.
    let check = |file: &File| {
        let count = file.matrix("/plain").unwrap().rows();
        for log in ["/plain", "/g/gzip"] {
            let last = file.matrix(log).unwrap().slice(count - 10.., ..).unwrap().read::<u64>().unwrap();
            assert!(last == rows(count as usize - 10..count as usize), "{log} with {count} rows");
        }
        if let Some(whole) = values(file, "/g/whole", false).filter(|_| count > 13) {
            assert_eq!(Array1::from_iter(whole.into_iter().take(2 * COLS)), Array1::from_elem(2 * COLS, count));
        }
        count
    };
    thread::scope(|scope| {
        let (mut file, first) = (File::open(&path).unwrap(), File::open(&path).unwrap());
        let (writing, mut seen) = (scope.spawn(write), 13);
        while !writing.is_finished() {
            let before = file.clone();
            file.refresh().unwrap();
            assert_eq!((check(&before), check(&first)), (seen, 13));
            seen = Some(check(&file)).filter(|&now| now >= seen).expect("no rows are lost");
        }
        writing.join().unwrap().and_then(|()| file.refresh()).unwrap();
        assert_eq!(check(&file), 13 + checkpoints as u64);
    });
}
