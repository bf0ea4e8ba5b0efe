import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createInterface } from "node:readline";
import { Redis } from "ioredis";
import { expect, it, onTestFinished } from "vitest";
import { agent } from "../../../src/index.ts";
import { usingStore } from "../../../src/ledger/copy/copy.ts";
import { storeOpener } from "../../../src/ledger/stores/open.ts";
import { newChange } from "../../../src/ledger/stores/store.ts";
import { startRedis } from "../../support/redis.mjs";
import { counted, scratchFolder, startRuntime } from "../../support/runtime.ts";

const DIST = new URL("../../../dist/index.js", import.meta.url).href;
const MOVED = { kind: "moved", message: "It was moved." };

/** A process that runs `setUp`, and then answers each line that it is sent with `answer(line)`. */
function startHost(setUp, answer, folder) {
  const script = `import { createInterface } from "node:readline"; const folder = process.argv[1]; ${setUp};
    for await (const line of createInterface(process.stdin)) console.log(await (async () => ${answer})().catch(() => "failed"));`;
  const child = spawn(process.execPath, ["--input-type=module", "-e", script, folder], {
    stdio: ["pipe", "pipe", "ignore"],
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return { child, ask: async (line) => child.stdin.write(`${line}\n`) && (await lines.next()).value };
}

it("fences a folder against a version that looks for no fence, whether or not it has the folder open", async () => {
  const folder = scratchFolder();
  const opening = `const root = (await import("lmdb")).open({ path: folder + "/ledger.mdb", overlappingSync: false, eventTurnBatching: false });
    let records; process.on("unhandledRejection", () => {})`;
  // As a claim of version 0.2.0 does, it checks an expectation and then puts.
  const writing = `(records ??= root.openDB("records", { encoding: "binary" }),
    await root.childTransaction(() => records.getBinaryFast(line) ?? records.putSync(line, Buffer.alloc(9))), "stored")`;
  const running = startHost(opening, writing, folder);
  expect(await running.ask("before")).toBe("stored");
  await usingStore(storeOpener(folder), async (store) => {
    await store.setFence(MOVED);
    expect([await running.ask("after"), await startHost(opening, writing, folder).ask("after")]).toEqual([
      "failed",
      "failed",
    ]);
    expect((await store.read(["before", "after"])).records.map(Boolean)).toEqual([true, false]);
  });
});

it("fences a Redis against such a version, and keeps nothing that it leaves", async () => {
  const server = await startRedis();
  const redis = new Redis(server.url);
  onTestFinished(() => redis.disconnect() ?? server.stop());
  await usingStore(storeOpener(server.url), async (store) => {
    await store.commit([newChange("v", { put: [["write/a", Buffer.from("kept")]] })]);
    await store.setFence(MOVED);
    // As a claim of version 0.2.0 does.
    await redis.hset("{onceover}:r:write/b", "stamp", "v", "at", 1, "bytes", "left");
    await expect(redis.zadd("{onceover}:i:write/state/attempted", 0, "b")).rejects.toThrow("WRONGTYPE");
    const found = async () => (await store.read(["write/a", "write/b"])).records.map(Boolean);
    expect([await found(), await store.setFence(undefined).then(found)]).toEqual([
      [true, false],
      [true, false],
    ]);
  });
});

it("lets hosts that all have process id 1 share a folder, and keeps none of them alive", async () => {
  const folder = scratchFolder();
  const setUp = `Object.defineProperty(process, "pid", { value: 1 });
    const { createRuntime, tool } = await import(${JSON.stringify(DIST)});
    const rt = await createRuntime({ store: folder, tools: { pay: tool({ once: { key: ({ id }) => id }, run: () => "paid" }) } })`;
  const paying = `rt.eval('(tool/pay {:id "' + line + '"})').then(({ value, error }) => value ?? error.reason)`;
  const [first, second] = [startHost(setUp, paying, folder), startHost(setUp, paying, folder)];
  const answers = [await first.ask("a"), await second.ask("a"), await second.ask("b"), await first.ask("b")];
  expect(answers).toEqual(["paid", "already-done", "paid", "already-done"]);
  expect(readdirSync(folder).filter((name) => name.startsWith("pid-1-"))).toHaveLength(
    process.platform === "linux" ? 1 : 0,
  );
  second.child.stdin.end();
  expect(await once(second.child, "exit")).toEqual([0, null]);
});

it("works under the documented ACL, and on a managed Redis only once its provider is vouched for", async () => {
  const rules = "on >secret ~{onceover* &{onceover}:events +@all -@admin -@dangerous +info +keys".split(" ");
  const server = await startRedis(["--appendonly", "no", "--user", "app", ...rules]);
  onTestFinished(server.stop);
  const [pay, url] = [counted(), server.url.replace("//", "//app:secret@")];
  const refused = await (await startRuntime({ store: url, tools: { pay } })).eval("(tool/pay {})");
  expect([refused.error.message, pay.calls]).toEqual([expect.stringContaining("?durability=provider"), []]);
  const store = `${url}?durability=provider`;
  const rt = await startRuntime({
    store,
    tools: { pay },
    agents: { payer: agent({ program: "(tool/pay {})", tools: ["pay"] }) },
  });
  await rt.worker();
  expect((await rt.wait((await rt.submit("payer", {})).mission)).status).toBe("returned");
  await usingStore(storeOpener(store), (opened) => opened.setFence(MOVED));
});
