//! JSON that is written to be checked: its tape is noted as it is serialized, and not parsed again.
//!
//! The text is what serde_json would write. What is rare, such as a `RawValue` or a map whose keys
//! are numbers, is left to serde_json and the parser.

use std::fmt;
use std::ops::Range;

use serde::ser::{self, Serialize};
use simd_json::{Node, StaticNode};

use super::encode::{Encode, RawJson, append};
use super::error::RpcError;
use super::json::Json;

/// Room for a typical result, so that its buffers seldom grow.
const USUAL_BYTES: usize = 4096;
const USUAL_NODES: usize = 256;
/// The same for typical arguments.
const SHORT_BYTES: usize = 128;

/// JSON text that can be lent as a [`Json`].
#[derive(Debug)]
pub(crate) struct Outlined {
    pub(crate) json: RawJson,
    /// Empty for text that has to be parsed.
    marks: Vec<Mark>,
}

/// A node of the tape, which cannot yet borrow from the text.
#[derive(Debug)]
enum Mark {
    Node(Node<'static>),
    /// A string that lies in the text as it is.
    Written(Range<usize>),
    /// A string that was escaped there.
    Escaped(Box<str>),
}

impl Outlined {
    /// As [`RawJson::new`].
    pub(crate) fn new(value: &impl Serialize) -> Result<Self, RpcError> {
        let marks = Some(Vec::with_capacity(USUAL_NODES));
        Writer { text: Vec::with_capacity(USUAL_BYTES), marks }.write(value)
    }

    /// The text alone, whose strings are escaped much faster than by [`RawJson::new`].
    pub(crate) fn text(value: &impl Serialize) -> Result<RawJson, RpcError> {
        Ok(Writer { text: Vec::with_capacity(SHORT_BYTES), marks: None }.write(value)?.json)
    }

    pub(crate) fn lend<R>(&self, visit: impl FnOnce(Json<'_>) -> R) -> R {
        let nodes = self.marks.iter().map(|mark| match mark {
            Mark::Node(node) => *node,
            Mark::Written(range) => Node::String(&self.json.as_str()[range.clone()]),
            Mark::Escaped(text) => Node::String(text),
        });
        match Json::split_first(&nodes.collect::<Vec<_>>()) {
            Some((json, _)) => visit(json),
            None => self.json.lend(visit),
        }
    }
}

impl From<RawJson> for Outlined {
    fn from(json: RawJson) -> Self {
        Self { json, marks: Vec::new() }
    }
}

struct Writer {
    text: Vec<u8>,
    /// `None` if only the text is wanted.
    marks: Option<Vec<Mark>>,
}

/// An array or an object that has not ended.
struct Open<'a> {
    writer: &'a mut Writer,
    /// Where its own mark is.
    at: usize,
    len: usize,
    /// Whether it is the value of a `{"Variant":` that ends with it.
    is_variant: bool,
}

/// The value is one for serde_json, which also says what is wrong with it.
type Unusual = fmt::Error;
type Outcome<T = ()> = Result<T, Unusual>;

impl Writer {
    fn write(mut self, value: &impl Serialize) -> Result<Outlined, RpcError> {
        match (value.serialize(&mut self), String::from_utf8(self.text)) {
            (Ok(()), Ok(text)) => {
                Ok(Outlined { json: RawJson(text), marks: self.marks.unwrap_or_default() })
            }
            _ => RawJson::new(value).map(Outlined::from),
        }
    }

    #[inline(always)]
    fn mark(&mut self, mark: impl FnOnce() -> Mark) {
        if let Some(marks) = &mut self.marks {
            marks.push(mark());
        }
    }

    #[inline]
    fn scalar(&mut self, value: impl Encode, node: StaticNode) -> Outcome {
        value.encode(&mut self.text);
        self.mark(|| Mark::Node(Node::Static(node)));
        Ok(())
    }

    /// Inlined, so that a field's name is looked at while compiling.
    #[inline(always)]
    fn name(&mut self, name: &'static str) {
        if name.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
            append(&mut self.text, ["\"", name, "\""]);
        } else {
            name.encode(&mut self.text);
        }
        self.mark(|| Mark::Node(Node::String(name)));
    }

    #[inline]
    fn open(&mut self, bracket: u8, variant: Option<&'static str>) -> Open<'_> {
        if let Some(variant) = variant {
            self.open(b'{', None).writer.name(variant);
            self.text.push(b':');
        }
        self.text.push(bracket);
        let at = self.marks.as_ref().map_or(0, Vec::len);
        self.mark(|| Mark::Node(Node::Static(StaticNode::Null)));
        Open { at, len: 0, is_variant: variant.is_some(), writer: self }
    }

    #[inline]
    fn close(&mut self, bracket: u8, at: usize, len: usize) {
        self.text.push(bracket);
        let Some(marks) = &mut self.marks else { return };
        let count = marks.len() - at - 1;
        let node =
            if bracket == b']' { Node::Array { len, count } } else { Node::Object { len, count } };
        marks[at] = Mark::Node(node);
    }
}

impl Open<'_> {
    #[inline]
    fn next(&mut self) -> &mut Writer {
        if self.len > 0 {
            self.writer.text.push(b',');
        }
        self.len += 1;
        self.writer
    }

    #[inline]
    fn value(&mut self, value: &(impl Serialize + ?Sized)) -> Outcome {
        self.writer.text.push(b':');
        value.serialize(&mut *self.writer)
    }

    #[inline]
    fn close(self, bracket: u8) -> Outcome {
        self.writer.close(bracket, self.at, self.len);
        if self.is_variant {
            self.writer.close(b'}', self.at.saturating_sub(2), 1);
        }
        Ok(())
    }
}

macro_rules! integers {
    ($($method:ident: $type:ty as $wide:ty,)*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Outcome {
            self.scalar(<$wide>::from(value), <$wide>::from(value).into())
        }
    )*};
}

impl<'a> ser::Serializer for &'a mut Writer {
    type Ok = ();
    type Error = Unusual;
    type SerializeSeq = Open<'a>;
    type SerializeTuple = Open<'a>;
    type SerializeTupleStruct = Open<'a>;
    type SerializeTupleVariant = Open<'a>;
    type SerializeMap = Open<'a>;
    type SerializeStruct = Open<'a>;
    type SerializeStructVariant = Open<'a>;

    integers! {
        serialize_i8: i8 as i64,
        serialize_i16: i16 as i64,
        serialize_i32: i32 as i64,
        serialize_i64: i64 as i64,
        serialize_u8: u8 as u64,
        serialize_u16: u16 as u64,
        serialize_u32: u32 as u64,
        serialize_u64: u64 as u64,
    }

    fn serialize_bool(self, value: bool) -> Outcome {
        self.scalar(value, value.into())
    }

    /// A reader gets what the digits say: 0.1, where widening would give 0.10000000149.
    fn serialize_f32(self, value: f32) -> Outcome {
        let start = self.text.len();
        let _ = serde_json::to_writer(&mut self.text, &value);
        let read = str::from_utf8(&self.text[start..]).ok().and_then(|it| it.parse().ok());
        self.mark(|| Mark::Node(Node::Static(read.map_or(StaticNode::Null, StaticNode::F64))));
        Ok(())
    }

    #[inline]
    fn serialize_f64(self, value: f64) -> Outcome {
        self.scalar(value, if value.is_finite() { value.into() } else { StaticNode::Null })
    }

    fn serialize_char(self, value: char) -> Outcome {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, value: &str) -> Outcome {
        let start = self.text.len() + 1;
        value.encode(&mut self.text);
        let written = start..self.text.len() - 1;
        let is_plain = written.len() == value.len();
        self.mark(|| if is_plain { Mark::Written(written) } else { Mark::Escaped(value.into()) });
        Ok(())
    }

    fn serialize_bytes(self, value: &[u8]) -> Outcome {
        self.collect_seq(value)
    }

    fn serialize_none(self) -> Outcome {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Outcome {
        self.scalar((), StaticNode::Null)
    }

    fn serialize_unit_struct(self, _: &str) -> Outcome {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Outcome {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Outcome {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Outcome {
        let mut object = self.open(b'{', None);
        object.next().name(variant);
        object.value(value)?;
        object.close(b'}')
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Outcome<Open<'a>> {
        Ok(self.open(b'[', None))
    }

    fn serialize_tuple(self, _: usize) -> Outcome<Open<'a>> {
        Ok(self.open(b'[', None))
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Outcome<Open<'a>> {
        Ok(self.open(b'[', None))
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> Outcome<Open<'a>> {
        Ok(self.open(b'[', Some(name)))
    }

    fn serialize_map(self, _: Option<usize>) -> Outcome<Open<'a>> {
        Ok(self.open(b'{', None))
    }

    #[inline]
    fn serialize_struct(self, name: &str, _: usize) -> Outcome<Open<'a>> {
        // Under such names, serde_json's own types pass it text that is JSON already.
        if name.starts_with('$') { Err(fmt::Error) } else { Ok(self.open(b'{', None)) }
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        name: &'static str,
        _: usize,
    ) -> Outcome<Open<'a>> {
        Ok(self.open(b'{', Some(name)))
    }
}

macro_rules! arrays {
    ($($trait:ident::$method:ident),*) => {$(
        impl ser::$trait for Open<'_> {
            type Ok = ();
            type Error = Unusual;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
                value.serialize(self.next())
            }

            #[inline]
            fn end(self) -> Outcome {
                self.close(b']')
            }
        }
    )*};
}

arrays!(
    SerializeSeq::serialize_element,
    SerializeTuple::serialize_element,
    SerializeTupleStruct::serialize_field,
    SerializeTupleVariant::serialize_field
);

macro_rules! structs {
    ($($trait:ident),*) => {$(
        impl ser::$trait for Open<'_> {
            type Ok = ();
            type Error = Unusual;

            #[inline(always)]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, value: &T) -> Outcome {
                self.next().name(name);
                self.value(value)
            }

            #[inline]
            fn end(self) -> Outcome {
                self.close(b'}')
            }
        }
    )*};
}

structs!(SerializeStruct, SerializeStructVariant);

impl ser::SerializeMap for Open<'_> {
    type Ok = ();
    type Error = Unusual;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Outcome {
        let start = self.next().text.len();
        key.serialize(&mut *self.writer)?;
        if self.writer.text.get(start) == Some(&b'"') { Ok(()) } else { Err(fmt::Error) }
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Outcome {
        self.value(value)
    }

    fn end(self) -> Outcome {
        self.close(b'}')
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde_json::value::RawValue;
    use serde_json::{Value, json};

    use super::*;

    #[track_caller]
    fn assert_as_if_parsed(value: &impl Serialize, is_usual: bool) {
        let outlined = Outlined::new(value).unwrap();
        assert_eq!(outlined.json, RawJson::new(value).unwrap());
        assert_eq!(outlined.json, Outlined::text(value).unwrap());
        assert_eq!(outlined.marks.is_empty(), !is_usual);
        let read: Value = serde_json::from_str(outlined.json.as_str()).unwrap();
        let tape = |json: Json<'_>| format!("{json:?}").replace("U64", "I64");
        assert_eq!(outlined.lend(|json| json!(json)), read);
        assert_eq!(outlined.lend(tape), outlined.json.lend(tape));
    }

    #[test]
    fn text_and_tape_are_those_of_serde_json_and_the_parser() {
        #[derive(serde::Serialize)]
        enum Shape {
            Unit,
            One(u8),
            Two(i8, char),
            Named {
                #[serde(rename = "\"")]
                a: Option<()>,
            },
        }

        let text: String = ('\0'..='\u{80}').chain(['한']).collect();
        let shapes = [Shape::Unit, Shape::One(1), Shape::Two(-1, '"'), Shape::Named { a: None }];
        assert_as_if_parsed(&json!([[], {}, "", [1, [null]], { &text: text, "b": true }]), true);
        assert_as_if_parsed(&(shapes, 0.1f32, f32::NAN, f64::NAN, u64::MAX, i64::MIN, c"a"), true);
        assert_as_if_parsed(&(1u128 << 64), false);
        assert_as_if_parsed(&BTreeMap::from([(-1, 2)]), false);
        assert_as_if_parsed(&[RawValue::from_string("[1,\n2]".into()).unwrap()], false);
        assert!(Outlined::new(&BTreeMap::from([([1], 2)])).is_err());
    }
}
