//! Counts, extremes and the mean of a matrix. Threads take in values while they are in the processor's cache.

mod sum;

use std::sync::Mutex;

use multiversion::multiversion;

use self::sum::ExactSum;
use super::Matrix;
use super::dense::DenseStore;
use crate::element::{ElementType, NumberEncoding, count_non_zeros, with_element};
use crate::error::{ErrorKind, Result};
use crate::object::{Layout, Value};
use crate::pipeline::parallel::lock;
use crate::pipeline::{Destination, Order, Port};

/// About how many cells of dense storage make one read, whose plan and masks are held in memory.
const BLOCK_CELLS: u64 = 1 << 25;
/// So many stay in the fastest cache from one loop over them to the next.
const BATCH_CELLS: usize = 2048;
/// A read in row order would hold many chunks at once, if they are narrower than this.
const NARROW: u64 = 32;
/// Each of these many lanes has its own extremes, so that the loop vectorises.
const LANES: usize = 8;

/// What [`Matrix::statistics`] finds. The zeros of a sparse matrix count like any other cell.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Statistics {
    /// The count of cells that are not zero. NaN is not zero.
    pub non_zeros: u64,
    /// The count of cells that are NaN, as missing values are. The other fields leave them out.
    pub nans: u64,
    /// The least value, if there is any: a [`Value::Integer`] for integers and booleans, or else a [`Value::Float`].
    pub min: Option<Value>,
    /// The greatest value, like `min`.
    pub max: Option<Value>,
    /// The double that is nearest to the exact mean. It is NaN only if there are infinities of both signs.
    pub mean: Option<f64>,
}

impl Matrix {
    /// Reads every value once, on all cores and in bounded memory. A sparse matrix is not made dense.
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("in.h5");
    /// # let mut out = h5matrix::Writer::create(&path)?;
    /// # out.write("/data", &h5matrix::ndarray::array![[1.0, 0.0], [f64::NAN, 5.0]], &Default::default())?;
    /// # out.commit()?;
    /// let found = h5matrix::File::open(&path)?.matrix("/data")?.statistics()?;
    /// assert_eq!((found.non_zeros, found.nans, found.max, found.mean), (3, 1, Some(5.0.into()), Some(2.0)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn statistics(&self) -> Result<Statistics> {
        let kind = match self.element_type().number().encoding {
            NumberEncoding::Signed => ElementType::Int64,
            NumberEncoding::Unsigned => ElementType::UInt64,
            _ => ElementType::Float64,
        };
        match self.statistics_as(kind) {
            // netCDF's integers can be missing without being declared so.
            Err(error) if error.kind() == ErrorKind::Conversion && kind != ElementType::Float64 => {
                self.with_rounding_warning(|matrix| matrix.statistics_as(ElementType::Float64))
            }
            outcome => outcome,
        }
    }

    fn statistics_as(&self, kind: ElementType) -> Result<Statistics> {
        let tallies = Tallies { kind, idle: Mutex::default() };
        if self.is_sparse() {
            with_element!(kind, T => self.for_entries::<T>(&|values| {
                tallies.with(|tally| tally.put(0, bytemuck::cast_slice(values)))
            }))?;
        } else {
            (if self.is_transposed { self.transposed() } else { self.clone() }).tally_dense(&tallies)?;
        }
        let mut total = tallies.take();
        lock(&tallies.idle).iter().for_each(|tally| total.merge(tally));
        Ok(total.into_statistics(u128::from(self.rows()) * u128::from(self.cols())))
    }

    fn tally_dense(&self, tallies: &Tallies) -> Result<()> {
        let (rows, cols, [tall, wide]) = (self.rows(), self.cols(), [0, 1].map(|axis| self.store.grain(axis)));
        let order = if wide < cols.min(NARROW) && tall >= NARROW { Order::Columns } else { Order::Rows };
        // A vast shape is left to one read, which skips what was never written, or else refuses it.
        let height = match self.check_pass() {
            Ok(()) if cols > 0 => (BLOCK_CELLS / cols).max(1).div_ceil(tall).saturating_mul(tall),
            _ => u64::MAX,
        };
        let (mut options, mut start) = (self.counting_cells().bypassing_cache(), 0);
        let single = self.store.as_dense().filter(|store| store.dataset.layout() != Layout::Virtual);
        options.omits_unwritten = single.is_some();
        loop {
            let count = height.min(rows - start);
            let block = self.slice(start..start + count, ..)?.with_options(options.for_step(start, count, rows));
            block.read_to(tallies.kind, order, tallies)?;
            start += count;
            if start == rows {
                break;
            }
        }
        let unread = rows * cols - lock(&tallies.idle).iter().map(|tally| tally.cells).sum::<u64>();
        match single.filter(|_| unread > 0) {
            Some(store) => self.tally_fill(store, unread, tallies).map_err(|error| self.blame(error)),
            None => Ok(()),
        }
    }

    /// Counts so many cells of the fill value in one step, since a tiny file can declare any number of them.
    fn tally_fill(&self, store: &DenseStore, count: u64, tallies: &Tallies) -> Result<()> {
        let (mut value, mut fills) = (0u64, Tally::new(tallies.kind));
        store.decoding.with_transform(tallies.kind, &self.options.rounding, |transform| {
            let zero = vec![0; transform.input_size()];
            let stored = store.dataset.fill().map_or(&zero[..], |fill| &fill[..zero.len()]);
            transform.apply(stored, bytemuck::bytes_of_mut(&mut value))
        })?;
        fills.put(0, bytemuck::bytes_of(&value))?;
        fills.repeat(count);
        lock(&tallies.idle).push(fills);
        Ok(())
    }
}

/// One thread's share of the result. It need not be given the zeros.
struct Tally {
    /// One of the three types of 64 bits.
    kind: ElementType,
    /// How many it was given.
    cells: u64,
    non_zeros: u64,
    nans: u64,
    /// The least and the greatest, of which only one pair is used.
    floats: [f64; 2],
    integers: [i128; 2],
    sum: ExactSum,
}

impl Tally {
    fn new(kind: ElementType) -> Self {
        let (floats, integers) = ([f64::INFINITY, f64::NEG_INFINITY], [i128::MAX, i128::MIN]);
        Self { kind, cells: 0, non_zeros: 0, nans: 0, floats, integers, sum: ExactSum::default() }
    }

    /// Counts each cell so far `times` times.
    fn repeat(&mut self, times: u64) {
        [self.cells, self.non_zeros, self.nans] = [self.cells, self.non_zeros, self.nans].map(|count| count * times);
        self.sum.multiply(times);
    }

    /// Adding `bias` makes the integers unsigned. There must be at least one.
    fn add_integers(&mut self, values: &[[u8; 8]], bias: u64) {
        let ([min, max], sum) = survey_integers(values, bias);
        let unbiased = |value: u64| i128::from(value) - i128::from(bias);
        self.integers = [self.integers[0].min(unbiased(min)), self.integers[1].max(unbiased(max))];
        self.sum.add_integer(sum - i128::from(bias) * values.len() as i128);
    }

    fn add_floats(&mut self, values: &[[u8; 8]]) {
        self.nans += survey_floats(values, &mut self.floats);
        values.iter().for_each(|&bytes| self.sum.add_float(f64::from_ne_bytes(bytes)));
    }

    fn merge(&mut self, other: &Self) {
        self.cells += other.cells;
        (self.non_zeros, self.nans) = (self.non_zeros + other.non_zeros, self.nans + other.nans);
        self.floats = [self.floats[0].min(other.floats[0]), self.floats[1].max(other.floats[1])];
        self.integers = [self.integers[0].min(other.integers[0]), self.integers[1].max(other.integers[1])];
        self.sum.merge(&other.sum);
    }

    fn into_statistics(mut self, cells: u128) -> Statistics {
        let (non_zeros, nans) = (self.non_zeros, self.nans);
        let numbers = cells - u128::from(nans);
        if numbers == 0 {
            return Statistics { non_zeros, nans, min: None, max: None, mean: None };
        }
        if u128::from(non_zeros) < cells {
            self.add_integers(&[[0; 8]], 0);
            self.add_floats(&[[0; 8]]);
        }
        let mean = match self.floats {
            [f64::NEG_INFINITY, f64::INFINITY] => f64::NAN,
            [f64::NEG_INFINITY, _] => f64::NEG_INFINITY,
            [_, f64::INFINITY] => f64::INFINITY,
            _ => self.sum.mean(numbers),
        };
        let [min, max] = match self.kind {
            // Which of the two zeros was met first depends on the threads, so the sign is dropped.
            ElementType::Float64 => self.floats.map(|extreme| Some(Value::Float(extreme + 0.0))),
            _ => self.integers.map(|extreme| Some(Value::Integer(extreme))),
        };
        Statistics { non_zeros, nans, min, max, mean: Some(mean) }
    }
}

/// The extremes and the sum of fewer than 2^32 biased integers. Their halves are added apart, which vectorises.
#[multiversion(targets("x86_64+avx2"))]
fn survey_integers(values: &[[u8; 8]], bias: u64) -> ([u64; 2], i128) {
    let (mut least, mut greatest, mut high, mut low) = (u64::MAX, 0, 0u64, 0u64);
    for &bytes in values {
        let value = u64::from_ne_bytes(bytes).wrapping_add(bias);
        (least, greatest) = (least.min(value), greatest.max(value));
        (high, low) = (high.wrapping_add(value >> 32), low.wrapping_add(value & 0xFFFF_FFFF));
    }
    ([least, greatest], (i128::from(high) << 32) + i128::from(low))
}

/// Widens the extremes to hold the values, and gives the count of NaN.
#[multiversion(targets("x86_64+avx2"))]
fn survey_floats(values: &[[u8; 8]], extremes: &mut [f64; 2]) -> u64 {
    let (mut least, mut greatest, mut nans) = ([extremes[0]; LANES], [extremes[1]; LANES], [0; LANES]);
    let (groups, rest) = values.as_chunks::<LANES>();
    let mut take = |lane: usize, bytes: [u8; 8]| {
        let value = f64::from_ne_bytes(bytes);
        least[lane] = if value < least[lane] { value } else { least[lane] };
        greatest[lane] = if value > greatest[lane] { value } else { greatest[lane] };
        nans[lane] += u64::from(value.is_nan());
    };
    for group in groups {
        for (lane, &bytes) in group.iter().enumerate() {
            take(lane, bytes);
        }
    }
    rest.iter().for_each(|&bytes| take(0, bytes));
    *extremes = [least.into_iter().fold(extremes[0], f64::min), greatest.into_iter().fold(extremes[1], f64::max)];
    nans.iter().sum()
}

impl Port for Tally {
    fn put(&mut self, _: u64, cells: &[u8]) -> Result<()> {
        self.cells += (cells.len() / size_of::<u64>()) as u64;
        self.non_zeros += count_non_zeros(self.kind, cells);
        for words in cells.as_chunks().0.chunks(BATCH_CELLS) {
            match self.kind {
                ElementType::Int64 => self.add_integers(words, 1 << 63),
                ElementType::UInt64 => self.add_integers(words, 0),
                _ => self.add_floats(words),
            }
        }
        Ok(())
    }
}

/// A destination that keeps no cells.
struct Tallies {
    kind: ElementType,
    idle: Mutex<Vec<Tally>>,
}

impl Tallies {
    fn take(&self) -> Tally {
        lock(&self.idle).pop().unwrap_or_else(|| Tally::new(self.kind))
    }

    fn with(&self, work: impl FnOnce(&mut Tally) -> Result<()>) -> Result<()> {
        let mut tally = self.take();
        let outcome = work(&mut tally);
        lock(&self.idle).push(tally);
        outcome
    }
}

impl Destination for Tallies {
    unsafe fn attach(&self, work: &mut dyn FnMut(&mut dyn Port) -> Result<()>) -> Result<()> {
        self.with(|tally| work(tally))
    }

    fn is_zeroed(&self) -> bool {
        true
    }
}
