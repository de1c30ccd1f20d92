// The OpenClaw plugin and the real `trilith pipe`, with a mock of the gateway's hook API.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import plugin from "../adapters/openclaw/index.ts";
import { PROGRAM, createTempDirectory, runTrilith } from "./support.ts";

type Hook = (event: object, context: object) => Promise<{ prependContext: string } | undefined>;

const TELEGRAM_DIRECT = { channel: "telegram", senderId: "31", chatId: "31" };
const TELEGRAM_ROOM = { sessionKey: "agent:main:telegram:group:-9", channel: "telegram", senderId: "31", chatId: "-9" };

/** Starts the plugin. `entry` is what OpenClaw returns as the session's entry. */
async function startGateway(t: TestContext, entry: object = { chatType: "direct" }, config: object = {}) {
  const store = createTempDirectory(t);
  writeFileSync(join(store, "trilith.toml"), "access.owners = ['telegram:31', 'slack:U1', 'discord:41', 'matrix:@jo:x.test']\naccess.rooms_with_memory = ['telegram:-9']");
  runTrilith(store, "note", "The safe is behind the mirror");
  const hooks = new Map<string, Hook>();
  const api = {
    config,
    pluginConfig: { command: PROGRAM, store },
    logger: { warn: () => {} },
    runtime: { sandbox: { resolveWorkspaceAuthority: () => ({ sandboxed: false }) }, agent: { session: { getSessionEntry: () => entry } } },
    registerService: (service: { stop: () => void }) => t.after(() => service.stop()),
    on: (name: string, hook: Hook) => hooks.set(name, hook),
  };
  plugin.register(api as never);
  const callHook = (name: string, event: object, context: object) => hooks.get(name)!(event, { agentId: "main", sessionKey: "agent:main:main", trigger: "user", runId: "r1", ...context });
  // A capture has a long timeout, so this waits for the child process to start.
  await callHook("agent_end", { success: true, messages: [{ role: "user", content: "" }] }, TELEGRAM_DIRECT);

  return {
    store,
    /** Whether the owner's private note reaches the prompt. A recall that times out is repeated. */
    async recallsPrivateNote(context: object): Promise<boolean> {
      for (;;) {
        let didFail = false;
        api.logger.warn = () => void (didFail = true);
        const result = await callHook("before_prompt_build", { prompt: "where is the safe?", messages: [] }, context);
        if (!didFail) return result?.prependContext.includes("mirror") ?? false;
      }
    },
    /** Runs both hooks, and returns the sorted texts of the stored messages. */
    async captureRun(context: object, history: object[], messages: object[]): Promise<string[]> {
      await callHook("before_prompt_build", { prompt: "hello", messages: history }, context);
      const current = messages.map((message) => ({ ...message, timestamp: Date.now() }));
      await callHook("agent_end", { success: true, messages: [...history, ...current] }, context);
      return [...runTrilith(store, "export").matchAll(/"text":"(msg-[^"]*)"/g)].map((match) => match[1]!).sort();
    },
  };
}

function buildUserMessage(content: string, senderId: string, conversationRef = "c1"): object {
  return { role: "user", content, __openclaw: { senderId, transport: { channel: "telegram", conversationRef } } };
}

const buildReply = (content: string): object => ({ role: "assistant", content });
const TOOL_ROUND = [{ role: "assistant", content: [], stopReason: "toolUse" }, { role: "toolResult", content: "x".repeat(1 << 20) }];

test("a stale direct chat type gives a group no private memory", async (t) => {
  const origin = { chatType: "direct", provider: "slack", from: "slack:U1", to: "user:U1", nativeChannelId: "C5" };
  const gateway = await startGateway(t, { chatType: "direct", delivery: { kind: "external", origin } });
  for (const context of [{ ...TELEGRAM_DIRECT, chatId: "-1007" }, { channel: "slack", senderId: "U1", chatId: "C5" }, { channel: "discord", senderId: "41" }, { chatId: "-1007" }]) {
    assert.equal(await gateway.recallsPrivateNote(context), false, JSON.stringify(context));
  }
});

test("a direct chat keeps its memory whatever form its chat id has", async (t) => {
  const origin = { chatType: "direct", provider: "matrix", from: "matrix:@jo:x.test", to: "room:!dm:x.test" };
  const gateway = await startGateway(t, { chatType: "direct", delivery: { kind: "external", origin } });
  for (const context of [TELEGRAM_DIRECT, { channel: "slack", senderId: "U1", chatId: "D5" }, { channel: "discord", senderId: "41", chatId: "900", channelId: "41" }, { channel: "matrix", senderId: "@jo:x.test", chatId: "!dm:x.test" }, {}]) {
    assert.equal(await gateway.recallsPrivateNote(context), true, JSON.stringify(context));
  }
});

test("the chat page of a gateway with roles is not the owner's", async (t) => {
  const gateway = await startGateway(t, { chatType: "direct" }, { gateway: { roles: {} } });
  assert.equal(await gateway.recallsPrivateNote({ channel: "webchat", chatId: "webchat" }), false);
});

test("a signed-in owner's message on the chat page is stored", async (t) => {
  const message = { role: "user", content: "msg-1", __openclaw: { senderId: "profile-1", senderIsOwner: true } };
  assert.deepEqual(await (await startGateway(t)).captureRun({ channel: "webchat" }, [], [message, buildReply("msg-2")]), ["msg-1", "msg-2"]);
});

test("every message of a steered run is stored, and none of the history", async (t) => {
  const history = [buildUserMessage("msg-old", "31"), ...TOOL_ROUND].map((message) => ({ ...message, timestamp: 1 }));
  const messages = [buildUserMessage("msg-1", "31"), ...TOOL_ROUND, buildUserMessage("msg-2", "31"), buildReply("msg-3"), buildUserMessage("msg-4", "31"), buildReply("msg-5")];
  const stored = await (await startGateway(t)).captureRun(TELEGRAM_DIRECT, history, messages);
  assert.deepEqual(stored, ["msg-1", "msg-2", "msg-3", "msg-4", "msg-5"]);
});

test("a message steered in from another sender or chat is not stored as the run's", async (t) => {
  for (const foreignMessage of [buildUserMessage("msg-2", "52"), buildUserMessage("msg-2", "31", "c2"), { role: "user", content: "msg-2" }]) {
    const messages = [buildUserMessage("msg-1", "31"), ...TOOL_ROUND, foreignMessage, buildReply("msg-3")];
    assert.deepEqual(await (await startGateway(t)).captureRun(TELEGRAM_DIRECT, [], messages), ["msg-1"]);
  }
});

test("a message steered into a room's run is forgotten with its own sender", async (t) => {
  const gateway = await startGateway(t, { chatType: "group" });
  await gateway.captureRun(TELEGRAM_ROOM, [], [buildUserMessage("msg-1", "31"), ...TOOL_ROUND, buildUserMessage("msg-2", "52"), buildReply("msg-3")]);
  assert.equal(JSON.parse(runTrilith(gateway.store, "forget", "--user", "telegram:52", "--json")).records.message, 2);
});

test("a reply that the message tool sent is stored", async (t) => {
  const call = { type: "toolCall", id: "t1", name: "message", arguments: { action: "send", message: "msg-2" } };
  const messages = [buildUserMessage("msg-1", "31"), { role: "assistant", content: [call], stopReason: "toolUse" }, { role: "toolResult", toolCallId: "t1", content: "sent" }];
  assert.deepEqual(await (await startGateway(t)).captureRun(TELEGRAM_DIRECT, [], messages), ["msg-1", "msg-2"]);
});
