//! Tools: each kind of result, and what a handler can do while it runs.

use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use linewire::mcp::{
    Annotations, Content, LogLevel, ResourceContents, ResourceLink, Role, Structured, Tool,
};
use linewire::{Context, Result, Server};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{icon, image};

const WAV: &[u8] = include_bytes!("silence.wav");
const STEP: Duration = Duration::from_millis(50);

pub fn add_to(server: Server) -> Server {
    let divide = Tool::new("divide", "Divide whole numbers", divide)
        .title("Division")
        .icon(icon())
        .meta("com.example/cost", 0)
        .read_only(true);
    server
        .with(divide)
        .with(ship())
        .tool("test_simple_text", "Return text", async || "Some text.")
        .tool("test_image_content", "Return an image", async || image())
        .tool("test_audio_content", "Return a sound", async || Content::audio(WAV, "audio/wav"))
        .tool("test_embedded_resource", "Return a resource", async || embedded())
        .tool("test_resource_link", "Return a link", link)
        .tool("test_multiple_content_types", "Return three blocks", mixed)
        .tool("test_error_handling", "Fail", fail)
        .tool("test_tool_with_progress", "Report progress", progress)
        .tool("test_tool_with_logging", "Log three messages", log)
        .tool("test_logging_tool", "Log three messages", log)
        .tool("wait_forever", "Report progress, then wait", wait_forever)
        .tool("count_stopped_waits", "Say how many waits were stopped", async || {
            STOPPED_WAITS.load(Ordering::Relaxed).to_string()
        })
}

#[derive(Deserialize, JsonSchema)]
struct Division {
    dividend: u32,
    divisor: NonZeroU32,
}

#[derive(Serialize, JsonSchema)]
struct Divided {
    quotient: u32,
    remainder: u32,
}

async fn divide(Division { dividend, divisor }: Division) -> Structured<Divided> {
    Structured(Divided { quotient: dividend / divisor, remainder: dividend % divisor })
}

/// A tool with a schema of its own, whose keywords must reach the client unchanged.
fn ship() -> Tool {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {"address": {"$anchor": "address", "type": "string", "minLength": 1}},
        "properties": {
            "abroad": {"type": "boolean"},
            "to": {"$ref": "#/$defs/address"},
            "locker": {"type": "integer"},
            "contents": {"type": "string"},
        },
        "allOf": [{"anyOf": [{"required": ["to"]}, {"required": ["locker"]}]}],
        "if": {"properties": {"abroad": {"const": true}}, "required": ["abroad"]},
        "then": {"required": ["contents"]},
        "else": {"maxProperties": 2},
        "additionalProperties": false,
    });
    Tool::new("json_schema_2020_12_tool", "Ship a parcel", async |_: Value| "shipped")
        .input_schema(schema)
}

fn embedded() -> Content {
    let contents = ResourceContents::text("Embedded text.").mime_type("text/plain");
    Content::resource("test://embedded", contents)
}

async fn link() -> Content {
    Content::link(ResourceLink::new("test://static-text", "text").title("Static text"))
}

async fn mixed() -> Vec<Content> {
    let annotations = Annotations {
        audience: vec![Role::User],
        priority: Some(0.5),
        last_modified: Some("2026-01-01T00:00:00Z".into()),
    };
    let caption = Content::text("An image and a resource:")
        .annotations(annotations)
        .meta("com.example/style", "caption");
    vec![caption, image(), embedded()]
}

async fn fail() -> Result<String> {
    Err("this tool always fails".into())
}

async fn progress(context: Context) -> &'static str {
    for done in [0.0, 50.0, 100.0] {
        context.progress_with_message(done, Some(100.0), "working");
        sleep(STEP).await;
    }
    // The suite's client drops progress that it reads with the result, as a busy machine may.
    sleep(5 * STEP).await;
    "done"
}

async fn log(context: Context) -> &'static str {
    for message in ["started", "working", "finished"] {
        context.log(LogLevel::Info, message);
        sleep(STEP).await;
    }
    "done"
}

static STOPPED_WAITS: AtomicU32 = AtomicU32::new(0);

async fn wait_forever(context: Context) {
    struct CountWhenDropped;

    impl Drop for CountWhenDropped {
        fn drop(&mut self) {
            STOPPED_WAITS.fetch_add(1, Ordering::Relaxed);
        }
    }

    let _guard = CountWhenDropped;
    progress(context).await;
    std::future::pending().await
}
