//! Bob Jenkins's lookup3 hash, with which HDF5 checks its metadata and indexes names.

use crate::error::{Result, ensure};

/// A fuzzer could not guess checksums, so they are ignored to let it reach the code that follows.
pub(super) const IS_IGNORED: bool = cfg!(fuzzing);

/// The hash adds this many bytes at a time to its state, which is as long.
pub(super) const WORD: usize = 12;

fn absorb(state: &mut [u32; 3], word: &[u8; WORD]) {
    for (part, bytes) in state.iter_mut().zip(word.as_chunks().0) {
        *part = part.wrapping_add(u32::from_le_bytes(*bytes));
    }
}

/// The state after the whole words of `start`, with which `length` bytes begin.
fn state_after(start: &[u8], length: usize) -> [u32; 3] {
    let mut state = [0xDEAD_BEEF_u32.wrapping_add(length as u32); 3];
    for word in start.as_chunks().0 {
        absorb(&mut state, word);
        for (round, rotation) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
            let (x, y, z) = (round % 3, (round + 1) % 3, (round + 2) % 3);
            state[x] = state[x].wrapping_sub(state[z]) ^ state[z].rotate_left(rotation);
            state[z] = state[z].wrapping_add(state[y]);
        }
    }
    state
}

pub(crate) fn lookup3(bytes: &[u8]) -> u32 {
    // The last word, even a whole one, gets the final mix instead of the usual one.
    let (body, tail) = bytes.split_at(bytes.len().saturating_sub(1) / WORD * WORD);
    let mut state = state_after(body, bytes.len());
    if bytes.is_empty() {
        return state[2];
    }
    let mut last = [0; WORD];
    last[..tail.len()].copy_from_slice(tail);
    absorb(&mut state, &last);
    for (round, rotation) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
        let (x, y) = ((round + 2) % 3, (round + 1) % 3);
        state[x] = (state[x] ^ state[y]).wrapping_sub(state[y].rotate_left(rotation));
    }
    state[2]
}

/// `start` is whole words that are to replace the start of `old`. Sets the last so that the hash stays as it is.
pub(super) fn restore_lookup3(old: &[u8], start: &mut [u8]) {
    let (changed, last) = start.split_at_mut(start.len() - WORD);
    let (wanted, found) = (state_after(&old[..changed.len()], old.len()), state_after(changed, old.len()));
    let parts = last.as_chunks_mut().0.iter_mut().zip(old[changed.len()..].as_chunks().0);
    for (at, (new, old)) in parts.enumerate() {
        *new = u32::from_le_bytes(*old).wrapping_add(wanted[at]).wrapping_sub(found[at]).to_le_bytes();
    }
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

#[test]
fn a_word_restores_the_hash_wherever_it_is() {
    for length in [48, 49, 59] {
        for end in [24, 36, 48] {
            let old = Vec::from_iter(0..length);
            let mut new = old.clone();
            new[3..end - WORD].fill(7);
            restore_lookup3(&old, &mut new[..end]);
            assert!(new[3] == 7 && lookup3(&new) == lookup3(&old));
        }
    }
}
