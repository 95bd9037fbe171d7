// Usage: node session.mjs BINARY, or node session.mjs URL TOKEN
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [server, token] = process.argv.slice(2);
const transport = token
  ? new StreamableHTTPClientTransport(new URL(server), { requestInit: { headers: { authorization: `Bearer ${token}` } } })
  : new StdioClientTransport({ command: server, args: ["mcp"], env: process.env });
const setVersion = transport.setProtocolVersion?.bind(transport);
let revision;
transport.setProtocolVersion = (agreed) => ((revision = agreed), setVersion?.(agreed));

const client = new Client({ name: "typescript", version: "1" });
await client.connect(transport);

async function call(name, args) {
  const result = await client.callTool({ name, arguments: args });
  const text = result.content[0].text;
  if (result.isError) throw new Error(text);
  return JSON.parse(text.slice(text.search(/^[[{]/m)));
}

const { tools } = await client.listTools();
const { seq } = await call("create_entity", { type: "note", id: "rule", content: "one" });
await call("update_entity", { id: "rule", content: "two" });
console.log(
  JSON.stringify({
    revision,
    lists_search: tools.some((tool) => tool.name === "search_entities"),
    found: (await call("search_entities", { query: "two" })).map((hit) => hit.id),
    then: (await call("show_entity", { id: "rule", as_of: seq })).content,
    now: (await call("show_entity", { id: "rule" })).content,
  }),
);
await client.close();
