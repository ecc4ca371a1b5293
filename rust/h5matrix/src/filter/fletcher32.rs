//! Fletcher-32 (filter 3): a checksum after the data.

use multiversion::multiversion;

use crate::error::{Result, bail, ensure};

pub(super) const LENGTH: usize = 4;

/// Words that are summed side by side.
const LANES: usize = 32;
/// Rows of words after which a lane's second sum still fits 32 bits.
const ROWS: usize = 360;

/// Gives the length of the data before the checksum.
pub(super) fn verify(input: &[u8]) -> Result<usize> {
    let Some((data, &stored)) = input.split_last_chunk::<LENGTH>() else {
        bail!(Corrupt, "too short to hold a Fletcher-32 checksum");
    };
    let [a, b, c, d] = checksum(data);
    // Before 1.6.3, libhdf5 on little-endian machines swapped the bytes of each half.
    ensure!(stored == [a, b, c, d] || stored == [b, a, d, c], Corrupt, "Fletcher-32 checksum does not match");
    Ok(data.len())
}

pub(super) fn encode(input: &[u8], output: &mut [u8]) -> usize {
    output[..input.len()].copy_from_slice(input);
    output[input.len()..][..LENGTH].copy_from_slice(&checksum(input));
    input.len() + LENGTH
}

/// The checksum as it is stored.
#[multiversion(targets("x86_64+avx2"))]
fn checksum(data: &[u8]) -> [u8; LENGTH] {
    let (rows, rest) = data.as_chunks::<{ 2 * LANES }>();
    let (mut first, mut second) = (0, 0);
    for block in rows.chunks(ROWS) {
        let (mut firsts, mut seconds) = ([0u32; LANES], [0u32; LANES]);
        for row in block {
            let words: [u16; LANES] = bytemuck::cast(*row);
            for lane in 0..LANES {
                firsts[lane] += u32::from(u16::from_le(words[lane]));
                seconds[lane] += firsts[lane];
            }
        }
        second += first * (block.len() * LANES) as u64;
        for lane in 0..LANES {
            first += u64::from(firsts[lane]);
            second += LANES as u64 * u64::from(seconds[lane]) - lane as u64 * u64::from(firsts[lane]);
        }
        (first, second) = (reduce(first), reduce(second));
    }
    for word in rest.chunks(2) {
        first += u64::from(u16::from_le_bytes([word[0], word.get(1).copied().unwrap_or(0)]));
        second += first;
    }
    // The format sums big-endian words. Modulo 65535, swapping the bytes of every word swaps those of the sums.
    let ([a, b], [c, d]) = ((reduce(first) as u16).to_be_bytes(), (reduce(second) as u16).to_be_bytes());
    [a, b, c, d]
}

/// The remainder modulo 65535, except that only zero gives zero.
fn reduce(sum: u64) -> u64 {
    sum.checked_sub(1).map_or(0, |less| less % 0xFFFF + 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::filter::Filter;
    use crate::filter::testing::{check_decoder, decoded, encoded, fault, hex, noise};

    fn scalar_checksum(data: &[u8]) -> [u8; LENGTH] {
        let add = |a: u32, b: u32| ((a + b) & 0xFFFF) + ((a + b) >> 16);
        let (mut first, mut second) = (0, 0);
        for word in data.chunks(2) {
            first = add(first, u32::from(word[0]) << 8 | u32::from(word.get(1).copied().unwrap_or(0)));
            second = add(second, first);
        }
        (second << 16 | first).to_le_bytes()
    }

    #[test]
    fn agrees_with_its_scalar_twin() {
        for length in (0..200).chain([23_039, 23_040, 23_041, 100_001]) {
            for data in [noise(length), vec![0; length], vec![0xFF; length]] {
                assert_eq!(checksum(&data), scalar_checksum(&data), "{length} bytes");
            }
        }
    }

    #[test]
    fn agrees_with_libhdf5() {
        assert_eq!(encoded(&[Filter::fletcher32()], b"abcde"), hex("6162636465c729f04f"));
        check_decoder(&Filter::fletcher32(), &hex("6162636465c729f04f"), b"abcde");
    }

    #[test]
    fn accepts_the_swapped_checksum_of_old_files() {
        assert_eq!(decoded(&[Filter::fletcher32()], &hex("616263646529c74ff0"), 5).unwrap(), b"abcde");
    }

    #[test]
    fn names_the_fault() {
        let filters = [Filter::fletcher32()];
        assert_eq!(fault(&filters, &hex("6262636465c729f04f"), 5), "Fletcher-32 checksum does not match");
        assert_eq!(fault(&filters, &[1, 2, 3], 5), "too short to hold a Fletcher-32 checksum");
    }
}
