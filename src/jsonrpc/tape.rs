//! A copy of a value that can be changed. Its strings stay where they are.

use simd_json::{Node, StaticNode};

use super::json::{Json, Value};

const NULL: Node<'static> = Node::Static(StaticNode::Null);

/// The nodes of one value, as [`Json`] has them.
pub(crate) struct Tape<'a>(Vec<Node<'a>>);

#[derive(Default)]
pub(crate) struct Edit {
    pub(crate) presence: Presence,
    pub(crate) name: Option<&'static str>,
    pub(crate) value: Option<serde_json::Value>,
    /// Puts an object's smallest members first. Serde tries the variants of an untagged enum in
    /// turn, and this makes a wrong one fail before it has recursed.
    pub(crate) is_sorted: bool,
}

/// How often a member's key is written.
#[derive(Clone, Copy, Default)]
pub(crate) enum Presence {
    Never = 0,
    #[default]
    Once = 1,
    /// The second time with `null`.
    Twice = 2,
}

/// By the [`address`](Json::address) of the value that each concerns.
pub(crate) type Edits = foldhash::HashMap<usize, Edit>;

impl<'a> Tape<'a> {
    pub(crate) fn of(value: &'a serde_json::Value) -> Self {
        let mut tape = Self(Vec::new());
        tape.push_value(value);
        tape
    }

    /// Of members with one key, only the last is copied.
    pub(crate) fn copy(json: Json<'a>, edits: &'a Edits) -> Self {
        Self::of_nodes(json.nodes, edits)
    }

    /// As [`copy`](Self::copy), and this tape is freed.
    pub(crate) fn edited(self, edits: &'a Edits) -> Self {
        Self::of_nodes(&self.0, edits)
    }

    /// The memory that a copy of `json` takes.
    pub(crate) fn bytes_for(json: Json<'_>) -> usize {
        size_of_val(json.nodes)
    }

    pub(crate) fn json(&self) -> Json<'_> {
        Json { nodes: &self.0 }
    }

    fn of_nodes(nodes: &[Node<'a>], edits: &'a Edits) -> Self {
        let mut tape = Self(Vec::with_capacity(nodes.len() + 2 * edits.len()));
        tape.push_edited(nodes, Json { nodes }, edits);
        tape
    }

    /// `json` lies in `source`. Nodes are taken from there, where their strings outlive it.
    fn push_edited(&mut self, source: &[Node<'a>], json: Json<'_>, edits: &'a Edits) {
        let place =
            |json: Json<'_>| (json.address() - source.as_ptr().addr()) / size_of::<Node<'_>>();
        let edit = edits.get(&json.address());
        if let Some(value) = edit.and_then(|edit| edit.value.as_ref()) {
            return self.push_value(value);
        }
        let start = self.0.len();
        self.0.push(source[place(json)]);
        match json.value() {
            Value::Array(len) => {
                json.elements().for_each(|element| self.push_edited(source, element, edits));
                self.0[start] = Node::Array { len, count: self.count_after(start) };
            }
            Value::Object(_) => {
                let (mut members, mut len) = (json.distinct_members(), 0);
                if edit.is_some_and(|edit| edit.is_sorted) {
                    members.sort_by_key(|(_, member)| member.node_count());
                }
                for (_, member) in members {
                    let edit = edits.get(&member.address());
                    let name = edit.and_then(|edit| edit.name);
                    let key = name.map_or(source[place(member) - 1], Node::String);
                    for turn in 0..edit.map_or(Presence::Once, |edit| edit.presence) as usize {
                        self.0.push(key);
                        match turn {
                            0 => self.push_edited(source, member, edits),
                            _ => self.0.push(NULL),
                        }
                        len += 1;
                    }
                }
                self.0[start] = Node::Object { len, count: self.count_after(start) };
            }
            _ => {}
        }
    }

    fn push_value(&mut self, value: &'a serde_json::Value) {
        use serde_json::Value;
        let start = self.0.len();
        self.0.push(NULL);
        self.0[start] = match value {
            Value::Null => return,
            Value::Bool(truth) => Node::Static(StaticNode::Bool(*truth)),
            Value::Number(number) => (number.as_i64().map(StaticNode::from))
                .or(number.as_u64().map(StaticNode::from))
                .or(number.as_f64().map(StaticNode::from))
                .map_or(NULL, Node::Static),
            Value::String(text) => Node::String(text),
            Value::Array(elements) => {
                elements.iter().for_each(|element| self.push_value(element));
                Node::Array { len: elements.len(), count: self.count_after(start) }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    self.0.push(Node::String(key));
                    self.push_value(member);
                }
                Node::Object { len: members.len(), count: self.count_after(start) }
            }
        };
    }

    fn count_after(&self, start: usize) -> usize {
        self.0.len() - start - 1
    }
}
