//! Packing from entries, and the bounds on the size.

use ndarray::{Axis, ShapeBuilder, s};
use rand::seq::SliceRandom;

use super::files::{file_bytes, open};
use super::products::{check, vector};
use super::*;
use crate::matrix::packed::strip::Direction;
use crate::{CscArray, CsrArray, Matrix, WriteOptions};

/// What `byte_size` may count beyond the arrays of a small matrix.
const HEADERS: u64 = 256;

/// The matrix as stored CSR and as stored CSC.
fn stored_both_ways(cells: &Array2<f64>) -> [Matrix; 2] {
    let (dense, sparse) = (WriteOptions::default(), WriteOptions::default().sparse());
    let matrix = open(file_bytes(|out| out.write("/x", cells, &dense).unwrap()));
    [
        open(file_bytes(|out| out.write_csr("/x", &matrix.read_csr::<f64>().unwrap(), &sparse).unwrap())),
        open(file_bytes(|out| out.write_csc("/x", &matrix.read_csc::<f64>().unwrap(), &sparse).unwrap())),
    ]
}

/// Values that nothing compresses, in about this share of the cells.
fn noise(rng: &mut SmallRng, shape: (usize, usize), density: f64) -> Array2<f64> {
    Array2::from_shape_simple_fn(shape, || if rng.random_bool(density) { rng.random_range(1.0..2.0) } else { 0.0 })
}

#[track_caller]
fn assert_small(packed: &PackedArray) {
    let csr = 12 * packed.non_zeros() + 4 * (packed.rows() + 1);
    let bound = csr.min(8 * packed.rows() * packed.cols());
    assert!(packed.byte_size() <= bound + bound / 5000 + HEADERS, "{packed:?} exceeds {bound} bytes");
}

#[test]
fn stored_entries_keep_their_bits_in_every_layout() {
    let mut seen = Vec::new();
    for seed in 0..60 {
        let rng = &mut seeded(seed);
        let (rows, cols) = pick(rng, &[(1, 1), (2, 700), (90, 80), (3000, 7), (40, 500)]);
        let mut cells = random_matrix(rng, rows, cols, false);
        let kept = pick(rng, &[0.0, 0.02, 0.3, 1.0, 1.0]);
        // Sparse storage has no -0.0.
        cells.mapv_inplace(|cell| if cell != 0.0 && rng.random_bool(kept) { cell } else { 0.0 });
        let options = random_options(rng);
        let mut picks = Vec::from_iter((0..rows).step_by(2));
        picks.shuffle(rng);
        for matrix in stored_both_ways(&cells) {
            let packed = matrix.read_packed_with(&options).unwrap();
            assert_holds(&packed, cells.view());
            seen.extend(packed.content.strips.iter().map(|strip| (strip.layout as u8, strip.direction as u8)));

            let (top, left) = (rng.random_range(0..rows), rng.random_range(0..cols));
            assert_eq!(packed.get(top as u64, left as u64).unwrap().to_bits(), cells[[top, left]].to_bits());
            let mut tile = Array2::from_elem((rows - top, cols - left).f(), 7.0);
            packed.tile_into(top as u64, left as u64, tile.view_mut()).unwrap();
            assert_same_bits(tile.view(), cells.slice(s![top.., left..]));

            let part = matrix.select_rows(&Vec::from_iter(picks.iter().map(|&row| row as u64))).unwrap();
            let part = part.slice(.., left as u64..).unwrap().transposed().read_packed_with(&options).unwrap();
            assert_holds(&part, cells.select(Axis(0), &picks).slice(s![.., left..]).t());
        }
    }
    for layout in [Layout::Blocks, Layout::List] {
        assert!(seen.contains(&(layout as u8, 0)) && seen.contains(&(layout as u8, 1)), "{layout:?}");
    }
}

#[test]
fn products_of_lists_are_those_of_the_dense_matrix() {
    for seed in 0..40 {
        let rng = &mut seeded(seed);
        let (rows, cols) = pick(rng, &[(300, 200), (2, 9000)]);
        let mut cells = noise(rng, (rows, cols), 0.03);
        let (mut per_col, mut per_row) = (vector(rng, cols), vector(rng, rows));
        let odd = pick(rng, &[1.0, f64::NAN, f64::INFINITY]);
        (cells[[1, 5]], per_col[5], per_row[1]) = (2.0, odd, odd);
        for matrix in stored_both_ways(&cells) {
            let packed = matrix.read_packed_with(&random_options(rng)).unwrap();
            check(&packed, cells.view(), &per_col, &per_row);
        }
    }
}

#[test]
fn no_shape_or_density_is_larger_than_csr_or_dense() {
    let rng = &mut seeded(1);
    for shape in [(1, 150_000), (150_000, 1), (3, 20_000), (70, 1000), (400, 400)] {
        for density in [0.0, 0.0005, 0.02, 0.7, 1.0] {
            let cells = noise(rng, shape, density);
            let stored = stored_both_ways(&cells).map(|matrix| matrix.read_packed().unwrap());
            for packed in stored.into_iter().chain([PackedArray::pack(&cells, &PackOptions::default()).unwrap()]) {
                assert_small(&packed);
                assert_holds(&packed, cells.view());
            }
        }
    }
}

#[test]
fn negative_zeros_survive_being_packed_again() {
    let mut cells = Array2::zeros((100, 3000));
    (cells[[3, 4]], cells[[3, 2999]], cells[[99, 0]]) = (-0.0, 1.5, -0.0);
    let packed = PackedArray::pack(&cells, &PackOptions::default().scratch_bytes(8000)).unwrap();
    assert_eq!(packed.content.strips.len(), 1);
    assert_holds(&packed, cells.view());
}

#[test]
fn a_vast_sparse_matrix_costs_only_its_entries() {
    let (lines, length) = (100_000, 4_000_000_000u32);
    let parts = || (Vec::from_iter(0..=lines), Vec::from_iter((0..lines as u32).map(|line| line * 40_000)));
    let (values, sparse) = (Vec::from_iter((1..=lines).map(|line| line as f64)), WriteOptions::default().sparse());
    let csr = CsrArray::from_parts(lines as u64, length.into(), parts().0, parts().1, values.clone()).unwrap();
    let packed = open(file_bytes(|out| out.write_csr("/x", &csr, &sparse).unwrap())).read_packed().unwrap();
    assert_small(&packed);
    assert_eq!(packed.tile(99_999.., 3_999_959_999..3_999_960_002).unwrap().into_flat().to_vec(), [0.0, 1e5, 0.0]);

    let csc = CscArray::from_parts(length.into(), lines as u64, parts().0, parts().1, values).unwrap();
    let matrix = open(file_bytes(|out| out.write_csc("/x", &csc, &sparse).unwrap()));
    let packed = matrix.slice(..1_000_000, ..).unwrap().read_packed().unwrap();
    let mut sums = vec![7.0; 1_000_000];
    packed.mul_vec(&vec![1.0; lines], &mut sums).unwrap();
    assert_eq!((sums[80_000], sums.iter().sum::<f64>()), (3.0, 325.0));
}

#[test]
fn a_low_matrix_is_cut_into_rows_unless_its_columns_differ() {
    let rng = &mut seeded(1);
    let direction = |cells: Array2<f64>| {
        let packed = PackedArray::pack(&cells, &PackOptions::default()).unwrap();
        assert_holds(&packed, cells.view());
        packed.content.direction
    };
    let mut digit = || f64::from(rng.random_range(1..100));
    assert_eq!(direction(Array2::from_shape_simple_fn((100, 1000), &mut digit)), Direction::Rows);
    assert_eq!(
        direction(Array2::from_shape_fn((100, 1000), |(_, col)| 1e3 * col as f64 + digit())),
        Direction::Columns
    );
}
