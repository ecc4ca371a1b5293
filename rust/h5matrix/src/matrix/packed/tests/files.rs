//! Packing while reading.

use std::io;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use ndarray::{Axis, s};
use rand::seq::SliceRandom;

use super::*;
use crate::{ErrorKind, File, Matrix, ReadOptions, Source, WriteOptions, Writer};

pub(super) fn file_bytes(write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.h5");
    let mut out = Writer::create(&path).unwrap();
    write(&mut out);
    out.commit().unwrap();
    std::fs::read(path).unwrap()
}

fn stored(cells: &Array2<f64>, options: &WriteOptions) -> Vec<u8> {
    file_bytes(|out| out.write("/x", cells, options).unwrap())
}

pub(super) fn open(bytes: Vec<u8>) -> Matrix {
    File::from_bytes("x.h5", bytes).unwrap().matrix("/x").unwrap()
}

#[test]
fn any_part_of_any_layout_is_packed_exactly() {
    for seed in 0..40 {
        let rng = &mut seeded(seed);
        let mut cells = random_matrix(rng, 400, 50, false);
        cells.slice_mut(s![90..300, ..]).fill(0.0);
        let chunks = pick(rng, &[[7, 50], [400, 3], [33, 9], [400, 50]]);
        let layout =
            if seed % 4 == 0 { WriteOptions::default() } else { WriteOptions::default().chunks(&chunks).lz4() };
        let matrix = open(stored(&cells, &layout));
        let options = random_options(rng).scratch_bytes(pick(rng, &[900, 9000, 1 << 20]));
        let read = |part: Matrix| part.read_packed_with(&options).unwrap();

        assert_holds(&matrix.read_packed().unwrap(), cells.view());
        assert_holds(&read(matrix.slice(10..391, 4..).unwrap()), cells.slice(s![10..391, 4..]));
        assert_holds(&read(matrix.slice(5.., 1..).unwrap().transposed()), cells.slice(s![5.., 1..]).t());
        assert_holds(&read(matrix.slice(5..5, ..).unwrap()), cells.slice(s![5..5, ..]));
        let mut rows = Vec::from_iter((0..400).step_by(3));
        for _ in 0..2 {
            let selected = matrix.select_rows(&Vec::from_iter(rows.iter().map(|&row| row as u64))).unwrap();
            assert_holds(&read(selected), cells.select(Axis(0), &rows).view());
            rows.shuffle(rng);
        }
    }
}

#[test]
fn unwritten_chunks_are_zeros_whatever_was_read_before_them() {
    let mut cells = Array2::zeros((2000, 20));
    let matrix = open(file_bytes(|out| {
        let tiles = out.tiles::<f64>("/x", &[2000, 20], &WriteOptions::default().chunks(&[50, 10]).gzip(1)).unwrap();
        for (top, left, value) in [(300, 0, 2.5), (450, 10, -0.0), (1950, 10, 4.0)] {
            let mut tile = cells.slice_mut(s![top..top + 50, left..left + 10]);
            tile.fill(value);
            tiles.write(&[top as u64, left as u64], &tile).unwrap();
        }
    }));
    assert_holds(&matrix.read_packed_with(&PackOptions::default().scratch_bytes(16_000)).unwrap(), cells.view());
}

#[test]
fn a_vast_shape_is_packed_or_refused() {
    let vast = |shape: [u64; 2]| {
        let chunks = WriteOptions::default().chunks(&[1000, 1000]).gzip(1);
        open(file_bytes(|out| drop(out.tiles::<f64>("/x", &shape, &chunks).unwrap()))).read_packed()
    };
    let zeros = vast([200_000, 100_000]).unwrap();
    assert_eq!((zeros.non_zeros(), zeros.get(199_999, 99_999).unwrap()), (0, 0.0));
    let error = vast([1 << 30, 1 << 29]).unwrap_err();
    assert_eq!((error.kind(), error.object()), (ErrorKind::TooLarge, Some("/x")));
}

struct Counted(Vec<u8>, Arc<AtomicUsize>);

impl Source for Counted {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.0.len() as u64))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.1.fetch_add(buffer.len(), Relaxed);
        io::Read::read_exact(&mut &self.0[offset as usize..], buffer)
    }
}

#[test]
fn each_chunk_is_fetched_once() {
    let rng = &mut seeded(1);
    let cells = Array2::from_shape_simple_fn((1200, 1200), || rng.random());
    for chunks in [[70, 1200], [1200, 70], [300, 300]] {
        let bytes = stored(&cells, &WriteOptions::default().chunks(&chunks).lz4());
        let (size, fetched) = (bytes.len(), Arc::new(AtomicUsize::new(0)));
        let matrix = File::from_source("x.h5", Counted(bytes, fetched.clone())).unwrap().matrix("/x").unwrap();
        let part = matrix.slice(31.., 17..).unwrap();
        for part in [part.transposed(), part] {
            fetched.store(0, Relaxed);
            part.read_packed_with(&PackOptions::default().scratch_bytes(1 << 20)).unwrap();
            let share = fetched.load(Relaxed) as f64 / size as f64;
            assert!((0.95..1.05).contains(&share), "chunks of {chunks:?} were fetched {share} times");
        }
    }
}

#[test]
fn progress_rises_to_the_total_and_can_cancel() {
    let matrix = open(stored(&Array2::ones((1000, 30)), &WriteOptions::default().chunks(&[50, 30]).gzip(1)));
    let run = |last: u64| {
        let reports = Arc::new(Mutex::new(Vec::new()));
        let log = reports.clone();
        let reading = ReadOptions::default().progress(move |done, total| {
            log.lock().unwrap().push((done, total));
            if done > last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        let result = matrix.with_options(reading).read_packed_with(&PackOptions::default().scratch_bytes(24_000));
        (result, reports.lock().unwrap().clone())
    };
    let (result, reports) = run(u64::MAX);
    assert!(result.is_ok() && reports.len() >= 10 && reports.is_sorted(), "{reports:?}");
    assert_eq!(reports.last(), Some(&(30_000, 30_000)));

    let (result, reports) = run(10_000);
    assert_eq!(result.unwrap_err().to_string(), "x.h5: /x: the read was cancelled");
    assert!(reports.last().unwrap().0 <= 12_000);
}

#[test]
fn a_damaged_chunk_is_named() {
    let rng = &mut seeded(1);
    let cells = Array2::from_shape_simple_fn((1000, 30), || rng.random());
    let mut bytes = stored(&cells, &WriteOptions::default().chunks(&[100, 30]).fletcher32());
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    let error = open(bytes).read_packed().unwrap_err();
    assert!(error.kind() == ErrorKind::Corrupt && error.to_string().starts_with("x.h5: /x: chunk "), "{error}");
}
