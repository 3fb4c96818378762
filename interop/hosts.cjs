// Runs the real Claude Code, Codex, Gemini CLI and Copilot CLI with the hook that `safenode install` sets up, against a
// scripted model: node interop/hosts.cjs BINARY [HOST...]. Every command only makes an empty file in a scratch folder.
const assert = require('node:assert/strict');
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { AGENTS, runAgent, startModel, writeFile } = require('./host_support.cjs');

const binary = path.resolve(process.argv[2]);
const hosts = process.argv.length > 3 ? process.argv.slice(3) : Object.keys(AGENTS);
const modules = path.resolve(process.env.NODE_PATH);
const filesServer = path.join(modules, '@modelcontextprotocol/server-filesystem/dist/index.js');

const shellRule = (word, then, condition = 'true') => `
[[rule]]
id = "${word}"
tools = ["Bash", "run_shell_command"]
when = "args.command.contains('${word}') && ${condition}"
then = "${then}"
message = "This is the ${word} rule."
`;

const POLICY = `version = 1
[tools]
deny = ["mcp__my_files__list_directory"]
${shellRule('denied', 'deny')}
${shellRule('reviewed', 'review')}
${shellRule('warned', 'warn')}
${shellRule('ordered', 'deny', "!succeeded('mcp__my_files__list_allowed_directories')")}
${shellRule('placed', 'deny', "!context.workspace.endsWith('/project')")}
`;

// A scratch home and project, with the hook installed. The policy's name needs every kind of quoting.
function prepare(host, hookOptions = []) {
  const root = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'safenode-hosts-')));
  process.on('exit', () => fs.rmSync(root, { recursive: true, force: true }));
  const home = path.join(root, 'home');
  const project = path.join(root, 'project');
  const policy = path.join(home, "it's $HOME.toml");
  const log = path.join(root, 'log.jsonl');
  writeFile(policy, POLICY);
  execFileSync('git', ['init', '--quiet', project]);
  const safenode = (...args) =>
    execFileSync(binary, args, { cwd: project, env: { HOME: home }, encoding: 'utf8' }).trim();
  safenode('install', host, '--policy', policy, '--', '--log', log, ...hookOptions);
  const servers = { my_files: { command: process.execPath, args: [filesServer, project] } };
  return {
    policy,
    safenode,
    made: () => fs.readdirSync(project).filter((name) => !name.startsWith('.')),
    records: () => fs.readFileSync(log, 'utf8').trim().split('\n').map(JSON.parse),
    run: (model, args, agent = host) => runAgent(agent, modules, { url: model.url, home, project, servers }, args),
  };
}

async function checkDecisions(host) {
  const { shell, mcp } = AGENTS[host];
  const scene = prepare(host);
  const model = await startModel([
    ...['plain', 'denied', 'reviewed', 'warned', 'placed', 'ordered-early'].map((name) => shell(`touch ${name}`)),
    { ...mcp('my_files', 'list_directory'), args: { path: '.' } },
    { ...mcp('my_files', 'list_allowed_directories'), args: {} },
    shell('touch ordered-late'),
    shell('false'),
  ]);
  const { out, err } = await scene.run(model);
  assert.deepEqual(scene.made(), ['ordered-late', 'placed', 'plain', 'warned'], out + err);
  assert.match(model.heard, /This is the denied rule/);
  assert.match(model.heard, /in the deny list/);
  assert.match(model.heard + out + err, /This is the warned rule/);

  const records = scene.records();
  const endingOf = (check) => records.find((record) => record.ended && record.id === check.id)?.ended;
  const endings = records.filter((record) => record.permitted).map(endingOf);
  // Codex does not say how a command ended.
  const [worked, failed] = host === 'codex' ? [] : ['succeeded', 'failed'];
  assert.deepEqual(endings, [worked, worked, worked, 'succeeded', worked, failed]);
}

async function checkFailureBlocks(host) {
  const scene = prepare(host);
  fs.rmSync(scene.policy);
  const model = await startModel([AGENTS[host].shell('touch plain')]);
  await scene.run(model);
  assert.equal(model.turns, 2);
  assert.deepEqual(scene.made(), []);
}

async function checkDefer() {
  const { shell } = AGENTS.claude;
  const scene = prepare('claude', ['--on-review', 'queue']);
  const model = await startModel([shell('touch reviewed')]);
  const paused = JSON.parse((await scene.run(model)).out);
  assert.equal(paused.stop_reason, 'tool_deferred');
  assert.deepEqual(scene.made(), []);
  scene.safenode('approvals', 'approve', scene.records()[0].approval, '--as', 'ana');
  await scene.run(model, ['--resume', paused.session_id]);
  assert.deepEqual(scene.made(), ['reviewed']);

  // A call that is one of several in its turn cannot be deferred, and must not run instead.
  await scene.run(await startModel([{ ...shell('touch reviewed-first'), beside: shell('touch reviewed-second') }]));
  assert.equal(scene.records().at(-1).cause, 'pending');
  assert.deepEqual(scene.made(), ['reviewed']);
}

async function checkCopilotWithClaudesSettings() {
  const scene = prepare('claude');
  const commands = ['touch plain', 'touch denied', 'touch reviewed'];
  await scene.run(await startModel(commands.map(AGENTS.copilot.shell)), [], 'copilot');
  assert.deepEqual(scene.made(), ['plain']);
}

async function main() {
  for (const host of hosts) {
    await checkDecisions(host);
    await checkFailureBlocks(host);
    if (host === 'claude') await checkDefer();
    if (host === 'copilot') await checkCopilotWithClaudesSettings();
    console.log(`${host}: ok`);
  }
}

main().then(() => process.exit());
