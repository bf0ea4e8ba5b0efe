import { expect, it } from "vitest";
import { paired, passInterval } from "../../../src/evaluation/corpus/statistics.ts";
import { workflow } from "../../../src/index.ts";
import { startRuntime } from "../../support/runtime.ts";
import { byTurn, corpusOf, REFUND, shop } from "./support.ts";

async function recorded(models, more = {}, corpus = {}) {
  const options = shop(more);
  const runtime = await startRuntime({
    ...options,
    corpus,
    models: { old: byTurn(REFUND), ...models },
    defaultModel: "old",
    policies: { all: () => "approve" },
  });
  for (const order of ["a", "bb", "ccc", "dddd"]) await runtime.run("clerk", { order }, { mission: order });
  const folder = await corpusOf(runtime);
  const calls = () => [options.tools.price.calls.length, options.tools.refund.calls.length];
  const before = calls();
  const compare = async (flags) => {
    const report = await runtime.corpus.compare(folder, flags);
    expect(calls()).toEqual(before);
    return report;
  };
  return { compare, runtime };
}

const SAME = `(let [{:keys [cents]} (tool/price {"order" data/order})]
  (tool/refund {:cents cents :order data/order :idempotency-key "mine"})
  (return {:paid (* 1.0 cents)}))`;

it("passes an equivalent model and fails a worse one, and calls no tool", async () => {
  const worse = REFUND.replace(":cents cents}", ":cents (min cents 200)}");
  const same = { model: byTurn("(count data/order)", SAME), price: { input: 1, output: 1 } };
  const { compare, runtime } = await recorded(
    { same, worse: byTurn(worse), idle: byTurn(REFUND.replace("tool/refund", "identity")) },
    { refund: { approval: true } },
  );

  const good = await compare({ model: "same", runs: 3 });
  expect(good).toMatchObject({ ok: true, score: { passed: 12, turns: 2 }, baseline: { turns: 1 }, regressed: [] });
  expect(good.score.interval).toEqual(passInterval([1, 1, 1, 1], 1));
  expect(good.score.cost).toBeCloseTo(good.score.tokens / 1e6, 9);

  const bad = await compare({ model: "worse", baseline: "same", runs: 2, minPass: 0.9 });
  expect(bad).toMatchObject({
    ok: false,
    score: { passRate: 0.5, failed: 4 },
    paired: { difference: -0.5, worse: 2, better: 0 },
    regressed: ["ccc", "dddd"],
  });
  expect((await compare({ model: "worse", minPass: 0.5 })).ok).toBe(true);
  expect((await compare({ model: "idle" })).missions[0].trials[0].why).toMatch(
    /^It wrote \[\], where the recording wrote/,
  );
  expect(await runtime.missions.list()).toHaveLength(4);
  await expect(compare({ model: "sane" })).rejects.toThrow("Did you mean same?");
});

it("answers an unrecorded read from the fixture, and otherwise never passes the run", async () => {
  const curious = byTurn(`(try (tool/price {:order (str data/order "?")}) (catch Exception e nil))\n${REFUND}`);
  const fixture = ({ order }) => (order === "a?" ? { cents: 1 } : undefined);
  const { compare } = await recorded({ curious }, { price: { fixture } }, { grade: () => true });
  expect(await compare({ model: "curious" })).toMatchObject({
    ok: false,
    score: { passed: 1, inconclusive: 3 },
    regressed: ["bb", "ccc", "dddd"],
  });
});

it("counts a write once across a failed turn's retry, and lets a hook grade", async () => {
  const clumsy = byTurn(
    REFUND.replace("(return", "(quot 1 0) (return"),
    REFUND.replace("(return", "(quot 1 0) (return"),
    // It may not read the price again: the recording has no answer from after the refund.
    REFUND.replace("(:cents (tool/price {:order data/order}))", "(* 100 (count data/order))"),
  );
  const generous = byTurn(REFUND.replace(":cents cents}", ":cents (inc cents)}"));
  const { compare } = await recorded({ clumsy, generous }, { refund: { fixture: () => ({ receipt: "made up" }) } });
  expect(await compare({ model: "clumsy" })).toMatchObject({ ok: true, score: { turns: 3 } });
  expect((await compare({ model: "generous" })).score.failed).toBe(4);
  const grade = ({ writes, agrees }, recording) =>
    !agrees && writes[0].args.cents - recording.writes[0].args.cents === 1;
  expect((await compare({ model: "generous", grade })).ok).toBe(true);
});

it("does not credit a model that the mission never asks", async () => {
  const { tools, agents } = shop();
  const pinned = { clerk: { ...agents.clerk, model: "old" }, desk: workflow('(tool/clerk {:order "a"})') };
  const runtime = await startRuntime({
    tools,
    agents: pinned,
    models: { old: byTurn(REFUND), other: byTurn("nonsense") },
  });
  await runtime.run("desk");
  await runtime.eval("1", { mission: "modelless" });
  const report = await runtime.corpus.compare(await corpusOf(runtime), { model: "other" });
  expect(report).toMatchObject({
    ok: false,
    score: { inconclusive: 1 },
    skipped: [expect.stringContaining("modelless")],
  });
});

it("answers a read as it was on the same side of a write", async () => {
  let cents = 500;
  const options = shop({ price: { run: () => ({ cents }) }, refund: { run: () => ({ receipt: String(cents--) }) } });
  const read = "(:cents (tool/price {:order data/order}))";
  const write = "(tool/refund {:order data/order :cents 1})";
  const models = { old: byTurn(`${read} ${write} (return ${read})`), brisk: byTurn(`${write} (return ${read})`) };
  const runtime = await startRuntime({ ...options, models, defaultModel: "old" });
  expect(await runtime.run("clerk", { order: "a" })).toBe(499);
  expect((await runtime.corpus.compare(await corpusOf(runtime), { model: "brisk" })).ok).toBe(true);
});

it("gives intervals that cover the truth, however alike a mission's runs are", () => {
  // Newcombe's continuity-corrected examples.
  const of = (passed, missions) =>
    passInterval(
      Array.from({ length: missions }, (_, index) => Number(index < passed)),
      1,
    );
  expect(of(81, 263).map((bound) => bound.toFixed(4))).toEqual(["0.2535", "0.3682"]);
  expect(of(0, 20).map((bound) => bound.toFixed(4))).toEqual(["0.0000", "0.2005"]);
  expect(paired(Array(6).fill(0), Array(6).fill(1)).pValue).toBeCloseTo(2 / 64);

  let state = 1;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const kinds = [
    [0.9, () => Number(random() < 0.9)],
    [0.9, () => 0.9],
    [0.5, random],
    [0.8, () => (random() < 0.75 ? 1 : 0.2)],
  ];
  const runFiveTimes = (chance) => Array.from({ length: 5 }, () => random() < chance).filter(Boolean).length / 5;
  for (const missions of [1, 3, 10, 40]) {
    for (const [truth, chance] of kinds) {
      const covered = [0, 0];
      for (let draw = 0; draw < 1000; draw++) {
        const rates = Array.from({ length: missions }, () => runFiveTimes(chance()));
        const intervals = [
          passInterval(rates, 5),
          paired(rates, Array(missions).fill(1)).interval.map((bound) => bound + 1),
        ];
        for (const [index, [low, high]] of intervals.entries()) covered[index] += Number(low <= truth && truth <= high);
      }
      expect(Math.min(...covered), `${missions} missions, ${chance}`).toBeGreaterThan(930);
    }
  }
});
