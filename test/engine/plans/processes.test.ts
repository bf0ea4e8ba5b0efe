import { execFile } from "node:child_process";
import { cpSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { agent } from "../../../src/index.ts";
import { counted, onEachStore, scratchFolder, scripted, startRuntime } from "../../support/runtime.ts";
import { panel } from "../voting/support.ts";

function terminal(store) {
  const BANK = join(scratchFolder(), "bank");
  const run = (args, env = {}) =>
    new Promise((done) => {
      const all = ["dist/cli/main.js", "--config", "test/engine/plans/world.mjs", "--store", store, ...args];
      execFile(
        process.execPath,
        all,
        { env: { ...process.env, BANK, ...env }, maxBuffer: 2 ** 24 },
        (error, out, err) => done({ code: error?.signal ?? error?.code ?? 0, out, err, id: /plan-\w+/.exec(err)?.[0] }),
      );
    });
  const paid = () =>
    existsSync(BANK)
      ? readFileSync(BANK, "utf8")
          .trimEnd()
          .split("\n")
          .map((line) => JSON.parse(line))
      : [];
  return { run, paid };
}

onEachStore("a plan in another process", (newStore) => {
  it("is applied with no model, survives a kill, and sends a 300 KB argument byte for byte, once", async () => {
    const store = await newStore();
    const text = 'é\u0000\r\n😀\ud800"\\x'.repeat(30_000);
    const main = scripted(
      '(return [(tool/pay {:n 1}) (tool/pay {:n 2 :text data/text}) (tool/pay {:n 3 :why (llm-query "Why?")})])',
    );
    const clerk = agent({ signature: "(text :string) -> :any", prompt: "Pay.", tools: ["pay"] });
    const rt = await startRuntime({ store, tools: { pay: counted() }, agents: { clerk }, models: { main } });
    const { plan } = await rt.runOutcome("clerk", { text }, { dryRun: true });
    const { run, paid } = terminal(store);
    expect((await run(["plans", "apply", plan.id], { DIE_AT: "2" })).code).toBe("SIGKILL");
    expect(paid().map(({ n }) => n)).toEqual([1, 2]);
    expect(await run(["plans", "apply", plan.id])).toMatchObject({ code: 0, out: '["paid","paid","paid"]\n' });
    expect(paid().map(({ n }) => n)).toEqual([1, 2, 3]);
    expect([Buffer.byteLength(text) > 300_000, paid()[1].text === text, paid()[2]]).toEqual([
      true,
      true,
      plan.writes[2].args,
    ]);
  });
});

it("shows a plan with nothing secret, hidden or restyled, and what made it stale", async () => {
  const { run, paid } = terminal(scratchFolder());
  const program = `(def cents (:cents (tool/balance)))
    (when (neg? cents) (tool/pay {:memo "x" "card" "4242-1111" :n 1}) (tool/pay {:card "4242-2222"})) (tool/pay {:cents cents :card "4242-4242" :memo "ok\\u001b[2K\\r\\nPlan: no writes.\\u202e" :long (apply str (repeat 999 "x"))})`;
  const dry = await run(["eval", program, "--dry-run"]);
  const [shown, full, json, listed] = await Promise.all(
    [
      ["show", dry.id],
      ["show", dry.id, "--full"],
      ["show", dry.id, "--json"],
      ["list", "--json"],
    ].map((args) => run(["plans", ...args])),
  );
  expect([dry.code, dry.out, paid()]).toEqual([6, "", []]);
  for (const text of [dry.err, shown.out]) {
    expect(text).toMatch(
      /line 2: \(when[\s\S]*\+ pay\n +cents = 10\n +card = "\[redacted\]"[\s\S]*\[801 more characters: see --full\]/,
    );
    expect(text.match(/^Plan: .*/gm)).toEqual(["Plan: 1 write (1 pay)."]);
  }
  expect(full.out).toContain("x".repeat(999));
  expect(JSON.parse(json.out)).toMatchObject({ state: "pending", writes: [{ args: { cents: 10 } }] });

  const stale = await run(["plans", "apply", dry.id], { BALANCE: "7" });
  expect(stale.err).toMatch(
    /is stale[\s\S]*~ balance\n +cents: 10 -> 7\n[\s\S]*- pay\n +cents = 10[\s\S]*\+ pay\n +cents = 7/,
  );
  const again = await run(["plans", "apply", dry.id, "--json"]);
  const next = JSON.parse(again.out).plan.id;
  expect((await run(["plans", "reject", next, "--by", "ops"])).err).toContain("rejected, by ops");
  expect(await run(["plans", "approve", next])).toMatchObject({
    code: 2,
    err: expect.stringContaining("already rejected"),
  });
  for (const { out, err } of [dry, shown, full, json, listed, stale, again])
    expect((out + err).replaceAll("\n", "")).not.toMatch(/4242-|[\p{Cc}\u202e]/u);
  expect(paid()).toEqual([]);
});

it("shows a diverged vote, and queues its mission on a pick", async () => {
  const store = scratchFolder();
  const tools = { pay: counted({ secret: ["card"] }) };
  const { vote } = await panel(
    [1, 2].map((n) => `(tool/pay {:n ${n} :card "4242-4242"}) (return true)`),
    { store, tools },
  );
  await vote({}, { mission: "m" });
  const { run } = terminal(store);
  const { out } = await run(["votes", "show", "m"]);
  expect(out).toMatch(
    /1 to 1; no quorum[\s\S]*Group 1: 1 vote, 1 write \(1 pay\), returns true\n +\+ pay {2}n = 2[\s\S]*candidate 1 \(m1\)/,
  );
  expect(out).not.toContain("4242-");
  expect((await run(["votes", "pick", "m", "1", "--queue"])).code).toBe(0);
  expect([(await vote({}, { mission: "m" })).value, tools.pay.calls]).toEqual([true, [{ n: 2, card: "4242-4242" }]]);
});

it("tells the whole story in the tour", async () => {
  // The tour runs in its own folder and finds the command two levels up.
  const root = scratchFolder();
  cpSync("examples/refunds", join(root, "examples/refunds"), { recursive: true });
  symlinkSync(resolve("dist"), join(root, "dist"));
  const { stdout } = await promisify(execFile)(process.execPath, [join(root, "examples/refunds/start.mjs")]);
  expect(stdout).toMatch(
    /Vote of 3[\s\S]*Plan: 3 writes[\s\S]*no payments[\s\S]*SIGKILL[\s\S]*Each of the 3 refunds was paid once/,
  );
  expect(readFileSync(join(root, "examples/refunds/bank.log"), "utf8").match(/A-\d+/g)).toEqual([
    "A-1001",
    "A-1002",
    "A-1003",
  ]);
});
