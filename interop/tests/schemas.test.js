// Everything that the server writes, in each revision, against that revision's schema.
import assert from "node:assert/strict";
import { test } from "node:test";
import { answers } from "../support/answers.js";
import { loadSchema, schemasMissing } from "../support/schemas.js";
import { MODERN, fixtureServer, metaKey, startServer } from "../support/servers.js";

const REVISIONS = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", MODERN];
const WATCHED = "test://watched-resource";
const clientInfo = { name: "interop", version: "1" };

const RESULT_TYPES = {
  initialize: "InitializeResult",
  ping: "EmptyResult",
  "server/discover": "DiscoverResult",
  "logging/setLevel": "EmptyResult",
  "tools/list": "ListToolsResult",
  "tools/call": "CallToolResult",
  "resources/list": "ListResourcesResult",
  "resources/templates/list": "ListResourceTemplatesResult",
  "resources/read": "ReadResourceResult",
  "resources/subscribe": "EmptyResult",
  "prompts/list": "ListPromptsResult",
  "prompts/get": "GetPromptResult",
  "completion/complete": "CompleteResult",
};

const ARGUMENTS = {
  json_schema_2020_12_tool: { locker: 7 },
  divide: { dividend: 7, divisor: 2 },
  test_sampling: { prompt: "Say hello" },
  test_elicitation: { message: "Who are you?" },
  test_prompt_with_arguments: { arg1: "a", arg2: "b" },
  test_prompt_with_embedded_resource: { resourceUri: "test://static-text" },
};

/** A tool that never answers, and two whose hand-written forms need 2025-11-25. */
const leftOut = (revision) => [
  "wait_forever",
  ...(revision < "2025-11-25"
    ? ["test_elicitation_sep1034_defaults", "test_elicitation_sep1330_enums"]
    : []),
];

/** A client with no SDK, which keeps every message that it receives. */
class RawClient {
  received = [];
  /** The method of each request sent, by id. */
  methods = [];
  #waiting = new Map();

  constructor(revision) {
    this.revision = revision;
    const elicitation = revision >= "2025-06-18" ? { elicitation: {} } : {};
    this.capabilities = { sampling: {}, roots: {}, ...elicitation };
    this.server = startServer(fixtureServer, (message) => this.#receive(message));
  }

  #receive(message) {
    this.received.push(message);
    const { id, method, params } = message;
    if (!method) this.#waiting.get(id)?.(message);
    else if (method in answers)
      this.server.send({ jsonrpc: "2.0", id, result: answers[method](params) });
  }

  /** Resolves to the final reply, after answering any questions in it. */
  async request(method, params = {}) {
    const id = this.methods.push(method) - 1;
    const _meta = { progressToken: `call ${id}` };
    if (this.revision === MODERN) {
      _meta[metaKey("protocolVersion")] = MODERN;
      _meta[metaKey("clientCapabilities")] = this.capabilities;
      _meta[metaKey("logLevel")] = "debug";
    }
    this.server.send({ jsonrpc: "2.0", id, method, params: { _meta, ...params } });
    const reply = await new Promise((resolve) => this.#waiting.set(id, resolve));
    if (reply.result?.resultType !== "input_required") return reply;

    const { inputRequests, requestState } = reply.result;
    const inputResponses = {};
    for (const [key, question] of Object.entries(inputRequests)) {
      inputResponses[key] = answers[question.method](question.params);
    }
    return this.request(method, { ...params, inputResponses, requestState });
  }

  /** The reply to a batch is an array, which has no id. */
  batch(messages) {
    this.server.send(messages);
    return new Promise((resolve) => this.#waiting.set(undefined, resolve));
  }

  async resultOf(method, params) {
    const { result, error } = await this.request(method, params);
    assert.equal(error, undefined, `${method} ${JSON.stringify(params)}: ${error?.message}`);
    return result;
  }
}

async function open(client) {
  const { revision, capabilities } = client;
  if (revision === MODERN) {
    await client.resultOf("server/discover");
    const changes = { toolsListChanged: true, promptsListChanged: true };
    const notifications = { ...changes, resourceSubscriptions: [WATCHED] };
    client.request("subscriptions/listen", { notifications });
    return;
  }
  const hello = { protocolVersion: revision, capabilities, clientInfo };
  assert.equal((await client.resultOf("initialize", hello)).protocolVersion, revision);
  client.server.send({ jsonrpc: "2.0", method: "notifications/initialized" });
  await client.resultOf("ping");
  await client.resultOf("logging/setLevel", { level: "debug" });
  await client.resultOf("resources/subscribe", { uri: WATCHED });
}

/** Uses everything that the server lists. A handler may fail, for want of a client capability. */
async function useEverything(client) {
  for (const { name } of (await client.resultOf("tools/list")).tools) {
    if (leftOut(client.revision).includes(name)) continue;
    await client.request("tools/call", { name, arguments: ARGUMENTS[name] });
  }
  for (const { name } of (await client.resultOf("prompts/list")).prompts) {
    await client.request("prompts/get", { name, arguments: ARGUMENTS[name] });
  }
  for (const { uri } of (await client.resultOf("resources/list")).resources) {
    await client.resultOf("resources/read", { uri });
  }
  await client.resultOf("resources/templates/list");
  await client.resultOf("resources/read", { uri: "test://template/1/data" });
  await client.resultOf("completion/complete", {
    ref: { type: "ref/prompt", name: "test_prompt_with_arguments" },
    argument: { name: "arg1", value: "p" },
  });
}

async function provokeErrors(client) {
  const codeOf = async (method, params) => (await client.request(method, params)).error?.code;
  assert.equal(await codeOf("no/such/method"), -32601);
  assert.equal(await codeOf("tools/call", { name: "missing" }), -32602);
  assert.equal(await codeOf("tools/list", { cursor: "made up" }), -32602);
  const notFound = await codeOf("resources/read", { uri: "test://missing" });
  assert.equal(notFound, client.revision === MODERN ? -32602 : -32002);
  const badArguments = await codeOf("tools/call", { name: "divide", arguments: {} });
  assert.equal(badArguments, client.revision < "2025-11-25" ? -32602 : undefined);
}

for (const revision of REVISIONS) {
  test(`messages in ${revision} match its schema`, { skip: schemasMissing }, async (t) => {
    const client = new RawClient(revision);
    t.after(client.server.close);
    await open(client);
    await useEverything(client);
    await provokeErrors(client);

    const expect = loadSchema(revision, { closed: false });
    const expectExactly = loadSchema(revision, { closed: true });
    for (const message of client.received) {
      expect("JSONRPCMessage", message);
      const { id, method, params, result } = message;
      if (result) {
        const asks = result.resultType === "input_required";
        expectExactly(asks ? "InputRequiredResult" : RESULT_TYPES[client.methods[id]], result);
      } else if (method) {
        // The envelope became part of these types in 2025-11-25.
        const value = revision < "2025-11-25" ? { method, params } : message;
        expectExactly(id === undefined ? "ServerNotification" : "ServerRequest", value);
      }
    }

    const seen = new Set(client.received.map(({ method }) => method));
    for (const kind of ["progress", "message", "resources/updated", "tools/list_changed"]) {
      assert.ok(seen.has(`notifications/${kind}`), `the server sent no notifications/${kind}`);
    }
    assert.equal(seen.has("sampling/createMessage"), revision !== MODERN);
    t.diagnostic(`${client.received.length} messages`);
  });
}

test("a batch in 2025-03-26 gets one valid array", { skip: schemasMissing }, async (t) => {
  const client = new RawClient("2025-03-26");
  t.after(client.server.close);
  await open(client);
  const replies = await client.batch([
    { jsonrpc: "2.0", id: "a", method: "tools/call", params: { name: "test_tool_with_progress" } },
    { jsonrpc: "2.0", method: "notifications/roots/list_changed" },
    { jsonrpc: "2.0", id: "b", method: "no/such/method" },
  ]);
  loadSchema("2025-03-26", { closed: false })("JSONRPCBatchResponse", replies);
  assert.deepEqual(replies.map(({ id }) => id).sort(), ["a", "b"]);
});

test("a closed schema notices a later revision's field", { skip: schemasMissing }, () => {
  const expectExactly = loadSchema("2024-11-05", { closed: true });
  const tool = { name: "add", inputSchema: { type: "object" } };
  expectExactly("ListToolsResult", { tools: [tool] });
  assert.throws(() => expectExactly("ListToolsResult", { tools: [tool], ttlMs: 0 }));
  assert.throws(() => expectExactly("ListToolsResult", { tools: [{ ...tool, title: "Add" }] }));
});
