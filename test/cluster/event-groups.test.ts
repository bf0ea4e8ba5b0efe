import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { createClient } from "../../src/index.ts";
import { onEachStore, startRuntime } from "../support/runtime.ts";

const DIST = new URL("../../dist/index.js", import.meta.url).href;

async function replica(store) {
  const client = await createClient({ store });
  onTestFinished(() => client.close());
  return client;
}

/** Deals with the group's events until its client closes. */
function listen(client, options, heard = []) {
  void (async () => {
    for await (const { mission } of client.events(options)) heard.push(mission);
  })();
  return heard;
}

const finish = async (rt, ...names) => {
  for (const mission of names) await rt.eval("1", { mission });
};

onEachStore("an event group", (newStore) => {
  it("has two replicas notify once, and one go on where the other left off", async () => {
    const store = await newStore();
    const [rt, ...replicas] = [await startRuntime({ store }), await replica(store), await replica(store)];
    const heard = replicas.map((client) => listen(client, { group: "slack" }));
    const apart = listen(rt, { group: "email" });
    await finish(rt, "a", "b", "c");
    await expect.poll(() => [heard.flat(), apart]).toEqual(Array(2).fill(["a", "b", "c"]));

    const reader = heard.findIndex(({ length }) => length > 0);
    await replicas[reader].close();
    await finish(rt, "d");
    await expect.poll(() => heard[1 - reader].at(-1), { timeout: 5000 }).toBe("d");
    expect(heard[1 - reader]).not.toContain("b");
  });

  it("gives another member the event whose handler threw, or whose process was killed", async () => {
    const store = await newStore();
    const rt = await startRuntime({ store });
    await finish(rt, "a", "b", "c");
    const failing = async () => {
      for await (const { mission } of rt.events({ group: "g" })) if (mission === "b") throw new Error("Slack is down");
    };
    await expect(failing()).rejects.toThrow("Slack is down");

    const script = `const client = await (await import("${DIST}")).createClient({ store: process.argv[1] });
      for await (const { mission } of client.events({ group: "g" })) {
        console.log(mission);
        if (mission === "c") process.kill(process.pid, "SIGKILL");
      }`;
    const child = spawn(process.execPath, ["--input-type=module", "-e", script, store]);
    const [printed] = await Promise.all([child.stdout.toArray(), once(child, "close")]);
    expect(printed.join("")).toBe("b\nc\n");
    const heard = listen(rt, { group: "g", after: "now" });
    await expect.poll(() => heard).toEqual(["c"]);
  });

  it("keeps its lease through a slow handler, and starts a new group from `after`", async () => {
    const store = await newStore();
    const rt = await startRuntime({ store, limits: { leaseMs: 300 } });
    await finish(rt, "old");
    const slow = rt.events({ group: "g", after: "now" });
    await finish(rt, "a", "b");
    expect((await slow.next()).value.mission).toBe("a");
    const heard = listen(rt, { group: "g" });
    await new Promise((resolve) => setTimeout(resolve, 700));
    expect([heard, (await slow.next()).value.mission]).toEqual([[], "b"]);
    await slow.return();
    await expect.poll(() => heard).toEqual(["b"]);
    expect(() => rt.events({ group: "" })).toThrow("group must be a name");
  });
});
