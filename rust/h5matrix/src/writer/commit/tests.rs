//! Failures of calls to the disk, on any system. tests/test_crashes.py sweeps kills and losses of power.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{fs, io};

use ndarray::{Array1, Array2};

use crate::error::Result;
use crate::format::change::{Journal, Overwrite, Step};
use crate::object::{File, Found, ObjectKind};
use crate::pipeline::{Borrowed, Order};
use crate::storage::{Disk, SystemDisk};
use crate::writer::{Rows, WriteOptions, Writer};

/// Makes each call for real, except that it fails the one with this number and never waits.
struct FailingDisk {
    failing_call: Option<usize>,
    calls: AtomicUsize,
}

impl FailingDisk {
    fn new(failing_call: Option<usize>) -> Arc<Self> {
        Arc::new(Self { failing_call, calls: 0.into() })
    }

    fn calls(&self) -> usize {
        self.calls.load(Relaxed)
    }

    fn count(&self) -> io::Result<()> {
        let fails = self.failing_call == Some(self.calls.fetch_add(1, Relaxed));
        if fails { Err(io::Error::other("the disk failed")) } else { Ok(()) }
    }
}

impl Disk for FailingDisk {
    fn write(&self, file: &fs::File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.count().and_then(|()| SystemDisk.write(file, offset, bytes))
    }

    fn set_length(&self, file: &fs::File, length: u64) -> io::Result<()> {
        self.count().and_then(|()| SystemDisk.set_length(file, length))
    }

    fn copy(&self, from: &fs::File, to: &fs::File) -> io::Result<()> {
        self.count().and_then(|()| SystemDisk.copy(from, to))
    }

    fn sync_data(&self, _: &fs::File) -> io::Result<()> {
        self.count()
    }

    fn sync_all(&self, _: &fs::File) -> io::Result<()> {
        self.count()
    }

    fn rename(&self, temporary: &Path, destination: &Path, replaces: bool) -> io::Result<()> {
        self.count().and_then(|()| SystemDisk.rename(temporary, destination, replaces))
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        self.count()
    }
}

/// Each object's values by its path.
type Content = BTreeMap<String, Vec<f64>>;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Commit {
    NewFile,
    ReplacedFile,
    AdditionToRoot,
    AdditionToGroup,
    AdditionToTwoGroups,
}

impl Commit {
    const ALL: [Self; 5] =
        [Self::NewFile, Self::ReplacedFile, Self::AdditionToRoot, Self::AdditionToGroup, Self::AdditionToTwoGroups];

    /// Makes the file as it is before the commit.
    fn prepare(self, folder: &Path) -> PathBuf {
        let path = folder.join("file.h5");
        let _ = fs::remove_file(&path);
        if self != Self::NewFile {
            let mut writer = Writer::create(&path).unwrap();
            for name in ["/x", "/g/x", "/g/y"] {
                writer.write(name, &[1.0, 2.0], &WriteOptions::default()).unwrap();
            }
            writer.commit_without_sync().unwrap();
        }
        path
    }

    fn run(self, disk: &Arc<FailingDisk>, path: &Path) -> Result<()> {
        let (mut writer, groups) = match self {
            Self::NewFile | Self::ReplacedFile => (Writer::create_on(disk.clone(), path)?, &[""][..]),
            Self::AdditionToRoot => (Writer::append_on(disk.clone(), path)?, &[""][..]),
            Self::AdditionToGroup => (Writer::append_on(disk.clone(), path)?, &["/g"][..]),
            Self::AdditionToTwoGroups => (Writer::append_on(disk.clone(), path)?, &["", "/g"][..]),
        };
        let options = WriteOptions::default().replace().threads(1);
        for group in groups {
            writer.write(&format!("{group}/x"), &Array1::from_iter(1..2000), &options)?;
            writer.write(
                &format!("{group}/chunked"),
                &Array2::<f64>::eye(20),
                &options.clone().chunks(&[10, 20]).gzip(1),
            )?;
        }
        writer.commit()
    }
}

fn content(bytes: Option<Vec<u8>>) -> Result<Content> {
    let Some(bytes) = bytes else { return Ok(Content::new()) };
    let mut content = Content::new();
    for entry in File::from_bytes("state", bytes)?.root().walk() {
        let values = match entry.found {
            Found::Object(object) if object.kind() == ObjectKind::Dataset => {
                object.into_dataset()?.read::<f64, ndarray::IxDyn>()?.into_iter().collect()
            }
            Found::Unreadable(error) | Found::Unlistable(error) => return Err(error),
            _ => Vec::new(),
        };
        content.insert(entry.path, values);
    }
    Ok(content)
}

fn content_of(path: &Path) -> Content {
    content(fs::read(path).ok()).unwrap()
}

#[test]
fn a_call_that_fails_leaves_what_the_outcome_says() {
    let folder = tempfile::tempdir().unwrap();
    for commit in Commit::ALL {
        let path = commit.prepare(folder.path());
        let (old, healthy) = (content_of(&path), FailingDisk::new(None));
        commit.run(&healthy, &path).unwrap();
        let new = content_of(&path);
        for call in 0..healthy.calls() {
            commit.prepare(folder.path());
            let outcome = commit.run(&FailingDisk::new(Some(call)), &path);
            let is_made = outcome.as_ref().err().is_none_or(|error| error.to_string().contains("the change is made"));
            assert_eq!(&content_of(&path), if is_made { &new } else { &old }, "{commit:?}, call {call}: {outcome:?}");
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), usize::from(path.exists()));
        }
    }
}

#[test]
fn a_journal_that_would_leave_no_file_is_ignored() {
    let folder = tempfile::tempdir().unwrap();
    let path = Commit::ReplacedFile.prepare(folder.path());
    let (old, mut bytes) = (content_of(&path), fs::read(&path).unwrap());
    let made = Overwrite { address: 0, old: vec![0], versions: vec![(Step::Switch, vec![bytes[0]])] };
    let journal = Journal { address: bytes.len() as u64, end: 0, overwrites: vec![made], transfers: Vec::new() };
    bytes.extend(journal.encode().unwrap());
    fs::write(&path, bytes).unwrap();
    Writer::open(&path).unwrap().commit().unwrap();
    assert_eq!(content_of(&path), old);
}

/// A little more than one batch of a stream on two threads.
fn many_rows() -> (Array2<u64>, WriteOptions) {
    let rows = Array2::from_shape_fn((1100, 1024), |(row, col)| if col < 9 { (row + col) as u64 } else { 0 });
    (rows, WriteOptions::default().threads(2).chunks(&[64, 1024]).lz4())
}

#[test]
fn rows_that_are_compressed_in_the_background_keep_their_place_in_the_file() {
    let (folder, (rows, options)) = (tempfile::tempdir().unwrap(), many_rows());
    let mut writer = Writer::create(folder.path().join("file.h5")).unwrap();
    let mut streams = ["/a", "/b"].map(|path| writer.stream::<u64>(path, None, &[1024], &options).unwrap());
    streams.iter_mut().for_each(|stream| stream.append(&rows).unwrap());
    writer.write("/c", &[1u8], &WriteOptions::default()).unwrap();
    writer.commit_without_sync().unwrap();

    let file = File::open(folder.path().join("file.h5")).unwrap();
    let offset = |path: &str, row: u64| file.dataset(path).unwrap().offsets_of(&[row * 1024]).unwrap()[0].unwrap();
    let offsets = [("/a", 0), ("/a", 1087), ("/b", 0), ("/b", 1087), ("/c", 0), ("/a", 1088)];
    assert!(offsets.map(|(path, row)| offset(path, row)).is_sorted());
    assert!(file.matrix("/b").unwrap().read::<u64>().unwrap() == rows);
}

#[test]
fn a_failure_in_the_background_is_not_lost() {
    let (folder, (rows, options)) = (tempfile::tempdir().unwrap(), many_rows());
    let path = folder.path().join("file.h5");
    let start = || {
        let probe = FailingDisk::new(None);
        drop(Writer::create_on(probe.clone(), &path).unwrap());
        Writer::create_on(FailingDisk::new(Some(probe.calls() + 3)), &path).unwrap()
    };
    let mut writer = start();
    let appended = writer.stream::<u64>("/a", None, &[1024], &options).unwrap().append(&rows);
    assert!(writer.commit().is_err() && !path.exists(), "{appended:?}");

    // A matrix that fails is left out, and the writer goes on.
    let mut writer = start();
    let written = writer.write_rows::<u64>("/a", [1100, 1024], Order::Rows, &options, &mut |take| {
        Borrowed::with_view(rows.view(), |block| take(Rows::Dense(block)))
    });
    assert_eq!(written.unwrap_err().object(), Some("/a"));
    writer.commit_without_sync().unwrap();
    assert_eq!(content_of(&path).keys().filter(|path| *path == "/a").count(), 0);
}
