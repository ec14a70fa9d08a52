"""The five tools on fastmcp, with uvloop and no structured copy of each result."""

import uvloop
from fastmcp import FastMCP
from tools import TOOLS

server = FastMCP("fastmcp")
for tool in TOOLS:
    server.tool(tool, output_schema=None)

# The banner would also look for a newer release over the network.
uvloop.run(server.run_stdio_async(show_banner=False, log_level="WARNING"))
