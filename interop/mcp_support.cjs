// Starts what the checks of `safenode mcp` need, all on loopback, and cleans up after them.
const { spawn } = require("node:child_process");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");

const binary = process.argv[2];
const token = randomUUID();
const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "safenode-interop-")));
const serverCommand = (transport) => [process.execPath, path.join(__dirname, "mcp_server.cjs"), transport];

const children = [];
process.on("exit", () => {
  for (const child of children) child.kill();
  fs.rmSync(folder, { recursive: true });
});

/** Starts a program that prints its URL, and gives that. */
async function serve([program, ...args]) {
  const env = { ...process.env, SAFENODE_MCP_TOKEN: token };
  const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "ignore"] });
  children.push(child);
  for await (const url of readline.createInterface(child.stdout)) return url;
  throw new Error(`${program} ${args.join(" ")} printed no URL`);
}

/** The command line of a gateway with this policy. */
function gateway(policy, ...args) {
  const file = path.join(folder, `${randomUUID()}.json`);
  fs.writeFileSync(file, JSON.stringify(policy));
  return [binary, "mcp", "--policy", file, "--store", "memory", ...args];
}

/** The gateway's arguments for each way to reach the server, and the URL of the one on HTTP. */
async function startServers() {
  const url = await serve(serverCommand("http"));
  return { url, ways: { "a command": ["--", ...serverCommand("stdio")], "a URL": ["--url", url] } };
}

/** Runs the checks, and exits although servers are still running. */
function run(main) {
  main().then(
    () => process.exit(0),
    (error) => {
      console.error(error);
      process.exit(1);
    },
  );
}

module.exports = { folder, gateway, run, serve, startServers, token };
