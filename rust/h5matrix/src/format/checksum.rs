//! Bob Jenkins's lookup3 hash, with which HDF5 checks its metadata and indexes names.

use crate::error::{Result, ensure};

/// A fuzzer could not guess checksums, so they are ignored to let it reach the code that follows.
pub(super) const IS_IGNORED: bool = cfg!(fuzzing);

pub(crate) fn lookup3(bytes: &[u8]) -> u32 {
    let mut state = [0xDEAD_BEEF_u32.wrapping_add(bytes.len() as u32); 3];
    if bytes.is_empty() {
        return state[2];
    }
    let absorb = |state: &mut [u32; 3], block: &[u8; 12]| {
        for (word, bytes) in state.iter_mut().zip(block.as_chunks().0) {
            *word = word.wrapping_add(u32::from_le_bytes(*bytes));
        }
    };
    // The last block, even a full one, gets the final mix instead of the usual one.
    let (body, tail) = bytes.split_at((bytes.len() - 1) / 12 * 12);
    for block in body.as_chunks().0 {
        absorb(&mut state, block);
        for (round, rotation) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
            let (x, y, z) = (round % 3, (round + 1) % 3, (round + 2) % 3);
            state[x] = state[x].wrapping_sub(state[z]) ^ state[z].rotate_left(rotation);
            state[z] = state[z].wrapping_add(state[y]);
        }
    }
    let mut last = [0; 12];
    last[..tail.len()].copy_from_slice(tail);
    absorb(&mut state, &last);
    for (round, rotation) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let (x, y) = ((round + 2) % 3, (round + 1) % 3);
        state[x] = (state[x] ^ state[y]).wrapping_sub(state[y].rotate_left(rotation));
    }
    state[2]
}

/// Checks the hash in the last four bytes of `block`.
pub(super) fn verify(block: &[u8], what: &str, address: u64) -> Result<()> {
    let matches = block.split_last_chunk().is_some_and(|(body, stored)| lookup3(body) == u32::from_le_bytes(*stored));
    ensure!(matches || IS_IGNORED, Corrupt, "{what} at byte {address}: the checksum does not match");
    Ok(())
}

#[test]
fn published_values_match() {
    assert_eq!(lookup3(b""), 0xDEAD_BEEF);
    assert_eq!(lookup3(b"Four score and seven years ago"), 0x1777_0551);
}
