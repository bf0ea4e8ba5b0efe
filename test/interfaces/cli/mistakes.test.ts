import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join, resolve } from "node:path";
import { expect, it } from "vitest";
import { codeMode, tool } from "../../../src/index.ts";
import { scratchFolder, startRuntime } from "../../support/runtime.ts";

const CONFIG = `import { agent, tool } from "onceover";
export default {
  tools: { pay: tool({ approval: true, run: () => "paid" }) },
  agents: { a: agent({ signature: "(n :int) -> :int", program: "data/n" }) },
  models: { backup: () => "1" },
};`;

function folderWith(files) {
  const cwd = scratchFolder();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);
  return cwd;
}

const onceover = (cwd, line) =>
  new Promise((ended) => {
    const args = [resolve("dist/cli/main.js"), ...line.split(" ")];
    execFile(process.execPath, args, { cwd }, (error, out, err) =>
      ended({ code: error?.code ?? 0, out, err }),
    ).stdin.end();
  });

async function expectRefusals(files, code, causes) {
  const cwd = folderWith(files);
  await Promise.all(
    Object.entries(causes).map(async ([line, cause]) => {
      const ran = await onceover(cwd, line);
      expect(ran, line).toEqual({ code, out: "", err: expect.stringMatching(/^error: [^\n]+\n$/) });
      expect(ran.err, line).toContain(cause);
    }),
  );
  expect(readdirSync(cwd).sort()).toEqual(Object.keys(files).sort());
}

it("leaves no store behind in a folder that is not a project", () =>
  expectRefusals({ "rows.csv": "n\n1\n" }, 2, {
    "ledger list": "no config or ledger here",
    "plans apply p": "no config or ledger here",
    console: "no config or ledger here",
    worker: "no config here",
    "run a": "no config here",
    "init rows.csv": "rows.csv: file already exists.",
  }));

it("names a mistake in a project, and makes nothing", () =>
  expectRefusals({ "onceover.config.mjs": CONFIG, "rows.csv": "n\n1\n" }, 2, {
    "votes pick m 0 --store typo": "no ledger in typo",
    "missions fork m --turn 1 --store typo": "no ledger in typo",
    "corpus add m corpus --store typo": "no ledger in typo",
    "skills mine --store typo": "no ledger in typo",
    "skills rollback s --store typo": "no ledger in typo",
    "eval 1 --store rows.csv": "rows.csv is a file",
    "batch a missing.csv": "missing.csv: There is no such file",
    "batch a rows.csv --priority 9999": "from -1000 to 1000",
    "batch a rows.csv --failover backpu": "Did you mean backup?",
    "batch a rows.csv --out results.xlsx": "A spreadsheet opens .csv",
  }));

it("does not take a mistyped address in the config for a folder, and says how to do without the config", () =>
  expectRefusals({ "onceover.config.mjs": 'export default { store: "redis:/cache" };' }, 2, {
    "eval 1 --mission m": "A store is a folder, a redis:// or postgres:// URL",
    "plans list": "With --store, this command needs no config",
  }));

it("exits with 4, whatever the command, when the store is away", async () => {
  const closed = createServer().listen(0, "127.0.0.1");
  await once(closed, "listening");
  const store = `redis://127.0.0.1:${closed.address().port}`;
  await once(closed.close(), "close");
  const lines = ["plans list", "plans apply p", "worker", "mcp"];
  const causes = Object.fromEntries(lines.map((line) => [`${line} --store ${store}`, "Cannot reach Redis"]));
  await expectRefusals({ "onceover.config.mjs": CONFIG }, 4, causes);
});

it("does not pass a deploy against a ledger that is not there", async () => {
  const cwd = folderWith({ "onceover.config.mjs": CONFIG });
  const { code, out } = await onceover(cwd, "doctor --pending --store typo");
  expect([code, out]).toEqual([1, expect.stringMatching(/pending +fail +There is no ledger/)]);
  expect(readdirSync(cwd)).toEqual(["onceover.config.mjs"]);
});

it("suggests commands that work as they are printed", async () => {
  const cwd = folderWith({ "other.mjs": CONFIG });
  const { err } = await onceover(cwd, "eval (tool/pay) --config other.mjs --store=elsewhere");
  const [, line] = /To apply it now: +onceover (.*)/.exec(err);
  expect((await onceover(cwd, line.replace(" --config other.mjs", ""))).err).toMatch(/pay is missing.*no config here/);
  expect(await onceover(cwd, line)).toMatchObject({ code: 0, out: '"paid"\n' });
});

it("gives a calling model a command that shows its plan from any folder", async () => {
  const code = codeMode(await startRuntime({ tools: { pay: tool({ run: () => "paid" }) } }));
  const { note } = JSON.parse(await code.execute({ program: "(tool/pay {:cents 7})" }));
  await code.close();
  const [, line] = /onceover (.*)/.exec(note);
  expect(await onceover(scratchFolder(), line)).toMatchObject({ code: 0, out: expect.stringContaining("cents = 7") });
});

it("keeps a worker's log to JSON lines as it stops", async () => {
  const cwd = folderWith({ "onceover.config.mjs": CONFIG });
  const worker = spawn(process.execPath, [resolve("dist/cli/main.js"), "worker"], { cwd });
  let log = "";
  await once(
    worker.stderr.on("data", (text) => (log += text)),
    "data",
  );
  worker.kill("SIGTERM");
  await once(worker, "close");
  const events = log
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line).event);
  expect(events).toEqual(["worker-started", "worker-stopping", "worker-stopped"]);
});
