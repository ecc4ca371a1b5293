//! Cuts two datasets of one shape into boxes, so that few chunks of either lie in more than one.

use std::ops::Range;

use crate::format::chunk_index::grid;

/// Plain storage is read in stretches of at least this many bytes, where the boxes allow it.
const STRETCH_BYTES: u64 = 16 << 10;

/// The units in which one dataset is cheap to read.
pub(super) struct Grain {
    shape: Vec<u64>,
    /// Whether the units are chunks, which lie at fixed places and are read whole.
    is_fixed: bool,
}

impl Grain {
    pub(super) fn of_chunks(chunk: &[u64], shape: &[u64]) -> Self {
        Self { shape: chunk.iter().zip(shape).map(|(&chunk, &extent)| chunk.min(extent)).collect(), is_fixed: true }
    }

    /// For elements that lie in row order.
    pub(super) fn of_stretches(shape: &[u64], element_size: u64) -> Self {
        Self { shape: grown(vec![1; shape.len()], shape, STRETCH_BYTES / element_size), is_fixed: false }
    }

    /// How many times each element is read, on average, if the dataset is read in boxes of these `sides`.
    fn reads(&self, sides: &[u64], shape: &[u64]) -> f64 {
        let along = |((&unit, &side), &extent): ((&u64, &u64), &u64)| match () {
            () if side >= extent => 1.0,
            () if self.is_fixed => 1.0 + (unit - gcd(side, unit)) as f64 / side as f64,
            () => (unit as f64 / side as f64).max(1.0),
        };
        self.shape.iter().zip(sides).zip(shape).map(along).product()
    }
}

/// A regular grid over a shape that has elements. The boxes are numbered in row order.
pub(super) struct Boxes<'a> {
    shape: &'a [u64],
    sides: Vec<u64>,
    grid: Vec<u64>,
    /// How many times each element is read, on average.
    pub reads: f64,
}

impl<'a> Boxes<'a> {
    /// Boxes of at most `most` elements, and of about `wanted` if smaller ones would do.
    pub(super) fn new(shape: &'a [u64], grains: &[Grain; 2], wanted: u64, most: u64) -> Self {
        let units = |axis: usize| grains.each_ref().map(|grain| if grain.is_fixed { grain.shape[axis] } else { 1 });
        let reads = |sides: &[u64]| grains.iter().map(|grain| grain.reads(sides, shape)).sum::<f64>() / 2.0;
        let whole_units = |axis: usize| {
            let [a, b] = units(axis);
            let (common, least) = ((a / gcd(a, b)).saturating_mul(b), grains[0].shape[axis].max(grains[1].shape[axis]));
            least.div_ceil(common).saturating_mul(common).min(shape[axis])
        };
        let mut sides = Vec::from_iter((0..shape.len()).map(whole_units));
        while volume(&sides) > most.max(1) {
            // Each step takes the cut that adds least to the reading for the memory that it saves.
            let cuts = (0..shape.len()).flat_map(|axis| {
                let (sides, [a, b]) = (&sides, units(axis));
                let shorter = [a, b, 1].map(|unit| (sides[axis] - sides[axis].div_ceil(4)) / unit * unit);
                shorter.into_iter().filter(|&side| side > 0).map(move |side| {
                    let mut cut = sides.clone();
                    cut[axis] = side;
                    (cut, (sides[axis] as f64 / side as f64).ln())
                })
            });
            let price = |(cut, saved): &(Vec<u64>, f64)| (reads(cut) - reads(&sides)) / saved;
            let Some((cut, _)) = cuts.min_by(|a, b| price(a).total_cmp(&price(b))) else { break };
            sides = cut;
        }
        let sides = grown(sides, shape, wanted.min(most));
        Self { shape, grid: grid(shape, &sides), reads: reads(&sides), sides }
    }

    pub(super) fn count(&self) -> u64 {
        volume(&self.grid)
    }

    /// The elements in a box that is not cut short by the shape.
    pub(super) fn volume(&self) -> u64 {
        volume(&self.sides)
    }

    pub(super) fn ranges(&self, number: u64) -> Vec<Range<u64>> {
        cell_of(self.shape, &self.sides, &self.grid, number)
    }

    /// The numbers of the boxes that share elements with these ranges.
    pub(super) fn touching(&self, ranges: &[Range<u64>]) -> impl Iterator<Item = u64> {
        let spans = ranges.iter().zip(&self.sides).map(|(range, side)| range.start / side..range.end.div_ceil(*side));
        let spans = Vec::from_iter(spans);
        let counts = lengths(&spans);
        (0..volume(&counts)).map(move |place| {
            let steps = index_in(&counts, place).into_iter().zip(&spans).zip(&self.grid);
            steps.fold(0, |number, ((step, span), boxes)| number * boxes + span.start + step)
        })
    }
}

/// The ranges of the cell with this number, in a `grid` of cells with these `sides`.
pub(super) fn cell_of(shape: &[u64], sides: &[u64], grid: &[u64], number: u64) -> Vec<Range<u64>> {
    let axes = index_in(grid, number).into_iter().zip(sides).zip(shape);
    axes.map(|((index, &side), &extent)| index * side..(index * side).saturating_add(side).min(extent)).collect()
}

/// The index on each axis of the element at `place` in row order.
pub(super) fn index_in(shape: &[u64], mut place: u64) -> Vec<u64> {
    let mut index = vec![0; shape.len()];
    for (index, extent) in index.iter_mut().zip(shape).rev() {
        (*index, place) = (place % extent, place / extent);
    }
    index
}

pub(super) fn lengths(ranges: &[Range<u64>]) -> Vec<u64> {
    ranges.iter().map(|range| range.end - range.start).collect()
}

pub(super) fn volume(sides: &[u64]) -> u64 {
    sides.iter().copied().fold(1, u64::saturating_mul)
}

/// Multiplies the sides, the last one first, until the box has nearly `wanted` elements.
fn grown(mut sides: Vec<u64>, shape: &[u64], wanted: u64) -> Vec<u64> {
    for axis in (0..sides.len()).rev() {
        sides[axis] = sides[axis].saturating_mul((wanted / volume(&sides)).max(1)).min(shape[axis]);
    }
    sides
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[test]
fn chunks_are_decoded_about_once_within_the_memory() {
    let (shape, most) = ([327_680, 1024], 6 << 20);
    let chunked = |chunk: [u64; 2]| Grain::of_chunks(&chunk, &shape);
    for (grains, most_reads) in [
        ([chunked([128, 1024]), chunked([128, 1024])], 1.0),
        ([chunked([128, 1024]), chunked([1000, 100])], 1.05),
        ([chunked([997, 101]), chunked([1009, 103])], 1.15),
        ([chunked([1, 1024]), chunked([4096, 16])], 1.0),
        ([Grain::of_stretches(&shape, 8), chunked([5000, 7])], 1.0),
        ([chunked([1, 1024]), chunked([327_680, 1])], 9.0),
    ] {
        let boxes = Boxes::new(&shape, &grains, 1 << 17, most);
        assert!(boxes.volume() <= most && boxes.reads <= most_reads, "{:?}: {}", boxes.sides, boxes.reads);
        let covered: u64 = (0..boxes.count()).map(|number| volume(&lengths(&boxes.ranges(number)))).sum();
        assert_eq!(covered, volume(&shape));
    }
}
