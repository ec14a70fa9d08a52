//! Realistic MCP traffic that is the same on every run.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::{Input, text};
use crate::suite::{KIB, MIB, scaled};

pub const MIX: &str = "mix";

/// How much traffic an input holds at least: too much for a branch predictor to learn by heart.
const INPUT_SIZE: usize = 512 * KIB;

const KOREAN_WORDS: &[&str] = &[
    "서버가",
    "요청을",
    "받으면",
    "결과를",
    "돌려줍니다.",
    "파일의",
    "내용을",
    "읽고",
    "문서에서",
    "검색한",
    "사용자는",
    "설정을",
    "변경할",
    "수",
    "있습니다.",
    "오류가",
    "발생하면",
    "다시",
    "시도하세요.\n",
    "3개의",
    "API",
    "응답은",
];

pub fn all() -> Vec<Input> {
    vec![
        input("call-2025", |rng, id| small_call(rng, id, false)),
        input("call-2026", |rng, id| small_call(rng, id, true)),
        input("code-4KiB", |rng, id| text_result(id, text::code(rng, 4 * KIB))),
        input("korean-4KiB", |rng, id| text_result(id, korean(rng, 4 * KIB))),
        input("tools-list", |rng, id| tool_list(rng, id, 500)),
        input("image-256KiB", |rng, id| image_result(rng, id, 256 * KIB)),
        input("code-1MiB", |rng, id| text_result(id, text::code(rng, scaled(MIB)))),
        input("image-16MiB", |rng, id| image_result(rng, id, 16 * MIB)),
        Input { name: MIX, messages: mix(&mut Rng::with_seed(1)) },
    ]
}

/// What small calls are answered with.
pub fn small_results() -> Input {
    input("result-small", |rng, id| text_result(id, rng.u32(..).to_string()))
}

fn input(name: &'static str, message: impl Fn(&mut Rng, usize) -> String) -> Input {
    let mut rng = Rng::with_seed(1);
    let (mut messages, mut size) = (Vec::new(), 0);
    while size < scaled(INPUT_SIZE) {
        let message = message(&mut rng, messages.len());
        size += message.len();
        messages.push(message);
    }
    Input { name, messages }
}

/// Both directions of a coding session: most messages are small, most bytes are not.
fn mix(rng: &mut Rng) -> Vec<String> {
    let mut messages = vec![tool_list(rng, 0, 40), image_result(rng, 1, 128 * KIB)];
    for id in 2..400 {
        let size = scaled(256 << rng.u8(..7));
        messages.push(match rng.u8(..20) {
            0..5 => small_call(rng, id, false),
            5..9 => small_call(rng, id, true),
            9..11 => progress(rng, id),
            11..16 => text_result(id, text::prose(rng, size / 64)),
            16..19 => text_result(id, text::code(rng, size)),
            _ => text_result(id, korean(rng, size)),
        });
    }
    rng.shuffle(&mut messages);
    messages
}

/// A `tools/call` request, with its members in the order that the SDKs write them.
pub fn call(id: usize, tool: &str, arguments: &Value, is_modern: bool) -> String {
    const ENVELOPE: &str = concat!(
        r#","_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","#,
        r#""io.modelcontextprotocol/clientCapabilities":{},"#,
        r#""io.modelcontextprotocol/clientInfo":{"name":"editor","version":"1.4.2"}}"#,
    );
    let meta = if is_modern { ENVELOPE } else { "" };
    let params = format!(r#"{{"name":"{tool}","arguments":{arguments}{meta}}}"#);
    format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"tools/call","params":{params}}}"#)
}

fn small_call(rng: &mut Rng, id: usize, is_modern: bool) -> String {
    let (tool, arguments) = match rng.u8(..3) {
        0 => ("add", json!({"a": rng.u16(..), "b": f64::from(rng.u16(..)) / 4.0})),
        1 => ("read", json!({"path": format!("src/{}.rs", text::word(rng))})),
        _ => ("search", json!({"query": text::prose(rng, 8), "limit": rng.u8(1..50)})),
    };
    call(id, tool, &arguments, is_modern)
}

fn progress(rng: &mut Rng, token: usize) -> String {
    let params = json!({"progressToken": token, "progress": rng.u8(..100), "total": 100});
    format!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{params}}}"#)
}

fn result(id: usize, result: &Value) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#)
}

fn text_result(id: usize, text: String) -> String {
    result(id, &json!({"content": [{"type": "text", "text": text}]}))
}

fn image_result(rng: &mut Rng, id: usize, size: usize) -> String {
    let data = image(rng, scaled(size));
    result(id, &json!({"content": [{"type": "image", "mimeType": "image/png", "data": data}]}))
}

fn tool_list(rng: &mut Rng, id: usize, count: usize) -> String {
    let tools: Vec<Value> = (0..scaled(count)).map(|number| tool(rng, number)).collect();
    result(id, &json!({"tools": tools}))
}

fn tool(rng: &mut Rng, number: usize) -> Value {
    let mut properties = Map::new();
    for _ in 0..rng.u8(1..7) {
        let description = text::prose(rng, 40);
        let schema = match rng.u8(..4) {
            0 => json!({"type": "integer", "minimum": 1, "description": description}),
            1 => json!({"type": "array", "items": {"type": "string"}, "description": description}),
            2 => json!({"enum": [text::word(rng), "all"], "description": description}),
            _ => json!({"type": "string", "description": description}),
        };
        properties.insert(text::word(rng).to_owned(), schema);
    }
    let required: Vec<&String> = properties.keys().take(2).collect();
    json!({
        "name": format!("{}_{}_{number}", text::word(rng), text::word(rng)),
        "description": text::prose(rng, 160),
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "annotations": {"readOnlyHint": rng.bool()},
    })
}

/// Three-byte characters with few escapes.
fn korean(rng: &mut Rng, size: usize) -> String {
    text::fill(size, || format!("{} ", KOREAN_WORDS[rng.usize(..KOREAN_WORDS.len())]))
}

/// A compressed image, which is as good as random, in base64.
fn image(rng: &mut Rng, size: usize) -> String {
    let mut bytes = vec![0; size / 4 * 3];
    rng.fill(&mut bytes);
    STANDARD.encode(bytes)
}
