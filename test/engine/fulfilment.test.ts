import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { requestsIn, shop } from "../../examples/fulfilment/shop.mjs";
import { createRuntime } from "../../src/index.ts";
import { scratchFolder } from "../support/runtime.ts";

const node = (...args) => promisify(execFile)(process.execPath, args);

test("the fulfilment example runs", async () => {
  const { stdout } = await node("examples/fulfilment/start.mjs");
  expect(stdout).toMatch(/MOON-2: .*\n {2}reserve, charge, void, release\nA-3: The bank did not answer/);
  expect(stdout).toContain("Still in force: reserve-1, charge-2, ship-3, mail-4\n");
});

const CONFIRMED = { confirmed: true };
const STORIES = {
  "goes well": [{ order: "A", bank: CONFIRMED }, "reserve charge ship mail"],
  "cannot be shipped": [{ order: "MOON", bank: CONFIRMED }, "reserve charge void release"],
  "is never confirmed": [{ order: "A" }, "reserve charge void release"],
  "is undone by an operator": [
    { order: "A", bank: CONFIRMED, undo: true },
    "reserve charge ship mail recall void release",
  ],
};

/** `KILL_STRIDE=1` kills at every step. Each story starts at another, so that a wider stride still varies. */
const STRIDE = Number(process.env.KILL_STRIDE ?? 7);

test.each(Object.keys(STORIES).map((name, index) => [name, index]))(
  "an order that %s reaches the services the same wherever its host is killed",
  { timeout: 600_000 },
  async (name, index) => {
    const [story, expected] = STORIES[name];
    let kills = 0;
    for (let killAt = 1 + ((index * 2) % STRIDE), wasKilled = true; wasKilled; killAt += STRIDE) {
      const folder = scratchFolder();
      const [store, services] = [join(folder, "store"), join(folder, "services.jsonl")];
      const killed = (error) => error.signal === "SIGKILL" || Promise.reject(error);
      const host = node("test/engine/fulfilment-host.mjs", JSON.stringify({ ...story, folder, store, killAt }));
      wasKilled = await host.then(() => false, killed);
      kills += Number(wasKilled);

      const { order, bank, undo } = story;
      const rt = await createRuntime({ ...shop(services), store });
      const input = { order: { order, item: "kettle", amount: "49.90" }, patience: bank ? "3d" : "20ms" };
      // A mission that has failed would start a new attempt if it were run again.
      if ((await rt.missions.get(order))?.state !== "subject-failure")
        await rt.submit("fulfil", input, { mission: order });
      if (bank) await rt.signal(order, "bank", bank, { id: "event" });
      if ((await rt.wait(order)).status === "in-doubt") {
        // A declined re-send says nothing of the first sending, so a person who has asked the carrier must rule.
        const [doubt] = await rt.ledger.list({ state: "in-doubt" });
        expect([doubt.tool, order]).toEqual(["ship", "MOON"]);
        await rt.ledger.resolve(doubt.id, { notDone: true });
        await rt.submit("fulfil", input, { mission: order });
        await rt.wait(order);
      }
      if (undo) await rt.missions.undo(order);
      await rt.close();
      const actions = requestsIn(services).map(({ action }) => action);
      expect(actions.join(" "), `killed at step ${killAt}`).toBe(expected);
    }
    expect(kills).toBeGreaterThan(14 / STRIDE);
    if (process.env.KILL_STRIDE) console.log(`${name}: ${kills} kills`);
  },
);
