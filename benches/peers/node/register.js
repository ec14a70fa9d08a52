// Both versions of the TypeScript SDK register tools in the same way.
import { z } from "zod";
import { mapValues, textResult, tools } from "./tools.js";

export function withTools(server) {
  for (const [name, { description, fields, run }] of Object.entries(tools)) {
    const inputSchema = z.object(mapValues(fields, (type) => z[type]()));
    server.registerTool(name, { description, inputSchema }, async (args) =>
      textResult(await run(args)),
    );
  }
  return server;
}
