// The requests of Graphiti's client scripts, which put the token in the base URL.

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { sendRequest } from "./curl.ts";
import { createTempDirectory, runTrilith, startServer } from "./support.ts";

const OVERDUE_MESSAGE = {
  role_type: "assistant",
  role: "Piper",
  content: "Invoice 114 is overdue",
  timestamp: "2026-02-01T09:00:00+00:00",
};
const TERMS_MESSAGE = {
  role_type: "system",
  role: "Log",
  content: "Invoice terms",
  timestamp: "2026-02-01T12:00:00Z",
  name: "openclaw-sync-ab",
  source_description: "core:USER.md",
  metadata: { lines: 1 },
};
const OVERDUE_FACT = "Piper(assistant): Invoice 114 is overdue";
const TERMS_FACT = "Log(system): Invoice terms";

function addMessage(baseUrl: string, groupId: string, message: object): number {
  return sendRequest(`${baseUrl}/messages`, { group_id: groupId, messages: [message] }).status;
}

function searchInvoiceFacts(baseUrl: string, options: object = {}): string[] {
  const { facts } = sendRequest(`${baseUrl}/search`, { query: "invoice", ...options }).json;
  return facts.map((edge: { fact: string }) => edge.fact).sort();
}

function findOverdueUuid(baseUrl: string): string {
  const messages = [{ role_type: "user", role: null, content: "overdue" }];
  const request = { group_id: "clawdbot-piper", center_node_uuid: null, messages };
  return sendRequest(`${baseUrl}/get-memory`, request).json.facts[0].uuid;
}

function sendDelete(url: string): number {
  return sendRequest(url, undefined, "-X", "DELETE").status;
}

/** Stores both messages. `piper`, `knox` and `gateway` are base URLs, each with its own token. */
async function startGraphitiServer(t: TestContext) {
  const store = createTempDirectory(t);
  const { url } = await startServer(t, store);
  const issueBaseUrl = (...args: string[]): string => `${url}/t/${runTrilith(store, "token", ...args)}`;
  const piper = issueBaseUrl("--agent", "piper");
  const knox = issueBaseUrl("--agent", "knox");
  const gateway = issueBaseUrl("--also", "piper");
  assert.equal(addMessage(piper, "clawdbot-piper", OVERDUE_MESSAGE), 200);
  assert.equal(addMessage(gateway, "clawdbot-user-main", TERMS_MESSAGE), 200);
  return { store, url, piper, knox, gateway };
}

test("answers the health check", async (t) => {
  const { piper } = await startGraphitiServer(t);
  assert.deepEqual(sendRequest(`${piper}/healthcheck`).json, { status: "ok" });
});

test("stores a repeated message once", async (t) => {
  const { knox, gateway } = await startGraphitiServer(t);
  assert.equal(addMessage(gateway, "openclaw-piper", OVERDUE_MESSAGE), 200);
  assert.deepEqual(searchInvoiceFacts(knox), [TERMS_FACT, OVERDUE_FACT]);
});

test("rejects a message for a group that the token does not write", async (t) => {
  const { url, piper, knox } = await startGraphitiServer(t);
  assert.equal(addMessage(knox, "clawdbot-piper", OVERDUE_MESSAGE), 403);
  assert.equal(addMessage(piper, "user-main", OVERDUE_MESSAGE), 403);
  assert.equal(addMessage(url, "clawdbot-piper", OVERDUE_MESSAGE), 401);
});

test("searches only episodes and current facts", async (t) => {
  const { store, knox } = await startGraphitiServer(t);
  runTrilith(store, "--agent", "knox", "note", "a private invoice");
  runTrilith(store, "fact", "add", "invoice 9", "status", "open", "--from", "2020", "--single");
  runTrilith(store, "fact", "add", "invoice 9", "status", "paid", "--from", "2021");
  const expected = [TERMS_FACT, OVERDUE_FACT, "invoice 9 status paid"];
  assert.deepEqual(searchInvoiceFacts(knox, { max_facts: 10 }), expected);
});

test("restricts a search to the requested groups", async (t) => {
  const { knox } = await startGraphitiServer(t);
  assert.deepEqual(searchInvoiceFacts(knox, { group_ids: ["clawdbot-piper"] }), [OVERDUE_FACT]);
  assert.deepEqual(searchInvoiceFacts(knox, { group_id: "user-main", max_facts: 5 }), [TERMS_FACT]);
  assert.deepEqual(searchInvoiceFacts(knox, { group_id: "system-shared" }), []);
});

test("lists an episode with its name", async (t) => {
  const { knox } = await startGraphitiServer(t);
  const episodes = sendRequest(`${knox}/episodes/clawdbot-user-main?last_n=10000`).json;
  assert.equal(episodes[0].name, TERMS_MESSAGE.name);
});

test("returns a search result by its uuid", async (t) => {
  const { knox } = await startGraphitiServer(t);
  const edge = sendRequest(`${knox}/entity-edge/${findOverdueUuid(knox)}`).json;
  assert.equal(edge.valid_at, OVERDUE_MESSAGE.timestamp);
});

test("creates an entity node", async (t) => {
  const { piper } = await startGraphitiServer(t);
  const node = { uuid: "n1", group_id: "clawdbot-piper", name: "Acme" };
  assert.equal(sendRequest(`${piper}/entity-node`, node).status, 201);
});

test("deletes an episode only for its group's writer", async (t) => {
  const { piper, knox } = await startGraphitiServer(t);
  const uuid = findOverdueUuid(knox);
  assert.equal(sendDelete(`${knox}/episode/${uuid}`), 403);
  assert.equal(sendDelete(`${piper}/episode/${uuid}`), 200);
  assert.equal(sendDelete(`${piper}/entity-edge/${uuid}`), 404);
  assert.deepEqual(searchInvoiceFacts(knox), [TERMS_FACT]);
});

test("deletes a group only for its writer", async (t) => {
  const { store, knox, gateway } = await startGraphitiServer(t);
  runTrilith(store, "fact", "add", "invoice 9", "status", "paid");
  assert.equal(sendDelete(`${knox}/group/user-main`), 403);
  assert.equal(sendDelete(`${gateway}/group/user-main`), 200);
  assert.deepEqual(searchInvoiceFacts(knox), [OVERDUE_FACT, "invoice 9 status paid"]);
});

test("refuses to clear every group", async (t) => {
  const { gateway } = await startGraphitiServer(t);
  assert.equal(sendRequest(`${gateway}/clear`, {}).status, 403);
});
