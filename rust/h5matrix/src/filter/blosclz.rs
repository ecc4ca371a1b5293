//! BloscLZ, the default codec inside Blosc: LZF with longer and farther matches.

use super::cursor::Cursor;
use super::lz77::Window;
use crate::error::Result;

const NAME: &str = "BloscLZ";
/// The largest near distance as it is stored, which says that 16 bits of further distance follow.
const FAR: usize = 0x1FFF;

pub(super) fn decode(input: &[u8], output: &mut [u8]) -> Result<usize> {
    let (mut stream, mut window) = (Cursor::new(NAME, input), Window::new(NAME, output));
    while !stream.rest().is_empty() {
        let control = stream.byte()?;
        let (kind, low_bits) = (control >> 5, control & 0x1F);
        // A stream starts with literals, and uses the top bits of its first byte as a mark.
        if kind == 0 || window.written() == 0 {
            window.append(&mut stream, low_bits + 1)?;
            continue;
        }
        let length = if kind == 7 { stream.extended(kind + 2)? } else { kind + 2 };
        let mut distance = low_bits << 8 | stream.byte()?;
        if distance == FAR {
            distance += usize::from(u16::from_be_bytes(stream.array()?));
        }
        window.repeat(distance + 1, length)?;
    }
    Ok(window.written())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_long_and_far_matches() {
        let (start, run, far) =
            ([0x23, b'a', b'b', b'c', b'-'], [[0xE0].as_slice(), &[0xFF; 40], &[1, 0]], [0x3F, 0xFF]);
        let run_length = 9 + 40 * 255 + 1;
        let beyond_near = (run_length + 4 - 8192) as u16;
        let stream = [&start[..], &run.concat(), &far, &beyond_near.to_be_bytes()].concat();
        let expected = [b"abc-", &vec![b'-'; run_length][..], b"abc"].concat();
        let mut output = vec![0; expected.len()];
        assert_eq!(decode(&stream, &mut output).unwrap(), expected.len());
        assert_eq!(output, expected);
    }
}
