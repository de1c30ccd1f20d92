// The plugin in the real OpenClaw, with a mock model server on the loopback interface.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { promisify } from "node:util";
import { PROGRAM, createTempDirectory, runTrilith } from "./support.ts";

function formatChunk(delta: object, finishReason: string | null): string {
  const choices = [{ index: 0, delta, finish_reason: finishReason }];
  return `data: ${JSON.stringify({ id: "r", object: "chat.completion.chunk", choices })}\n\n`;
}

/** Replies "Noted." to every chat completion, and records the request bodies. */
async function startMockModel(t: TestContext): Promise<{ baseUrl: string; requests: string[] }> {
  const requests: string[] = [];
  const server = createServer(async (request, response) => {
    requests.push(JSON.stringify(await json(request)));
    response.writeHead(200, { "Content-Type": "text/event-stream" });
    const reply = formatChunk({ role: "assistant", content: "Noted." }, null);
    response.end(`${reply}${formatChunk({}, "stop")}data: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close());
  return { baseUrl: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, requests };
}

/** Configures OpenClaw in `home` with the plugin, and returns OpenClaw's state directory. */
function configureOpenClaw(home: string, store: string, baseUrl: string): string {
  const stateDirectory = join(home, ".openclaw");
  const pluginDirectory = join(home, "plugin");
  mkdirSync(join(stateDirectory, "workspace"), { recursive: true });
  cpSync("adapters/openclaw", pluginDirectory, { recursive: true });

  const provider = { baseUrl, apiKey: "none", api: "openai-completions", models: [{ id: "m", name: "m" }] };
  const plugin = { enabled: true, hooks: { allowConversationAccess: true }, config: { command: PROGRAM, store } };
  const config = {
    update: { checkOnStart: false },
    models: { mode: "replace", catalogRefresh: { enabled: false }, providers: { local: provider } },
    agents: { defaults: { model: { primary: "local/m" }, skipBootstrap: true } },
    memory: { search: { provider: "none" } },
    plugins: { allow: ["trilith", "memory-core"], load: { paths: [pluginDirectory] }, entries: { trilith: plugin } },
  };
  writeFileSync(join(stateDirectory, "openclaw.json"), JSON.stringify(config));
  return stateDirectory;
}

async function runOpenClawTurn(home: string, sessionKey: string, message: string): Promise<void> {
  const script = resolve("node_modules/openclaw/openclaw.mjs");
  const args = [script, "agent", "--local", "--session-key", sessionKey, "--message", message];
  const env = { PATH: process.env.PATH, HOME: home, DO_NOT_TRACK: "1", OPENCLAW_NO_AUTO_UPDATE: "1", OPENCLAW_OFFLINE: "1" };
  const { stderr } = await promisify(execFile)(process.execPath, args, { env, cwd: home });
  assert.doesNotMatch(stderr, /trilith: /);
}

// The subtests share three turns, because starting OpenClaw is slow.
test("running three turns in OpenClaw", async (t) => {
  const home = createTempDirectory(t);
  const store = join(home, "store");
  const model = await startMockModel(t);
  const stateDirectory = configureOpenClaw(home, store, model.baseUrl);
  const capturePrompt = async (sessionKey: string, message: string): Promise<string> => {
    await runOpenClawTurn(home, sessionKey, message);
    return model.requests.at(-1) ?? "";
  };

  runTrilith(store, "broadcast", "the demo moved to Thursday");
  const firstPrompt = await capturePrompt("agent:main:main", "I keep my bees in Alfama");
  const nextSessionPrompt = await capturePrompt("agent:main:explicit:tuesday", "Where are my bees?");
  const groupPrompt = await capturePrompt("agent:main:telegram:group:5", "Where are my bees?");

  await t.test("delivers a broadcast to each kind of session", () => {
    assert.match(firstPrompt, /the demo moved/);
    assert.match(groupPrompt, /the demo moved/);
  });

  await t.test("recalls the owner's message in their next session", () => {
    assert.match(nextSessionPrompt, /recalled-memory.*Alfama/);
  });

  await t.test("keeps the owner's message out of a group's prompt", () => {
    assert.doesNotMatch(groupPrompt, /Alfama/);
  });

  await t.test("imports OpenClaw's own transcripts of the owner's turns", () => {
    const { sources } = JSON.parse(runTrilith(join(home, "other"), "import", stateDirectory, "--owner", "--json"));
    const transcripts = sources.find((source: { what: string }) => source.what.startsWith("transcript"));
    assert.equal(transcripts.added, 4);
    assert.equal(Object.keys(transcripts.skipped).length, 1);
  });
});
