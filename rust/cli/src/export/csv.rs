//! Comma-separated values, without a header.

use std::io::Write;

use h5matrix::Matrix;

use super::number::Number;

pub(super) fn write<T: Number>(matrix: &Matrix, sink: &mut dyn Write) -> h5matrix::Result<()> {
    let mut line = Vec::new();
    super::for_blocks::<T>(matrix, |block, ends_rows| {
        for row in block.rows() {
            line.clear();
            for &value in row {
                value.push_text(&mut line);
                line.push(b',');
            }
            if ends_rows {
                line.pop();
                line.push(b'\n');
            }
            sink.write_all(&line)?;
        }
        Ok(())
    })
}
