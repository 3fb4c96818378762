// Drives `safenode console` in Chromium: node interop/console.cjs BINARY
const assert = require("node:assert/strict");
const { execFileSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { createInterface } = require("node:readline");
const { chromium } = require("playwright-core");

const binary = path.resolve(process.argv[2]);
const folder = fs.mkdtempSync(path.join(os.tmpdir(), "safenode-console-"));
const options = { cwd: folder, env: { ...process.env, SAFENODE_STORE: "store.db" } };

const POLICY = `version = 1
[[rule]]
id = "refunds"
tools = ["issue_refund"]
then = "review"
`;
fs.writeFileSync(path.join(folder, "policy.toml"), POLICY);
fs.writeFileSync(path.join(folder, "brief.toml"), `${POLICY}[approvals]\nexpires = "1s"\n`);
const NEW_RULE = `[[rule]]\nid = "new-customers"\nthen = "review"\n`;
fs.writeFileSync(path.join(folder, "stricter.toml"), POLICY + NEW_RULE);

function check(args, policy = "policy.toml") {
  const flags = ["--json", "--policy", policy, "--on-review", "queue", "--log-to-store"];
  const input = JSON.stringify({ name: "issue_refund", arguments: args });
  const ran = spawnSync(binary, ["check", ...flags], { ...options, input, encoding: "utf8" });
  assert.ok(ran.status === 0 || ran.status === 1, ran.stderr);
  return JSON.parse(ran.stdout);
}

const card = (page, id) => page.locator(`#request-${id}`);
const button = (scope, name) => scope.getByRole("button", { name, exact: true });
const shows = (scope, text) => scope.getByText(text).first().waitFor();

async function signsInByLink(page, link, token) {
  const sent = [];
  page.on("request", (request) => sent.push(request.url(), request.headers().referer ?? ""));
  await page.goto(link);
  await shows(page, "Nothing is waiting");
  assert.ok(![page.url(), ...sent].some((text) => text.includes(token)));
  await page.goBack();
  assert.ok(!page.url().includes(token));
}

async function showsMarkupAsTextAndApproves(page, url) {
  await page.goto(url);
  const markup = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`;
  const args = { note: markup, to: "pay\u200bpal\u202e", long: "x".repeat(3000) };
  const request = card(page, check(args).approval);
  await shows(request, markup);
  assert.equal(await request.locator("img, script").count(), 0);
  assert.deepEqual(await request.locator("mark").allTextContents(), ["U+200B", "U+202E"]);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));

  await button(request, "Approve").click();
  await shows(request, "Approved by admin");
  assert.deepEqual(check(args).approved_by, ["admin"]);
}

async function holdsStillAndRejects(page, url, token) {
  const above = check({ order: 1 }).approval;
  const mine = card(page, check({ order: 2 }).approval);
  await page.goto(url);
  await mine.getByRole("textbox").fill("Ask for a photo first.");
  const place = await button(mine, "Approve").boundingBox();

  const env = { ...options.env, SAFENODE_APPROVER_TOKEN: token };
  execFileSync(binary, ["approvals", "approve", above], { ...options, env });
  const below = card(page, check({ order: 3 }).approval);
  await below.waitFor();
  await shows(card(page, above), "Approved");
  assert.ok(await button(card(page, above), "Approve").isDisabled());
  assert.deepEqual(await button(mine, "Approve").boundingBox(), place);
  assert.equal(await mine.getByRole("textbox").inputValue(), "Ask for a photo first.");

  await button(below, "Approve").click();
  await page.getByRole("link", { name: "Back to the approvals" }).click();
  await page.waitForURL(`${url}/`);
  await mine.getByRole("textbox").press("Enter");
  await shows(mine, "Rejected by admin");
  const again = check({ order: 2 });
  assert.equal(again.cause, "rejected");
  assert.match(JSON.stringify(again), /Ask for a photo first/);
}

async function showsANewReasonAndWithdraws(page, url) {
  const request = card(page, check({ order: 5 }).approval);
  await page.goto(url);
  check({ order: 5 }, "stricter.toml");
  const changed = request.getByRole("link", { name: "This has changed. Read it again" });
  await changed.waitFor();
  assert.ok(await button(request, "Approve").isDisabled());

  await changed.click();
  await shows(request, "new-customers");
  await button(request, "Approve").click();
  await button(request, "Withdraw approval").click();
  await shows(request, "Rejected by admin");
  assert.equal(check({ order: 5 }).cause, "rejected");
}

async function showsAnExpiredRequestAfterLogin(page, url, token) {
  await button(page, "Sign out").click();
  await button(page, "Sign in").waitFor();
  const id = check({ order: 4 }, "brief.toml").approval;
  await page.goto(`${url}/requests/${id}`);
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await shows(card(page, id), "Expired");
  assert.equal(await card(page, id).locator("button:enabled").count(), 0);
}

async function listsWhatCheckLogged(page) {
  await page.getByRole("link", { name: "Decisions" }).click();
  await shows(page, "Approved by admin.");
  await shows(page, "Rejected by admin.");
}

async function main() {
  const stdio = ["ignore", "pipe", "inherit"];
  const server = spawn(binary, ["console", "--listen", "127.0.0.1:0"], { ...options, stdio });
  let browser;
  try {
    const stopped = once(server, "exit").then(() => assert.fail("the console stopped"));
    const [link] = await Promise.race([once(createInterface(server.stdout), "line"), stopped]);
    const [url, token] = link.split("/login#token=");
    const onPath = () => execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
    browser = await chromium.launch({
      executablePath: process.env.CHROMIUM ?? onPath(),
      args: ["--disable-gpu", "--disable-quic"],
    });
    const page = await browser.newPage({ viewport: { width: 390, height: 844 } });
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));

    await signsInByLink(page, link, token);
    await showsMarkupAsTextAndApproves(page, url);
    await holdsStillAndRejects(page, url, token);
    await showsANewReasonAndWithdraws(page, url);
    await showsAnExpiredRequestAfterLogin(page, url, token);
    await listsWhatCheckLogged(page);
    assert.deepEqual(errors, []);
    console.log("the console works in Chromium");
  } finally {
    await browser?.close();
    server.kill();
    fs.rmSync(folder, { recursive: true });
  }
}

main().catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
