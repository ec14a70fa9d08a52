// The five tools on Node alone, written for speed: it validates nothing, and answers all the
// lines of one read with one write. It speaks the `initialize` era only.
import { mapValues, textResult, tools } from "./tools.js";

const fixedResults = {
  initialize: {
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "node-no-sdk", version: "1" },
  },
  ping: {},
  "tools/list": {
    tools: Object.entries(tools).map(([name, { description, fields }]) => ({
      name,
      description,
      inputSchema: { type: "object", properties: mapValues(fields, (type) => ({ type })) },
    })),
  },
};

let output = "";

function flush() {
  if (output) process.stdout.write(output);
  output = "";
}

function send(message) {
  output += JSON.stringify(message) + "\n";
}

function sendLater(message) {
  if (!output) setImmediate(flush);
  send(message);
}

function serve({ id, method, params }) {
  if (id === undefined) return;
  const tool = method === "tools/call" && tools[params.name];
  if (tool) {
    const text = tool.run(params.arguments);
    const reply = (text) => ({ jsonrpc: "2.0", id, result: textResult(text) });
    if (typeof text === "string") send(reply(text));
    else text.then((text) => sendLater(reply(text)));
  } else if (method in fixedResults) {
    send({ jsonrpc: "2.0", id, result: fixedResults[method] });
  } else {
    send({ jsonrpc: "2.0", id, error: { code: -32601, message: "unknown method or tool" } });
  }
}

let unfinished = "";
process.stdin.setEncoding("utf8").on("data", (chunk) => {
  const lines = chunk.split("\n");
  lines[0] = unfinished + lines[0];
  unfinished = lines.pop();
  for (const line of lines) serve(JSON.parse(line));
  flush();
});
