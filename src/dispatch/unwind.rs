//! A handler's panic fails its own request and nothing else.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::jsonrpc::RpcError;

thread_local! {
    static IS_CONTAINING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a handler's code, and gives `None` if it panics.
#[inline]
pub(super) fn contain<R>(handler: impl FnOnce() -> R) -> Option<R> {
    let outer = IS_CONTAINING.replace(true);
    let outcome = catch_unwind(AssertUnwindSafe(handler));
    IS_CONTAINING.set(outer);
    outcome.ok()
}

/// Whether a panic here would be a handler's.
pub(crate) fn is_containing() -> bool {
    IS_CONTAINING.get()
}

/// The panic's own message may hold anything, so it goes to the log and not to the client.
pub(super) fn panicked() -> RpcError {
    RpcError::internal("the handler panicked; the server's stderr has the details")
}

/// Our state is whole between any two calls into a handler, so poison says nothing about it.
#[inline]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
