//! From the tape straight to a typed value.
//!
//! simd-json's own deserializer takes a whole tape and walks through what it ignores. This one
//! starts at any value, and steps over an unwanted one at no cost.

use serde::de::value::{
    BorrowedStrDeserializer, Error, MapAccessDeserializer, MapDeserializer, SeqDeserializer,
};
use serde::de::{Deserialize, Deserializer, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;

use super::{Json, RpcError, Value};

/// Up to here every integer is exactly an `f64`.
const EXACT_FLOATS: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

impl<'a> Json<'a> {
    /// Builds a `T`, which may borrow strings from the line.
    ///
    /// # Errors
    /// An invalid-params error that names the field at fault and what was expected there.
    #[inline]
    pub fn parse<T: Deserialize<'a>>(self) -> Result<T, RpcError> {
        // Tracking the path allocates, so only a failure pays for it, by a second pass.
        T::deserialize(self).or_else(|_| serde_path_to_error::deserialize(self).map_err(located))
    }

    fn map_access(self) -> MapDeserializer<'a, impl Iterator<Item = (Key<'a>, Self)>, Error> {
        MapDeserializer::new(self.members().map(|(key, value)| (Key(key), value)))
    }
}

#[cold]
fn located(error: serde_path_to_error::Error<Error>) -> RpcError {
    let cause = error.inner().to_string();
    // Serde quotes the offending string, however long, before it says what it expected.
    let cause = match cause.rsplit_once(", expected") {
        Some((found, expected)) => format!("{found:.200}, expected{expected:.1000}"),
        None => format!("{cause:.1000}"),
    };
    RpcError::invalid_params(match error.path().iter().next() {
        Some(_) => format!("`{:.200}`: {cause}", error.path().to_string()),
        None => cause,
    })
}

/// `2.0` is an integer to JSON Schema, and some clients write every number that way.
macro_rules! integers_accept_whole_floats {
    ($($method:ident)*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.value() {
                Value::Float(number) if number.fract() == 0.0 && number.abs() <= EXACT_FLOATS => {
                    visitor.visit_i64(number as i64)
                }
                _ => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Json<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.value() {
            Value::Null => visitor.visit_unit(),
            Value::Bool(truth) => visitor.visit_bool(truth),
            Value::Signed(number) => visitor.visit_i64(number),
            Value::Unsigned(number) => visitor.visit_u64(number),
            Value::Float(number) => visitor.visit_f64(number),
            Value::String(text) => visitor.visit_borrowed_str(text),
            Value::Array(_) => SeqDeserializer::new(self.elements()).deserialize_any(visitor),
            Value::Object(_) => visitor.visit_map(self.map_access()),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.value() {
            Value::String(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            Value::Object(1) => visitor.visit_enum(MapAccessDeserializer::new(self.map_access())),
            _ => self.deserialize_any(visitor),
        }
    }

    /// Arguments are always an object, even for a handler whose type has no fields.
    fn deserialize_unit_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        if self.is_object() { visitor.visit_unit() } else { self.deserialize_any(visitor) }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    integers_accept_whole_floats! {
        deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64 deserialize_i128
        deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64 deserialize_u128
    }

    forward_to_deserialize_any! {
        bool f32 f64 char str string bytes byte_buf unit seq tuple tuple_struct map
        struct identifier
    }
}

impl<'de> IntoDeserializer<'de> for Json<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// An object's key. JSON has only string keys, so a map keyed by numbers finds them spelled out.
struct Key<'a>(&'a str);

macro_rules! keys_parse_as {
    ($visit:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            match self.0.parse() {
                Ok(parsed) => visitor.$visit(parsed),
                Err(_) => self.deserialize_any(visitor),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = Error;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _name: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _name: &str,
        _variants: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    keys_parse_as!(visit_bool: deserialize_bool);
    keys_parse_as!(visit_i64: deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    keys_parse_as!(visit_u64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    keys_parse_as!(visit_i128: deserialize_i128);
    keys_parse_as!(visit_u128: deserialize_u128);

    forward_to_deserialize_any! {
        f32 f64 char str string bytes byte_buf option unit unit_struct seq tuple tuple_struct map
        struct identifier ignored_any
    }
}

impl<'de> IntoDeserializer<'de> for Key<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
