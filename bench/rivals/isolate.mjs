import { open } from "node:fs/promises";
import { join } from "node:path";
import ivm from "isolated-vm";
import { scratchFolder } from "../measure.mjs";

const COPIED = "{ arguments: { copy: true }, result: { copy: true, promise: true } }";

export const scriptFor = ({ js }, serial) => `${serial} + 1;
const data = await tool("load", {});
const answer = (() => { ${js} })();
const saved = await tool("save", { job, answer });
return { receipt: saved.receipt };`;

/** Runs a model's script in a fresh isolate. `step(name, work)` is how the stack makes the reply and each call durable. */
export async function runInIsolate(step, model, service, job) {
  const script = await step("model", model);
  const isolate = new ivm.Isolate({ memoryLimit: 256 });
  try {
    const context = await isolate.createContext();
    // An isolate can wait only for a native promise, which Restate's is not.
    const call = new ivm.Reference(async (name, args) => step(name, async () => service[name](args)));
    return await context.evalClosure(
      `const job = $0, tool = (...args) => $1.apply(undefined, args, ${COPIED}); return (async () => { ${script} })();`,
      [job, call],
      { result: { copy: true, promise: true }, timeout: 30_000 },
    );
  } finally {
    isolate.dispose();
  }
}

/** The least that could be durable: each result is appended to a file, which is synced before and after the write. */
export async function startBareJournal(job) {
  const file = await open(join(scratchFolder(), "journal"), "a");
  const step = async (name, work) => {
    if (name === "save") await file.datasync();
    const result = await work();
    await file.appendFile(`${JSON.stringify(result)}\n`);
    if (name === "save") await file.datasync();
    return result;
  };
  return (input) => job(step, input);
}
