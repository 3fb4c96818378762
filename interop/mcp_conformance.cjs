// Runs the official conformance suite's server scenarios against a server directly, and then through `safenode mcp`
// with a policy that allows everything. Every scenario must pass, and so must each check that passed directly.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { pipeline } = require("node:stream");
const { folder, gateway, run, serve, startServers, token } = require("./mcp_support.cjs");

const SUITE = require.resolve("@modelcontextprotocol/conformance/dist/index.js");
const REVISIONS = ["2025-11-25", "2026-07-28"];
/** A server on stdio has no streams to resume, and the gateway keeps no events for it. */
const NEEDS_HTTP_SERVER = "server-sse-polling";

/** The suite sends no token, so this adds one and changes nothing else. */
async function withToken(url) {
  const relay = http.createServer((request, response) => {
    const headers = [...request.rawHeaders, "Authorization", `Bearer ${token}`];
    const onward = http.request(url, { method: request.method, headers, agent: false }, (reply) => {
      response.writeHead(reply.statusCode, reply.rawHeaders).flushHeaders();
      pipeline(reply, response, () => {});
    });
    pipeline(request, onward, () => {});
    response.on("close", () => onward.destroy());
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${relay.address().port}/mcp`;
}

/** Each scenario's checks. */
async function runSuite(url, revision) {
  const output = fs.mkdtempSync(path.join(folder, "results-"));
  const args = ["server", "--url", url, "--suite", "all", "--spec-version", revision, "--output-dir", output];
  await once(spawn(process.execPath, [SUITE, ...args], { stdio: "ignore" }), "exit");
  const scenarios = new Map();
  for (const name of fs.readdirSync(output)) {
    const checks = JSON.parse(fs.readFileSync(path.join(output, name, "checks.json")));
    scenarios.set(name.replace(/^server-|-\d{4}-\d\d-\d\dT.*/g, ""), checks);
  }
  return scenarios;
}

const withStatus = (checks, status) => checks.filter((check) => check.status === status);

function assertNoFailure(scenarios) {
  assert.ok(scenarios.size > 0, "the suite ran no scenario");
  for (const [scenario, checks] of scenarios) {
    const failures = withStatus(checks, "FAILURE").map((check) => `${check.id}: ${check.errorMessage}`);
    assert.deepEqual(failures, [], `${scenario} failed: ${failures}`);
  }
}

/** The suite counts a skipped check or a warning as a pass, so neither may take the place of a success. */
function assertNothingLost(direct, gated, way) {
  for (const [scenario, checks] of direct) {
    const kept = withStatus(gated.get(scenario), "SUCCESS").map((check) => check.id);
    if (scenario === NEEDS_HTTP_SERVER && way === "a command") continue;
    for (const { id } of withStatus(checks, "SUCCESS")) {
      assert.ok(kept.includes(id), `${scenario}: ${id} succeeds directly, and not through the gateway to ${way}`);
    }
  }
}

run(async () => {
  const { url, ways } = await startServers();
  for (const revision of REVISIONS) {
    const direct = await runSuite(url, revision);
    assertNoFailure(direct);
    for (const [way, server] of Object.entries(ways)) {
      const listener = await serve(gateway({}, "--listen", "127.0.0.1:0", ...server));
      const gated = await runSuite(await withToken(listener), revision);
      assertNoFailure(gated);
      assertNothingLost(direct, gated, way);
      console.log(`MCP conformance, ${gated.size} scenarios of ${revision}, through the gateway to ${way}: ok`);
    }
  }
});
