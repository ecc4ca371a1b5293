//! NumPy's `.npy`, in version 1.0.

use std::io::{BufWriter, Write};

use h5matrix::Matrix;

/// The signature, the version and the length of the header, 118. That holds any shape, and aligns the values to 64 bytes.
const PREFIX: &[u8] = b"\x93NUMPY\x01\x00\x76\x00";

pub(super) fn write(matrix: &Matrix, sink: &mut dyn Write) -> h5matrix::Result<()> {
    let (rows, cols) = (matrix.rows(), matrix.cols());
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({rows}, {cols}, ), }}");
    let mut out = BufWriter::with_capacity(1 << 20, sink);
    out.write_all(PREFIX)?;
    writeln!(out, "{header:117}")?;
    super::for_blocks(matrix, |block, _| {
        Ok(block.iter().try_for_each(|value| out.write_all(&value.to_le_bytes()))?)
    })?;
    Ok(out.flush()?)
}
