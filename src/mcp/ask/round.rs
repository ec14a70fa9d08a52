//! One run of a handler for a stateless client: the answers it has, and the questions it raises.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Abilities;
use super::sealer::{Binding, Sealer};
use crate::Result;
use crate::dispatch::lock;
use crate::jsonrpc::encode::{Members, Object, object};
use crate::jsonrpc::{Json, RawJson, RpcError};
use crate::mcp::Revision;

/// The methods whose result may be a list of questions.
const MAY_ASK: [&str; 3] = ["tools/call", "prompts/get", "resources/read"];

pub(in crate::mcp) struct Round {
    /// `None` if this request cannot end in questions.
    binding: Option<Binding>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    carried: Carried,
    /// The answers that came with this request. One is carried on only once it has been asked for.
    offered: BTreeMap<String, Value>,
    questions: BTreeMap<String, (&'static str, RawJson)>,
    refusal: Option<RpcError>,
    /// Whoever waits for a question, which may come from another task or thread.
    waker: Option<Waker>,
}

/// What goes to the client as `requestState`, and comes back with the next request.
#[derive(Default, Serialize, Deserialize)]
struct Carried {
    answers: BTreeMap<String, Value>,
    results: BTreeMap<String, Value>,
}

/// The result that ends a round.
pub(in crate::mcp) struct InputRequired {
    questions: BTreeMap<String, (&'static str, RawJson)>,
    state: String,
}

impl Round {
    pub(in crate::mcp) fn resume(
        method: &str,
        params: Json<'_>,
        capabilities: Json<'_>,
        sealer: &Sealer,
    ) -> Result<Self, RpcError> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Retry<'a> {
            request_state: Option<&'a str>,
            #[serde(default)]
            input_responses: BTreeMap<String, Value>,
        }

        let Retry {
            request_state,
            input_responses,
        } = params.parse()?;
        let can_answer = !Abilities::read(capabilities, Revision::V2026_07_28).is_empty();
        let binding = (MAY_ASK.contains(&method) && (can_answer || request_state.is_some()))
            .then(|| sealer.bind(method, params))
            .transpose()?;
        let carried = match (&binding, request_state) {
            (Some(binding), Some(sealed)) => binding.open(sealed, SystemTime::now())?,
            _ => Carried::default(),
        };
        let state = State {
            carried,
            offered: input_responses,
            ..State::default()
        };
        Ok(Self {
            binding,
            state: Mutex::new(state),
        })
    }

    /// The answer, if it has come. If not, this never returns, and the round ends.
    pub(super) async fn ask(
        &self,
        key: &str,
        method: &'static str,
        params: RawJson,
    ) -> Result<Value> {
        if self.binding.is_none() {
            return Err("only a tool, a prompt or a resource can ask a stateless client".into());
        }
        let answer = self.change(|state| {
            if let Some((key, answer)) = state.offered.remove_entry(key) {
                state.carried.answers.entry(key).or_insert(answer);
            }
            let answer = state.carried.answers.get(key).cloned();
            if answer.is_none() {
                state.questions.insert(key.into(), (method, params));
            }
            answer
        });
        match answer {
            Some(answer) => Ok(answer),
            None => std::future::pending().await,
        }
    }

    pub(super) async fn once<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if let Some(result) = lock(&self.state).carried.results.get(key) {
            return Ok(T::deserialize(result)?);
        }
        let result = work.await?;
        let value = serde_json::to_value(&result)?;
        lock(&self.state).carried.results.insert(key.into(), value);
        Ok(result)
    }

    /// Ready once the handler waits on a question that has no answer yet.
    pub(in crate::mcp) fn poll_questions(
        &self,
        cx: &Context<'_>,
    ) -> Poll<Result<Box<InputRequired>, RpcError>> {
        let Some(binding) = &self.binding else {
            return Poll::Pending;
        };
        let mut state = lock(&self.state);
        if state.questions.is_empty() {
            state.waker = Some(cx.waker().clone());
            return Poll::Pending;
        }
        let questions = std::mem::take(&mut state.questions);
        let sealed = binding.seal(&state.carried, SystemTime::now());
        Poll::Ready(sealed.map(|state| Box::new(InputRequired { questions, state })))
    }

    pub(super) fn note_refusal(&self, refusal: RpcError) {
        lock(&self.state).refusal = Some(refusal);
    }

    /// The protocol error that a handler's `error` stems from, if any.
    pub(in crate::mcp) fn refusal_behind(&self, error: &dyn std::error::Error) -> Option<RpcError> {
        let mut causes = std::iter::successors(Some(error), |cause| cause.source());
        let refusal = lock(&self.state).refusal.take()?;
        causes
            .any(|cause| cause.to_string().contains(&refusal.message))
            .then_some(refusal)
    }

    fn change<R>(&self, change: impl FnOnce(&mut State) -> R) -> R {
        let mut state = lock(&self.state);
        let (changed, waker) = (change(&mut state), state.waker.take());
        drop(state);
        waker.into_iter().for_each(Waker::wake);
        changed
    }
}

impl InputRequired {
    pub(in crate::mcp) fn write(&self, result: &mut Object<'_>) {
        object(result.key("inputRequests"), |questions| {
            for (key, (method, params)) in &self.questions {
                let question = |question: &mut Object<'_>| {
                    _ = question.field("method", method).field("params", params)
                };
                questions.member(key, &Members(question));
            }
        });
        result.field("requestState", &self.state);
    }
}
