//! Request ids, which go back to the sender with the value and type that they came with.

use std::borrow::Cow;

use super::json::{Json, Value};

/// The id of a request. `1` and `"1"` are different ids.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Id<'a> {
    /// An integer that fits `i64`.
    Integer(i64),
    /// A string, unescaped.
    String(Cow<'a, str>),
    /// Any other integer as it was written, such as `18446744073709551617` or `1e3`.
    Literal(Box<str>),
}

impl<'a> Id<'a> {
    /// The id that `json` holds, if it is a string or an integer of up to 64 bits.
    #[inline(always)]
    pub fn from_json(json: Json<'a>) -> Option<Self> {
        match json.value() {
            Value::Signed(number) => Some(Self::Integer(number)),
            Value::Unsigned(number) => Some(
                i64::try_from(number)
                    .map_or_else(|_| Self::Literal(number.to_string().into()), Self::Integer),
            ),
            Value::String(text) => Some(Self::String(text.into())),
            _ => None,
        }
    }

    /// The id that the JSON text `source` spells, if it is a string or an integer of any size.
    pub(super) fn from_source(source: &[u8]) -> Option<Id<'static>> {
        let text = serde_json::from_slice::<&serde_json::value::RawValue>(source).ok()?.get();
        if text.starts_with('"') {
            let unescaped: String = serde_json::from_str(text).ok()?;
            Some(Id::String(unescaped.into()))
        } else if let Ok(number) = text.parse() {
            Some(Id::Integer(number))
        } else {
            let number: f64 = text.parse().ok()?;
            (number.trunc() == number).then(|| Id::Literal(text.into()))
        }
    }

    /// The same id, no longer borrowed from its line.
    pub fn to_static(&self) -> Id<'static> {
        match self {
            Self::Integer(number) => Id::Integer(*number),
            Self::String(text) => Id::String(Cow::Owned(text.as_ref().to_owned())),
            Self::Literal(text) => Id::Literal(text.clone()),
        }
    }
}
