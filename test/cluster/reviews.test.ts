import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { agent, createClient, tool } from "../../src/index.ts";
import { scratchFolder, startRuntime } from "../support/runtime.ts";

const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 20 });
const limits = { leaseMs: 900, toolTimeoutMs: 2000 };
const PROGRAM = "(when (tool/pay {:n 1}) (tool/pay {:n 2}))";

/** A worker that is killed as its policy is asked about the payment `n`. */
async function dieInReview(store, n) {
  const source = `
    import { agent, createRuntime, tool } from ${JSON.stringify(new URL("../../dist/index.js", import.meta.url).href)};
    const rt = await createRuntime({
      ...${JSON.stringify({ store, limits })},
      tools: { pay: tool({ approval: true, run: () => "paid" }) },
      agents: { payer: agent({ program: ${JSON.stringify(PROGRAM)}, tools: ["pay"] }) },
      policies: { cap: ({ writes }) => (writes.at(-1).args.n === ${n} ? process.kill(process.pid, "SIGKILL") : "approve") },
    });
    await rt.worker();`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", source], { stdio: "inherit" });
  onTestFinished(() => void child.kill("SIGKILL"));
  expect((await once(child, "exit"))[1]).toBe("SIGKILL");
}

async function afterDeaths(deaths, cap) {
  const [store, paid, referred] = [scratchFolder(), [], []];
  const client = await createClient({ store });
  await client.submit("payer", {}, { mission: "m" });
  await client.close();
  for (let death = 0; death < deaths; death++) await dieInReview(store, 2);
  const tools = { pay: tool({ approval: true, run: ({ n }) => paid.push(n) }) };
  const agents = { payer: agent({ program: PROGRAM, tools: ["pay"] }) };
  const rt = await startRuntime({ store, limits, tools, agents, policies: { cap } });
  await rt.worker();
  (async () => {
    for await (const event of rt.events()) if (event.type === "referred") referred.push(event.mission);
  })().catch(() => {});
  return { rt, paid, referred };
}

test("another worker asks the policies about a plan whose worker died, and shows them the earlier writes", async () => {
  const cap = vi.fn((_plan) => "approve" as const);
  const { rt, paid, referred } = await afterDeaths(1, cap);
  await until(async () => expect((await rt.missions.get("m")).state).toBe("returned"));
  expect(cap.mock.calls).toMatchObject([[{ writes: [{ args: { n: 1 }, earlier: true }, { args: { n: 2 } }] }, {}]]);
  expect([paid, referred]).toEqual([[2], []]);
});

test("such a plan is referred to a person if the policies pass", async () => {
  const { paid, referred } = await afterDeaths(1, () => undefined);
  await until(() => expect([paid, referred]).toEqual([[], ["m"]]));
});

test("a plan whose review killed two workers goes to a person", async () => {
  const { paid, referred } = await afterDeaths(2, () => "approve");
  await until(() => expect([paid, referred]).toEqual([[], ["m"]]));
});

test("a policy that approves a reference is told why that did nothing, and its advice works", async () => {
  const warn = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const tools = { ship: tool({ approval: true, run: () => ({ id: "p1" }) }), mail: tool({ run: ({ id }) => id }) };
  const rt = await startRuntime({ tools, policies: { all: () => "approve" } });
  expect((await rt.eval("(tool/mail {:id (:id (tool/ship))})")).status).toBe("planned");
  expect(warn.mock.calls).toEqual([
    [expect.stringMatching(/policy all .* mail is given the result/), "OnceoverPolicy"],
  ]);
  expect(await rt.eval("(when-let [id (:id (tool/ship))] (tool/mail {:id id}))")).toMatchObject({ value: "p1" });
});
