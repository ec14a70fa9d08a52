//! simd-json on a line in place, and a second, careful look at a line that it refuses.

use std::{fmt, mem};

use simd_json::{Buffers, ErrorType, Tape};

use super::lifted::Lifter;
use super::message::Members;
use super::nodes;
use super::numbers::with_readable_numbers;
use super::{Json, Message, Refusal, RpcError, Salvage};
use crate::frame::{Line, PADDING};

const LSP_HEADER: &[u8] = b"Content-Length:";

const _: () = assert!(PADDING >= simd_json::INPUT_PADDING);

/// Parses lines into [`Message`]s. Once warm, it allocates nothing for a valid one.
pub struct Parser {
    tape: Tape<'static>,
    buffers: Buffers,
    lifter: Lifter,
    max_depth: usize,
    max_nodes: usize,
    /// `allowed_nodes <= max_nodes`. It is less while memory is short.
    allowed_nodes: usize,
}

impl Parser {
    /// A parser that refuses more than `max_depth` nested arrays and objects, the message's own included.
    pub fn new(max_depth: usize) -> Self {
        Self {
            tape: Tape(Vec::new()),
            buffers: Buffers::with_max_depth(0, max_depth),
            lifter: Lifter::default(),
            max_depth,
            max_nodes: usize::MAX,
            allowed_nodes: usize::MAX,
        }
    }

    /// The same parser, refusing a message of more than `max_nodes` values and keys. An object that
    /// is not empty counts as ten, for the room that a map takes.
    #[must_use]
    pub fn max_nodes(self, max_nodes: usize) -> Self {
        Self { max_nodes, allowed_nodes: max_nodes, ..self }
    }

    /// Refuses more than `nodes` for now, with an error that invites another try.
    pub(crate) fn allow(&mut self, nodes: usize) {
        self.allowed_nodes = nodes.min(self.max_nodes);
    }

    /// Parses `line` where it lies, and lends the outcome to `visit`.
    #[inline]
    pub fn parse<R>(
        &mut self,
        mut line: Line<'_>,
        visit: impl FnOnce(Result<Message<'_>, Refusal>) -> R,
    ) -> R {
        if nodes::is_past(self.allowed_nodes, &line) {
            return visit(Err(
                Salvage::of_line(&line).refusal(nodes::too_many(self.max_nodes, &line))
            ));
        }

        let mut tape = self.take_tape();
        if let Some((padded, lifted)) = self.lifter.lift(&mut line)
            && fill(&mut tape, padded, &mut self.buffers).is_ok()
            && lifted.restore(&mut tape.0).is_some()
            && let members = members_on(&tape)
            && !members.has_float_id()
        {
            let id = members.id();
            let visited = visit(members.into_message(id));
            self.tape = tape.reset();
            return visited;
        }
        self.tape = tape.reset();
        self.parse_carefully(&line, visit)
    }

    /// As [`parse`](Self::parse), on a copy of a line that did not come from a framer.
    pub fn parse_slice<R>(
        &mut self,
        line: &[u8],
        visit: impl FnOnce(Result<Message<'_>, Refusal>) -> R,
    ) -> R {
        self.parse(Line { padded: &mut [line, &[0; PADDING]].concat() }, visit)
    }

    /// Gives back the memory that earlier lines needed.
    pub fn shrink(&mut self) {
        let Self { max_depth, max_nodes, allowed_nodes, .. } = *self;
        *self = Self { max_nodes, allowed_nodes, ..Self::new(max_depth) };
    }

    /// Serves valid JSON whose numbers are too large for the tape, and explains anything else.
    #[cold]
    fn parse_carefully<R>(
        &mut self,
        line: &[u8],
        visit: impl FnOnce(Result<Message<'_>, Refusal>) -> R,
    ) -> R {
        // Its copy of the line makes way for the next.
        self.lifter = Lifter::default();
        let salvage = Salvage::of_line(line);
        let mut readable = with_readable_numbers(line);
        readable.extend_from_slice(&[0; PADDING]);

        let mut tape = self.take_tape();
        let visited = visit(match fill(&mut tape, &mut readable, &mut self.buffers) {
            Ok(()) => {
                let members = members_on(&tape);
                let id = if members.has_float_id() { salvage.id().cloned() } else { members.id() };
                members.into_message(id)
            }
            Err(error) => Err(salvage.refusal(self.explain(&error, line))),
        });
        self.tape = tape.reset();
        visited
    }

    #[inline]
    fn take_tape<'line>(&mut self) -> Tape<'line> {
        mem::replace(&mut self.tape, Tape(Vec::new()))
    }

    fn explain(&self, error: &simd_json::Error, line: &[u8]) -> RpcError {
        let why = match error.error() {
            ErrorType::DepthLimitExceeded => {
                let limit = self.max_depth;
                return RpcError::invalid_request(format!(
                    "the message is nested deeper than the limit of {limit} levels (max_depth)"
                ));
            }
            _ if str::from_utf8(line).is_err() => "the line is not UTF-8".into(),
            ErrorType::InvalidUnicodeCodepoint => {
                r"a string has a \u escape that is no character, such as half a surrogate pair"
                    .into()
            }
            _ if line.get(..LSP_HEADER.len()).is_some_and(|start| start.eq_ignore_ascii_case(LSP_HEADER)) => {
                "`Content-Length` headers are LSP framing; send one JSON message a line, with no header".into()
            }
            // serde_json says where and why in words, which simd-json does not.
            _ => match serde_json::from_slice::<serde::de::IgnoredAny>(line) {
                Err(cause) => format!("the line is not JSON: {cause}"),
                Ok(_) => format!("the line cannot be read: {error}"),
            },
        };
        RpcError::new(RpcError::PARSE_ERROR, why)
    }
}

#[inline]
fn fill<'line>(
    tape: &mut Tape<'line>,
    padded: &'line mut [u8],
    buffers: &mut Buffers,
) -> simd_json::Result<()> {
    simd_json::fill_tape_padded(padded, padded.len() - PADDING, buffers, tape)
}

#[inline(always)]
fn members_on<'tape>(tape: &'tape Tape<'_>) -> Members<'tape> {
    Json::split_first(&tape.0).map(|(root, _)| Members::read(root)).unwrap_or_default()
}

impl fmt::Debug for Parser {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Parser").field("max_depth", &self.max_depth).finish_non_exhaustive()
    }
}
