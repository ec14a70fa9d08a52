//! Arguments as models send them and as serde reads them, and the schemas that hosts are shown.

#![expect(dead_code, reason = "the fields are read through `Debug`")]

use std::collections::BTreeMap;
use std::fmt::Debug;

use linewire::Server;
use linewire::jsonrpc::{Message, Parser};
use linewire::mcp::Structured;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use crate::client::{Client, STATELESS, envelope};

/// What a handler of `T` is given for this JSON text, or why it is not called.
async fn outcome<T: DeserializeOwned + JsonSchema + Debug + Send + 'static>(
    arguments: &str,
) -> String {
    let server = Server::new("test", "1").tool("t", "", async |it: T| format!("got {it:?}"));
    let (mut ours, theirs) = tokio::io::duplex(1 << 20);
    let meta = envelope(json!({}));
    let params = format!(r#"{{"name":"t","arguments":{arguments},"_meta":{meta}}}"#);
    let line = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
    ours.write_all((line + "\n").as_bytes()).await.unwrap();
    ours.shutdown().await.unwrap();
    let (reader, writer) = tokio::io::split(theirs);
    server.serve(reader, writer).await.unwrap();
    let mut reply = String::new();
    ours.read_to_string(&mut reply).await.unwrap();
    let text = &serde_json::from_str::<Value>(&reply).unwrap()["result"]["content"][0]["text"];
    text.as_str().unwrap_or(&reply).into()
}

async fn assert_outcomes<T: DeserializeOwned + JsonSchema + Debug + Send + 'static>(
    cases: &[(&str, &str)],
) {
    let mut wrong = Vec::new();
    for (arguments, words) in cases {
        let outcome = outcome::<T>(arguments).await;
        if !outcome.contains(words) {
            wrong.push(format!("{arguments} gave {outcome}, not {words}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Search {
    text: String,
    #[schemars(range(max = 10))]
    #[serde(alias = "max", alias = "count")]
    limit: u32,
    exact: Option<bool>,
    ids: Vec<u8>,
    #[serde(alias = "within")]
    page: Option<Page>,
    weight: f32,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Page {
    #[schemars(range(max = 5))]
    #[serde(alias = "n")]
    number: u32,
    scale: Option<f32>,
}

#[tokio::test]
async fn a_value_with_one_other_reading_is_converted_and_then_bounded() {
    assert_outcomes::<Search>(&[
        (r#"{"text":"5","limit":"5","exact":"true"}"#, r#"text: "5", limit: 5, exact: Some(true)"#),
        (r#"{"text":"null","limit":null,"ids":null}"#, r#"text: "null", limit: 0"#),
        (
            r#"{"ids":"[1,\"2\"]","page":"{\"n\":\"3\"}"}"#,
            "ids: [1, 2], page: Some(Page { number: 3",
        ),
        (r#"{"limit":"11"}"#, "`limit`: expected at most 10"),
        (r#"{"limit":"5.5"}"#, r#"`limit`: expected an integer, found the string "5.5""#),
        (r#"{"limit":""}"#, "`limit`: expected an integer"),
        (r#"{"text":5}"#, "`text`: expected a string"),
        (r#"{"page":{"number":null}}"#, "`page.number`: expected an integer, found null"),
        (r#"{"page":[9,null]}"#, "`page`: expected an object"),
    ])
    .await;
    let long = format!(r#"{{"ids":"[{}0]"}}"#, "0,".repeat(131_073));
    assert!(outcome::<Search>(&long).await.contains("`ids`: expected an array"));
}

#[tokio::test]
async fn too_many_values_to_convert_are_refused_under_the_name_of_the_limit() {
    let ids = |count| format!(r#"{{"ids":[{}0]}}"#, r#""1","#.repeat(count));
    assert!(outcome::<Search>(&ids(131_072)).await.starts_with("got"));
    assert!(outcome::<Search>(&ids(131_073)).await.contains("(max_nodes)"));
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Flattened {
    #[serde(flatten)]
    page: Page,
    shape: Option<Shape>,
    either: Option<Either>,
}

/// What to draw
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Shape {
    /// Round
    #[serde(alias = "Disc")]
    Circle {
        #[schemars(range(max = 5))]
        #[serde(alias = "r")]
        radius: u32,
    },
    Line {
        ends: (u8, String),
        width: Option<u8>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Either {
    Named { name: String },
    Paged(Page),
}

#[tokio::test]
async fn an_alias_is_served_and_held_to_its_fields_bounds() {
    assert_outcomes::<Search>(&[
        (r#"{"max":10,"unknown":99}"#, "limit: 10"),
        (r#"{"a":1,"count":11,"z":2}"#, "`limit`: expected at most 10"),
        (r#"{"max":"7"}"#, "limit: 7"),
        (r#"{"max":"11"}"#, "`limit`: expected at most 10"),
        (r#"{"within":{"n":5}}"#, "number: 5"),
        (r#"{"within":{"n":6}}"#, "`page.number`: expected at most 5"),
        (r#"{"limit":1,"max":11}"#, "duplicate field `limit`"),
    ])
    .await;
    assert_outcomes::<Flattened>(&[
        (r#"{"n":2.0}"#, "number: 2"),
        (r#"{"n":6}"#, "`number`: expected at most 5"),
        (r#"{"n":1,"shape":{"kind":"Circle","r":5}}"#, "radius: 5"),
        (r#"{"n":1,"shape":{"kind":"Circle","r":6}}"#, "`shape.radius`: expected at most 5"),
        (r#"{"n":1,"shape":{"kind":"Disc","r":5}}"#, "radius: 5"),
        (r#"{"n":1,"shape":{"kind":"Disc","radius":6}}"#, "invalid arguments"),
        (r#"{"n":1,"shape":{"kind":"Disc","r":6}}"#, "invalid arguments"),
        (r#"{"n":1,"shape":{"kind":"Star"}}"#, "Some(Unknown)"),
        (r#"{"n":1,"either":{"n":5}}"#, "Paged(Page { number: 5"),
        (r#"{"n":1,"either":{"n":6}}"#, "`either.number`: expected at most 5"),
    ])
    .await;
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
enum Level {
    /// Quiet
    #[serde(alias = "low")]
    Low,
    /// Loud
    High,
    #[serde(other)]
    Other,
}

fn words<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(String::deserialize(from)?.split(',').map(String::from).collect())
}

fn digits<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Custom {
    level: Option<Level>,
    #[serde(deserialize_with = "words")]
    tags: Vec<String>,
    #[serde(deserialize_with = "words")]
    #[schemars(length(max = 1))]
    few: Vec<String>,
    #[serde(deserialize_with = "digits")]
    #[schemars(range(max = 10))]
    size: u32,
    #[schemars(extend("enum" = ["asc", "desc"]))]
    order: String,
    #[schemars(with = "bool")]
    raw: Value,
}

#[tokio::test]
async fn what_the_type_reads_its_own_way_is_served_unless_it_would_escape_a_rule() {
    assert_outcomes::<Custom>(&[
        (r#"{"level":"low"}"#, "Some(Low)"),
        (r#"{"level":"deafening"}"#, "Some(Other)"),
        (r#"{"tags":"a,b"}"#, r#"tags: ["a", "b"]"#),
        (r#"{"size":"7"}"#, "size: 7"),
        (r#"{"size":"11"}"#, "`size`: expected at most 10"),
        (r#"{"few":"a,b"}"#, "`few`: expected an array"),
        (r#"{"order":"up"}"#, r#"`order`: expected "asc" or "desc""#),
        (r#"{"raw":3}"#, "`raw`: expected a boolean"),
    ])
    .await;
}

#[tokio::test]
async fn the_last_of_repeated_keys_counts() {
    assert_outcomes::<Search>(&[
        (r#"{"limit":99,"limit":2}"#, "limit: 2"),
        (r#"{"limit":2,"limit":99}"#, "expected at most 10"),
        (r#"{"page":{"number":1,"number":2}}"#, "number: 2"),
    ])
    .await;
    let line = br#"{"jsonrpc":"2.0","method":"m","params":{"number":1,"number":2,"scale":1e39,"scale":1}}"#;
    Parser::new(8).parse_slice(line, |message| {
        let Ok(Message::Notification { params, .. }) = message else { panic!("{message:?}") };
        assert_eq!(params.parse::<Page>().unwrap().number, 2);
        assert_eq!(params.get("number").unwrap().as_f64(), Some(2.0));
        assert!(params.members().nth(2).unwrap().1.parse::<f32>().is_err());
    });
}

#[tokio::test]
async fn a_number_too_large_for_an_f32_is_refused() {
    assert_outcomes::<Search>(&[
        (r#"{"weight":-1e39}"#, "`weight`: expected a number within"),
        (r#"{"weight":3.4028235e38}"#, "got"),
    ])
    .await;
    assert_outcomes::<Flattened>(&[(r#"{"number":1,"scale":1e39}"#, "`scale`: expected")]).await;
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Formula {
    Scaled { of: Box<Formula>, by: f64 },
    Named { of: Box<Formula>, by: String },
    Leaf { value: u8 },
    Constant(f64),
}

#[tokio::test]
async fn a_deep_untagged_enum_is_served_in_any_order_of_keys() {
    let nest =
        |leaf: &str| (0..60).fold(leaf.to_owned(), |of, _| format!(r#"{{"of":{of},"by":"x"}}"#));
    let (valid, invalid) = (nest(r#"{"value":7}"#), nest(r#"{"value":700}"#));
    assert_outcomes::<Formula>(&[
        (&valid, "value: 7"),
        (&nest("1.5"), "Constant(1.5)"),
        (&invalid, "expected at most 255"),
    ])
    .await;
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Drawing {
    /// How loud
    level: Option<Level>,
    title: Option<String>,
    shapes: Vec<Option<Shape>>,
    sizes: BTreeMap<String, (u8, u8)>,
}

#[tokio::test]
async fn hosts_are_shown_plain_schemas_that_accept_what_is_sent() {
    let draw = async |_: Shape| {
        let shapes = vec![
            None,
            Some(Shape::Unknown),
            Some(Shape::Line { ends: (1, "a".into()), width: None }),
        ];
        Structured(Drawing {
            level: None,
            title: None,
            shapes,
            sizes: [("a".into(), (1, 2))].into(),
        })
    };
    let server =
        Server::new("test", "1").tool("draw", "", draw).tool("keep", "", async |_: Drawing| ());
    let mut client = Client::connect(server, STATELESS, json!({})).await;
    let tools = client.result("tools/list", json!({})).await["tools"].take();
    for refused in [r#""type":["#, "oneOf", "const", "prefixItems", "format"] {
        assert!(!tools.to_string().contains(refused), "{refused} in {tools}");
    }
    let byte = json!({ "type": "integer", "minimum": 0, "maximum": 255 });
    assert_eq!(
        tools[0]["inputSchema"],
        json!({
            "type": "object",
            "description": "What to draw\nOne of:\n- kind = \"Circle\", radius: Round\n- kind = \"Line\", ends, width (optional)\n- kind = \"Unknown\"",
            "properties": {
                "kind": { "type": "string", "enum": ["Circle", "Line", "Unknown"] },
                "radius": { "type": "integer", "minimum": 0, "maximum": 5 },
                "ends": { "type": "array", "description": "In order: integer, string.", "items": { "anyOf": [byte, { "type": "string" }] }, "minItems": 2, "maxItems": 2 },
                "width": byte,
            },
            "required": ["kind"],
        })
    );
    assert_eq!(
        tools[1]["inputSchema"]["properties"]["level"],
        json!({
            "type": "string",
            "enum": ["Other", "Low", "High"],
            "description": "How loud\n\"Low\": Quiet\n\"High\": Loud",
        })
    );
    let sent = client.call("draw", json!({ "kind": "Unknown" })).await["structuredContent"].take();
    jsonschema::draft202012::new(&tools[0]["outputSchema"]).unwrap().validate(&sent).unwrap();
    assert_eq!(client.call("draw", json!({ "kind": "Circle" })).await["isError"], true);
}
