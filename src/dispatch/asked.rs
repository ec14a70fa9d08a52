//! Our own requests to the client.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::sync::oneshot;

use super::{Peer, Scope};
use crate::jsonrpc::{Encode, Id, RpcError, encode};

type Answer = Result<serde_json::Value, RpcError>;

/// Those who wait for an answer, by the id that they asked under.
#[derive(Default)]
pub(super) struct Questions {
    waiting: BTreeMap<i64, oneshot::Sender<Answer>>,
    last_id: i64,
}

impl Peer {
    /// Hands a response to whoever waits for it. A stray one is never even read.
    pub(super) fn answer(&self, id: &Id<'_>, answer: impl FnOnce() -> Answer) {
        if let Id::Integer(id) = id
            && let Some(waiting) = self.update(|state| state.questions.waiting.remove(id))
        {
            let _ = waiting.send(answer());
        }
    }
}

/// The client's response to come. Dropping it forgets the request.
#[derive(Debug)]
pub struct Asked {
    peer: Peer,
    /// `None` if the request was not sent.
    id: Option<i64>,
    answer: oneshot::Receiver<Answer>,
}

impl Asked {
    pub(super) fn send(scope: &Scope, method: &str, params: &(impl Encode + ?Sized)) -> Self {
        let (sender, answer) = oneshot::channel();
        let peer = scope.peer().clone();
        let id = peer.send(|state| {
            (!state.has_input_ended && !scope.is_closed()).then(|| {
                state.questions.last_id += 1;
                let id = state.questions.last_id;
                encode::request(&mut state.outbox.queue, &Id::Integer(id), method, params);
                state.questions.waiting.insert(id, sender);
                id
            })
        });
        Self { peer, id, answer }
    }

    /// The request's id, while the client may still be working on it.
    pub(crate) fn unanswered_id(&self) -> Option<i64> {
        self.id.filter(|id| self.peer.inspect(|state| state.questions.waiting.contains_key(id)))
    }
}

impl Future for Asked {
    type Output = Result<serde_json::Value, RpcError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Answer> {
        Pin::new(&mut self.answer).poll(cx).map(|answer| {
            answer.unwrap_or_else(|_| Err(RpcError::internal("the client can no longer answer")))
        })
    }
}

impl Drop for Asked {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            drop(self.peer.update(|state| state.questions.waiting.remove(&id)));
        }
    }
}
