import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { json, startProvider, WIRES } from "./loopback.ts";

const run = async (...args) => (await promisify(execFile)(process.execPath, args)).stdout.trim().split("\n");

it("runs the failover example", async () => {
  expect(await run("examples/failover/main.mjs")).toEqual([
    "main failed: alias-exhausted, billing",
    "From TypeScript: receipt-1",
    "From Lisp: receipt-2",
    "Refunds made: A, B",
  ]);
});

it("runs the budgets example", async () => {
  expect(await run("examples/budgets/main.mjs")).toEqual([
    "Limit 200: full branch, 120 model calls, 30 urgent",
    expect.stringMatching(/^Limit 50: cheap branch, 40 model calls, \d+ urgent$/),
  ]);
});

it("scores the budget experiment, here on a scripted model that samples only when it is shown the card", async () => {
  const { baseURL } = await startProvider((response, { body }) => {
    const program = JSON.stringify(body).includes("Never sample writes")
      ? "(return (:value (estimate/total {:tool-calls 1} #(:cents (tool/order {:id %})) data/ids)))"
      : "(return (reduce + (pmap #(:cents (tool/order {:id %})) data/ids)))";
    json(200, WIRES.openai.reply(program))(response);
  });
  const flags = ["--model", "ollama:m", "--base-url", baseURL, "--price", "1,1", "--tasks", "1"];
  const rows = (await run("scripts/budget-experiment.mjs", ...flags)).map((line) => JSON.parse(line));
  expect(rows.map(({ card, budget, passRate }) => [card, budget, passRate])).toEqual([
    [false, "tight", 0],
    [false, "ample", 1],
    [true, "tight", 1],
    [true, "ample", 1],
  ]);
});
