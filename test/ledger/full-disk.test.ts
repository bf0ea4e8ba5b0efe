import { spawnSync } from "node:child_process";
import { expect, it, onTestFinished } from "vitest";
import { StoreError } from "../../src/ledger/stores/store.ts";
import { startRedis } from "../support/redis.mjs";
import { counted, onEachStore, scratchFolder, startRuntime } from "../support/runtime.ts";

const DIST = new URL("../../dist/index.js", import.meta.url).href;
const PROGRAM = "(doseq [id (range 60)] (tool/pay {:id id :note data/note}))";
const OPTIONS = { mission: "m", data: { note: "x".repeat(20_000) } };
const IDS = Array.from({ length: 60 }, (_, id) => id);

/**
 * A folder with a megabyte of room: a tmpfs where one can be mounted. Elsewhere `wrapper` runs a command under a limit
 * on the size of a file, which needs no privilege.
 */
function smallDisk() {
  const folder = scratchFolder();
  const mount = (options) => spawnSync("mount", ["-t", "tmpfs", "-o", options, "tmpfs", folder]).status === 0;
  if (!mount("size=1m"))
    return { folder, wrapper: ["sh", "-c", 'trap "" XFSZ; ulimit -f 2000; exec "$@"', "sh"], grow() {} };
  onTestFinished(() => void spawnSync("umount", ["-l", folder]));
  return { folder, wrapper: [], grow: () => mount("remount,size=64m") };
}

/** Runs the mission again with room to spare. `paid` is what the service had seen before. */
async function recover(store, paid) {
  expect(paid.length).toBeGreaterThan(0);
  expect(paid.length).toBeLessThan(IDS.length);
  const pay = counted({ run: ({ id }) => paid.push(id) });
  const rt = await startRuntime({ tools: { pay }, store });
  for (const { id, args } of (await rt.eval(PROGRAM, OPTIONS)).rows ?? [])
    await rt.ledger.resolve(id, paid.includes(args.id) ? { done: 1 } : { notDone: true });
  expect((await rt.eval(PROGRAM, OPTIONS)).status).toBe("returned");
  expect(paid).toEqual(IDS);
}

it("a folder whose disk fills stops the mission, which goes on later with no write doubled", async () => {
  const { folder: store, wrapper, grow } = smallDisk();
  const script = `
    import { createRuntime, tool } from ${JSON.stringify(DIST)};
    const paid = [];
    const rt = await createRuntime({ store: process.argv[1], tools: { pay: tool({ run: ({ id }) => paid.push(id) }) } });
    const { error } = await rt.eval(${JSON.stringify(PROGRAM)}, ${JSON.stringify(OPTIONS)});
    await rt.close();
    console.log(JSON.stringify({ error, paid }));`;
  const [program, ...args] = [...wrapper, process.execPath, "--input-type=module", "-e", script, store];
  const { status, stdout, stderr } = spawnSync(program, args, { encoding: "utf8", timeout: 100_000 });
  expect(status, stderr).toBe(0);
  const { error, paid } = JSON.parse(stdout);
  expect(error).toMatchObject({
    reason: "store-unavailable",
    message: expect.stringMatching(/too large|output error|space/i),
  });
  grow();
  await recover(store, paid);
});

it("a Redis whose disk fills stops the mission, which goes on later with no write doubled", async () => {
  const { folder, wrapper, grow } = smallDisk();
  const server = await startRedis(["--dir", folder], { wrapper });
  onTestFinished(server.stop);
  const paid = [];
  const rt = await startRuntime({ tools: { pay: counted({ run: ({ id }) => paid.push(id) }) }, store: server.url });
  expect((await rt.eval(PROGRAM, { ...OPTIONS, limits: { leaseMs: 1000 } })).error.reason).toBe("store-unavailable");
  await rt.close();
  await server.kill();
  grow();
  await server.start([]);
  await recover(server.url, paid);
});

onEachStore("a store that fails for a while", (newStore) => {
  it("is given the result and the outcome that it missed, so there is no doubt and no lease to wait out", async () => {
    let isDown = false;
    const pay = counted({ run: () => (isDown = true) });
    const rt = await startRuntime({ tools: { pay }, store: await newStore(), limits: { leaseMs: 3_600_000 } });
    const { connection } = rt.host.database;
    const commit = connection.commit.bind(connection);
    connection.commit = (change) => (isDown ? Promise.reject(new StoreError("down")) : commit(change));
    const run = () => rt.eval("(tool/pay {})", { mission: "m" });
    expect(await run()).toMatchObject({ status: "runtime-failure", effects: [{ state: "attempted" }] });
    isDown = false;
    expect([(await run()).value, pay.calls.length]).toEqual([true, 1]);
  });
});
