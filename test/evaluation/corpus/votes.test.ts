import { expect, it } from "vitest";
import { compareText } from "../../../src/interfaces/cli/compare-text.ts";
import { startRuntime } from "../../support/runtime.ts";
import { byTurn, corpusOf, REFUND, shop } from "./support.ts";

const paying = (cents) => REFUND.replace(":cents cents}", `:cents ${cents}}`);
const PROGRAMS = {
  r: REFUND,
  w: paying(7),
  v: paying(8),
  x: '(fail "no")',
  i: "(return {:paid 0})",
  u: '(return (tool/price {:order "other"}))',
};

/** The model's runs write the programs that `letters` name, in turn. */
async function recorded(letters) {
  const options = shop();
  const seats = Object.fromEntries(Object.entries(PROGRAMS).map(([letter, program]) => [letter, byTurn(program)]));
  let run = 0;
  const next = { model: (request) => seats[letters[run++]](request), price: { input: 1, output: 1 } };
  const runtime = await startRuntime({ ...options, models: { ...seats, next }, defaultModel: "r" });
  await runtime.run("clerk", { order: "a" }, { mission: "a" });
  const folder = await corpusOf(runtime);
  const compare = (more) => runtime.corpus.compare(folder, { model: "next", concurrency: 1, ...more });
  return { runtime, compare, refunds: options.tools.refund.calls };
}

it.each(["rrwx", "wwrv", "iirx", "xxxr"])("scores the runs %s as real votes of them end", async (letters) => {
  const { runtime, compare, refunds } = await recorded(letters);
  const { votes } = await compare({ candidates: 3, runs: 4 });
  expect(votes.map(({ n, quorum }) => `${quorum}/${n}`)).toEqual(["1/1", "2/2", "2/3", "3/3"]);
  for (const { n, quorum, spent, ...counts } of votes) {
    const real = { right: 0, wrongWrites: 0, failed: 0, escalated: 0, inconclusive: 0 };
    let calls = 0;
    for (let first = 0; first < 4; first++) {
      refunds.length = 0;
      const candidates = { models: [...letters.repeat(2).slice(first, first + n)], quorum, start: "quorum" };
      const { status, usage } = await runtime.runOutcome("clerk", { order: "a" }, { candidates });
      calls += usage.modelCalls;
      if (status === "diverged") real.escalated++;
      else real[refunds.length === 0 ? "failed" : refunds[0].cents === 100 ? "right" : "wrongWrites"]++;
    }
    expect({ ...counts, calls: spent.quorum.modelCalls }).toEqual({ ...real, calls: calls / 4 });
    expect(spent.all.modelCalls).toBe(n);
    expect(spent.all.cost).toBeCloseTo(spent.all.tokens / 1e6, 9);
  }
});

it("leaves a vote inconclusive only where the others have no quorum, and prints the table", async () => {
  const report = await (await recorded("rru")).compare({ candidates: 3 });
  expect(report.votes.map(({ right, inconclusive }) => [right, inconclusive])).toEqual([
    [2, 1],
    [1, 2],
    [3, 0],
    [0, 3],
  ]);
  expect(compareText(report)).toMatch(/^2 of 3 +3 +0 +0 +0 +0 +3\.0 \/ 2\.7 +\d+ \/ \d+ +0\.\d{4} \/ 0\.\d{4}$/m);
});

it("refuses a vote that its runs cannot fill, before it asks the model", async () => {
  const { compare } = await recorded("");
  await expect(compare({ candidates: 3, runs: 2 })).rejects.toThrow("needs as many runs of each mission");
  for (const candidates of [1, 2.5, 21, "3"]) await expect(compare({ candidates })).rejects.toThrow("from 2 to 20");
});
