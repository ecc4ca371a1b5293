//! Multiplies a packed matrix with a vector, from either side.

use std::ops::Range;
use std::sync::{Mutex, OnceLock};

use super::block::{Indices, PackedBlock, Precision, Sink, widen};
use super::grid::Edges;
use super::team::Teams;
use super::{PackedArray, kernels};
use crate::error::{Result, ensure};
use crate::pipeline::parallel::{Job, lock};
use crate::storage::memory::{reserve, zeroed};

/// A result with fewer parts than this is summed in several shares. The number is fixed, since it decides the order
/// of additions.
const FEWEST_PIECES: usize = 32;

/// Values on their way from a block to a product. They stay in the first-level cache.
type Buffer = [f64; BUFFERED];
const BUFFERED: usize = 1024;

impl PackedArray {
    /// Sets `out` to `A x`. `x` has one entry for each column, and `out` one for each row.
    ///
    /// The result does not depend on the number of threads. It is that of the dense product up to rounding, also for
    /// NaN and infinities: a zero cell times an infinite or NaN entry is NaN.
    pub fn mul_vec(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        self.check_lengths([("result", out.len()), ("vector", x.len())])?;
        let content = &*self.content;
        self.accumulate(&content.bands, content.groups.parts(), out, &|band, group, sums, buffer| {
            let (factors, mut teams) = (&x[content.groups.indices(group)], Teams::default());
            let (strip, height) = (content.strip(band, group), sums.len());
            for (column, &factor) in factors.iter().enumerate() {
                let block = strip.block(column, height);
                if !Teams::admit(&block) {
                    add_scaled(&block, factor, sums, buffer);
                } else if let Some(team) = teams.join(column, &block) {
                    team.add_scaled(factors, sums);
                }
            }
            for column in teams.left_over() {
                add_scaled(&strip.block(column, height), factors[column], sums, buffer);
            }
        })
    }

    /// Sets `out` to `x A`. `x` has one entry for each row, and `out` one for each column. The rest is as for
    /// [`PackedArray::mul_vec`].
    pub fn vec_mul(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        self.check_lengths([("vector", x.len()), ("result", out.len())])?;
        let (content, mut finite_bands) = (&*self.content, Vec::new());
        reserve(&mut finite_bands, content.bands.parts() as u64)?;
        finite_bands.resize_with(content.bands.parts(), OnceLock::new);
        self.accumulate(&content.groups, content.bands.parts(), out, &|group, band, sums, buffer| {
            let (strip, weights) = (content.strip(band, group), &x[content.bands.indices(band)]);
            let are_finite =
                || *finite_bands[band].get_or_init(|| kernels::count(weights, f64::is_finite) == weights.len());
            let mut teams = Teams::default();
            for column in 0..sums.len() {
                let block = strip.block(column, weights.len());
                if !Teams::admit(&block) {
                    sums[column] += dot(&block, weights, are_finite, buffer);
                } else if let Some(team) = teams.join(column, &block) {
                    team.add_dots(weights, sums);
                }
            }
            for column in teams.left_over() {
                sums[column] += dot(&strip.block(column, weights.len()), weights, are_finite, buffer);
            }
        })
    }

    fn check_lengths(&self, per_axis: [(&str, usize); 2]) -> Result<()> {
        for (((name, length), extent), axis) in per_axis.into_iter().zip(self.content.shape).zip(["rows", "columns"]) {
            ensure!(length as u64 == extent, InvalidArgument, "the {name} has {length} entries for {extent} {axis}");
        }
        Ok(())
    }

    /// For each of the `parts` of `out`, sums what `add` gives for the terms `0..terms`.
    fn accumulate(&self, parts: &Edges, terms: usize, out: &mut [f64], add: &AddTerm<'_>) -> Result<()> {
        if terms == 0 {
            out.fill(0.0);
            return Ok(());
        }
        let (length, shares) = (out.len(), FEWEST_PIECES.div_ceil(parts.parts()).min(terms));
        let mut others = zeroed::<f64>((shares as u64 - 1) * length as u64)?;
        let mut targets = Vec::new();
        reserve(&mut targets, (shares * parts.parts()) as u64)?;
        for mut rest in [&mut *out].into_iter().chain(others.chunks_exact_mut(length)) {
            targets
                .extend((0..parts.parts()).filter_map(|part| rest.split_off_mut(..parts.length(part))).map(Mutex::new));
        }

        let pieces = 0..targets.len() as u64;
        Job { pieces, threads: self.threads, longest_claim: 4, poll: &|_| Ok(()) }.run(&|tickets| {
            let mut buffer = [0.0; BUFFERED];
            for piece in tickets.map(|piece| piece as usize) {
                let (share, part, mut sums) = (piece / parts.parts(), piece % parts.parts(), lock(&targets[piece]));
                sums.fill(0.0);
                for term in terms * share / shares..terms * (share + 1) / shares {
                    add(part, term, &mut sums, &mut buffer);
                }
            }
            Ok(())
        })?;
        others.chunks_exact(length).for_each(|share| kernels::add_scaled(share, |sum| sum, 1.0, out));
        Ok(())
    }
}

/// Takes a part of the result, a term, and the sums of that part.
type AddTerm<'a> = dyn Fn(usize, usize, &mut [f64], &mut Buffer) + Sync + 'a;

struct AddScaled<'a>(f64, &'a mut [f64]);

impl Sink for AddScaled<'_> {
    fn take<C: Copy>(self, codes: &[C], value: impl Fn(C) -> f64) {
        kernels::add_scaled(codes, value, self.0, self.1);
    }
}

struct Dot<'a>(&'a [f64], &'a mut f64);

impl Sink for Dot<'_> {
    fn take<C: Copy>(self, codes: &[C], value: impl Fn(C) -> f64) {
        *self.1 += kernels::dot(codes, value, self.0);
    }
}

fn stretches(count: usize) -> impl Iterator<Item = Range<usize>> {
    (0..count).step_by(BUFFERED).map(move |start| start..count.min(start + BUFFERED))
}

fn add_scaled(block: &PackedBlock<'_>, factor: f64, sums: &mut [f64], buffer: &mut Buffer) {
    if block.is_plain() {
        block.feed(0..block.count, Precision::Close, AddScaled(factor, sums));
    } else if let Some(rows) = block.rows.filter(|_| factor.is_finite()) {
        for stretch in stretches(block.count) {
            let values = &mut buffer[..stretch.len()];
            block.decode_values(stretch.start, Precision::Close, values);
            rows.pair(stretch.start, values, |row, value| sums[row] += value * factor);
        }
    } else {
        for stretch in stretches(sums.len()) {
            let values = &mut buffer[..stretch.len()];
            block.decode_rows(stretch.start, Precision::Close, values);
            AddScaled(factor, &mut sums[stretch]).take(values, |value| value);
        }
    }
}

/// Zeros may be passed over only if the weights `are_finite`.
fn dot(block: &PackedBlock<'_>, weights: &[f64], are_finite: impl Fn() -> bool, buffer: &mut Buffer) -> f64 {
    let mut sum = 0.0;
    if block.is_plain() {
        block.feed(0..block.count, Precision::Close, Dot(weights, &mut sum));
    } else if let Some(rows) = block.rows.filter(|_| are_finite()) {
        for stretch in stretches(block.count) {
            let values = &mut buffer[..stretch.len()];
            block.decode_values(stretch.start, Precision::Close, values);
            sum += match rows {
                Indices::Short(rows) => kernels::dot(&rows[stretch], |row| weights[widen(row) as usize], values),
                Indices::Long(rows) => kernels::dot(&rows[stretch], |row| weights[widen(row) as usize], values),
            };
        }
    } else {
        for stretch in stretches(weights.len()) {
            let values = &mut buffer[..stretch.len()];
            block.decode_rows(stretch.start, Precision::Close, values);
            Dot(&weights[stretch], &mut sum).take(values, |value| value);
        }
    }
    sum
}
