"""The five tools on the official Python SDK, with uvloop and no structured copy of each result."""

import uvloop
from mcp.server.mcpserver import MCPServer
from tools import TOOLS

server = MCPServer("python-sdk", log_level="WARNING")
for tool in TOOLS:
    server.add_tool(tool, structured_output=False)

uvloop.run(server.run_stdio_async())
