//! Changes while the server runs.

use linewire::Server;
use linewire::mcp::{Handle, Prompt, Resource, Tool};

const WATCHED: &str = "test://watched-resource";
const EXTRA: &str = "extra";

pub fn add_to(server: Server) -> Server {
    let handle = server.handle();
    let trigger = |name: &str, description: &str, change: fn(&Handle)| {
        let handle = handle.clone();
        Tool::new(name, description, async move || change(&handle))
    };
    let watched = Resource::new(WATCHED, "watched", async || "Watch this space.");
    server
        .with(watched.description("A resource to subscribe to"))
        .with(trigger("test_trigger_tool_change", "Add a tool, or remove it", toggle_tool))
        .with(trigger("test_trigger_prompt_change", "Add a prompt, or remove it", toggle_prompt))
        .with(trigger("test_trigger_resource_update", "Update the watched resource", update))
}

fn toggle_tool(handle: &Handle) {
    if !handle.remove_tool(EXTRA) {
        handle.add(Tool::new(EXTRA, "Come and go", async || "Here."));
    }
}

fn toggle_prompt(handle: &Handle) {
    if !handle.remove_prompt(EXTRA) {
        handle.add(Prompt::new(EXTRA, "Come and go", async || "Here."));
    }
}

fn update(handle: &Handle) {
    handle.resource_updated(WATCHED);
}
