//! Resources: what a client can read by URI.

use std::sync::OnceLock;

use bytes::Bytes;
use serde_json::{Value, json};

use super::callable::{Callable, Scrutiny};
use super::completion::{Completer, Completing};
use super::failure::{Absent, Failure};
use super::handler::{Handler, Running};
use super::listed::Listed;
use super::reply::{Body, IntoReply, into_reply};
use super::request::Request;
use super::settings::Settings;
use super::uri_template::{self, Kind, UriTemplate, Variables};
use crate::error::Result;
use crate::jsonrpc::encode::{Object, array};
use crate::jsonrpc::{RpcError, Tape};
use crate::mcp::protocol::codes::RESOURCE_NOT_FOUND;
use crate::mcp::protocol::details::details_setters;
use crate::mcp::protocol::{Annotations, Cache, ResourceContents, ResourceLink, Revision};

/// What a byte of a URI can take up once it is read: in `a,b,c`, every two make a `String`.
const HELD_PER_URI_BYTE: usize = 32;

/// One resource, or a family of them if its URI is an RFC 6570 template.
///
/// ```
/// # use linewire::{Server, mcp::Resource};
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Page { number: u32 }
///
/// let pages = Resource::new("book://pages/{number}", "page", async |Page { number }| {
///     (number <= 300).then(|| format!("Page {number}"))
/// });
/// let server = Server::new("book", "1.0").with(pages.mime_type("text/plain"));
/// ```
pub struct Resource {
    link: ResourceLink,
    annotations: Option<Annotations>,
    handler: Callable<Vec<ResourceContents>>,
    pub(super) completer: Completer,
    cache: Cache,
    template: OnceLock<Option<UriTemplate>>,
}

impl Resource {
    /// A resource whose handler takes the template's variables, if it has any, as its arguments.
    ///
    /// The handler returns text, bytes, [`ResourceContents`] or a `Vec` of them, or an `Option` or
    /// `Result` of one of those. `None` means that there is no such resource. A variable whose
    /// field is a `Vec` or a map takes a list or pairs, as in `{?tag*}`. Variables arrive
    /// percent-decoded, so even `{name}` can hold `../`: guard any path that is made from one.
    pub fn new<Shape>(
        uri: impl Into<String>,
        name: impl Into<String>,
        handler: impl Handler<Shape, Output: IntoReply<Vec<ResourceContents>>>,
    ) -> Self {
        Self {
            link: ResourceLink::new(uri, name),
            annotations: None,
            handler: Callable::new(handler),
            completer: Completer::default(),
            cache: Cache::default(),
            template: OnceLock::new(),
        }
    }

    details_setters!(link.details);

    /// What it holds.
    #[must_use]
    pub fn description(self, description: impl Into<String>) -> Self {
        Self { link: self.link.description(description), ..self }
    }

    /// Its media type.
    #[must_use]
    pub fn mime_type(self, mime_type: impl Into<String>) -> Self {
        Self { link: self.link.mime_type(mime_type), ..self }
    }

    /// Its size in bytes.
    #[must_use]
    pub fn size(self, bytes: u64) -> Self {
        Self { link: self.link.size(bytes), ..self }
    }

    /// Hints on how to use it.
    #[must_use]
    pub fn annotations(self, annotations: Annotations) -> Self {
        Self { annotations: Some(annotations), ..self }
    }

    /// How long its contents may be reused.
    #[must_use]
    pub fn cache(self, cache: Cache) -> Self {
        Self { cache, ..self }
    }

    /// Suggests values for the template's variables.
    #[must_use]
    pub fn complete<Shape>(
        self,
        handler: impl Handler<Shape, Arguments = Completing, Output: IntoReply<Vec<String>>>,
    ) -> Self {
        Self { completer: Completer::new(handler), ..self }
    }

    pub(super) fn is_template(&self) -> bool {
        self.link.uri.contains('{')
    }

    /// The values of the template's variables, if it matches `uri`.
    pub(super) fn variables(&self, uri: &str) -> Option<Variables> {
        let compile = || {
            let schema = self.handler.input.published();
            UriTemplate::new(&self.link.uri, |name| {
                match schema["properties"][name]["type"].as_str() {
                    Some("string") => Kind::Text,
                    Some("array") => Kind::List,
                    Some("object") => Kind::Map,
                    Some(_) => Kind::Scalar,
                    None => Kind::Any,
                }
            })
        };
        self.template.get_or_init(compile).as_ref()?.variables(uri)
    }

    pub(super) fn read(
        &self,
        request: &mut Request<'_>,
        uri: &str,
        variables: Variables,
    ) -> Running<Read> {
        let (uri, mime_type) = (uri.to_owned(), self.link.mime_type.clone());
        let (params, revision) = (request.call.params(), request.revision());
        // What depends on the user's answers must not be reused.
        let is_retry = params.get("inputResponses").or(params.get("requestState")).is_some();
        let cache = if is_retry { Cache::default() } else { self.cache };

        request.call.keeps(uri.len() * HELD_PER_URI_BYTE);
        let running = request.prepare(&self.handler, Tape::of(&variables.into()).json());
        Box::pin(async move {
            let mut contents = running.await.map_err(|failure| match failure {
                Failure::Absent => Failure::Protocol(not_found(&uri, revision)),
                other => other,
            })?;
            for part in &mut contents {
                part.uri.get_or_insert_with(|| uri.clone());
                part.mime_type = part.mime_type.take().or_else(|| mime_type.clone());
            }
            Ok(Read { contents, cache })
        })
    }
}

pub(super) fn not_found(uri: &str, revision: Revision) -> RpcError {
    let code = if revision.is_stateless() { RpcError::INVALID_PARAMS } else { RESOURCE_NOT_FOUND };
    RpcError::new(code, format!("no resource has the URI `{uri:.200}`"))
        .with_data(json!({ "uri": uri }))
}

impl Listed for Resource {
    const KIND: &str = "resource";

    fn key(&self) -> &str {
        &self.link.uri
    }

    fn write(&self, resource: &mut Object<'_>, revision: Revision, _: &Settings) {
        self.link.write(resource, if self.is_template() { "uriTemplate" } else { "uri" }, revision);
        if let Some(annotations) = &self.annotations {
            annotations.write(resource, revision);
        }
    }

    fn verify(&self, scrutiny: Scrutiny<'_>) -> Result<(), String> {
        let uri = self.key();
        // A template may take its scheme from a variable.
        if !uri_template::has_scheme(uri) && !uri.starts_with('{') {
            return Err("a URI starts with a scheme, such as `notes:`".into());
        }
        if self.link.details.name.trim().is_empty() {
            return Err("it needs a name".into());
        }
        let variables = uri_template::names(uri)?;
        self.handler.verify(scrutiny).and_then(|()| self.completer.verify(scrutiny))?;

        let schema = if scrutiny.of_schemas { self.handler.input.published() } else { Value::Null };
        let mut required = schema["required"].as_array().into_iter().flatten();
        match required.find(|field| !variables.iter().any(|variable| variable == *field)) {
            Some(field) => {
                Err(format!("its handler needs {field}, which is no variable of its URI"))
            }
            None => Ok(()),
        }
    }
}

pub(super) struct Read {
    contents: Vec<ResourceContents>,
    cache: Cache,
}

impl Body for Read {
    fn write(&self, result: &mut Object<'_>, revision: Revision) {
        array(result.key("contents"), &self.contents, |out, part| part.encode(out, revision));
        self.cache.write(result, revision);
    }
}

into_reply!(Vec<ResourceContents> {
    Vec<ResourceContents> => |parts| parts,
    ResourceContents => |contents| vec![contents],
    String => |text| vec![ResourceContents::text(text)],
    &'static str => |text| vec![ResourceContents::text(text)],
    Vec<u8> => |bytes| vec![ResourceContents::blob(bytes)],
    &'static [u8] => |bytes| vec![ResourceContents::blob(bytes)],
    Bytes => |bytes| vec![ResourceContents::blob(bytes)],
});

impl<T: IntoReply<Vec<ResourceContents>>> IntoReply<Vec<ResourceContents>> for Option<T> {
    fn into_reply(self) -> Result<Vec<ResourceContents>> {
        self.ok_or(Absent)?.into_reply()
    }
}
