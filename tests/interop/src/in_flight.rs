//! A slow source gets many requests at once, and a read that ends early gives them up.
//!
//! No test measures time. A gate holds requests back until so many have come, which a read that waited for one before
//! it made the next would never achieve.

use std::ops::{ControlFlow, Range};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard};
use std::time::Duration;
use std::{error::Error as _, fs, io, thread};

use h5matrix::ndarray::Array2;
use h5matrix::{BatchOptions, Cancellation, ErrorKind, File, Matrix, ReadOptions, Source, SourceProfile, Writer};

use crate::libhdf5::Libhdf5;

/// Only a test that fails waits this long.
const PATIENCE: Duration = Duration::from_secs(120);

static BYTES: LazyLock<Vec<u8>> =
    LazyLock::new(|| fs::read(Libhdf5::written_by("far_inputs.py").path("far.h5")).unwrap());

#[derive(Default)]
struct State {
    requests: Vec<Range<u64>>,
    running: usize,
    most_running: usize,
    /// Requests wait until this many have been made.
    gate: usize,
    /// The request with this number fails.
    failing: Option<usize>,
    is_interrupted: bool,
    cancelled: usize,
    batches: usize,
    sizes: usize,
}

#[derive(Clone)]
struct Far {
    profile: SourceProfile,
    shared: Arc<(Mutex<State>, Condvar)>,
}

impl Far {
    fn open(profile: SourceProfile) -> (Self, File) {
        let source = Self { profile, shared: Arc::default() };
        (source.clone(), File::from_source("far", source).unwrap())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.0.lock().unwrap()
    }

    fn wait_until(&self, holds: impl Fn(&State) -> bool) {
        let (state, wait) = self.shared.1.wait_timeout_while(self.state(), PATIENCE, |state| !holds(state)).unwrap();
        let requests = state.requests.clone();
        drop(state);
        assert!(!wait.timed_out(), "stuck after the requests {requests:?}");
    }

    /// Starts to count anew, and holds requests back until there are so many.
    fn gate(&self, gate: usize) {
        let mut state = self.state();
        *state = State { gate, running: state.running, ..State::default() };
    }

    fn bytes(&self) -> u64 {
        self.state().requests.iter().map(|request| request.end - request.start).sum()
    }
}

impl Source for Far {
    fn size(&self) -> io::Result<Option<u64>> {
        self.state().sizes += 1;
        Ok(Some(BYTES.len() as u64))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        io::Read::read_exact(&mut &BYTES[offset as usize..], buffer)
    }

    fn read_ranges(&self, ranges: &mut [(u64, &mut [u8])]) -> io::Result<()> {
        self.state().batches += 1;
        ranges.iter_mut().try_for_each(|(offset, buffer)| self.read_exact_at(*offset, buffer))
    }

    fn read_cancellable(&self, offset: u64, buffer: &mut [u8], cancellation: &Cancellation) -> io::Result<()> {
        assert_eq!(thread::current().name(), Some("h5matrix-fetch"));
        let mut state = self.state();
        let number = state.requests.len();
        state.requests.push(offset..offset + buffer.len() as u64);
        state.running += 1;
        state.most_running = state.most_running.max(state.running);
        let fails = state.failing == Some(number);
        drop(state);
        self.shared.1.notify_all();
        let shared = Arc::clone(&self.shared);
        cancellation.on_cancel(move || {
            let _state = shared.0.lock();
            shared.1.notify_all();
        });
        self.wait_until(|state| fails || state.requests.len() >= state.gate || cancellation.is_cancelled());
        let mut state = self.state();
        state.running -= 1;
        state.cancelled += usize::from(cancellation.sleep(Duration::ZERO).is_err());
        drop(state);
        self.shared.1.notify_all();
        if fails { Err(io::Error::other("the line is down")) } else { self.read_exact_at(offset, buffer) }
    }

    fn keep_waiting(&self) -> io::Result<()> {
        let state = self.state();
        if state.is_interrupted && state.running > 0 { Err(io::Error::other("interrupted")) } else { Ok(()) }
    }

    fn profile(&self) -> SourceProfile {
        self.profile.clone()
    }
}

fn near() -> File {
    File::from_bytes("near", &BYTES[..]).unwrap()
}

fn remote() -> SourceProfile {
    SourceProfile::remote().pinned(true)
}

fn cells(matrix: &Matrix) -> Array2<f32> {
    matrix.read().unwrap()
}

fn scattered(matrix: &Matrix, count: u64) -> Matrix {
    matrix.select_rows(&Vec::from_iter((0..count).map(|i| i * 2_654_435_761 % matrix.rows()))).unwrap()
}

#[test]
fn every_profile_gives_the_same_values() {
    let few = SourceProfile::default().requests_in_flight(1).merge_gap_bytes(0);
    let (near, far) = (near(), [remote(), few, SourceProfile::default().pinned(true)].map(|it| Far::open(it).1));
    for path in ["plain", "gzip", "one-chunk", "csr", "frame", "virtual"] {
        let parts = |file: &File| {
            let x = file.matrix(path).unwrap();
            let (tile, row) = (x.slice(100..900, 3..11).unwrap(), x.slice(7..8, ..).unwrap());
            let top = x.slice(..x.rows().min(20_000), ..).unwrap();
            [scattered(&x, 50), tile.transposed(), top.select_cols(&[9, 2, 9]).unwrap(), row, top].map(|it| cells(&it))
        };
        let expected = parts(&near);
        assert!(far.iter().all(|far| parts(far) == expected), "{path}");
    }
    // Picked columns take several bands.
    let csr = |file: &File| file.matrix("csr").unwrap().slice(.., 1..3).unwrap().read_csr::<i16>().unwrap();
    let table = |file: &File| file.table("frame").unwrap().read().unwrap();
    let expected = (csr(&near), table(&near));
    assert!(far.iter().all(|far| (csr(far), table(far)) == expected));
}

#[test]
fn a_whole_read_fills_the_window_and_fetches_each_byte_once() {
    for path in ["plain", "gzip", "one-chunk"] {
        let (source, file) = Far::open(remote().requests_in_flight(6));
        let (x, size) = (file.matrix(path).unwrap(), file.dataset(path).unwrap().stored_size().unwrap());
        assert_eq!(source.state().sizes, 1);
        source.gate(6);
        cells(&x);
        assert!((size..size + size / 50).contains(&source.bytes()), "{path}: {} of {size}", source.bytes());
        let state = source.state();
        assert_eq!((state.most_running, state.sizes, state.batches), (6, 0, 0), "{path}");
        assert!(state.requests.len() <= 32 && state.requests.iter().all(|it| it.end - it.start <= 1 << 20), "{path}");
    }
}

#[test]
fn arrays_columns_and_sources_are_requested_side_by_side() {
    type Read = fn(&File) -> Box<dyn Fn()>;
    fn reading(x: Matrix) -> Box<dyn Fn()> {
        Box::new(move || drop(cells(&x)))
    }
    let reads: [(usize, Read); 4] = [
        (20, |file| reading(scattered(&file.matrix("csr").unwrap(), 10))),
        (24, |file| reading(file.matrix("frame").unwrap().slice(10..400, ..).unwrap())),
        (16, |file| reading(file.matrix("virtual").unwrap())),
        (25, |file| {
            let table = file.table("frame").unwrap().slice(10..400).unwrap();
            Box::new(move || drop(table.read().unwrap()))
        }),
    ];
    for (requests, read) in reads {
        for in_flight in [64, 0] {
            let (source, file) = Far::open(remote().requests_in_flight(in_flight).merge_gap_bytes(0));
            let read = read(&file);
            // The first read leaves the metadata in the cache.
            read();
            source.gate(requests);
            read();
            let state = source.state();
            assert_eq!((state.requests.len(), state.batches), if in_flight > 0 { (requests, 0) } else { (0, 1) });
        }
    }
}

#[test]
fn the_bands_of_a_sparse_matrix_are_requested_together_and_a_few_rows_take_few_pointers() {
    let (source, file) = Far::open(remote().merge_gap_bytes(0));
    let x = file.matrix("csr").unwrap();
    for array in ["indptr", "indices", "data"] {
        file.dataset(&format!("csr/{array}")).unwrap().stored_size().unwrap();
    }
    source.gate(0);
    cells(&scattered(&x, 3));
    assert!(source.bytes() < 200_000, "{}", source.bytes());

    let expected = cells(&x);
    source.gate(0);
    cells(&x);
    let requests = source.state().requests.len();
    source.gate(requests);
    assert!(cells(&x) == expected);
    assert_eq!(source.bytes(), 2 * 2 * 2_400_000);
}

#[test]
fn a_pass_requests_rows_before_they_are_asked_for_and_each_once() {
    for (path, height) in [("plain", 512), ("gzip", 100), ("csr", 40_000)] {
        let (source, file) = Far::open(remote().merge_gap_bytes(0));
        let (x, expected) = (file.matrix(path).unwrap(), cells(&near().matrix(path).unwrap()));
        cells(&x);
        source.gate(0);
        cells(&x);
        let whole = source.bytes();
        source.gate(0);
        let mut next = 0;
        for block in x.row_blocks::<f32>().height(height) {
            let block = block.unwrap();
            assert!(block.values == expected.slice(h5matrix::ndarray::s![next..next + block.values.nrows(), ..]));
            next += block.values.nrows();
            // Half of the rows are enough for a lead that reaches the end.
            if 2 * next > expected.nrows() {
                source.wait_until(|state| state.requests.iter().map(|it| it.end - it.start).sum::<u64>() >= whole);
            }
        }
        assert!(source.bytes() <= whole + whole / 20, "{path}: {} of {whole}", source.bytes());
    }
}

#[test]
fn rows_one_by_one_share_requests() {
    let (source, file) = Far::open(remote());
    let (x, expected) = (file.matrix("plain").unwrap(), near().matrix("plain").unwrap());
    source.gate(0);
    for row in 100..164 {
        assert_eq!(cells(&x.slice(row..=row, ..).unwrap()), cells(&expected.slice(row..=row, ..).unwrap()));
    }
    assert!(source.state().requests.len() <= 4);
}

#[test]
fn shuffled_batches_are_read_ahead() {
    let (source, file) = Far::open(remote().merge_gap_bytes(0));
    let (x, options) = (file.matrix("plain").unwrap(), BatchOptions::default().batch_size(64).memory_bytes(4 << 20));
    let epoch = |x: &Matrix| Vec::from_iter(x.row_batches::<f32>(&options).map(|batch| batch.unwrap().values));
    assert!(epoch(&x) == epoch(&near().matrix("plain").unwrap()));

    source.gate(0);
    x.with_options(ReadOptions::default().threads(1)).row_batches::<f32>(&options).next().unwrap().unwrap();
    let first_window = source.state().requests.len();
    source.gate(0);
    let mut batches = x.row_batches::<f32>(&options);
    batches.next().unwrap().unwrap();
    source.wait_until(|state| state.requests.len() > first_window);
}

#[test]
fn a_copy_fills_the_window() {
    let (source, file) = Far::open(remote());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("copy.h5");
    let mut out = Writer::create(&path).unwrap();
    for (name, gate) in [("plain", 8), ("gzip", 8), ("texts", 0)] {
        source.gate(0);
        let dataset = file.dataset(name).unwrap();
        dataset.stored_size().unwrap();
        source.gate(gate);
        out.copy(&dataset, name).unwrap();
    }
    source.gate(0);
    out.copy(&file.group("frame").unwrap(), "first").unwrap();
    let (released, batched) = Far::open(SourceProfile::default());
    out.copy(&batched.group("frame").unwrap(), "second").unwrap();
    // With the metadata in the cache, one call fetches all columns.
    released.gate(0);
    out.copy(&batched.group("frame").unwrap(), "frame").unwrap();
    assert_eq!(released.state().batches, 1);
    out.commit().unwrap();
    let copy = File::open(&path).unwrap();
    for (name, original) in [("plain", "plain"), ("gzip", "gzip"), ("first", "frame"), ("frame", "frame")] {
        assert!(cells(&copy.matrix(name).unwrap()) == cells(&near().matrix(original).unwrap()));
    }
    let texts = |file: &File| file.dataset("texts").unwrap().read_strings().unwrap();
    assert_eq!(texts(&copy), texts(&near()));
}

#[test]
fn a_read_that_ends_early_returns_while_its_requests_are_stalled_and_cancels_them() {
    for path in ["plain", "gzip", "csr", "frame", "virtual"] {
        let (source, file) = Far::open(remote().requests_in_flight(4));
        let x = file.matrix(path).unwrap();
        let check_abandoned = || source.wait_until(|state| state.running == 0 && state.cancelled > 0);
        // The first read stalls in the metadata or the pointers, and the second in the data.
        source.gate(usize::MAX);
        let watching = source.clone();
        let options = ReadOptions::default().progress(move |_, _| match watching.state().running {
            0 => ControlFlow::Continue(()),
            _ => ControlFlow::Break(()),
        });
        assert_eq!(x.with_options(options).read::<f32>().unwrap_err().kind(), ErrorKind::Cancelled, "{path}");
        check_abandoned();

        source.gate(0);
        let expected = cells(&x);
        source.gate(usize::MAX);
        source.state().is_interrupted = true;
        assert!(x.read::<f32>().unwrap_err().to_string().ends_with("interrupted"), "{path}");
        check_abandoned();
        source.gate(0);
        assert!(cells(&x) == expected);
    }
}

#[test]
fn a_failed_request_fails_the_read_at_once_with_the_error_of_the_source() {
    let (source, file) = Far::open(remote());
    let x = file.matrix("plain").unwrap();
    source.gate(usize::MAX);
    source.state().failing = Some(5);
    let error = x.read::<f32>().unwrap_err();
    assert_eq!((error.kind(), error.to_string()), (ErrorKind::Io, "far: /plain: the line is down".into()));
    assert!(error.source().unwrap().is::<io::Error>());
    source.wait_until(|state| state.running == 0);
}
