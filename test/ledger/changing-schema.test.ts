import { randomUUID } from "node:crypto";
import { expect, it } from "vitest";
import { z } from "zod";
import { counted, startRuntime } from "../support/runtime.ts";

it("does not take a retry for a new write because the tool's schema adds a random id", async () => {
  const pay = counted({ input: z.object({ cents: z.number() }).transform((args) => ({ ...args, id: randomUUID() })) });
  const rt = await startRuntime({ tools: { pay } });
  const run = () => rt.eval("(tool/pay {:cents 5}) (inc nil)", { mission: "m" });
  expect([(await run()).error.reason, (await run()).error.reason]).toEqual(["type-error", "type-error"]);
  expect((await rt.eval("(pmap (fn [_] (tool/pay {:cents 6})) [1 2])")).error.reason).toBe("repeated-write");
  expect(pay.calls.filter(({ cents }) => cents === 5)).toHaveLength(1);
  expect(pay.calls.filter(({ cents }) => cents === 6).length).toBeLessThanOrEqual(1);
});
