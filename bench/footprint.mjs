import { strictEqual } from "node:assert";
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { createRuntime, tool } from "../dist/index.js";
import { figure, median, printTable, scratchFolder, timed, untilItWorks } from "./measure.mjs";

const WAITING = 10_000;
const RUNAWAYS = 8;

/** Bytes of live heap for each of many programs that wait on a tool. */
async function waitingHeap() {
  // The tool holds what a real one would: the means to answer later.
  const answers = [];
  const wait = tool({ effect: "read", run: () => new Promise((resolve) => answers.push(resolve)) });
  const rt = await createRuntime({ tools: { wait }, sandboxes: 1 });
  const heaps = async () => {
    gc();
    return [process.memoryUsage().heapUsed, await rt.host.sandboxes.heapBytes()];
  };
  await rt.eval("1");
  const before = await heaps();
  for (let n = 0; n < WAITING; n++) void rt.eval("(inc (tool/wait {:n data/n}))", { data: { n } });
  await untilItWorks(() => strictEqual(answers.length, WAITING));
  const grown = (await heaps()).map((bytes, side) => (bytes - before[side]) / WAITING / 1024);
  await rt.close();
  return grown;
}

async function startUp() {
  const cwd = scratchFolder();
  const cli = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
  const run = async (...args) => (await timed(() => execFileSync(process.execPath, args, { cwd }))).ms;
  const [bare, ours] = [[], []];
  for (let round = 0; round < 21; round++) {
    bare.push(await run("-e", "0"));
    ours.push(await run(cli, "eval", "(+ 1 2)"));
  }
  return [median(ours), median(bare)];
}

/** The slowest answer to a small program, over three seconds from when the runaways start. */
async function amongRunaways() {
  const rt = await createRuntime();
  await rt.eval("1");
  for (let count = 0; count < RUNAWAYS; count++) void rt.eval("(loop [] (recur))");
  let slowest = 0;
  for (const end = performance.now() + 3000; performance.now() < end; ) {
    const { ms, value } = await timed(() => rt.eval("(+ 1 2)"));
    strictEqual(value.value, 3);
    slowest = Math.max(slowest, ms);
  }
  await rt.close();
  return slowest;
}

async function footprint() {
  const [host, sandbox] = await waitingHeap();
  const [ours, bare] = await startUp();
  printTable(
    ["Work", "Result"],
    [
      [
        "Heap for each of 10,000 waiting programs",
        `${(host + sandbox).toFixed(1)} KB: ${figure(host)} in the host, ${figure(sandbox)} in the sandbox`,
      ],
      [
        "`onceover eval '(+ 1 2)'`, whole process",
        `${figure(ours)} ms, against ${figure(bare)} ms for \`node -e 0\`: ${(ours / bare).toFixed(1)}x`,
      ],
      [`Slowest small program beside ${RUNAWAYS} runaways`, `${figure(await amongRunaways())} ms`],
    ],
  );
}

export const sections = { footprint };
