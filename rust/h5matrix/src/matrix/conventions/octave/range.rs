//! A range such as `0:0.1:1`, of which only the three numbers are stored. Its elements are computed as they are read, and
//! have the bits that Octave's `load` gives them.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytemuck::{cast_slice, cast_slice_mut};

use super::layout::{Form, RANGE_COUNT, RANGE_MEMBERS};
use crate::element::{Conversion, ElementType, Transform, count_non_zeros};
use crate::error::{Result, bail, ensure};
use crate::format::Cost;
use crate::format::datatype::TypeClass;
use crate::matrix::conventions::lookup::{extents, has};
use crate::matrix::store::{DenseTarget, Store};
use crate::object::{Dataset, Object, Value};
use crate::pipeline::parallel::Job;
use crate::pipeline::{Picks, Port, put_rectangle};
use crate::storage::memory::Scratch;

/// How many elements are computed and passed on together.
const TILE_CELLS: u64 = 16 << 10;
/// Octave gives this count, or one more, to a range without an end.
const ENDLESS: u64 = i64::MAX as u64 - 1;
/// The relative error that Octave forgives when it counts the elements.
const TOLERANCE: f64 = 3.0 * f64::EPSILON;

#[derive(Clone, Copy)]
struct Bounds {
    base: f64,
    limit: f64,
    step: f64,
}

impl Bounds {
    fn of(value: &Dataset) -> Result<Self> {
        let is_record = value.element_count() == 1 && matches!(value.datatype().type_class(), TypeClass::Compound(_));
        let record = if is_record { value.values().next().transpose()? } else { None };
        if let Some(Value::Compound(members)) = record
            && members.len() == RANGE_MEMBERS.len()
            && let [Some(base), Some(limit), Some(step)] =
                RANGE_MEMBERS.map(|name| members.iter().find(|member| *member.0 == *name)?.1.as_f64())
        {
            return Ok(Self { base, limit, step });
        }
        bail!(Corrupt, "the value of an Octave range is not one record of the numbers {RANGE_MEMBERS:?}")
    }

    /// Octave multiplies, so that rounding errors do not add up.
    fn after(self, steps: f64) -> f64 {
        self.base + steps * self.step
    }

    /// The count of the elements up to the limit, or to one that rounding has put just beside it.
    fn count(self, form: Form) -> u64 {
        let Self { base, limit, step } = self;
        if step == 0.0 {
            // A constant range has its count in place of the limit.
            return limit as u64;
        }
        if step > 0.0 && limit < base || step < 0.0 && limit > base {
            return 0;
        }
        let overshoots = limit <= base && base + step < limit || limit >= base && base + step > limit;
        if form == Form::Range && overshoots {
            return 1;
        }
        let rough = tolerant_floor((limit - base + step) / step) as u64;
        if rough >= ENDLESS {
            return ENDLESS;
        }
        let ends_at_limit = |&count: &u64| {
            let last = self.after((count as i64 - 1) as f64);
            (last - limit).abs() < last.abs().max(limit.abs()) * TOLERANCE
        };
        [rough, rough.saturating_sub(1), rough + 1].into_iter().find(ends_at_limit).unwrap_or(rough)
    }

    /// The last element never lies beyond the limit, and is whole if all others are.
    fn clamped(self, last: f64) -> f64 {
        let reaches_limit = self.step > 0.0 && last >= self.limit || self.step < 0.0 && last <= self.limit;
        let last = if reaches_limit { self.limit } else { last };
        let is_index = |number: f64| number.fract() == 0.0 && number.abs() <= i64::MAX as f64;
        if is_index(self.base) && is_index(self.step) { last.round() } else { last }
    }
}

/// Hagerty's fuzzy floor of a positive number, which rounds up what lies within the tolerance of a whole number.
fn tolerant_floor(number: f64) -> f64 {
    let widest = 1.0 / (2.0 - TOLERANCE);
    let floor = (number + (TOLERANCE * (1.0 + number.floor())).clamp(TOLERANCE, widest)).floor();
    if floor - number < widest { floor } else { floor - 1.0 }
}

/// One row.
pub(super) struct RangeStore {
    variable: Object,
    bounds: Bounds,
    count: u64,
    last: f64,
}

impl RangeStore {
    pub(super) fn new(variable: &Object, value: &Dataset, form: Form) -> Result<Self> {
        let bounds @ Bounds { base, limit, step } = Bounds::of(value)?;
        let range = format!("the Octave range {base:?}:{step:?}:{limit:?}");
        // Octave saves what such numbers give as a scalar or a matrix.
        ensure!(base.is_finite() && step.is_finite() && !limit.is_nan(), Corrupt, "{range} is not finite");
        let stated = has(value, RANGE_COUNT)?.then(|| extents(value, RANGE_COUNT)).transpose()?.map(|[count]| count);
        // Arithmetic on an old range kept its count and not its limit, so the count alone decides.
        let is_counted = form == Form::OldRange && stated.is_some();
        let count = stated.filter(|_| is_counted).unwrap_or_else(|| bounds.count(form));
        ensure!(count < ENDLESS, TooLarge, "{range} has no end");
        if let Some(stated) = stated {
            ensure!(stated == count, Corrupt, "{range} has {count} elements, but {RANGE_COUNT} is {stated}");
        }
        let last = bounds.after(count.saturating_sub(1) as f64);
        let last = if is_counted { last } else { bounds.clamped(last) };
        Ok(Self { variable: variable.clone(), bounds, count, last })
    }

    fn element(&self, position: u64) -> f64 {
        match position {
            // Adding nothing to the base would take the sign from a zero.
            0 => self.bounds.base,
            _ if position + 1 == self.count => self.last,
            _ => self.bounds.after(position as f64),
        }
    }
}

impl Store for RangeStore {
    fn object(&self) -> &Object {
        &self.variable
    }

    fn shape(&self) -> [u64; 2] {
        [1, self.count]
    }

    fn datasets(&self) -> Vec<&Dataset> {
        Vec::new()
    }

    fn grain(&self, _: usize) -> u64 {
        1
    }

    fn element_type(&self, _: &Picks) -> ElementType {
        ElementType::Float64
    }

    /// The one row may be picked any number of times.
    fn read_dense(&self, [rows, cols]: [&Picks; 2], target: &DenseTarget<'_>) -> Result<u64> {
        let &DenseTarget { kind, destination, origin, strides, options, .. } = target;
        let bytes = rows.len().saturating_mul(cols.len()).saturating_mul(size_of::<f64>() as u64);
        self.variable.container().meter("the read").charge(Cost::Visited, bytes)?;
        let conversion = Conversion::with_rounding(ElementType::Float64.number(), kind, &options.rounding)?;
        let (tiles, non_zeros) = (if bytes == 0 { 0 } else { cols.len().div_ceil(TILE_CELLS) }, AtomicU64::new(0));
        let put = |tile: u64, [doubles, words]: &mut [Vec<f64>; 2], port: &mut dyn Port| {
            let left = tile * TILE_CELLS;
            doubles.clear();
            doubles.extend(cols.slice(left..cols.len().min(left + TILE_CELLS)).indices().map(|at| self.element(at)));
            words.resize(doubles.len(), 0.0);
            let cells = &mut cast_slice_mut(words)[..doubles.len() * kind.size()];
            conversion.apply(cast_slice(doubles), cells)?;
            non_zeros.fetch_add(count_non_zeros(kind, cells) * rows.len(), Relaxed);
            let (place, scratch) = (origin + left as i64 * strides[1], &mut Scratch::default());
            (0..rows.len() as i64).try_for_each(|row| {
                put_rectangle(port, cells, [1, doubles.len()], place + row * strides[0], strides, scratch)
            })
        };
        let poll = &|done| options.report(done, tiles);
        Job { pieces: 0..tiles, threads: options.threads, longest_claim: 32, poll }.run(&|tickets| {
            let mut buffers = Default::default();
            // SAFETY: each tile goes to one thread, and the strides give each of its elements a cell of its own.
            unsafe { destination.attach(&mut |port| tickets.try_for_each(|tile| put(tile, &mut buffers, port))) }
        })?;
        poll(tiles).map(|()| non_zeros.into_inner())
    }
}
