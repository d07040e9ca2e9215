//! Memory held back, so that a job that meets a memory cap can end in an error.
//!
//! Buffers that grow with the input are reserved fallibly, but once they have used up the allowance,
//! the next small allocation would abort the process. It draws on the reserve instead.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::AcqRel, Ordering::Relaxed};

use crate::{Error, Result};

const RESERVE: Layout = Layout::new::<[u8; 8 << 20]>();

static HELD: AtomicPtr<u8> = AtomicPtr::new(null_mut());
static EXHAUSTED: AtomicBool = AtomicBool::new(false);

/// The system's allocator with a reserve. Declare it as the `#[global_allocator]`, and call
/// [`Self::replenish`] before each job: one that needs the reserve ends in [`Error::OutOfMemory`].
pub struct ReserveAllocator;

impl ReserveAllocator {
    /// Sets the reserve aside, unless it is held already. Its pages are never touched.
    pub fn replenish() -> Result<()> {
        if HELD.load(Relaxed).is_null() {
            // SAFETY: the layout has a size.
            let fresh = unsafe { System.alloc(RESERVE) };
            if fresh.is_null() {
                return Err(Error::OutOfMemory);
            }
            replace_reserve(fresh);
            EXHAUSTED.store(false, Relaxed);
        }
        Ok(())
    }
}

fn replace_reserve(fresh: *mut u8) {
    let old = HELD.swap(fresh, AcqRel);
    if !old.is_null() {
        // SAFETY: it came from the system with this layout, and the swap gave it to this thread alone.
        unsafe { System.dealloc(old, RESERVE) };
    }
}

/// Fails once the reserve has been spent.
#[inline]
pub fn check() -> Result<()> {
    if EXHAUSTED.load(Relaxed) { Err(Error::OutOfMemory) } else { Ok(()) }
}

#[inline]
fn with_reserve(size: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let block = allocate();
    if !block.is_null() || size > RESERVE.size() / 2 {
        return block;
    }
    EXHAUSTED.store(true, Relaxed);
    replace_reserve(null_mut());
    allocate()
}

// SAFETY: every call goes to the system's allocator unchanged, and one that failed may be repeated.
unsafe impl GlobalAlloc for ReserveAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        with_reserve(layout.size(), || unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        with_reserve(layout.size(), || unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        with_reserve(size, || unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
