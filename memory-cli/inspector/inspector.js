// The inspector. Stored text reaches the page only through `createElement`, which never parses HTML.

/**
 * @typedef {{ signal: string, points: number }} Signal
 * @typedef {{ id?: string, layer: string, text: string, score: number, at?: string, author?: string,
 *   path?: string, history?: boolean, explain?: Signal[] }} Hit
 * @typedef {{ subject: string, relation: string, object: string, subject_id?: string }} Triple
 * @typedef {Triple & { id: string, sentence: string, from: string?, until: string?, learned: string,
 *   author: string?, group: string?, sources: string[] }} Fact
 * @typedef {{ text: string, at: string, author?: string, detail: { assertion?: Triple } }} StoredRecord
 * @typedef {{ entities: { name: string, id?: string, hops: number }[],
 *   links: { subject: number, object: number, fact: Fact }[], truncated: boolean }} Subgraph
 * @typedef {{ agents: string[], records: Record<string, number>, bytes: number, model: string?,
 *   jobs: { pending: number, dead: number }, handlers?: HandlerStatus[], erasure_pending: boolean }} Status
 * @typedef {{ handler: string, pending: number, dead: number, dropped: number, cause: string?,
 *   next_attempt: string? }} HandlerStatus
 * @typedef {{ id: number, handler: string, attempts: number, cause: unknown }} DeadLetter
 */

const MS_PER_DAY = 86_400_000;
const ACCENT_COLOR = "#23867a";
const MAX_LIST_ITEMS = 30;
const SLIDER_MARGIN_DAYS = 30;
const STATUS_INTERVAL_MS = 10_000;

// Moves the token out of the address bar, so that it is in neither the history nor a screenshot.
if (location.hash) {
  sessionStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", location.pathname);
}

/** @param {string} id */
function getElement(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** @param {unknown[]} fields Falsy fields are omitted. */
function createMetadata(...fields) {
  return createElement("p", "meta", fields.filter(Boolean).join(" · "));
}

/** @param {string} text */
function createHint(text) {
  return createElement("p", "hint", text);
}

/** @param {string | null | undefined} time */
function formatDate(time) {
  return time?.slice(0, 10);
}

/**
 * @template T
 * @param {string} path
 * @param {object} request
 * @returns {Promise<T>}
 */
async function postJson(path, request) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token")}` };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(request) });
  if (response.status === 401) throw new Error("Open the address that `trilith serve` printed.");
  const body = await response.json();
  if (!response.ok) throw new Error(body.detail);
  return body;
}

/**
 * Runs `operation` as the selected agent and user.
 * @template T
 * @param {string} operation
 * @param {object} request
 * @returns {Promise<T>}
 */
function runOperation(operation, request) {
  const params = new URLSearchParams({ agent: getElement("agent").value, session: "inspector" });
  const user = getElement("user").value.trim();
  if (user) params.set("user", user);
  else params.set("owner", "true");
  return postJson(`v1/${operation}?${params}`, request);
}

/**
 * Runs `action`, and shows its error in the banner.
 * @param {() => Promise<unknown>} action
 */
function runAction(action) {
  const banner = getElement("error");
  banner.hidden = true;
  action().catch((/** @type {Error} */ error) => {
    banner.textContent = error.message;
    banner.hidden = false;
  });
}

// The recall panel

/** @param {Signal} signal */
function createSignalRow({ signal, points }) {
  const label = createElement("span", "", signal.replaceAll("_", " "));
  const bar = createElement("div", points < 0 ? "bar negative" : "bar");
  bar.style.width = `${Math.min(100, Math.abs(points) * 14)}%`;
  return createElement("div", "signal", label, bar, createElement("span", "", points.toFixed(1)));
}

/**
 * `base` and `evidence` are equal for every hit of a query, so they do not explain its rank.
 * @param {Signal} signal
 */
function affectsRank({ signal, points }) {
  return !["base", "evidence"].includes(signal) && Math.abs(points) >= 0.05;
}

/** @param {Hit} hit */
function createHitCard(hit) {
  const card = createElement(
    "article",
    "card",
    createElement("span", "score", hit.score.toFixed(2)),
    createMetadata(hit.layer, hit.path, hit.author, formatDate(hit.at), hit.history && "history"),
    createElement("p", "text", hit.text),
    ...(hit.explain ?? []).filter(affectsRank).map(createSignalRow),
  );
  if (hit.layer === "graph" && hit.id) {
    card.tabIndex = 0;
    card.onclick = () => runAction(() => selectHit(hit));
    card.onkeydown = (event) => {
      if (event.key === "Enter") card.click();
    };
  }
  return card;
}

async function runSearch() {
  /** @type {{ hits: Hit[], ms: number, degraded: { part: string, reason: string }[] }} */
  const { hits, ms, degraded } = await runOperation("recall", { query: getElement("query").value, explain: true });
  getElement("recall-summary").textContent = `${hits.length} in ${ms.toFixed(1)} ms`;
  const warnings = degraded.map(({ part, reason }) => createHint(`Without ${part}: ${reason}`));
  const cards = hits.length ? hits.map(createHitCard) : [createHint("Nothing found.")];
  getElement("hits").replaceChildren(...warnings, ...cards);
  for (const hit of hits) {
    if (hit.layer === "graph" && (await selectHit(hit))) break;
  }
}

/**
 * Shows `hit` in the graph and fact panels. Returns `false` if it is not a fact.
 * @param {Hit} hit
 */
async function selectHit(hit) {
  /** @type {StoredRecord} */
  const { detail } = await runOperation("get", { id: hit.id });
  const triple = detail.assertion;
  if (!triple) return false;
  await Promise.all([centerGraph(triple.subject_id ?? triple.subject), showFact(triple, hit.id)]);
  return true;
}

// The graph panel

const { color: textColor, backgroundColor } = getComputedStyle(getElement("graph-panel"));
const graph = cytoscape({
  container: getElement("graph"),
  maxZoom: 1.25,
  style: [
    {
      selector: "node",
      style: {
        label: "data(label)",
        width: 16,
        height: 16,
        "background-color": "#9aa7a5",
        color: textColor,
        "font-size": 13,
        "text-valign": "bottom",
        "text-margin-y": 5,
        "text-max-width": "140px",
        "text-wrap": "ellipsis",
      },
    },
    { selector: "node[hops = 1]", style: { width: 22, height: 22, "background-color": "#6db3a9" } },
    { selector: "node[hops = 0]", style: { width: 32, height: 32, "background-color": ACCENT_COLOR, "font-weight": "bold" } },
    {
      selector: "edge",
      style: {
        label: "data(label)",
        width: 1.5,
        "curve-style": "bezier",
        "target-arrow-shape": "triangle",
        "line-color": "#b5b9bd",
        "target-arrow-color": "#b5b9bd",
        color: "#7d818a",
        "font-size": 10,
        "text-rotation": "autorotate",
        "text-background-color": backgroundColor,
        "text-background-opacity": 1,
        "text-background-padding": "2px",
      },
    },
    { selector: "edge:selected", style: { width: 3, "line-color": ACCENT_COLOR, "target-arrow-color": ACCENT_COLOR } },
  ],
});
graph.on("tap", "node", (event) => runAction(() => centerGraph(event.target.data("identity"))));
graph.on("tap", "edge", (event) => runAction(() => showFact(event.target.data("fact"), event.target.id())));

let centerEntity = "";
/** Responses can arrive out of order while the slider moves, so only the latest request is drawn. */
let latestRequestId = 0;

/** @param {string} entity */
async function centerGraph(entity) {
  centerEntity = entity;
  /** @type {{ facts: Fact[] }} */
  const { facts } = await runOperation("facts", { subject: entity, history: true });
  const today = Math.floor(Date.now() / MS_PER_DAY);
  Object.assign(getElement("time"), { min: today - SLIDER_MARGIN_DAYS, max: today, value: today });
  widenSlider(facts);
  await drawGraph();
}

/**
 * Extends the slider's range, in days since the Unix epoch, to cover the intervals of `facts`.
 * @param {Fact[]} facts
 */
function widenSlider(facts) {
  const slider = getElement("time");
  for (const time of facts.flatMap((fact) => [fact.from ?? fact.learned, fact.until])) {
    const day = Math.floor(Date.parse(time ?? "") / MS_PER_DAY);
    if (day - SLIDER_MARGIN_DAYS < Number(slider.min)) slider.min = String(day - SLIDER_MARGIN_DAYS);
    if (day > Number(slider.max)) slider.max = String(day);
  }
}

async function drawGraph() {
  const requestId = ++latestRequestId;
  const asOf = new Date(Number(getElement("time").value) * MS_PER_DAY).toISOString().slice(0, 10);
  getElement("day").value = asOf;
  const request = { entity: centerEntity, hops: 2, as_of: asOf, fan_out: 8, limit: 40 };
  /** @type {Subgraph} */
  const { entities, links, truncated } = await runOperation("walk", request);
  if (requestId !== latestRequestId) return;

  const nodes = entities.map(({ name, id, hops }, index) => ({
    data: { id: `n${index}`, label: name, identity: id ?? name, hops },
  }));
  const edges = links.map(({ subject, object, fact }) => ({
    data: { id: fact.id, source: `n${subject}`, target: `n${object}`, label: fact.relation.replaceAll("_", " "), fact },
  }));
  graph.elements().remove();
  graph.add(nodes);
  graph.add(edges);
  layOutGraph();
  getElement("entity").value = entities[0]?.name ?? centerEntity;
  getElement("drawn").textContent = `${links.length} facts${truncated ? ", and more beyond" : ""}`;
  widenSlider(links.map((link) => link.fact));
}

/** The force-directed layout starts from concentric rings, so that its result is deterministic. */
function layOutGraph() {
  graph.layout({ name: "concentric", concentric: (node) => -node.data("hops"), levelWidth: () => 1 }).run();
  const layout = graph.layout({
    name: "cose",
    animate: false,
    padding: 30,
    nodeDimensionsIncludeLabels: true,
    idealEdgeLength: () => 90,
    nodeRepulsion: () => 60_000,
  });
  layout.run();
}

// The fact panel

/**
 * @param {Fact} fact
 * @param {boolean} isSelected
 */
function createIntervalRow(fact, isSelected) {
  const period = `${formatDate(fact.from) ?? "start unknown"} to ${formatDate(fact.until) ?? "now"}`;
  return createElement("div", isSelected ? "interval selected" : "interval", fact.object, createMetadata(period));
}

/** @param {string} id */
async function loadSourceCard(id) {
  /** @type {StoredRecord} */
  const { text, author, at } = await runOperation("get", { id });
  return createElement("div", "card", createMetadata(author, formatDate(at)), createElement("p", "text", text || "A file"));
}

/**
 * Shows the fact `id` with its sources, and the other values of its subject and relation.
 * @param {Triple} triple
 * @param {string | undefined} id
 */
async function showFact({ subject, subject_id, relation }, id) {
  /** @type {{ facts: Fact[] }} */
  const { facts } = await runOperation("facts", { subject: subject_id ?? subject, relation, history: true });
  const index = facts.findIndex((candidate) => candidate.id === id);
  const fact = facts[index];
  if (!fact) return;

  const firstIndex = Math.max(0, index - MAX_LIST_ITEMS / 2);
  const versions = facts.slice(firstIndex, firstIndex + MAX_LIST_ITEMS);
  const sourceCards = await Promise.all(fact.sources.slice(0, MAX_LIST_ITEMS).map(loadSourceCard));
  const metadata = createMetadata(fact.group ? `group ${fact.group}` : "private", `learned ${formatDate(fact.learned)}`);
  getElement("fact").replaceChildren(
    createElement("div", "card", createElement("p", "text", fact.sentence), metadata),
    createElement("h3", "", "History"),
    ...versions.map((version) => createIntervalRow(version, version === fact)),
    createElement("h3", "", "Sources"),
    ...(sourceCards.length ? sourceCards : [createHint(`Stated by ${fact.author ?? "an agent"}.`)]),
  );
}

// The store panel

/**
 * @param {string} name
 * @param {string | number} value
 */
function createStatusRow(name, value, isWarning = false) {
  const cells = [name, value.toLocaleString()].map((text) => createElement("span", "", text));
  return createElement("div", isWarning ? "row warning" : "row", ...cells);
}

/** @param {Status} status */
function createRecordsCard({ records, bytes, model }) {
  const rows = Object.entries(records).map(([kind, count]) => createStatusRow(kind.replace("_", " "), count));
  return createElement("div", "card", ...rows, createMetadata(`${(bytes / 1e6).toFixed(1)} MB`, model ?? "no embedding model"));
}

/**
 * @param {Status} status
 * @param {DeadLetter[]} deadLetters
 */
function createOutboxCard({ jobs, erasure_pending }, deadLetters) {
  const card = createElement("div", "card");
  card.append(createStatusRow("pending", jobs.pending), createStatusRow("dead", jobs.dead, jobs.dead > 0));
  if (erasure_pending) card.append(createStatusRow("erasure", "pending", true));
  for (const { id, handler, attempts, cause } of deadLetters.slice(0, MAX_LIST_ITEMS)) {
    card.append(createMetadata(`#${id}`, handler, `${attempts} attempts`, JSON.stringify(cause)));
  }
  return card;
}

/** @param {HandlerStatus} status */
function createHandlerCard({ handler, pending, dead, dropped, cause, next_attempt }) {
  const row = createStatusRow(handler, `${pending} pending, ${dead} dead`, Boolean(cause));
  const nextAttempt = next_attempt && `next attempt ${new Date(next_attempt).toLocaleString()}`;
  return createElement("div", "card", row, createMetadata(cause, dropped && `${dropped} results dropped`, nextAttempt));
}

/** Refreshes the panel, and returns the store's agents and the entity to draw first. */
async function showStore() {
  /** @type {{ status: Status, dead: DeadLetter[], start: string? }} */
  const { status, dead, start } = await postJson("overview", {});
  getElement("store").replaceChildren(
    createRecordsCard(status),
    createElement("h3", "", "Outbox"),
    createOutboxCard(status, dead),
    ...(status.handlers ?? []).map(createHandlerCard),
  );
  return { agents: status.agents, initialEntity: start };
}

// Start-up

/**
 * @param {string} formId
 * @param {() => Promise<unknown>} action
 */
function handleSubmit(formId, action) {
  getElement(formId).onsubmit = (event) => {
    event.preventDefault();
    runAction(action);
  };
}

/** One session's results must not stay on the page after another agent or user is selected. */
function clearResults() {
  centerEntity = "";
  graph.elements().remove();
  for (const id of ["drawn", "recall-summary", "hits", "fact"]) getElement(id).replaceChildren();
}

async function initializePage() {
  const { agents, initialEntity } = await showStore();
  for (const name of new Set(["main", ...agents])) getElement("agent").append(new Option(name));
  const showDisconnected = () => getElement("store").replaceChildren(createHint("The server has stopped."));
  setInterval(() => showStore().catch(showDisconnected), STATUS_INTERVAL_MS);
  if (initialEntity) await centerGraph(initialEntity);
}

handleSubmit("search", runSearch);
handleSubmit("graph-form", () => centerGraph(getElement("entity").value));
getElement("time").oninput = () => {
  if (centerEntity) runAction(drawGraph);
};
getElement("agent").onchange = clearResults;
getElement("user").onchange = clearResults;
runAction(initializePage);
