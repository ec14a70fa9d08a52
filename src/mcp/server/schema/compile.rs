//! From the JSON of a schema to rules. What cannot be enforced is an error, never skipped.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::collections::BTreeMap;

use serde_json::Value;

use super::document::{Dialect, Document, Scope};
use super::pattern::Pattern;
use super::rule::{Number, Properties, Rule, Schema, SchemaId, Shape, Types};
use crate::jsonrpc::Tape;

type Result<T> = std::result::Result<T, String>;

/// The schemas in `root`, itself first.
pub(super) fn compile(root: &Value) -> Result<Vec<Schema>> {
    let document = Document::read(root)?;
    let (schemas, seen, scope, inner) = Default::default();
    let mut compiler = Compiler { document, schemas, seen, scope, inner };
    compiler.schema(root)?;
    let mut states = vec![Visit::Due; compiler.schemas.len()];
    (0..states.len()).try_for_each(|id| refuse_circles(id, &compiler.schemas, &mut states))?;
    Ok(compiler.schemas)
}

#[derive(Clone, Copy)]
enum Visit {
    Due,
    Begun,
    Done,
}

/// A schema that applies to a value by way of itself would never be done with it.
fn refuse_circles(id: SchemaId, schemas: &[Schema], states: &mut [Visit]) -> Result<()> {
    match std::mem::replace(&mut states[id], Visit::Begun) {
        Visit::Begun => return Err("its references go round in a circle".into()),
        Visit::Due => (schemas[id].rules.iter().flat_map(Rule::in_place))
            .try_for_each(|id| refuse_circles(id, schemas, states))?,
        Visit::Done => {}
    }
    states[id] = Visit::Done;
    Ok(())
}

struct Compiler<'a> {
    document: Document<'a>,
    schemas: Vec<Schema>,
    /// By address in the document, so that a reference to an enclosing schema ends the recursion.
    seen: BTreeMap<(*const Value, Scope), SchemaId>,
    scope: Scope,
    /// What the schema in hand has named so far.
    inner: Vec<SchemaId>,
}

impl<'a> Compiler<'a> {
    fn schema(&mut self, source: &'a Value) -> Result<SchemaId> {
        let mut scope = self.scope.clone();
        self.document.enter(source, &mut scope);
        let id = *self.seen.entry((source, scope.clone())).or_insert(self.schemas.len());
        self.inner.push(id);
        if id < self.schemas.len() {
            return Ok(id);
        }
        self.schemas.push(Schema::default());
        let (outer_scope, outer) =
            (std::mem::replace(&mut self.scope, scope), std::mem::take(&mut self.inner));
        let (types, rules) = match source {
            Value::Bool(true) => Default::default(),
            Value::Bool(false) => (Types::NONE, Vec::new()),
            Value::Object(_) => (types(self.get(source, "type"))?, self.rules(source)?),
            _ => return Err(format!("{source} is not a schema")),
        };
        self.scope = outer_scope;
        let inner = std::mem::replace(&mut self.inner, outer);
        let shape = Shape::of(&rules);
        self.schemas[id] = Schema { types, rules, shape, has_bounds: has_bounds(source), inner };
        Ok(id)
    }

    fn get(&self, source: &'a Value, keyword: &str) -> Option<&'a Value> {
        source.get(keyword).filter(|_| self.document.dialect.heeds(keyword, source))
    }

    fn rules(&mut self, source: &'a Value) -> Result<Vec<Rule>> {
        // Tags and missing members come first. They rule out a wrong alternative before any
        // recursion, and are the clearest faults to report.
        let mut rules = Vec::from_iter(self.tags(source)?);
        if let Some(names) = self.get(source, "required") {
            rules.push(Rule::Required { trigger: None, names: texts(names)? });
        }
        rules.extend(self.counts(source)?);
        rules.extend(self.properties(source)?);
        rules.extend(self.items(source)?);
        let dialect = self.document.dialect;
        for (keyword, value) in members(source)?.iter().filter(|(it, _)| dialect.heeds(it, source))
        {
            self.keyword(keyword, value, source, &mut rules)
                .map_err(|why| format!("`{keyword}`: {why}"))?;
        }
        Ok(rules)
    }

    fn keyword(
        &mut self,
        keyword: &str,
        value: &'a Value,
        source: &'a Value,
        rules: &mut Vec<Rule>,
    ) -> Result<()> {
        let dialect = self.document.dialect;
        let rule = match keyword {
            "enum" => Rule::OneOfValues(elements(value)?.to_vec()),
            "const" => Rule::OneOfValues(vec![value.clone()]),
            "minimum" => Rule::Bound(number(value)?, [Greater, Equal]),
            "maximum" => Rule::Bound(number(value)?, [Less, Equal]),
            "exclusiveMinimum" => Rule::Bound(number(value)?, [Greater, Greater]),
            "exclusiveMaximum" => Rule::Bound(number(value)?, [Less, Less]),
            "multipleOf" => Rule::MultipleOf(number(value)?),
            "format" if value == "float" => Rule::SinglePrecision,
            "pattern" => Rule::Pattern(Pattern::new(text(value)?)?),
            "uniqueItems" if value == true => Rule::UniqueItems,
            "contains" => Rule::Contains {
                schema: self.schema(value)?,
                min: self.count(source, "minContains")?.unwrap_or(1),
                max: self.count(source, "maxContains")?.unwrap_or(usize::MAX),
            },
            "propertyNames" => Rule::PropertyNames(self.schema(value)?),
            "unevaluatedProperties" => Rule::Unevaluated(Types::OBJECT, self.schema(value)?),
            "unevaluatedItems"
                if dialect == Dialect::Draft2019 && source.get("contains").is_some() =>
            {
                return Err("beside `contains`, it needs 2020-12".into());
            }
            "unevaluatedItems" => Rule::Unevaluated(Types::ARRAY, self.schema(value)?),
            "$ref" => Rule::Also(self.schema(self.document.resolve(source, text(value)?)?)?),
            "$dynamicRef" => Rule::Also(self.schema(self.document.resolve_dynamic(
                source,
                text(value)?,
                &self.scope,
            )?)?),
            "anyOf" => Rule::AnyOf(self.list(value)?),
            "oneOf" => Rule::OneOf(self.list(value)?),
            "not" => Rule::Not(self.schema(value)?),
            "if" => Rule::If {
                condition: self.schema(value)?,
                then: self.optional(source, "then")?,
                otherwise: self.optional(source, "else")?,
            },
            "allOf" => {
                rules.extend(self.list(value)?.into_iter().map(Rule::Also));
                return Ok(());
            }
            "dependentRequired" | "dependentSchemas" | "dependencies" => {
                for (trigger, needs) in members(value)? {
                    rules.push(match needs {
                        Value::Array(_) => {
                            Rule::Required { trigger: Some(trigger.clone()), names: texts(needs)? }
                        }
                        _ => Rule::DependentSchema {
                            trigger: trigger.clone(),
                            schema: self.schema(needs)?,
                        },
                    });
                }
                return Ok(());
            }
            "$recursiveRef" => return Err("it is not supported: use `$dynamicRef`".into()),
            // An annotation, or read together with another keyword.
            _ => return Ok(()),
        };
        rules.push(rule);
        Ok(())
    }

    fn tags(&mut self, source: &'a Value) -> Result<Option<Rule>> {
        let properties =
            self.get(source, "properties").and_then(Value::as_object).into_iter().flatten();
        let tags = properties.filter(|(_, schema)| schema.get("const").is_some());
        let named = tags.map(|(name, schema)| Ok((name.clone(), self.schema(schema)?)));
        let tags: Vec<_> = named.collect::<Result<_>>()?;
        Ok((!tags.is_empty()).then_some(Rule::Tags(tags)))
    }

    fn properties(&mut self, source: &'a Value) -> Result<Option<Rule>> {
        let additional = self.optional(source, "additionalProperties")?;
        let (mut named, mut patterns) = (Vec::new(), Vec::new());
        for (name, schema) in
            self.get(source, "properties").map(members).transpose()?.into_iter().flatten()
        {
            named.push((
                name.clone(),
                self.schema(schema).map_err(|why| format!("`{name}`: {why}"))?,
            ));
        }
        for (regex, schema) in
            self.get(source, "patternProperties").map(members).transpose()?.into_iter().flatten()
        {
            let pattern = Pattern::new(regex)?;
            if pattern.backtracks() {
                return Err(format!("`{regex}`: a pattern for keys cannot have a backreference"));
            }
            patterns.push((pattern, self.schema(schema)?));
        }
        Ok(Properties::rule(named, patterns, additional))
    }

    fn items(&mut self, source: &'a Value) -> Result<Option<Rule>> {
        // Draft 7 spells a tuple as an array under `items`.
        let (prefix, rest) = if source["items"].is_array() {
            ("items", "additionalItems")
        } else {
            ("prefixItems", "items")
        };
        let prefix =
            self.get(source, prefix).map(|list| self.list(list)).transpose()?.unwrap_or_default();
        let rest = self.optional(source, rest)?;
        Ok((!prefix.is_empty() || rest.is_some()).then_some(Rule::Items { prefix, rest }))
    }

    fn list(&mut self, schemas: &'a Value) -> Result<Vec<SchemaId>> {
        elements(schemas)?.iter().map(|schema| self.schema(schema)).collect()
    }

    fn optional(&mut self, source: &'a Value, keyword: &str) -> Result<Option<SchemaId>> {
        self.get(source, keyword).map(|schema| self.schema(schema)).transpose()
    }

    fn counts(&self, source: &'a Value) -> Result<Vec<Rule>> {
        let mut rules = Vec::new();
        for (of, min, max) in [
            (Types::STRING, "minLength", "maxLength"),
            (Types::ARRAY, "minItems", "maxItems"),
            (Types::OBJECT, "minProperties", "maxProperties"),
        ] {
            let (min, max) = (self.count(source, min)?, self.count(source, max)?);
            if min.or(max).is_some() {
                rules.push(Rule::Count {
                    of,
                    min: min.unwrap_or(0),
                    max: max.unwrap_or(usize::MAX),
                });
            }
        }
        Ok(rules)
    }

    fn count(&self, source: &'a Value, keyword: &str) -> Result<Option<usize>> {
        let read = |value: &Value| {
            value
                .as_f64()
                .map(|count| count as usize)
                .ok_or_else(|| format!("`{keyword}` is not a count"))
        };
        self.get(source, keyword).map(read).transpose()
    }
}

/// Whether `source` has bounds other than those of the Rust integer that its `format` names.
fn has_bounds(source: &Value) -> bool {
    let (min, max) = match source["format"].as_str().unwrap_or("") {
        "int8" => (Some(i8::MIN.into()), Some(i8::MAX.into())),
        "int16" => (Some(i16::MIN.into()), Some(i16::MAX.into())),
        "uint8" => (Some(0), Some(u8::MAX.into())),
        "uint16" => (Some(0), Some(u16::MAX.into())),
        format => (format.starts_with("uint").then_some(0), None),
    };
    source.as_object().into_iter().flatten().any(|(keyword, value)| match keyword.as_str() {
        "minimum" => min.is_none() || value.as_i64() != min,
        "maximum" => max.is_none() || value.as_i64() != max,
        "pattern" | "multipleOf" | "contains" | "not" | "if" => true,
        other => ["min", "max", "exclusive"].iter().any(|start| other.starts_with(start)),
    })
}

fn types(names: Option<&Value>) -> Result<Types> {
    let Some(names) = names else {
        return Ok(Types::default());
    };
    let names = names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice);
    names.iter().try_fold(Types::NONE, |types, name| {
        Ok(types.with(Types::named(text(name)?).ok_or_else(|| format!("{name} is not a type"))?))
    })
}

fn number(value: &Value) -> Result<Number> {
    Number::of(Tape::of(value).json()).ok_or_else(|| format!("{value} is not a number"))
}

fn text(value: &Value) -> Result<&str> {
    value.as_str().ok_or_else(|| format!("{value} is not a string"))
}

fn texts(value: &Value) -> Result<Vec<String>> {
    elements(value)?.iter().map(|element| text(element).map(String::from)).collect()
}

fn elements(value: &Value) -> Result<&[Value]> {
    value.as_array().map(Vec::as_slice).ok_or_else(|| format!("{value} is not an array"))
}

fn members(value: &Value) -> Result<&serde_json::Map<String, Value>> {
    value.as_object().ok_or_else(|| format!("{value} is not an object"))
}
