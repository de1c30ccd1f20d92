// The OpenClaw plugin, which runs alongside OpenClaw's own memory. It forwards each run's identity
// and messages to `trilith pipe`, which applies the access and capture rules. Broadcasts are
// delivered with a recall, and sent by a capture.

import { randomUUID } from "node:crypto";
import type { OpenClawPluginApi } from "openclaw/plugin-sdk/plugin-entry";
import { type Identity, resolveIdentity } from "./identity.ts";
import { Pipe } from "./pipe.ts";
import { attributeMessage, isAutomated, type Message, type RunStart, splitRunIntoTurns, type Turn } from "./turns.ts";

const RECALL_TIMEOUT_MS = 300;
/** The part of `RECALL_TIMEOUT_MS` that is reserved for sending the call and its reply. */
const PIPE_OVERHEAD_MS = 50;
const CAPTURE_TIMEOUT_MS = 20_000;

/** Only the prompt hook receives a run's provenance, so its result is kept for the capture. */
type RunState = RunStart & { identity: Identity; missedRecall: boolean };

async function captureTurn(pipe: Pipe, identity: Identity, id: string, turn: Turn, missedRecall: boolean): Promise<void> {
  const captureMessages = async (messages: Message[]): Promise<string> => {
    const request = { id, messages, missed_recall: missedRecall };
    const { outcome } = (await pipe.sendCall({ ...identity, op: "capture_latest", request }, CAPTURE_TIMEOUT_MS)) as { outcome: string };
    return outcome;
  };
  // A turn that the next message interrupted has no final reply. Its user message is still kept.
  if ((await captureMessages(turn)) === "unchanged") await captureMessages([turn[0], { role: "assistant", content: "" }]);
}

export default {
  id: "trilith",
  name: "Trilith",
  description: "Recalls before each prompt and captures each turn, separately for each user.",
  register(api: OpenClawPluginApi): void {
    const { command = "trilith", store } = (api.pluginConfig ?? {}) as { command?: string; store?: string };
    const pipe = new Pipe(command, store);
    const runs = new Map<string, RunState>();
    const logWarning = (summary: string, cause: unknown): void => api.logger.warn(`trilith: ${summary}: ${String(cause)}`);

    api.registerService({ id: "trilith", start: () => void pipe.startProcess(), stop: () => pipe.stopProcess() });

    api.on("before_prompt_build", async (event, context) => {
      try {
        const identity = resolveIdentity(api, context);
        const historyLength = event.messages?.length ?? Infinity;
        const run = { identity, startedAt: Date.now(), historyLength, missedRecall: true };
        if (context.runId) runs.set(context.runId, run);
        const request = { query: event.currentUserMessage ?? event.prompt, deadline_ms: RECALL_TIMEOUT_MS - PIPE_OVERHEAD_MS };
        const { text } = (await pipe.sendCall({ ...identity, op: "render", request }, RECALL_TIMEOUT_MS)) as { text: string };
        run.missedRecall = false;
        return text ? { prependContext: text } : undefined;
      } catch (error) {
        return void logWarning("nothing was recalled", error);
      }
    });

    api.on("agent_end", async (event, context) => {
      const runId = event.runId ?? context.runId ?? randomUUID();
      const knownRun = runs.get(runId);
      runs.delete(runId);
      if (!event.success) return;
      try {
        // Without the prompt hook's state, all but the last turn counts as history.
        const run = knownRun ?? { identity: resolveIdentity(api, context), startedAt: Infinity, historyLength: Infinity, missedRecall: false };
        const turns = splitRunIntoTurns(event.messages as Message[], run);
        for (const [index, turn] of turns.entries()) {
          // An automated turn is captured blank, which only acknowledges the recalled broadcasts.
          const identity = isAutomated(turn[0]) ? run.identity : attributeMessage(turn[0], run.identity, turns);
          const messages: Turn = isAutomated(turn[0]) ? [{ role: "user", content: "" }] : turn;
          const turnId = index === 0 ? runId : `${runId}/${index}`;
          const logFailure = (cause: unknown): void => logWarning(`turn ${turnId} was not captured`, cause);
          if (identity) await captureTurn(pipe, identity, turnId, messages, run.missedRecall).catch(logFailure);
          else logFailure("its sender or chat is not the run's; `trilith import` stores it under its own sender");
        }
      } catch (error) {
        logWarning(`run ${runId} was not captured`, error);
      }
    });
  },
};
