//! The global allocator: the system's or mimalloc, counting on request.
//!
//! Ready-made counting allocators keep their books on every call, which would slow exactly the
//! strategies that allocate. While it is not counting, this one adds two predictable branches.

#![expect(unsafe_code, reason = "a global allocator has no safe interface")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::CStr;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use mimalloc::MiMalloc;

/// The variable that puts a process on mimalloc by being set.
pub const USE_MIMALLOC: &CStr = c"LINEWIRE_MIMALLOC";

static USES_MIMALLOC: LazyLock<bool> = LazyLock::new(|| {
    // SAFETY: the name ends in a nul, and nothing in this program changes its own environment.
    // `std::env` would allocate, and so come back here.
    !unsafe { libc::getenv(USE_MIMALLOC.as_ptr()) }.is_null()
});
static IS_COUNTING: AtomicBool = AtomicBool::new(false);
static COUNT: AtomicU64 = AtomicU64::new(0);

pub fn while_counting<T>(work: impl FnOnce() -> T) -> T {
    IS_COUNTING.store(true, Relaxed);
    let outcome = work();
    IS_COUNTING.store(false, Relaxed);
    outcome
}

/// The allocations and reallocations that have been counted so far.
pub fn count() -> u64 {
    COUNT.load(Relaxed)
}

fn tally() {
    if IS_COUNTING.load(Relaxed) {
        COUNT.fetch_add(1, Relaxed);
    }
}

struct Chosen;

#[global_allocator]
static ALLOCATOR: Chosen = Chosen;

macro_rules! forward {
    ($method:ident($($argument:ident),*)) => {
        // SAFETY: the caller's promises are passed on as they are.
        unsafe {
            if *USES_MIMALLOC { MiMalloc.$method($($argument),*) } else { System.$method($($argument),*) }
        }
    };
}

// SAFETY: the choice is made once, before the first allocation, so a block always goes back to the
// allocator that it came from.
unsafe impl GlobalAlloc for Chosen {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        tally();
        forward!(alloc(layout))
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        tally();
        forward!(alloc_zeroed(layout))
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        tally();
        forward!(realloc(block, layout, size))
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        forward!(dealloc(block, layout));
    }
}
