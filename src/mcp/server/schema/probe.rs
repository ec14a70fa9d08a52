//! What a type accepts beyond its schema, found by giving it altered arguments.
//!
//! Serde has no list of which alias belongs to which field. But a member that is given twice is
//! reported under its field's own name, however deep in flattened structs and enums it lies.

use std::cell::RefCell;
use std::fmt;

use serde::de::{self, DeserializeOwned};
use serde_json::json;

use crate::jsonrpc::{Edit, Edits, Json, Tape};

thread_local! {
    /// An untagged enum discards its variants' errors, so they are noted as they are made.
    static REPEATED: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
struct Refusal(String);

impl de::Error for Refusal {
    fn custom<T: fmt::Display>(why: T) -> Self {
        Self(why.to_string())
    }

    fn duplicate_field(name: &'static str) -> Self {
        REPEATED.with_borrow_mut(|names| names.extend((!names.contains(&name)).then_some(name)));
        Self(String::new())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Refusal {}

/// A handler's argument type.
#[derive(Clone, Copy)]
pub(super) struct Probe(fn(Json<'_>) -> Result<(), Refusal>);

impl Probe {
    pub(super) fn of<T: DeserializeOwned>() -> Self {
        Self(|json| json.parse_verbatim::<T, _>().map(drop))
    }

    pub(super) fn accepts(self, json: Json<'_>) -> bool {
        self.0(json).is_ok()
    }

    /// The fields that the type finds given twice after `edits`.
    pub(super) fn repeated(self, json: Json<'_>, edits: &Edits) -> Vec<&'static str> {
        REPEATED.take();
        drop(self.attempt(json, edits));
        REPEATED.take()
    }

    /// Whether the type has rules of its own for `part` of `json`. A `Value` has none, and a
    /// `String` none for a name, so there the schema is all that guards the handler.
    pub(super) fn judges(self, json: Json<'_>, part: Json<'_>, is_name: bool) -> bool {
        let attempt = |value| {
            let edit = Edit { value: Some(value), ..Edit::default() };
            self.attempt(json, &Edits::from_iter([(part.address(), edit)]))
        };
        match attempt(json!([[{ "\0": [] }]])) {
            Ok(()) => false,
            Err(Refusal(why)) if is_name && why.ends_with("string") => {
                attempt(json!("\0")).is_err()
            }
            Err(_) => true,
        }
    }

    fn attempt(self, json: Json<'_>, edits: &Edits) -> Result<(), Refusal> {
        self.0(Tape::copy(json, edits).json())
    }
}
