// The inspector's page, in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { chromium, type Page } from "playwright-core";
import { createTempDirectory, runTrilith, startServer } from "./support.ts";

const MILLISECONDS_PER_DAY = 86_400_000;
const MARKUP = '<script>document.title="run"</script><img src=x onerror="document.title=1">';
const FACTS = [
  ["Dana", "manages", "Acme"],
  ["Acme", "owes", "invoice 114"],
  ["Acme", "based_in", "Porto"],
  ["Raul", "contact_of", "Acme"],
  ["Acme", "uses", "Ledger API"],
  ["Dana", "manages", "Globex"],
  ["Dana", "reports_to", "Odile"],
  ["Knox", "maintains", "Ledger API"],
  ["Ledger API", "runs_on", "port 9090"],
  ["invoice 114", "due_on", "30 January"],
];

async function openInspector(t: TestContext, store: string): Promise<Page> {
  const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1400, height: 820 } });
  page.on("pageerror", (error) => assert.fail(error));
  const server = await startServer(t, store);
  await page.goto(server.inspector);
  await page.locator("#drawn", { hasText: "facts" }).waitFor();
  return page;
}

/** Submits `query`, and waits until the hits contain `expected`. */
async function submitQuery(page: Page, query: string, expected: string): Promise<void> {
  await page.fill("#query", query);
  await page.press("#query", "Enter");
  await page.locator("#hits", { hasText: expected }).waitFor();
}

function createAcmeStore(t: TestContext): string {
  const store = createTempDirectory(t);
  const runAsPiper = (...args: string[]): string => runTrilith(store, "--agent", "piper", ...args);
  const callText = "Call with Dana: Acme moves from cheques to wire transfers in March.";
  const callId = runAsPiper("log", callText, "--at", "2026-02-24");
  runAsPiper("fact", "add", "Acme", "pays_by", "cheque", "--from", "2023-05", "--single");
  runAsPiper("fact", "add", "Acme", "pays_by", "wire", "--from", "2026-03", "--source", callId);
  for (const fact of FACTS) {
    runAsPiper("fact", "add", ...fact, "--from", "2025");
  }
  runAsPiper("note", "Acme tends to pay a week late. Chase Raul first.");
  runAsPiper("fact", "add", `widget ${MARKUP}`, "has", MARKUP, "--source", runAsPiper("log", MARKUP));
  return store;
}

/** Returns line `index` of a Graphiti dump in which every second fact points to `hub`. */
function buildDumpLine(index: number): string {
  return JSON.stringify({
    type: "fact",
    uuid: `${index}`,
    source: `person${index % 25_000}`,
    name: ["KNOWS", "LIKES", "OWES"][index % 3],
    target: index % 2 ? "hub" : `person${(index * 7) % 24_989}`,
    created_at: `${2000 + (index % 23)}-01-01T00:00:00Z`,
  });
}

// The subtests share one page, and run in order, because starting a browser is slow.
test("inspecting an agent's memory", async (t) => {
  const page = await openInspector(t, createAcmeStore(t));
  await page.selectOption("#agent", "piper");
  await submitQuery(page, "how does Acme pay?", "a week late");

  await t.test("shows the top fact's source", async () => {
    await page.locator("#fact", { hasText: "Call with Dana" }).waitFor();
  });

  await t.test("shows the top fact's previous value", async () => {
    assert.match(await page.innerText("#fact"), /cheque\s+2023-05 to 2026-03/);
  });

  await t.test("shows the signals of each hit", async () => {
    assert.ok((await page.locator("#hits .signal").count()) > 3);
  });

  await t.test("draws the graph at the selected date", async () => {
    await page.locator("#drawn", { hasText: "11 facts" }).waitFor();
    if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
    await page.locator("#time").fill(String(Date.parse("2024-01-01") / MILLISECONDS_PER_DAY));
    await page.locator("#drawn", { hasText: /^1 fact/ }).waitFor();
  });

  await t.test("renders stored markup as text", async () => {
    await submitQuery(page, "widget", MARKUP);
    await page.locator("#fact", { hasText: MARKUP }).waitFor();
    assert.equal(await page.title(), "Trilith");
    assert.equal(await page.locator("main script, main img").count(), 0);
  });

  await t.test("searches within the selected user's scope", async () => {
    await page.fill("#user", "ana");
    await submitQuery(page, "Acme", "Nothing found");
  });
});

test("draws a hub among 100,000 facts", async (t) => {
  const directory = createTempDirectory(t);
  const store = join(directory, "store");
  const dumpPath = join(directory, "dump.jsonl");
  writeFileSync(dumpPath, Array.from({ length: 100_000 }, (_, index) => buildDumpLine(index)).join("\n"));
  runTrilith(store, "import", dumpPath);

  const page = await openInspector(t, store);
  assert.match(await page.innerText("#store"), /assertion\s+100,000/);
  const startTime = performance.now();
  await page.fill("#entity", "hub");
  await page.press("#entity", "Enter");
  await page.locator("#drawn", { hasText: "40 facts, and more beyond" }).waitFor();
  await submitQuery(page, "whom does person777 know?", "person777 knows");
  t.diagnostic(`drawing the hub and one search took ${Math.round(performance.now() - startTime)} ms`);
});
