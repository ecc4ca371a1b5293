//! A block or a slice is refused only for a fault of its own. The matrices are those of `tests/faulty_rows.py`.

use std::ops::Range;

use h5matrix::ndarray::{Array2, s};
use h5matrix::{ErrorKind, File, Matrix, Result, Value};

use crate::libhdf5::Libhdf5;
use crate::sources::Watched;

const NAN: &str = "the value NaN does not fit int32";

/// Each matrix, the rows that are refused, and what the error says.
const CASES: [(&str, Range<u64>, &str); 14] = [
    ("nan-contiguous", 25..26, NAN),
    ("nan-one-chunk", 25..26, NAN),
    ("nan-chunks", 25..26, NAN),
    ("nan-records", 25..26, NAN),
    ("nan-virtual", 25..26, NAN),
    ("nan-csr", 25..26, NAN),
    ("nan-csc", 25..26, NAN),
    ("damaged-chunk", 25..30, "/damaged-chunk: chunk 5 at byte"),
    ("damaged-csr", 25..26, "/damaged-csr/data: chunk 25 at byte"),
    ("damaged-csc", 25..30, "/damaged-csc/data: chunk 13 at byte"),
    ("damaged-pointers", 24..30, "/damaged-pointers/indptr: chunk 5 at byte"),
    ("wild-index", 25..26, "/wild-index/indices: index 76 is 3, outside the 3 columns"),
    ("wild-pointer", 24..26, "/wild-pointer/indptr: pointer 25 is -1, outside the 120 entries"),
    ("high-pointer", 24..28, "less than the 82 before it"),
];

fn sound() -> Array2<i32> {
    Array2::from_shape_fn((40, 3), |(row, col)| (1 + 3 * row + col) as i32)
}

fn faulty() -> (Libhdf5, File) {
    let libhdf5 = Libhdf5::written_by("faulty_rows.py");
    let file = File::open(libhdf5.path("faulty.h5")).unwrap();
    (libhdf5, file)
}

/// Reads in each form, and gives the cells.
fn read_in_every_way(matrix: &Matrix) -> [Result<Array2<i32>>; 3] {
    let shape = (matrix.rows() as usize, matrix.cols() as usize);
    let cells = |get: &dyn Fn(u64, u64) -> Option<i32>| {
        Array2::from_shape_fn(shape, |(row, col)| get(row as u64, col as u64).unwrap())
    };
    [
        matrix.read(),
        matrix.read_csr().map(|csr| cells(&|row, col| csr.get(row, col))),
        matrix.read_csc().map(|csc| cells(&|row, col| csc.get(row, col))),
    ]
}

#[test]
fn blocks_are_given_up_to_the_one_that_holds_the_fault() {
    let (_libhdf5, file) = faulty();
    for ((name, refused, reason), height) in CASES.iter().flat_map(|case| [1, 2, 3, 8].map(|height| (case, height))) {
        let mut blocks = Vec::from_iter(file.matrix(name).unwrap().row_blocks::<i32>().height(height));
        let error = blocks.pop().unwrap().unwrap_err().to_string();
        assert!(error.contains(reason), "{name}: {error}");
        assert_eq!(blocks.len() as u64, refused.start / height, "{name} in blocks of {height}");
        for block in blocks.into_iter().map(Result::unwrap) {
            let first = block.first_row as usize;
            assert_eq!(block.values, sound().slice(s![first..first + height as usize, ..]), "{name}");
            assert_eq!(block.non_zeros, 3 * height);
        }
    }
}

#[test]
fn a_slice_is_refused_only_for_its_own_cells() {
    let (_libhdf5, file) = faulty();
    for (name, refused, reason) in CASES {
        let matrix = file.matrix(name).unwrap();
        for row in 0..40 {
            for outcome in read_in_every_way(&matrix.slice(row..=row, ..).unwrap()) {
                match outcome {
                    Ok(values) => assert!(!refused.contains(&row) && values.row(0) == sound().row(row as usize)),
                    Err(error) => {
                        assert!(refused.contains(&row) && error.to_string().contains(reason), "row {row}: {error}");
                    }
                }
            }
        }
        let others = read_in_every_way(&matrix.select_cols(&[2, 0]).unwrap());
        if name.starts_with("nan") || name == "damaged-csc" {
            others.into_iter().for_each(|values| assert_eq!(values.unwrap(), sound().slice(s![.., ..;-2]), "{name}"));
        } else {
            others.into_iter().for_each(|values| assert_eq!(values.unwrap_err().kind(), ErrorKind::Corrupt, "{name}"));
        }
    }
}

#[test]
fn values_are_given_up_to_the_damaged_chunk() {
    let (_libhdf5, file) = faulty();
    let mut values = Vec::from_iter(file.dataset("damaged-chunk").unwrap().values());
    assert!(values.pop().unwrap().unwrap_err().reason().starts_with("chunk 5 at byte"));
    assert!(values.into_iter().map(Result::unwrap).eq((1..=75).map(|value| Value::Float(value.into()))));
}

#[test]
fn a_fault_does_not_cost_a_decoding_for_each_row_before_it() {
    let (libhdf5, file) = faulty();
    let source = Watched::open(&libhdf5.path("faulty.h5"));
    let long = File::from_source("faulty.h5", source.clone()).unwrap().matrix("long").unwrap();
    let before = source.bytes_read();
    assert_eq!(long.row_blocks::<i32>().height(1).take_while(Result::is_ok).count(), 19_999);
    let fetches = (source.bytes_read() - before) as u64 / file.dataset("long").unwrap().stored_size().unwrap();
    assert!(fetches < 1000, "the chunk was fetched {fetches} times");
}
