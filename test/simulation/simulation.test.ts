import { afterAll, beforeAll, describe, expect, test } from "vitest";
import * as onceover from "../../src/index.ts";
import { judge } from "./oracle.mjs";
import { startSimulator } from "./runner.mjs";
import { shrink } from "./shrink.mjs";
import { simulate, totalOf } from "./simulate.mjs";
import { makeStory } from "./story.mjs";

const write = (tool, order, cents) => ({ kind: "write", tool, order, account: "acct-11", cents });

describe("the runtime", () => {
  let simulator;
  beforeAll(async () => {
    simulator = await startSimulator(onceover);
  });
  afterAll(() => simulator.close());

  test("makes the writes of a plain run, or stops and says so", async () => {
    const { different, unchanged, changed } = await simulate(simulator.play, { from: 1, seeds: 400 });
    expect(different, "Run `npm run simulate -- --seed N --shrink` to see one.").toEqual([]);
    // A runtime that always stopped would make no wrong write either.
    expect(unchanged.stopped / totalOf(unchanged)).toBeLessThan(0.05);
    expect(changed.same).toBeGreaterThan(changed.stopped);
  });
});

describe("the oracle", () => {
  const balance = { kind: "balance", name: "v0", account: "acct-11", order: "r", blocks: [[write("pay", "b", "v0")]] };
  const story = { program: [write("charge", "a", 5), balance] };
  // 1,005 gives an amount of 36.
  const [charge, pay] = [write("charge", "a", 5), write("pay", "b", 36)];
  const stop = { kind: "outcome", status: "subject-failure", reason: "declined" };
  const change = { kind: "outside-change", account: "acct-11", cents: 1 };

  test.each([
    ["the plain run", [charge, pay], true, "same"],
    ["a stop part of the way", [charge, stop], false, "stopped"],
    ["a read that shows an outside change", [charge, change, write("pay", "b", 37)], true, "same"],
    ["a repeat", [charge, charge, pay], true, "different"],
    ["a write left out at the end", [charge], true, "different"],
    ["a write left out before a stop", [pay, stop], false, "different"],
    ["writes out of order", [pay, charge], true, "different"],
    ["a read that missed the mission's own write", [charge, write("pay", "b", 31)], true, "different"],
    ["a read that missed an outside change", [charge, change, pay], true, "different"],
    ["an omitted write", [charge, { kind: "omission", writes: [pay] }, pay], true, "different"],
    ["an omission that held", [charge, { kind: "omission", writes: [pay] }], true, "same"],
    ["a write as it was before an edit", [charge, { kind: "edit", writes: [pay] }, pay], true, "different"],
    ["a rejected write", [charge, { kind: "rejection", writes: [pay] }, pay], true, "different"],
  ])("judges %s", (_name, log, hasReturned, verdict) => {
    expect(judge(story, log, hasReturned).verdict).toBe(verdict);
  });

  test.each([
    [["person", "second person"], "same"],
    [["person", "person"], "different"],
    [["person", "policy"], "different"],
  ])("judges a write that needs two approvers and had %j", (names, verdict) => {
    const refund = write("refund", "a", 5);
    const approvals = names.map((by) => ({ kind: "approval", by, writes: [refund] }));
    expect(judge({ program: [refund], approval: ["refund"] }, [...approvals, refund], true).verdict).toBe(verdict);
  });

  const [first, second] = [write("book", "x", 1), write("book", "y", 1)];
  const undo = (booking) => ({ ...booking, tool: "unbook" });
  const saga = { kind: "saga", bookings: [first, second], aborts: true };

  test.each([
    ["a saga that was undone", [first, second, undo(second), undo(first), { kind: "slept" }, charge], "same"],
    ["undos out of order", [first, second, undo(first), undo(second), { kind: "slept" }, charge], "different"],
    ["an undo left out", [first, second, undo(second), { kind: "slept" }, charge], "different"],
    [
      "an undo sent twice",
      [first, second, undo(second), undo(first), undo(first), { kind: "slept" }, charge],
      "different",
    ],
    ["a write before its time", [first, second, undo(second), undo(first), charge, { kind: "slept" }], "different"],
  ])("judges %s", (_name, log, verdict) => {
    expect(judge({ program: [saga, { kind: "sleep" }, charge] }, log, true).verdict).toBe(verdict);
  });

  test.each([
    ["a write past a quota", 71, undefined, "different"],
    ["an excess that a person saw", 71, "person", "same"],
    ["an excess that a policy approved", 71, "policy", "different"],
    ["a write that was held though it had room", 70, "person", "different"],
  ])("judges %s", (_name, cents, by, verdict) => {
    const paid = write("pay", "a", cents);
    const approvals = by ? [{ kind: "approval", by, writes: [{ ...paid, isOverQuota: true }] }] : [];
    expect(judge({ program: [paid], quota: true }, [...approvals, paid], true).verdict).toBe(verdict);
  });
});

test("the shrinker keeps only what a difference needs", async () => {
  const story = { ...makeStory(1), program: [...makeStory(1).program, write("pay", "needed", 1)], dryRun: true };
  const play = async ({ program, dryRun }) => ({
    verdict: dryRun && program.some(({ order }) => order === "needed") ? "different" : "same",
  });
  const shrunk = await shrink(play, story, await play(story));
  expect(shrunk.story).toEqual({
    seed: 1,
    driver: story.driver,
    program: [write("pay", "needed", 1)],
    events: [],
    dryRun: true,
  });
});
