//! From a frame to the service, or to whoever waits for it as an answer.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use super::advice::Pulse;
use super::aside::{Aside, Input};
use super::batch::Batch;
use super::call::{Call, Origin};
use super::held::LEAST_BYTES_PER_NODE;
use super::in_flight::InFlight;
use super::peer::Peer;
use super::refusals::Refusals;
use super::service::Service;
use super::unwind::contain;
use crate::frame::Frame;
use crate::jsonrpc::{Intent, Message, Parser, Refusal, RpcError, is_batch, split_batch};

pub(super) struct Router<S> {
    parser: Parser,
    pub(super) aside: Aside,
    to: Receivers<S>,
}

/// The rest of the router, apart from the parser, which a message borrows.
struct Receivers<S> {
    service: S,
    peer: Peer,
    in_flight: InFlight,
    refusals: Refusals,
}

impl<S: Service> Router<S> {
    pub(super) fn new(service: S, peer: Peer, pulse: Pulse) -> Self {
        let parser = Parser::new(peer.limits().max_depth).max_nodes(peer.limits().max_nodes);
        let in_flight = InFlight::new(peer.clone(), pulse);
        let to = Receivers { service, peer, in_flight, refusals: Refusals::default() };
        Self { parser, aside: Aside::default(), to }
    }

    #[inline]
    pub(super) fn in_flight(&mut self) -> &mut InFlight {
        &mut self.to.in_flight
    }

    /// A message whose values could not be held is refused before the parser makes room for them.
    pub(super) fn take_stock(&mut self) {
        let (held, limits) = (self.to.peer.held().bytes(), self.to.peer.limits());
        let room = limits.max_held_bytes.saturating_sub(held) / LEAST_BYTES_PER_NODE;
        self.parser.allow(if held == 0 { usize::MAX } else { room.max(limits.max_nodes / 8) });
    }

    /// Serves one frame.
    #[inline]
    pub(super) fn route(&mut self, frame: Frame<'_>) {
        match frame {
            Frame::Line(line) if is_batch(&line) => self.route_batch(&line),
            Frame::Line(line) => {
                let bytes = line.len();
                self.parser.parse(line, |message| self.to.take(message, bytes, None));
                self.forget_if_large(bytes);
            }
            Frame::Oversized { bytes, last } => {
                if let Some(refusal) = self.skip(bytes, last) {
                    self.to.take(Err(refusal), 0, None);
                }
            }
        }
    }

    /// Serves a frame only if that needs no reply and overtakes nothing that it should not.
    /// Otherwise it is set aside.
    #[cold]
    pub(super) fn route_quietly(&mut self, frame: Frame<'_>) {
        let input = match frame {
            Frame::Line(line) if self.try_quietly(&line) => return,
            Frame::Line(line) => Input::Line((*line).into()),
            Frame::Oversized { bytes, last } => match self.skip(bytes, last) {
                Some(refusal) if refusal.intent == Intent::Request => Input::Refusal(refusal),
                Some(refusal) => return self.to.take(Err(refusal), 0, None),
                None => return,
            },
        };
        self.aside.push(input, &self.to.peer);
    }

    #[cold]
    pub(super) fn route_input(&mut self, input: Input) {
        self.take_stock();
        match input {
            Input::Line(line) if is_batch(&line) => self.route_batch(&line),
            Input::Line(line) => {
                self.parser.parse_slice(&line, |message| self.to.take(message, line.len(), None));
                self.forget_if_large(line.len());
            }
            Input::Refusal(refusal) => self.to.take(Err(refusal), 0, None),
        }
    }

    /// Has the service clean up, and waits until it has.
    pub(super) fn shut_down(&mut self) -> impl Future<Output = ()> + use<S> {
        let mut clean_up = contain(|| self.to.service.shutdown(&self.to.peer)).flatten();
        poll_fn(move |cx| {
            contain(|| Some(clean_up.as_mut()?.as_mut().poll(cx)))
                .flatten()
                .unwrap_or(Poll::Ready(()))
        })
    }

    /// Gives back the memory that a busy time needed.
    pub(super) fn shrink(&mut self) {
        self.parser.shrink();
        self.to.in_flight.waiting.shrink();
        self.to.in_flight.spares = Vec::new();
        self.to.in_flight.replies.out.shrink_to_fit();
        self.to.peer.outbox().shrink();
        self.to.peer.questions().shrink();
    }

    /// The parser's buffers can be tens of times the size of a line, so it keeps only modest ones.
    #[inline]
    fn forget_if_large(&mut self, line_bytes: usize) {
        if line_bytes > self.to.peer.limits().max_line_bytes / 16 {
            self.parser.shrink();
        }
    }

    fn try_quietly(&mut self, line: &[u8]) -> bool {
        let is_quiet = self.parser.parse_slice(line, |message| {
            let is_quiet = match &message {
                Ok(Message::Request { .. }) => false,
                Ok(Message::Notification { .. }) => self.aside.is_empty(),
                Ok(Message::Response { .. }) => true,
                Err(refusal) => refusal.intent != Intent::Request,
            };
            if is_quiet {
                self.to.take(message, line.len(), None);
            }
            is_quiet
        });
        self.forget_if_large(line.len());
        is_quiet
    }

    fn skip(&mut self, piece: &[u8], is_last: bool) -> Option<Refusal> {
        self.to.refusals.skip(piece, is_last, self.to.peer.limits().max_line_bytes)
    }

    #[cold]
    fn route_batch(&mut self, line: &[u8]) {
        let Self { parser, to, .. } = self;
        let elements = if to.service.accepts_batches() {
            split_batch(line, to.peer.limits().max_in_flight)
        } else {
            Err(RpcError::invalid_request("batches are not accepted here; send one message a line"))
        };
        match elements {
            Ok(elements) => {
                let batch = Batch::open(&to.peer);
                for element in elements {
                    parser.parse_slice(element, |message| {
                        to.take(message, element.len(), Some(&batch));
                    });
                }
                drop(batch);
                to.in_flight.replies.collect_queued();
            }
            Err(error) => {
                to.take(Err(Refusal { id: None, intent: Intent::Request, error }), 0, None)
            }
        }
        self.forget_if_large(line.len());
    }
}

impl<S: Service> Receivers<S> {
    #[inline]
    fn take(
        &mut self,
        message: Result<Message<'_>, Refusal>,
        line_bytes: usize,
        batch: Option<&Arc<Batch>>,
    ) {
        let Self { service, peer, in_flight, refusals } = self;
        match message {
            Ok(Message::Request { id, method, params }) => {
                let origin = Origin { line_bytes, peer, batch };
                contain(|| service.request(Call::new(id, method, params, origin, in_flight)));
            }
            Ok(Message::Notification { method, params }) => {
                contain(|| service.notification(method, params, peer));
            }
            Ok(Message::Response { id: Some(id), outcome }) => {
                peer.questions().answer(&id, Ok(outcome));
            }
            Ok(Message::Response { id: None, .. }) => {}
            Err(refusal) => {
                refusals.refuse(refusal, batch.map(Arc::as_ref), &mut in_flight.replies)
            }
        }
        in_flight.take_cancels();
    }
}
