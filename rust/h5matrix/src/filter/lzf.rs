//! LZF (filter 32000), as h5py writes it: a bare LibLZF stream.

use super::cursor::Cursor;
use super::lz77::Window;
use crate::error::Result;

const NAME: &str = "LZF";

pub(super) fn decode(input: &[u8], output: &mut [u8]) -> Result<usize> {
    let (mut stream, mut window) = (Cursor::new(NAME, input), Window::new(NAME, output));
    while !stream.rest().is_empty() {
        let control = stream.byte()?;
        let (kind, low_bits) = (control >> 5, control & 0x1F);
        if kind == 0 {
            window.append(&mut stream, low_bits + 1)?;
        } else {
            let length = kind + 2 + if kind == 7 { stream.byte()? } else { 0 };
            window.repeat((low_bits << 8 | stream.byte()?) + 1, length)?;
        }
    }
    Ok(window.written())
}

#[cfg(test)]
mod tests {
    use crate::filter::LZF;
    use crate::filter::testing::{check_decoder, fault, filter, hex, readings};

    #[test]
    fn reads_a_stream_from_h5py() {
        check_decoder(
            &filter(LZF, &[4, 261, 600]),
            &hex("\
            02e803e8200100e9600100ea600100eb600100ec600100ed600100ee6001402700e8602700e9602700ea602700eb602700ec6027\
            00ed602700ee2025402be0ff53e1eb4f01e903"),
            &readings(600),
        );
    }

    #[test]
    fn names_the_fault() {
        let filters = [filter(LZF, &[])];
        assert_eq!(fault(&filters, &[2, b'a', b'b'], 3), "LZF stream ends early");
        assert_eq!(fault(&filters, &[0, b'a', 0x20, 1], 4), "LZF stream is damaged");
        assert_eq!(fault(&filters, &[0, b'a', 0x20, 0], 3), "LZF stream holds more than the chunk does");
    }
}
