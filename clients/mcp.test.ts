// `trilith mcp`, with the official TypeScript client.

import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test, type TestContext } from "node:test";
import { PROGRAM, createTempDirectory } from "./support.ts";

async function connectClient(t: TestContext, store: string, ...options: string[]): Promise<Client> {
  const client = new Client({ name: "test", version: "1" });
  const args = ["--store", store, "mcp", ...options];
  await client.connect(new StdioClientTransport({ command: PROGRAM, args, stderr: "ignore" }));
  t.after(() => client.close());
  return client;
}

/** Returns the tool's parsed output, or `{ error }`. */
async function callTool(client: Client, name: string, args: Record<string, unknown>) {
  const { content, isError } = await client.callTool({ name, arguments: args });
  const [{ text }] = content as [{ text: string }];
  return isError ? { error: text } : JSON.parse(text);
}

/** Stores a note through `writer`. `path` is the note's file. */
async function createStoreWithNote(t: TestContext) {
  const store = createTempDirectory(t);
  const writer = await connectClient(t, store);
  const { path } = await callTool(writer, "memory_remember", { text: "The staging key rotates on Fridays" });
  return { store, writer, path };
}

test("lists the tools that these tests call", async (t) => {
  const client = await connectClient(t, createTempDirectory(t));
  const names = (await client.listTools()).tools.map((tool) => tool.name);
  const memoryNames = ["search", "get", "remember", "history", "forget", "broadcast"].map((name) => `memory_${name}`);
  assert.deepEqual(names, [...memoryNames, "knowledge"]);
});

test("reads another client's note by its citation", async (t) => {
  const { store, path } = await createStoreWithNote(t);
  const reader = await connectClient(t, store);
  const { results } = await callTool(reader, "memory_search", { query: "when does the key rotate?", maxResults: 1 });
  assert.equal(results[0].citation, `${path}#L1-L3`);
  assert.match((await callTool(reader, "memory_get", { path, from: 3 })).text, /^- .* Fridays\n$/);
});

test("delivers another client's broadcast with a search", async (t) => {
  const { store, writer } = await createStoreWithNote(t);
  const reader = await connectClient(t, store);
  await callTool(writer, "memory_broadcast", { text: "the build is green", category: "status" });
  const { broadcasts } = await callTool(reader, "memory_search", { query: "when does the key rotate?" });
  assert.equal(broadcasts[0].text, "the build is green");
});

test("ends a single-valued fact at its next value", async (t) => {
  const client = await connectClient(t, createTempDirectory(t));
  const port = { subject: "api", relation: "port" };
  await callTool(client, "memory_remember", { ...port, object: "8080", from: "2020", singleValued: true });
  await callTool(client, "memory_remember", { ...port, object: "9090", from: "2021" });
  assert.equal((await callTool(client, "memory_history", { entity: "api" })).facts[0].until, "2021");
});

test("calls the knowledge tool", async (t) => {
  const client = await connectClient(t, createTempDirectory(t));
  assert.equal((await callTool(client, "knowledge", { action: "graph_stats" })).total_nodes, 0);
});

test("hides the owner's note from a guest", async (t) => {
  const { store, path } = await createStoreWithNote(t);
  const guest = await connectClient(t, store, "--user", "ana");
  assert.equal((await callTool(guest, "memory_get", { path })).status, "not_found");
  const output = await callTool(guest, "memory_search", { query: "key", agent: "main" });
  assert.deepEqual(output.results, []);
  assert.deepEqual(output.ignoredArguments, ["agent"]);
});

test("forgets a search result", async (t) => {
  const { writer } = await createStoreWithNote(t);
  const { results } = await callTool(writer, "memory_search", { query: "key" });
  assert.equal((await callTool(writer, "memory_forget", { id: results[0].id })).records.chunk, 1);
  assert.deepEqual(await callTool(writer, "memory_search", { query: "key" }), { provider: "trilith", results: [] });
});

test("serves the protocol version that has no handshake", (t) => {
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const input = `${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/list", params: { _meta } })}\n`;
  const args = ["--store", createTempDirectory(t), "mcp", "--no-knowledge"];
  const output = execFileSync(PROGRAM, args, { input, encoding: "utf8" });
  assert.equal(JSON.parse(output).result.tools.length, 6);
});
