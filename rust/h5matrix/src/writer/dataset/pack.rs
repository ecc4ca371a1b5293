//! Looks at values before they are written, to find the smallest exact way to store them.

use std::collections::BTreeMap;
use std::sync::Mutex;

use multiversion::multiversion;

use crate::element::{Conversion, ElementType, Transform};
use crate::error::Result;
use crate::filter::{self, Filter};
use crate::pipeline::parallel::lock;
use crate::pipeline::{InputArray, for_elements, gather_all};
use crate::writer::WriteOptions;

/// The values in one sample. Deflate looks back 32 KiB, so longer ones would tell no more.
const SAMPLE: u64 = 32 << 10;

/// Samples start at 0 and then four times as far in each time, so the length need not be known.
fn sample_starts() -> impl Iterator<Item = u64> {
    std::iter::once(0).chain((0..20).map(|step| (4 * SAMPLE) << (2 * step)))
}

pub(in crate::writer) struct Statistics {
    kind: ElementType,
    seen: u64,
    found: Mutex<(Spread, BTreeMap<u64, Vec<u8>>)>,
}

/// What decides the narrowest type.
#[derive(Clone, Copy)]
struct Spread {
    lowest: f64,
    highest: f64,
    /// -0.0 is not whole here, since an integer would lose its sign.
    are_whole: bool,
    fit_f32: bool,
}

impl Spread {
    const OF_NOTHING: Self = Self { lowest: 0.0, highest: 0.0, are_whole: true, fit_f32: true };

    #[inline(always)]
    fn with(self, other: Self) -> Self {
        Self {
            lowest: if other.lowest < self.lowest { other.lowest } else { self.lowest },
            highest: if other.highest > self.highest { other.highest } else { self.highest },
            are_whole: self.are_whole & other.are_whole,
            fit_f32: self.fit_f32 & other.fit_f32,
        }
    }

    fn holds_in(&self, kind: ElementType) -> bool {
        let within = |lowest: f64, highest: f64| self.are_whole && lowest <= self.lowest && self.highest <= highest;
        match kind {
            ElementType::Int8 => within(i8::MIN.into(), i8::MAX.into()),
            ElementType::UInt8 => within(0.0, u8::MAX.into()),
            ElementType::Int16 => within(i16::MIN.into(), i16::MAX.into()),
            ElementType::UInt16 => within(0.0, u16::MAX.into()),
            ElementType::Int32 => within(i32::MIN.into(), i32::MAX.into()),
            ElementType::UInt32 => within(0.0, u32::MAX.into()),
            _ => self.fit_f32,
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn spread_of_doubles(doubles: &[u8]) -> Spread {
    doubles.as_chunks().0.iter().map(|bytes| f64::from_ne_bytes(*bytes)).fold(Spread::OF_NOTHING, |spread, value| {
        spread.with(Spread {
            lowest: value,
            highest: value,
            are_whole: (value.trunc() == value) & (value.to_bits() != (-0.0f64).to_bits()),
            fit_f32: f64::from(value as f32).to_bits() == value.to_bits(),
        })
    })
}

/// The bounds may be rounded, since they are only compared with those of 32-bit types.
#[multiversion(targets("x86_64+avx2"))]
fn spread_of_integers(integers: &[u8], are_signed: bool) -> Spread {
    let value = |bytes: &[u8; 8]| match i64::from_ne_bytes(*bytes) {
        ..0 if !are_signed => i64::MAX,
        value => value,
    };
    let values = integers.as_chunks().0.iter().map(value);
    let (lowest, highest) = values.fold((0, 0), |(lowest, highest), value| (value.min(lowest), value.max(highest)));
    Spread { lowest: lowest as f64, highest: highest as f64, are_whole: true, fit_f32: false }
}

impl Statistics {
    /// For values that would otherwise be stored as `kind`.
    pub(in crate::writer) fn new(kind: ElementType) -> Self {
        Self { kind, seen: 0, found: (Spread::OF_NOTHING, BTreeMap::new()).into() }
    }

    /// The 64-bit type in which the values are looked at, and which holds them exactly.
    fn wide_kind(&self) -> ElementType {
        if self.kind.size() == 8 { self.kind } else { ElementType::Float64 }
    }

    /// Takes in the next values.
    pub(in crate::writer) fn add(&mut self, values: &InputArray<'_>, threads: usize) -> Result<()> {
        self.look_at(values, threads, |position, wide| {
            let start = self.seen + position;
            sample_starts().find(|at| (start..start + wide.len() as u64 / 8).contains(at))
        })?;
        self.seen += values.count();
        Ok(())
    }

    /// As [`Statistics::add`] for the `cells` of a matrix, all of which are zero but for these `entries`.
    pub(in crate::writer) fn add_sparse(
        &mut self,
        cells: &InputArray<'_>,
        entries: &InputArray<'_>,
        threads: usize,
    ) -> Result<()> {
        self.look_at(entries, threads, |_, _| None)?;
        let (&[rows, cols], start) = (cells.shape(), self.seen) else { return self.add(cells, threads) };
        self.seen = start.saturating_add(rows.saturating_mul(cols));
        for at in sample_starts().filter(|at| (start..self.seen).contains(at)) {
            let (row, width) = ((at - start) / cols, cols.min(SAMPLE));
            let part = cells.part(&[row, (at % cols).min(cols - width)], vec![(SAMPLE / width).min(rows - row), width]);
            let mut sample = vec![0; 8 * part.count() as usize];
            gather_all(&part, self.wide_kind(), &mut sample)?;
            lock(&self.found).1.insert(at, sample);
        }
        Ok(())
    }

    /// `sample_at` gets the position and the values of each stretch, and says which sample it is, if any.
    fn look_at(
        &self,
        values: &InputArray<'_>,
        threads: usize,
        sample_at: impl Fn(u64, &[u8]) -> Option<u64> + Sync,
    ) -> Result<()> {
        let kind = self.wide_kind();
        for_elements(values, kind, threads, &|position, wide| {
            let spread = match kind {
                ElementType::Float64 => spread_of_doubles(wide),
                _ => spread_of_integers(wide, kind == ElementType::Int64),
            };
            let mut found = lock(&self.found);
            found.0 = found.0.with(spread);
            found
                .1
                .extend(sample_at(position, wide).map(|at| (at, wide[..wide.len().min(8 * SAMPLE as usize)].to_vec())));
            Ok(())
        })
    }

    /// The options with the type and the shuffle decided, where the caller has not chosen them.
    pub(in crate::writer) fn decide(self, options: &WriteOptions) -> Result<WriteOptions> {
        use ElementType::{Float32, Float64, Int8, Int16, Int32, UInt8, UInt16, UInt32};
        let (spread, samples) = &*lock(&self.found);
        // Signed types come first: other programs subtract in them without wrapping around.
        let mut narrower = [Int8, UInt8, Int16, UInt16, Float32, Int32, UInt32]
            .into_iter()
            .filter(|kind| kind.size() < self.kind.size());
        let narrowest = narrower.find(|&kind| (kind != Float32 || self.kind == Float64) && spread.holds_in(kind));
        let may_narrow = !options.keeps_type && options.fill_value.is_none();
        let stored = options.stored_as.or(narrowest.filter(|_| may_narrow)).unwrap_or(self.kind);

        let (mut workspace, mut sizes) = (filter::Workspace::default(), [0, 0]);
        for sample in samples.values().filter(|_| stored.size() > 1) {
            let mut plain = vec![0; sample.len() / 8 * stored.size()];
            // A value that does not fit the caller's type is left for the write to refuse.
            if Conversion::new(self.wide_kind().number(), stored)?.apply(sample, &mut plain).is_err() {
                continue;
            }
            let filters = [Filter::shuffle(stored.size() as u32), Filter::deflate(4)];
            for (skipped, size) in sizes.iter_mut().enumerate() {
                *size += filter::encode(&filters[skipped..], &plain, &mut workspace)?.len();
            }
        }
        let mut options = options.clone();
        options.stored_as = Some(stored);
        Ok(if sizes[0] < sizes[1] { options.shuffle() } else { options })
    }
}
