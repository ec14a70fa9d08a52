//! The methods that both eras have, each led to its item.

use std::sync::Arc;

use super::catalog::{Catalog, List};
use super::era::Introduction;
use super::handle::{Handle, Snapshot};
use super::listed::{Found, Listed, Section};
use super::reply::Reply;
use super::request::Request;
use super::resource::{Resource, not_found};
use super::settings::Settings;
use super::subscriptions::ConnectionWide;
use super::uri_template::Variables;
use crate::dispatch::Peer;
use crate::jsonrpc::encode::{Members, Object, object};
use crate::jsonrpc::{Json, RawJson, RpcError};
use crate::mcp::protocol::Revision;
use crate::mcp::protocol::details::write_meta;
use crate::mcp::protocol::envelope::STATELESS_VERSIONS;

/// One connection's view of what the server offers.
pub(super) struct Offer {
    handle: Handle,
    catalog: Snapshot,
}

/// The value, or else fails the request and returns.
macro_rules! or_fail {
    ($request:ident, $outcome:expr) => {
        match $outcome {
            Ok(value) => value,
            Err(error) => return $request.call.fail(error),
        }
    };
}

impl Offer {
    pub(super) fn new(handle: Handle) -> Self {
        Self { catalog: handle.snapshot(), handle }
    }

    #[inline]
    pub(super) fn refresh(&mut self) {
        self.catalog.refresh(&self.handle);
    }

    #[inline]
    pub(super) fn route<'a>(&'a self, mut request: Request<'a>) {
        use List::{Prompts, Resources, Tools};
        let Catalog { tools, resources, templates, prompts } = &*self.catalog;
        match request.call.method() {
            "tools/call" if self.has(Tools) => {
                let found = request.params.name().and_then(|name| tools.named(name));
                let (name, tool) = or_fail!(request, found);
                request.run(name, |request| tool.call(request));
            }
            "prompts/get" if self.has(Prompts) => {
                let found = request.params.name().and_then(|name| prompts.named(name));
                let (name, prompt) = or_fail!(request, found);
                request.run(name, |request| prompt.get(request));
            }
            "resources/read" if self.has(Resources) => self.read(request),
            "tools/list" if self.has(Tools) => list(request, tools, "tools"),
            "prompts/list" if self.has(Prompts) => list(request, prompts, "prompts"),
            "resources/list" if self.has(Resources) => list(request, resources, "resources"),
            "resources/templates/list" if self.has(Resources) => {
                list(request, templates, "resourceTemplates");
            }
            "completion/complete" if self.has_completions() => self.complete(request),
            "server/discover" => self.discover(request),
            "subscriptions/listen" => {
                self.handle.listeners().clone().listen(request, self.handle.can_change());
            }
            method => request.call.fail(RpcError::method_not_found(method)),
        }
    }

    /// What `initialize` and `server/discover` both say.
    pub(super) fn introduce(
        &self,
        result: &mut Object<'_>,
        revision: Revision,
        settings: &Settings,
    ) {
        let can_change = self.handle.can_change().then_some(true);
        let list = |subscribe| {
            Members(move |list: &mut Object<'_>| {
                list.optional("listChanged", can_change).optional("subscribe", subscribe);
            })
        };
        let completions = self.has_completions().then_some(Json::EMPTY_OBJECT);
        let extensions = Members(|all: &mut Object<'_>| write_meta(&settings.extensions, all));
        object(result.key("capabilities"), |capabilities| {
            capabilities
                .optional("tools", self.has(List::Tools).then(|| list(None)))
                .optional("resources", self.has(List::Resources).then(|| list(can_change)))
                .optional("prompts", self.has(List::Prompts).then(|| list(None)))
                .optional("completions", revision.since(Revision::V2025_03_26, completions))
                .field("logging", &Json::EMPTY_OBJECT)
                .optional("extensions", (!settings.extensions.is_empty()).then_some(extensions));
        });
        result.optional("instructions", settings.instructions.as_ref());
    }

    /// The subscription that comes with a handshake, if there can be anything to hear.
    pub(super) fn subscription(
        &self,
        peer: &Peer,
        client: &Arc<Introduction>,
    ) -> Option<ConnectionWide> {
        let listeners = self.handle.can_change().then(|| self.handle.listeners().clone())?;
        Some(ConnectionWide::new(listeners, peer.clone(), client.clone()))
    }

    /// Whether the server declares this kind of item.
    #[inline]
    fn has(&self, list: List) -> bool {
        let is_empty = match list {
            List::Tools => self.catalog.tools.is_empty(),
            List::Resources => {
                self.catalog.resources.is_empty() && self.catalog.templates.is_empty()
            }
            List::Prompts => self.catalog.prompts.is_empty(),
        };
        !is_empty || self.handle.can_change()
    }

    fn has_completions(&self) -> bool {
        self.has(List::Prompts) || !self.catalog.templates.is_empty()
    }

    fn discover(&self, request: Request<'_>) {
        let (settings, revision) = (request.settings, request.revision());
        let body = |result: &mut Object<'_>| {
            result.field("supportedVersions", &STATELESS_VERSIONS[..]);
            self.introduce(result, revision, settings);
            settings.list_cache.write(result, revision);
        };
        let server_info = RawJson::encoded(&settings.full_info(revision));
        request.call.reply(&Reply { revision, server_info, body });
    }

    fn read<'a>(&'a self, mut request: Request<'a>) {
        let uri = or_fail!(request, request.params.uri());
        let ((name, resource), variables) = or_fail!(request, self.resource_at(uri, &request));
        request.run(name, |request| Ok(resource.read(request, uri, variables)));
    }

    fn resource_at(
        &self,
        uri: &str,
        request: &Request<'_>,
    ) -> Result<(Found<'_, Resource>, Variables), RpcError> {
        if let Some(found) = self.catalog.resources.get(uri) {
            return Ok((found, Variables::new()));
        }
        let limit = request.settings.max_uri_bytes;
        if uri.len() > limit {
            let why = format!("`uri` is longer than {limit} bytes (max_uri_bytes)");
            return Err(RpcError::invalid_params(why));
        }
        let mut templates = self.catalog.templates.iter();
        let found = templates.find_map(|found @ (_, it)| Some((found, it.variables(uri)?)));
        found.ok_or_else(|| not_found(uri, request.revision()))
    }

    fn complete<'a>(&'a self, mut request: Request<'a>) {
        #[derive(serde::Deserialize)]
        struct Params<'a> {
            #[serde(borrow, rename = "ref")]
            reference: Reference<'a>,
        }
        #[derive(serde::Deserialize)]
        struct Reference<'a> {
            r#type: &'a str,
            name: Option<&'a str>,
            uri: Option<&'a str>,
        }

        let Catalog { resources, templates, prompts, .. } = &*self.catalog;
        let Params { reference } = or_fail!(request, request.call.params().parse());
        let found = match reference {
            Reference { r#type: "ref/prompt", name: Some(name), .. } => {
                prompts.named(name).map(|(name, prompt)| (name, &prompt.completer))
            }
            Reference { r#type: "ref/resource", uri: Some(uri), .. } => {
                let found = resources.get(uri).map_or_else(|| templates.named(uri), Ok);
                found.map(|(uri, resource)| (uri, &resource.completer))
            }
            _ => Err(RpcError::invalid_params("`ref` must name a prompt or a resource")),
        };
        let (name, completer) = or_fail!(request, found);
        request.run(name, |request| Ok(completer.complete(request)));
    }
}

fn list(request: Request<'_>, section: &Section<impl Listed>, key: &'static str) {
    let (settings, revision) = (request.settings, request.revision());
    let page = or_fail!(request, section.page(request.call.params(), revision, settings));
    request.reply(|result: &mut Object<'_>| {
        page.write(result, key);
        settings.list_cache.write(result, revision);
    });
}
