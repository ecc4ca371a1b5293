//! Each form is chosen for the data that suits it.

use super::*;
use crate::matrix::packed::block::Form::{self, *};

const ROWS: usize = 8000;

/// The form, whether the block is sparse, and its count of patches. They must not depend on the seed.
#[track_caller]
fn outcome(cell: impl Fn(&mut SmallRng, usize) -> f64) -> (Form, bool, usize) {
    let mut outcomes = Vec::new();
    for seed in 0..8 {
        let rng = &mut seeded(seed);
        let cells = Array2::from_shape_fn((ROWS, 1), |(row, _)| cell(rng, row));
        let packed = pack_whole(cells.view());
        assert_holds(&packed, cells.view());
        outcomes.extend(blocks(&packed).map(|block| (block.form, block.places.is_some(), block.patches.len())));
    }
    outcomes.dedup();
    assert_eq!(outcomes.len(), 1, "{outcomes:?}");
    outcomes[0]
}

fn whole(rng: &mut SmallRng, span: u64) -> f64 {
    rng.random_range(0..span) as f64
}

fn irrational(rng: &mut SmallRng, distinct: u64) -> f64 {
    (whole(rng, distinct) + 2.0).ln()
}

type Source = fn(&mut SmallRng) -> f64;

const SUITED: [(Form, Source); 14] = [
    (Ones, |_| 1.0),
    (Constant, |_| 0.1 + 0.2),
    (Constant, |_| R_NA),
    (Bits, |rng| pick(rng, &[-1.0, 1.0])),
    (Integers1, |rng| 1.0 + whole(rng, 256)),
    (Integers1, |rng| (1e12 + whole(rng, 200)) / 1e3),
    (Integers1, |rng| TWO_TO_53 - 100.0 + whole(rng, 200)),
    (Integers2, |rng| (-70_000.0 + whole(rng, 65_536)) / 100.0),
    (Integers2, |rng| (1.0 + whole(rng, 5000)) / 1e22),
    (Integers4, |rng| (1.0 + whole(rng, 1 << 32)) / 1e6),
    (Dictionary1, |rng| irrational(rng, 40)),
    (Singles, |rng| rng.random_range(1f32..9.0).into()),
    (Doubles, |rng| rng.random_range(1.0..9.0)),
    (Doubles, |rng| 1.0 + whole(rng, 1 << 53)),
];

#[test]
fn dense_columns() {
    for (form, source) in SUITED {
        assert_eq!(outcome(|rng, _| source(rng)), (form, false, 0));
    }
    assert_eq!(outcome(|rng, _| whole(rng, 2)), (Bits, false, 0));
    assert_eq!(outcome(|rng, _| irrational(rng, 256)), (Dictionary1, false, 0));
    assert_eq!(outcome(|rng, _| irrational(rng, 1000)), (Dictionary2, false, 0));
    assert_eq!(outcome(|rng, _| whole(rng, 10) * 1000.0), (Dictionary1, false, 0));
}

#[test]
fn sparse_columns() {
    for (form, source) in SUITED {
        assert_eq!(outcome(|rng, row| if row % 25 == 3 { source(rng) } else { 0.0 }), (form, true, 0));
    }
    assert_eq!(outcome(|rng, row| if row % 3 == 0 { 0.0 } else { rng.random() }), (Doubles, true, 0));
    assert_eq!(outcome(|rng, row| if row % 4 == 0 { irrational(rng, 600) } else { 0.0 }), (Dictionary2, true, 0));
}

#[test]
fn outliers_become_patches() {
    for (form, source) in SUITED.into_iter().filter(|&(form, _)| !matches!(form, Dictionary1 | Doubles)) {
        for outlier in [1e300, -1e17 - 16.0, std::f64::consts::E] {
            assert_eq!(outcome(|rng, row| if row == 4321 { outlier } else { source(rng) }), (form, false, 1));
        }
    }
    let with = |outliers: &'static [f64], usual: Source| {
        outcome(move |rng, row| outliers.get(row).copied().unwrap_or_else(|| usual(rng)))
    };
    assert_eq!(with(&[-9999.0, 1e6, -0.0, 0.5, f64::INFINITY], |rng| whole(rng, 250)), (Integers1, false, 5));
    assert_eq!(with(&[-20.0, -30.0], |rng| whole(rng, 250)), (Integers1, false, 2));
    assert_eq!(with(&[270.0, 280.0], |rng| whole(rng, 250)), (Integers1, false, 2));
    assert_eq!(with(&[0.125, 0.375], |rng| irrational(rng, 256)), (Dictionary1, false, 2));
}

#[test]
fn rare_decimals_raise_the_scale_where_that_is_free() {
    let quarters = |rng: &mut SmallRng, row| whole(rng, 600) + if row % 500 == 7 { 0.25 } else { 0.0 };
    assert_eq!(outcome(quarters), (Integers2, false, 0));
    let too_fine = |rng: &mut SmallRng, row| whole(rng, 600) + if row % 500 == 7 { 0.125 } else { 0.0 };
    assert_eq!(outcome(too_fine), (Integers2, false, 16));
}

#[test]
fn one_code_is_kept_for_nan() {
    for nan in [f64::NAN, R_NA] {
        let gaps = |span| move |rng: &mut SmallRng, row| if row % 4 == 0 { nan } else { whole(rng, span) / 10.0 };
        assert_eq!(outcome(gaps(255)), (Integers1, false, 0));
        assert_eq!(outcome(gaps(65_535)), (Integers2, false, 0));
        assert_eq!(outcome(gaps(1 << 31)), (Integers4, false, 0));
        assert_eq!(outcome(|rng, row| if row == 1 { -f64::NAN } else { gaps(200)(rng, row) }), (Integers1, false, 1));
    }
    // The highest value gives up its code.
    let full = |_: &mut SmallRng, row| if row < 256 { row as f64 } else { [f64::NAN, (row % 255) as f64][row % 2] };
    assert_eq!(outcome(full), (Integers1, false, 1));
}

#[test]
fn zeros_take_no_room_and_headers_little() {
    let mut cells = Array2::zeros((ROWS, 64));
    let empty = pack_whole(cells.view()).byte_size();
    assert!(empty < 400, "{empty}");
    cells.row_mut(5).fill(1.0);
    // A tag, a count, a row and an offset for each block.
    assert_eq!(pack_whole(cells.view()).byte_size() - empty, 64 * 9);
}
