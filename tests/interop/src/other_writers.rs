//! Files that libhdf5 is writing while they are read. The writer is `tests/swmr_writer.py`.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use h5matrix::ndarray::Array2;
use h5matrix::{Dataset, ErrorKind, File, Source, Writer};

use crate::libhdf5::Libhdf5;
use crate::python::python;

struct SwmrWriter {
    process: Child,
    answers: BufReader<ChildStdout>,
    path: PathBuf,
    rows: usize,
    _folder: Libhdf5,
}

impl SwmrWriter {
    /// The file is complete and closed when this returns.
    fn start() -> Self {
        let folder = Libhdf5::new();
        let path = folder.path("live.h5");
        let mut process =
            python("swmr_writer.py").arg(&path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut writer = Self { process, answers, path, rows: 0, _folder: folder };
        writer.await_answer();
        writer
    }

    fn run(&mut self, command: &str) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{command}").unwrap();
        self.await_answer();
    }

    fn await_answer(&mut self) {
        let mut line = String::new();
        self.answers.read_line(&mut line).unwrap();
        self.rows = line.trim().parse().expect("the writer has failed");
    }

    fn kill(&mut self) {
        let _ = self.process.kill();
        self.process.wait().unwrap();
    }
}

impl Drop for SwmrWriter {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A growing file as a caller's source.
struct Growing {
    file: Mutex<fs::File>,
    knows_size: bool,
}

impl Growing {
    fn open(path: &Path, knows_size: bool) -> Self {
        Self { file: fs::File::open(path).unwrap().into(), knows_size }
    }
}

impl Source for Growing {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(self.knows_size.then_some(self.file.lock().unwrap().metadata()?.len()))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut file = self.file.lock().unwrap();
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(buffer))
    }
}

fn open_in_every_way(path: &Path) -> [File; 3] {
    let from_source = |name, knows_size| File::from_source(name, Growing::open(path, knows_size)).unwrap();
    [File::open(path).unwrap(), from_source("source", true), from_source("source without a size", false)]
}

fn names() -> Vec<String> {
    let indexes = ["extensible", "btree", "fixed", "single", "implicit"].into_iter();
    let kinds = indexes.flat_map(|index| ["plain", "gzip", "checked"].map(|filter| format!("{index}-{filter}")));
    kinds.flat_map(|kind| [0, 1].map(|copy| format!("{kind}-{copy}"))).collect()
}

fn grows(name: &str) -> bool {
    !name.starts_with("single") && !name.starts_with("implicit")
}

/// Checks every value, and gives the number of rows that are written. In a dataset that grows, all must be.
fn written_rows(dataset: &Dataset) -> usize {
    let values: Array2<i64> = dataset.read().unwrap();
    let right = values.iter().zip(1..).take_while(|(value, expected)| *value == expected).count();
    let is_whole = right == values.len();
    let is_partly_filled = !grows(&dataset.path()[1..]) && values.iter().skip(right).all(|&value| value == 0);
    assert!(is_whole || is_partly_filled, "{dataset:?}: cell {right} of {} is wrong", values.len());
    right / 4
}

#[test]
fn every_open_of_a_dataset_shows_all_that_was_flushed() {
    let mut writer = SwmrWriter::start();
    writer.run("open");
    let files = open_in_every_way(&writer.path);
    let mut held = Vec::new();
    for name in names().iter().cycle().take(90) {
        writer.run("append 1");
        for file in &files {
            assert!(file.is_marked_for_writing());
            assert_eq!(written_rows(&file.dataset(name).unwrap()), writer.rows, "{name} in {file:?}");
            held.extend(grows(name).then(|| (file.dataset(name).unwrap(), writer.rows)));
        }
    }
    writer.run("close");
    for (dataset, rows) in held {
        assert_eq!(written_rows(&dataset), rows, "{dataset:?} keeps its shape");
    }
    assert!(open_in_every_way(&writer.path).iter().all(|file| !file.is_marked_for_writing()));
}

#[test]
fn a_copy_has_all_that_was_flushed() {
    let mut writer = SwmrWriter::start();
    writer.run("open");
    let (file, copy) = (File::open(&writer.path).unwrap(), writer.path.with_file_name("copy.h5"));
    for name in ["extensible-gzip-0", "btree-plain-0", "fixed-checked-0"] {
        // This leaves the chunk index in the cache.
        assert_eq!(written_rows(&file.dataset(name).unwrap()), writer.rows);
        writer.run("append 2");
        let mut out = Writer::create(&copy).unwrap();
        out.copy(&file.root(), "/all").unwrap();
        out.commit_without_sync().unwrap();
        let copied = File::open(&copy).unwrap().dataset(&format!("/all/{name}")).unwrap();
        assert_eq!(written_rows(&copied), writer.rows, "{name}");
    }
}

#[test]
fn the_limits_of_a_copy_follow_the_growth_of_its_source() {
    let mut writer = SwmrWriter::start();
    writer.run("open");
    let (file, copy) = (File::open(&writer.path).unwrap(), writer.path.with_file_name("copy.h5"));
    writer.run("flood");
    let mut out = Writer::create(&copy).unwrap();
    out.copy(&file.object("padding/flood").unwrap(), "/x").unwrap();
    out.commit_without_sync().unwrap();
    let copied: Array2<u8> = File::open(&copy).unwrap().dataset("x").unwrap().read().unwrap();
    assert!(copied == Array2::<u8>::ones((64, 1 << 20)));
}

#[test]
fn a_file_that_was_opened_before_its_writer_gives_no_false_zeros() {
    for has_ended in [false, true] {
        let mut writer = SwmrWriter::start();
        let files = open_in_every_way(&writer.path);
        for file in &files {
            assert!(!file.is_marked_for_writing());
            // This caches the pages with the indexes of the neighbours, but not those with their headers.
            names().iter().step_by(2).for_each(|name| assert_eq!(written_rows(&file.dataset(name).unwrap()), 5));
        }
        writer.run("open");
        writer.run("append 3");
        if has_ended {
            writer.run("close");
        }
        for file in &files {
            let rows = Vec::from_iter(names().iter().rev().map(|name| written_rows(&file.dataset(name).unwrap())));
            assert!(rows.iter().all(|rows| [5, 20].contains(rows)) && rows.contains(&20), "{file:?}: {rows:?}");
            assert_eq!(file.is_marked_for_writing(), !has_ended, "{file:?}");
        }
    }
}

#[test]
fn a_refresh_shows_what_was_flushed_and_whether_the_writer_has_ended() {
    let mut writer = SwmrWriter::start();
    let mut files = open_in_every_way(&writer.path);
    for command in ["open", "append 2", "close"] {
        writer.run(command);
        for file in &mut files {
            file.refresh().unwrap();
            assert_eq!(file.is_marked_for_writing(), command != "close", "{file:?}");
            names().iter().for_each(|name| assert_eq!(written_rows(&file.dataset(name).unwrap()), writer.rows));
        }
    }
}

#[test]
fn commits_before_and_after_another_programs_changes_leave_an_open_file_readable() {
    let mut writer = SwmrWriter::start();
    let commit = |path: &Path, name: &str| {
        let mut out = Writer::append(path).unwrap();
        out.write(name, &[1.0], &Default::default()).and_then(|()| out.commit_without_sync()).unwrap();
    };
    let files = open_in_every_way(&writer.path);
    commit(&writer.path, "/padding/before");
    for file in &files[..2] {
        assert_eq!(written_rows(&file.dataset("btree-gzip-0").unwrap()), 5);
        assert_eq!(file.dataset("padding/before").unwrap_err().kind(), ErrorKind::NotFound);
    }
    ["open", "append 3", "close"].iter().for_each(|command| writer.run(command));
    commit(&writer.path, "/after");
    for mut file in files {
        assert!(names().iter().all(|name| [5, 20].contains(&written_rows(&file.dataset(name).unwrap()))));
        file.refresh().unwrap();
        assert!(["padding/before", "after"].iter().all(|name| file.dataset(name).is_ok()));
    }
}

#[test]
fn linked_files_keep_the_state_in_which_they_were_first_reached() {
    let folder = Libhdf5::written_by("linked_files.py");
    let sums = |file: &File| ["virtual", "link"].map(|name| file.matrix(name).unwrap().read::<f64>().unwrap().sum());
    let mut file = File::open(folder.path("view.h5")).unwrap();
    assert_eq!(sums(&file), [20.0; 2]);
    let mut out = Writer::append(folder.path("data.h5")).unwrap();
    out.update("x").unwrap().write(&[3, 0], &Array2::from_elem((2, 2), 2.0)).unwrap();
    out.extend("x").unwrap().append(&Array2::from_elem((1, 2), 5.0)).unwrap();
    out.commit_without_sync().unwrap();
    assert_eq!(sums(&file), [20.0; 2]);
    file.refresh().unwrap();
    assert_eq!(sums(&file), [24.0, 34.0]);
}

#[test]
fn readers_keep_up_with_a_writer_that_does_not_wait() {
    let mut writer = SwmrWriter::start();
    writer.run("open");
    let files = open_in_every_way(&writer.path);
    let names = Vec::from_iter(names().into_iter().filter(|name| grows(name)));
    thread::scope(|scope| {
        let writing = Arc::new(scope.spawn(|| writer.run("append 60")));
        for file in files.iter().chain(&files[..1]) {
            let (writing, names) = (Arc::clone(&writing), &names);
            scope.spawn(move || {
                let mut seen = vec![0; names.len()];
                loop {
                    let has_ended = writing.is_finished();
                    let now = Vec::from_iter(names.iter().map(|name| written_rows(&file.dataset(name).unwrap())));
                    assert!(now.iter().zip(&seen).all(|(now, before)| now >= before), "{now:?} after {seen:?}");
                    seen = now;
                    if has_ended {
                        break;
                    }
                }
                assert!(seen.iter().all(|&rows| rows == 305), "{seen:?}");
            });
        }
    });
}

/// Spoils the last byte of each request, the first `times` that it is made. Requests for a few bytes are spared: they
/// read the start of a structure, which is the same before and after a write.
struct Torn {
    source: Growing,
    times: Arc<AtomicUsize>,
    made: Arc<Mutex<HashMap<(u64, usize), usize>>>,
}

impl Source for Torn {
    fn size(&self) -> io::Result<Option<u64>> {
        self.source.size()
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.source.read_exact_at(offset, buffer)?;
        let mut made = self.made.lock().unwrap();
        let count = made.entry((offset, buffer.len())).or_default();
        *count += 1;
        if *count <= self.times.load(Relaxed) && buffer.len() > 16 {
            buffer[buffer.len() - 1] ^= 0xFF;
        }
        Ok(())
    }
}

#[test]
fn what_is_caught_half_written_is_read_again_but_not_for_ever() {
    let mut writer = SwmrWriter::start();
    writer.run("open");
    writer.run("append 30");
    writer.kill();
    let (times, made) = (Arc::new(AtomicUsize::new(4)), Arc::default());
    let source = Torn { source: Growing::open(&writer.path, true), times: Arc::clone(&times), made: Arc::clone(&made) };
    let file = File::from_source("torn", source).unwrap();
    assert!(file.is_marked_for_writing());
    // Only these chunks have a checksum at their end.
    for name in names().iter().filter(|name| name.contains("checked")) {
        assert_eq!(written_rows(&file.dataset(name).unwrap()), 155);
    }

    times.store(usize::MAX, Relaxed);
    for attempts in [100, 2] {
        made.lock().unwrap().clear();
        assert_eq!(file.dataset("btree-plain-0").unwrap_err().kind(), ErrorKind::Corrupt);
        assert_eq!(made.lock().unwrap().values().max(), Some(&attempts));
    }
}
