// The five tools on the TypeScript SDK 1.x, which speaks the `initialize` era only.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { withTools } from "./register.js";

const server = withTools(new McpServer({ name: "typescript-sdk-1", version: "1" }));
await server.connect(new StdioServerTransport());
