//! Finds the smallest form for a run of values.
//!
//! A small sample tells which forms are worth a pass over all the values, and that pass gives their true size. A
//! misleading sample can cost space but never exactness, which the encoder checks for itself.

use super::block::{Form, POWERS_OF_TEN, Scale};
use super::dictionary::Dictionary;
use super::kernels::{self, is_same};

const SAMPLE: usize = 32;
/// Hashing is the slowest test. For values that never repeat, it gives up after this many.
const LARGEST_DICTIONARY: usize = 1024;
/// The most distinct values that a dictionary with codes of one byte leaves to patches.
const DICTIONARY_OUTLIERS: usize = 32;
const MOST_SCALES_TRIED: usize = 4;
/// Each form of integers, with its highest code.
const INTEGERS: [(Form, f64); 3] =
    [(Form::Integers1, u8::MAX as f64), (Form::Integers2, u16::MAX as f64), (Form::Integers4, u32::MAX as f64)];

pub(super) enum Parameters {
    None,
    Constant(f64),
    Pair([f64; 2]),
    Scale(Scale),
    Dictionary(Dictionary),
}

impl Parameters {
    fn size(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Constant(_) => 8,
            Self::Pair(_) => 16,
            Self::Scale(scale) => 9 + 8 * usize::from(scale.nan.is_some()),
            Self::Dictionary(dictionary) => 2 + 8 * dictionary.len(),
        }
    }
}

pub(super) struct Choice {
    pub form: Form,
    pub parameters: Parameters,
    /// The bytes of the parameters, codes and patches.
    pub size: usize,
}

/// The smallest form, if one takes less than `limit` bytes. `values` is not empty, and `spare` is as long.
pub(super) fn choose(values: &[f64], patch_size: usize, limit: usize, spare: &mut [f64]) -> Option<Choice> {
    let mut sample = [0.0; SAMPLE];
    let sample = take_sample(values, &mut sample);
    let mut search = Search { values, sample, patch_size, limit, best: None };
    search.offer(Form::Doubles, Parameters::None, values.len());
    search.try_commonest();
    search.try_integers(spare);
    search.try_singles();
    search.try_dictionary();
    search.best
}

/// One value from each of equal stretches, sorted. The place within a stretch varies, or periodic data would fool it.
fn take_sample<'a>(values: &[f64], sample: &'a mut [f64; SAMPLE]) -> &'a [f64] {
    let count = values.len().min(SAMPLE);
    for (index, value) in sample[..count].iter_mut().enumerate() {
        let fraction = u64::from((index as u32).pow(2).wrapping_mul(0x9E37_79B9) >> 16);
        let at = (((index as u64) << 16 | fraction) * values.len() as u64 / count as u64) >> 16;
        *value = values[at as usize];
    }
    sample[..count].sort_unstable_by(f64::total_cmp);
    &sample[..count]
}

/// The whole number that gives `value` when `unscale` divides it by `power`, or NaN.
#[inline(always)]
fn scaled(value: f64, power: f64, unscale: impl Fn(f64) -> f64) -> f64 {
    // Adding zero turns -0.0 into the 0.0 that a code would give.
    let whole = (value * power).round_ties_even() + 0.0;
    if is_same(unscale(whole), value) & (whole.abs() < f64::INFINITY) { whole } else { f64::NAN }
}

/// The fewest decimals, from `least` on, with which `needed` of the values are integers that codes can reach from
/// `centre`.
fn find_decimals(values: &[f64], centre: f64, least: usize, needed: usize) -> Option<usize> {
    for (decimals, &power) in POWERS_OF_TEN.iter().enumerate().skip(least) {
        let is_near = |value: f64| (value - centre).abs() * power <= u32::MAX as f64;
        if kernels::count(values, is_near) < needed {
            break;
        }
        if kernels::count(values, |value| is_near(value) & !scaled(value, power, |n| n / power).is_nan()) >= needed {
            return Some(decimals);
        }
    }
    None
}

struct Search<'a> {
    values: &'a [f64],
    sample: &'a [f64],
    patch_size: usize,
    /// The size to beat.
    limit: usize,
    best: Option<Choice>,
}

impl Search<'_> {
    /// `held` values need no patch. Patches are slow to multiply, so they are never the majority.
    fn offer(&mut self, form: Form, parameters: Parameters, held: usize) {
        let patches = self.values.len() - held;
        let size = parameters.size() + form.code_bytes(self.values.len()) + patches * self.patch_size;
        if size < self.limit && patches <= held {
            (self.limit, self.best) = (size, Some(Choice { form, parameters, size }));
        }
    }

    fn may_win(&self, form: Form) -> bool {
        form.code_bytes(self.values.len()) < self.limit
    }

    fn occurrences(&self, wanted: f64) -> usize {
        kernels::count(self.values, |value| is_same(value, wanted))
    }

    /// A constant, and one bit a value.
    fn try_commonest(&mut self) {
        let (mut first, mut second): (&[f64], &[f64]) = (&[], &[]);
        for run in self.sample.chunk_by(|&a, &b| is_same(a, b)) {
            if run.len() > first.len() {
                (first, second) = (run, first);
            } else if run.len() > second.len() {
                second = run;
            }
        }
        if 3 * (first.len() + second.len()) < self.sample.len() {
            return;
        }
        let (common, held) = (first[0], self.occurrences(first[0]));
        if common == 1.0 {
            self.offer(Form::Ones, Parameters::None, held);
        } else {
            self.offer(Form::Constant, Parameters::Constant(common), held);
        }
        if self.may_win(Form::Bits)
            && let Some(&other) = second.iter().chain(self.values).find(|&&value| !is_same(value, common))
        {
            self.offer(Form::Bits, Parameters::Pair([common, other]), held + self.occurrences(other));
        }
    }

    /// Starts with the decimals that suit half of the sample, and goes on with those of the values left over.
    fn try_integers(&mut self, wholes: &mut [f64]) {
        let Some(start) = self.sample.iter().position(|value| value.is_finite()) else { return };
        let finite = &self.sample[start..][..kernels::count(self.sample, f64::is_finite)];
        let quartiles = [1, 2, 3].map(|quarter| finite[finite.len() * quarter / 4]);
        if !self.may_win(Form::Integers1) {
            return;
        }
        let mut next = find_decimals(finite, quartiles[1], 0, finite.len().div_ceil(2));
        for _ in 0..MOST_SCALES_TRIED {
            let Some(decimals) = next else { return };
            let power = POWERS_OF_TEN[decimals];
            if decimals == 0 {
                kernels::map(self.values, wholes, |value| scaled(value, 1.0, |whole| whole));
            } else {
                kernels::map(self.values, wholes, |value| scaled(value, power, |whole| whole / power));
            }
            let fitting = kernels::count(wholes, |whole| !whole.is_nan());
            let nan = (fitting < wholes.len()).then(|| self.first_nan()).flatten();
            let nans = nan.map_or(0, |nan| self.occurrences(nan));
            let scale = Scale { decimals: decimals as u8, bias: 0.0, nan };
            self.try_widths(wholes, scale, [fitting, nans], quartiles.map(|value| (value * power).round()));
            if fitting + nans == wholes.len() {
                return;
            }

            let misfits = self.values.iter().zip(&*wholes).filter(|(value, whole)| whole.is_nan() && !value.is_nan());
            let mut some = [f64::NAN; SAMPLE];
            some.iter_mut().zip(misfits).for_each(|(slot, (&value, _))| *slot = value);
            let needed = (kernels::count(&some, f64::is_finite) / 4).max(1);
            next = find_decimals(&some, quartiles[1], decimals + 1, needed);
        }
    }

    /// One from the sample is more likely to be the usual kind.
    fn first_nan(&self) -> Option<f64> {
        self.sample.iter().chain(self.values).copied().find(|value| value.is_nan())
    }

    /// Of `wholes`, `fitting` are numbers, and `nans` of the others can have the code for NaN.
    fn try_widths(&mut self, wholes: &[f64], scale: Scale, [fitting, nans]: [usize; 2], quartiles: [f64; 3]) {
        let [least, greatest] = kernels::extremes(wholes, 0.0, f64::INFINITY);
        for (form, highest) in INTEGERS {
            let span = highest - f64::from(scale.nan.is_some());
            let with_bias = |bias| Parameters::Scale(Scale { bias, ..scale });
            if !self.may_win(form) {
                return;
            }
            if greatest - least <= span {
                return self.offer(form, with_bias(least), fitting + nans);
            }
            if quartiles[2] - quartiles[0] > span {
                continue;
            }
            // The bulk fits, so the outliers may be below it, above it or on both sides.
            let [low, high] = kernels::extremes(wholes, quartiles[1], span);
            let biases = [low, high - span, quartiles[1] - (span / 2.0).floor()];
            for &bias in &biases[..if high - low <= span { 1 } else { 3 }] {
                let reached = kernels::count(wholes, |whole| (whole >= bias) & (whole - bias <= span));
                self.offer(form, with_bias(bias), reached + nans);
            }
        }
    }

    fn try_singles(&mut self) {
        let fits = |value: f64| is_same(f64::from(value as f32), value);
        if self.may_win(Form::Singles) && 3 * kernels::count(self.sample, fits) >= self.sample.len() {
            self.offer(Form::Singles, Parameters::None, kernels::count(self.values, fits));
        }
    }

    fn try_dictionary(&mut self) {
        let count = self.values.len();
        let affordable = |form: Form| self.limit.saturating_sub(form.code_bytes(count)) / 8;
        let most = (affordable(Form::Dictionary1).min(256 + DICTIONARY_OUTLIERS))
            .max(affordable(Form::Dictionary2).min(LARGEST_DICTIONARY));
        if most < self.sample.chunk_by(|&a, &b| is_same(a, b)).count() {
            return;
        }
        let Some(all) = Dictionary::of(self.values, most as u16) else { return };
        if all.len() <= 256 {
            return self.offer(Form::Dictionary1, Parameters::Dictionary(all), count);
        }
        let (commonest, left_out) = all.commonest(256);
        self.offer(Form::Dictionary1, Parameters::Dictionary(commonest), count - left_out);
        self.offer(Form::Dictionary2, Parameters::Dictionary(all), count);
    }
}
