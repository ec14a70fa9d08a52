// Streamable HTTP in front of a stdio server, for the conformance suite, which speaks only HTTP.
//
// It uses no SDK, so that the suite tests the server. It changes nothing in a message but the
// request id, and itself answers only what HTTP alone can get wrong: hosts, headers and sessions.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { metaKey, startServer } from "./servers.js";

const LOCAL_HOST = /^(https?:\/\/)?(localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/;
const SUBSCRIPTION = metaKey("subscriptionId");

const isResponse = (message) => !("method" in message);
const versionOf = (request) => request.params?._meta?.[metaKey("protocolVersion")];

function sendJson(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

/** The status that 2026-07-28 gives an error, if it gives it one. */
function statusOf({ code }, request) {
  const hasEnvelope = versionOf(request) && request.params._meta[metaKey("clientCapabilities")];
  if (code === -32601) return 404;
  if (code === -32021 || code === -32022 || (code === -32602 && !hasEnvelope)) return 400;
}

/** One server process, and the HTTP responses that wait for its messages. */
class Child {
  /** By the id that the server saw: HTTP clients that share it may all use the same ids. */
  #exchanges = new Map();
  #lastId = 0;
  #modern;
  #server;

  constructor(command, { modern }) {
    this.#modern = modern;
    this.#server = startServer(command, (message) => this.#deliver(message));
  }

  post(message, response) {
    if (isResponse(message) || !("id" in message)) {
      this.#server.send(message);
      response.writeHead(202).end();
      return;
    }
    const id = ++this.#lastId;
    this.#exchanges.set(id, { request: message, response });
    this.#server.send({ ...message, id });
    response.on("close", () => {
      if (!this.#exchanges.delete(id)) return;
      this.#server.send({
        jsonrpc: "2.0",
        method: "notifications/cancelled",
        params: { requestId: id },
      });
    });
  }

  close() {
    this.#exchanges.clear();
    this.#server.close();
  }

  #exchangeFor(message) {
    const id = isResponse(message) ? message.id : message.params?._meta?.[SUBSCRIPTION];
    if (id !== undefined) return this.#exchanges.get(id);
    // Logs and the server's own requests do not name their cause; the suite runs one at a time.
    return [...this.#exchanges.values()].findLast(
      ({ request }) => request.method !== "subscriptions/listen",
    );
  }

  #deliver(message) {
    const exchange = this.#exchangeFor(message);
    if (!exchange) return;
    const { request, response } = exchange;
    const meta = (message.params ?? message.result)?._meta;
    if (meta?.[SUBSCRIPTION] !== undefined) meta[SUBSCRIPTION] = request.id;
    if (isResponse(message)) {
      this.#exchanges.delete(message.id);
      message.id = request.id;
    }
    if (!response.headersSent) {
      const status = this.#modern && message.error && statusOf(message.error, request);
      if (status) return sendJson(response, status, message);
      response.writeHead(200, { "content-type": "text/event-stream" });
    }
    response.write(`data: ${JSON.stringify(message)}\n\n`);
    if (isResponse(message)) response.end();
  }
}

/** Listens on a free loopback port. Each legacy session gets a process; modern requests share one. */
export async function startBridge(command) {
  const sessions = new Map();
  const shared = new Child(command, { modern: true });

  async function serve(request, response) {
    const { host, origin = host, "mcp-session-id": sessionId } = request.headers;
    const session = sessions.get(sessionId);
    if (!LOCAL_HOST.test(host) || !LOCAL_HOST.test(origin)) return response.writeHead(403).end();
    if (sessionId && !session) return response.writeHead(404).end();
    if (session && request.method === "DELETE") {
      session.close();
      sessions.delete(sessionId);
      return response.end();
    }
    if (request.method !== "POST") return response.writeHead(405).end();

    const message = await json(request);
    const version = versionOf(message);
    if (session) {
      session.post(message, response);
    } else if (message.method === "initialize" && !version) {
      const id = randomUUID();
      sessions.set(id, new Child(command, { modern: false }));
      sessions.get(id).post(message, response.setHeader("mcp-session-id", id));
    } else if (version && version !== request.headers["mcp-protocol-version"]) {
      const error = { code: -32020, message: "the header and the body name different versions" };
      sendJson(response, 400, { jsonrpc: "2.0", id: message.id, error });
    } else {
      shared.post(message, response);
    }
  }

  const http = createServer((request, response) =>
    serve(request, response).catch((error) => response.writeHead(400).end(String(error))),
  );
  await once(http.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${http.address().port}/mcp`,
    close() {
      for (const child of [shared, ...sessions.values()]) child.close();
      http.close().closeAllConnections();
    },
  };
}
