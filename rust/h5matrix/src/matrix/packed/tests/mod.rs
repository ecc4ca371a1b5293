//! Seeded tests of the whole, and the data that they share.

mod exactness;
mod files;
mod forms;
mod products;
mod sparse;

use ndarray::{Array2, ArrayView2};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::block::PackedBlock;
use super::strip::Layout;
use super::{PackOptions, PackedArray};

const TWO_TO_53: f64 = (1u64 << 53) as f64;
const R_NA: f64 = f64::from_bits(0x7FF0_0000_0000_07A2);
const ODD_VALUES: [f64; 19] = [
    0.0,
    -0.0,
    f64::NAN,
    -f64::NAN,
    R_NA,
    f64::from_bits(0x7FF8_0000_2000_0000),
    f64::from_bits(u64::MAX),
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::MAX,
    f64::MIN,
    f64::MIN_POSITIVE,
    f64::from_bits(1),
    -f64::from_bits(0x000F_FFFF_FFFF_FFFF),
    TWO_TO_53 - 1.0,
    TWO_TO_53,
    TWO_TO_53 + 2.0,
    -TWO_TO_53,
    0.1 + 0.2,
];

fn seeded(seed: u64) -> SmallRng {
    SmallRng::seed_from_u64(seed)
}

fn pick<T: Copy>(rng: &mut SmallRng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())]
}

/// A column of some kind and density. Unless it `is_tame`, some cells are odd, and sums may overflow.
fn random_column(rng: &mut SmallRng, rows: usize, is_tame: bool) -> Vec<f64> {
    let kind = rng.random_range(0..if is_tame { 7 } else { 9 });
    let span = pick(rng, &[1u64, 2, 20, 255, 256, 257, 65_535, 65_536, 65_537, 1 << 32, 1 << 40]);
    let bias = pick(rng, &[0.0, 1.0, -100.0, 1e9, TWO_TO_53 - 100.0, -TWO_TO_53 - 100.0, 1.7e18]);
    let power = pick(rng, &[1.0, 1.0, 10.0, 100.0, 1e3, 1e7, 1e15, 1e22]);
    let entries = Vec::from_iter((0..pick(rng, &[1, 2, 3, 256, 260, 700])).map(|_| rng.random_range(-1.0..1.0)));
    let density = pick(rng, &[0.0, 0.002, 0.05, 0.3, 0.9, 1.0, 1.0, 1.0]);
    let (oddness, usual_odd) = (pick(rng, &[0.0, 0.0, 0.001, 0.03, 0.6]), pick(rng, &ODD_VALUES));
    let mut cell = || match kind {
        _ if !is_tame && rng.random_bool(oddness) => {
            let any = pick(rng, &ODD_VALUES);
            pick(rng, &[usual_odd, any])
        }
        _ if rng.random_bool(oddness / 20.0) => rng.random_range(-1e6..1e6),
        _ if !rng.random_bool(density) => 0.0,
        0 => 1.0,
        1..4 => (bias + rng.random_range(0..span) as f64) / power,
        4 => pick(rng, &entries),
        5 => rng.random_range(-1f32..1.0).into(),
        6 => rng.random_range(-1.0..1.0),
        7 => f32::from_bits(rng.random()).into(),
        _ => f64::from_bits(rng.random()),
    };
    (0..rows).map(|_| cell()).collect()
}

fn random_matrix(rng: &mut SmallRng, rows: usize, cols: usize, is_tame: bool) -> Array2<f64> {
    let cells = (0..cols).flat_map(|_| random_column(rng, rows, is_tame)).collect();
    Array2::from_shape_vec((cols, rows), cells).unwrap().reversed_axes()
}

fn random_options(rng: &mut SmallRng) -> PackOptions {
    let options = PackOptions::default().scratch_bytes(pick(rng, &[0, 5000, 100_000, u64::MAX]));
    options.max_block_rows(pick(rng, &[7, 300, 65_534, u64::MAX])).threads(rng.random_range(0..4))
}

/// With every column in one block.
fn pack_whole(cells: ArrayView2<'_, f64>) -> PackedArray {
    PackedArray::pack(cells, &PackOptions::default().max_block_rows(u64::MAX)).unwrap()
}

fn blocks(packed: &PackedArray) -> impl Iterator<Item = PackedBlock<'_>> {
    let content = &*packed.content;
    let strips = content.places().map(|place| content.strip(place));
    strips.filter(|(strip, _)| matches!(strip.layout, Layout::Blocks | Layout::Raw)).flat_map(|(strip, shape)| {
        let lines = strip.direction.arrange(shape);
        (0..lines[0]).map(move |line| strip.block(line, lines))
    })
}

fn non_zeros(cells: ArrayView2<'_, f64>) -> u64 {
    cells.iter().filter(|&&cell| cell != 0.0).count() as u64
}

#[track_caller]
fn assert_same_bits(found: ArrayView2<'_, f64>, expected: ArrayView2<'_, f64>) {
    assert_eq!(found.dim(), expected.dim());
    for ((at, found), expected) in found.indexed_iter().zip(expected) {
        assert_eq!(found.to_bits(), expected.to_bits(), "{found:e} for {expected:e} at {at:?}");
    }
}

#[track_caller]
fn assert_holds(packed: &PackedArray, cells: ArrayView2<'_, f64>) {
    assert_eq!([packed.rows(), packed.cols()], [cells.nrows() as u64, cells.ncols() as u64]);
    assert_same_bits(packed.tile(.., ..).unwrap().view(), cells);
    assert_eq!(packed.non_zeros(), non_zeros(cells));
}
