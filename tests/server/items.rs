//! Lists that change between their pages, and resources.

use std::collections::BTreeMap;

use linewire::mcp::{ResourceContents, Revision, Tool};
use linewire::{Client, Server};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{ERAS, assert_holds, connect, server};

fn paged() -> Server {
    let add = |server: Server, name| server.tool(name, "", async || ());
    ["f", "e", "d", "c", "b", "a"].into_iter().fold(server().page_size(2), add)
}

/// The names on one page, and the cursor of the next.
async fn page(client: &Client, cursor: &Value) -> (String, Value) {
    let page = client.request("tools/list", json!({ "cursor": cursor })).await.unwrap();
    let names = page["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
    (names.collect(), page["nextCursor"].clone())
}

#[tokio::test]
async fn a_change_between_pages_skips_no_item() {
    for (removed, rest) in [
        ("", ["dc", "ba", "z"].as_slice()),
        ("f", &["dc", "ba", "z"]),
        ("fe", &["dc", "ba", "z"]),
        ("d", &["cb", "az"]),
        ("fedcba", &["z"]),
    ] {
        let server = paged();
        let handle = server.handle();
        let client = connect(&server, Revision::LAST_HANDSHAKE).await;
        let (first, mut cursor) = page(&client, &Value::Null).await;
        assert_eq!(first, "fe");

        handle.add(Tool::new("b", "It keeps its place", async || ()));
        handle.add(Tool::new("z", "", async || ()));
        assert!(removed.chars().all(|name| handle.remove_tool(&name.to_string())));
        for expected in rest {
            let names;
            (names, cursor) = page(&client, &cursor).await;
            assert_eq!(names, *expected);
        }
        assert_eq!(cursor, Value::Null);
    }
}

#[tokio::test]
async fn a_cursor_that_the_list_never_had_is_refused() {
    let client = connect(&paged(), Revision::LATEST).await;
    for cursor in [json!("6"), json!(""), json!(2), json!(u64::MAX.to_string())] {
        let error = client.request("tools/list", json!({ "cursor": cursor })).await.unwrap_err();
        assert_eq!(error.code(), Some(-32602));
    }
}

#[tokio::test]
async fn an_empty_resource_is_not_a_missing_one() {
    let server = server()
        .resource("a://folder", "folder", async || Vec::<ResourceContents>::new())
        .resource("a://some", "some", async || Some(Vec::<ResourceContents>::new()))
        .resource("a://none", "none", async || Ok::<_, linewire::Error>(None::<String>));
    for (revision, not_found) in ERAS.into_iter().zip([-32002, -32602]) {
        let client = connect(&server, revision).await;
        assert!(client.read("a://folder").await.unwrap().is_empty());
        assert!(client.read("a://some").await.unwrap().is_empty());
        assert_eq!(client.read("a://none").await.unwrap_err().code(), Some(not_found));
    }
}

#[tokio::test]
async fn a_path_may_be_the_root_and_a_query_keeps_all_of_its_values() {
    #[derive(Deserialize, JsonSchema)]
    struct Query {
        path: String,
        q: Option<String>,
        #[serde(default)]
        tag: Vec<String>,
    }

    let show = async |Query { path, q, tag }| format!("{path:?} {q:?} {tag:?}");
    let server = server().resource("file:///{+path}{?q,tag*}", "file", show);
    let client = connect(&server, Revision::LATEST).await;
    for (uri, expected) in [
        ("file:///", r#""" None []"#),
        ("file:///a?tag=b&tag=c", r#""a" None ["b", "c"]"#),
        ("file:///a?q=b;c", r#""a" Some("b;c") []"#),
    ] {
        assert_holds(
            match client.read(uri).await {
                Ok(contents) => contents[0].as_text().unwrap().to_owned(),
                Err(error) => error.to_string(),
            },
            expected,
        );
    }
}

#[tokio::test]
async fn variables_take_the_shape_of_their_fields() {
    #[derive(Deserialize, JsonSchema)]
    struct Query {
        path: String,
        q: Option<String>,
        page: Option<u8>,
        #[serde(default)]
        id: Vec<u8>,
        rest: BTreeMap<String, String>,
    }

    let show = async |Query { path, q, page, id, rest }| {
        format!("{path:?} {q:?} {page:?} {id:?} {rest:?}")
    };
    let server = server().resource("file:///{+path}{?q,page,id*,rest*}", "file", show);
    let client = connect(&server.max_uri_bytes(100), Revision::LATEST).await;
    for (uri, expected) in [
        ("file:///?", r#""" None None [] {}"#),
        ("file:///", r#""" None None [] {}"#),
        ("file:///a/b?id=1&page=&id=2", r#""a/b" None None [1, 2] {}"#),
        ("file:///?q=1;2&page=3&id=4&x=5", r#""" Some("1;2") Some(3) [4] {"x": "5"}"#),
    ] {
        assert_eq!(client.read(uri).await.unwrap()[0].as_text(), Some(expected));
    }
    let too_long = format!("file:///{}", "x".repeat(100));
    assert_holds(client.read(&too_long).await.unwrap_err(), "max_uri_bytes");
}
