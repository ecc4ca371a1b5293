//! NumPy's `.npy`, in version 1.0. Its `shape` has the matrix's cells, in row order.

use half::f16;

use super::cells::runs;
use super::number::Number;
use super::output::{Output, Piece};
use crate::element::Element;
use crate::error::Result;
use crate::matrix::Matrix;

/// The signature and the version. The length of the header follows, in two bytes.
const PREFIX: &[u8] = b"\x93NUMPY\x01\x00";
/// The header is padded so that the values start at a multiple of this.
const ALIGNMENT: usize = 64;
const PIECE_BYTES: usize = 1 << 20;

pub(super) fn write<T: Number>(matrix: &Matrix, shape: &[u64], output: &mut Output<'_>) -> Result<()> {
    output.put(&header(T::KIND, size_of::<T>(), shape))?;
    write_cells(matrix, T::push_little_endian, output)
}

/// For a matrix that is stored as float16, which float32 holds exactly.
pub(super) fn write_halves(matrix: &Matrix, shape: &[u64], output: &mut Output<'_>) -> Result<()> {
    output.put(&header('f', size_of::<f16>(), shape))?;
    write_cells(matrix, |value, out| f16::from_f32(value).to_bits().push_little_endian(out), output)
}

fn header(kind: char, size: usize, shape: &[u64]) -> Vec<u8> {
    let extents = String::from_iter(shape.iter().map(|extent| format!("{extent}, ")));
    let header = format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({extents}), }}");
    let start = PREFIX.len() + size_of::<u16>();
    let length = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    [PREFIX, &(length as u16).to_le_bytes(), format!("{header:0$}\n", length - 1).as_bytes()].concat()
}

fn write_cells<T: Element>(
    matrix: &Matrix,
    push: impl Fn(T, &mut Vec<u8>) + Copy + Send,
    output: &mut Output<'_>,
) -> Result<()> {
    output.write(&mut runs::<T>(matrix, PIECE_BYTES / size_of::<T>()).map(|run| {
        let run = run?;
        Ok(Piece::new(size_of_val(run.cells()), move |out| {
            run.cells().iter().for_each(|&value| push(value, out));
            Ok(())
        }))
    }))
}
