// Drives `safenode mcp` with the official MCP client, in front of the reference filesystem server.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function connect([command, ...args]) {
  const client = new Client({ name: "interop", version: "1" });
  await client.connect(new StdioClientTransport({ command, args, stderr: "ignore" }));
  return client;
}

async function main(folder) {
  const inFolder = (name) => path.join(folder, name);
  fs.writeFileSync(inFolder("policy.json"), JSON.stringify({ pii_egress: { "*": [] } }));
  const server = ["node", require.resolve("@modelcontextprotocol/server-filesystem/dist/index.js"), folder];
  const direct = await connect(server);
  const gated = await connect([process.argv[2], "mcp", "--policy", inFolder("policy.json"), "--", ...server]);
  const write = (name, content) => gated.callTool({ name: "write_file", arguments: { path: inFolder(name), content } });
  try {
    const tools = await gated.listTools();
    assert.ok(tools.tools.length > 0);
    assert.deepEqual(tools, await direct.listTools());

    assert.ok(!(await write("allowed.txt", "hello")).isError);
    assert.equal(fs.readFileSync(inFolder("allowed.txt"), "utf8"), "hello");

    const denied = await write("denied.txt", "ana@example.org");
    assert.ok(denied.isError);
    assert.match(denied.content[0].text, /denied by policy/);
    assert.ok(!fs.existsSync(inFolder("denied.txt")));
  } finally {
    await Promise.all([direct.close(), gated.close()]);
  }
  console.log("official MCP client: ok");
}

const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "safenode-interop-")));
main(folder).finally(() => fs.rmSync(folder, { recursive: true }));
