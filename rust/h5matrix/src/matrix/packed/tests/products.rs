//! Products agree with plain loops over the doubles.

use super::*;

/// Checks `A x` against `cells`, or `x A` against their transpose.
#[track_caller]
fn assert_close(found: &[f64], cells: ArrayView2<'_, f64>, x: &[f64]) {
    for (index, (row, &found)) in cells.rows().into_iter().zip(found).enumerate() {
        let terms = || row.iter().zip(x).map(|(cell, entry)| cell * entry);
        let (expected, magnitude) = (terms().sum::<f64>(), terms().map(f64::abs).sum::<f64>());
        let is_close = if expected.is_finite() {
            (found - expected).abs() <= (x.len() + 2) as f64 * f64::EPSILON * magnitude
        } else {
            found == expected || (found.is_nan() && expected.is_nan())
        };
        assert!(is_close, "entry {index} is {found:e}, not {expected:e}");
    }
}

/// Checks both products, and gives their bits.
#[track_caller]
pub(super) fn check(packed: &PackedArray, cells: ArrayView2<'_, f64>, per_col: &[f64], per_row: &[f64]) -> Vec<u64> {
    let (mut right, mut left) = (vec![f64::NAN; cells.nrows()], vec![f64::NAN; cells.ncols()]);
    packed.mul_vec(per_col, &mut right).unwrap();
    packed.vec_mul(per_row, &mut left).unwrap();
    assert_close(&right, cells, per_col);
    assert_close(&left, cells.t(), per_row);
    right.iter().chain(&left).map(|entry| entry.to_bits()).collect()
}

pub(super) fn vector(rng: &mut SmallRng, length: usize) -> Vec<f64> {
    (0..length).map(|_| rng.random_range(-1.0..1.0)).collect()
}

#[test]
fn products_are_right_and_the_same_on_any_number_of_threads() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(5).build().unwrap();
    for seed in 0..120 {
        let rng = &mut seeded(seed);
        let (rows, cols) = pick(rng, &[(1, 1), (3000, 1), (5000, 2), (2500, 90), (17, 900), (66_000, 3)]);
        let cells = random_matrix(rng, rows, cols, true);
        let options = random_options(rng).scratch_bytes(pick(rng, &[20_000, 64 << 20]));
        let (per_col, per_row) = (vector(rng, cols), vector(rng, rows));
        let [alone, together] = [1, 5].map(|threads| {
            pool.install(|| {
                let packed = PackedArray::pack(&cells, &options.clone().threads(threads)).unwrap();
                check(&packed, cells.view(), &per_col, &per_row)
            })
        });
        assert_eq!(alone, together);
    }
}

#[test]
fn nan_and_infinities_spread_as_in_a_dense_product_whatever_the_form() {
    for seed in 0..600 {
        let rng = &mut seeded(seed);
        let mut cells = random_matrix(rng, 1500, 2, true);
        let (mut per_col, mut per_row) = (vector(rng, 2), vector(rng, 1500));
        let odd = pick(rng, &[f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
        if seed % 2 == 0 {
            let step = pick(rng, &[1, 3, 1000]);
            cells.column_mut(0).iter_mut().step_by(step).for_each(|cell| *cell = odd);
        }
        let entry = pick(rng, &[odd, 0.0]);
        (per_col[rng.random_range(0..2)], per_row[rng.random_range(0..1500)]) = (entry, entry);
        check(&pack_whole(cells.view()), cells.view(), &per_col, &per_row);
    }
}

#[test]
fn a_bias_or_a_patch_cancels_no_digits() {
    // The first column has a large bias, and the second a large constant, but the vector meets only small cells.
    let cell = |(row, col)| match (row % 100, col) {
        (0, 0) => 0.01,
        (_, 0) => (-4e9 + 1e6 * row as f64) / 100.0,
        (0, _) => 1e-30,
        _ => 1e30,
    };
    let cells = Array2::from_shape_fn((4000, 2), cell);
    let packed = pack_whole(cells.view());
    assert_eq!(Vec::from_iter(blocks(&packed).map(|block| block.patches.len())), [0, 40]);
    let per_row = Vec::from_iter((0..4000).map(|row| if row % 100 == 0 { 0.7 } else { 0.0 }));
    for per_col in [[0.3, 0.0], [0.0, 0.3]] {
        check(&packed, cells.view(), &per_col, &per_row);
    }
}

#[test]
fn a_scale_neither_overflows_nor_underflows() {
    let rng = &mut seeded(1);
    let cells = Array2::from_shape_fn((500, 1), |_| f64::from(rng.random::<u32>()) / 1e12);
    for entry in [1e305, 1e-300] {
        check(&pack_whole(cells.view()), cells.view(), &[entry], &[entry; 500]);
    }
}

#[test]
fn blocks_of_integers_are_right_in_teams_and_left_over() {
    let rng = &mut seeded(1);
    let kinds = Vec::from_iter((0..47).map(|_| (pick(rng, &[200, 60_000, 1u32 << 31]), pick(rng, &[1.0, 1e3]))));
    let cell = |(_, col): (usize, usize)| (f64::from(rng.random_range(0..kinds[col].0)) - col as f64) / kinds[col].1;
    let cells = Array2::from_shape_fn((1003, 47), cell);
    let (mut per_col, mut per_row) = (vector(rng, 47), vector(rng, 1003));
    check(&pack_whole(cells.view()), cells.view(), &per_col, &per_row);
    (per_col[2], per_row[2]) = (f64::INFINITY, f64::INFINITY);
    check(&pack_whole(cells.view()), cells.view(), &per_col, &per_row);
}
