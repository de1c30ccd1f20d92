// Runs the `trilith` binary on a temporary store.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";

export const PROGRAM = resolve(process.env.TRILITH_PROGRAM ?? "target/debug/trilith");

/** Creates a directory that is deleted when `test` ends. */
export function createTempDirectory(test: TestContext): string {
  const directory = mkdtempSync(join(tmpdir(), "trilith-"));
  test.after(() => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  return directory;
}

/** Runs one command on `store`, and returns its trimmed standard output. */
export function runTrilith(store: string, ...args: string[]): string {
  return execFileSync(PROGRAM, ["--store", store, ...args], { encoding: "utf8", stdio: "pipe" }).trim();
}

export type Server = {
  url: string;
  /** The inspector's URL, with its token as the fragment. */
  inspector: string;
  /** Sends SIGTERM, and returns the exit code. */
  stop: () => Promise<number | null>;
};

/** Starts `trilith serve` on a free port, until `test` ends. */
export async function startServer(test: TestContext, store: string): Promise<Server> {
  const args = ["--store", store, "serve", "--port", "0", "--json"];
  const child = spawn(PROGRAM, args, { stdio: ["ignore", "pipe", "ignore"] });
  test.after(() => child.kill());
  const [firstLine] = (await once(createInterface(child.stdout), "line")) as [string];
  const stop = async (): Promise<number | null> => {
    child.kill();
    const [exitCode] = (await once(child, "exit")) as [number | null];
    return exitCode;
  };
  return { ...JSON.parse(firstLine), stop };
}
