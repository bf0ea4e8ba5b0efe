import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { promisify } from "node:util";
import { expect, it, onTestFinished, vi } from "vitest";
import { agent } from "../../src/index.ts";
import { counted, scratchFolder, scripted, startRuntime } from "../support/runtime.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 100_000, interval: 10 });
const ENTRY = new URL("../../dist/index.js", import.meta.url).href;
const script = (body) => ["--input-type=module", "-e", `import { createRuntime } from "${ENTRY}"; ${body}`];
const RUNAWAY = "(loop [] (recur))";

function gated() {
  let open;
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, wait: counted({ effect: "read", run: ({ n }) => opened.then(() => n) }) };
}

function isRunning(pid) {
  try {
    return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

it("holds 10,000 waiting programs with no thread each", async () => {
  const { open, wait } = gated();
  const rt = await startRuntime({ tools: { wait }, limits: { toolTimeoutMs: 600_000 } });
  const outcomes = Array.from({ length: 10_000 }, (_, n) => rt.eval("(inc (tool/wait {:n data/n}))", { data: { n } }));
  await eventually(() => expect(wait.calls).toHaveLength(10_000));
  for (const pid of rt.host.sandboxes.pids) expect(readdirSync(`/proc/${pid}/task`).length).toBeLessThan(30);
  open();
  expect((await Promise.all(outcomes)).every(({ value }, n) => value === n + 1)).toBe(true);
});

it("restarts a sandbox that is killed under load, and its programs go on without calling a tool again", async () => {
  const { open, wait } = gated();
  const echo = counted({ effect: "read", run: ({ n }) => n });
  const rt = await startRuntime({ tools: { wait, echo }, sandboxes: 1 });
  const program = "(let [a (tool/echo {:n data/n})] (+ a (tool/wait {:n 1}) (tool/echo {:n a})))";
  const outcomes = Array.from({ length: 300 }, (_, n) => rt.eval(program, { data: { n } }));
  await eventually(() => expect(wait.calls).toHaveLength(300));
  const [killed] = rt.host.sandboxes.pids;
  open();
  process.kill(killed, "SIGKILL");
  expect((await Promise.all(outcomes)).map(({ value }) => value)).toEqual(outcomes.map((_, n) => 2 * n + 1));
  expect([wait.calls.length, echo.calls.length]).toEqual([300, 600]);
  expect(rt.host.sandboxes.pids).not.toContain(killed);
});

it("rebuilds an agent's definitions in the new sandbox, without those of its failed turns", async () => {
  const killThen = (program) => () => {
    process.kill(rt.host.sandboxes.pids[0], "SIGKILL");
    return program;
  };
  const main = scripted(
    "(def x (tool/one))",
    "(def x 5) (inc nil)",
    '(def x 6) (return "six")',
    killThen("(return x)"),
  );
  const one = counted({ effect: "read", run: () => 1 });
  const rt = await startRuntime({ tools: { one }, models: { main } });
  expect(await rt.run(agent({ signature: ":int", prompt: "Count.", tools: ["one"] }))).toBe(1);
  expect(one.calls).toHaveLength(1);
});

it("ends a crash loop in a runtime-failure, and recovers once the crashing stops", async () => {
  const rt = await startRuntime({ sandboxes: 1 });
  const killed = new Set();
  const killer = setInterval(() => {
    for (const pid of rt.host.sandboxes.pids) if (!killed.has(pid) && killed.add(pid)) process.kill(pid, "SIGKILL");
  }, 1);
  const outcome = await rt.eval("(+ 1 2)").finally(() => clearInterval(killer));
  expect(outcome).toMatchObject({ status: "runtime-failure", error: { reason: "sandbox-unavailable" } });
  expect(outcome.error.message).toMatch(/gave up after 6 crashes.*SIGKILL/);
  expect((await rt.eval("(+ 1 2)")).value).toBe(3);
});

it("serves a small program while every sandbox is hogged", async () => {
  const rt = await startRuntime({ sandboxes: 2, limits: { cpuMs: 600_000 } });
  let ended = 0;
  for (let runaways = 0; runaways < 5; runaways++) void rt.eval(RUNAWAY).then(() => ended++);
  expect((await rt.eval("(+ 1 2)")).value).toBe(3);
  expect(ended).toBe(0);
});

it("frees the sandbox of a runaway that is cancelled", async () => {
  const rt = await startRuntime({ sandboxes: 1, limits: { cpuMs: 600_000 } });
  const controller = new AbortController();
  const runaway = rt.eval(RUNAWAY, { signal: controller.signal });
  await rt.eval("1");
  controller.abort();
  expect((await runaway).status).toBe("cancelled");
  expect((await rt.eval("(loop [i 0] (if (< i 200000000) (recur (inc i)) i))")).value).toBe(200_000_000);
});

it("stops a program at its cpuMs, where waiting is free, and spares its neighbour", async () => {
  const { open, wait } = gated();
  const rt = await startRuntime({ tools: { wait }, sandboxes: 1, limits: { cpuMs: 200 } });
  const neighbour = rt.eval("(tool/wait {:n 7})");
  expect((await rt.eval(`(try ${RUNAWAY} (catch Throwable e 1))`)).error.reason).toBe("cpu-limit");
  open();
  expect((await neighbour).value).toBe(7);
});

it("stops a program at its memoryMb, but does not count garbage", async () => {
  const rt = await startRuntime({ limits: { memoryMb: 32, cpuMs: 60_000 } });
  expect((await rt.eval("(loop [v nil] (recur (cons [v] v)))")).error.reason).toBe("memory-limit");
  expect((await rt.eval("(loop [i 0 v nil] (if (< i 5000000) (recur (inc i) [i i i]) i))")).value).toBe(5_000_000);
});

it("blames a program for a sandbox's abort only when it aborts one alone", async () => {
  const rt = await startRuntime({ sandboxes: 1, limits: { cpuMs: 600_000 } });
  const lanes = () => rt.tree.flatMap(({ children }) => children.map(({ name }) => name));
  const abortWhenHogged = async (role) => {
    const lane = () => rt.host.sandboxes.lanes.find((candidate) => candidate.role === role);
    await eventually(() => expect(lane()?.actor.ready && (role === "quarantine" || lane().hog)).toBeTruthy());
    process.kill(lane().actor.pid, "SIGABRT");
  };
  let outcome;
  const suspect = rt.eval(RUNAWAY).then((result) => {
    outcome = result;
  });
  await abortWhenHogged("regular");
  expect((await rt.eval("(+ 1 2)")).value).toBe(3);
  await eventually(() => expect(lanes().join()).toContain("quarantine"));
  expect(outcome).toBeUndefined();
  await abortWhenHogged("quarantine");
  await suspect;
  expect(outcome).toMatchObject({ status: "subject-failure", error: { reason: "memory-limit" } });
});

it("gives up a program whose sandbox is killed every time, and spares its neighbour", async () => {
  const { open, wait } = gated();
  const rt = await startRuntime({ tools: { wait }, sandboxes: 1, limits: { cpuMs: 600_000 } });
  const neighbour = rt.eval("(tool/wait {:n 7})");
  await eventually(() => expect(wait.calls).toHaveLength(1));
  const greedy = rt.eval(RUNAWAY);
  const killed = [];
  while (killed.length < 4) {
    const isRunningIt = ({ actor, awaited }) => actor.ready && awaited > 0 && !killed.includes(actor.pid);
    killed.push(await eventually(() => rt.host.sandboxes.lanes.find(isRunningIt).actor.pid));
    process.kill(killed.at(-1), "SIGKILL");
  }
  expect(await greedy).toMatchObject({ status: "runtime-failure", error: { reason: "sandbox-killed" } });
  open();
  expect((await neighbour).value).toBe(7);
});

it("frees a session that is dropped without being closed", async () => {
  const body = `const rt = await createRuntime();
    await rt.session().eval("(def big (vec (range 1000)))");
    while (rt.host.sandboxes.lanes[0].residents.size > 0) await new Promise((next) => setTimeout(next, 10, gc()));
    console.log("freed");`;
  const { stdout } = await promisify(execFile)(process.execPath, ["--expose-gc", ...script(body)], {
    timeout: 100_000,
  });
  expect(stdout).toBe("freed\n");
});

it("gives a sandbox none of the host's environment", async () => {
  vi.stubEnv("SECRET_KEY", "sesame");
  onTestFinished(() => vi.unstubAllEnvs());
  const rt = await startRuntime();
  await rt.eval("1");
  expect(readFileSync(`/proc/${rt.host.sandboxes.pids[0]}/environ`, "utf8")).not.toContain("sesame");
});

it("lets a script end without closing its runtime, and touches no store for a pure program", async () => {
  const cwd = scratchFolder();
  const body = 'console.log((await (await createRuntime()).eval("(+ 1 2)")).value)';
  expect((await promisify(execFile)(process.execPath, script(body), { cwd })).stdout).toMatch(/3/);
  expect(readdirSync(cwd)).toEqual([]);
});

it("leaves no sandbox behind when its host is killed, even one in a runaway", async () => {
  const body = `const rt = await createRuntime({ limits: { cpuMs: 600000 } });
    rt.eval("${RUNAWAY}"); await rt.eval("1"); console.log(JSON.stringify(rt.host.sandboxes.pids));`;
  const host = spawn(process.execPath, script(body));
  const pids = JSON.parse(await once(host.stdout, "data"));
  expect(pids.filter(isRunning).length).toBeGreaterThan(0);
  host.kill("SIGKILL");
  await eventually(() => expect(pids.filter(isRunning)).toEqual([]));
});
