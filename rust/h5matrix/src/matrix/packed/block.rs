//! One line of a strip, as bytes, and the way back to its doubles.
//!
//! A block of zeros has no bytes. Any other has these, unaligned and little-endian:
//!
//! | part | content |
//! |---|---|
//! | tag | one byte: the [`Form`], [`SPARSE`] and [`HAS_NAN`] |
//! | places | if sparse: the count of values, then the place of each, as indices |
//! | parameters | those of the form |
//! | codes | one for each value |
//! | patches | to the end: the indices of the values that their codes get wrong, then those values |
//!
//! So a sparse block holds its values in any of the ways that a dense one does.

use std::ops::Range;

use super::kernels;

pub(super) const SPARSE: u8 = 0x80;
/// The highest integer code stands for a NaN, whose bits follow the bias.
pub(super) const HAS_NAN: u8 = 0x40;

/// The powers of ten that a double holds exactly.
pub(super) const POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
    1e21, 1e22,
];

/// How values are held. Integers of eight bytes would be no smaller than `Doubles`, which serves for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    Ones,
    /// Parameter: the value.
    Constant,
    /// Parameters: the values of a clear and of a set bit.
    Bits,
    /// Parameters: the decimals in one byte, the bias, and perhaps a NaN.
    Integers1,
    Integers2,
    Integers4,
    /// Parameters: the count of entries in two bytes, and the entries.
    Dictionary1,
    Dictionary2,
    Singles,
    Doubles,
}

impl Form {
    const ALL: [Self; 10] = {
        use Form::*;
        [Ones, Constant, Bits, Integers1, Integers2, Integers4, Dictionary1, Dictionary2, Singles, Doubles]
    };

    pub(super) fn code_bytes(self, count: usize) -> usize {
        match self {
            Self::Ones | Self::Constant => 0,
            Self::Bits => count.div_ceil(8),
            Self::Integers1 | Self::Dictionary1 => count,
            Self::Integers2 | Self::Dictionary2 => 2 * count,
            Self::Integers4 | Self::Singles => 4 * count,
            Self::Doubles => 8 * count,
        }
    }
}

pub(super) const LONGEST_SHORT_LINE: u64 = 65_534;

/// The bytes of an index in a block of this length.
pub(super) fn index_size(length: usize) -> usize {
    if length as u64 <= LONGEST_SHORT_LINE { 2 } else { 4 }
}

/// An unsigned number of up to four bytes.
#[inline(always)]
pub(super) fn widen<const N: usize>(code: [u8; N]) -> u32 {
    let mut bytes = [0; 4];
    bytes[..N].copy_from_slice(&code);
    u32::from_le_bytes(bytes)
}

/// An integer code stands for `(code + bias) / 10^decimals`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scale {
    pub decimals: u8,
    /// A whole number.
    pub bias: f64,
    pub nan: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Precision {
    Exact,
    /// Decimals may be off in their last bits, which spares a division.
    Close,
}

/// Takes values straight from their codes, so that decoding and use make one loop.
pub(super) trait Sink {
    fn take<C: Copy>(self, codes: &[C], value: impl Fn(C) -> f64);
}

impl Sink for &mut [f64] {
    fn take<C: Copy>(self, codes: &[C], value: impl Fn(C) -> f64) {
        kernels::map(codes, self, value);
    }
}

/// Ascending positions.
#[derive(Clone, Copy)]
pub(super) enum Indices<'a> {
    Short(&'a [[u8; 2]]),
    Long(&'a [[u8; 4]]),
}

impl<'a> Indices<'a> {
    pub(super) fn new(bytes: &'a [u8], size: usize) -> Self {
        if size == 2 { Self::Short(bytes.as_chunks().0) } else { Self::Long(bytes.as_chunks().0) }
    }

    #[inline(always)]
    pub(super) fn get(self, number: usize) -> usize {
        match self {
            Self::Short(indices) => widen(indices[number]) as usize,
            Self::Long(indices) => widen(indices[number]) as usize,
        }
    }

    pub(super) fn part(self, numbers: Range<usize>) -> Self {
        match self {
            Self::Short(indices) => Self::Short(&indices[numbers]),
            Self::Long(indices) => Self::Long(&indices[numbers]),
        }
    }

    /// Which of them lie in `range`.
    pub(super) fn within(self, range: Range<usize>) -> Range<usize> {
        let before = |end: usize| match self {
            Self::Short(indices) => indices.partition_point(|&index| (widen(index) as usize) < end),
            Self::Long(indices) => indices.partition_point(|&index| (widen(index) as usize) < end),
        };
        before(range.start)..before(range.end)
    }

    /// Calls `each` with the indices from the `first` on, and the item that goes with each.
    #[inline(always)]
    pub(super) fn pair<T>(self, first: usize, items: impl IntoIterator<Item = T>, mut each: impl FnMut(usize, T)) {
        match self {
            Self::Short(all) => all[first..].iter().zip(items).for_each(|(&at, item)| each(widen(at) as usize, item)),
            Self::Long(all) => all[first..].iter().zip(items).for_each(|(&at, item)| each(widen(at) as usize, item)),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct PackedBlock<'a> {
    pub form: Form,
    /// The places of the values, if the block is sparse. The other cells hold zero.
    pub places: Option<Indices<'a>>,
    /// The count of values.
    pub count: usize,
    pub scale: Scale,
    /// The constant, the pair or the dictionary.
    entries: &'a [[u8; 8]],
    pub codes: &'a [u8],
    patched: Indices<'a>,
    pub patches: &'a [[u8; 8]],
}

impl<'a> PackedBlock<'a> {
    /// The bytes come from our own encoder, never from a file.
    #[inline]
    pub(super) fn new(bytes: &'a [u8], cells: usize) -> Self {
        const ZEROS: &[u8] = &[Form::Ones as u8 | SPARSE, 0, 0, 0, 0];
        let size = index_size(cells);
        let mut rest = if bytes.is_empty() { &ZEROS[..1 + size] } else { bytes };
        let mut take = |length: usize| rest.split_off(..length).expect("the block is whole");
        let number = |bytes: &[u8]| bytes.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte));
        let double = |bytes: &[u8]| f64::from_le_bytes(bytes.as_chunks().0[0]);

        let tag = take(1)[0];
        let form = Form::ALL[usize::from(tag & !(SPARSE | HAS_NAN))];
        let count = if tag & SPARSE == 0 { cells } else { number(take(size)) };
        let places = (tag & SPARSE != 0).then(|| Indices::new(take(count * size), size));
        let mut scale = Scale::default();
        let entries = match form {
            Form::Ones | Form::Singles | Form::Doubles => 0,
            Form::Constant => 1,
            Form::Bits => 2,
            Form::Dictionary1 | Form::Dictionary2 => number(take(2)),
            Form::Integers1 | Form::Integers2 | Form::Integers4 => {
                (scale.decimals, scale.bias) = (take(1)[0], double(take(8)));
                scale.nan = (tag & HAS_NAN != 0).then(|| double(take(8)));
                0
            }
        };
        let (entries, codes) = (take(8 * entries).as_chunks().0, take(form.code_bytes(count)));
        let (patched, patches) = rest.split_at(rest.len() / (size + 8) * size);
        let (patched, patches) = (Indices::new(patched, size), patches.as_chunks().0);
        Self { form, places, count, scale, entries, codes, patched, patches }
    }

    pub(super) fn of_doubles(codes: &'a [u8]) -> Self {
        let (form, count, patched) = (Form::Doubles, codes.len() / 8, Indices::Short(&[]));
        Self { form, places: None, count, scale: Scale::default(), entries: &[], codes, patched, patches: &[] }
    }

    /// Whether [`PackedBlock::feed`] gives the block's cells, all of them and all right.
    pub(super) fn is_plain(&self) -> bool {
        self.places.is_none()
            && self.patches.is_empty()
            && !matches!(self.form, Form::Ones | Form::Constant | Form::Bits)
    }

    /// Hands over a range of the codes, which must be of whole bytes. Patches are left out.
    #[inline]
    pub(super) fn feed(&self, range: Range<usize>, precision: Precision, sink: impl Sink) {
        let entry = |code: u32| f64::from_le_bytes(self.entries[code as usize]);
        match self.form {
            Form::Integers1 => self.feed_integers::<1>(range, precision, sink),
            Form::Integers2 => self.feed_integers::<2>(range, precision, sink),
            Form::Integers4 => self.feed_integers::<4>(range, precision, sink),
            Form::Dictionary1 => sink.take(&self.codes[range], |code| entry(code.into())),
            Form::Dictionary2 => sink.take(&self.codes.as_chunks::<2>().0[range], |code| entry(widen(code))),
            Form::Singles => sink.take(&self.codes.as_chunks().0[range], |code| f32::from_le_bytes(code).into()),
            Form::Doubles => sink.take(&self.codes.as_chunks().0[range], f64::from_le_bytes),
            Form::Ones | Form::Constant | Form::Bits => unreachable!("these have no codes of whole bytes"),
        }
    }

    #[inline]
    fn feed_integers<const N: usize>(&self, range: Range<usize>, precision: Precision, sink: impl Sink) {
        let (codes, Scale { decimals, bias, nan }) = (&self.codes.as_chunks::<N>().0[range], self.scale);
        let power = POWERS_OF_TEN[usize::from(decimals)];
        // The bias goes to each code, where the sum is exact. Taken out of a product, it would cancel digits.
        let whole = move |code| f64::from(widen(code)) + bias;
        let is_nan = |code| widen(code) == widen([u8::MAX; N]);
        let inverse = 1.0 / power;
        match (nan, precision == Precision::Exact && decimals > 0) {
            (None, false) if decimals == 0 => sink.take(codes, whole),
            (None, false) => sink.take(codes, move |code| whole(code) * inverse),
            (None, true) => sink.take(codes, move |code| whole(code) / power),
            (Some(nan), false) => sink.take(codes, move |code| if is_nan(code) { nan } else { whole(code) * inverse }),
            (Some(nan), true) => sink.take(codes, move |code| if is_nan(code) { nan } else { whole(code) / power }),
        }
    }

    /// Fills `out` with the values from the `first` on. They are those of the cells unless the block is sparse.
    pub(super) fn decode_values(&self, first: usize, precision: Precision, out: &mut [f64]) {
        let range = first..first + out.len();
        let entry = |index: usize| f64::from_le_bytes(self.entries[index]);
        match self.form {
            Form::Ones => out.fill(1.0),
            Form::Constant => out.fill(entry(0)),
            Form::Bits => kernels::from_bits(self.codes, first, [entry(0), entry(1)], out),
            _ => self.feed(range.clone(), precision, &mut *out),
        }
        let wanted = self.patched.within(range);
        self.patched
            .pair(wanted.start, &self.patches[wanted], |at, &patch| out[at - first] = f64::from_le_bytes(patch));
    }

    /// Fills `out` with the cells from the `first` on.
    pub(super) fn decode_cells(&self, first: usize, precision: Precision, out: &mut [f64]) {
        let Some(places) = self.places else { return self.decode_values(first, precision, out) };
        out.fill(0.0);
        let wanted = places.within(first..first + out.len());
        self.pair_values(places, wanted, precision, |place, value| out[place - first] = value);
    }

    /// Calls `each` with the place and the value of every cell that is not 0.0.
    pub(super) fn for_each_entry(&self, mut each: impl FnMut(usize, f64)) {
        let Some(places) = self.places else {
            return self.for_stretches(0..self.count, Precision::Exact, |first, values| {
                let cells = (first..).zip(values).filter(|(_, value)| value.to_bits() != 0);
                cells.for_each(|(place, &value)| each(place, value));
            });
        };
        self.pair_values(places, 0..self.count, Precision::Exact, each);
    }

    /// Calls `each` with the values that are `wanted`, and the one of `places` that goes with each.
    pub(super) fn pair_values(
        &self,
        places: Indices<'_>,
        wanted: Range<usize>,
        precision: Precision,
        mut each: impl FnMut(usize, f64),
    ) {
        self.for_stretches(wanted, precision, |first, values| places.pair(first, values.iter().copied(), &mut each));
    }

    /// Decodes a range of values, a few at a time. `each` gets the number of the first with them.
    pub(super) fn for_stretches(
        &self,
        wanted: Range<usize>,
        precision: Precision,
        mut each: impl FnMut(usize, &[f64]),
    ) {
        for first in wanted.clone().step_by(64) {
            let values = &mut [0.0; 64][..(wanted.end - first).min(64)];
            self.decode_values(first, precision, values);
            each(first, values);
        }
    }
}
