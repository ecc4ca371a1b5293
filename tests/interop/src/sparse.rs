//! Sparse reads, from dense and from sparse storage.

use h5matrix::ndarray::Array2;
use h5matrix::{CsrArray, DenseOrCsr, ErrorKind, File, Matrix, WriteOptions, Writer};

use crate::libhdf5::Libhdf5;
use crate::reading::non_zeros;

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
    assert!(matrix.read_csc().unwrap().into_parts() == compressed(&expected.t().to_owned()), "CSC of {matrix:?}");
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
fn unwritten_chunks_cost_nothing() {
    let libhdf5 = Libhdf5::new();
    let mut out = Writer::create(libhdf5.path("huge.h5")).unwrap();
    let tiles = out.tiles::<f64>("/x", &[2_000_000, 2_000_000], &WriteOptions::default().chunks(&[20, 20])).unwrap();
    tiles.write(&[1_500_000, 700_000], &Array2::eye(20)).unwrap();
    out.commit_without_sync().unwrap();
    // With ten billion chunks, visiting each would not end.
    let csr = File::open(libhdf5.path("huge.h5")).unwrap().matrix("/x").unwrap().read_csr::<f64>().unwrap();
    assert_eq!((csr.non_zeros(), csr.get(1_500_019, 700_019)), (20, Some(1.0)));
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
