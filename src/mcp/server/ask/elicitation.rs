//! Asking the user.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::form;
use super::question::forbidden;
use crate::error::Result;
use crate::jsonrpc::{RawJson, Tape};
use crate::mcp::protocol::{Elicited, Question};
use crate::mcp::server::context::Context;
use crate::mcp::server::schema::{LazySchema, SchemaSource};
use crate::mcp::server::uri_template::has_scheme;

#[derive(Deserialize)]
struct Answer {
    action: Action,
    content: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Accept,
    Decline,
    Cancel,
}

impl Answer {
    fn read<T>(self, content: impl FnOnce(Value) -> Result<T>) -> Result<Elicited<T>> {
        Ok(match self.action {
            Action::Accept => Elicited::Accepted(content(self.content.unwrap_or_default().into())?),
            Action::Decline => Elicited::Declined,
            Action::Cancel => Elicited::Cancelled,
        })
    }
}

impl Context {
    /// Asks the user to fill in a form with the fields of `T`: strings, numbers, booleans, plain
    /// enums and, from 2025-11-25, lists of those enums. Never ask for a secret this way.
    /// See [Asking the client](#asking-the-client).
    pub async fn elicit<T: DeserializeOwned + JsonSchema>(
        &self,
        key: &str,
        message: &str,
    ) -> Result<Elicited<T>> {
        let schema = LazySchema::new(SchemaSource::of_input::<T>());
        let mut shown = schema.published();
        form::trim(&mut shown, self.revision());
        self.show_form(key, message, shown, schema).await
    }

    /// As [`elicit`](Self::elicit), for a form whose schema you write.
    pub async fn elicit_with_schema<T: DeserializeOwned>(
        &self,
        key: &str,
        message: &str,
        schema: Value,
    ) -> Result<Elicited<T>> {
        let exact = LazySchema::new(SchemaSource::Given(Box::new(schema.clone())));
        self.show_form(key, message, schema, exact).await
    }

    /// Asks the user to open `url`, for what must not pass through the client, such as a sign-in.
    /// Accepting means only that they agreed to go. See [Asking the client](#asking-the-client).
    pub async fn elicit_url(&self, key: &str, message: &str, url: &str) -> Result<Elicited<()>> {
        if !has_scheme(url) {
            return Err(forbidden(key, "it needs a whole URL"));
        }
        let mut params = json!({ "mode": "url", "message": message, "url": url });
        if !self.revision().is_stateless() {
            params["elicitationId"] =
                format!("{key}-{:016x}", getrandom::u64().map_err(|error| error.to_string())?)
                    .into();
        }
        let answer = self.ask(key, Question::Url, RawJson::new(&params)?).await?;
        self.read_answer::<Answer>(key, answer)?.read(|_| Ok(()))
    }

    async fn show_form<T: DeserializeOwned>(
        &self,
        key: &str,
        message: &str,
        shown: Value,
        exact: LazySchema,
    ) -> Result<Elicited<T>> {
        (exact.verify().and_then(|()| form::check(&shown, self.revision())))
            .map_err(|why| forbidden(key, &why))?;
        let params = RawJson::new(&json!({ "message": message, "requestedSchema": shown }))?;
        let answer = self.ask(key, Question::Form, params).await?;
        self.read_answer::<Answer>(key, answer)?.read(|content| {
            exact
                .read(Tape::of(&content).json(), self.scope().peer())
                .map_err(|error| self.malformed(key, error))
        })
    }
}
