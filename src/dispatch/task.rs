//! A request whose handler has to wait.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Poll, ready};

use super::batch::Batch;
use super::in_flight::Key;
use super::unwind::{contain, panicked};
use super::{Peer, Scope};
use crate::jsonrpc::{Encode, Id, RpcError, encode};

/// The duty to answer one request in flight. Dropped undone, it answers with an error.
pub(super) struct Ticket {
    peer: Peer,
    key: Key,
    scope: Option<Scope>,
    batch: Option<Arc<Batch>>,
    is_settled: bool,
}

impl Ticket {
    pub(super) fn issue(
        peer: &Peer,
        id: &Id<'_>,
        bytes: usize,
        scope: Option<Scope>,
        batch: Option<Arc<Batch>>,
    ) -> Self {
        let key = peer.update(|state| state.in_flight.insert(id, bytes, scope.clone()));
        Self { peer: peer.clone(), key, scope, batch, is_settled: false }
    }

    pub(super) fn spawn<T: Encode>(
        mut self,
        mut handler: impl Future<Output = Result<T, RpcError>> + Unpin + Send + 'static,
    ) {
        let (peer, key) = (self.peer.clone(), self.key.clone());
        let task = tokio::spawn(poll_fn(move |cx| {
            ready!(self.peer.poll_room(cx));
            let step = || {
                Pin::new(&mut handler).poll(cx).map(|outcome| match outcome {
                    Ok(result) => self.settle(|out, id| encode::result(out, id, &result)),
                    Err(error) => self.fail(&error),
                })
            };
            contain(step).unwrap_or_else(|| {
                self.fail(&panicked());
                Poll::Ready(())
            })
        }));
        peer.update(|state| state.in_flight.attach(&key, task.abort_handle()));
    }

    fn fail(&mut self, error: &RpcError) {
        self.settle(|out, id| encode::error(out, Some(id), error));
    }

    fn settle(&mut self, reply: impl FnOnce(&mut Vec<u8>, &Id<'_>)) {
        if let Some(scope) = self.scope.take() {
            scope.close();
        }
        let (id, _) = &self.key;
        let entry = self.peer.send(|state| {
            state.in_flight.finish(&self.key, || match &self.batch {
                None => reply(&mut state.outbox.queue, id),
                Some(batch) => batch.add(Some(id), |out| reply(out, id)),
            })
        });
        drop(entry);
        self.is_settled = true;
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        if !self.is_settled {
            self.fail(&RpcError::internal("the server stopped before the handler had finished"));
        }
    }
}
