//! One pass of a compiled schema over a value on the tape.

use std::collections::BTreeSet;

use super::rule::{Number, Properties, Rule, Schema, SchemaId, Shape, Types, compare};
use super::violation::{Fault, Step, Violation};
use crate::jsonrpc::{Json, Tape, Value};

/// Nested alternatives can make the work exponential, so it is capped at this many passes of
/// the whole schema over the whole value.
const PASSES: usize = 16;
/// What a thorough walk has on top, so that no small value is refused for its steps.
const SPARE_STEPS: usize = 1 << 18;

pub(super) struct Walk<'a> {
    schemas: &'a [Schema],
    steps_left: usize,
    /// A quick walk only says whether a value fits. A thorough one says why not, skips members
    /// that a later one replaces, and takes the smallest first, so that a wrong alternative fails
    /// before it has recursed.
    is_thorough: bool,
    /// The addresses of values that are taken to fit.
    excused: BTreeSet<usize>,
    /// A bit for each member of the object in hand that no schema has named yet. It is `None`
    /// until one names any, as none does for a map.
    unnamed: Option<u64>,
    /// Whether a struct has been given a member twice, or one that it does not name.
    is_irregular: bool,
}

/// A quick walk gives no reason.
type Verdict<'a, T = ()> = Result<T, Option<Box<Violation<'a>>>>;

impl<'a> Walk<'a> {
    #[inline]
    pub(super) fn quick(schemas: &'a [Schema], json: Json<'_>) -> Self {
        let steps_left = (json.node_count() + 1).saturating_mul(schemas.len() * PASSES);
        let excused = BTreeSet::new();
        Self {
            schemas,
            steps_left,
            is_thorough: false,
            excused,
            unnamed: None,
            is_irregular: false,
        }
    }

    pub(super) fn thorough(
        schemas: &'a [Schema],
        json: Json<'_>,
        excused: BTreeSet<usize>,
    ) -> Self {
        let quick = Self::quick(schemas, json);
        Self {
            steps_left: quick.steps_left.saturating_add(SPARE_STEPS),
            is_thorough: true,
            excused,
            ..quick
        }
    }

    pub(super) fn gave_up(&self) -> bool {
        self.steps_left == 0
    }

    /// Whether the last value that [`fits`](Self::fits) may hold an alias.
    pub(super) fn is_irregular(&self) -> bool {
        self.is_irregular
    }

    #[inline]
    pub(super) fn fits(&mut self, id: SchemaId, json: Json<'a>) -> bool {
        self.is_irregular = false;
        self.part(id, json).is_ok() && !self.gave_up()
    }

    /// Whether `json` has no tag or sole key that names a variant other than `id`.
    pub(super) fn may_be_meant(&mut self, id: SchemaId, json: Json<'a>) -> bool {
        let schema = &self.schemas[id];
        schema.rules.iter().all(|rule| match rule {
            Rule::Tags(_) => self.rule(schema, rule, json).is_ok(),
            Rule::Properties(table)
                if table.named_schemas().count() == 1 && json.value() == Value::Object(1) =>
            {
                let is_closed = |id: SchemaId| self.schemas[id].types == Types::NONE;
                !json.members().any(|(key, _)| table.schemas_for(key).any(is_closed))
            }
            _ => true,
        })
    }

    #[inline]
    fn fail<T>(&self, fault: Fault<'a>, json: Json<'a>) -> Verdict<'a, T> {
        Err(self.is_thorough.then(|| Violation::new(fault, json)))
    }

    #[inline(always)]
    fn value(&mut self, id: SchemaId, json: Json<'a>) -> Verdict<'a> {
        let schema = &self.schemas[id];
        self.steps_left = self.steps_left.saturating_sub(1);
        if self.gave_up() || !schema.types.contains(Types::of(json)) {
            return self.fail(Fault::Type(schema.types), json);
        }
        match (&schema.shape, json.value()) {
            _ if self.is_thorough => self.rules(schema, json),
            (Shape::List(id), _) => json.elements().try_for_each(|element| self.part(*id, element)),
            (Shape::Record(fields), Value::Object(len)) if len == fields.len() => {
                self.record(schema, fields, json)
            }
            _ => self.rules(schema, json),
        }
    }

    /// Looks into members only once all keys are known to be right, so that nothing is walked twice.
    #[inline(always)]
    fn record(
        &mut self,
        schema: &'a Schema,
        fields: &[(String, SchemaId)],
        json: Json<'a>,
    ) -> Verdict<'a> {
        let mut is_settled = true;
        for ((key, member), (name, id)) in json.members().zip(fields) {
            if key != name {
                return self.rules(schema, json);
            }
            is_settled &= self.schemas[*id].is_met_by_type(member);
        }
        // Each member has been named.
        self.unnamed = Some(0);
        if !is_settled {
            for ((_, member), (_, id)) in json.members().zip(fields) {
                self.part(*id, member)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn rules(&mut self, schema: &'a Schema, json: Json<'a>) -> Verdict<'a> {
        schema.rules.iter().try_for_each(|rule| self.rule(schema, rule, json))
    }

    /// Moves on to another value.
    #[inline(always)]
    pub(super) fn part(&mut self, id: SchemaId, json: Json<'a>) -> Verdict<'a> {
        if self.schemas[id].is_met_by_type(json) {
            return Ok(());
        }
        self.part_with_rules(id, json)
    }

    fn part_with_rules(&mut self, id: SchemaId, json: Json<'a>) -> Verdict<'a> {
        if self.excused.contains(&json.address()) {
            return Ok(());
        }
        let outer = self.unnamed.take();
        let verdict = self.value(id, json);
        let unnamed = std::mem::replace(&mut self.unnamed, outer);
        self.is_irregular |= verdict.is_ok() && unnamed.is_some_and(|bits| bits != 0);
        verdict
    }

    #[inline(always)]
    fn inside(&mut self, id: SchemaId, json: Json<'a>, step: Step<'a>) -> Verdict<'a> {
        self.part(id, json).map_err(|violation| violation.map(|it| it.inside(step)))
    }

    /// As [`value`](Self::value), for a schema that need not fit.
    fn attempt(&mut self, id: SchemaId, json: Json<'a>) -> Verdict<'a> {
        let before = (self.unnamed, self.is_irregular);
        self.value(id, json).inspect_err(|_| (self.unnamed, self.is_irregular) = before)
    }

    #[inline]
    fn rule(&mut self, schema: &'a Schema, rule: &'a Rule, json: Json<'a>) -> Verdict<'a> {
        let has = |name: &str| json.members().any(|(key, _)| key == name);
        let holds = match rule {
            Rule::Required { trigger, names } => {
                let applies = trigger.as_deref().map_or(json.is_object(), has);
                // Members mostly come in the order declared, and then one pass finds them all.
                let mut onward = json.members();
                let mut is_given = |name: &str| onward.any(|(key, _)| key == name) || has(name);
                return match names.iter().find(|name| applies && !is_given(name)) {
                    Some(name) => Err(self
                        .is_thorough
                        .then(|| Violation::new(Fault::Missing, json).inside(Step::Key(name)))),
                    None => Ok(()),
                };
            }
            Rule::Tags(tags) => {
                return tags.iter().try_for_each(|(name, id)| {
                    json.get(name).map_or(Ok(()), |tag| self.inside(*id, tag, Step::Key(name)))
                });
            }
            Rule::Properties(table) if self.is_thorough => {
                let mut members = json.distinct_members();
                members.sort_by_key(|(_, member)| member.node_count());
                return self.members(table, members.into_iter());
            }
            Rule::Properties(table) => return self.members(table, json.members()),
            Rule::Items { prefix, rest } => {
                for (index, element) in json.elements().enumerate() {
                    let Some(id) = prefix.get(index).or(rest.as_ref()) else { break };
                    self.inside(*id, element, Step::Index(index))?;
                }
                true
            }
            Rule::PropertyNames(id) => return json.keys().try_for_each(|key| self.part(*id, key)),
            Rule::Unevaluated(of, id) => {
                return if Types::of(json) == *of {
                    self.unevaluated(schema, *id, json)
                } else {
                    Ok(())
                };
            }
            Rule::DependentSchema { trigger, schema } => {
                return if has(trigger) { self.value(*schema, json) } else { Ok(()) };
            }
            Rule::Also(id) => return self.value(*id, json),
            Rule::If { condition, then, otherwise } => {
                let branch = if self.attempt(*condition, json).is_ok() { then } else { otherwise };
                return branch.map_or(Ok(()), |id| self.value(id, json));
            }
            Rule::AnyOf(ids) => return self.first_match(rule, ids, json).map(drop),
            Rule::OneOf(ids) => {
                let later = &ids[self.first_match(rule, ids, json)? + 1..];
                later.iter().all(|id| self.attempt(*id, json).is_err())
            }
            Rule::Not(id) => self.attempt(*id, json).is_err(),
            Rule::Contains { schema, min, max } => {
                let matches =
                    json.elements().filter(|element| self.part(*schema, *element).is_ok());
                Types::of(json) != Types::ARRAY || (*min..=*max).contains(&matches.count())
            }
            Rule::OneOfValues(values) => values.iter().any(|value| is_equal(json, value)),
            Rule::Bound(bound, allowed) => {
                Number::of(json).is_none_or(|number| allowed.contains(&number.compare(*bound)))
            }
            Rule::MultipleOf(divisor) => {
                Number::of(json).is_none_or(|number| number.is_multiple_of(*divisor))
            }
            Rule::SinglePrecision => json.as_f64().is_none_or(|number| (number as f32).is_finite()),
            Rule::Count { of, min, max } => {
                Types::of(json) != *of || (*min..=*max).contains(&count(json))
            }
            Rule::Pattern(pattern) => json.as_str().is_none_or(|text| {
                pattern.is_match(text).unwrap_or_else(|| {
                    self.steps_left = 0;
                    false
                })
            }),
            Rule::UniqueItems => {
                let mut elements: Vec<_> = json.elements().collect();
                elements.sort_unstable_by(|one, other| compare(*one, *other));
                elements.windows(2).all(|pair| compare(pair[0], pair[1]).is_ne())
            }
        };
        if holds { Ok(()) } else { self.fail(Fault::Rule(rule), json) }
    }

    #[inline]
    fn members(
        &mut self,
        table: &'a Properties,
        members: impl Iterator<Item = (&'a str, Json<'a>)>,
    ) -> Verdict<'a> {
        // Past 64 members the bits run out, which at worst makes a regular object seem not to be.
        let (mut given, mut unnamed) = (0u64, 0u64);
        for (index, (key, member)) in members.enumerate() {
            let named = table.find(key);
            match named {
                Some((place, _)) => {
                    self.is_irregular |= given >> (place % 64) & 1 == 1;
                    given |= 1 << (place % 64);
                }
                None if index < 64 => unnamed |= 1 << index,
                None => self.is_irregular |= table.names_any(),
            }
            match named {
                Some((_, id)) if !table.has_patterns() => {
                    self.inside(id, member, Step::Key(key))?
                }
                _ => table
                    .schemas_for(key)
                    .try_for_each(|id| self.inside(id, member, Step::Key(key)))?,
            }
        }
        if table.names_any() {
            self.unnamed = Some(self.unnamed.unwrap_or(u64::MAX) & unnamed);
        }
        Ok(())
    }

    /// The index of the first alternative that fits, or else the most telling of their faults.
    fn first_match(
        &mut self,
        rule: &'a Rule,
        ids: &[SchemaId],
        json: Json<'a>,
    ) -> Verdict<'a, usize> {
        let mut best: Option<Box<Violation<'a>>> = None;
        for (index, id) in ids.iter().enumerate() {
            best = match (self.attempt(*id, json), best) {
                (Ok(()), _) => return Ok(index),
                (Err(Some(violation)), Some(best)) => Some(best.or(violation)),
                (Err(violation), _) => violation,
            };
        }
        best.map_or_else(|| self.fail(Fault::Rule(rule), json), |best| Err(Some(best)))
    }

    fn unevaluated(&mut self, schema: &'a Schema, id: SchemaId, json: Json<'a>) -> Verdict<'a> {
        let mut applied = Vec::new();
        self.gather(schema, json, &mut applied);
        let members = json.distinct_members().into_iter().map(|(key, it)| (Step::Key(key), it));
        let elements = json.elements().enumerate().map(|(index, it)| (Step::Index(index), it));
        for (step, part) in members.chain(elements) {
            let is_evaluated = applied.iter().any(|(owner, rule)| match (rule, step) {
                (Rule::Properties(table), Step::Key(key)) => {
                    table.schemas_for(key).next().is_some()
                }
                (Rule::Items { prefix, rest }, Step::Index(index)) => {
                    index < prefix.len() || rest.is_some()
                }
                (Rule::Contains { schema, .. }, Step::Index(_)) => self.part(*schema, part).is_ok(),
                (Rule::Unevaluated(of, _), _) => {
                    *of == Types::of(json) && !std::ptr::eq(*owner, schema)
                }
                _ => false,
            });
            if !is_evaluated {
                self.inside(id, part, step)?;
            }
        }
        Ok(())
    }

    /// Lists the rules of `schema`, and of each schema within it that applies to `json` itself and fits.
    fn gather(
        &mut self,
        schema: &'a Schema,
        json: Json<'a>,
        applied: &mut Vec<(&'a Schema, &'a Rule)>,
    ) {
        for rule in &schema.rules {
            applied.push((schema, rule));
            let within = match rule {
                Rule::DependentSchema { trigger, .. } if json.get(trigger).is_none() => continue,
                Rule::If { condition, then, otherwise } => match self.attempt(*condition, json) {
                    Ok(()) => then.iter().chain([condition]).copied().collect(),
                    Err(_) => otherwise.iter().copied().collect(),
                },
                _ => rule.in_place(),
            };
            for id in within {
                if self.attempt(id, json).is_ok() {
                    self.gather(&self.schemas[id], json, applied);
                }
            }
        }
    }
}

fn count(json: Json<'_>) -> usize {
    match json.value() {
        Value::String(text) => text.chars().count(),
        Value::Array(len) => len,
        Value::Object(_) => json.distinct_members().len(),
        _ => 0,
    }
}

fn is_equal(json: Json<'_>, value: &serde_json::Value) -> bool {
    match value.as_str() {
        Some(text) => json.as_str() == Some(text),
        None => compare(json, Tape::of(value).json()).is_eq(),
    }
}
