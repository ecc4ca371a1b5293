use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use ndarray::{Array2, aview1};

use super::*;
use crate::{File, Source, WriteOptions, Writer};

#[test]
fn windows_stay_within_their_bound_where_some_rows_are_much_fuller() {
    const MOST_BYTES: u64 = 1 << 20;
    let cell =
        |(row, col): (usize, usize)| if (2000..3000).contains(&row) || (row + col) % 9 == 0 { row + col } else { 0 };
    let (values, folder) = (Array2::from_shape_fn((6000, 200), |at| cell(at) as f32), tempfile::tempdir().unwrap());
    let (path, options) = (folder.path().join("x.h5"), WriteOptions::default().sparse());
    let mut out = Writer::create(&path).unwrap();
    out.write("rows", &values, &options).and_then(|()| out.write("cols", values.t(), &options)).unwrap();
    out.commit_without_sync().unwrap();
    let file = File::open(&path).unwrap();
    let (along, across) = (file.matrix("rows").unwrap(), file.matrix("cols").unwrap().transposed());
    let backwards = along.select_rows(&Vec::from_iter((0..6000).rev())).unwrap();
    for (matrix, is_backwards) in [(along.clone(), false), (across, false), (backwards, true)] {
        let (mut cursor, mut served) = (SparseCursor { most_bytes: Some(MOST_BYTES), ..SparseCursor::new() }, 0);
        for first in (0..6000).step_by(100).chain([4321, 77, 2500]) {
            let Some(lines) = cursor.rows::<f32>(&matrix, first..first + 100).unwrap() else { continue };
            for (line, row) in (first as usize..).take(100).enumerate() {
                let row = values.row(if is_backwards { 5999 - row } else { row });
                let (indices, entries): (Vec<u32>, Vec<f32>) =
                    (0..).zip(row).filter(|(_, value)| **value != 0.0).unzip();
                assert_eq!(lines.line(line), (&indices[..], &entries[..]));
            }
            let window = cursor.window.as_ref().unwrap().downcast_ref::<Window<f32>>().unwrap();
            let bytes = match &window.buckets {
                Some(buckets) => buckets.entries() * Sorter::<f32>::ENTRY_BYTES,
                None => window.ready.values.len() as u64 * 8,
            };
            assert!(bytes <= MOST_BYTES, "{bytes} bytes for rows {:?}", window.rows);
            served += 1;
        }
        assert!(served > 50, "{served} blocks of {matrix:?} came from windows");
    }
}

struct Counted(Vec<u8>, Arc<AtomicU64>);

impl Source for Counted {
    fn size(&self) -> io::Result<Option<u64>> {
        Ok(Some(self.0.len() as u64))
    }

    fn read_exact_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.1.fetch_add(buffer.len() as u64, Relaxed);
        io::Read::read_exact(&mut &self.0[offset as usize..], buffer)
    }
}

#[test]
fn a_pass_over_a_triangle_goes_back_only_to_the_rows_that_reach_its_window() {
    const BINS: u32 = 20_000;
    const FAR: u32 = 5000;
    // A band along the diagonal, and a few rows that have an entry in every window.
    let upper = |row: u32| {
        let far = (row + 20..BINS).step_by(100).filter(move |_| row.is_multiple_of(FAR));
        (row..BINS.min(row + 20)).chain(far)
    };
    let value = |row: u32, col: u32| (row.min(col) + 3 * row.max(col) + 1) as f32;
    let (mut pointers, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    let mut expected = vec![Vec::new(); BINS as usize];
    for row in 0..BINS {
        for col in upper(row) {
            indices.push(col);
            values.push(value(row, col));
            expected[row as usize].push(col);
            expected[col as usize].extend((col != row).then_some(row));
        }
        pointers.push(indices.len() as u64);
    }
    let (folder, options) = (tempfile::tempdir().unwrap(), WriteOptions::default());
    let path = folder.path().join("x.cool");
    let mut out = Writer::create(&path).unwrap();
    out.write("indexes/bin1_offset", aview1(&pointers), &options).unwrap();
    out.write("pixels/bin2_id", aview1(&indices), &options).unwrap();
    out.write("pixels/count", aview1(&values), &options).unwrap();
    out.commit_without_sync().unwrap();

    let (bytes, fetched) = (std::fs::read(&path).unwrap(), Arc::new(AtomicU64::new(0)));
    let size = bytes.len() as u64;
    let matrix = File::from_source("x.cool", Counted(bytes, fetched.clone())).unwrap().matrix("*").unwrap();
    assert_eq!(matrix.slice(15_000..15_100, 15_000..15_100).unwrap().read::<f32>().unwrap()[[9, 0]], 60_028.0);
    assert!(fetched.swap(0, Relaxed) < size / 8);

    let small = || SparseCursor { most_bytes: Some(128 << 10), ..SparseCursor::new() };
    let mut cursor = SparseCursor { halves: Some(Box::new([small(), small()])), ..SparseCursor::new() };
    let mut check = |matrix: &Matrix, first: u32, count: u32| {
        let lines = cursor.rows::<f32>(matrix, first.into()..(first + count).into()).unwrap().unwrap();
        for (line, row) in (first..first + count).enumerate() {
            let cols = &expected[row as usize];
            assert_eq!(lines.line(line), (&cols[..], &Vec::from_iter(cols.iter().map(|&col| value(row, col)))[..]));
        }
    };
    (0..BINS).step_by(100).for_each(|first| check(&matrix, first, 100));
    let passes = fetched.load(Relaxed) as f64 / size as f64;
    assert!(passes < 4.0, "{passes} passes");
    // This is too tall for a window, so it is read at once, in many bands.
    check(&matrix, 2500, BINS - 2500);
}
