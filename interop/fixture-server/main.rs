//! Every feature of the protocol, on linewire's public API alone.
//!
//! The conformance suite calls items by fixed names, so most names here are its choice. The one optional
//! argument is how many items go on a page of a list.

mod asking;
mod changes;
mod library;
mod tools;

use linewire::mcp::{Content, Icon};
use linewire::{Result, Server};

const PNG: &[u8] = include_bytes!("pixel.png");

fn image() -> Content {
    Content::image(PNG, "image/png")
}

fn icon() -> Icon {
    Icon { src: "https://example.com/icon.png".into(), ..Icon::default() }
}

fn main() -> Result<()> {
    let mut server = Server::new("fixture-server", "1")
        .title("Fixture server")
        .description("Shows each feature of the protocol once")
        .instructions("Call anything: nothing outside this process changes.")
        .website_url("https://example.com")
        .icon(icon());
    if let Some(page_size) = std::env::args().nth(1) {
        server = server.page_size(page_size.parse()?);
    }
    for add_to in [tools::add_to, library::add_to, asking::add_to, changes::add_to] {
        server = add_to(server);
    }
    server.run_stdio()
}
