//! Turns doubles into the bytes of a block.

use bytemuck::Zeroable;

use super::block::{Form, HAS_NAN, POWERS_OF_TEN, PackedBlock, Precision, SPARSE, Scale, index_size};
use super::choice::{Choice, Parameters, choose};
use super::kernels;
use crate::error::Result;
use crate::storage::memory::{reserve, zeroed};

/// Where fewer cells than one in this many have an entry, even a bit for each cell is more than the entries' places.
const SPARSEST_FOR_CELLS: usize = 16;

/// One thread's buffers, which grow with the blocks.
#[derive(Default)]
pub(super) struct Encoder {
    /// The cells of the block that are not 0.0, and their places.
    gathered: Vec<f64>,
    places: Vec<u32>,
    spread: Vec<f64>,
    spare: Vec<f64>,
}

impl Encoder {
    /// Appends the block for `cells` to `out`, and gives the count of non-zeros.
    pub(super) fn encode(&mut self, cells: &[f64], out: &mut Vec<u8>) -> Result<usize> {
        let stored = kernels::count(cells, |cell| cell.to_bits() != 0);
        if stored == 0 {
            return Ok(0);
        }
        grow(&mut self.spare, cells.len())?;
        if stored < cells.len() {
            grow(&mut self.gathered, stored).and(grow(&mut self.places, stored))?;
        }
        match self.choose(cells, stored) {
            (choice, true) => {
                let (places, values) = (&self.places[..stored], &self.gathered[..stored]);
                put_block(&choice, Some(places), values, cells.len(), &mut self.spare, out)
            }
            (choice, false) => put_block(&choice, None, cells, cells.len(), &mut self.spare, out),
        }
    }

    /// As [`Encoder::encode`], for a line of `length` cells that is given by its entries. None of those is 0.0.
    pub(super) fn encode_entries(
        &mut self,
        (places, values): (&[u32], &[f64]),
        length: usize,
        out: &mut Vec<u8>,
    ) -> Result<usize> {
        if values.is_empty() {
            return Ok(0);
        }
        if length / SPARSEST_FOR_CELLS <= values.len() {
            let mut cells = std::mem::take(&mut self.spread);
            grow(&mut cells, length)?;
            cells[..length].fill(0.0);
            places.iter().zip(values).for_each(|(&place, &value)| cells[place as usize] = value);
            return self.encode(&cells[..length], out).inspect(|_| self.spread = cells);
        }
        grow(&mut self.spare, values.len())?;
        let choice = choose(values, index_size(length) + 8, usize::MAX, &mut self.spare[..values.len()]);
        put_block(&choice.expect("doubles hold anything"), Some(places), values, length, &mut self.spare, out)
    }

    /// Tells whether the choice is for the gathered cells. The likelier side goes first, to cut the other's search.
    fn choose(&mut self, cells: &[f64], stored: usize) -> (Choice, bool) {
        let size = index_size(cells.len());
        let places_size = (1 + stored) * size;
        let (mut best, mut limit) = (None, usize::MAX);
        for is_sparse in if 4 * stored < cells.len() { [true, false] } else { [false, true] } {
            let overhead = if is_sparse { places_size } else { 0 };
            if overhead >= limit || (is_sparse && stored == cells.len()) {
                continue;
            }
            if is_sparse {
                self.gather(cells);
            }
            let values = if is_sparse { &self.gathered[..stored] } else { cells };
            if let Some(choice) = choose(values, size + 8, limit - overhead, &mut self.spare[..values.len()]) {
                limit = overhead + choice.size;
                best = Some((choice, is_sparse));
            }
        }
        best.expect("doubles hold anything")
    }

    fn gather(&mut self, cells: &[f64]) {
        const ZEROS: &[f64] = &[0.0; 512];
        let mut count = 0;
        for (part, first) in cells.chunks(ZEROS.len()).zip((0..).step_by(ZEROS.len())) {
            kernels::differences(part, ZEROS, |at| {
                (self.places[count], self.gathered[count]) = ((first + at) as u32, part[at]);
                count += 1;
            });
        }
    }
}

/// Makes a buffer at least this long. Its content is lost if it has to grow.
fn grow<T: Zeroable>(buffer: &mut Vec<T>, length: usize) -> Result<()> {
    if buffer.len() < length {
        *buffer = Vec::new();
        *buffer = zeroed(length as u64 + length as u64 / 4)?;
    }
    Ok(())
}

/// Appends a block of `length` cells, which is sparse if its values have `places`. Gives the count of non-zeros.
fn put_block(
    choice: &Choice,
    places: Option<&[u32]>,
    values: &[f64],
    length: usize,
    spare: &mut [f64],
    out: &mut Vec<u8>,
) -> Result<usize> {
    let (start, size) = (out.len(), index_size(length));
    let foreseen = 1 + places.map_or(0, |places| (1 + places.len()) * size) + choice.size;
    reserve(out, foreseen as u64)?;

    let has_nan = matches!(choice.parameters, Parameters::Scale(Scale { nan: Some(_), .. }));
    out.push(choice.form as u8 | if places.is_some() { SPARSE } else { 0 } | if has_nan { HAS_NAN } else { 0 });
    if let Some(places) = places {
        put_indices([places.len() as u32].into_iter(), size, out);
        put_indices(places.iter().copied(), size, out);
    }
    put_values(choice, values, out);

    // Whatever the real decoder gets wrong becomes a patch, so no form can lose a bit.
    if choice.form != Form::Doubles {
        let (decoded, patched) = (&mut spare[..values.len()], out.len());
        PackedBlock::new(&out[start..], length).decode_values(0, Precision::Exact, decoded);
        kernels::differences(values, decoded, |at| put_indices([at as u32].into_iter(), size, out));
        if out.len() > patched {
            kernels::differences(values, decoded, |at| out.extend(values[at].to_le_bytes()));
        }
    }
    debug_assert!(out.len() - start <= foreseen, "{:?} is larger than foreseen", choice.form);
    Ok(kernels::count(values, |value| value != 0.0))
}

pub(super) fn put_indices(indices: impl Iterator<Item = u32>, size: usize, out: &mut Vec<u8>) {
    if size == 2 {
        out.extend(indices.flat_map(|index| (index as u16).to_le_bytes()));
    } else {
        out.extend(indices.flat_map(u32::to_le_bytes));
    }
}

/// The parameters and the codes. A value that does not fit gets some code, and later a patch.
fn put_values(Choice { form, parameters, .. }: &Choice, values: &[f64], out: &mut Vec<u8>) {
    match parameters {
        Parameters::None => {}
        Parameters::Constant(value) => out.extend(value.to_le_bytes()),
        Parameters::Pair(pair) => out.extend(pair.iter().flat_map(|value| value.to_le_bytes())),
        Parameters::Scale(scale) => {
            out.push(scale.decimals);
            out.extend([scale.bias].into_iter().chain(scale.nan).flat_map(f64::to_le_bytes));
        }
        Parameters::Dictionary(dictionary) => {
            out.extend((dictionary.len() as u16).to_le_bytes());
            out.extend(dictionary.values().flat_map(f64::to_le_bytes));
        }
    }
    let start = out.len();
    out.resize(start + form.code_bytes(values.len()), 0);
    let codes = &mut out[start..];
    match (form, parameters) {
        (Form::Ones | Form::Constant, _) => {}
        (Form::Bits, Parameters::Pair(pair)) => kernels::to_bits(values, pair[1], codes),
        (Form::Integers1, Parameters::Scale(scale)) => put_integers::<1>(values, scale, codes),
        (Form::Integers2, Parameters::Scale(scale)) => put_integers::<2>(values, scale, codes),
        (Form::Integers4, Parameters::Scale(scale)) => put_integers::<4>(values, scale, codes),
        (Form::Dictionary1, Parameters::Dictionary(all)) => kernels::map(values, codes, |value| all.code(value) as u8),
        (Form::Dictionary2, Parameters::Dictionary(all)) => {
            kernels::map(values, codes.as_chunks_mut().0, |value| all.code(value).to_le_bytes());
        }
        (Form::Singles, _) => kernels::map(values, codes.as_chunks_mut().0, |value| (value as f32).to_le_bytes()),
        (Form::Doubles, _) => kernels::map(values, codes.as_chunks_mut().0, f64::to_le_bytes),
        _ => unreachable!("{form:?} came with the parameters of another form"),
    }
}

fn put_integers<const N: usize>(values: &[f64], scale: &Scale, codes: &mut [u8]) {
    /// Added to a small whole number, this leaves it in the low bits. Casts saturate, and so vectorise badly.
    const SHIFT: f64 = (1u64 << 52) as f64;
    let (power, bias) = (POWERS_OF_TEN[usize::from(scale.decimals)], scale.bias);
    kernels::map(values, codes.as_chunks_mut::<N>().0, move |value| {
        let code = if value.is_nan() { u64::MAX } else { ((value * power).round_ties_even() - bias + SHIFT).to_bits() };
        let mut bytes = [0; N];
        bytes.copy_from_slice(&code.to_le_bytes()[..N]);
        bytes
    });
}
