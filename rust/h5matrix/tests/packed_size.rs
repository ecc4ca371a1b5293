//! Holds `PackedArray::byte_size` against the allocator, which needs a process of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use h5matrix::ndarray::Array2;
use h5matrix::{PackOptions, PackedArray};

thread_local! {
    /// What this thread has allocated and not freed.
    static HELD: Cell<i64> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call goes to the system's allocator unchanged, and counting allocates nothing.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.set(HELD.get() + layout.size() as i64);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as i64);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn byte_size_is_all_that_stays_allocated() {
    for shape in [(0, 3), (1, 1), (3000, 200)] {
        let cells = Array2::from_shape_fn(shape, |(row, col)| (row * col % (1 + col * col)) as f64 / 7.0);
        let before = HELD.get();
        let packed = PackedArray::pack(&cells, &PackOptions::default().scratch_bytes(1 << 20).threads(1)).unwrap();
        assert_eq!(packed.byte_size() as i64, HELD.get() - before);
    }
}
