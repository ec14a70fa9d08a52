//! The items of one kind, and their list, which is serialized once.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;

use super::callable::Scrutiny;
use super::settings::Settings;
use crate::jsonrpc::encode::{Object, object};
use crate::jsonrpc::{Encode, Json, RpcError};
use crate::mcp::protocol::Revision;

/// A tool, a resource or a prompt.
pub(super) trait Listed {
    /// What messages call this kind.
    const KIND: &str;

    /// Its name or URI.
    fn key(&self) -> &str;

    fn write(&self, item: &mut Object<'_>, revision: Revision, settings: &Settings);

    /// Looks for a mistake of its author's.
    fn verify(&self, scrutiny: Scrutiny<'_>) -> Result<(), String>;

    /// Names it, for a message.
    fn label(&self) -> String {
        format!("{} `{}`", Self::KIND, self.key())
    }

    fn mistake(&self, scrutiny: Scrutiny<'_>) -> Option<String> {
        self.verify(scrutiny).err().map(|why| format!("{}: {why}", self.label()))
    }
}

/// The items of one kind, in the order that they were added.
pub(super) struct Section<T> {
    /// Each with its serial number, which rises along the list and is never used again. A cursor
    /// is one of these, so that it keeps its place whatever is removed.
    items: IndexMap<Arc<str>, (u64, Arc<T>), foldhash::fast::FixedState>,
    next_serial: u64,
    /// For each revision that has asked.
    listings: [OnceLock<Arc<Listing>>; Revision::ALL.len()],
}

/// An item, after its name or URI.
pub(super) type Found<'a, T> = (&'a str, &'a T);

/// Every item as JSON, each followed by a comma.
struct Listing {
    json: Box<[u8]>,
    /// Where each item starts, and then where the last comma ends.
    starts: Box<[usize]>,
}

/// One page of a list.
pub(super) struct Page<'a> {
    /// With commas between them.
    items: &'a [u8],
    next: Option<u64>,
}

impl<T: Listed> Section<T> {
    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    #[inline]
    pub(super) fn get(&self, key: &str) -> Option<Found<'_, T>> {
        // Among a few keys, most are ruled out by their length in less time than a hash takes.
        match self.items.len() {
            ..=8 => self.iter().find(|(name, _)| *name == key),
            _ => self.items.get_key_value(key).map(|(key, (_, item))| (&**key, &**item)),
        }
    }

    /// As [`get`](Self::get), with the error for a client that names no such item.
    #[inline]
    pub(super) fn named(&self, key: &str) -> Result<Found<'_, T>, RpcError> {
        let unknown = || RpcError::invalid_params(format!("unknown {} `{key:.200}`", T::KIND));
        self.get(key).ok_or_else(unknown)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = Found<'_, T>> {
        self.items.iter().map(|(key, (_, item))| (&**key, &**item))
    }

    pub(super) fn mistakes(&self, scrutiny: Scrutiny<'_>) -> impl Iterator<Item = String> {
        self.iter().filter_map(move |(_, item)| item.mistake(scrutiny))
    }

    /// Adds `item` at the end, or in the place of one with the same key, whose label it gives.
    pub(super) fn insert(&mut self, item: Arc<T>) -> Option<String> {
        self.listings = Default::default();
        if let Some((_, earlier)) = self.items.get_mut(item.key()) {
            return Some(std::mem::replace(earlier, item).label());
        }
        self.items.insert(item.key().into(), (self.next_serial, item));
        self.next_serial += 1;
        None
    }

    pub(super) fn remove(&mut self, key: &str) -> bool {
        let was_there = self.items.shift_remove(key).is_some();
        if was_there {
            self.listings = Default::default();
        }
        was_there
    }

    /// The page that `params.cursor` names.
    pub(super) fn page(
        &self,
        params: Json<'_>,
        revision: Revision,
        settings: &Settings,
    ) -> Result<Page<'_>, RpcError> {
        let first = match params.get("cursor").filter(|cursor| !cursor.is_null()) {
            None => 0,
            Some(cursor) => self.place_of(cursor).ok_or_else(|| {
                RpcError::invalid_params("`cursor` is not one of this list's; list from the start")
            })?,
        };
        let end = first.saturating_add(settings.page_size).min(self.items.len());
        let Listing { json, starts } =
            &**self.listings[revision as usize].get_or_init(|| self.serialize(revision, settings));
        Ok(Page {
            items: json[starts[first]..starts[end]].strip_suffix(b",").unwrap_or_default(),
            next: self.items.get_index(end).map(|(_, (serial, _))| *serial),
        })
    }

    fn place_of(&self, cursor: Json<'_>) -> Option<usize> {
        let first = cursor.as_str()?.parse().ok().filter(|first| *first < self.next_serial)?;
        Some(self.items.partition_point(|_, (serial, _)| *serial < first))
    }

    fn serialize(&self, revision: Revision, settings: &Settings) -> Arc<Listing> {
        let (mut json, mut starts) = (Vec::new(), vec![0]);
        for (_, item) in self.iter() {
            object(&mut json, |members| item.write(members, revision, settings));
            json.push(b',');
            starts.push(json.len());
        }
        Arc::new(Listing { json: json.into(), starts: starts.into() })
    }
}

impl Page<'_> {
    pub(super) fn write(&self, result: &mut Object<'_>, key: &'static str) {
        let out = result.key(key);
        out.push(b'[');
        out.extend_from_slice(self.items);
        out.push(b']');
        if let Some(next) = self.next {
            next.to_string().encode(result.key("nextCursor"));
        }
    }
}

// Derived, these would ask the same of `T`.
impl<T> Default for Section<T> {
    fn default() -> Self {
        Self { items: IndexMap::default(), next_serial: 0, listings: Default::default() }
    }
}

impl<T> Clone for Section<T> {
    fn clone(&self) -> Self {
        Self { items: self.items.clone(), listings: self.listings.clone(), ..*self }
    }
}
