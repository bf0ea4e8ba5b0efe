import { expect, test } from "vitest";
import { tool } from "../../src/index.ts";
import { startRuntime } from "../support/runtime.ts";

const CHARGE = "(tool/charge)";
const WAIT = '(def word (or (wait/signal "bank" {:timeout 0}) (fail "No word.")))';

/** Runs a saga whose wait times out, sends the signal late, and runs the saga again. */
async function retried(steps, duringSecondCharge = async (_rt) => {}) {
  const log = [];
  const charge = tool({
    async run() {
      if (log.push("charge") > 1) await duringSecondCharge(rt);
    },
    undo: () => log.push("void"),
  });
  const rt = await startRuntime({ tools: { charge, ship: tool({ run: ({ word }) => log.push(`ship ${word}`) }) } });
  const run = () => rt.eval(`(saga ${steps} (tool/ship {:word word}))`, { mission: "m" });
  expect((await run()).status).toBe("subject-failure");
  await rt.signal("m", "bank", "late");
  await run();
  return log;
}

test("a late answer to a charge that was undone does not confirm the next charge", async () => {
  expect(await retried(`${CHARGE} ${WAIT}`)).toEqual(["charge", "void", "charge", "void"]);
});

test("the next charge is confirmed by its own answer", async () => {
  const log = await retried(`${CHARGE} ${WAIT}`, (rt) => rt.signal("m", "bank", "fresh"));
  expect(log).toEqual(["charge", "void", "charge", "ship fresh"]);
});

test("a late signal is kept for a wait that comes before every write", async () => {
  expect(await retried(`${WAIT} ${CHARGE}`)).toEqual(["charge", "ship late"]);
});
