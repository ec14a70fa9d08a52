//! From a frame to the service.

use std::sync::Arc;

use super::batch::Batch;
use super::call::Replies;
use super::refusals::Refusals;
use super::unwind::contain;
use super::{Call, Peer, Service};
use crate::frame::Frame;
use crate::jsonrpc::{Intent, Json, Message, Parser, Refusal, RpcError, is_batch, split_batch};

pub(super) struct Router<S> {
    pub(super) parser: Parser,
    handlers: Handlers<S>,
}

/// The rest of the router, apart from the parser, which a message borrows.
struct Handlers<S> {
    service: S,
    peer: Peer,
    refusals: Refusals,
}

impl<S: Service> Router<S> {
    pub(super) fn new(service: S, peer: Peer) -> Self {
        let parser = Parser::new(peer.limits().max_depth);
        Self { parser, handlers: Handlers { service, peer, refusals: Refusals::default() } }
    }

    /// Serves one frame. Replies that are ready at once go to `out`.
    #[inline]
    pub(super) fn route(&mut self, frame: Frame<'_>, out: &mut Vec<u8>) {
        match frame {
            Frame::Line(line) if is_batch(&line) => self.route_batch(&line, out),
            Frame::Line(line) => {
                let bytes = line.len();
                self.parser.parse(line, |message| self.handlers.take(message, bytes, out, None));
            }
            Frame::Oversized { bytes, last } => {
                let Handlers { peer, refusals, .. } = &mut self.handlers;
                refusals.skip(bytes, last, &mut Replies { out, peer, batch: None });
            }
        }
    }

    #[cold]
    fn route_batch(&mut self, line: &[u8], out: &mut Vec<u8>) {
        let Self { parser, handlers } = self;
        let elements = if handlers.service.accepts_batches() {
            split_batch(line, handlers.peer.limits().max_in_flight)
        } else {
            Err(RpcError::invalid_request("batches are not accepted here; send one message a line"))
        };
        match elements {
            Ok(elements) => {
                let batch = Batch::open(&handlers.peer);
                for element in elements {
                    parser.parse_slice(element, |message| {
                        handlers.take(message, element.len(), out, Some(&batch));
                    });
                }
            }
            Err(error) => {
                handlers.take(
                    Err(Refusal { id: None, intent: Intent::Request, error }),
                    0,
                    out,
                    None,
                );
            }
        }
    }
}

impl<S: Service> Handlers<S> {
    #[inline]
    fn take(
        &mut self,
        message: Result<Message<'_>, Refusal>,
        line_bytes: usize,
        out: &mut Vec<u8>,
        batch: Option<&Arc<Batch>>,
    ) {
        let Self { service, peer, refusals } = self;
        let mut replies = Replies { out, peer, batch };
        match message {
            Ok(Message::Request { id, method, params }) => {
                contain(|| service.request(Call::new(id, method, params, line_bytes, replies)));
            }
            Ok(Message::Notification { method, params }) => {
                contain(|| service.notification(method, params, peer));
            }
            Ok(Message::Response { id: Some(id), outcome }) => {
                peer.answer(&id, || outcome.map_err(client_error)?.parse());
            }
            Ok(Message::Response { id: None, .. }) => {}
            Err(refusal) => refusals.refuse(refusal, &mut replies),
        }
    }
}

fn client_error(error: Json<'_>) -> RpcError {
    error.parse().unwrap_or_else(|why| RpcError::internal(format!("malformed error: {why}")))
}
