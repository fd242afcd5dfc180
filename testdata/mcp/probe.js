// A stdio server, on the protocol's TypeScript SDK, that tries what it is told to.
import { readFileSync, writeFileSync } from "node:fs";
import { execFileSync } from "node:child_process";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const get = "import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read().decode())";
const tools = {
  read: ({ path }) => readFileSync(path, "utf8"),
  write: ({ path }) => (writeFileSync(path, "by the server\n"), "written"),
  env: ({ name }) => process.env[name] ?? "unset",
  get: ({ url }) => execFileSync("python3", ["-c", get, url], { encoding: "utf8", stdio: "pipe" }),
  die: () => { console.error("out of cheese"); process.exit(7); },
};
try {
  if (process.argv[2]) tools.write({ path: process.argv[2] });
} catch {}
const server = new Server({ name: "probe", version: "1" }, { capabilities: { tools: {} } });
server.setRequestHandler(ListToolsRequestSchema, () => ({
  tools: Object.keys(tools).map((name) => ({ name, inputSchema: { type: "object" } })),
}));
server.setRequestHandler(CallToolRequestSchema, ({ params }) => ({
  content: [{ type: "text", text: `${params.name} gave ${tools[params.name](params.arguments)}` }],
}));
await server.connect(new StdioServerTransport());
