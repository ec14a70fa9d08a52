//! Asking the client. No handler here knows which era it serves.

use linewire::mcp::{Elicited, Question, Sampling};
use linewire::{Context, Result, Server};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub fn add_to(server: Server) -> Server {
    let scenario = |name| format!("test_input_required_result_{name}");
    server
        .tool("test_sampling", "Pass a prompt to the model", relay_prompt)
        .tool("test_elicitation", "Ask for an account", ask_account)
        .tool("test_elicitation_sep1034_defaults", "Show a form with defaults", ask_with_defaults)
        .tool("test_elicitation_sep1330_enums", "Show each kind of choice", ask_with_choices)
        .tool("test_missing_capability", "Ask the model", ask_capital)
        .tool("test_streaming_elicitation", "Ask for a name", ask_name)
        .tool(scenario("elicitation"), "Ask for a name", ask_name)
        .tool(scenario("sampling"), "Ask the model", ask_capital)
        .tool(scenario("list_roots"), "Ask for the roots", ask_roots)
        .tool(scenario("request_state"), "Ask to confirm", confirm)
        .tool(scenario("tampered_state"), "Ask to confirm", confirm)
        .tool(scenario("multiple_inputs"), "Ask three things at once", ask_at_once)
        .tool(scenario("multi_round"), "Ask two things in turn", ask_in_turn)
        .tool(scenario("capabilities"), "Ask whoever can answer", ask_whoever_can)
        .prompt(scenario("prompt"), "Ask for context first", ask_context)
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

async fn fill_in<T: DeserializeOwned + JsonSchema>(
    context: &Context,
    key: &str,
    message: &str,
) -> Result<T> {
    match context.elicit(key, message).await? {
        Elicited::Accepted(form) => Ok(form),
        Elicited::Declined | Elicited::Cancelled => Err("the user gave no answer".into()),
    }
}

async fn sample(context: &Context, key: &str, prompt: &str) -> Result<String> {
    Ok(context.sample(key, Sampling::new(prompt, 100)).await?.text())
}

async fn ask_name(context: Context) -> Result<String> {
    let Name { name } = fill_in(&context, "user_name", "What is your name?").await?;
    Ok(name)
}

async fn ask_capital(context: Context) -> Result<String> {
    sample(&context, "capital_question", "What is the capital of France?").await
}

async fn ask_roots(context: Context) -> Result<String> {
    let roots = context.roots("client_roots").await?;
    let uris: Vec<_> = roots.into_iter().map(|root| root.uri).collect();
    Ok(uris.join(" and "))
}

async fn ask_at_once(context: Context) -> Result<String> {
    let (name, greeting, roots) = tokio::try_join!(
        ask_name(context.clone()),
        sample(&context, "greeting", "Greet somebody in one word."),
        ask_roots(context.clone()),
    )?;
    Ok(format!("{greeting}, {name}, in {roots}"))
}

async fn ask_in_turn(context: Context) -> Result<String> {
    #[derive(Deserialize, JsonSchema)]
    struct Color {
        color: String,
    }

    let Name { name } = fill_in(&context, "step1", "What is your name?").await?;
    let Color { color } = fill_in(&context, "step2", &format!("Pick a color, {name}.")).await?;
    Ok(format!("{name} likes {color}"))
}

async fn ask_whoever_can(context: Context) -> Result<String> {
    if context.can_ask(Question::Form) {
        ask_name(context).await
    } else {
        ask_capital(context).await
    }
}

async fn confirm(context: Context) -> Result<&'static str> {
    #[derive(Deserialize, JsonSchema)]
    struct Confirmation {
        ok: bool,
    }

    let Confirmation { ok } = fill_in(&context, "confirm", "Go on?").await?;
    Ok(if ok { "state-ok" } else { "stopped" })
}

async fn ask_context(context: Context) -> Result<String> {
    #[derive(Deserialize, JsonSchema)]
    struct Background {
        context: String,
    }

    let background: Background = fill_in(&context, "user_context", "What matters here?").await?;
    Ok(format!("Bear in mind: {}", background.context))
}

#[derive(Deserialize, JsonSchema)]
struct Relayed {
    prompt: String,
}

async fn relay_prompt(Relayed { prompt }: Relayed, context: Context) -> Result<String> {
    sample(&context, "reply", &prompt).await
}

#[derive(Deserialize, JsonSchema)]
struct Invitation {
    message: String,
}

async fn ask_account(Invitation { message }: Invitation, context: Context) -> Result<String> {
    #[derive(Deserialize, JsonSchema)]
    struct Account {
        username: String,
        email: String,
    }

    let Account { username, email } = fill_in(&context, "account", &message).await?;
    Ok(format!("{username} <{email}>"))
}

async fn show_form(context: &Context, fields: Value) -> Result<String> {
    let schema = json!({"type": "object", "properties": fields});
    let answer: Elicited<Value> =
        context.elicit_with_schema("form", "Fill this in.", schema).await?;
    Ok(format!("{answer:?}"))
}

async fn ask_with_defaults(context: Context) -> Result<String> {
    let fields = json!({
        "name": {"type": "string", "default": "John Doe"},
        "age": {"type": "integer", "default": 30},
        "score": {"type": "number", "default": 95.5},
        "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
        "verified": {"type": "boolean", "default": true},
    });
    show_form(&context, fields).await
}

async fn ask_with_choices(context: Context) -> Result<String> {
    let untitled = json!({"type": "string", "enum": ["option1", "option2", "option3"]});
    let titled = ["value1", "value2", "value3"]
        .map(|value| json!({"const": value, "title": value.to_uppercase()}));
    let fields = json!({
        "untitledSingle": untitled,
        "titledSingle": {"type": "string", "oneOf": titled},
        "legacyEnum": {"type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"]},
        "untitledMulti": {"type": "array", "items": untitled},
        "titledMulti": {"type": "array", "items": {"anyOf": titled}},
    });
    show_form(&context, fields).await
}
