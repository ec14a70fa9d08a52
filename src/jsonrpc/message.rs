//! The JSON-RPC envelope: which kind of message a JSON value is, or why it is none.

use super::{Id, Json, RpcError, Value};

/// One message, borrowed from its line.
#[derive(Debug, Clone)]
pub enum Message<'a> {
    /// A call that wants a response.
    Request {
        /// The id to answer under.
        id: Id<'a>,
        /// What to do.
        method: &'a str,
        /// An object or an array. Absent or `null` parameters read as `{}`.
        params: Json<'a>,
    },
    /// A call that must not be answered.
    Notification {
        /// What happened.
        method: &'a str,
        /// As for a request.
        params: Json<'a>,
    },
    /// The answer to a request of ours.
    Response {
        /// `None` if the other side could not read our id.
        id: Option<Id<'a>>,
        /// The `result` member, or the `error` member.
        outcome: Result<Json<'a>, Json<'a>>,
    },
}

/// Why a line is not a [`Message`], and what could still be learned from it.
#[derive(Debug, Clone, PartialEq)]
pub struct Refusal {
    /// The line's id, if it has one that can be read.
    pub id: Option<Id<'static>>,
    /// What the line was meant as. Only a request may be answered.
    pub intent: Intent,
    /// What is wrong with it.
    pub error: RpcError,
}

/// What a refused line was meant as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    /// A request, or nothing that can be told.
    Request,
    /// A notification.
    Notification,
    /// A response.
    Response,
}

/// The members that JSON-RPC gives a meaning, in whatever order they came.
#[derive(Default)]
pub(super) struct Members<'a> {
    version: Option<Json<'a>>,
    id: Option<Json<'a>>,
    method: Option<Json<'a>>,
    params: Option<Json<'a>>,
    result: Option<Json<'a>>,
    error: Option<Json<'a>>,
}

impl<'a> Members<'a> {
    #[inline(always)]
    pub(super) fn read(root: Json<'a>) -> Self {
        let mut envelope = Self::default();
        for (key, value) in root.members() {
            let member = match key {
                "jsonrpc" => &mut envelope.version,
                "id" => &mut envelope.id,
                "method" => &mut envelope.method,
                "params" => &mut envelope.params,
                "result" => &mut envelope.result,
                "error" => &mut envelope.error,
                _ => continue,
            };
            *member = Some(value);
        }
        envelope
    }

    /// Whether the tape has lost the spelling of the id.
    #[inline]
    pub(super) fn has_float_id(&self) -> bool {
        matches!(self.id.map(Json::value), Some(Value::Float(_)))
    }

    #[inline]
    pub(super) fn id(&self) -> Option<Id<'a>> {
        self.id.and_then(Id::from_json)
    }

    /// The message that these members make, given what their `id` stands for.
    #[inline(always)]
    pub(super) fn into_message(self, id: Option<Id<'a>>) -> Result<Message<'a>, Refusal> {
        let error = self.error.filter(|error| !error.is_null());
        let outcome = error.map(Err).or(self.result.map(Ok)).filter(|_| self.method.is_none());
        let method = self.method.and_then(Json::as_str);
        let intent = match (outcome, method, self.id) {
            (Some(_), ..) => Intent::Response,
            (None, Some(_), None) => Intent::Notification,
            _ => Intent::Request,
        };
        let refuse = |why| refusal(id.as_ref(), intent, why);

        if self.version.and_then(Json::as_str) != Some("2.0") {
            return Err(refuse(r#"a message must be an object with "jsonrpc":"2.0""#));
        }
        if let Some(outcome) = outcome {
            return Ok(Message::Response { id, outcome });
        }
        let method = method.ok_or_else(|| refuse("`method` must be a string"))?;
        let params = self.params.filter(|params| !params.is_null()).unwrap_or(Json::EMPTY_OBJECT);
        if !params.is_object() && !params.is_array() {
            return Err(refuse("`params` must be an object or an array"));
        }
        if self.id.is_some() && id.is_none() {
            return Err(refuse("`id` must be a string or an integer"));
        }
        Ok(match id {
            Some(id) => Message::Request { id, method, params },
            None => Message::Notification { method, params },
        })
    }
}

#[cold]
fn refusal(id: Option<&Id<'_>>, intent: Intent, why: &'static str) -> Refusal {
    Refusal { id: id.map(Id::to_static), intent, error: RpcError::invalid_request(why) }
}
