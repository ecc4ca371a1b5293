//! Sparse writes, and sparse reads from dense and from sparse storage.

use h5matrix::engine::Order;
use h5matrix::ndarray::{Array1, Array2, Axis, Ix2, array, s};
use h5matrix::{CscArray, CsrArray, DenseOrCsr, ErrorKind, File, Matrix, ReadOptions, WriteOptions, Writer};
use serde_json::json;

use crate::engine::check_sink;
use crate::libhdf5::Libhdf5;
use crate::random::Random;
use crate::reading::{check_dense_reads, narrowed, non_zeros};
use crate::sources::Watched;

/// The canonical CSR arrays of a dense matrix.
fn compressed(values: &Array2<f64>) -> (Vec<usize>, Vec<u32>, Vec<f64>) {
    let (mut pointers, mut indices, mut entries) = (vec![0], Vec::new(), Vec::new());
    for row in values.rows() {
        for (index, &value) in (0..).zip(row).filter(|(_, value)| **value != 0.0) {
            indices.push(index);
            entries.push(value);
        }
        pointers.push(entries.len());
    }
    (pointers, indices, entries)
}

pub fn check_sparse_reads(matrix: &Matrix, expected: &Array2<f64>) {
    let csr = compressed(expected);
    assert!(matrix.read_csr().unwrap().into_parts() == csr, "CSR of {matrix:?}");
    let csc = compressed(&expected.t().to_owned());
    assert!(matrix.read_csc().unwrap().into_parts() == csc, "CSC of {matrix:?}");
    check_sink(matrix, Order::Rows, &csr);
    check_sink(matrix, Order::Columns, &csc);
    let blocks = matrix.csr_blocks::<f64>().flat_map(|block| block.unwrap().values.into_parts().2);
    assert!(blocks.eq(csr.2.iter().copied()), "CSR blocks of {matrix:?}");
    let is_csr_smaller =
        size_of::<usize>() * (expected.nrows() + 1) + 12 * (non_zeros(expected) as usize) < 8 * expected.len();
    match matrix.read_auto::<f64>().unwrap() {
        DenseOrCsr::Csr(found) => assert!(is_csr_smaller && found.into_parts() == csr, "{matrix:?}"),
        DenseOrCsr::Dense(found) => assert!(!is_csr_smaller && found == expected, "{matrix:?}"),
    }
}

#[test]
fn every_form_is_written_dense_or_sparse_and_read_back_in_parts() {
    let (mut random, mut libhdf5, mut cases) = (Random::new(1), Libhdf5::new(), Vec::new());
    let mut out = Writer::create(libhdf5.path("out.h5")).unwrap();
    for number in 0..60 {
        let shape = if number % 10 == 9 { [1100, 900] } else { [random.between(0, 70), random.between(0, 70)] };
        let (share, mut values) = (random.one_of(&[0.0, 0.01, 0.3, 1.0]), random.layout(&shape, 0.0));
        values.assign(&random.values(&shape).mapv(|value| if random.chance(share) { value } else { 0.0 }));
        let values = values.into_dimensionality::<Ix2>().unwrap();
        let (by_rows, by_cols) = (compressed(&values), compressed(&values.t().to_owned()));
        let (rows, cols, form) = (shape[0] as u64, shape[1] as u64, random.between(0, 2));
        let options = random.one_of(&[WriteOptions::default(), WriteOptions::default().gzip(1).chunks(&[300, 7])]);
        let (dense, sparse) = (format!("/dense{number}"), format!("/sparse{number}"));
        let (pointers, indices, entries) = if form == 2 { by_cols } else { by_rows };
        for (path, options) in [(&dense, options.clone()), (&sparse, options.sparse())] {
            let (pointers, indices, entries) = (pointers.clone(), indices.clone(), entries.clone());
            match form {
                0 => out.write(path, &values, &options),
                1 => out.write_csr(
                    path,
                    &CsrArray::from_parts(rows, cols, pointers, indices, entries).unwrap(),
                    &options,
                ),
                _ => out.write_csc(
                    path,
                    &CscArray::from_parts(rows, cols, pointers, indices, entries).unwrap(),
                    &options,
                ),
            }
            .unwrap();
        }
        libhdf5.add("out.h5", &dense, values.view(), json!({}));
        libhdf5.add("out.h5", &format!("{sparse}/data"), Array1::from(entries).view(), json!({}));
        libhdf5.add(
            "out.h5",
            &format!("{sparse}/indices"),
            Array1::from(indices).mapv(|index| index as i32).view(),
            json!({}),
        );
        libhdf5.add(
            "out.h5",
            &format!("{sparse}/indptr"),
            Array1::from(pointers).mapv(|pointer| pointer as i32).view(),
            json!({}),
        );
        cases.push((sparse, values));
    }
    out.commit().unwrap();
    libhdf5.judge();

    let file = File::open(libhdf5.path("out.h5")).unwrap();
    for (path, values) in cases {
        let whole = file.matrix(&path).unwrap().with_options(ReadOptions::default().threads(3));
        assert!(whole.is_sparse());
        for _ in 0..8 {
            let (matrix, expected) = narrowed(&mut random, whole.clone(), values.clone());
            check_sparse_reads(&matrix, &expected);
            check_dense_reads(&mut random, &matrix, &expected);
        }
    }
}

#[test]
fn many_bands_of_untidy_lines_read_as_scipy_sums_them() {
    let (mut random, libhdf5) = (Random::new(4), Libhdf5::written_by("untidy_sparse.py"));
    let (local, source) = (File::open(libhdf5.path("untidy.h5")).unwrap(), Watched::open(&libhdf5.path("untidy.h5")));
    let remote = File::from_source("untidy.h5", source.clone()).unwrap();
    let values = local.matrix("dense").unwrap().read::<f64>().unwrap();
    let open = |file: &File, path| file.matrix(path).unwrap().with_options(ReadOptions::default().threads(2));
    let shuffled = Vec::from_iter((0..700).map(|row| row * 263 % 700));
    let select = |matrix: &Matrix, rows: &[usize]| {
        let selected = matrix.select_rows(&Vec::from_iter(rows.iter().map(|&row| row as u64))).unwrap();
        (selected, values.select(Axis(0), rows))
    };
    let (whole, most, two) = (&Vec::from_iter(0..700), &shuffled[..650], &[699, 687]);
    let cases: [(_, _, &[usize]); 6] = [
        (&local, "csr-gzip", whole),
        (&local, "csc", whole),
        (&local, "csr", most),
        (&local, "csc-gzip", most),
        (&local, "csc", two),
        (&remote, "csc", most),
    ];
    for (file, path, rows) in cases {
        let (matrix, expected) = select(&open(file, path), rows);
        let (csr, csc) = (compressed(&expected), compressed(&expected.t().to_owned()));
        assert!(matrix.read_csr().unwrap().into_parts() == csr && matrix.read::<f64>().unwrap() == expected, "{path}");
        check_sink(&matrix, Order::Columns, &csc);
        let mut next = 0;
        for block in matrix.row_blocks::<f64>().height(random.between(1, 99) as u64).map(Result::unwrap) {
            assert!(block.values == expected.slice(s![next..next + block.values.nrows(), ..]), "{path}");
            next += block.values.nrows();
        }
        assert_eq!(next, rows.len());
    }

    // A pass in small blocks fetches the arrays once, in whichever direction and order it goes.
    let (csr, csc) = (open(&remote, "csr"), open(&remote, "csc"));
    let array_bytes = 240_000 * (size_of::<i64>() + size_of::<i16>());
    for matrix in [csr.transposed(), select(&csr, &shuffled).0, select(&csc, &shuffled).0, csc] {
        let before = source.bytes_read();
        let found: u64 = matrix.row_blocks::<f64>().height(3).map(|block| block.unwrap().non_zeros).sum();
        assert_eq!(found, non_zeros(&values));
        assert!(source.bytes_read() - before < array_bytes * 11 / 10, "{matrix:?}");
    }

    let wild = open(&local, "wild");
    for matrix in [wild.slice(5..6, ..).unwrap(), select(&wild, &[9, 3]).0, wild] {
        let errors = [
            matrix.read_csr::<f64>().err(),
            matrix.read_csc::<f64>().err(),
            matrix.read::<f64>().err(),
            matrix.row_blocks::<f64>().height(1).find_map(Result::err),
        ];
        for message in errors.map(|error| error.unwrap().to_string()) {
            assert!(
                message.ends_with("untidy.h5: /wild/indices: index 200000 is 700, outside the 700 rows"),
                "{message}"
            );
        }
    }
}

#[test]
fn a_few_columns_are_picked_from_billions() {
    let (libhdf5, last) = (Libhdf5::new(), u32::MAX - 1);
    let indices = vec![0, 1, 70_000, 70_001, last, 69_999, 70_000, last - 1];
    let wide = CsrArray::from_parts(2, u32::MAX.into(), vec![0, 5, 8], indices, Vec::from_iter(1..=8u8)).unwrap();
    let mut out = Writer::create(libhdf5.path("x.h5")).unwrap();
    out.write_csr("/X", &wide, &WriteOptions::default().sparse()).and_then(|()| out.commit_without_sync()).unwrap();
    let x = File::open(libhdf5.path("x.h5")).unwrap().matrix("/X").unwrap();
    let last = u64::from(last);
    check_sparse_reads(&x.select_cols(&[last, 70_000, 2, 0]).unwrap(), &array![[5., 3., 0., 1.], [0., 7., 0., 0.]]);
    check_sparse_reads(&x.select_cols(&[70_000, 1, 70_000]).unwrap(), &array![[3., 2., 3.], [7., 0., 7.]]);
}

#[test]
fn rows_of_stored_csr_cost_only_their_own_entries() {
    let libhdf5 = Libhdf5::new();
    let values = Random::new(2).values(&[4000, 1000]).into_dimensionality::<Ix2>().unwrap();
    let mut out = Writer::create(libhdf5.path("x.h5")).unwrap();
    out.write("/X", &values, &WriteOptions::default().sparse().fletcher32())
        .and_then(|()| out.commit_without_sync())
        .unwrap();
    let source = Watched::open(&libhdf5.path("x.h5"));
    let x = File::from_source("x.h5", source.clone()).unwrap().matrix("/X").unwrap();
    let batch = x.select_rows(&[3000, 7, 3000, 8]).unwrap().read_csr().unwrap();
    assert!(batch.into_parts() == compressed(&values.select(Axis(0), &[3000, 7, 3000, 8])));
    assert!(source.bytes_read() < source.length() / 20, "{} bytes", source.bytes_read());
}

#[test]
fn the_automatic_read_corrects_a_misleading_sample() {
    let libhdf5 = Libhdf5::new();
    let mut out = Writer::create(libhdf5.path("x.h5")).unwrap();
    // One sample is taken, from the middle rows.
    let band = Array2::from_shape_fn((400, 1024), |(row, _)| f64::from((200..232).contains(&row)));
    let cases = [("band", band.clone()), ("gap", 1.0 - band)];
    cases.iter().for_each(|(path, values)| out.write(path, values, &WriteOptions::default()).unwrap());
    out.commit_without_sync().unwrap();
    for (path, values) in cases {
        let matrix = File::open(libhdf5.path("x.h5")).unwrap().matrix(path).unwrap();
        assert_eq!(matrix.estimate_non_zeros().unwrap(), if path == "band" { 400 * 1024 } else { 0 });
        check_sparse_reads(&matrix, &values);
    }
}

#[test]
fn unwritten_chunks_cost_nothing() {
    let libhdf5 = Libhdf5::new();
    let mut out = Writer::create(libhdf5.path("huge.h5")).unwrap();
    let tiles = out.tiles::<f64>("/x", &[2_000_000, 2_000_000], &WriteOptions::default().chunks(&[20, 20])).unwrap();
    tiles.write(&[1_500_000, 700_000], &Array2::eye(20)).unwrap();
    out.commit_without_sync().unwrap();
    // With ten billion chunks, visiting each would not end.
    let csr = File::open(libhdf5.path("huge.h5")).unwrap().matrix("/x").unwrap().read_csr::<f64>().unwrap();
    assert_eq!((csr.non_zeros(), csr.get(1_500_019, 700_019)), (20, Some(1.0)));

    // Even a list of the chunks along one axis would take tens of gigabytes here.
    let mut out = Writer::create(libhdf5.path("wide.h5")).unwrap();
    let tiles = out.tiles::<f64>("/x", &[1000, 4_000_000_000], &WriteOptions::default().chunks(&[4, 4])).unwrap();
    tiles.write(&[8, 3_000_000_000], &Array2::eye(8)).unwrap();
    tiles.write(&[0, 12], &Array2::eye(4)).unwrap();
    out.commit_without_sync().unwrap();
    let file = File::open(libhdf5.path("wide.h5")).unwrap();
    let x = file.matrix("/x").unwrap();
    let indices = |cols| x.slice(.., cols).unwrap().read_csr::<f64>().unwrap().into_parts().1;
    assert_eq!(indices(14..3_000_000_003), [0, 1, 2_999_999_986, 2_999_999_987, 2_999_999_988]);
    assert_eq!(indices(16..3_000_000_000), [0u32; 0]);
    let strided: Array1<u8> = file.dataset("/x").unwrap().read_slice(s![1, 1..3_000_000;3]).unwrap();
    assert_eq!((strided[4], strided.iter().filter(|&&value| value != 0).count()), (1, 1));
}

#[test]
fn wrapping_puts_arrays_in_order_and_refuses_broken_ones() {
    let wrapped = CsrArray::from_parts(
        2,
        4,
        vec![0, 5, 7],
        vec![3, 1, 3, 0, 2, 1, 1],
        vec![1.0, 2.0, 4.0, -0.0, f64::INFINITY, 5.0, -5.0],
    );
    assert_eq!(wrapped.unwrap().into_parts(), (vec![0, 3, 3], vec![1, 2, 3], vec![2.0, f64::INFINITY, 5.0]));
    let message =
        |pointers, indices| CsrArray::from_parts(2, 4, pointers, indices, vec![1u8, 255]).unwrap_err().to_string();
    assert_eq!(message(vec![0, 2], vec![0, 1]), "there are 2 pointers instead of 3");
    assert_eq!(message(vec![0, 3, 2], vec![0, 1]), "pointer 2 is less than the one before it");
    assert_eq!(message(vec![0, 1, 2], vec![0, 4]), "index 1 is not below 4");
    assert_eq!(message(vec![0, 1, 2], vec![0]), "there are 1 indices but 2 values");
    assert_eq!(
        CsrArray::from_parts(1, 1, vec![0, 2], vec![0, 0], vec![1u8, 255]).unwrap_err().kind(),
        ErrorKind::Conversion
    );
}

#[test]
fn a_checkpoint_never_falls_between_the_arrays_of_an_append() -> h5matrix::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("log.h5");
    let mut out = Writer::create(&path)?;
    let mut log = out.stream::<f64>("/X", None, &[3], &WriteOptions::default().sparse())?;
    let row = CsrArray::from_parts(1, 3, vec![0, 2], vec![0, 2], vec![1.0, 2.0])?;
    let logger = std::thread::spawn(move || (0..2000).try_for_each(|_| log.append_csr(&row)));
    let mut rows = 0;
    while rows < 2000 {
        let had_ended = logger.is_finished();
        out.checkpoint_without_sync()?;
        let file = File::open(&path)?;
        rows = file.matrix("/X")?.rows();
        assert_eq!(file.dataset("/X/data")?.shape(), [2 * rows]);
        assert!(rows == 2000 || !had_ended, "{:?}", logger.join());
    }
    out.commit()
}
