//! Seeded shapes, slices and memory layouts.

use h5matrix::ndarray::{ArrayD, Axis, IxDyn, Slice, SliceInfo, SliceInfoElem};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng, rngs::SmallRng};

pub struct Random(pub SmallRng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(SmallRng::seed_from_u64(seed))
    }

    /// From `low` to `high`, both included.
    pub fn between(&mut self, low: usize, high: usize) -> usize {
        self.0.random_range(low..=high)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    pub fn one_of<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.0).unwrap().clone()
    }

    /// Mostly small, and now and then large enough for many pieces, tiles and bands.
    pub fn shape(&mut self) -> Vec<usize> {
        if self.chance(0.15) {
            let large: [&[usize]; 7] =
                [&[300_000], &[700, 600], &[3, 90_000], &[90_000, 3], &[70, 60, 50], &[200_000, 1], &[2, 300, 400]];
            return self.one_of(&large).to_vec();
        }
        let rank = self.one_of(&[0, 1, 2, 2, 2, 3, 3, 4, 5]);
        let longest = [1, 300, 60, 14, 7, 4][rank];
        (0..rank)
            .map(|_| {
                if self.chance(0.02) {
                    0
                } else if self.chance(0.1) {
                    1
                } else {
                    self.between(1, longest)
                }
            })
            .collect()
    }

    /// At most a few thousand chunks, which often span an axis.
    pub fn chunks(&mut self, shape: &[usize]) -> Vec<usize> {
        let mut chunk = |&extent: &usize| {
            if self.chance(0.3) { extent.max(1) } else { self.between(extent / 14 + 1, extent / 2 + 1) }
        };
        shape.iter().map(&mut chunk).collect()
    }

    /// Small whole numbers, which every type holds, a third of them zero.
    pub fn values(&mut self, shape: &[usize]) -> ArrayD<f64> {
        ArrayD::from_shape_simple_fn(shape, || self.between(0, 180).saturating_sub(60) as f64)
    }

    pub fn range(&mut self, extent: usize) -> std::ops::Range<usize> {
        if self.chance(0.3) {
            return 0..extent;
        }
        let start = self.between(0, extent * 2 / 3);
        start..self.between(start, extent)
    }

    pub fn indices(&mut self, extent: usize) -> Vec<usize> {
        let count = if extent == 0 { 0 } else { self.between(0, 40) };
        let mut indices: Vec<_> = (0..count).map(|_| self.between(0, extent - 1)).collect();
        if self.chance(0.3) {
            indices.sort_unstable();
        }
        indices
    }

    pub fn slice(&mut self, shape: &[usize]) -> SliceInfo<Vec<SliceInfoElem>, IxDyn, IxDyn> {
        let mut axes = Vec::new();
        for &extent in shape {
            if self.chance(0.05) {
                axes.push(SliceInfoElem::NewAxis);
            }
            let range = self.range(extent);
            axes.push(match extent > 0 && self.chance(0.15) {
                true => SliceInfoElem::Index(self.between(0, 2 * extent - 1) as isize - extent as isize),
                false => Slice::from(range).step_by(self.one_of(&[1, 1, 1, 1, 2, 3, 50, -1, -2])).into(),
            });
        }
        axes.try_into().unwrap()
    }

    /// An array of `filler` with its axes in any order, perhaps reversed, and with gaps between its elements.
    pub fn layout<T: Clone>(&mut self, shape: &[usize], filler: T) -> ArrayD<T> {
        let mut order = Vec::from_iter(0..shape.len());
        match self.between(0, 3) {
            0 => order.reverse(),
            1 => order.shuffle(&mut self.0),
            _ => {}
        }
        let is_plain = self.chance(0.5);
        let steps: Vec<isize> = order.iter().map(|_| if is_plain { 1 } else { self.one_of(&[1, 1, 2, -1]) }).collect();
        let margin = usize::from(!is_plain);
        let mut array = ArrayD::from_elem(
            Vec::from_iter((0..order.len()).map(|at| shape[order[at]] * steps[at].unsigned_abs() + margin)),
            filler,
        );
        for (axis, step) in steps.into_iter().enumerate() {
            array.slice_axis_inplace(Axis(axis), Slice::from(margin..).step_by(step));
        }
        array.permuted_axes(Vec::from_iter(
            (0..order.len()).map(|axis| order.iter().position(|&at| at == axis).unwrap()),
        ))
    }
}

pub fn wide(numbers: &[usize]) -> Vec<u64> {
    numbers.iter().map(|&number| number as u64).collect()
}
