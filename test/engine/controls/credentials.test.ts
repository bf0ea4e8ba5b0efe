import { readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { expect, it } from "vitest";
import { agent, Declined, tool } from "../../../src/index.ts";
import { scratchFolder, scripted, startRuntime } from "../../support/runtime.ts";

const TOKEN = "sk-live-0123456789";

it("keeps a user's token out of the store, outcomes and prompts, even when the service quotes it", async () => {
  const [store, given] = [scratchFolder(), []];
  const run = ({ how }, { credentials }) => {
    given.push(credentials.token);
    if (how === "decline") throw new Declined(`401: ${credentials.token} has expired`);
    if (how === "throw") throw new Error(`GET /?key=${credentials.token} was reset`);
    return { user: credentials.user, echo: { authorization: `Bearer ${credentials.token}` } };
  };
  const tools = { look: tool({ effect: "read", run }), pay: tool({ run }) };
  const main = scripted(
    '(tool/look {:how "throw"})',
    "(println (tool/look {}) (tool/pay {}))",
    '(tool/pay {:how "decline"})',
    '(tool/pay {:how "throw"})',
  );
  const rt = await startRuntime({
    store,
    tools,
    models: { main },
    credentials: ({ context }) => ({ user: context.user, token: TOKEN }),
  });
  const clerk = agent({ prompt: "Pay.", tools: ["look", "pay"] });
  const outcome = await rt.runOutcome(clerk, {}, { mission: "m", context: { user: "ada@example.com" } });
  expect([outcome.status, new Set(given)]).toEqual(["in-doubt", new Set([TOKEN])]);
  const [paid] = await rt.ledger.list();
  expect(paid.result).toEqual({ user: "ada@example.com", echo: { authorization: "Bearer [redacted]" } });
  const everything = [
    inspect([outcome, main.requests], { depth: null }),
    readFileSync(join(store, "ledger.mdb"), "latin1"),
  ];
  expect(everything.map((text) => [text.includes("was reset"), text.includes(TOKEN)])).toEqual(
    Array(2).fill([true, false]),
  );
});

it("resumes a mission and applies a plan with a refreshed token, and sends nothing without one", async () => {
  const vault = { token: "first" };
  const [sent, asked] = [[], []];
  const run = ({ n }, { credentials }) => {
    sent.push([n, credentials]);
    vault.token = undefined;
  };
  const rt = await startRuntime({
    tools: { pay: tool({ run, approval: ({ n }) => n === 3 }) },
    credentials: (caller) => asked.push(caller) && (vault.token ?? Promise.reject(new Error("Sign in again."))),
  });
  const start = () => rt.eval("(doseq [n [1 2 3]] (try (tool/pay {:n n}) (catch Exception e nil)))", { mission: "m" });
  const unavailable = { status: "runtime-failure", error: { reason: "credentials-unavailable" } };
  expect(await start()).toMatchObject({ ...unavailable, effects: [{ state: "done" }] });
  vault.token = "second";
  const { plan } = await start();
  expect(await rt.plans.apply(plan.id, { by: "ana" })).toMatchObject(unavailable);
  vault.token = "third";
  expect((await rt.plans.apply(plan.id, { by: "ana" })).status).toBe("returned");
  expect(sent.map(String)).toEqual(["1,first", "2,second", "3,third"]);
  expect(asked[0]).toEqual({ mission: "m", tenant: undefined, context: undefined, tool: "pay" });
});

it("asks afresh for a re-send, a reconcile and an undo", async () => {
  const seen = [];
  const hook =
    (name, give) =>
    (...args) =>
      seen.push(`${name} ${args.at(-1).credentials}`) && give();
  const pay = tool({
    idempotent: { forMs: 60_000 },
    run: hook("run", () => Promise.reject(new Error("reset"))),
    reconcile: hook("reconcile", () => ({ done: undefined })),
    undo: hook("undo", () => true),
  });
  let count = 0;
  const rt = await startRuntime({ tools: { pay }, credentials: () => `token-number-${++count}` });
  await rt.eval("(tool/pay {})", { mission: "m" });
  await rt.missions.undo("m", { by: "ana" });
  const hooks = ["run", "run", "run", "run", "reconcile", "undo"];
  expect(seen).toEqual(hooks.map((name, index) => `${name} token-number-${index + 1}`));
});
