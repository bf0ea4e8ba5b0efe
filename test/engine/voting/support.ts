import { agent } from "../../../src/index.ts";
import { counted, startRuntime } from "../../support/runtime.ts";

export const pay = (cents, rest = "") => `(tool/pay {:cents ${cents}${rest}})`;

/** Never answers, and ends when its request is aborted. */
export const hang = ({ signal }) =>
  new Promise((_, reject) => signal.addEventListener("abort", () => reject(signal.reason)));

/** A runtime whose alias `m0`, `m1`… each answer with their own programs in turn, so that candidate i is script i. */
export async function panel(scripts, { tools = {}, agents = {}, returns = ":any", ...options } = {}) {
  const requests = scripts.map(() => []);
  const models = Object.fromEntries(
    scripts.map((script, index) => [
      `m${index}`,
      async (request) => {
        const programs = [script].flat();
        const program = programs[Math.min(requests[index].push(request), programs.length) - 1];
        return `\`\`\`clojure\n${typeof program === "function" ? await program(request) : program}\n\`\`\``;
      },
    ]),
  );
  const all = { pay: counted(), mail: counted(), ...tools };
  const clerk = agent({ signature: `() -> ${returns}`, prompt: "Settle it.", tools: ["*"] });
  const rt = await startRuntime({
    ...options,
    tools: all,
    agents: { clerk, ...agents },
    models: { ...models, ...options.models },
  });
  const vote = (candidates = {}, rest = {}) =>
    rt.runOutcome("clerk", {}, { candidates: { models: Object.keys(models), ...candidates }, ...rest });
  return { rt, vote, requests, ...all };
}
