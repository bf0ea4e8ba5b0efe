import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished, vi } from "vitest";
import { agent } from "../../../src/index.ts";
import { freePort } from "../../support/free-port.mjs";
import { scratchFolder, scripted, startRuntime } from "../../support/runtime.ts";
import { AWKWARD_SERVER, referenceServer } from "../../support/upstreams.ts";

function awkward(rules = {}) {
  const log = join(scratchFolder(), "log");
  const writes = () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []);
  return { log, writes, upstream: { command: process.execPath, args: [AWKWARD_SERVER], env: { LOG: log }, ...rules } };
}

it("reads from one reference server and writes to another through a plan", async () => {
  const folder = realpathSync(scratchFolder());
  const memoryFile = join(folder, "memory.jsonl");
  writeFileSync(join(folder, "people.txt"), "Ada\nGrace");
  const rt = await startRuntime({
    upstreams: {
      fs: { ...referenceServer("filesystem", folder), trustHints: true },
      memory: { ...referenceServer("memory"), env: { MEMORY_FILE_PATH: memoryFile }, trustHints: true },
    },
  });
  const program = `(let [names (str/split-lines (:content (tool/fs.read_text_file {:path data/path})))]
    (tool/memory.create_entities {:entities (for [n names] {:name n :entity-type "person" :observations []})})
    (map :name (:entities (tool/memory.read_graph))))`;
  const { plan } = await rt.eval(program, { data: { path: join(folder, "people.txt") } });
  expect(plan.writes.map(({ tool }) => tool)).toEqual(["memory.create_entities"]);
  expect(existsSync(memoryFile)).toBe(false);
  expect((await rt.plans.apply(plan.id, { by: "test" })).value).toEqual(["Ada", "Grace"]);
});

it("gives a server only the environment that was configured, and answers PTC-Lisp's tool/call and tool/servers", async () => {
  const all = {
    ...referenceServer("everything"),
    env: { GIVEN: "yes" },
    allow: ["get-env", "get-sum"],
    effect: "read",
  };
  const rt = await startRuntime({ upstreams: { all } });
  expect((await rt.eval("(sort (map name (keys (tool/all.get-env))))")).value).toEqual(["GIVEN", "PATH"]);
  expect((await rt.eval('(tool/call {:server "all" :tool "get-sum" :args {:a 1 :b 2}})')).value).toEqual({
    ok: true,
    value: "The sum of 1 and 2 is 3.",
  });
  expect((await rt.eval("(tool/servers)")).value).toMatchObject([{ name: "all", tool_count: 2 }]);
  expect((await rt.eval('(tool/all.echo {:message "hi"})')).error.reason).toBe("unknown-tool");
});

it("holds every tool for approval unless its hint is trusted", async () => {
  const rt = await startRuntime({ upstreams: { a: awkward().upstream, b: awkward({ trustHints: true }).upstream } });
  const statusOf = async (program) => (await rt.eval(program)).status;
  expect(await Promise.all(["(tool/a.2fa)", "(tool/b.2fa)", "(tool/b.write)"].map(statusOf))).toEqual([
    "planned",
    "returned",
    "planned",
  ]);
});

it("keeps odd names distinct, pages the list, follows its changes and keeps 64-bit ids", async () => {
  const rt = await startRuntime({ upstreams: { s: awkward({ trustHints: true, approval: false }).upstream } });
  const names = await rt.eval(
    "(map :name [(tool/s.get-user) (tool/s.get_user) (tool/s.a/b) (tool/s.2fa) (tool/s.two%20words)])",
  );
  expect(names.value).toEqual(["get-user", "get_user", "a/b", "2fa", "two words"]);
  expect((await rt.eval("(tool/s.ids)")).value).toEqual({ id: 9007199254740993n });
  await rt.eval("(tool/s.grow)");
  await vi.waitFor(async () => expect((await rt.eval("(tool/s.grown)")).value).toEqual({ name: "grown" }), {
    timeout: 60_000,
  });
});

it("shows a recursive schema as a finite signature, and validates all of it", async () => {
  const main = scripted("(return 1)");
  const rt = await startRuntime({ upstreams: { s: awkward({ approval: false }).upstream }, models: { main } });
  await rt.run(agent({ signature: ":int", prompt: "Go.", tools: ["s.tree"] }));
  expect(main.requests[0].system).toContain("root {size :int, children [:any]?}?");
  const nested = (size) => `(tool/s.tree {:root {:size 1 :children [{:size 1 :children [{:size ${size}}]}]}})`;
  expect((await rt.eval(nested(0))).status).toBe("returned");
  expect((await rt.eval(nested(-1))).error.message).toContain("root.children[0].children[0].size");
});

it("takes isError as a doubt unless the config says otherwise", async () => {
  const rules = (fail) => awkward({ approval: false, tools: { fail } }).upstream;
  const declined = ({ message }) => message === "no funds";
  const rt = await startRuntime({
    upstreams: { plain: rules({}), once: rules({ once: true }), known: rules({ once: true, declined }) },
  });
  const attempt = (server) =>
    rt.eval(`(try (tool/${server}.fail {:idempotency-key "k"}) (catch Exception e (ex-message e)))`);
  expect(await Promise.all(["plain", "once", "known"].map(attempt))).toMatchObject([
    { status: "in-doubt" },
    { status: "in-doubt" },
    { value: "no funds" },
  ]);
});

it("is in doubt when a server is killed in the middle of a write, and then reconnects", async () => {
  const { upstream, writes } = awkward({ approval: false });
  const rt = await startRuntime({ upstreams: { s: upstream } });
  expect(await rt.eval("(tool/s.crash)")).toMatchObject({ status: "in-doubt", rows: [{ tool: "s.crash" }] });
  expect((await rt.eval("(tool/s.write)")).status).toBe("returned");
  expect(writes()).toEqual(["crash", "write"]);
});

it("speaks streamable HTTP with its headers, and reconnects there too", async () => {
  const { log, writes } = awkward();
  const port = await freePort();
  const serve = async () => {
    const server = spawn(process.execPath, [AWKWARD_SERVER], { env: { LOG: log, PORT: port } });
    onTestFinished(() => server.kill());
    await once(server.stdout, "data");
  };
  await serve();
  const url = `http://127.0.0.1:${port}/mcp`;
  await expect(startRuntime({ upstreams: { s: { url } } })).rejects.toThrow(/upstream s failed/);
  const rt = await startRuntime({
    upstreams: { s: { url, headers: { authorization: "Bearer sesame" }, approval: false } },
  });
  expect((await rt.eval("(tool/s.crash)")).status).toBe("in-doubt");
  await serve();
  expect((await rt.eval("(tool/s.write)")).status).toBe("returned");
  expect(writes()).toEqual(["crash", "write"]);
});

it.each([
  [{ command: "/no/such/server" }, /upstream s failed.*ENOENT/],
  [{ command: process.execPath, args: ["-e", "console.error('needs a token')"] }, /upstream s failed.*needs a token/],
  [
    { command: process.execPath, args: [AWKWARD_SERVER], tools: { wrte: { once: true } } },
    /no tool wrte. Did you mean write/,
  ],
  [{ command: "x", trustHint: true }, /Did you mean trustHints/],
])("refuses to start with %j", async (upstream, message) => {
  await expect(startRuntime({ upstreams: { s: upstream } })).rejects.toThrow(message);
});

it("does not keep an idle script alive", async () => {
  const options = JSON.stringify({ upstreams: { s: awkward({ trustHints: true }).upstream } });
  const script = `import { createRuntime } from "${new URL("../../../dist/index.js", import.meta.url)}";
    console.log((await (await createRuntime(${options})).eval("(:name (tool/s.2fa))")).value);`;
  expect((await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script])).stdout).toBe("2fa\n");
});

it("speaks the 2026 revision over stdio to a server that has no other, also after a crash", async () => {
  const { upstream, writes } = awkward({ approval: false });
  const rt = await startRuntime({ upstreams: { up: { ...upstream, env: { ...upstream.env, ONLY_2026: "1" } } } });
  expect((await rt.eval("(tool/up.write {})")).value).toEqual({ name: "write" });
  expect((await rt.eval("(tool/up.crash {})")).status).toBe("in-doubt");
  expect((await rt.eval("(tool/up.grow {})")).status).toBe("returned");
  await vi.waitFor(async () => expect((await rt.eval("(tool/up.grown {})")).value).toEqual({ name: "grown" }), 20_000);
  expect(writes()).toEqual(["write", "crash"]);
});
