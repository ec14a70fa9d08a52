// The five tools on the TypeScript SDK 2.x, in both eras.
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { withTools } from "./register.js";

serveStdio(() => withTools(new McpServer({ name: "typescript-sdk-2", version: "1" })));
