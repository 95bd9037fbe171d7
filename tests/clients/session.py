"""Usage: python session.py auto|legacy BINARY, or with URL TOKEN in place of BINARY"""

import asyncio
import json
import os
import re
import sys

from mcp import Client, StdioServerParameters, stdio_client
from mcp.client.streamable_http import create_mcp_http_client, streamable_http_client
from mcp.types import Implementation


async def main(mode, server, token=None):
    if token:
        transport = streamable_http_client(server, http_client=create_mcp_http_client({"authorization": f"Bearer {token}"}))
    else:
        transport = stdio_client(StdioServerParameters(command=server, args=["mcp"], env=dict(os.environ)))
    async with Client(transport, mode=mode, client_info=Implementation(name="python", version="1")) as client:

        async def call(name, **arguments):
            result = await client.call_tool(name, arguments)
            text = result.content[0].text
            assert not result.is_error, text
            return json.loads(text[re.search(r"^[\[{]", text, re.M).start() :])

        tools = (await client.list_tools()).tools
        seq = (await call("create_entity", type="note", id="rule", content="one"))["seq"]
        await call("update_entity", id="rule", content="two")
        report = {
            "revision": client.protocol_version,
            "lists_search": any(tool.name == "search_entities" for tool in tools),
            "found": [hit["id"] for hit in await call("search_entities", query="two")],
            "then": (await call("show_entity", id="rule", as_of=seq))["content"],
            "now": (await call("show_entity", id="rule"))["content"],
        }
        print(json.dumps(report))


asyncio.run(main(*sys.argv[1:]))
