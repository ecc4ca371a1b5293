//! bzip2 (filter 307): a bare stream.

use ::bzip2::{Decompress, Status};

use super::{damaged, ends_early, too_long};
use crate::error::{Result, bail};

const NAME: &str = "bzip2";

pub(super) fn decode(input: &[u8], output: &mut [u8]) -> Result<usize> {
    let mut decoder = Decompress::new(false);
    loop {
        let (read, written) = (decoder.total_in() as usize, decoder.total_out() as usize);
        // One spare byte shows whether a stream that has filled the output goes on.
        let target = if written < output.len() { &mut output[written..] } else { &mut [0][..] };
        let status = decoder.decompress(&input[read..], target);
        let progress = (decoder.total_in() as usize, decoder.total_out() as usize);
        match status {
            _ if progress.1 > output.len() => return Err(too_long(NAME)),
            Err(_) => return Err(damaged(NAME)),
            Ok(Status::StreamEnd) => return Ok(progress.1),
            Ok(Status::MemNeeded) => bail!(TooLarge, "cannot allocate the memory that bzip2 needs"),
            Ok(_) if progress == (read, written) => return Err(ends_early(NAME)),
            Ok(_) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::filter::BZIP2;
    use crate::filter::testing::{check_decoder, fault, filter, hex, readings};

    /// What libbz2 makes of `readings(200)`.
    const STREAM: &str = "\
        425a683131415926535990a9865900003440010800007f2000310c081355461a656686c707460e55dabeaca53c2ee48a70a12121\
        530cb2";

    #[test]
    fn reads_a_stream_from_libbz2() {
        check_decoder(&filter(BZIP2, &[1]), &hex(STREAM), &readings(200));
    }

    #[test]
    fn names_the_fault() {
        let (filters, mut stream) = ([filter(BZIP2, &[1])], hex(STREAM));
        assert_eq!(fault(&filters, &stream[..stream.len() - 1], 200), "bzip2 stream ends early");
        assert_eq!(fault(&filters, &stream, 199), "bzip2 stream holds more than the chunk does");
        stream[10] ^= 1;
        assert_eq!(fault(&filters, &stream, 200), "bzip2 stream is damaged");
    }
}
