//! Decides which rows make each window of an epoch, and in which order they come.
//!
//! With `n` windows, the units are taken `n` at a time in their stored order, and dealt out at random, one to each
//! window. So every window has rows from all parts of the matrix, even if the file is sorted by label.

use super::BatchOptions;
use super::random::Random;
use super::units::{self, StoredOrder, Unit};
use crate::error::Result;
use crate::matrix::Matrix;
use crate::storage::memory::reserve;

pub(super) struct Schedule {
    order: StoredOrder,
    /// Unit `i` belongs to window `i % windows`. Some are empty.
    units: Vec<Unit>,
    pub windows: usize,
    /// The most rows in a window, and the most bytes.
    pub most_rows: u64,
    pub most_bytes: u64,
    seed: u64,
}

/// The rows of one window that have not been given out yet. A *slot* is a row's place in the window.
#[derive(Default)]
pub(super) struct Shuffled {
    pub slots: Vec<usize>,
    /// The first slot of each unit, and its position in the stored order.
    starts: Vec<(usize, u64)>,
}

impl Schedule {
    pub(super) fn new(matrix: &Matrix, options: &BatchOptions) -> Result<Self> {
        matrix.check_pass()?;
        let order = StoredOrder::of(matrix)?;
        let window_bytes = units::window_bytes(matrix, &order, options.memory_bytes);
        let mut units = units::cut(matrix, &order, window_bytes)?;
        let windows = fewest_windows(&units, window_bytes);
        let padded = units.len().next_multiple_of(windows);
        reserve(&mut units, windows as u64)?;
        units.resize(padded, Unit::default());
        let mut random = Random::new(options.seed, 0);
        units.chunks_mut(windows).for_each(|round| random.shuffle(round));
        let most = |size: fn(&Unit) -> u64| {
            (0..windows).map(|window| units.iter().skip(window).step_by(windows).map(size).sum()).max().unwrap_or(0)
        };
        let (most_rows, most_bytes) = (most(|unit| unit.positions.end - unit.positions.start), most(|unit| unit.bytes));
        Ok(Self { order, units, windows, most_rows, most_bytes, seed: options.seed })
    }

    fn units_of(&self, window: usize) -> impl Iterator<Item = &Unit> {
        self.units.iter().skip(window).step_by(self.windows).filter(|unit| !unit.positions.is_empty())
    }

    /// The rows of a window, by slot.
    pub(super) fn rows_of(&self, window: usize, matrix: &Matrix) -> Result<Matrix> {
        self.order.select(matrix, self.units_of(window).map(|unit| unit.positions.clone()))
    }

    pub(super) fn shuffle(&self, window: usize) -> Result<Shuffled> {
        let (mut shuffled, mut rows) = (Shuffled::default(), 0);
        for Unit { positions, .. } in self.units_of(window) {
            shuffled.starts.push((rows as usize, positions.start));
            rows += positions.end - positions.start;
        }
        reserve(&mut shuffled.slots, rows)?;
        shuffled.slots.extend(0..rows as usize);
        Random::new(self.seed, 1 + window as u64).shuffle(&mut shuffled.slots);
        Ok(shuffled)
    }

    /// The index in the matrix of the row in this slot.
    pub(super) fn row_in(&self, shuffled: &Shuffled, slot: usize) -> u64 {
        let (first_slot, position) = shuffled.starts[shuffled.starts.partition_point(|start| start.0 <= slot) - 1];
        self.order.row_at(position + (slot - first_slot) as u64)
    }
}

/// About the fewest windows with which none can be too large, however the units are dealt. Each unit fits a window, so
/// the search ends at the latest when there are as many windows as units.
fn fewest_windows(units: &[Unit], window_bytes: u64) -> usize {
    let largest = |round: &[Unit]| u128::from(round.iter().map(|unit| unit.bytes).max().unwrap_or(0));
    let mut windows = 1;
    while units.chunks(windows).map(largest).sum::<u128>() > window_bytes.into() {
        windows = (windows + 1 + windows / 32).min(units.len());
    }
    windows
}
