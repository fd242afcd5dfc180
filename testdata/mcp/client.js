// client.js CALLS PROGRAM ARG... makes a JSON list of calls with the protocol's TypeScript client.
// A call is [tool, arguments], or [tool, arguments, file] to be cancelled once that file exists.
import { existsSync, readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [calls, command, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
console.log("tools:", (await client.listTools()).tools.map((tool) => tool.name).join(" "));
for (const [name, input, file] of JSON.parse(readFileSync(calls))) {
  const abort = new AbortController();
  const watch = setInterval(() => file && existsSync(file) && abort.abort(), 10);
  await client.callTool({ name, arguments: input }, undefined, { signal: abort.signal }).then(
    (result) => console.log(name, result.isError ? "failed:" : "ok:", result.content[0].text),
    (error) => console.log(name, "error:", error.message),
  );
  clearInterval(watch);
}
await client.close();
