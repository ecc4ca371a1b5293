//! Cuts two datasets of one shape into boxes, so that few chunks of either lie in more than one.

use crate::pipeline::grid::{Grid, count_of, greatest_common_divisor, least_common_multiple};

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
            () if self.is_fixed => 1.0 + (unit - greatest_common_divisor(side, unit)) as f64 / side as f64,
            () => (unit as f64 / side as f64).max(1.0),
        };
        self.shape.iter().zip(sides).zip(shape).map(along).product()
    }
}

/// The boxes for a shape that has elements.
pub(super) struct Boxes {
    pub grid: Grid,
    /// How many times each element is read, on average.
    pub reads: f64,
}

impl Boxes {
    /// Boxes of at most `most` elements, and of about `wanted` if smaller ones would do.
    pub(super) fn new(shape: &[u64], grains: &[Grain; 2], wanted: u64, most: u64) -> Self {
        let units = |axis: usize| grains.each_ref().map(|grain| if grain.is_fixed { grain.shape[axis] } else { 1 });
        let reads = |sides: &[u64]| grains.iter().map(|grain| grain.reads(sides, shape)).sum::<f64>() / 2.0;
        let whole_units = |axis: usize| {
            let [a, b] = units(axis);
            let (common, least) = (least_common_multiple(a, b), grains[0].shape[axis].max(grains[1].shape[axis]));
            least.div_ceil(common).saturating_mul(common).min(shape[axis])
        };
        let mut sides = Vec::from_iter((0..shape.len()).map(whole_units));
        while count_of(&sides) > most.max(1) {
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
        Self { reads: reads(&sides), grid: Grid::new(shape, sides) }
    }
}

/// Multiplies the sides, the last one first, until the box has nearly `wanted` elements.
fn grown(mut sides: Vec<u64>, shape: &[u64], wanted: u64) -> Vec<u64> {
    for axis in (0..sides.len()).rev() {
        sides[axis] = sides[axis].saturating_mul((wanted / count_of(&sides)).max(1)).min(shape[axis]);
    }
    sides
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
        let Boxes { grid, reads } = Boxes::new(&shape, &grains, 1 << 17, most);
        assert!(count_of(&grid.step) <= most && reads <= most_reads, "{:?}: {reads}", grid.step);
        let sizes = (0..grid.count()).map(|number| count_of(&crate::pipeline::grid::shape_of(&grid.region(number))));
        assert_eq!(sizes.sum::<u64>(), count_of(&shape));
    }
}
