// Calls a `trilith pipe` child process over JSON lines. The process is started on the first call,
// and restarted if it exits.

import { type ChildProcessByStdio, spawn } from "node:child_process";
import type { Socket } from "node:net";
import { homedir } from "node:os";
import { createInterface } from "node:readline";
import type { Readable, Writable } from "node:stream";

type Reply = { id?: number; response?: unknown; error?: string };
type Child = ChildProcessByStdio<Writable, Readable, null>;

/** The minimum time between the process's exit and its restart. Calls fail meanwhile. */
const RESTART_DELAY_MS = 5_000;

export class Pipe {
  readonly #command: string;
  readonly #store: string | undefined;
  readonly #pendingCalls = new Map<number, (reply: Reply) => void>();
  #child: Child | undefined;
  #exitedAt = -Infinity;
  #nextCallId = 0;

  constructor(command: string, store: string | undefined) {
    this.#command = command;
    this.#store = store;
  }

  /** Returns the running process, or starts one. */
  startProcess(): Child {
    if (this.#child) return this.#child;
    if (performance.now() - this.#exitedAt < RESTART_DELAY_MS) throw new Error(`${this.#command} is not running`);
    const args = this.#store ? ["--store", this.#store, "pipe"] : ["pipe"];
    // In the home directory, the default store is the personal one.
    const child = spawn(this.#command, args, { cwd: homedir(), stdio: ["pipe", "pipe", "inherit"] });
    child.on("error", (error) => this.#handleExit(child, error.message));
    child.on("close", () => this.#handleExit(child, `${this.#command} ended`));
    child.stdin.on("error", (error) => this.#handleExit(child, error.message));
    createInterface(child.stdout).on("line", (line) => this.#handleReply(child, line));
    // The child exits at the end of its input, so it need not keep a one-shot command alive.
    for (const handle of [child, child.stdin as Socket, child.stdout as Socket]) handle.unref();
    this.#child = child;
    return child;
  }

  /** Resolves with the response to `call`, or rejects with its error or after `timeoutMs`. */
  sendCall(call: object, timeoutMs: number): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const id = this.#nextCallId++;
      const { stdin } = this.startProcess();
      const timer = setTimeout(() => settleCall({ error: `no answer within ${timeoutMs} ms` }), timeoutMs);
      const settleCall = ({ response, error }: Reply): void => {
        clearTimeout(timer);
        this.#pendingCalls.delete(id);
        if (error === undefined) resolve(response);
        else reject(new Error(error));
      };
      this.#pendingCalls.set(id, settleCall);
      stdin.write(`${JSON.stringify({ id, ...call })}\n`);
    });
  }

  /** Closes the process's input. It answers the pending calls, and then exits. */
  stopProcess(): void {
    this.#child?.stdin.end();
    this.#child = undefined;
  }

  #handleReply(child: Child, line: string): void {
    try {
      const reply = JSON.parse(line) as Reply;
      this.#pendingCalls.get(reply.id ?? -1)?.(reply);
    } catch {
      this.#handleExit(child, `${this.#command} is not Trilith`);
    }
  }

  /** Rejects the pending calls with `error`, unless `child` has already been replaced. */
  #handleExit(child: Child, error: string): void {
    if (this.#child !== child) return;
    this.#child = undefined;
    this.#exitedAt = performance.now();
    for (const settleCall of this.#pendingCalls.values()) settleCall({ error });
  }
}
