//! Shuffled batches give every row once, with the values that h5py, anndata and pandas wrote.

use std::collections::HashSet;
use std::fs;
use std::ops::ControlFlow;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use h5matrix::ndarray::{Array2, Axis, s};
use h5matrix::{BatchOptions, ErrorKind, File, Matrix, ReadOptions, SourceProfile};

use crate::libhdf5::Libhdf5;
use crate::random::{Random, wide};
use crate::sources::Watched;

/// The files are kept in memory, since a static folder would never be removed.
struct Forms {
    values: Array2<f64>,
    file: File,
    frame: File,
    source: Watched,
}

static FORMS: LazyLock<Forms> = LazyLock::new(|| {
    let libhdf5 = Libhdf5::written_by("training.py");
    let bytes = |name| fs::read(libhdf5.path(name)).unwrap();
    let values = Vec::from_iter(bytes("values").as_chunks().0.iter().map(|cell| f64::from_le_bytes(*cell)));
    let [file, frame] = ["forms.h5", "frame.h5"].map(|name| File::from_bytes(name, bytes(name)).unwrap());
    let source = Watched::open(&libhdf5.path("forms.h5"));
    Forms { values: Array2::from_shape_vec((3000, 24), values).unwrap(), file, frame, source }
});

fn matrix(path: &str) -> Matrix {
    FORMS.file.matrix(path).unwrap()
}

fn order(x: &Matrix, options: &BatchOptions) -> Vec<u64> {
    x.row_batches::<f64>(options).flat_map(|batch| batch.unwrap().row_indices).collect()
}

fn check_epoch(x: &Matrix, expected: &Array2<f64>, size: usize, options: &BatchOptions) {
    let (options, mut seen) = (options.clone().batch_size(size as u64), Vec::new());
    let mut csr_batches = x.csr_batches::<i32>(&options);
    for dense in x.row_batches::<f32>(&options) {
        let (dense, csr) = (dense.unwrap(), csr_batches.next().unwrap().unwrap());
        let rows = Vec::from_iter(dense.row_indices.iter().map(|&row| row as usize));
        assert_eq!((rows.len(), &csr.row_indices), (size.min(expected.nrows() - seen.len()), &dense.row_indices));
        let wanted = expected.select(Axis(0), &rows);
        assert!(dense.values.mapv(f64::from) == wanted, "{x:?} {options:?}");
        let cell = |(row, col)| csr.values.get(row as u64, col as u64).unwrap().into();
        assert!(Array2::<f64>::from_shape_fn(wanted.dim(), cell) == wanted, "{x:?} {options:?}");
        assert_eq!(csr.values.values().len(), wanted.iter().filter(|&&cell| cell != 0.0).count());
        seen.extend(rows);
    }
    seen.sort_unstable();
    assert!(seen.into_iter().eq(0..expected.nrows()) && csr_batches.next().is_none(), "{x:?} {options:?}");
}

#[test]
fn every_row_comes_once_with_its_values_from_any_storage_and_any_part() {
    let (mut random, all) = (Random::new(1), &FORMS.values);
    let stored = ["plain", "halves", "records", "chunked", "tall", "cube", "csr", "csc"].map(matrix);
    for x in stored.into_iter().chain([matrix("columns").transposed(), FORMS.frame.matrix("X").unwrap()]) {
        let (top, left) = (random.between(1, 1500), random.between(1, 10));
        let rows = Vec::from_iter((0..500).map(|_| random.between(0, 2999)));
        let (every_third, cols) = (Vec::from_iter((0..3000).step_by(3)), [5, 2, 5, 23, 5]);
        let (picked, sliced) =
            (x.select_rows(&wide(&rows)).unwrap(), x.slice(top as u64..2000, left as u64..).unwrap());
        let parts = [
            (x.clone(), all.clone()),
            (sliced, all.slice(s![top..2000, left..]).to_owned()),
            (picked.select_cols(&wide(&cols)).unwrap(), all.select(Axis(0), &rows).select(Axis(1), &cols)),
            (x.select_rows(&wide(&every_third)).unwrap(), all.select(Axis(0), &every_third)),
            (picked.transposed(), all.select(Axis(0), &rows).reversed_axes()),
            (x.slice(7..7, ..).unwrap(), Array2::zeros((0, 24))),
            (x.slice(..50, 3..3).unwrap(), Array2::zeros((50, 0))),
        ];
        for (part, expected) in parts {
            let part = part.with_options(ReadOptions::default().threads(random.between(0, 3)));
            let options = BatchOptions::default().seed(5).memory_bytes(random.one_of(&[70_000, 200_000, u64::MAX]));
            check_epoch(&part, &expected, random.one_of(&[7, 64, 1100]), &options);
        }
    }
}

#[test]
fn the_order_follows_the_seed_but_not_the_threads_or_the_size_of_a_batch() {
    let options = BatchOptions::default().memory_bytes(100_000);
    let [dense, _] = ["chunked", "csr"].map(matrix).map(|x| {
        let first = order(&x, &options.clone().seed(1));
        for (threads, size) in [(1, 0), (2, 999), (5, u64::MAX)] {
            let limited = x.with_options(ReadOptions::default().threads(threads));
            assert!(order(&limited, &options.clone().seed(1).batch_size(size)) == first);
        }
        let other = order(&x, &options.clone().seed(2));
        assert!(first.iter().zip(&other).filter(|(a, b)| a == b).count() < 30);
        first
    });
    // BatchesTest expects the same from Java. Other numbers here would keep users from repeating their training runs.
    assert_eq!(dense[..5], [1022, 1830, 2737, 2203, 1025]);
}

#[test]
fn rows_that_are_sorted_by_label_give_mixed_batches() {
    for (path, memory_bytes) in
        [("plain", 15_000), ("chunked", 30_000), ("tall", 30_000), ("csr", 300_000), ("csc", 90_000)]
    {
        let options = BatchOptions::default().batch_size(100).memory_bytes(memory_bytes);
        for batch in matrix(path).row_batches::<u8>(&options) {
            let labels = HashSet::<u64>::from_iter(batch.unwrap().row_indices.iter().map(|row| row / 600));
            assert_eq!(labels.len(), 5, "{path}");
        }
    }
}

#[test]
fn a_source_is_read_on_the_calling_thread_once_for_each_chunk_and_past_the_cache() {
    let file =
        File::from_source("source", FORMS.source.with_profile(SourceProfile::local().any_thread(false))).unwrap();
    let passes = |path, memory_bytes| {
        let (x, before) = (file.matrix(path).unwrap(), FORMS.source.bytes_read());
        assert_eq!(order(&x, &BatchOptions::default().memory_bytes(memory_bytes)).len() as u64, x.rows());
        (FORMS.source.bytes_read() - before) as f64 / file.dataset(path).unwrap().stored_size().unwrap() as f64
    };
    // The smaller windows hold only two chunks.
    for noise in [160_000, 50_000].map(|memory_bytes| passes("noise", memory_bytes)) {
        assert!((1.0..1.2).contains(&noise), "{noise} passes");
    }
    // Each of at least four windows needs all chunks, and the cache would have served the later ones.
    let tall = passes("tall", 200_000);
    assert!(tall >= 4.0, "{tall} passes");
    assert_eq!(FORMS.source.threads(), HashSet::from([thread::current().id()]));
}

#[test]
fn large_integers_stay_exact() {
    let batch = matrix("large").row_batches::<i64>(&BatchOptions::default()).next().unwrap().unwrap();
    assert!(batch.values.iter().map(|value| (value - (1 << 62)) as u64).eq(batch.row_indices));
}

#[test]
fn progress_is_reported_on_the_calling_thread_and_can_cancel() {
    let (reports, caller) = (Arc::new(Mutex::new(Vec::new())), thread::current().id());
    let noted = Arc::clone(&reports);
    let x = matrix("chunked").with_options(ReadOptions::default().progress(move |done, total| {
        noted.lock().unwrap().push((done, total, thread::current().id()));
        if done > total / 2 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }));
    let batches = Vec::from_iter(x.row_batches::<f32>(&BatchOptions::default().batch_size(100).memory_bytes(50_000)));
    assert_eq!((batches.len(), batches[15].as_ref().unwrap_err().kind()), (16, ErrorKind::Cancelled));
    let reports = reports.lock().unwrap();
    assert!(reports.is_sorted_by_key(|report| report.0));
    assert!(reports.iter().all(|&(_, total, thread)| (total, thread) == (3000 * 24, caller)));
}

#[test]
fn an_error_names_its_cause_and_ends_the_epoch() {
    for (path, memory_bytes, kind, cause) in [
        ("damaged", 50_000, ErrorKind::Corrupt, "chunk 150"),
        ("noise", 1000, ErrorKind::TooLarge, "a row takes 804 bytes, but the memory bound"),
        ("csr", 0, ErrorKind::TooLarge, "memory bound"),
        ("vast", 1 << 20, ErrorKind::TooLarge, "max expansion"),
    ] {
        let mut batches = matrix(path).csr_batches::<f64>(&BatchOptions::default().memory_bytes(memory_bytes));
        let error = batches.find_map(Result::err).unwrap();
        assert!(error.kind() == kind && error.to_string().starts_with(&format!("forms.h5: /{path}: ")), "{error}");
        assert!(error.to_string().contains(cause) && batches.next().is_none(), "{error}");
    }
}
