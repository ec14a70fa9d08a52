//! Resources, prompts and completion.

use linewire::Server;
use linewire::mcp::{Completing, Content, Message, Prompt, Resource, ResourceContents};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{PNG, icon, image};

pub fn add_to(server: Server) -> Server {
    let text = Resource::new("test://static-text", "text", async || "Static text.")
        .title("Static text")
        .description("Text that never changes")
        .icon(icon())
        .mime_type("text/plain");
    let binary = Resource::new("test://static-binary", "pixel", async || PNG)
        .description("One grey pixel")
        .mime_type("image/png");
    let records = Resource::new("test://template/{id}/data", "record", record)
        .description("The record with a given id")
        .mime_type("text/plain");
    let compare = Prompt::new("test_prompt_with_arguments", "Compare two things", compare)
        .title("Comparison")
        .icon(icon())
        .complete(fruit);
    server
        .with(text)
        .with(binary)
        .with(records)
        .with(compare)
        .prompt("test_simple_prompt", "Say hello", async || "Hello.")
        .prompt("test_prompt_with_embedded_resource", "Summarize a resource", summarize)
        .prompt("test_prompt_with_image", "Describe an image", async || {
            vec![Message::user(image()), Message::user("Describe it.")]
        })
}

#[derive(Deserialize, JsonSchema)]
struct Record {
    id: u32,
}

async fn record(Record { id }: Record) -> String {
    format!("record {id}")
}

#[derive(Deserialize, JsonSchema)]
struct Pair {
    /// One thing.
    arg1: String,
    /// The other.
    arg2: String,
}

async fn compare(Pair { arg1, arg2 }: Pair) -> String {
    format!("Compare {arg1} with {arg2}.")
}

async fn fruit(typed: Completing) -> Vec<&'static str> {
    let fruit = ["apple", "peach", "pear", "plum"].into_iter();
    fruit.filter(|name| name.starts_with(&typed.value)).collect()
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Source {
    resource_uri: String,
}

async fn summarize(Source { resource_uri }: Source) -> Vec<Message> {
    let contents = ResourceContents::text("A long report.").mime_type("text/plain");
    vec![Message::user(Content::resource(resource_uri, contents)), Message::user("Summarize it.")]
}
