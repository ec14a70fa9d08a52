//! In a program of its own, because counting replaces the allocator.

use linewire::frame::{Frame, Framer};
use linewire::jsonrpc::{Message, Parser, encode};

const TRAFFIC: &str = concat!(
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","arguments":{"a":2,"b":0.5}}}"#,
    "\n",
    r#"{"jsonrpc":"2.0","id":"a\tb","method":"tools\/call","params":{"text":"fn \"한\"\n\ud83e\udd80"}}"#,
    "\r\n",
    r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}"#,
    "\n",
    r#"{"jsonrpc":"2.0","id":2,"result":{"roots":[]}}"#,
    "\n",
);

#[test]
fn framing_parsing_and_encoding_allocate_nothing_once_warm() {
    let (mut framer, mut parser, mut out) = (Framer::new(1024), Parser::new(128), Vec::new());
    let mut serve = || {
        let mut messages = 0;
        out.clear();
        for chunk in TRAFFIC.as_bytes().chunks(37) {
            framer.extend(chunk);
            while let Some(Frame::Line(line)) = framer.next_frame() {
                parser.parse(line, |message| {
                    messages += 1;
                    if let Message::Request { id, method, .. } = message.unwrap() {
                        encode::result(&mut out, &id, method);
                    }
                });
            }
        }
        assert_eq!(messages, 4);
    };
    assert!(allocation_counter::measure(&mut serve).count_total > 0);
    assert_eq!(allocation_counter::measure(|| (0..100).for_each(|_| serve())).count_total, 0);
}
