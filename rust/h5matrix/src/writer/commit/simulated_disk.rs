//! A disk for tests. It makes each change for real, or fails a chosen one, and can tell afterwards every state in which
//! a loss of power could have left the destination.

use std::path::Path;
use std::sync::Mutex;
use std::{fs, io};

use same_file::Handle;
use tempfile::TempPath;

use crate::pipeline::parallel::lock;
use crate::storage::{Disk, SystemDisk};

/// A write reaches the disk in pages, each whole or not at all.
const PAGE: u64 = 4096;
/// With more changes than this since the last sync, only some of their subsets are tried.
const MOST_PERMUTED: usize = 6;

#[derive(Clone, Copy, PartialEq)]
enum Which {
    Original,
    Temporary,
}

#[derive(Clone)]
enum Change {
    Write(u64, Vec<u8>),
    SetLength(u64),
}

enum Event {
    Change(Which, Change),
    Sync(Which),
    Rename,
    SyncFolder,
}

pub(super) struct SimulatedDisk {
    /// The file that had the destination's name at the start, if there was one, and its content then.
    handle: Option<Handle>,
    original: Option<Vec<u8>>,
    /// The number of the call that fails, and the calls so far.
    failing_call: Option<usize>,
    calls: Mutex<usize>,
    events: Mutex<Vec<Event>>,
}

/// What a file holds for certain, and the changes that may or may not have reached the disk.
#[derive(Default)]
struct Image {
    synced: Vec<u8>,
    pending: Vec<Change>,
}

impl Image {
    fn with<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Vec<u8> {
        let mut content = self.synced.clone();
        for change in changes {
            match change {
                Change::SetLength(length) => content.resize(*length as usize, 0),
                Change::Write(offset, bytes) => {
                    content.resize(content.len().max(*offset as usize + bytes.len()), 0);
                    content[*offset as usize..][..bytes.len()].copy_from_slice(bytes);
                }
            }
        }
        content
    }

    /// Every subset of a few pending changes. Of many: each alone, all but each, and each prefix.
    fn states(&self) -> Vec<Vec<u8>> {
        let count = self.pending.len();
        let keeping =
            |keeps: &dyn Fn(usize) -> bool| self.with((0..count).filter(|&at| keeps(at)).map(|at| &self.pending[at]));
        if count <= MOST_PERMUTED {
            return (0..1 << count).map(|subset| keeping(&|at| subset >> at & 1 == 1)).collect();
        }
        let around = |one| [keeping(&|at| at == one), keeping(&|at| at != one), keeping(&|at| at < one)];
        (0..=count).flat_map(around).collect()
    }
}

impl SimulatedDisk {
    pub(super) fn new(destination: &Path, failing_call: Option<usize>) -> Self {
        let (original, calls, events) = (fs::read(destination).ok(), Mutex::default(), Mutex::default());
        Self { handle: Handle::from_path(destination).ok(), original, failing_call, calls, events }
    }

    pub(super) fn calls(&self) -> usize {
        *lock(&self.calls)
    }

    pub(super) fn has_renamed(&self) -> bool {
        lock(&self.events).iter().any(|event| matches!(event, Event::Rename))
    }

    /// For a loss of power after each event in turn, the contents that the destination could have. `None` is no file.
    pub(super) fn states_after_power_loss(&self) -> Vec<Vec<Option<Vec<u8>>>> {
        let mut images =
            [Image { synced: self.original.clone().unwrap_or_default(), pending: Vec::new() }, Image::default()];
        let (mut may_be_old, mut may_be_renamed) = (true, false);
        let after = |event: &Event| {
            match event {
                Event::Change(which, change) => images[*which as usize].pending.push(change.clone()),
                Event::Sync(which) => {
                    let image = &mut images[*which as usize];
                    *image = Image { synced: image.with(&image.pending), pending: Vec::new() };
                }
                Event::Rename => may_be_renamed = true,
                Event::SyncFolder => may_be_old = !may_be_renamed,
            }
            let mut states = Vec::new();
            if may_be_old {
                states.extend(images[0].states().into_iter().map(|state| self.original.is_some().then_some(state)));
            }
            if may_be_renamed {
                states.extend(images[1].states().into_iter().map(Some));
            }
            states
        };
        lock(&self.events).iter().map(after).collect()
    }

    fn which(&self, file: &fs::File) -> Which {
        let handle = Handle::from_file(file.try_clone().unwrap()).unwrap();
        if self.handle == Some(handle) { Which::Original } else { Which::Temporary }
    }

    fn run(&self, call: impl FnOnce() -> io::Result<()>, events: impl IntoIterator<Item = Event>) -> io::Result<()> {
        let mut calls = lock(&self.calls);
        *calls += 1;
        if self.failing_call == Some(*calls - 1) {
            return Err(io::Error::other("the disk failed"));
        }
        call().map(|()| lock(&self.events).extend(events))
    }
}

impl Disk for SimulatedDisk {
    fn write(&self, file: &fs::File, offset: u64, bytes: &[u8]) -> io::Result<()> {
        let (which, first_length) = (self.which(file), bytes.len().min((PAGE - offset % PAGE) as usize));
        let (first, rest) = bytes.split_at(first_length);
        let pages = [first].into_iter().chain(rest.chunks(PAGE as usize)).scan(offset, |next, page| {
            let at = std::mem::replace(next, *next + page.len() as u64);
            Some(Event::Change(which, Change::Write(at, page.to_vec())))
        });
        self.run(|| SystemDisk.write(file, offset, bytes), pages)
    }

    fn set_length(&self, file: &fs::File, length: u64) -> io::Result<()> {
        self.run(|| SystemDisk.set_length(file, length), [Event::Change(self.which(file), Change::SetLength(length))])
    }

    fn copy(&self, mut from: &fs::File, to: &fs::File) -> io::Result<()> {
        let mut content = Vec::new();
        io::Seek::rewind(&mut from)?;
        io::Read::read_to_end(&mut from, &mut content)?;
        self.run(|| SystemDisk.copy(from, to), [Event::Change(self.which(to), Change::Write(0, content))])
    }

    fn sync_data(&self, file: &fs::File) -> io::Result<()> {
        self.run(|| Ok(()), [Event::Sync(self.which(file))])
    }

    fn sync_all(&self, file: &fs::File) -> io::Result<()> {
        self.sync_data(file)
    }

    fn rename(&self, temporary: TempPath, destination: &Path, replaces: bool) -> io::Result<()> {
        self.run(|| SystemDisk.rename(temporary, destination, replaces), [Event::Rename])
    }

    fn sync_folder(&self, _: &Path) -> io::Result<()> {
        self.run(|| Ok(()), [Event::SyncFolder])
    }
}
