//! NumPy's `.npy`, in version 1.0.

use std::io::Write;

use h5matrix::Matrix;

use super::number::Number;

/// The signature and the version. The length of the header follows, in two bytes.
const PREFIX: &[u8] = b"\x93NUMPY\x01\x00";
/// The header is padded so that the values start at a multiple of this.
const ALIGNMENT: usize = 64;

/// `shape` has the matrix's cells, in row order.
pub(super) fn write<T: Number>(matrix: &Matrix, shape: &[u64], sink: &mut impl Write) -> h5matrix::Result<()> {
    let (kind, size) = (T::KIND, size_of::<T>());
    let extents = String::from_iter(shape.iter().map(|extent| format!("{extent}, ")));
    let header = format!("{{'descr': '<{kind}{size}', 'fortran_order': False, 'shape': ({extents}), }}");
    let start = PREFIX.len() + size_of::<u16>();
    let length = (start + header.len() + 1).next_multiple_of(ALIGNMENT) - start;
    sink.write_all(PREFIX)?;
    sink.write_all(&(length as u16).to_le_bytes())?;
    writeln!(sink, "{header:0$}", length - 1)?;
    super::for_blocks::<T>(matrix, |block, _| Ok(block.iter().try_for_each(|value| value.write_little_endian(sink))?))
}
