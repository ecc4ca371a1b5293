//! Programs that read a file piecemeal and out of order get libhdf5's values, and decode each chunk about once.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use h5matrix::ndarray::{Array2, Axis, IxDyn, s};
use h5matrix::{ErrorKind, File, Matrix, ReadOptions, Source, set_chunk_cache_bytes};
use serde_json::json;

use crate::libhdf5::Libhdf5;
use crate::random::{Random, wide};
use crate::reading::{as_matrix, check_dense_reads, for_seeded_datasets, narrowed};

struct Counting {
    content: Vec<u8>,
    fetched: Arc<AtomicUsize>,
}

impl Source for Counting {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.content.len() as u64))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.fetched.fetch_add(buffer.len(), Relaxed);
        io::Read::read_exact(&mut &self.content[offset as usize..], buffer)
    }
}

/// The size of the cache holds for the whole process, so all that depends on it is one test.
#[test]
fn the_cache_saves_decoding_and_changes_no_value() {
    for (seed, bytes) in [(11, 0), (12, 5000), (13, 128 << 20)] {
        set_chunk_cache_bytes(bytes);
        threads_share_a_dataset(seed);
    }

    let (mut libhdf5, values) = (Libhdf5::new(), Random::new(14).values(&[400, 500]));
    libhdf5.add("rows.h5", "/X", values.view(), json!({"storage": {"chunks": [40, 250], "compression": 1}}));
    libhdf5.write();
    let (content, fetched) = (fs::read(libhdf5.path("rows.h5")).unwrap(), Arc::default());
    let length = content.len();
    let file = File::from_source("rows.h5", Counting { content, fetched: Arc::clone(&fetched) }).unwrap();
    for row in 0..400 {
        assert_eq!(
            file.dataset("/X").unwrap().read_slice::<f64, IxDyn>(s![row, ..]).unwrap(),
            values.slice(s![row, ..]).into_dyn()
        );
    }
    assert!(fetched.load(Relaxed) < 3 * length, "{fetched:?} bytes were fetched of {length}");
}

/// Small rectangles that follow each other down or across a matrix: rows, columns, cells or tiles.
struct Pass(Vec<[Range<usize>; 2]>);

impl Pass {
    fn random(random: &mut Random, (rows, cols): (usize, usize)) -> Self {
        let (axis, extents) = (random.between(0, 1), [rows, cols]);
        let across = random.range(extents[1 - axis]);
        let across = across.start..across.end.min(across.start + random.one_of(&[1, 3000]));
        let step = random.between(extents[axis] / 40 + 1, extents[axis] / 12 + 1);
        let length = random.one_of(&[1, step.min(20)]);
        let rectangle = |start: usize| {
            let mut ranges = [across.clone(), across.clone()];
            ranges[axis] = start..extents[axis].min(start + length);
            ranges
        };
        Self((0..extents[axis]).step_by(step).map(rectangle).collect())
    }

    fn check(&self, matrix: &Matrix, cells: &Array2<f64>) {
        for [rows, cols] in self.0.iter().cloned() {
            let part = matrix.slice(rows.start as u64..rows.end as u64, cols.start as u64..cols.end as u64).unwrap();
            let expected = cells.slice(s![rows.clone(), cols.clone()]);
            assert!(part.read::<f64>().unwrap() == expected, "{rows:?}, {cols:?} of {matrix:?}");
        }
    }
}

fn threads_share_a_dataset(seed: u64) {
    for_seeded_datasets(seed, |random, dataset, values| {
        let slices = Vec::from_iter((0..6).map(|_| random.slice(values.shape())));
        let (matrix, cells) = (dataset.with_options(ReadOptions::default()).as_matrix().unwrap(), as_matrix(values));
        let pass = Pass::random(random, cells.dim());
        let read_all = || {
            pass.check(&matrix, &cells);
            for slice in slices.iter().filter(|_| dataset.chunk_shape().is_some()) {
                assert!(
                    dataset.read_slice::<f64, IxDyn>(slice.clone()).unwrap() == values.slice(slice),
                    "{slice:?} of {dataset:?}"
                );
            }
        };
        std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(read_all)));
    });
}

#[test]
fn a_chunk_that_another_program_overwrites_is_read_anew() {
    let mut libhdf5 = Libhdf5::new();
    for (name, value) in [("old.h5", 1.0), ("new.h5", 2.0)] {
        let storage = json!({"storage": {"chunks": [10, 10], "fletcher32": true}});
        libhdf5.add(name, "/X", Array2::from_elem((10, 10), value).view(), storage);
    }
    libhdf5.write();
    let dataset = File::open(libhdf5.path("old.h5")).unwrap().dataset("/X").unwrap();
    let cell = || dataset.read_slice::<f64, IxDyn>(s![3, 4]).unwrap().sum();
    assert_eq!([cell(), cell(), cell()], [1.0; 3]);
    let mut file = fs::File::options().write(true).open(libhdf5.path("old.h5")).unwrap();
    io::copy(&mut fs::File::open(libhdf5.path("new.h5")).unwrap(), &mut file).unwrap();
    file.set_modified(SystemTime::now() + Duration::from_secs(10)).unwrap();
    // Reads look for changes at most once in 20 microseconds, and overwriting so small a file can take less.
    std::thread::sleep(Duration::from_micros(20));
    assert_eq!(cell(), 2.0);
}

#[test]
fn names_and_attributes_are_found_in_any_order() {
    let libhdf5 = Libhdf5::written_by("piecemeal.py");
    let file = File::open(libhdf5.path("cells.h5ad")).unwrap();
    let rows = Vec::from_iter((0..7000u64).map(|index| index * 2_654_435_761 % 5000));
    let names = file.matrix("/X").unwrap().select_rows(&rows).unwrap().row_names().unwrap().unwrap();
    assert_eq!(names, Vec::from_iter(rows.iter().map(|row| format!("cell {row}").repeat(*row as usize % 9))));

    let x = file.dataset("/X").unwrap();
    for number in (0..300).rev() {
        assert_eq!(x.attribute(&format!("a{number}")).unwrap().read::<i64, IxDyn>().unwrap().sum(), number);
    }
    assert!(["", "a", "a300", "b"].iter().all(|name| x.find_attribute(name).unwrap().is_none()));
}

#[test]
fn reading_ahead_into_a_damaged_chunk_refuses_only_its_own_rows() {
    let (mut libhdf5, values) = (Libhdf5::new(), Random::new(15).values(&[80, 2000]));
    libhdf5.add("rows.h5", "/X", values.view(), json!({"storage": {"chunks": [10, 2000], "compression": 1}}));
    libhdf5.write();
    let (path, mut content) = (libhdf5.path("rows.h5"), fs::read(libhdf5.path("rows.h5")).unwrap());
    let offsets = h5matrix::internal::row_offsets(&File::open(&path).unwrap().matrix("/X").unwrap(), &[50]).unwrap();
    content[offsets[0].unwrap() as usize..][..100].fill(0xFF);
    fs::write(&path, content).unwrap();
    let x = File::open(&path).unwrap().matrix("/X").unwrap();
    for row in 0..80 {
        match x.slice(row..=row, ..).unwrap().read::<f64>() {
            Ok(read) => assert!(row / 10 != 5 && read.row(0) == values.slice(s![row as usize, ..]), "row {row}"),
            Err(error) => assert_eq!((row / 10, error.kind()), (5, ErrorKind::Corrupt), "{error}"),
        }
    }
}

/// Thousands of indices in any order, with repeats and with stretches of neighbours.
fn long_selection(random: &mut Random, extent: usize, count: usize) -> Vec<usize> {
    let mut indices = Vec::new();
    while indices.len() < count {
        let start = random.between(0, extent - 1);
        indices.extend((start..extent).take(random.one_of(&[1, 1, 1, 1, 1, 1, 2, 5])));
    }
    match random.between(0, 5) {
        0 => indices.sort_unstable(),
        1 => indices.sort_unstable_by(|a, b| b.cmp(a)),
        _ => {}
    }
    indices
}

fn check_long_selections(random: &mut Random, mut matrix: Matrix, mut cells: Array2<f64>) {
    for axis in random.one_of(&[&[0][..], &[1], &[0, 1], &[0, 0]]).iter().copied() {
        let count = random.one_of(&[70, 500, 20_000]).min(60_000 / cells.len_of(Axis(1 - axis))).max(1);
        let picked = long_selection(random, cells.len_of(Axis(axis)), count);
        matrix =
            if axis == 0 { matrix.select_rows(&wide(&picked)) } else { matrix.select_cols(&wide(&picked)) }.unwrap();
        cells = cells.select(Axis(axis), &picked);
    }
    let (matrix, cells) = if random.chance(0.3) { narrowed(random, matrix, cells) } else { (matrix, cells) };
    check_dense_reads(random, &matrix, &cells);
}

#[test]
fn long_selections_in_any_order_give_the_chosen_cells() {
    for_seeded_datasets(16, |random, dataset, values| {
        if !values.is_empty() && random.chance(0.6) {
            check_long_selections(random, dataset.as_matrix().unwrap(), as_matrix(values));
        }
    });
}

#[test]
fn chunks_of_one_column_or_row_are_read_in_either_order() {
    let (mut random, mut libhdf5) = (Random::new(17), Libhdf5::new());
    let values = random.values(&[5000, 45]);
    for (name, compression) in [("plain", None), ("gzip", Some(1))] {
        let storage = |chunks: [usize; 2]| json!({"storage": {"chunks": chunks, "compression": compression}});
        libhdf5.add("narrow.h5", &format!("/{name}_columns"), values.view(), storage([4500, 1]));
        libhdf5.add("narrow.h5", &format!("/{name}_rows"), values.t(), storage([1, 4500]));
    }
    libhdf5.write();
    let (file, cells) = (File::open(libhdf5.path("narrow.h5")).unwrap(), as_matrix(&values));
    for name in ["plain", "gzip"] {
        let [columns, rows] = ["columns", "rows"].map(|kind| file.matrix(&format!("/{name}_{kind}")).unwrap());
        check_dense_reads(&mut random, &columns, &cells);
        check_dense_reads(&mut random, &rows.transposed(), &cells);
    }
}

#[test]
fn interleaved_and_single_columns_of_frames_come_in_their_order() {
    let (libhdf5, mut random) = (Libhdf5::written_by("piecemeal.py"), Random::new(18));
    let file = File::open(libhdf5.path("frames.h5")).unwrap();
    for name in ["wide", "narrow", "columns"] {
        // One thread makes the bands small, so that there are several.
        let frame = file.matrix(name).unwrap().with_options(ReadOptions::default().threads(1));
        let cells = file.matrix(&format!("expected/{name}")).unwrap().read::<f64>().unwrap();
        assert!(frame.read::<f64>().unwrap() == cells && frame.transposed().read::<f64>().unwrap() == cells.t());
        assert!(frame.slice(7.., 1..).unwrap().read::<f64>().unwrap() == cells.slice(s![7.., 1..]));
        let reversed = frame.select_rows(&Vec::from_iter((0..frame.rows()).rev())).unwrap();
        assert!(reversed.read::<f64>().unwrap() == cells.slice(s![..;-1, ..]));
        (0..3).for_each(|_| check_long_selections(&mut random, frame.clone(), cells.clone()));
    }
    assert!(file.matrix("unwritten").unwrap().read_csc::<f64>().unwrap().values().is_empty());
}
