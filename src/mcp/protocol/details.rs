//! What describes an item or a piece of content to the client.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::revision::Revision;
use crate::jsonrpc::Encode;
use crate::jsonrpc::encode::{Object, object};

/// The entries of a `_meta` object.
pub(crate) type Meta = BTreeMap<String, serde_json::Value>;

/// The name and optional description that servers, tools, resources and prompts all have.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
pub(crate) struct Details {
    pub(crate) name: String,
    pub(crate) title: Option<String>,
    pub(crate) description: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub(crate) icons: Vec<Icon>,
    #[serde(rename = "_meta", default, deserialize_with = "or_default")]
    pub(crate) meta: Meta,
}

impl Details {
    pub(crate) fn new(name: impl Into<String>, description: Option<String>) -> Self {
        Self { name: name.into(), description, ..Self::default() }
    }

    pub(crate) fn write(&self, item: &mut Object<'_>, revision: Revision) {
        item.field("name", &self.name)
            .optional("title", revision.since(Revision::V2025_06_18, self.title.as_ref()))
            .optional("description", self.description.as_ref())
            .optional("icons", revision.since(Revision::V2025_11_25, non_empty(&self.icons)));
        write_item_meta(&self.meta, item, revision);
    }
}

pub(crate) fn write_item_meta(entries: &Meta, item: &mut Object<'_>, revision: Revision) {
    if revision >= Revision::V2025_06_18 && !entries.is_empty() {
        object(item.key("_meta"), |meta| write_meta(entries, meta));
    }
}

pub(crate) fn write_meta(entries: &Meta, meta: &mut Object<'_>) {
    for (key, value) in entries.iter() {
        meta.member(key, value);
    }
}

fn non_empty<T>(items: &[T]) -> Option<&[T]> {
    (!items.is_empty()).then_some(items)
}

/// Some servers write `null` for what they leave out.
pub(super) fn or_default<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Implements `Deserialize` for a type that has `fn read(Json)`.
macro_rules! deserialize_by_reading {
    ($type:ty) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let value = serde_json::Value::deserialize(deserializer)?;
                Self::read($crate::jsonrpc::Tape::of(&value).json())
                    .map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(super) use deserialize_by_reading;

/// The setters for the [`Details`] that lie at `self.$path`.
macro_rules! details_setters {
    ($($path:ident).+) => {
        /// A name for people to read.
        #[must_use]
        pub fn title(mut self, title: impl Into<String>) -> Self {
            self.$($path).+.title = Some(title.into());
            self
        }

        /// Adds an icon.
        #[must_use]
        pub fn icon(mut self, icon: $crate::mcp::Icon) -> Self {
            self.$($path).+.icons.push(icon);
            self
        }

        /// Adds an entry to its `_meta`.
        #[must_use]
        pub fn meta(mut self, key: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
            self.$($path).+.meta.insert(key.into(), value.into());
            self
        }
    };
}
pub(crate) use details_setters;

/// A picture for a server or an item.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Icon {
    /// An `https:` or `data:` URI.
    pub src: String,
    /// Such as `image/png`.
    pub mime_type: Option<String>,
    /// Such as `48x48`, or `any`.
    #[serde(default, deserialize_with = "or_default")]
    pub sizes: Vec<String>,
    /// `light` or `dark`, if it suits only one background.
    pub theme: Option<String>,
}

impl Encode for Icon {
    fn encode(&self, out: &mut Vec<u8>) {
        object(out, |icon| {
            icon.field("src", &self.src)
                .optional("mimeType", self.mime_type.as_ref())
                .optional("sizes", non_empty(&self.sizes))
                .optional("theme", self.theme.as_ref());
        });
    }
}

/// Who speaks in a conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The person.
    User,
    /// The model.
    Assistant,
}

impl Encode for Role {
    fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::User => "user".encode(out),
            Self::Assistant => "assistant".encode(out),
        }
    }
}

/// Hints on how a client should use a resource or a piece of content.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Annotations {
    /// Whom it is meant for.
    #[serde(default, deserialize_with = "or_default")]
    pub audience: Vec<Role>,
    /// From 0, entirely optional, to 1, required.
    pub priority: Option<f64>,
    /// When it last changed, in ISO 8601.
    pub last_modified: Option<String>,
}

impl Annotations {
    pub(crate) fn write(&self, item: &mut Object<'_>, revision: Revision) {
        let priority = self.priority.filter(|priority| !priority.is_nan());
        object(item.key("annotations"), |annotations| {
            annotations
                .optional("audience", non_empty(&self.audience))
                .optional("priority", priority.map(|priority| priority.clamp(0.0, 1.0)))
                .optional(
                    "lastModified",
                    revision.since(Revision::V2025_06_18, self.last_modified.as_ref()),
                );
        });
    }
}
