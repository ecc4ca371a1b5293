//! Multiplies a packed matrix with a vector, from either side.

use std::ops::Range;
use std::sync::Mutex;

use super::block::{Indices, PackedBlock, Precision, Sink, widen};
use super::strip::{Direction, Layout, Strip};
use super::team::Teams;
use super::{PackedArray, kernels};
use crate::error::{Result, ensure};
use crate::pipeline::parallel::{Job, lock};
use crate::storage::memory::{reserve, zeroed};

/// A result with fewer parts than this is summed in several shares. The number is fixed, since it decides the order
/// of additions.
const FEWEST_PIECES: usize = 32;
/// Each further share needs sums of its own, so it must have this many values for each of those.
const VALUES_FOR_EACH_SUM: u64 = 4;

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
        self.multiply(Direction::Rows, x, out)
    }

    /// Sets `out` to `x A`. `x` has one entry for each row, and `out` one for each column. The rest is as for
    /// [`PackedArray::mul_vec`].
    pub fn vec_mul(&self, x: &[f64], out: &mut [f64]) -> Result<()> {
        self.check_lengths([("vector", x.len()), ("result", out.len())])?;
        self.multiply(Direction::Columns, x, out)
    }

    fn check_lengths(&self, per_axis: [(&str, usize); 2]) -> Result<()> {
        for (((name, length), extent), axis) in per_axis.into_iter().zip(self.content.shape).zip(["rows", "columns"]) {
            ensure!(length as u64 == extent, InvalidArgument, "the {name} has {length} entries for {extent} {axis}");
        }
        Ok(())
    }

    /// Sets `out` to the dot product of `x` with each row, or with each column.
    fn multiply(&self, direction: Direction, x: &[f64], out: &mut [f64]) -> Result<()> {
        let content = &*self.content;
        let [parts, factors] = direction.arrange([&content.bands, &content.groups]);
        let (length, terms) = (out.len(), factors.parts());
        if terms == 0 {
            out.fill(0.0);
            return Ok(());
        }
        let affordable = 1 + content.non_zeros / VALUES_FOR_EACH_SUM / length as u64;
        let shares = (FEWEST_PIECES.div_ceil(parts.parts()).min(terms) as u64).min(affordable) as usize;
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
                    let (strip, shape) = content.strip(direction.arrange([part, term]));
                    let (lines, x) = (strip.direction.arrange(shape), &x[factors.indices(term)]);
                    let add = if strip.direction == direction { add_dots } else { add_scaled_lines };
                    add(strip, lines, x, &mut sums, &mut buffer);
                }
            }
            Ok(())
        })?;
        others.chunks_exact(length).for_each(|share| kernels::add_scaled(share, |sum| sum, 1.0, out));
        if content.omits_zeros { self.spread_nan(direction, x, out) } else { Ok(()) }
    }

    /// The product has passed over zeros, but a zero times an infinite or NaN entry of `x` makes its sum NaN.
    fn spread_nan(&self, direction: Direction, x: &[f64], out: &mut [f64]) -> Result<()> {
        let not_finite = kernels::count(x, |entry| !entry.is_finite());
        if not_finite == 0 {
            return Ok(());
        }
        let mut met = zeroed::<usize>(out.len() as u64)?;
        if !x.iter().any(|entry| entry.is_nan()) {
            self.content.for_each_entry(|place, _| {
                let [sum, term] = direction.arrange(place);
                met[sum] += usize::from(x[term].is_infinite());
            });
        }
        out.iter_mut().zip(met).filter(|(_, met)| *met < not_finite).for_each(|(sum, _)| *sum = f64::NAN);
        Ok(())
    }
}

/// Adds each of the strip's lines, times its factor, to the sums.
fn add_scaled_lines(strip: &Strip, lines: [usize; 2], factors: &[f64], sums: &mut [f64], buffer: &mut Buffer) {
    match strip.layout {
        Layout::Zeros => {}
        Layout::List => strip.list(lines).add_scaled(factors, sums, buffer),
        Layout::Blocks | Layout::Raw => {
            let mut teams = Teams::default();
            for (line, &factor) in factors.iter().enumerate() {
                let block = strip.block(line, lines);
                if !Teams::admit(&block) {
                    add_scaled(&block, factor, sums, buffer);
                } else if let Some(team) = teams.join(line, &block) {
                    team.add_scaled(factors, sums);
                }
            }
            teams.left_over().for_each(|line| add_scaled(&strip.block(line, lines), factors[line], sums, buffer));
        }
    }
}

/// Adds the dot product of each of the strip's lines and the weights to that line's sum.
fn add_dots(strip: &Strip, lines: [usize; 2], weights: &[f64], sums: &mut [f64], buffer: &mut Buffer) {
    match strip.layout {
        Layout::Zeros => {}
        Layout::List => strip.list(lines).add_dots(weights, sums, buffer),
        Layout::Blocks | Layout::Raw => {
            let mut teams = Teams::default();
            for line in 0..sums.len() {
                let block = strip.block(line, lines);
                if !Teams::admit(&block) {
                    sums[line] += dot(&block, weights, buffer);
                } else if let Some(team) = teams.join(line, &block) {
                    team.add_dots(weights, sums);
                }
            }
            teams.left_over().for_each(|line| sums[line] += dot(&strip.block(line, lines), weights, buffer));
        }
    }
}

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
        return block.feed(0..block.count, Precision::Close, AddScaled(factor, sums));
    }
    for stretch in stretches(block.count) {
        let values = &mut buffer[..stretch.len()];
        block.decode_values(stretch.start, Precision::Close, values);
        match block.places {
            Some(places) => places.pair(stretch.start, &*values, |place, value| sums[place] += value * factor),
            None => AddScaled(factor, &mut sums[stretch]).take(values, |value| value),
        }
    }
}

fn dot(block: &PackedBlock<'_>, weights: &[f64], buffer: &mut Buffer) -> f64 {
    let mut sum = 0.0;
    if block.is_plain() {
        block.feed(0..block.count, Precision::Close, Dot(weights, &mut sum));
        return sum;
    }
    for stretch in stretches(block.count) {
        let values = &mut buffer[..stretch.len()];
        block.decode_values(stretch.start, Precision::Close, values);
        sum += match block.places {
            Some(Indices::Short(places)) => kernels::dot(&places[stretch], |at| weights[widen(at) as usize], values),
            Some(Indices::Long(places)) => kernels::dot(&places[stretch], |at| weights[widen(at) as usize], values),
            None => kernels::dot(values, |value| value, &weights[stretch]),
        };
    }
    sum
}
