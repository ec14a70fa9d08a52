//! JSON Schema: made from a type, and then held against arguments. Both happen on first use.
//!
//! The validator is our own because it must read the parser's tape, and because the general ones
//! would cost each idle process more memory than the rest of the runtime does. The tests hold it
//! against the `jsonschema` crate.

mod compile;
mod document;
mod mend;
mod pattern;
mod probe;
mod publish;
mod rule;
mod survey;
mod validate;
mod violation;
mod walk;

use std::sync::OnceLock;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, ReplaceBoolSchemas, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::mend::Mender;
use self::probe::Probe;
use self::publish::Role;
use self::validate::Validator;
use crate::dispatch::{Peer, owned_bytes};
use crate::jsonrpc::{Json, RawJson, RpcError, Tape};

pub enum SchemaSource {
    Input(fn(SchemaGenerator) -> Schema),
    Output(fn(SchemaGenerator) -> Schema),
    Given(Box<Value>),
}

impl SchemaSource {
    pub(super) fn of_input<T: JsonSchema>() -> Self {
        Self::Input(SchemaGenerator::into_root_schema_for::<T>)
    }

    pub(super) fn of_output<T: JsonSchema>() -> Self {
        Self::Output(SchemaGenerator::into_root_schema_for::<T>)
    }

    pub(super) fn get(&self) -> Value {
        match self {
            Self::Given(schema) => Value::clone(schema),
            Self::Output(generate) => {
                generated(*generate, SchemaSettings::draft2020_12().for_serialize()).into()
            }
            Self::Input(generate) => {
                // Arguments are always an object, and some hosts insist on both keywords.
                let mut schema = generated(*generate, SchemaSettings::draft2020_12());
                if !publish::is_object(schema.as_value()) {
                    define_root(&mut schema);
                }
                schema.insert("type".into(), "object".into());
                schema.ensure_object().entry("properties").or_insert(json!({}));
                schema.into()
            }
        }
    }
}

/// A type's exact schema, with no dialect, no boolean schemas and no references but for recursion.
fn generated(generate: fn(SchemaGenerator) -> Schema, mut settings: SchemaSettings) -> Schema {
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let mut objects_only = ReplaceBoolSchemas::default();
    objects_only.skip_additional_properties = true;
    let settings = settings.with_transform(objects_only);
    let mut schema = generate(settings.into_generator());
    // It is the name of the Rust type.
    schema.remove("title");
    schema
}

/// Points references to the root at a copy of it, which may go on being other than an object.
fn define_root(root: &mut Schema) {
    let mut is_recursive = false;
    let mut redirect = RecursiveTransform(|schema: &mut Schema| {
        if let Some(reference) = schema.get_mut("$ref").filter(|reference| **reference == "#") {
            (*reference, is_recursive) = ("#/$defs/Self".into(), true);
        }
    });
    redirect.transform(root);
    if is_recursive {
        let mut definitions = root.remove("$defs").unwrap_or_default();
        definitions["Self"] = root.clone().into();
        root.insert("$defs".into(), definitions);
    }
}

/// A schema that is neither made nor compiled until it is needed.
pub(super) struct LazySchema {
    source: SchemaSource,
    validator: OnceLock<Result<Validator, RpcError>>,
}

impl LazySchema {
    pub(super) fn new(source: SchemaSource) -> Self {
        Self { source, validator: OnceLock::new() }
    }

    /// What hosts are shown: a generated schema in its plain form, and a given one as it is.
    pub(super) fn published(&self) -> Value {
        match self.source {
            SchemaSource::Input(_) => publish::plain(self.source.get(), Role::Input),
            SchemaSource::Output(_) => publish::plain(self.source.get(), Role::Output),
            SchemaSource::Given(_) => self.source.get(),
        }
    }

    /// Finds the mistakes that would fail every call. It makes and compiles the schema.
    pub(super) fn verify(&self) -> Result<(), String> {
        if let SchemaSource::Input(generate) = self.source {
            let schema = generated(generate, SchemaSettings::draft2020_12()).into();
            let schemas = compile::compile(&schema)
                .map_err(|why| format!("its schema cannot be enforced: {why}"))?;
            // A unit struct is read from an empty object.
            let is_object =
                schema["type"] == "null" || schemas[0].admits(rule::Types::OBJECT, &schemas);
            return is_object.then_some(()).ok_or_else(|| {
                "its argument type is not an object: make it a field of a struct".into()
            });
        }
        compile::compile(&self.source.get())
            .map(drop)
            .map_err(|why| format!("its schema cannot be enforced: {why}"))
    }

    /// The handler's arguments, held to the schema.
    ///
    /// # Errors
    /// Invalid params if they are at fault, and an internal error if the schema is.
    #[inline]
    pub(super) fn read<T: DeserializeOwned>(
        &self,
        arguments: Json<'_>,
        peer: &Peer,
    ) -> Result<T, RpcError> {
        let validator = self.validator()?;
        if validator.fits_plainly(arguments)
            && let Ok(arguments) = T::deserialize(arguments)
        {
            return Ok(arguments);
        }
        self.read_mended(validator, arguments, peer)
    }

    #[cold]
    fn read_mended<T: DeserializeOwned>(
        &self,
        validator: &Validator,
        sent: Json<'_>,
        peer: &Peer,
    ) -> Result<T, RpcError> {
        self.mender(sent, Probe::of::<T>(), peer)?.mend(sent, |mended| {
            mended.parse().or_else(|error| {
                // A `deserialize_with` may want the very string that was converted to check its bounds.
                let as_sent = validator.fits_plainly(mended).then(|| T::deserialize(sent).ok());
                as_sent.flatten().ok_or(error)
            })
        })?
    }

    /// The arguments as [`read`](Self::read) understands them, or as sent if it refuses them.
    pub(super) fn converted<T: DeserializeOwned>(
        &self,
        arguments: Json<'_>,
        peer: &Peer,
    ) -> RawJson {
        let is_plain = self.validator().is_ok_and(|validator| validator.fits_plainly(arguments));
        let mended = || {
            self.mender(arguments, Probe::of::<T>(), peer)?
                .mend(arguments, |json| RawJson::encoded(&json))
        };
        (!is_plain).then(|| mended().ok()).flatten().unwrap_or_else(|| RawJson::encoded(&arguments))
    }

    fn mender(&self, sent: Json<'_>, probe: Probe, peer: &Peer) -> Result<Mender<'_>, RpcError> {
        let validator = self.validator()?;
        // Two copies, one mended and one for a probe, and what the type makes of the second.
        peer.has_room_to_hold(|| 2 * Tape::bytes_for(sent) + owned_bytes(sent))?;
        let is_generated = !matches!(self.source, SchemaSource::Given(_));
        // What a handler can take as it is, under a schema written for it, gets no other reading.
        if !is_generated && probe.accepts(sent) {
            validator.check(sent)?;
        }
        Ok(Mender::new(validator, probe, is_generated, peer))
    }

    /// A schema that cannot be enforced fails every call, and lets none through unchecked.
    #[inline(always)]
    pub(super) fn validator(&self) -> Result<&Validator, RpcError> {
        let compile = || {
            Validator::compile(&self.source.get()).inspect_err(|error| tracing::error!("{error}"))
        };
        self.validator.get_or_init(compile).as_ref().map_err(RpcError::clone)
    }

    /// Lends arguments that arrived as text, with each that the schema wants otherwise converted.
    pub(super) fn with_texts<'a, R>(
        &self,
        texts: impl Iterator<Item = (&'a str, &'a str)>,
        visit: impl FnOnce(Json<'_>) -> R,
    ) -> R {
        let validator = self.validator().ok();
        let convert = |(name, text): (&str, &str)| {
            let value = if !validator.is_some_and(|validator| validator.refuses_text_for(name)) {
                text.into()
            } else if text.is_empty() {
                // A field that the user left blank.
                return None;
            } else {
                serde_json::from_str(text).unwrap_or_else(|_| Value::from(text))
            };
            Some((name.to_owned(), value))
        };
        visit(Tape::of(&Value::Object(texts.filter_map(convert).collect())).json())
    }
}
