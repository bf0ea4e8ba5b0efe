import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { agent, tool } from "../../src/index.ts";
import { startRuntime } from "../support/runtime.ts";

const limits = { wallMs: 1500 };

/** `stall` outlasts the mission the first time. The first undo of `reserve` is lost, if `losesUndo`. */
async function shop({ losesUndo = false } = {}) {
  const log = [];
  let [stalls, losses] = [1, Number(losesUndo)];
  const step = (name) =>
    tool({
      run: () => log.push(name),
      undo: () => (name === "reserve" && losses-- > 0 ? Promise.reject(new Error("lost")) : log.push(`undo ${name}`)),
    });
  const stall = tool({ effect: "read", run: (_, { signal }) => stalls-- > 0 && sleep(60_000, true, { signal }) });
  const tools = { open: step("open"), reserve: step("reserve"), charge: step("charge"), stall };
  const child = agent({ program: "(saga (tool/charge) (tool/stall))", tools: ["charge", "stall"] });
  const rt = await startRuntime({ tools, agents: { child } });
  await rt.eval("1");
  return { rt, log, run: () => rt.eval(PROGRAM, { mission: "m", limits }) };
}

const PROGRAM = "(saga (tool/open)) (saga (tool/reserve) (tool/child))";
const THERE_AND_BACK = ["open", "reserve", "charge", "undo charge", "undo reserve"];

test("a mission that runs out of time undoes its open sagas, and a restart makes their writes again", async () => {
  const { log, run } = await shop();
  const { error, effects } = await run();
  expect([error.reason, log]).toEqual(["wall-limit", THERE_AND_BACK]);
  expect(effects.map(({ state }) => state)).toEqual(["done", "undone", "undone"]);
  expect([(await run()).status, log]).toEqual(["returned", [...THERE_AND_BACK, "reserve", "charge"]]);
});

test("after a doubt about such an undo, the mission finishes undoing and goes no further", async () => {
  const { rt, log, run } = await shop({ losesUndo: true });
  expect((await run()).status).toBe("in-doubt");
  const [{ id }] = await rt.ledger.list({ state: "in-doubt" });
  await rt.ledger.resolve(id, { notDone: true }, { by: "ann" });
  expect([(await run()).error.reason, log]).toEqual(["wall-limit", THERE_AND_BACK]);
});
