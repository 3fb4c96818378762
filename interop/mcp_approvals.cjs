// The official MCP clients approve and decline through `safenode mcp`, with each transport on each side.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const v2 = require("@modelcontextprotocol/client");
const v2Stdio = require("@modelcontextprotocol/client/stdio");
const v1 = require("@modelcontextprotocol/sdk/client/index.js");
const v1Stdio = require("@modelcontextprotocol/sdk/client/stdio.js");
const v1Http = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");
const { folder, gateway, run, serve, startServers, token } = require("./mcp_support.cjs");

const POLICY = { approval_tiers: ["delete"] };
// Only version 2 speaks 2026-07-28. In `auto` it tries that first, and falls back to a legacy revision.
const clients = [
  { name: "sdk 1", sdk: { ...v1, ...v1Stdio, ...v1Http }, elicit: ElicitRequestSchema },
  { name: "client 2", sdk: { ...v2, ...v2Stdio }, mode: "legacy", revision: "2025-11-25" },
  { name: "client 2", sdk: { ...v2, ...v2Stdio }, mode: "auto", revision: "2026-07-28" },
];

async function connect({ sdk, mode }, transport, server) {
  const options = { capabilities: { elicitation: {} }, versionNegotiation: { mode } };
  const client = new sdk.Client({ name: "interop", version: "1" }, options);
  if (transport === "stdio") {
    const [command, ...args] = gateway(POLICY, ...server);
    const env = { NODE_PATH: process.env.NODE_PATH };
    await client.connect(new sdk.StdioClientTransport({ command, args, env, stderr: "ignore" }));
  } else {
    const url = await serve(gateway(POLICY, "--listen", "127.0.0.1:0", ...server));
    const requestInit = { headers: { Authorization: `Bearer ${token}` } };
    await client.connect(new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit }));
  }
  return client;
}

async function approveAndDecline(kind, transport, server) {
  const client = await connect(kind, transport, server);
  assert.equal(client.getNegotiatedProtocolVersion?.(), kind.revision);
  const journal = path.join(folder, "journal");
  fs.writeFileSync(journal, "");
  const questions = [];
  async function call(region, answer) {
    client.setRequestHandler(kind.elicit ?? "elicitation/create", ({ params }) => {
      questions.push(params.message);
      return answer;
    });
    return client.callTool({ name: "delete_note", arguments: { journal, region } });
  }

  await client.listTools();
  // In 2026-07-28 the region is also a header, in Base64 for its accent.
  assert.ok(!(await call("Zürich", { action: "accept", content: { approve: true } })).isError);
  assert.ok((await call("Oslo", { action: "decline" })).isError);
  assert.equal(fs.readFileSync(journal, "utf8"), "Zürich\n");
  assert.equal(questions.length, 2);
  assert.match(questions[1], /delete_note[^]*Oslo/);
  // A legacy server on HTTP closes this call's stream, and answers once it is resumed.
  assert.equal((await client.callTool({ name: "test_reconnection", arguments: {} })).content[0].text, "Resumed.");
  await client.close();
}

async function fallBackToLegacy(transport) {
  const server = require.resolve("@modelcontextprotocol/server-filesystem/dist/index.js");
  const client = await connect(clients.at(-1), transport, ["--", process.execPath, server, folder]);
  assert.equal(client.getNegotiatedProtocolVersion(), "2025-11-25");
  assert.ok((await client.listTools()).tools.length > 0);
  await client.close();
}

run(async () => {
  const { ways } = await startServers();
  for (const transport of ["stdio", "HTTP"]) {
    for (const [way, server] of Object.entries(ways)) {
      for (const kind of clients) {
        await approveAndDecline(kind, transport, server);
        console.log(`official MCP ${kind.name}, ${kind.revision ?? "legacy"}, on ${transport} to ${way}: ok`);
      }
    }
    await fallBackToLegacy(transport);
  }
});
