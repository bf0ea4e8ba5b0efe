import { expect, it } from "vitest";
import { Declined, tool } from "../../src/index.ts";
import { startRuntime } from "../support/runtime.ts";

/** Plays these steps against one business key, and numbers the keys that the service was sent. */
async function keysAfter(...steps) {
  const keys = [];
  let failure;
  const run = (_, { idempotencyKey }) => keys.push(idempotencyKey) && Promise.reject(failure);
  const rt = await startRuntime({ tools: { pay: tool({ once: { key: () => "k" }, run }) } });
  for (const step of steps) {
    failure = step === "refused" ? new Declined("No.") : new Error("Lost.");
    if (typeof step === "string") await rt.eval("(tool/pay {})");
    else await rt.ledger.resolve((await rt.ledger.list())[0].id, step);
  }
  return keys.map((key) => [...new Set(keys)].indexOf(key));
}

it("sends a fresh key only when every sending under the old one was refused", async () => {
  const notDone = { notDone: true };
  expect(await keysAfter("refused", "refused", "lost", notDone, "refused", "refused")).toEqual([0, 1, 2, 2, 2]);
});

it("sends a fresh key when an operator asks for one, and only that once", async () => {
  const fresh = { notDone: true, freshKey: true };
  expect(await keysAfter("lost", fresh, "refused", "lost", { notDone: true }, "lost")).toEqual([0, 1, 2, 2]);
  await expect(keysAfter("lost", { done: 1, freshKey: true })).rejects.toThrow("freshKey");
});
