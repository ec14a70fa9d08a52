//! A handler with its types erased.

use super::failure::Failure;
use super::handler::{Handler, Inputs, Running, Work};
use super::reply::IntoReply;
use super::schema::{LazySchema, SchemaSource};
use super::state::States;
use crate::dispatch::Peer;
use crate::jsonrpc::{Json, RawJson, RpcError};

type Prepare<T> =
    dyn Fn(&LazySchema, Json<'_>, Inputs<'_>) -> Result<Work<T>, Failure> + Send + Sync;

/// A handler that gives a `T`.
pub(super) struct Callable<T> {
    pub(super) input: LazySchema,
    convert: fn(&LazySchema, Json<'_>, &Peer) -> RawJson,
    find_state: fn(&States) -> Result<(), String>,
    prepare: Box<Prepare<T>>,
}

/// How closely to look for an author's mistakes.
#[derive(Clone, Copy)]
pub(super) struct Scrutiny<'a> {
    pub(super) states: &'a States,
    /// Whether to make and compile schemas, which takes time and memory.
    pub(super) of_schemas: bool,
}

impl<'a> Scrutiny<'a> {
    /// What a program gets unasked. A release build's start-up pays for no schema.
    pub(super) fn usual(states: &'a States) -> Self {
        Self { states, of_schemas: cfg!(debug_assertions) }
    }
}

impl<T: 'static> Callable<T> {
    pub(super) fn new<Shape, H: Handler<Shape, Output: IntoReply<T>>>(handler: H) -> Self {
        Self {
            input: LazySchema::new(SchemaSource::of_input::<H::Arguments>()),
            convert: LazySchema::converted::<H::Arguments>,
            find_state: H::find_state,
            prepare: Box::new(move |input, arguments, inputs| {
                let arguments = input.read(arguments, inputs.peer).map_err(unreadable)?;
                handler.prepare(arguments, inputs).map_err(Failure::Protocol)
            }),
        }
    }

    /// Holds `arguments` to the schema, and gives them to the handler. Work that cannot be done
    /// fails when it is run.
    #[inline]
    pub(super) fn prepare(&self, arguments: Json<'_>, inputs: Inputs<'_>) -> Work<T> {
        (self.prepare)(&self.input, arguments, inputs)
            .unwrap_or_else(|failure| Work::Async(Box::pin(async { Err(failure) })))
    }

    /// `arguments` as the handler would get them.
    pub(super) fn converted(&self, arguments: Json<'_>, peer: &Peer) -> RawJson {
        (self.convert)(&self.input, arguments, peer)
    }

    pub(super) fn verify(&self, scrutiny: Scrutiny<'_>) -> Result<(), String> {
        (self.find_state)(scrutiny.states)?;
        if scrutiny.of_schemas { self.input.verify() } else { Ok(()) }
    }
}

#[cold]
fn unreadable(error: RpcError) -> Failure {
    match error.code {
        RpcError::INVALID_PARAMS => Failure::Arguments(error),
        _ => Failure::Protocol(error),
    }
}

/// The outcome of work that was given to a thread.
pub(super) fn joined<T>(
    thread: impl Future<Output = Result<Result<T, Failure>, RpcError>> + Send + 'static,
) -> Running<T> {
    Box::pin(async { thread.await.map_err(Failure::Protocol)? })
}
