use ndarray::Array2;

use super::*;
use crate::{File, WriteOptions, Writer};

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
