//! Vectorised, parallel products on doubles in row order: what a packed matrix has to match.

use multiversion::multiversion;
use rayon::prelude::*;

const LANES: usize = 32;
/// The rows that a thread takes at once.
const BAND_ROWS: usize = 256;

/// `out = A x`
pub fn mul_vec(cells: &[f64], x: &[f64], out: &mut [f64]) {
    let bands = cells.par_chunks(BAND_ROWS * x.len()).zip(out.par_chunks_mut(BAND_ROWS));
    bands.for_each(|(band, out)| dot_rows(band, x, out));
}

/// `out = x A`
pub fn vec_mul(cells: &[f64], x: &[f64], out: &mut [f64]) {
    let zeros = || vec![0.0; out.len()];
    let bands = cells.par_chunks(BAND_ROWS * out.len()).zip(x.par_chunks(BAND_ROWS));
    let sums = bands.fold(zeros, |sums, (band, x)| add_rows(band, x, sums));
    let total = sums.reduce(zeros, |sums, more| add_rows(&more, &[1.0], sums));
    out.copy_from_slice(&total);
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn dot_rows(band: &[f64], x: &[f64], out: &mut [f64]) {
    let (x_groups, x_rest) = x.as_chunks::<LANES>();
    for (row, out) in band.chunks_exact(x.len()).zip(out) {
        let ((groups, rest), mut sums) = (row.as_chunks::<LANES>(), [0.0; LANES]);
        for (cells, x) in groups.iter().zip(x_groups) {
            for lane in 0..LANES {
                sums[lane] += cells[lane] * x[lane];
            }
        }
        *out = sums.into_iter().chain(rest.iter().zip(x_rest).map(|(cell, x)| cell * x)).sum();
    }
}

#[multiversion(targets("x86_64+avx512f", "x86_64+avx2"))]
fn add_rows(band: &[f64], x: &[f64], mut sums: Vec<f64>) -> Vec<f64> {
    for (row, factor) in band.chunks_exact(sums.len()).zip(x) {
        for (sum, cell) in sums.iter_mut().zip(row) {
            *sum += cell * factor;
        }
    }
    sums
}
