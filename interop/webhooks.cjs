// Verifies what `safenode approvals notify` sends with the Standard Webhooks project's own library.
const assert = require("node:assert/strict");
const { spawn, spawnSync } = require("node:child_process");
const crypto = require("node:crypto");
const { on, once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");
const { buffer } = require("node:stream/consumers");
const { Webhook } = require("standardwebhooks");

const binary = process.argv[2];
const POLICY = `version = 1

[[rule]]
id = "refunds"
tools = ["issue_refund"]
then = "review"
`;

function makeSecret() {
  return `whsec_${crypto.randomBytes(32).toString("base64")}`;
}

async function main(folder) {
  const secret = makeSecret();
  const env = { ...process.env, SAFENODE_STORE: path.join(folder, "store.db"), SAFENODE_WEBHOOK_SECRET: secret };
  const safenode = (args, input) => spawnSync(binary, args, { env, input, encoding: "utf8" });
  const policy = path.join(folder, "policy.toml");
  fs.writeFileSync(policy, POLICY);

  const server = http.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const requests = on(server, "request", { signal: AbortSignal.timeout(120_000) });
  async function receive(status) {
    const [request, response] = (await requests.next()).value;
    const body = await buffer(request);
    response.writeHead(status).end();
    assert.throws(() => new Webhook(makeSecret()).verify(body, request.headers));
    assert.ok(!body.includes("Margarethe"));
    return { id: request.headers["webhook-id"], ...new Webhook(secret).verify(body, request.headers) };
  }

  const url = `http://127.0.0.1:${server.address().port}/hook`;
  const args = ["approvals", "notify", "--url", url, "--console-url", "https://console.example.org"];
  const notifier = spawn(binary, args, { env, stdio: "ignore" });
  const exited = once(notifier, "exit");
  try {
    const action = JSON.stringify({ action_type: "issue_refund", payload: { customer: "Margarethe" } });
    const checked = safenode(["check", "--json", "--policy", policy, "--on-review", "queue"], action);
    const { approval } = JSON.parse(checked.stdout);
    assert.ok(approval, checked.stdout + checked.stderr);

    const refused = await receive(500);
    assert.equal(refused.type, "approval.requested");
    assert.equal(refused.data.link, `https://console.example.org/requests/${approval}`);
    assert.deepEqual(await receive(204), refused);

    assert.equal(safenode(["approvals", "approve", approval, "--as", "Zoë"]).status, 0);
    const approved = await receive(204);
    assert.equal(approved.type, "approval.approved");
    assert.deepEqual(approved.data.by, ["Zoë"]);
  } finally {
    notifier.kill();
    await exited;
    server.close();
  }
  console.log("Standard Webhooks library: ok");
}

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "safenode-interop-"));
main(folder).finally(() => fs.rmSync(folder, { recursive: true }));
