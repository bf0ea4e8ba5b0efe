import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { scratchFolder } from "../../support/runtime.ts";

function project(files = {}) {
  const cwd = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  function start(args, input = "", env = {}) {
    const child = spawn(process.execPath, [resolve("dist/cli/main.js"), ...args], {
      cwd,
      env: { ...process.env, ...env },
    });
    const seen = { out: "", err: "" };
    child.stdout.on("data", (text) => (seen.out += text));
    child.stderr.on("data", (text) => (seen.err += text));
    child.stdin.on("error", () => {}).end(input);
    return { child, ended: once(child, "close").then(([code]) => ({ code, ...seen })) };
  }
  return { cwd, start, run: (args, input) => start(args, input).ended };
}

const CONFIG = `import { tool } from "onceover";
console.log("loading");
setInterval(() => {}, 1000);
export default { tools: {
  who: tool({ effect: "read", run: (_, { tenant, context }) => (console.log("called"), [tenant, context]) }),
  pay: tool({ run: () => new Promise((paid) => { process.once("SIGTERM", () => setImmediate(paid, "paid")); console.log("paying"); }) }),
} };`;

it("evaluates a program over data from a file and from stdin", async () => {
  const { run } = project({ "p.clj": "[data/a (:n (first data/b))]", "a.json": "[9007199254740993]" });
  expect(await run(["eval", "--file", "p.clj", "--data", "a=a.json", "--data", "b=-"], "k;n\nx;1,5\n")).toEqual({
    code: 0,
    out: "[[9007199254740993],1.5]\n",
    err: "",
  });
});

it("points at the fault in a program", async () => {
  const { code, out, err } = await project().run(["eval", "-"], "(+ 1\r\n\t(nope 2))");
  expect([code, out]).toEqual([1, ""]);
  expect(err).toContain("at stdin:2:3\n  2 |   (nope 2))\n    |    ^");
});

it.each([
  ["onceover.config.ts", "commonjs"],
  ["onceover.config.ts", "module"],
  ["onceover.config.mjs", "commonjs"],
])("loads %s in a %s project, keeps its logs off stdout, and exits past its timer", async (name, type) => {
  const { run } = project({ [name]: CONFIG, "package.json": JSON.stringify({ type }) });
  expect(await run(["eval", "(tool/who)", "--tenant", "t", "--context", '{"user":1}'])).toEqual({
    code: 0,
    out: '["t",{"user":1}]\n',
    err: "loading\ncalled\n",
  });
});

it("keeps a transpiled config in the user's own cache, and not where others can write", async () => {
  const [TMPDIR, XDG_CACHE_HOME] = [scratchFolder(), scratchFolder()];
  const { start } = project({ "onceover.config.ts": "export default {} as object;" });
  expect(await start(["eval", "1"], "", { TMPDIR, XDG_CACHE_HOME }).ended).toMatchObject({ code: 0, out: "1\n" });
  expect(readdirSync(TMPDIR)).toEqual([]);
  expect(readdirSync(join(XDG_CACHE_HOME, "onceover", "jiti"))).toHaveLength(1);
});

it("lets a write settle on SIGTERM, and resumes without sending it again", async () => {
  const { start, run } = project({ "onceover.config.mjs": CONFIG, "w.clj": "(return (tool/pay {:n data/n}))" });
  const command = ["run", "w.clj", "--input", '{"n":1}', "--mission", "m"];
  const { child, ended } = start(command);
  child.stderr.on("data", (text) => String(text).includes("paying") && child.kill("SIGTERM"));
  expect(await ended).toMatchObject({ code: 8, err: expect.stringContaining("--mission m") });
  expect(await run(command)).toEqual({ code: 0, out: '"paid"\n', err: "loading\n" });
});

it("prints all of a large value, and is quiet when its reader leaves", async () => {
  const { start, run } = project({ "big.txt": "x".repeat(3e6) });
  const command = ["eval", "data/big", "--data", "big=big.txt"];
  expect((await run(command)).out).toHaveLength(3e6 + 3);
  const { child, ended } = start(command);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, err: "" });
});

it.each([
  [["eval"], "Give one program"],
  [["eval", "1", "--limit", "cpums=1"], "Did you mean cpuMs?"],
  [["eval", "1", "--data", "a=gone.csv"], "gone.csv: There is no such file."],
  [["eval", "-", "--data", "a=-"], "Only one input can come from stdin."],
  [["run", "clerk", "--input", "{a:1}"], "--input, line 1: This is not valid JSON."],
  [["eval", "1", "--config", "broken.ts"], "broken.ts cannot be loaded"],
  [["eval", "1", "--config", "named.ts"], "must default-export"],
])("gives one line for %j", async (args, message) => {
  const { code, out, err } = await project({ "broken.ts": "export default {", "named.ts": "export const a = 1" }).run(
    args,
  );
  expect([code, out, err.trimEnd().split("\n")]).toEqual([2, "", [expect.stringContaining(message)]]);
});

it("reads a piped repl across lines, and stops at the first failure", async () => {
  const { code, out } = await project().run(["repl"], '(def x\n  2) ; (\n\n(str x "\n)")\n(count *1)\n(inc nil)\n7\n');
  expect([code, out]).toEqual([1, '"#\'x"\n"2\\n)"\n3\n']);
});

it("makes a project that plans, runs and repeats nothing, and never overwrites it", async () => {
  const { cwd, run } = project({ ".gitignore": "mine\n" });
  expect((await run(["init"])).code).toBe(0);
  expect(await run(["run", "collector", "--dry-run"])).toMatchObject({
    code: 6,
    err: expect.stringContaining("INV-3"),
  });
  expect((await run(["run", "collector"])).out).toBe('{"reminded":["INV-1","INV-3"]}\n');
  expect((await run(["run", "collector"])).out).toBe('{"reminded":[]}\n');
  expect(await run(["init"])).toMatchObject({ code: 2, err: expect.stringContaining("already exists") });
  expect(readFileSync(join(cwd, ".gitignore"), "utf8")).toBe("mine\n");
});

it("settles the example's tickets, and pays no order twice", async () => {
  const { cwd, run } = project();
  cpSync("examples/refunds", cwd, { recursive: true, filter: (path) => !/\.onceover$|bank\.log$/.test(path) });
  const settle = async () =>
    JSON.parse((await run(["run", "clerk", "--data", "tickets=tickets.csv"])).out).map(({ decision }) => decision);
  const rest = ["duplicate", "too late", "no such order"];
  expect(await settle()).toEqual([...Array(3).fill("refunded"), ...rest]);
  expect(await settle()).toEqual([...Array(3).fill("already refunded"), ...rest]);
  expect(readFileSync(join(cwd, "bank.log"), "utf8").match(/\d+ cents/g)).toEqual([
    "4200 cents",
    "6550 cents",
    "2999 cents",
  ]);
});

it("takes a provider:id that has no alias", async () => {
  const asked = [];
  const server = createServer(async (request, response) => {
    asked.push(JSON.parse(Buffer.concat(await request.toArray())).model);
    const content = [{ type: "text", text: "(return 7)" }];
    const usage = { input_tokens: 1, output_tokens: 1 };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ type: "message", id: "m", content, stop_reason: "end_turn", usage }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const config = `import { agent } from "onceover";
export default { agents: { a: agent({ prompt: "Go" }) }, models: { main: () => "(return 1)" } };`;
  const env = { ANTHROPIC_API_KEY: "test", ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.address().port}` };
  const { ended } = project({ "onceover.config.mjs": config }).start(
    ["run", "a", "--model", "anthropic:small"],
    "",
    env,
  );
  expect([await ended, asked]).toEqual([{ code: 0, out: "7\n", err: "" }, ["small"]]);
});
