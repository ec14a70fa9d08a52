// Both versions of the official TypeScript client, each in every era that it has.
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Client as Client2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Transport2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import * as types1 from "@modelcontextprotocol/sdk/types.js";
import { answers } from "../support/answers.js";
import { fixtureServer, metaKey, readmeServer, referenceServer } from "../support/servers.js";

const identity = { name: "interop", version: "1" };
const capabilities = { elicitation: {}, sampling: {}, roots: {} };
const WATCHED = "test://watched-resource";

const version1 = {
  Transport: Transport1,
  newClient: () => new Client1(identity, { capabilities }),
  handlerKey: (method) =>
    types1.ServerRequestSchema.options.find(({ shape }) => shape.method.value === method),
  callTool: (client, params, options) => client.callTool(params, undefined, options),
};

const version2 = (mode) => ({
  Transport: Transport2,
  newClient: () => new Client2(identity, { capabilities, versionNegotiation: { mode } }),
  handlerKey: (method) => method,
  callTool: (client, params, options) => client.callTool(params, options),
});

const textOf = ({ content }) => content[0].text;

for (const [title, sdk, modern] of [
  ["@modelcontextprotocol/sdk 1.x", version1, false],
  ["@modelcontextprotocol/client 2.x, initialize era", version2("legacy"), false],
  ["@modelcontextprotocol/client 2.x, 2026-07-28", version2("auto"), true],
]) {
  /** Connects for the length of one test, which fails if the client meets a message it dislikes. */
  async function connect(t, command = fixtureServer, args = []) {
    const client = sdk.newClient();
    const notifications = new EventEmitter();
    const complaints = [];
    for (const [method, answer] of Object.entries(answers)) {
      client.setRequestHandler(sdk.handlerKey(method), ({ params }) => answer(params));
    }
    client.fallbackNotificationHandler = async ({ method, params }) =>
      notifications.emit(method, params);
    client.onerror = (error) => complaints.push(error.message);
    // Where its validator reports a schema keyword or format that it does not know.
    t.mock.method(console, "warn", (warning) => complaints.push(warning));
    await client.connect(new sdk.Transport({ command, args }));
    t.after(async () => {
      await client.close();
      assert.deepEqual(complaints, []);
    });
    assert.equal(client.getProtocolEra?.() === "modern", modern);
    const call = (name, args = {}, options) =>
      sdk.callTool(client, { name, arguments: args }, options);
    return { client, call, notifications };
  }

  describe(title, () => {
    test("the reference server's five tools", async (t) => {
      const { client, call } = await connect(t, referenceServer);
      const names = (await client.listTools()).tools.map(({ name }) => name);
      assert.deepEqual(names.sort(), ["add", "blob", "echo", "sleep", "spin"]);
      const text = 'a "quote", a\ttab, a\nnewline, \\, \u2028, 世界 and 🦀'.repeat(20_000);
      const [sum, echo, slept, spun, blob] = await Promise.all([
        call("add", { a: 2, b: 0.5 }),
        call("echo", { text }),
        call("sleep", { ms: 5 }),
        call("spin", { ms: 5 }),
        call("blob", { bytes: 100_000 }),
      ]);
      assert.deepEqual([sum, slept, spun].map(textOf), ["2.5", "done", "done"]);
      assert.ok(textOf(echo) === text);
      assert.equal(textOf(blob).length, 100_000);
    });

    test("the README's example", async (t) => {
      const { client, call } = await connect(t, readmeServer);
      const [add] = (await client.listTools()).tools;
      assert.deepEqual([add.name, add.inputSchema.required], ["add", ["a", "b"]]);
      assert.equal(textOf(await call("add", { a: 2, b: 3 })), "5");
    });

    test("every kind of content", async (t) => {
      const { call } = await connect(t);
      const kinds = async (name) => (await call(name)).content.map(({ type }) => type);
      assert.deepEqual(await kinds("test_multiple_content_types"), ["text", "image", "resource"]);
      assert.deepEqual(await kinds("test_audio_content"), ["audio"]);
      assert.deepEqual(await kinds("test_resource_link"), ["resource_link"]);
    });

    test("structured output, which the client holds to the listed schema", async (t) => {
      const { client, call } = await connect(t);
      const tool = (await client.listTools()).tools.find(({ name }) => name === "divide");
      assert.deepEqual(tool.outputSchema.required, ["quotient", "remainder"]);
      assert.equal(tool.annotations.readOnlyHint, true);
      const result = await call("divide", { dividend: 7, divisor: 2 });
      assert.deepEqual(result.structuredContent, { quotient: 3, remainder: 1 });
      assert.deepEqual(JSON.parse(textOf(result)), result.structuredContent);
    });

    test("arguments are held to a hand-written schema", async (t) => {
      const { call } = await connect(t);
      const ships = async (parcel) => !(await call("json_schema_2020_12_tool", parcel)).isError;
      assert.ok(await ships({ locker: 7 }));
      assert.ok(await ships({ to: "Oslo", abroad: true, contents: "books" }));
      for (const parcel of [{}, { to: "" }, { to: "Oslo", abroad: true }, { locker: 7, tip: 1 }]) {
        assert.equal(await ships(parcel), false, JSON.stringify(parcel));
      }
    });

    test("errors", async (t) => {
      const { client, call } = await connect(t);
      assert.equal((await call("test_error_handling")).isError, true);
      const outOfBounds = await call("divide", { dividend: 7, divisor: 0 });
      assert.equal(outOfBounds.isError, true);
      assert.match(textOf(outOfBounds), /divisor/);
      await assert.rejects(call("missing"), { code: -32602 });
      await assert.rejects(client.readResource({ uri: "test://missing" }), (error) => {
        assert.equal(error.data.uri, "test://missing");
        return true;
      });
    });

    test("pages add up to the whole list", async (t) => {
      const whole = (await (await connect(t)).client.listTools()).tools;
      const { client } = await connect(t, fixtureServer, ["4"]);
      // Version 2 follows the cursors itself.
      let { tools, nextCursor } = await client.listTools();
      assert.equal(tools.length, sdk === version1 ? 4 : whole.length);
      while (nextCursor !== undefined) {
        const page = await client.listTools({ cursor: nextCursor });
        tools = tools.concat(page.tools);
        nextCursor = page.nextCursor;
      }
      assert.deepEqual(tools, whole);
    });

    test("resources and templates", async (t) => {
      const { client } = await connect(t);
      const read = async (uri) => (await client.readResource({ uri })).contents[0];
      const { resources } = await client.listResources();
      assert.ok(resources.some(({ uri }) => uri === "test://static-text"));
      const [template] = (await client.listResourceTemplates()).resourceTemplates;
      assert.equal(template.uriTemplate, "test://template/{id}/data");
      assert.equal((await read("test://template/42/data")).text, "record 42");
      assert.equal(atob((await read("test://static-binary")).blob).slice(1, 4), "PNG");
    });

    test("prompts and completion", async (t) => {
      const { client } = await connect(t);
      const name = "test_prompt_with_arguments";
      const listed = (await client.listPrompts()).prompts.find((prompt) => prompt.name === name);
      assert.deepEqual(
        listed.arguments.map(({ required }) => required),
        [true, true],
      );
      const { messages } = await client.getPrompt({ name, arguments: { arg1: "a", arg2: "b" } });
      assert.equal(messages[0].content.text, "Compare a with b.");
      const { completion } = await client.complete({
        ref: { type: "ref/prompt", name },
        argument: { name: "arg1", value: "pe" },
      });
      assert.deepEqual(completion.values, ["peach", "pear"]);
    });

    test("logs at the chosen level", async (t) => {
      const { client, notifications } = await connect(t);
      const levels = [];
      notifications.on("notifications/message", ({ level }) => levels.push(level));
      for (const level of ["error", "info"]) {
        if (!modern) await client.setLoggingLevel(level);
        const _meta = modern ? { [metaKey("logLevel")]: level } : {};
        await sdk.callTool(client, { name: "test_tool_with_logging", _meta });
      }
      assert.deepEqual(levels, ["info", "info", "info"]);
    });

    // The call stays open, because these clients drop progress that comes in one read with a result.
    test("progress, and cancellation that stops the handler", async (t) => {
      const { call } = await connect(t);
      const stop = new AbortController();
      const reports = [];
      function onprogress({ progress, total }) {
        reports.push(`${progress}/${total}`);
        if (progress === total) stop.abort();
      }
      await assert.rejects(call("wait_forever", {}, { signal: stop.signal, onprogress }));
      assert.deepEqual(reports, ["0/100", "50/100", "100/100"]);
      while (textOf(await call("count_stopped_waits")) !== "1") await sleep(10);
    });

    test("the server asks the client", async (t) => {
      const { client, call } = await connect(t);
      const atOnce = await call("test_input_required_result_multiple_inputs");
      assert.equal(textOf(atOnce), "Hello, Ada, in file:///project");
      const inTurn = await call("test_input_required_result_multi_round");
      assert.equal(textOf(inTurn), "Ada likes green");
      const { messages } = await client.getPrompt({ name: "test_input_required_result_prompt" });
      assert.equal(messages[0].content.text, "Bear in mind: deadlines");
    });

    test("subscriptions", async (t) => {
      const { client, call, notifications } = await connect(t);
      const subscription = modern
        ? await client.listen({ toolsListChanged: true, resourceSubscriptions: [WATCHED] })
        : await client.subscribeResource({ uri: WATCHED });

      const updated = once(notifications, "notifications/resources/updated");
      await call("test_trigger_resource_update");
      assert.equal((await updated)[0].uri, WATCHED);

      const before = (await client.listTools()).tools.length;
      const changed = once(notifications, "notifications/tools/list_changed");
      await call("test_trigger_tool_change");
      await changed;
      assert.equal((await client.listTools()).tools.length, before + 1);

      await (modern ? subscription.close() : client.unsubscribeResource({ uri: WATCHED }));
    });
  });
}
