// A scripted model on loopback, and the ways to start each coding agent against it with no account.
const { spawn } = require('node:child_process');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');

const FINISHED = 'All done.';

function sendEvents(response, events) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  for (const event of events) {
    const name = event.type ? `event: ${event.type}\n` : '';
    response.write(`${name}data: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}

function anthropicBlock(call, id, index) {
  const block = call
    ? { type: 'tool_use', id: `${id}_${index}`, name: call.name, input: {} }
    : { type: 'text', text: '' };
  const delta = call
    ? { type: 'input_json_delta', partial_json: JSON.stringify(call.args) }
    : { type: 'text_delta', text: FINISHED };
  return [
    { type: 'content_block_start', index, content_block: block },
    { type: 'content_block_delta', index, delta },
    { type: 'content_block_stop', index },
  ];
}

// `call.beside` is a second call in the same turn.
function anthropicEvents(call, id) {
  const usage = { input_tokens: 1, output_tokens: 1 };
  return [
    { type: 'message_start', message: { id: `msg_${id}`, role: 'assistant', model: 'mock', content: [], usage } },
    ...anthropicBlock(call, id, 0),
    ...(call?.beside ? anthropicBlock(call.beside, id, 1) : []),
    { type: 'message_delta', delta: { stop_reason: call ? 'tool_use' : 'end_turn' }, usage },
    { type: 'message_stop' },
  ];
}

function responsesEvents(call, id) {
  let item = { type: 'message', role: 'assistant', content: [{ type: 'output_text', text: FINISHED }] };
  if (call) {
    const { name, namespace, args } = call;
    item = { type: 'function_call', call_id: id, name, namespace, arguments: JSON.stringify(args) };
  }
  return [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', item },
    { type: 'response.completed', response: { id } },
  ];
}

function chatEvents(call, id) {
  const delta = { role: 'assistant' };
  if (call) {
    const named = { name: call.name, arguments: JSON.stringify(call.args) };
    delta.tool_calls = [{ index: 0, id, type: 'function', function: named }];
  } else {
    delta.content = FINISHED;
  }
  return [{ id, model: 'mock', choices: [{ index: 0, delta, finish_reason: call ? 'tool_calls' : 'stop' }] }];
}

function geminiEvents(call) {
  const part = call ? { functionCall: { name: call.name, args: call.args } } : { text: FINISHED };
  return [{ candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }] }];
}

const APIS = [
  [/\/messages(\?|$)/, anthropicEvents],
  [/\/responses$/, responsesEvents],
  [/\/chat\/completions$/, chatEvents],
  [/:streamGenerateContent/, geminiEvents],
];

// Asks for each of `calls` in a turn of its own. `model.heard` is the agent's latest request.
async function startModel(calls) {
  const model = { heard: '', turns: 0 };
  const server = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const api = APIS.find(([pattern]) => pattern.test(request.url));
    if (!api) {
      response.writeHead(404).end();
      return;
    }
    // A request without tools is the agent's own business, such as naming the session.
    const isTurn = JSON.parse(body).tools?.length > 0;
    if (isTurn) model.heard = body;
    const call = isTurn ? calls[model.turns++] : undefined;
    sendEvents(response, api[1](call, `call_${model.turns}`));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  server.unref();
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}

function writeFile(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

// For each agent: its shell tool, its name for a server's tool, and its command line and environment.
const AGENTS = {
  claude: {
    shell: (command) => ({ name: 'Bash', args: { command } }),
    mcp: (server, tool) => ({ name: `mcp__${server}__${tool}` }),
    launch: ({ url, servers }) => ({
      program: `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`,
      args: [
        ...['-p', 'go', '--output-format', 'json', '--permission-mode', 'default'],
        ...['--allowedTools', 'Bash,mcp__my_files', '--mcp-config', JSON.stringify({ mcpServers: servers })],
      ],
      env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'none', CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1' },
    }),
  },
  codex: {
    shell: (cmd) => ({ name: 'exec_command', args: { cmd, login: false } }),
    mcp: (server, tool) => ({ name: tool, namespace: `mcp__${server}` }),
    launch: ({ url, home, project, servers }) => {
      const lines = [
        'model = "mock"',
        'model_provider = "mock"',
        'check_for_update_on_startup = false',
        'analytics.enabled = false',
        'features.plugins = false',
        `model_providers.mock = { name = "mock", base_url = "${url}/v1", wire_api = "responses" }`,
        `projects.${JSON.stringify(project)}.trust_level = "trusted"`,
      ];
      for (const [name, server] of Object.entries(servers)) {
        lines.push(`mcp_servers.${name}.command = ${JSON.stringify(server.command)}`);
        lines.push(`mcp_servers.${name}.args = ${JSON.stringify(server.args)}`);
      }
      writeFile(path.join(home, '.codex/config.toml'), lines.join('\n'));
      // Nobody is there to trust the hook in `/hooks`.
      const args = ['exec', '--skip-git-repo-check', '--dangerously-bypass-hook-trust', '-s', 'workspace-write', 'go'];
      return { program: '.bin/codex', args, env: {} };
    },
  },
  gemini: {
    shell: (command) => ({ name: 'run_shell_command', args: { command } }),
    mcp: (server, tool) => ({ name: `mcp_${server}_${tool}` }),
    launch: ({ url, home, servers }) => {
      const settings = {
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        privacy: { usageStatisticsEnabled: false },
        security: { auth: { selectedType: 'gemini-api-key' } },
        mcpServers: servers,
      };
      writeFile(path.join(home, '.gemini/settings.json'), JSON.stringify(settings));
      return {
        program: '.bin/gemini',
        args: ['-p', 'go', '--yolo', '-m', 'gemini-2.5-flash'],
        env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: 'none', GEMINI_CLI_TRUST_WORKSPACE: 'true' },
      };
    },
  },
  copilot: {
    shell: (command) => ({ name: 'bash', args: { command, description: 'A step' } }),
    mcp: (server, tool) => ({ name: `${server}-${tool}` }),
    launch: ({ url, servers }) => ({
      program: '.bin/copilot',
      args: ['-p', 'go', '--additional-mcp-config', JSON.stringify({ mcpServers: servers })],
      env: {
        COPILOT_PROVIDER_BASE_URL: `${url}/v1`,
        COPILOT_MODEL: 'mock',
        COPILOT_OFFLINE: 'true',
        COPILOT_AUTO_UPDATE: 'false',
        COPILOT_ALLOW_ALL: 'true',
      },
    }),
  },
};

// Runs an agent to its end in `place.project`, and gives what it printed.
async function runAgent(name, modules, place, moreArgs = []) {
  const { program, args, env } = AGENTS[name].launch(place);
  // Anything that is not for the model goes to it as to a proxy, and is refused there.
  const proxy = { HTTPS_PROXY: place.url, HTTP_PROXY: place.url, NO_PROXY: '127.0.0.1' };
  const agent = spawn(path.join(modules, program), [...args, ...moreArgs], {
    cwd: place.project,
    env: { PATH: process.env.PATH, HOME: place.home, ...proxy, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: 120_000,
  });
  const [out, err] = await Promise.all([agent.stdout.toArray(), agent.stderr.toArray()]);
  return { out: Buffer.concat(out).toString(), err: Buffer.concat(err).toString() };
}

module.exports = { AGENTS, runAgent, startModel, writeFile };
