//! A request whose era is settled: its parameters, the running of its work, and its reply.

use std::mem;
use std::task::{Poll, ready};

use tracing::Span;

use super::callable::{Callable, joined};
use super::context::Context;
use super::era::Era;
use super::failure::{self, Failure};
use super::handler::{Inputs, Running, Work};
use super::params::Params;
use super::reply::{Body, Reply};
use super::round::{InputRequired, Round};
use super::settings::Settings;
use crate::dispatch::Call;
use crate::jsonrpc::encode::Object;
use crate::jsonrpc::{Json, RawJson, RpcError};
use crate::mcp::protocol::Revision;

pub(super) struct Request<'a> {
    pub(super) call: Call<'a>,
    pub(super) params: &'a Params<'a>,
    pub(super) settings: &'a Settings,
    era: Era<'a>,
    span: Span,
    /// Made only if somebody takes one.
    context: Option<Context>,
}

impl<'a> Request<'a> {
    #[inline]
    pub(super) fn new(
        call: Call<'a>,
        params: &'a Params<'a>,
        era: Era<'a>,
        settings: &'a Settings,
    ) -> Self {
        Self { call, params, settings, era, span: Span::none(), context: None }
    }

    #[inline]
    pub(super) fn revision(&self) -> Revision {
        self.era.revision()
    }

    pub(super) fn context(&mut self) -> Result<Context, RpcError> {
        if let Some(context) = &self.context {
            return Ok(context.clone());
        }
        let (method, params) = (self.call.method(), self.call.params());
        let client = self.era.introduction();
        let round = (client.revision.is_stateless())
            .then(|| Round::resume(method, params, client.abilities, &self.settings.sealer))
            .transpose()?;
        let context = Context::new(self.call.scope(), client, self.params.meta, round)?;
        self.call.keeps(context.extra_bytes());
        Ok(self.context.insert(context).clone())
    }

    /// Readies `handler`, of which nothing runs until the future is polled.
    #[inline]
    pub(super) fn prepare<T: Send + 'static>(
        &mut self,
        handler: &Callable<T>,
        arguments: Json<'_>,
    ) -> Running<T> {
        let (states, peer) = (&self.settings.states, self.call.peer());
        let inputs = Inputs { states, peer, context: &mut || self.context() };
        match handler.prepare(arguments, inputs) {
            Work::Async(running) => running,
            Work::Blocking(work) => {
                let span = self.span.clone();
                joined(self.call.blocking(move || span.in_scope(work)))
            }
        }
    }

    /// Answers with the outcome of the work that `prepare` readies for the item `name`.
    #[inline]
    pub(super) fn run<B: Body + 'static>(
        &mut self,
        name: &'a str,
        prepare: impl FnOnce(&mut Self) -> Result<Running<B>, RpcError>,
    ) {
        let (method, revision) = (self.call.method(), self.revision());
        self.call.label(name);
        self.span = tracing::info_span!(
            "call",
            method,
            name,
            id = RawJson::encoded(self.call.id()).as_str()
        );
        let mut running = match self.call.admit().and_then(|()| prepare(self)) {
            Ok(running) => running,
            Err(error) => return self.call.settle_with(&error),
        };

        let Self { call, settings, span, context, .. } = self;
        let entered = span.enter();
        if let Poll::Ready(outcome) = call.poll_in_place(running.as_mut()) {
            return reply(call, settings, revision, conclude(outcome, name, revision));
        }
        drop(entered);

        // Only a request that has to wait takes its own share of anything.
        let (context, span) = (context.take(), mem::replace(span, Span::none()));
        let mut server_info = revision.is_stateless().then(|| settings.short_info.clone());
        call.defer(move |cx, name| {
            let _entered = span.enter();
            let step = match (running.as_mut().poll(cx), context.as_ref().and_then(Context::round))
            {
                (Poll::Ready(outcome), _) => conclude(outcome, name, revision).map(Step::Complete),
                (Poll::Pending, Some(round)) => ready!(round.poll_questions(cx)).map(Step::Asking),
                (Poll::Pending, None) => return Poll::Pending,
            };
            Poll::Ready(step.map(|body| Reply { revision, server_info: server_info.take(), body }))
        });
    }

    /// Answers now.
    pub(super) fn reply(mut self, body: impl Body) {
        reply(&mut self.call, self.settings, self.era.revision(), Ok(body));
    }
}

#[inline]
fn reply(
    call: &mut Call<'_>,
    settings: &Settings,
    revision: Revision,
    outcome: Result<impl Body, RpcError>,
) {
    match outcome {
        Ok(body) => call.settle(&Reply { revision, server_info: &*settings.short_info, body }),
        Err(error) => call.settle_with(&error),
    }
}

/// Gives a failure its form on the wire, and logs it.
#[inline]
fn conclude<B: Body>(
    outcome: Result<B, Failure>,
    name: &str,
    revision: Revision,
) -> Result<B, RpcError> {
    let outcome = outcome.or_else(|failure| B::from_failure(failure, revision));
    match &outcome {
        Ok(body) => body.log_failure(name),
        Err(error) => failure::log(name, || error.to_string()),
    }
    outcome
}

/// How a handler that had to wait ends its request.
enum Step<B> {
    Complete(B),
    Asking(Box<InputRequired>),
}

impl<B: Body> Body for Step<B> {
    #[inline]
    fn write(&self, result: &mut Object<'_>, revision: Revision) {
        match self {
            Self::Complete(body) => body.write(result, revision),
            Self::Asking(questions) => questions.write(result),
        }
    }

    fn write_meta(&self, meta: &mut Object<'_>) {
        if let Self::Complete(body) = self {
            body.write_meta(meta);
        }
    }

    fn has_meta(&self) -> bool {
        matches!(self, Self::Complete(body) if body.has_meta())
    }

    fn is_complete(&self) -> bool {
        matches!(self, Self::Complete(_))
    }
}
