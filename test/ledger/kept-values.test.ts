import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { z } from "zod";
import { tool } from "../../src/index.ts";
import { KEPT_STORES } from "../support/kept-store.mjs";
import { scratchFolder, startRuntime } from "../support/runtime.ts";

// In the kept store, 0.2.0 made the three writes of PAYMENTS as mission "m", whose read then failed. It also planned
// [(json/parse-string "{") (first (map #(tool/held {:n %}) [1 2]))] as "p", and (tool/heldm {:amount 7}) as "q".
const PAYMENTS = "(tool/pay {:amount 1}) (tool/open {:amount 2}) (tool/keyed {:amount 3}) (tool/boom)";

class Hidden {
  #cents;
  constructor(cents) {
    this.#cents = cents;
  }
  get cents() {
    return this.#cents;
  }
}
class Open {
  constructor(cents) {
    this.cents = cents;
  }
}

async function opened() {
  const store = scratchFolder();
  writeFileSync(join(store, "ledger.mdb"), gunzipSync(readFileSync(new URL("0.2.0/values.mdb.gz", KEPT_STORES))));
  const sent = [];
  const run = (args) => sent.push(args.amount?.cents ?? args.n) && { ok: true };
  const taking = (Class, spec = {}) =>
    tool({ input: z.object({ amount: z.number().transform((cents) => new Class(cents)) }), run, ...spec });
  const tools = {
    pay: taking(Hidden),
    open: taking(Open),
    keyed: taking(Hidden, { once: { key: () => "k" } }),
    held: tool({ approval: true, run }),
    heldm: taking(Hidden, { approval: true }),
    boom: tool({ effect: "read", run: () => 1 }),
  };
  const rt = await startRuntime({ store, tools });
  const apply = async (mission) =>
    rt.plans.apply((await rt.plans.list()).find((plan) => plan.mission === mission).id, { by: "ops" });
  return { rt, sent, apply };
}

test("writes that 0.2.0 identified by a class's fields are not made again", async () => {
  const { rt, sent } = await opened();
  expect((await rt.eval(PAYMENTS, { mission: "m" })).status).toBe("returned");
  expect((await rt.eval("(tool/keyed {:amount 3})")).status).toBe("subject-failure");
  expect(sent).toEqual([]);
});

test("a plan of 0.2.0 that showed {} is made again with its real arguments", async () => {
  const { sent, apply } = await opened();
  expect([(await apply("q")).plan.writes[0].args, sent]).toEqual([{ amount: 7 }, []]);
});

test("a plan of 0.2.0 is applied in the language that it was reviewed in", async () => {
  const { sent, apply } = await opened();
  expect([(await apply("p")).value, sent]).toEqual([
    [null, { ok: true }],
    [1, 2],
  ]);
});
