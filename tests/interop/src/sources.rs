//! What a read fetches, and on which threads it runs.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::{Arc, Barrier, Mutex};
use std::thread::{self, ThreadId};
use std::{error::Error as _, fs, io};

use h5matrix::engine::{self, Destination, Order, Port};
use h5matrix::ndarray::{Array2, Axis, Ix2, s};
use h5matrix::{ElementType, ErrorKind, File, ReadOptions, Source, SourceProfile};
use serde_json::json;

use crate::libhdf5::Libhdf5;
use crate::random::Random;

/// A source that records its requests.
#[derive(Clone)]
pub struct Watched {
    bytes: Arc<Vec<u8>>,
    knows_size: bool,
    fails_from: u64,
    profile: SourceProfile,
    requests: Arc<Mutex<Vec<(ThreadId, usize)>>>,
}

impl Watched {
    pub fn open(path: &Path) -> Self {
        Self {
            bytes: fs::read(path).unwrap().into(),
            knows_size: true,
            fails_from: u64::MAX,
            profile: SourceProfile::default(),
            requests: Arc::default(),
        }
    }

    pub fn length(&self) -> usize {
        self.bytes.len()
    }

    pub fn with_profile(&self, profile: SourceProfile) -> Self {
        Self { profile, ..self.clone() }
    }

    pub fn threads(&self) -> HashSet<ThreadId> {
        self.requests.lock().unwrap().iter().map(|request| request.0).collect()
    }

    pub fn bytes_read(&self) -> usize {
        self.requests.lock().unwrap().iter().map(|request| request.1).sum()
    }
}

impl Source for Watched {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(self.knows_size.then_some(self.length() as u64))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        if offset + buffer.len() as u64 > self.fails_from {
            return Err(io::Error::other("the line is down"));
        }
        self.requests.lock().unwrap().push((thread::current().id(), buffer.len()));
        buffer.copy_from_slice(&self.bytes[offset as usize..][..buffer.len()]);
        Ok(())
    }

    fn profile(&self) -> SourceProfile {
        self.profile.clone()
    }
}

/// 2,048 chunks that hardly compress, and the same values stored contiguously.
fn noise() -> (Libhdf5, Array2<f64>) {
    let (mut libhdf5, mut random) = (Libhdf5::new(), Random::new(1));
    let values = Array2::from_shape_simple_fn((4096, 1024), || random.between(0, 1 << 24) as f64);
    for version in ["earliest", "latest"] {
        let storage = json!({"chunks": [64, 32], "compression": 1});
        libhdf5.add(version, "x", values.view(), json!({"libver": version, "storage": storage}));
    }
    libhdf5.add("plain", "x", values.view(), json!({}));
    libhdf5.write();
    (libhdf5, values)
}

#[test]
fn a_source_gets_few_requests_all_on_the_calling_thread() {
    let (libhdf5, values) = noise();
    for name in ["earliest", "latest", "plain"] {
        let source = Watched { knows_size: name != "latest", ..Watched::open(&libhdf5.path(name)) };
        assert!(File::from_source(name, source.clone()).unwrap().matrix("x").unwrap().read::<f64>().unwrap() == values);
        let requests = source.requests.lock().unwrap().clone();
        assert!(requests.len() <= 100, "{name}: {} requests", requests.len());
        assert!(requests.iter().all(|request| request.0 == thread::current().id()));

        let source = Watched::open(&libhdf5.path(name));
        let tile =
            File::from_source(name, source.clone()).unwrap().matrix("x").unwrap().slice(2000..2100, 500..600).unwrap();
        assert_eq!(tile.read::<f64>().unwrap(), values.slice(s![2000..2100, 500..600]));
        assert!(source.bytes_read() < source.length() / 10, "{name}: {} bytes", source.bytes_read());
    }

    let source = Watched::open(&libhdf5.path("latest"));
    let x = File::from_source("latest", source.clone()).unwrap().matrix("x").unwrap();
    let picked = [4000, 3, 4001, 3, 60, 4000];
    assert_eq!(
        x.select_rows(&picked.map(|row| row as u64)).unwrap().read::<f64>().unwrap(),
        values.select(Axis(0), &picked)
    );
    assert!(source.bytes_read() < 3 * source.length() / 64, "two rows of chunks were fetched more than once");

    let failing = Watched { fails_from: 20 << 20, ..Watched::open(&libhdf5.path("plain")) };
    let error = File::from_source("remote", failing).unwrap().matrix("x").unwrap().read::<f64>().unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (ErrorKind::Io, "remote: /x: the line is down".into()));
    assert!(error.source().unwrap().is::<io::Error>());
}

#[test]
fn each_setting_of_a_profile_changes_the_requests_and_not_the_values() {
    let (libhdf5, values) = noise();
    let watched = Watched::open(&libhdf5.path("earliest"));
    // Gives the lengths of the requests that opening makes, and of those for a column, and for one in other chunks.
    let requests = |profile: SourceProfile| {
        let source = Watched { profile, requests: Arc::default(), ..watched.clone() };
        let since_last = || Vec::from_iter(source.requests.lock().unwrap().drain(..).map(|request| request.1));
        let x = File::from_source("x", source.clone()).unwrap().matrix("x").unwrap();
        let read = |col: usize| {
            let column = x.slice(.., col as u64..=col as u64).unwrap();
            assert_eq!(column.read::<f64>().unwrap(), values.slice(s![.., col..=col]));
            since_last()
        };
        [since_last(), read(5), read(505)]
    };
    let usual = SourceProfile::default;
    let [opening, _, again] = requests(usual());
    assert_eq!((opening.iter().max(), again.len()), (Some(&65_536), 64));
    assert_eq!(requests(usual().page_bytes(100_000))[0].iter().max(), Some(&131_072));
    assert!(requests(usual().cache_bytes(0))[2].len() > 64);
    assert!(requests(usual().merge_gap_bytes(u64::MAX))[2].len() < 16);
    requests(SourceProfile::local().page_bytes(0).cache_bytes(u64::MAX).merge_gap_bytes(0));

    let source = Watched { profile: usual().any_thread(true), ..watched };
    let x = File::from_source("x", source.clone()).unwrap().matrix("x").unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let threads = || HashSet::<_>::from_iter(source.requests.lock().unwrap().drain(..).map(|request| request.0));
    // Which thread takes which chunk is left to chance.
    let is_shared = (0..100).any(|_| {
        threads();
        assert!(pool.install(|| x.read::<f64>()).unwrap() == values);
        threads().len() == 2
    });
    assert!(is_shared);
}

/// Lets no thread begin until the expected number has arrived.
struct Gathering(Barrier, Mutex<HashSet<Option<String>>>);

impl Destination for Gathering {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> h5matrix::Result<()>) -> h5matrix::Result<()> {
        self.1.lock().unwrap().insert(thread::current().name().map(Into::into));
        self.0.wait();
        work(&mut Discard)
    }
}

struct Discard;

impl Port for Discard {
    fn put(&mut self, _: u64, _: &[u8]) -> h5matrix::Result<()> {
        Ok(())
    }
}

#[test]
fn reads_use_every_thread_of_the_callers_pool_and_can_be_cancelled() {
    let (libhdf5, values) = noise();
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(3).thread_name(|index| format!("own {index}")).build().unwrap();
    for name in ["earliest", "plain"] {
        let mut root = h5matrix::h5::H5Fopen(libhdf5.path(name)).unwrap();
        let x = h5matrix::h5::H5Dopen(&mut root, "x").unwrap().matrix().clone();
        let gathering = Gathering(Barrier::new(3), Mutex::default());
        pool.install(|| engine::read_matrix(&x, ElementType::Float64, Order::Rows, &gathering)).unwrap();
        assert_eq!(gathering.1.into_inner().unwrap(), (0..3).map(|index| Some(format!("own {index}"))).collect());

        let (reports, caller) = (Arc::new(Mutex::new(Vec::new())), thread::current().id());
        let seen = Arc::clone(&reports);
        let watched = x.with_options(ReadOptions::default().progress(move |done, total| {
            assert_eq!((thread::current().id(), total), (caller, 4096 * 1024));
            seen.lock().unwrap().push(done);
            ControlFlow::Continue(())
        }));
        assert!(watched.read::<f64>().unwrap() == values);
        assert!(reports.lock().unwrap().is_sorted() && reports.lock().unwrap().last() == Some(&(4096 * 1024)));
        let cancelled = x.with_options(ReadOptions::default().progress(|_, _| ControlFlow::Break(())));
        assert_eq!(cancelled.read::<f64>().unwrap_err().kind(), ErrorKind::Cancelled);
    }

    let x = File::open(libhdf5.path("earliest")).unwrap().dataset("x").unwrap();
    thread::scope(|scope| {
        for top in (0..16).map(|thread| thread * 200) {
            let (x, values) = (&x, &values);
            scope.spawn(move || {
                assert!(
                    x.read_slice::<f64, Ix2>((top..top + 1000, 7..1007)).unwrap()
                        == values.slice(s![top..top + 1000, 7..1007])
                )
            });
        }
    });
}
