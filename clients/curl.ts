// An HTTP client that runs curl, as the scripts for Graphiti do.

import { execFileSync } from "node:child_process";

/** Sends a POST if there is a `body`, and otherwise a GET. `json` is the text if that is not JSON. */
export function sendRequest(url: string, body?: object, ...curlOptions: string[]) {
  const bodyOptions = body ? ["-H", "Content-Type: application/json", "--data-binary", "@-"] : [];
  const args = ["-s", "--noproxy", "*", "-w", "\n%{http_code}", ...bodyOptions, ...curlOptions, url];
  const output = execFileSync("curl", args, { input: JSON.stringify(body ?? ""), encoding: "utf8" });
  const statusIndex = output.lastIndexOf("\n");
  const text = output.slice(0, statusIndex);
  return { status: Number(output.slice(statusIndex)), json: /^[[{]/.test(text) ? JSON.parse(text) : text };
}
