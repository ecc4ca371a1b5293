//! How often a slow source is waited for while metadata is read, and how much of it is fetched.

use std::ops::Range;
use std::sync::{Arc, Barrier, LazyLock, Mutex};
use std::{fs, io, thread};

use h5matrix::{Attribute, Error, ErrorKind, File, Found, Group, ObjectKind, Source, SourceProfile, Writer};

use crate::libhdf5::Libhdf5;
use crate::random::Random;

const VERSIONS: [&str; 2] = ["earliest", "latest"];

/// The folder is removed at once, and the open files stay readable.
static FILES: LazyLock<Vec<(String, Arc<Mutex<fs::File>>)>> = LazyLock::new(|| {
    let libhdf5 = Libhdf5::written_by("scattered.py");
    let open = |entry: fs::DirEntry| {
        (entry.file_name().into_string().unwrap(), Arc::new(fs::File::open(entry.path()).unwrap().into()))
    };
    fs::read_dir(libhdf5.folder()).unwrap().map(|entry| open(entry.unwrap())).collect()
});

/// A source that records each batch of requests.
#[derive(Clone)]
struct Far {
    file: Arc<Mutex<fs::File>>,
    profile: SourceProfile,
    /// Requests that touch these bytes fail.
    broken: Arc<Mutex<Range<u64>>>,
    /// The bytes at these offsets are inverted.
    spoiled: Vec<u64>,
    batches: Arc<Mutex<Vec<Vec<Range<u64>>>>>,
    /// The next request waits while another thread opens this object of the file.
    awaited: Arc<Mutex<Option<(File, &'static str)>>>,
}

impl Far {
    fn new(name: &str, version: &str) -> Self {
        let file = FILES.iter().find(|file| file.0 == format!("{name}-{version}")).unwrap().1.clone();
        let (broken, spoiled, batches, awaited) = Default::default();
        Self { file, profile: SourceProfile::default(), broken, spoiled, batches, awaited }
    }

    fn with_profile(self, profile: SourceProfile) -> Self {
        Self { profile, ..self }
    }

    fn open(&self) -> File {
        File::from_source("far", self.clone()).unwrap()
    }

    /// The same file, read without any batches.
    fn near(&self) -> File {
        Self { batches: Arc::default(), ..self.clone() }.with_profile(SourceProfile::local()).open()
    }

    /// The round trips since the last call, with 64 requests in each, and the bytes.
    fn take_cost(&self) -> (usize, u64) {
        let batches = std::mem::take(&mut *self.batches.lock().unwrap());
        let bytes = batches.iter().flatten().map(|range| range.end - range.start).sum();
        (batches.iter().map(|batch| batch.len().div_ceil(64)).sum(), bytes)
    }

    #[track_caller]
    fn assert_cost(&self, what: &str, most_rounds: usize, most_megabytes: u64) {
        let (rounds, bytes) = self.take_cost();
        assert!(rounds <= most_rounds && bytes <= most_megabytes << 20, "{what}: {rounds} rounds, {bytes} bytes");
    }

    #[track_caller]
    fn assert_nothing_came_twice(&self) {
        let mut ranges = self.batches.lock().unwrap().concat();
        ranges.sort_by_key(|range| range.start);
        assert_eq!(ranges.windows(2).find(|pair| pair[0].end > pair[1].start), None);
    }
}

impl Source for Far {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.file.lock().unwrap().metadata()?.len()))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.read_ranges(&mut [(offset, buffer)])
    }

    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        let awaited = self.awaited.lock().unwrap().take();
        if let Some((file, path)) = awaited {
            thread::spawn(move || file.object(path).map(drop)).join().unwrap().unwrap();
        }
        let batch = Vec::from_iter(ranges.iter().map(|(offset, buffer)| *offset..offset + buffer.len() as u64));
        let broken = self.broken.lock().unwrap().clone();
        let is_broken = batch.iter().any(|range| range.start < broken.end && broken.start < range.end);
        self.batches.lock().unwrap().push(batch);
        if is_broken {
            return Err(io::Error::other("the line is down"));
        }
        let file = &mut *self.file.lock().unwrap();
        ranges.iter_mut().try_for_each(|(offset, buffer)| {
            io::Seek::seek(file, io::SeekFrom::Start(*offset)).and_then(|_| io::Read::read_exact(file, buffer))?;
            for place in self.spoiled.iter().filter_map(|at| at.checked_sub(*offset)) {
                buffer.get_mut(place as usize).into_iter().for_each(|byte| *byte ^= 0xFF);
            }
            Ok(())
        })
    }

    fn profile(&self) -> SourceProfile {
        self.profile.clone()
    }
}

/// Each path with the values of its attributes, or with its error.
fn walked(file: &File) -> Vec<String> {
    let describe = |found| match found {
        Found::Object(object) => {
            let values = |(_, each): (_, h5matrix::Result<Attribute>)| each?.read_values();
            format!("{:?}", object.attributes().map(|all| Vec::from_iter(all.into_iter().map(values))))
        }
        other => format!("{other:?}"),
    };
    file.root().walk().map(|entry| format!("{} {}", entry.path, describe(entry.found))).collect()
}

fn count_datasets(group: &Group) -> usize {
    let count = |name: &str| match group.object(name).unwrap() {
        object if object.kind() == ObjectKind::Group => count_datasets(&object.into_group().unwrap()),
        _ => 1,
    };
    group.links().unwrap().iter().map(|link| count(&link.name)).sum()
}

#[test]
fn objects_are_fetched_a_level_at_a_time_whoever_goes_through_them() {
    for version in VERSIONS {
        let far = Far::new("objects", version);
        let (file, expected) = (far.open(), walked(&far.near()));
        assert_eq!(far.take_cost(), (1, 64 << 10), "opening is one request");
        assert_eq!(walked(&file), expected);
        far.assert_nothing_came_twice();
        far.assert_cost("a walk", 20, 7);
        assert_eq!(count_datasets(&far.open().root()), 600);
        far.assert_cost("a caller's own loops", 20, 7);
        assert_eq!(far.open().matrices().len(), 600);
        far.assert_cost("the matrices", 20, 7);

        let root = far.open().root();
        root.object(&root.links().unwrap()[0].name).unwrap();
        far.assert_cost("one member", 4, 1);
        for profile in [SourceProfile::remote(), SourceProfile::remote().page_bytes(512).cache_bytes(100_000)] {
            assert_eq!(walked(&far.clone().with_profile(profile).open()), expected);
        }
    }
}

#[test]
fn a_large_group_is_listed_a_level_at_a_time() {
    for version in VERSIONS {
        let far = Far::new("wide", version);
        let links = |file: File| file.group("wide").unwrap().links().unwrap();
        assert_eq!(links(far.open()), links(far.near()));
        far.assert_nothing_came_twice();
        far.assert_cost(version, 11, 4);
    }
}

#[test]
fn each_chunk_index_is_searched_a_level_at_a_time() {
    for version in VERSIONS {
        for name in ["fixed", "extensible", "tree"] {
            let far = Far::new("chunks", version);
            let dataset = far.open().dataset(name).unwrap();
            far.take_cost();
            assert_eq!(dataset.stored_size().unwrap(), 16_384 * 512);
            far.assert_nothing_came_twice();
            far.assert_cost(&format!("{version} {name}"), 5, 10);

            let row = |file: File| file.matrix(name).unwrap().slice(9000..9001, ..).unwrap().read::<u8>().unwrap();
            assert_eq!(row(far.open()), row(far.near()));
            far.assert_cost(&format!("one chunk of {version} {name}"), 6, 1);
        }
    }
}

#[test]
fn the_heap_of_strings_is_fetched_in_batches_that_fit_in_the_cache() {
    let texts = Vec::from_iter((0..20_000).map(|number| format!("{number:0400}")));
    for (cache_bytes, most_rounds) in [(64 << 20, 5), (4 << 20, 12)] {
        let far = Far::new("strings", "earliest").with_profile(SourceProfile::default().cache_bytes(cache_bytes));
        assert!(far.open().dataset("texts").unwrap().read_strings().unwrap() == texts);
        far.assert_cost("strings", most_rounds, 9);

        let values = |file: File| Vec::from_iter(file.dataset("records").unwrap().values().map(Result::unwrap));
        assert!(values(far.open()) == values(far.near()));
        far.assert_cost("records", most_rounds + 8, 10);

        let folder = tempfile::tempdir().unwrap();
        let mut out = Writer::create(folder.path().join("copy.h5")).unwrap();
        out.copy(&far.open().object("records").unwrap(), "/records").unwrap();
        far.assert_cost("a copy", most_rounds + 8, 10);
    }
}

#[test]
fn the_columns_of_a_frame_are_opened_together() {
    for version in VERSIONS {
        let far = Far::new("frame", version);
        assert_eq!(far.open().matrix("frame").unwrap().rows(), 2);
        far.assert_nothing_came_twice();
        far.assert_cost(version, 8, 2);
    }
}

#[test]
fn a_fault_in_what_was_only_fetched_ahead_fails_nothing_else() {
    let far = Far::new("objects", "earliest");
    let address = far.near().object("/a3/b18/d318").unwrap().address();
    *far.broken.lock().unwrap() = address..address + 1;
    let group = far.open().group("/a3/b18").unwrap();
    let (mut opened, mut failed) = (0, Vec::new());
    for link in group.links().unwrap() {
        match group.object(&link.name) {
            Ok(_) => opened += 1,
            Err(error) => failed.push((link.name, error.kind())),
        }
    }
    assert_eq!((opened, failed), (19, vec![("d318".to_owned(), ErrorKind::Io)]));
    far.assert_cost("no batch is tried again and again", 24, 3);
}

#[test]
fn a_damaged_file_gives_the_same_entries_and_errors_as_without_batches() {
    let mut random = Random::new(1);
    for version in VERSIONS {
        // Any other source would be read again after each fault.
        let sound = Far::new("frame", version).with_profile(SourceProfile::default().pinned(true));
        let address = |entry: h5matrix::Entry| match entry.found {
            Found::Object(object) => object.address(),
            other => panic!("{other:?}"),
        };
        let headers = Vec::from_iter(sound.near().root().walk().skip(2).map(address));
        for _ in 0..6 {
            // A group's tree and heap follow its header.
            let mut place = |_| headers[random.between(0, 400)] + random.between(0, 800) as u64;
            let far = Far { spoiled: (0..100).map(&mut place).collect(), ..sound.clone() };
            let expected = walked(&far.near());
            assert!(expected.iter().any(|entry| entry.contains("Corrupt")));
            assert_eq!(walked(&far.open()), expected);
            assert!(far.take_cost().1 < 4 << 20);
        }
    }
}

#[test]
fn a_walk_ends_when_a_remote_source_fails() {
    let far = Far::new("objects", "earliest").with_profile(SourceProfile::remote());
    let mut walk = far.open().root().walk();
    assert_eq!(walk.by_ref().take(3).count(), 3);
    *far.broken.lock().unwrap() = 0..u64::MAX;
    let failures = Vec::from_iter(walk.map(|entry| !matches!(entry.found, Found::Object(_))));
    assert_eq!(failures.iter().position(|&has_failed| has_failed), Some(failures.len() - 1));
}

#[test]
fn threads_that_miss_the_same_page_share_a_request() {
    let far = Far::new("objects", "latest").with_profile(SourceProfile::remote());
    let (file, start) = (far.open(), Barrier::new(4));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                assert_eq!(count_datasets(&file.group("a1").unwrap()), 120);
            });
        }
    });
    far.assert_nothing_came_twice();
}

/// That happens where a source and its callers share a lock or a thread pool.
#[test]
fn a_source_on_the_calling_thread_may_wait_for_a_thread_that_misses_the_same_page() {
    let (far, path) = (Far::new("objects", "earliest"), "/a3/b18/d318");
    let file = far.open();
    *far.awaited.lock().unwrap() = Some((file.clone(), path));
    file.object(path).unwrap();
    assert!(far.awaited.lock().unwrap().is_none());
}

#[test]
fn a_failure_of_the_source_leaves_no_wrong_facts_about_a_netcdf_file() {
    let dimension = |file: &File| Ok::<_, Error>(file.variable("short")?.dimensions().remove(0).name);
    for version in VERSIONS {
        for name in ["time", "long", "other"] {
            let far = Far::new("netcdf", version);
            let (file, address) = (far.open(), far.near().object(name).unwrap().address());
            *far.broken.lock().unwrap() = address..address + 1;
            assert_eq!(file.matrix("short").unwrap_err().kind(), ErrorKind::Io, "{version} {name}");
            assert_eq!(dimension(&file).unwrap_err().kind(), ErrorKind::Io, "{version} {name}");
            *far.broken.lock().unwrap() = 0..0;
            assert_eq!(file.matrix("short").unwrap().rows(), 5);
            assert_eq!(dimension(&file).unwrap(), "time");
        }
    }
}
