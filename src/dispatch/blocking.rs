//! Threads for handlers that block.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};

use super::Peer;
use super::unwind::{contain, panicked};
use crate::jsonrpc::RpcError;

/// A pool that starts on first use and is never shut down. The caller's own runtime would wait at
/// exit for a handler that is stuck.
pub(crate) fn pool() -> io::Result<&'static Runtime> {
    static POOL: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_current_thread()
            .thread_name("linewire-pool")
            .thread_keep_alive(Duration::from_secs(1))
            // Each connection has its own, lower, bound.
            .max_blocking_threads(1 << 20)
            .build()
    });
    POOL.as_ref().map_err(|error| error.kind().into())
}

impl Peer {
    /// Runs `work` on a thread, once one of [`Limits::max_blocking_threads`](super::Limits) is free.
    ///
    /// Dropping the future before then drops the work. After that the work runs to its end.
    pub fn blocking<T, F>(&self, work: F) -> impl Future<Output = Result<T, RpcError>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce() -> T + Send + 'static,
    {
        let slots = self.blocking_slots();
        async move {
            let slot = slots.acquire_owned().await;
            let pool = pool().map_err(|error| RpcError::internal(error.to_string()))?;
            let runtime = Handle::current();
            let thread = pool.spawn_blocking(move || {
                let _in_callers_runtime = runtime.enter();
                // The slot stays taken until the result is, which bounds the results that wait.
                (contain(work), slot)
            });
            thread.await.ok().and_then(|(result, _)| result).ok_or_else(panicked)
        }
    }
}
