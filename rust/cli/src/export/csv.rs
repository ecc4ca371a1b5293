//! Comma-separated values, without a header.

use std::io::Write;

use h5matrix::Matrix;

pub(super) fn write(matrix: &Matrix, sink: &mut dyn Write) -> h5matrix::Result<()> {
    let mut line = Vec::new();
    super::for_blocks(matrix, |block, ends_rows| {
        for row in block.rows() {
            line.clear();
            for &value in row {
                push_number(&mut line, value);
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

/// The fewest digits that read back as the same double, and the words that Java, Python and R all parse.
pub(super) fn push_number(line: &mut Vec<u8>, value: f64) {
    let mut digits = zmij::Buffer::new();
    let text = match value {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => digits.format(value),
    };
    line.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
}
