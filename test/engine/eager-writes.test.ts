import { expect, test } from "vitest";
import { agent } from "../../src/index.ts";
import { counted, scripted, startRuntime } from "../support/runtime.ts";

const FIRST_GOOD = "(first (filter #(:ok (tool/charge {:card %})) [1 2 3]))";
const charging = (spec = {}) => counted({ run: ({ card }) => ({ ok: card > 1 }), ...spec });

test.each([
  ["a write", FIRST_GOOD, {}],
  ["a write that needs approval", FIRST_GOOD, { approval: true }],
  ["a write under a catch", "(first (filter #(try (tool/charge {:card %}) (catch Exception e nil)) [1 2 3]))", {}],
  ["parallel writes", "(first (pmap #(tool/charge {:card %}) [1 2 3]))", {}],
  ["a child agent's write", "(first (map #(agent.core/run-outcome :payer {:card %}) [1 2 3]))", {}],
])("%s in a sequence that is read in part is refused, and nothing is sent", async (_, program, spec) => {
  const charge = charging(spec);
  const payer = agent({ prompt: "Pay", signature: "(card :int) -> :any", tools: ["charge"] });
  const main = scripted("(return (tool/charge {:card data/card}))");
  const rt = await startRuntime({ tools: { charge }, agents: { payer }, models: { main } });
  expect((await rt.eval(program)).error).toMatchObject({
    reason: "eager-write",
    message: expect.stringMatching(/tool\/charge was not called.*first stops early.*\(some /),
  });
  expect(charge.calls).toEqual([]);
  expect(main.requests.length).toBeLessThan(2);
});

test("reads in such a sequence are made", async () => {
  const rt = await startRuntime({ tools: { charge: charging({ effect: "read" }) } });
  expect((await rt.eval(FIRST_GOOD)).value).toBe(2);
});

test("a model that is told the form to use stops at the first success", async () => {
  const charge = charging();
  const main = scripted(`(return ${FIRST_GOOD})`, "(return (some #(when (:ok (tool/charge {:card %})) %) [1 2 3]))");
  const agents = { pay: agent({ prompt: "Pay", tools: ["charge"] }) };
  const rt = await startRuntime({ tools: { charge }, agents, models: { main } });
  expect(await rt.run("pay")).toBe(2);
  expect(charge.calls).toEqual([{ card: 1 }, { card: 2 }]);
});

test("a stored turn keeps the edition that it ran in", async () => {
  const rt = await startRuntime({ tools: { charge: charging({ approval: true }) } });
  const { plan } = await rt.eval('(tool/charge {:card (try (json/parse-string "{") (catch Exception e 2))})');
  expect(plan.writes[0].args).toEqual({ card: 2 });
  expect((await rt.plans.apply(plan.id, { by: "ops" })).value).toEqual({ ok: true });
});
