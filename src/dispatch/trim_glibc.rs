//! glibc keeps freed memory, up to twice the largest block that it has seen, until it is asked.

#[allow(unsafe_code)]
pub(super) fn release_free_memory() {
    // SAFETY: `malloc_trim` has no preconditions, takes its own locks, and touches only free memory.
    unsafe { libc::malloc_trim(0) };
}
