// `/v1/OPERATION`, with a bearer token.

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { sendRequest } from "./curl.ts";
import { createTempDirectory, runTrilith, startServer } from "./support.ts";

/** `post` sends the token of agent `piper` by default. */
async function startApiServer(t: TestContext) {
  const store = createTempDirectory(t);
  const server = await startServer(t, store);
  const piperToken = runTrilith(store, "--agent", "piper", "token");
  const post = (path: string, body: object, token = piperToken) =>
    sendRequest(`${server.url}/${path}`, body, "-H", `Authorization: Bearer ${token}`);
  return { store, server, post };
}

test("recalls a turn only in its user's session", async (t) => {
  const { post } = await startApiServer(t);
  const turn = { id: "1", user: "My biopsy is on Friday", assistant: "" };
  assert.equal(post("v1/capture?user=ana", turn).json.outcome, "stored");

  const countHits = (query: string): number => post(`v1/recall${query}`, { query: "biopsy" }).json.hits.length;
  assert.equal(countHits("?user=ana"), 1);
  for (const query of ["?user=ben", "?user=", "?session=s&owner=true", "?room=r&user=ana", ""]) {
    assert.equal(countHits(query), 0, query);
  }
});

test("responds 403 to a request outside the token's rights", async (t) => {
  const { server, post } = await startApiServer(t);
  const inspectorToken = server.inspector.split("#")[1];
  assert.equal(post("v1/recall?agent=main", {}).status, 403);
  assert.equal(post("v1/write_file", { path: "shared/a.md", text: "x" }).status, 403);
  assert.equal(post("overview", {}).status, 403);
  assert.equal(post("v1/note", { text: "x" }, inspectorToken).status, 403);
});

test("responds to an invalid request with the status of its cause", async (t) => {
  const { post } = await startApiServer(t);
  assert.equal(post("v1/recall?usr=ana", {}).status, 400);
  assert.equal(post("v1/dance", {}).status, 404);
  assert.equal(post("v1/note", { txt: "x" }).status, 422);
  assert.equal(post("v1/note", { text: "x".repeat(9 << 20) }).status, 413);
});

test("rejects a revoked token", async (t) => {
  const { store, post } = await startApiServer(t);
  assert.equal(post("v1/recall", {}).status, 200);
  runTrilith(store, "--agent", "piper", "token", "--revoke");
  assert.equal(post("v1/recall", {}).status, 401);
});

test("exits with code 0 on SIGTERM", async (t) => {
  const { server } = await startApiServer(t);
  assert.equal(await server.stop(), 0);
});
