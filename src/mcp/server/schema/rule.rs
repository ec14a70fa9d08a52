//! A compiled schema.

use std::cmp::Ordering;
use std::collections::BTreeSet;

use super::pattern::Pattern;
use crate::jsonrpc::{Json, Value};

/// A place in the validator's list of schemas. References may form circles, so these are indexes.
pub(super) type SchemaId = usize;

#[derive(Default)]
pub(super) struct Schema {
    pub(super) types: Types,
    /// Each holds for any value of a type that it does not concern.
    pub(super) rules: Vec<Rule>,
    pub(super) shape: Shape,
    /// Whether its own keywords ask more of a value than a Rust type of its shape would.
    pub(super) has_bounds: bool,
    /// Every schema that its rules name.
    pub(super) inner: Vec<SchemaId>,
}

/// All that the rules ask of the usual value of a common Rust type, which is then checked directly.
#[derive(Default)]
pub(super) enum Shape {
    #[default]
    Ruleless,
    /// An unsigned integer.
    Natural,
    /// A `Vec`, with the schema of its elements.
    List(SchemaId),
    /// A struct, with its required members in the order declared.
    Record(Vec<(String, SchemaId)>),
    Other,
}

impl Shape {
    pub(super) fn of(rules: &[Rule]) -> Self {
        match rules {
            [] => Self::Ruleless,
            [Rule::Bound(least, [Ordering::Greater, Ordering::Equal])]
                if least.compare(Number::Integer(0)).is_le() =>
            {
                Self::Natural
            }
            [Rule::Items { prefix, rest: Some(id) }] if prefix.is_empty() => Self::List(*id),
            [Rule::Required { trigger: None, names }, Rule::Properties(table)]
                if !table.has_patterns() && BTreeSet::from_iter(names).len() == names.len() =>
            {
                let fields = names.iter().map(|name| Some((name.clone(), table.find(name)?.1)));
                fields.collect::<Option<_>>().map_or(Self::Other, Self::Record)
            }
            _ => Self::Other,
        }
    }
}

impl Schema {
    /// Whether `json` fits without a look at the rules.
    #[inline(always)]
    pub(super) fn is_met_by_type(&self, json: Json<'_>) -> bool {
        let is_all = match self.shape {
            Shape::Ruleless => true,
            Shape::Natural => matches!(json.value(), Value::Unsigned(_) | Value::Signed(0..)),
            _ => false,
        };
        is_all && self.types.contains(Types::of(json))
    }

    /// Whether some value of these types might fit.
    pub(super) fn admits(&self, types: Types, all: &[Self]) -> bool {
        let admits = |id: &SchemaId| all[*id].admits(types, all);
        self.types.contains(types)
            && self.rules.iter().all(|rule| match rule {
                Rule::Also(id) => admits(id),
                Rule::AnyOf(ids) | Rule::OneOf(ids) => ids.iter().any(admits),
                _ => true,
            })
    }

    pub(super) fn requires(&self, key: &str) -> bool {
        self.rules.iter().any(|rule| matches!(rule, Rule::Required { trigger: None, names } if names.iter().any(|name| name == key)))
    }
}

pub(super) enum Rule {
    /// `enum` and `const`.
    OneOfValues(Vec<serde_json::Value>),
    /// The number must compare with the bound as one of the two orderings.
    Bound(Number, [Ordering; 2]),
    MultipleOf(Number),
    /// The characters of a string, the elements of an array or the members of an object.
    Count {
        of: Types,
        min: usize,
        max: usize,
    },
    /// `format: float`, which is how an `f32` shows.
    SinglePrecision,
    Pattern(Pattern),
    Items {
        prefix: Vec<SchemaId>,
        rest: Option<SchemaId>,
    },
    Contains {
        schema: SchemaId,
        min: usize,
        max: usize,
    },
    UniqueItems,
    /// The members that must have one value, as an enum's tag does.
    Tags(Vec<(String, SchemaId)>),
    Properties(Properties),
    PropertyNames(SchemaId),
    /// `required`, and with a trigger `dependentRequired`.
    Required {
        trigger: Option<String>,
        names: Vec<String>,
    },
    DependentSchema {
        trigger: String,
        schema: SchemaId,
    },
    /// `unevaluatedProperties` for objects, and `unevaluatedItems` for arrays.
    Unevaluated(Types, SchemaId),
    /// `$ref`, and each part of `allOf`.
    Also(SchemaId),
    AnyOf(Vec<SchemaId>),
    OneOf(Vec<SchemaId>),
    Not(SchemaId),
    If {
        condition: SchemaId,
        then: Option<SchemaId>,
        otherwise: Option<SchemaId>,
    },
}

impl Rule {
    pub(super) fn properties(&self) -> Option<&Properties> {
        if let Self::Properties(properties) = self { Some(properties) } else { None }
    }

    pub(super) fn has_tag(&self, key: &str) -> bool {
        matches!(self, Self::Tags(tags) if tags.iter().any(|(name, _)| name == key))
    }

    /// The schemas that it may apply to the value itself, rather than to a part of it.
    pub(super) fn in_place(&self) -> Vec<SchemaId> {
        match self {
            Self::Also(id) | Self::Not(id) | Self::DependentSchema { schema: id, .. } => vec![*id],
            Self::AnyOf(ids) | Self::OneOf(ids) => ids.clone(),
            Self::If { condition, then, otherwise } => {
                then.iter().chain(otherwise).chain([condition]).copied().collect()
            }
            _ => Vec::new(),
        }
    }
}

pub(super) struct Properties {
    /// Sorted by length and then by name, which mostly settles a comparison without reading it.
    named: Vec<(String, SchemaId)>,
    patterns: Vec<(Pattern, SchemaId)>,
    additional: Option<SchemaId>,
}

impl Properties {
    /// `None` if it would allow anything.
    pub(super) fn rule(
        mut named: Vec<(String, SchemaId)>,
        patterns: Vec<(Pattern, SchemaId)>,
        additional: Option<SchemaId>,
    ) -> Option<Rule> {
        named.sort_by(|(one, _), (other, _)| (one.len(), one).cmp(&(other.len(), other)));
        let has_any = !named.is_empty() || !patterns.is_empty() || additional.is_some();
        has_any.then_some(Rule::Properties(Self { named, patterns, additional }))
    }

    /// The place of `key` among the named members, and its schema.
    #[inline]
    pub(super) fn find(&self, key: &str) -> Option<(usize, SchemaId)> {
        let place = match self.named.len() {
            ..=8 => self.named.iter().position(|(name, _)| name == key),
            _ => self
                .named
                .binary_search_by_key(&(key.len(), key), |(name, _)| (name.len(), name))
                .ok(),
        };
        place.map(|place| (place, self.named[place].1))
    }

    pub(super) fn names(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    pub(super) fn names_any(&self) -> bool {
        !self.named.is_empty()
    }

    pub(super) fn named_schemas(&self) -> impl Iterator<Item = SchemaId> {
        self.named.iter().map(|(_, id)| *id)
    }

    pub(super) fn has_patterns(&self) -> bool {
        !self.patterns.is_empty()
    }

    /// The schemas that the member `key` must meet.
    pub(super) fn schemas_for(&self, key: &str) -> impl Iterator<Item = SchemaId> {
        let named = self.find(key).map(|(_, id)| id);
        let matching =
            self.patterns.iter().filter(move |(pattern, _)| pattern.is_match(key) == Some(true));
        let mut by_pattern = matching.map(|(_, id)| *id);
        named.or_else(|| by_pattern.next()).or(self.additional).into_iter().chain(by_pattern)
    }
}

/// A set of JSON types.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Types(u8);

impl Types {
    pub(super) const NONE: Self = Self(0);
    const NULL: Self = Self(1);
    const BOOLEAN: Self = Self(2);
    const INTEGER: Self = Self(4);
    pub(super) const FRACTION: Self = Self(8);
    pub(super) const STRING: Self = Self(16);
    pub(super) const ARRAY: Self = Self(32);
    pub(super) const OBJECT: Self = Self(64);

    /// The name in a schema, the set, and the name in a sentence. Numbers come before integers.
    const NAMES: [(&str, Self, &str); 7] = [
        ("string", Self::STRING, "a string"),
        ("number", Self::INTEGER.with(Self::FRACTION), "a number"),
        ("integer", Self::INTEGER, "an integer"),
        ("boolean", Self::BOOLEAN, "a boolean"),
        ("array", Self::ARRAY, "an array"),
        ("object", Self::OBJECT, "an object"),
        ("null", Self::NULL, "null"),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|(known, ..)| *known == name).map(|(_, types, _)| *types)
    }

    #[inline]
    pub(super) fn of(json: Json<'_>) -> Self {
        match json.value() {
            Value::Null => Self::NULL,
            Value::Bool(_) => Self::BOOLEAN,
            // `fract` is a call into libm on x86-64.
            Value::Float(number) if number.abs() < 1e18 && number as i64 as f64 != number => {
                Self::FRACTION
            }
            Value::Signed(_) | Value::Unsigned(_) | Value::Float(_) => Self::INTEGER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::ARRAY,
            Value::Object(_) => Self::OBJECT,
        }
    }

    pub(super) const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    #[inline]
    pub(super) fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// Such as "a string or null".
    pub(super) fn describe(mut self) -> String {
        let mut names = Vec::new();
        for (_, types, name) in Self::NAMES {
            if self.contains(types) {
                self.0 &= !types.0;
                names.push(name);
            }
        }
        names.join(" or ")
    }
}

impl Default for Types {
    /// All of them.
    fn default() -> Self {
        Self(u8::MAX)
    }
}

/// A number that compares exactly, since an `f64` cannot tell large integers apart.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub(super) fn of(json: Json<'_>) -> Option<Self> {
        match json.value() {
            Value::Signed(number) => Some(Self::Integer(number.into())),
            Value::Unsigned(number) => Some(Self::Integer(number.into())),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e38 => {
                Some(Self::Integer(number as i128))
            }
            Value::Float(number) => Some(Self::Float(number)),
            _ => None,
        }
    }

    pub(super) fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Integer(one), Self::Integer(other)) => one.cmp(&other),
            _ => self.as_f64().total_cmp(&other.as_f64()),
        }
    }

    pub(super) fn is_multiple_of(self, divisor: Self) -> bool {
        if let (Self::Integer(number), Self::Integer(divisor)) = (self, divisor) {
            return number.checked_rem(divisor) == Some(0);
        }
        // 0.3 is a multiple of 0.1, although the nearest binary fractions are not quite.
        let quotient = self.as_f64() / divisor.as_f64();
        if quotient.is_infinite() {
            // So large a number is whole.
            return (1.0 / divisor.as_f64()).fract() == 0.0;
        }
        (quotient - quotient.round()).abs() <= quotient.abs() * 2.0 * f64::EPSILON
    }

    fn as_f64(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Integer(number) => number.fmt(formatter),
            Self::Float(number) => number.fmt(formatter),
        }
    }
}

/// A total order in which values that JSON Schema calls equal, such as `1` and `1.0`, are equal.
pub(super) fn compare(one: Json<'_>, other: Json<'_>) -> Ordering {
    fn first_difference(mut orderings: impl Iterator<Item = Ordering>) -> Ordering {
        orderings.find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    }

    match (one.value(), other.value()) {
        (Value::Bool(one), Value::Bool(other)) => one.cmp(&other),
        (Value::String(one), Value::String(other)) => one.cmp(other),
        (Value::Array(len), Value::Array(other_len)) => len.cmp(&other_len).then_with(|| {
            first_difference(
                one.elements().zip(other.elements()).map(|(one, other)| compare(one, other)),
            )
        }),
        (Value::Object(_), Value::Object(_)) => {
            let (one, other) = (one.sorted_members(), other.sorted_members());
            let pairs = one.iter().zip(&other);
            one.len().cmp(&other.len()).then_with(|| {
                first_difference(
                    pairs.map(|(one, other)| {
                        one.0.cmp(other.0).then_with(|| compare(one.1, other.1))
                    }),
                )
            })
        }
        _ => match (Number::of(one), Number::of(other)) {
            (Some(one), Some(other)) => one.compare(other),
            _ => Types::of(one).0.cmp(&Types::of(other).0),
        },
    }
}
