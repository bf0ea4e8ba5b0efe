import { afterAll, beforeAll, expect, test } from "vitest";
import * as onceover from "../../src/index.ts";
import { startSimulator } from "./runner.mjs";

// Rare stories that once differed. They are spelt out, since a change to the generator gives their seeds to others.

const write = (tool, order, account, cents, ref?) => ({ kind: "write", tool, order, account, cents, ref });
const lookup = { kind: "lookup", order: "ord-900" };
const balance = (...block) => ({ kind: "balance", name: "v0", account: "acct-33", order: "ord-901", blocks: [block] });
const pmap = (...blocks) => ({ kind: "pmap", blocks });
const receipt = (name, write, ...block) => ({ kind: "receipt", name, write, blocks: [block] });
const failedRead = { kind: "failed-read", at: "read ord-900", nth: 1 };

const STORIES = {
  "a changed read behind a write that was made beside a held one": {
    driver: "workflow",
    approval: ["pay"],
    program: [
      balance(pmap([write("charge", "ord-1", "acct-11", "v0")], [write("pay", "ord-2", "acct-22", "v0")], [lookup])),
    ],
    events: [failedRead, { kind: "outside-change", at: "review", nth: 1, account: "acct-33", cents: 19 }],
  },
  "a session's program that is sent again after a rejection": {
    driver: "session",
    approval: ["refund"],
    cap: 40,
    program: [receipt("v1", write("refund", "ord-1", "acct-11", 31), write("notify", "ord-2", "acct-33", 50, "v1"))],
    events: [{ kind: "rejection", at: "review", nth: 1, resume: true }],
  },
  "a session's next program, which asks for a rejected write that needs no approval": {
    driver: "session",
    approval: ["ship"],
    program: [
      {
        kind: "fallback",
        blocks: [[write("ship", "ord-1", "acct-11", 73), write("notify", "ord-2", "acct-22", 8)], []],
      },
      write("notify", "ord-2", "acct-22", 8),
    ],
    events: [{ kind: "rejection", at: "review", nth: 1, resume: true }],
  },
  "a turn that fails before it is given again a write that a plan's decision took back": {
    seed: 80267,
    driver: "agent",
    program: [
      pmap(
        [balance(write("refund", "ord-1", "acct-33", 84), write("pay", "ord-2", "acct-33", "v0"))],
        [
          write("charge", "ord-3", "acct-22", 51),
          { kind: "stamp", name: "v1", from: "uuid", blocks: [[write("notify", "ord-4", "acct-22", 76, "v1")]] },
        ],
        [write("pay", "ord-5", "acct-11", 11), lookup],
      ),
    ],
    events: [failedRead, { kind: "decline", at: "pay ord-5", nth: 1 }],
  },
  "a wait in a turn that was voted on after a plan, which must not be carried out a second time": {
    driver: "agent",
    vote: "agreed",
    quota: true,
    program: [
      receipt("v1", write("ship", "ord-1", "acct-33", 32), write("charge", "ord-2", "acct-22", 86, "v1")),
      lookup,
      { kind: "sleep" },
      write("refund", "ord-3", "acct-22", 80),
    ],
    events: [{ ...failedRead, nth: 2 }],
  },
};

let simulator;
beforeAll(async () => {
  simulator = await startSimulator(onceover);
});
afterAll(() => simulator.close());

test.each(Object.entries(STORIES))("%s", async (_name, story) => {
  const { verdict, reason } = await simulator.play(story);
  expect(verdict, reason).toMatch(/^(same|rejected)$/);
});
