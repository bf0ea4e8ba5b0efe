import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

export { freePort } from "../test/support/free-port.mjs";

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

export const geometricMean = (values) =>
  Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);

export const figure = (value) =>
  value === undefined ? "" : value >= 100 ? Math.round(value).toLocaleString("en-US") : value.toPrecision(2);

export function printTable(header, rows) {
  const line = (cells) => `| ${cells.join(" | ")} |`;
  console.log(`\n${[header, header.map(() => "---"), ...rows].map(line).join("\n")}`);
}

export async function timed(work) {
  const began = performance.now();
  const value = await work();
  return { ms: performance.now() - began, value };
}

/** Jobs a second, with `inFlight` running at once. */
export async function throughput(jobs, inFlight, job) {
  let started = 0;
  const lane = async () => {
    while (started < jobs) await job(started++);
  };
  const { ms } = await timed(() => Promise.all(Array.from({ length: inFlight }, lane)));
  return (jobs / ms) * 1000;
}

// Each folder and server that a benchmark makes is cleared away by a listener of its own.
process.setMaxListeners(50);

export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "onceover-bench-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true, maxRetries: 10 }));
  return folder;
}

export async function untilItWorks(attempt) {
  for (let tries = 0; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (tries === 300) throw error;
      await new Promise((resolve) => setTimeout(resolve, 100));
    }
  }
}
