//! One pass over arguments that do not simply fit, to find what could be read another way.

use std::collections::{BTreeMap, BTreeSet};

use super::rule::{Properties, Rule, Schema, SchemaId, Types};
use super::walk::Walk;
use crate::jsonrpc::{Edit, Edits, Json, Presence, Tape, Value};

/// JSON inside a string has passed none of the parser's limits, so it has its own.
const MAX_EMBEDDING_DEPTH: usize = 64;

/// A key that an object's schemas do not name.
pub(super) type Site = (Vec<SchemaId>, String);

/// What holds from one survey of a call to the next.
#[derive(Default)]
pub(super) struct Findings {
    pub(super) aliases: BTreeMap<Site, &'static str>,
    pub(super) needs_sorting: bool,
    /// How many more values may be changed, or read from inside a string. Each takes memory.
    pub(super) room: usize,
}

impl Findings {
    pub(super) fn new(room: usize) -> Self {
        Self { room, ..Self::default() }
    }

    /// The value other than a string that `json` is the text of.
    pub(super) fn unquoted(&mut self, json: Json<'_>) -> Option<serde_json::Value> {
        let text = json.as_str()?;
        let values = memchr::memchr3_iter(b',', b'[', b'{', text.as_bytes()).count();
        let room = self.room.checked_sub(values)?;
        let value: serde_json::Value = serde_json::from_str(text).ok()?;
        self.room = room;
        Some(value).filter(|value| !value.is_string())
    }
}

pub(super) struct Survey<'a, 'f> {
    schemas: &'a [Schema],
    walk: Walk<'a>,
    findings: &'f mut Findings,
    pub(super) edits: Edits,
    /// The values of members that may be under an alias.
    pub(super) strays: BTreeMap<Site, Vec<Json<'a>>>,
    /// Values that have not the schema's shape and escape none of its bounds, by their schemas
    /// and by whether they are a name that those do not list.
    pub(super) misshapen: BTreeMap<(Vec<SchemaId>, bool), Vec<Json<'a>>>,
    /// How many values are in `strays` and `misshapen`.
    noted: usize,
}

impl<'a, 'f> Survey<'a, 'f> {
    pub(super) fn of(json: Json<'a>, schemas: &'a [Schema], findings: &'f mut Findings) -> Self {
        let walk = Walk::thorough(schemas, json, BTreeSet::new());
        let (edits, strays, misshapen) = Default::default();
        let mut survey = Self { schemas, walk, findings, edits, strays, misshapen, noted: 0 };
        survey.value(&[0], json, 0);
        survey
    }

    /// Whether it ran out of steps, and so may have missed something.
    pub(super) fn gave_up(&self) -> bool {
        self.walk.gave_up()
    }

    /// Whether it found more than there is room for, and so stopped.
    pub(super) fn is_full(&self) -> bool {
        self.edits.len() + self.noted > self.findings.room
    }

    fn note_misshapen(&mut self, ids: &[SchemaId], is_name: bool, json: Json<'a>) {
        self.misshapen.entry((ids.into(), is_name)).or_default().push(json);
        self.noted += 1;
    }

    fn edit(&mut self, json: Json<'_>) -> &mut Edit {
        self.edits.entry(json.address()).or_default()
    }

    fn fits(&mut self, ids: &[SchemaId], json: Json<'a>) -> bool {
        ids.is_empty() || ids.iter().any(|id| self.walk.fits(*id, json))
    }

    fn admits(&self, ids: &[SchemaId], types: Types) -> bool {
        ids.iter().any(|id| self.schemas[*id].admits(types, self.schemas))
    }

    /// Whether there are bounds in or under `ids`, which a value of another shape would escape.
    fn could_escape(&self, ids: &[SchemaId]) -> bool {
        let (mut pending, mut seen) = (ids.to_vec(), vec![false; self.schemas.len()]);
        while let Some(id) = pending.pop() {
            if self.schemas[id].has_bounds {
                return true;
            }
            if !std::mem::replace(&mut seen[id], true) {
                pending.extend(&self.schemas[id].inner);
            }
        }
        false
    }

    /// `ids` are the schemas that `json` may be meant for.
    fn value(&mut self, ids: &[SchemaId], json: Json<'a>, depth: usize) {
        match json.value() {
            _ if ids.is_empty() || self.gave_up() || self.is_full() => {}
            Value::Object(_) if self.admits(ids, Types::OBJECT) => self.object(ids, json, depth),
            Value::Array(_) if self.admits(ids, Types::ARRAY) => self.array(ids, json, depth),
            // Serde refuses `2.0` for an integer once it has buffered it, as for a flattened field.
            Value::Float(_)
                if !self.admits(ids, Types::FRACTION) && json.as_whole_float().is_some() =>
            {
                self.edit(json).value = json.as_whole_float().map(Into::into);
            }
            _ if self.fits(ids, json) => {}
            _ => match self.reading(ids, json, depth) {
                Some(value) => self.edit(json).value = Some(value),
                None if self.could_escape(ids) => {}
                // Only a name can be an alias or `other`.
                None if json.as_str().is_none() && self.admits(ids, Types::of(json)) => {}
                None => self.note_misshapen(ids, self.admits(ids, Types::of(json)), json),
            },
        }
    }

    fn reading(
        &mut self,
        ids: &[SchemaId],
        json: Json<'_>,
        depth: usize,
    ) -> Option<serde_json::Value> {
        let value = self.findings.unquoted(json).filter(|_| depth <= MAX_EMBEDDING_DEPTH)?;
        let is_ambiguous = value.is_null() && self.admits(ids, Types::STRING);
        (!is_ambiguous && self.admits(ids, Types::of(Tape::of(&value).json()))).then_some(value)
    }

    fn array(&mut self, ids: &[SchemaId], json: Json<'a>, depth: usize) {
        let applied = self.applied(ids, json).0;
        for (index, element) in json.elements().enumerate() {
            let ids = rules(self.schemas, &applied).filter_map(|rule| match rule {
                Rule::Items { prefix, rest } => prefix.get(index).copied().or(*rest),
                _ => None,
            });
            self.value(&distinct(ids), element, depth + 1);
        }
    }

    fn object(&mut self, ids: &[SchemaId], json: Json<'a>, depth: usize) {
        let (applied, is_unknown_variant) = self.applied(ids, json);
        let schemas = self.schemas;
        let tables = || rules(schemas, &applied).filter_map(Rule::properties);
        let is_named = |key: &str| tables().any(|table| table.names(key));
        let is_struct = tables().any(Properties::names_any);
        let members = json.distinct_members();
        if self.findings.needs_sorting
            && is_struct
            && !members.is_sorted_by_key(|(_, it)| it.node_count())
        {
            self.edit(json).is_sorted = true;
        }
        let mut keeps_bounds = true;
        for (mut key, member) in members {
            if self.is_full() {
                return;
            }
            if is_struct && !is_named(key) {
                let site = (applied.clone(), key.to_owned());
                match self.findings.aliases.get(&site).copied() {
                    Some(name) if is_named(name) && json.get(name).is_none() => {
                        key = name;
                        self.edit(member).name = Some(name);
                    }
                    Some(_) => {}
                    None => {
                        self.strays.entry(site).or_default().push(member);
                        self.noted += 1;
                    }
                }
            }
            let mut ids = distinct(tables().flat_map(|table| table.schemas_for(key)));
            if is_unknown_variant {
                if rules(schemas, &applied).any(|rule| rule.has_tag(key)) {
                    continue;
                }
                // Under an unknown name, it could be the content of any variant.
                if !is_named(key) && json.members().count() == 1 {
                    ids = distinct(tables().flat_map(Properties::named_schemas));
                }
                keeps_bounds &= ids.iter().all(|id| {
                    !self.could_escape(&[*id])
                        || (self.walk.fits(*id, member) && !self.walk.is_irregular())
                });
            }
            let is_required = |id: &SchemaId| schemas[*id].requires(key);
            if member.is_null()
                && is_named(key)
                && !applied.iter().any(is_required)
                && !self.fits(&ids, member)
            {
                self.edit(member).presence = Presence::Never;
            } else {
                self.value(&ids, member, depth + 1);
            }
        }
        if is_unknown_variant && keeps_bounds {
            self.note_misshapen(ids, false, json);
        }
    }

    /// The schemas that apply to `json` itself, and whether it names none of an enum's variants.
    /// Of alternatives, that is the one that fits, or else all that it could be meant for.
    fn applied(&mut self, ids: &[SchemaId], json: Json<'a>) -> (Vec<SchemaId>, bool) {
        let schemas = self.schemas;
        let (mut pending, mut applied, mut is_unknown_variant) = (ids.to_vec(), Vec::new(), false);
        while let Some(id) = pending.pop() {
            if applied.contains(&id) || !self.admits(&[id], Types::of(json)) {
                continue;
            }
            applied.push(id);
            for rule in &schemas[id].rules {
                match rule {
                    Rule::Also(id) => pending.push(*id),
                    Rule::AnyOf(ids) | Rule::OneOf(ids) => {
                        let mut meant = ids.clone();
                        meant.retain(|id| {
                            self.admits(&[*id], Types::of(json))
                                && self.walk.may_be_meant(*id, json)
                        });
                        if meant.is_empty() {
                            is_unknown_variant = true;
                            meant.clone_from(ids);
                        } else if meant.len() > 1
                            && let Some(id) = meant.iter().find(|id| self.walk.fits(**id, json))
                        {
                            meant = vec![*id];
                        }
                        pending.extend(meant);
                    }
                    _ => {}
                }
            }
        }
        (applied, is_unknown_variant)
    }
}

fn rules<'a>(schemas: &'a [Schema], ids: &[SchemaId]) -> impl Iterator<Item = &'a Rule> {
    ids.iter().flat_map(|id| &schemas[*id].rules)
}

fn distinct(ids: impl Iterator<Item = SchemaId>) -> Vec<SchemaId> {
    let mut ids: Vec<_> = ids.collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}
