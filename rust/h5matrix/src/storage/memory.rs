//! Allocation that fails with an error instead of aborting, since files dictate the sizes.

use std::mem::MaybeUninit;

use bytemuck::Zeroable;

use crate::error::{Error, Result, error};

pub(crate) const PAGE: usize = 4096;
pub(crate) const HUGE_PAGE: usize = 2 << 20;

pub(crate) fn too_large(count: u64, element_size: usize) -> Error {
    error!(TooLarge, "cannot allocate {} bytes of memory", u128::from(count) * element_size as u128)
}

/// Refuses what the machine could never hold, even if the allocator would grant it.
#[inline]
pub(crate) fn check_fits(count: u64, element_size: usize) -> Result<()> {
    let bytes = count.saturating_mul(element_size as u64);
    if bytes < 1 << 24 || bytes <= super::capacity::memory() { Ok(()) } else { Err(too_large(count, element_size)) }
}

/// A vector of zeros. A large one asks for huge pages, so that filling it causes far fewer page faults.
pub fn zeroed<T: Zeroable>(count: u64) -> Result<Vec<T>> {
    check_fits(count, size_of::<T>())?;
    let mut values = usize::try_from(count)
        .ok()
        .and_then(|count| bytemuck::try_zeroed_vec(count).ok())
        .ok_or_else(|| too_large(count, size_of::<T>()))?;
    advise_huge_pages(&mut values);
    Ok(values)
}

/// Makes room for `more` elements.
pub(crate) fn reserve<T>(values: &mut Vec<T>, more: u64) -> Result<()> {
    check_fits(more.saturating_add(values.len() as u64), size_of::<T>())?;
    usize::try_from(more)
        .ok()
        .and_then(|more| values.try_reserve(more).ok())
        .ok_or_else(|| too_large(more.saturating_add(values.len() as u64), size_of::<T>()))
}

/// Makes room for `more` elements and gives it, with huge pages as for [`zeroed`].
pub(crate) fn spare_room<T>(values: &mut Vec<T>, more: u64) -> Result<&mut [MaybeUninit<T>]> {
    reserve(values, more)?;
    let room = &mut values.spare_capacity_mut()[..more as usize];
    advise_huge_pages(room);
    Ok(room)
}

/// Gives a reusable buffer this length and any content, and tells whether that is all zeros.
pub(crate) fn resize<T: Zeroable + Copy>(values: &mut Vec<T>, count: u64) -> Result<bool> {
    if count <= values.capacity() as u64 {
        values.resize(count as usize, T::zeroed());
        return Ok(false);
    }
    // A buffer that is used again may need a little more each time.
    let spare = if values.capacity() > 1 { count / 8 } else { 0 };
    *values = Vec::new();
    *values = zeroed(count.saturating_add(spare))?;
    values.truncate(count as usize);
    Ok(true)
}

pub(crate) fn copied(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut copy = Vec::new();
    reserve(&mut copy, bytes.len() as u64)?;
    copy.extend_from_slice(bytes);
    Ok(copy)
}

#[cfg(target_os = "linux")]
fn advise_huge_pages<T>(values: &mut [T]) {
    let bytes = size_of_val(values);
    if bytes < 2 * HUGE_PAGE {
        return;
    }
    let start = values.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
    // SAFETY: the range lies inside `values`, and this advice changes no content. A refusal only costs speed.
    let _ = unsafe { rustix::mm::madvise(start.add(skipped).cast(), length, rustix::mm::Advice::LinuxHugepage) };
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages<T>(_: &mut [T]) {}

/// A reusable buffer that starts on a page boundary, and so suits any element type.
#[derive(Default)]
pub(crate) struct Scratch(Vec<u8>);

impl Scratch {
    /// The first `length` bytes. Their content is lost if the buffer has to grow.
    pub(crate) fn take(&mut self, length: usize) -> Result<&mut [u8]> {
        let needed = length.saturating_add(PAGE);
        if self.0.len() < needed {
            self.0 = Vec::new();
            self.0 = zeroed(needed as u64)?;
        }
        let start = self.0.as_ptr().align_offset(PAGE);
        Ok(&mut self.0[start..start + length])
    }

    /// Everything that [`Scratch::take`] has handed out so far.
    pub(crate) fn bytes(&self) -> &[u8] {
        self.0.get(self.0.as_ptr().align_offset(PAGE)..).unwrap_or_default()
    }

    /// The bytes allocated.
    pub(crate) fn capacity(&self) -> usize {
        self.0.len()
    }
}
