//! A borrowed view of parsed JSON.

use serde::{Serialize, Serializer};
use simd_json::{Node, StaticNode};

/// One JSON value on the parser's tape. It is `Copy`, and nothing about it allocates.
///
/// Look into it with [`get`](Self::get) and [`value`](Self::value), or turn it into your own type
/// with [`parse`](Self::parse).
#[derive(Debug, Clone, Copy)]
pub struct Json<'a> {
    /// The value's own node, then those of everything inside it. Never empty.
    pub(super) nodes: &'a [Node<'a>],
}

/// What a [`Json`] is, one level deep.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool(bool),
    /// An integer that fits `i64`.
    Signed(i64),
    /// An integer that fits `u64`. A small one may be either kind.
    Unsigned(u64),
    /// Any other number.
    Float(f64),
    /// A string, unescaped.
    String(&'a str),
    /// An array of this many [`elements`](Json::elements).
    Array(usize),
    /// An object of this many [`members`](Json::members).
    Object(usize),
}

impl<'a> Json<'a> {
    /// `{}`.
    pub const EMPTY_OBJECT: Json<'static> = Json { nodes: &[Node::Object { len: 0, count: 0 }] };

    /// The value that `nodes` starts with, and the nodes after it.
    #[inline]
    pub(super) fn split_first(nodes: &'a [Node<'a>]) -> Option<(Self, &'a [Node<'a>])> {
        let inside = match nodes.first()? {
            Node::Object { count, .. } | Node::Array { count, .. } => *count,
            Node::String(_) | Node::Static(_) => 0,
        };
        let (nodes, rest) = nodes.split_at_checked(1 + inside)?;
        Some((Self { nodes }, rest))
    }

    /// The value's type, with its content if it is a scalar.
    #[inline]
    pub fn value(self) -> Value<'a> {
        match self.nodes[0] {
            Node::String(text) => Value::String(text),
            Node::Object { len, .. } => Value::Object(len),
            Node::Array { len, .. } => Value::Array(len),
            Node::Static(StaticNode::Null) => Value::Null,
            Node::Static(StaticNode::Bool(truth)) => Value::Bool(truth),
            Node::Static(StaticNode::I64(number)) => Value::Signed(number),
            Node::Static(StaticNode::U64(number)) => Value::Unsigned(number),
            Node::Static(StaticNode::F64(number)) => Value::Float(number),
        }
    }

    /// The member named `key`, if this is an object that has one. Of several, it is the last.
    #[inline]
    pub fn get(self, key: &str) -> Option<Self> {
        self.members().filter(|(name, _)| *name == key).last().map(|(_, value)| value)
    }

    /// An object's members in the order written. Any other value has none.
    #[inline]
    pub fn members(self) -> impl Iterator<Item = (&'a str, Json<'a>)> + Clone {
        let mut rest = if self.is_object() { &self.nodes[1..] } else { &[] };
        std::iter::from_fn(move || {
            let (&Node::String(key), after_key) = rest.split_first()? else {
                return None;
            };
            let value;
            (value, rest) = Self::split_first(after_key)?;
            Some((key, value))
        })
    }

    /// An array's elements. Any other value has none.
    #[inline]
    pub fn elements(self) -> impl Iterator<Item = Json<'a>> + Clone {
        let mut rest = if self.is_array() { &self.nodes[1..] } else { &[] };
        std::iter::from_fn(move || {
            let element;
            (element, rest) = Self::split_first(rest)?;
            Some(element)
        })
    }

    /// The text, if this is a string.
    #[inline]
    pub fn as_str(self) -> Option<&'a str> {
        match self.nodes {
            [Node::String(text), ..] => Some(text),
            _ => None,
        }
    }

    /// The nearest `f64`, if this is a number.
    #[inline]
    pub fn as_f64(self) -> Option<f64> {
        match self.value() {
            Value::Signed(number) => Some(number as f64),
            Value::Unsigned(number) => Some(number as f64),
            Value::Float(number) => Some(number),
            _ => None,
        }
    }

    /// Whether this is an object.
    #[inline]
    pub fn is_object(self) -> bool {
        matches!(self.nodes, [Node::Object { .. }, ..])
    }

    /// Whether this is an array.
    #[inline]
    pub fn is_array(self) -> bool {
        matches!(self.nodes, [Node::Array { .. }, ..])
    }

    /// Whether this is `null`.
    #[inline]
    pub fn is_null(self) -> bool {
        matches!(self.nodes, [Node::Static(StaticNode::Null), ..])
    }

    /// A float such as `2.0`, which is an integer to JSON Schema, if it is exactly one.
    #[inline]
    pub(crate) fn as_whole_float(self) -> Option<i64> {
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        match self.value() {
            Value::Float(number) if number.fract() == 0.0 && number.abs() <= EXACT => {
                Some(number as i64)
            }
            _ => None,
        }
    }

    /// Tells this value from every other on its tape.
    #[inline]
    pub(crate) fn address(self) -> usize {
        self.nodes.as_ptr().addr()
    }

    /// An object's members in the order written, without those that a later one replaces.
    pub(crate) fn distinct_members(self) -> Vec<(&'a str, Json<'a>)> {
        let mut members = self.sorted_members();
        members.sort_unstable_by_key(|(_, value)| value.address());
        members
    }

    /// An object's distinct members, in an order that does not depend on how it was written.
    pub(crate) fn sorted_members(self) -> Vec<(&'a str, Json<'a>)> {
        let mut members: Vec<_> = self.members().collect();
        members.sort_unstable_by_key(|(key, value)| (*key, std::cmp::Reverse(value.address())));
        members.dedup_by_key(|(key, _)| *key);
        members
    }

    /// An object's keys, each as a string value.
    pub(crate) fn keys(self) -> impl Iterator<Item = Json<'a>> {
        let mut at = 1;
        self.members().map(move |(_, value)| {
            let key = Self { nodes: &self.nodes[at..=at] };
            at += 1 + value.nodes.len();
            key
        })
    }

    /// How many values and keys this is made of.
    pub(crate) fn node_count(self) -> usize {
        self.nodes.len()
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.value() {
            Value::Null => serializer.serialize_unit(),
            Value::Bool(truth) => serializer.serialize_bool(truth),
            Value::Signed(number) => serializer.serialize_i64(number),
            Value::Unsigned(number) => serializer.serialize_u64(number),
            Value::Float(number) => serializer.serialize_f64(number),
            Value::String(text) => serializer.serialize_str(text),
            Value::Array(_) => serializer.collect_seq(self.elements()),
            Value::Object(_) => serializer.collect_map(self.members()),
        }
    }
}
