//! Batches: an array of messages on one line. Each element is then parsed as a line of its own.

use std::fmt;

use serde::Deserializer;
use serde::de::{Error, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::RpcError;

#[inline]
pub(crate) fn is_batch(line: &[u8]) -> bool {
    line.trim_ascii_start().starts_with(b"[")
}

/// The source of each element, if there are from 1 to `max_messages`.
pub(crate) fn split_batch(line: &[u8], max_messages: usize) -> Result<Vec<&[u8]>, RpcError> {
    let mut json = serde_json::Deserializer::from_slice(line);
    let elements = json.deserialize_seq(Elements { max_messages });
    match elements.and_then(|elements| json.end().map(|()| elements)) {
        Ok(elements) if elements.is_empty() => Err(RpcError::invalid_request("the batch is empty")),
        Ok(elements) => Ok(elements),
        Err(error) if error.is_data() => Err(RpcError::invalid_request(error.to_string())),
        Err(error) => {
            Err(RpcError::new(RpcError::PARSE_ERROR, format!("the line is not JSON: {error}")))
        }
    }
}

struct Elements {
    max_messages: usize,
}

impl<'de> Visitor<'de> for Elements {
    type Value = Vec<&'de [u8]>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "a batch of at most {} messages (max_in_flight)", self.max_messages)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = array.next_element::<&RawValue>()? {
            if elements.len() == self.max_messages {
                return Err(A::Error::invalid_length(elements.len() + 1, &self));
            }
            elements.push(element.get().as_bytes());
        }
        Ok(elements)
    }
}
