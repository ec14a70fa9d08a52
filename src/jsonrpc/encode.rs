//! Messages to bytes. Each message function appends one whole line to a buffer.
//!
//! Strings are escaped with SIMD, straight into the buffer, which serde has no way to ask for.
//! Any other serializable value joins in as a [`RawJson`].

use std::sync::Arc;

use serde::Serialize;

pub(crate) use super::escape::line_separators;
use super::{Id, Json, RpcError, Tape, escape};

/// Appends a successful response.
#[inline]
pub fn result(out: &mut Vec<u8>, id: &Id<'_>, result: &(impl Encode + ?Sized)) {
    let start = out.len();
    result_with_separators(out, id, result);
    line_separators(out, start);
}

/// As [`result`], for a caller that will run [`line_separators`] over many lines at once.
#[inline]
pub(crate) fn result_with_separators(
    out: &mut Vec<u8>,
    id: &Id<'_>,
    result: &(impl Encode + ?Sized),
) {
    line(out, |message| {
        message.field("id", id).field("result", result);
    });
}

/// Appends an error response. With no id the member is left out, since MCP forbids `null`.
pub fn error(out: &mut Vec<u8>, id: Option<&Id<'_>>, error: &RpcError) {
    message(out, |message| {
        message.optional("id", id).field("error", error);
    });
}

/// Appends a request.
pub fn request(out: &mut Vec<u8>, id: &Id<'_>, method: &str, params: &(impl Encode + ?Sized)) {
    message(out, |message| {
        message.field("id", id).field("method", method).field("params", params);
    });
}

/// Appends a notification.
pub fn notification(out: &mut Vec<u8>, method: &str, params: &(impl Encode + ?Sized)) {
    message(out, |message| {
        message.field("method", method).field("params", params);
    });
}

#[inline]
fn message(out: &mut Vec<u8>, members: impl FnOnce(&mut Object<'_>)) {
    let start = out.len();
    line(out, members);
    line_separators(out, start);
}

#[inline]
fn line(out: &mut Vec<u8>, members: impl FnOnce(&mut Object<'_>)) {
    let mut line = WholeLines { keep: out.len(), out };
    line.out.extend_from_slice(br#"{"jsonrpc":"2.0""#);
    members(&mut Object { out: line.out, is_empty: false });
    line.out.extend_from_slice(b"}\n");
    line.keep = line.out.len();
}

/// Takes back half a line if an [`Encode`] panics.
struct WholeLines<'a> {
    out: &'a mut Vec<u8>,
    keep: usize,
}

impl Drop for WholeLines<'_> {
    #[inline]
    fn drop(&mut self) {
        self.out.truncate(self.keep);
    }
}

/// A value that can append itself as JSON, on one line.
pub trait Encode {
    /// Appends exactly one JSON value to `out`.
    fn encode(&self, out: &mut Vec<u8>);
}

/// Any serializable value, serialized once.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RawJson(pub(super) String);

impl RawJson {
    /// Serializes `value`.
    ///
    /// # Errors
    /// An internal error if `value` has no JSON form, like a map whose keys are lists.
    pub fn new(value: &(impl Serialize + ?Sized)) -> Result<Self, RpcError> {
        let json = serde_json::to_string(value)
            .map_err(|error| RpcError::internal(format!("a value has no JSON form: {error}")))?;
        // serde_json copies a `RawValue` as it was written, which may be over several lines.
        let has_line_ends = memchr::memchr2(b'\n', b'\r', json.as_bytes()).is_some();
        Ok(Self(if has_line_ends { json.replace(['\n', '\r'], " ") } else { json }))
    }

    pub(crate) fn encoded(value: &impl Encode) -> Self {
        let mut json = Vec::new();
        value.encode(&mut json);
        Self(String::from_utf8(json).unwrap_or_default())
    }

    pub(crate) fn lend<R>(&self, visit: impl FnOnce(Json<'_>) -> R) -> R {
        let mut copy = self.0.clone().into_bytes();
        let tape = simd_json::to_tape(&mut copy);
        match tape.as_ref().ok().and_then(|tape| Json::split_first(&tape.0)) {
            Some((json, _)) => visit(json),
            // It holds an integer past 64 bits.
            None => visit(Tape::of(&self.to_value()).json()),
        }
    }

    pub(crate) fn to_value(&self) -> serde_json::Value {
        serde_json::from_str(&self.0).unwrap_or_default()
    }

    /// The JSON text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The members of an object that is being written.
pub(crate) struct Object<'a> {
    out: &'a mut Vec<u8>,
    is_empty: bool,
}

/// Appends an object with the members that `members` adds.
#[inline]
pub(crate) fn object(out: &mut Vec<u8>, members: impl FnOnce(&mut Object<'_>)) {
    out.push(b'{');
    members(&mut Object { out, is_empty: true });
    out.push(b'}');
}

/// Appends an array, with `element` writing each of `items`.
#[inline]
pub(crate) fn array<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    mut element: impl FnMut(&mut Vec<u8>, T),
) {
    out.push(b'[');
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        element(out, item);
    }
    out.push(b']');
}

impl Object<'_> {
    /// Starts a member, whose value the caller must append. `key` is copied without escaping.
    #[inline(always)]
    pub(crate) fn key(&mut self, key: &'static str) -> &mut Vec<u8> {
        if std::mem::take(&mut self.is_empty) {
            append(self.out, ["\"", key, "\":"]);
        } else {
            append(self.out, [",\"", key, "\":"]);
        }
        self.out
    }

    #[inline(always)]
    pub(crate) fn field(&mut self, key: &'static str, value: &(impl Encode + ?Sized)) -> &mut Self {
        value.encode(self.key(key));
        self
    }

    #[inline(always)]
    pub(crate) fn optional(&mut self, key: &'static str, value: Option<impl Encode>) -> &mut Self {
        if let Some(value) = value {
            self.field(key, &value);
        }
        self
    }

    /// As [`field`](Self::field), for a key that may need escaping.
    pub(crate) fn member(&mut self, key: &str, value: &impl Encode) {
        self.separate();
        key.encode(self.out);
        self.out.push(b':');
        value.encode(self.out);
    }

    /// Adds members that are already JSON, such as `"a":1,"b":2`.
    #[inline(always)]
    pub(crate) fn raw(&mut self, members: impl AsRef<[u8]>) -> &mut Self {
        self.separate();
        self.out.extend_from_slice(members.as_ref());
        self
    }

    #[inline(always)]
    fn separate(&mut self) {
        if !std::mem::take(&mut self.is_empty) {
            self.out.push(b',');
        }
    }
}

/// Appends `pieces` with one check for room. For constants, this compiles to a store or two.
#[inline(always)]
pub(super) fn append<const N: usize>(out: &mut Vec<u8>, pieces: [&'static str; N]) {
    let (mut joined, mut len) = ([0; 48], 0);
    for piece in pieces {
        let Some(room) = joined.get_mut(len..len + piece.len()) else {
            return out.extend_from_slice(pieces.concat().as_bytes());
        };
        room.copy_from_slice(piece.as_bytes());
        len += piece.len();
    }
    out.extend_from_slice(&joined[..len]);
}

/// An object whose members a closure adds.
pub(crate) struct Members<F: Fn(&mut Object<'_>)>(pub(crate) F);

impl<F: Fn(&mut Object<'_>)> Encode for Members<F> {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        object(out, &self.0);
    }
}

impl Encode for str {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        escape::string(self, out);
    }
}

impl Encode for String {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        self.as_str().encode(out);
    }
}

impl Encode for Id<'_> {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Integer(number) => number.encode(out),
            Self::String(text) => text.encode(out),
            Self::Literal(text) => out.extend_from_slice(text.as_bytes()),
        }
    }
}

impl Encode for RpcError {
    fn encode(&self, out: &mut Vec<u8>) {
        object(out, |error| {
            error.field("code", &self.code).field("message", &self.message);
            error.optional("data", self.data.as_deref());
        });
    }
}

impl Encode for RawJson {
    fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0.as_bytes());
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.encode(out),
            None => ().encode(out),
        }
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, out: &mut Vec<u8>) {
        array(out, self, |out, element| element.encode(out));
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        T::encode(self, out);
    }
}

impl<T: Encode + ?Sized> Encode for Arc<T> {
    #[inline]
    fn encode(&self, out: &mut Vec<u8>) {
        T::encode(self, out);
    }
}

macro_rules! encode_with_serde {
    ($($type:ty),*) => {$(
        impl Encode for $type {
            #[inline]
            fn encode(&self, out: &mut Vec<u8>) {
                // These types always have a JSON form, and writing to a vector cannot fail.
                let _ = serde_json::to_writer(out, self);
            }
        }
    )*};
}

encode_with_serde!((), bool, i64, u64, usize, f64, serde_json::Value, Json<'_>);
