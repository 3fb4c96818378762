// An MCP server on the official SDK, with what the conformance suite's scenarios ask for. It speaks both eras.
// `node mcp_server.cjs stdio` serves stdio, and `node mcp_server.cjs http` prints its URL on loopback.
const assert = require("node:assert/strict");
const { randomUUID } = require("node:crypto");
const fs = require("node:fs");
const http = require("node:http");
const { json: readJson } = require("node:stream/consumers");
const { setTimeout: sleep } = require("node:timers/promises");
const adapters = require("@modelcontextprotocol/node");
const sdk = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");

const { inputRequired } = sdk;
const text = (text) => ({ type: "text", text });
const says = (words) => ({ content: [text(words)] });
const bytes = Buffer.from("some bytes").toString("base64");
const image = { type: "image", mimeType: "image/png", data: bytes };
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded." } });
const object = (properties) => ({ type: "object", properties });
const form = (properties) => inputRequired.elicit({ message: "Fill this in.", requestedSchema: object(properties) });
const nameForm = form({ name: { type: "string" } });
const sampling = { messages: [{ role: "user", content: text("Say something.") }], maxTokens: 100 };
const choices = ["a", "b"];
const titled = choices.map((choice) => ({ const: choice, title: choice.toUpperCase() }));

/** Asks in the middle of the call, as the legacy revisions do. */
const elicits = (properties) => async (_, { mcpReq }) => {
  const params = { message: "Fill this in.", requestedSchema: object(properties) };
  return says(JSON.stringify(await mcpReq.send({ method: "elicitation/create", params })));
};

/** Asks for input until the call comes back with it, as 2026-07-28 does. */
const needs = (inputRequests, requestState) => (_, { mcpReq }) => {
  const isAnswered = Object.keys(inputRequests).every((key) => mcpReq.inputResponses?.[key]);
  if (!isAnswered) return inputRequired({ inputRequests, requestState });
  return says(`Hello, state-ok: ${JSON.stringify(mcpReq.inputResponses)}`);
};

/** Where a change to a list is announced, on HTTP in 2026-07-28. */
let notifier;

const tools = {
  // Leaves a line in a file, so that a check can tell whether it ran.
  delete_note: ({ journal, region }) => {
    fs.appendFileSync(journal, `${region}\n`);
    return says("Deleted.");
  },
  test_simple_text: () => says("Some text."),
  test_image_content: () => ({ content: [image] }),
  test_audio_content: () => ({ content: [{ type: "audio", mimeType: "audio/wav", data: bytes }] }),
  test_embedded_resource: () => ({ content: [embedded("test://embedded-resource")] }),
  test_multiple_content_types: () => ({ content: [text("Three kinds."), image, embedded("test://mixed")] }),
  test_error_handling: () => ({ ...says("It failed."), isError: true }),
  json_schema_2020_12_tool: () => says("It fits."),
  test_custom_headers: () => says("The header agreed."),
  test_logging_tool: async (_, { mcpReq }) => {
    await mcpReq.log("info", "A line.");
    return says("Logged.");
  },
  test_tool_with_logging: async (_, { mcpReq }) => {
    for (const data of ["started", "working", "done"]) {
      await mcpReq.notify({ method: "notifications/message", params: { level: "info", data } });
      await sleep(50);
    }
    return says("Logged.");
  },
  test_tool_with_progress: async (_, { mcpReq }) => {
    const progressToken = mcpReq._meta?.progressToken;
    for (const progress of progressToken === undefined ? [] : [0, 50, 100]) {
      await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } });
      await sleep(50);
    }
    return says("Done.");
  },
  test_reconnection: async (_, context) => {
    context.http?.closeSSE?.();
    await sleep(100);
    return says("Resumed.");
  },
  test_sampling: async (_, { mcpReq }) => says(JSON.stringify(await mcpReq.requestSampling(sampling))),
  test_elicitation: elicits({ username: { type: "string" }, email: { type: "string" } }),
  test_elicitation_sep1034_defaults: elicits({
    name: { type: "string", default: "John Doe" },
    age: { type: "integer", default: 30 },
    score: { type: "number", default: 95.5 },
    status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
    verified: { type: "boolean", default: true },
  }),
  test_elicitation_sep1330_enums: elicits({
    untitledSingle: { type: "string", enum: choices },
    titledSingle: { type: "string", oneOf: titled },
    legacyEnum: { type: "string", enum: choices, enumNames: ["A", "B"] },
    untitledMulti: { type: "array", items: { type: "string", enum: choices } },
    titledMulti: { type: "array", items: { anyOf: titled } },
  }),
  test_trigger_tool_change: async (_, context, server) => {
    await (notifier ? notifier.toolsChanged() : server.sendToolListChanged());
    return says("Announced.");
  },
  test_trigger_prompt_change: async (_, context, server) => {
    await (notifier ? notifier.promptsChanged() : server.sendPromptListChanged());
    return says("Announced.");
  },
  test_missing_capability: needs({ answer: inputRequired.createMessage(sampling) }),
  test_streaming_elicitation: needs({ user_name: nameForm }),
  test_input_required_result_elicitation: needs({ user_name: nameForm }),
  test_input_required_result_sampling: needs({ capital_question: inputRequired.createMessage(sampling) }),
  test_input_required_result_capabilities: needs({ answer: inputRequired.createMessage(sampling) }),
  test_input_required_result_list_roots: needs({ client_roots: inputRequired.listRoots() }),
  test_input_required_result_request_state: needs({ confirm: form({ ok: { type: "boolean" } }) }, "asked"),
  test_input_required_result_tampered_state: needs({ confirm: form({ ok: { type: "boolean" } }) }, "asked"),
  test_input_required_result_multiple_inputs: needs(
    { user_name: nameForm, greeting: inputRequired.createMessage(sampling), client_roots: inputRequired.listRoots() },
    "asked",
  ),
  test_input_required_result_multi_round: (_, { mcpReq }) => {
    const state = mcpReq.requestState();
    if (state === "step2") return says("Both steps are done.");
    const step = state === "step1" ? "step2" : "step1";
    return inputRequired({ inputRequests: { [step]: nameForm }, requestState: step });
  },
};

const region = { type: "string", "x-mcp-header": "Region" };
const schemas = {
  json_schema_2020_12_tool: {
    ...object({ name: { type: "string" }, address: { $ref: "#/$defs/address" }, phone: {}, email: {} }),
    $schema: "https://json-schema.org/draft/2020-12/schema",
    $defs: { address: { $anchor: "addressDef", ...object({ city: { type: "string" } }) } },
    allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
    if: { required: ["phone"] },
    then: { required: ["name"] },
    else: { required: ["email"] },
    additionalProperties: false,
  },
  test_custom_headers: object({ region }),
  delete_note: object({ journal: { type: "string" }, region }),
};

const asUser = (...contents) => ({ messages: contents.map((content) => ({ role: "user", content })) });
const prompts = {
  test_simple_prompt: () => asUser(text("A prompt.")),
  test_prompt_with_arguments: ({ arg1, arg2 }) => asUser(text(`With ${arg1} and ${arg2}.`)),
  test_prompt_with_embedded_resource: ({ resourceUri }) => asUser(embedded(resourceUri), text("Read it.")),
  test_prompt_with_image: () => asUser(image, text("Look at it.")),
  test_input_required_result_prompt: (_, { mcpReq }) =>
    mcpReq.inputResponses?.user_context
      ? asUser(text("With context."))
      : inputRequired({ inputRequests: { user_context: form({ context: { type: "string" } }) } }),
};

const resources = {
  "test://static-text": { mimeType: "text/plain", text: "Some text." },
  "test://static-binary": { mimeType: "image/png", blob: bytes },
  "test://template/123/data": { mimeType: "application/json", text: '{"id":"123"}' },
};

function find(table, name) {
  if (!Object.hasOwn(table, name)) throw new sdk.ProtocolError(sdk.INVALID_PARAMS, `There is no ${name}.`);
  return table[name];
}

function newServer() {
  const capabilities = {
    completions: {},
    logging: {},
    prompts: { listChanged: true },
    resources: { subscribe: true },
    tools: { listChanged: true },
  };
  const requestState = { verify: (state) => assert.match(state, /^(asked|step1|step2)$/) };
  const server = new sdk.McpServer({ name: "interop", version: "1" }, { capabilities, requestState });
  for (const [name, run] of Object.entries(tools)) {
    const inputSchema = sdk.fromJsonSchema(schemas[name] ?? object({}));
    server.registerTool(name, { description: name, inputSchema }, (args, context) => run(args, context, server.server));
  }
  const described = (table) => Object.keys(table).map((name) => ({ name, description: name }));
  const handlers = {
    "prompts/list": () => ({ prompts: described(prompts) }),
    "prompts/get": ({ params }, context) => find(prompts, params.name)(params.arguments ?? {}, context),
    "resources/list": () => ({ resources: described(resources).map((entry) => ({ ...entry, uri: entry.name })) }),
    "resources/templates/list": () => ({ resourceTemplates: [] }),
    "resources/read": ({ params: { uri } }) => {
      if (!Object.hasOwn(resources, uri)) throw new sdk.ResourceNotFoundError(uri);
      return { contents: [{ uri, ...resources[uri] }] };
    },
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
    "completion/complete": () => ({ completion: { values: [] } }),
  };
  for (const [method, handler] of Object.entries(handlers)) server.server.setRequestHandler(method, handler);
  return server;
}

/** Keeps every event, so that a legacy stream can be resumed. An event's id is its place in the list. */
function newEventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message }) - 1),
    async replayEventsAfter(lastId, { send }) {
      const { stream } = events[lastId];
      for (const [id, event] of events.entries()) {
        if (id > Number(lastId) && event.stream === stream) await send(String(id), event.message);
      }
      return stream;
    },
  };
}

function serveHttp() {
  const modern = sdk.createMcpHandler(newServer, { legacy: "reject" });
  notifier = modern.notify;
  const serveModern = adapters.toNodeHandler(modern);
  const isLocal = adapters.localhostHostValidation();
  const sessions = new Map();

  async function serveLegacy(request, response, body) {
    const id = request.headers["mcp-session-id"];
    let transport = sessions.get(id);
    if (id && !transport) return response.writeHead(404).end();
    if (!transport) {
      transport = new adapters.NodeStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        onsessioninitialized: (id) => sessions.set(id, transport),
        onsessionclosed: (id) => sessions.delete(id),
        eventStore: newEventStore(),
        retryInterval: 100,
      });
      await newServer().connect(transport);
    }
    await transport.handleRequest(request, response, body);
  }

  const server = http.createServer(async (request, response) => {
    if (!isLocal(request, response)) return;
    const body = request.method === "POST" ? await readJson(request).catch(() => null) : undefined;
    const isLegacy = await sdk.isLegacyRequest(await adapters.toWebRequest(request, body), body);
    await (isLegacy ? serveLegacy : serveModern)(request, response, body);
  });
  server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/mcp`));
}

if (process.argv[2] === "http") serveHttp();
else serveStdio(newServer);
