import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { createRuntime } from "../../dist/index.js";
import { isOwned, thisMachine } from "../../src/ledger/owner.ts";
import { onEachStore, scratchFolder } from "../support/runtime.ts";
import { until } from "./waiting.ts";
import { journalledTurns, ORDERS, recordsOf, ruleOnDoubts, runMission, world } from "./world.mjs";

const HOST = new URL("./host.mjs", import.meta.url).pathname;

function startHost(setting) {
  const child = spawn(process.execPath, [HOST, JSON.stringify(setting)]);
  onTestFinished(() => child.kill("SIGKILL"));
  return { child, exited: once(child, "exit"), printed: text(child.stdout) };
}

onEachStore("a host", (newStore) => {
  async function setting() {
    const [folder, store] = [scratchFolder(), await newStore()];
    const rt = await createRuntime(world(folder, store));
    onTestFinished(() => rt.close());
    return { folder, store, rt };
  }

  it("killed at any step doubles no write, loses none in silence, and asks for no journalled reply again", async () => {
    const { folder, store, rt } = await setting();
    const steps = [
      { at: "before the claim", order: "e", paid: false, doubted: false },
      { at: "after the claim", order: "e", paid: false, doubted: true },
      { at: "after the effect", order: "e", paid: true, doubted: true },
      { at: "after the settle", order: "e", paid: true, doubted: false },
      { at: "before the outcome", paid: true, doubted: false },
    ];
    const killAndResume = async (kind, { at, order, paid, doubted }) => {
      const mission = `${kind}-${at.replaceAll(" ", "-")}`;
      expect(await startHost({ folder, store, mission, at, order }).exited).toEqual([null, "SIGKILL"]);
      const before = recordsOf(folder, mission);
      const journalled = await journalledTurns(rt, mission);
      expect(before.paid.includes("e"), mission).toBe(paid);
      if (at !== "before the claim") expect(journalled).toEqual(["1", "2"]);

      let outcome = await runMission(rt, mission);
      if (doubted && kind === "plain") {
        expect(outcome).toMatchObject({ status: "in-doubt", rows: [{ tool: "pay", args: { order: "e" } }] });
        expect(recordsOf(folder, mission).paid).toEqual(before.paid);
        await ruleOnDoubts(rt, folder, mission);
        outcome = await runMission(rt, mission);
      }
      expect(outcome, mission).toMatchObject({ status: "returned", value: "e" });
      const after = recordsOf(folder, mission);
      expect(after.paid.sort(), mission).toEqual(ORDERS);
      expect(after.asked.filter((turn) => journalled.includes(turn))).toEqual(journalled);
    };
    for (const step of steps) await Promise.all(["plain", "idempotent"].map((kind) => killAndResume(kind, step)));
  });

  it("frozen past its lease and woken sends nothing that another has taken over", async () => {
    const { folder, store, rt } = await setting();
    const freezeAndWake = async (at) => {
      const mission = `plain-${at.replaceAll(" ", "-")}`;
      const host = startHost({ folder, store, mission, at, order: "a", signal: "SIGSTOP", limits: { leaseMs: 200 } });
      await once(host.child.stderr, "data");
      expect((await runMission(rt, mission, { leaseMs: 15_000 })).rows).toMatchObject([{ args: { order: "a" } }]);
      await ruleOnDoubts(rt, folder, mission);
      expect((await runMission(rt, mission)).value).toBe("e");
      host.child.kill("SIGCONT");
      expect(JSON.parse(await host.printed)).toMatchObject({ error: { reason: "lease-lost" } });
      expect(recordsOf(folder, mission).paid.sort()).toEqual(ORDERS);
      expect((await rt.missions.get(mission)).state).toBe("returned");
    };
    await Promise.all(["after the claim", "after the effect"].map(freezeAndWake));
  });
});

it("does not wait out the lease of a zombie, but does wait out that of another machine", async () => {
  // The shell becomes `cat`, which never reaps the child that the shell started.
  const parent = spawn("sh", ["-c", "sleep 600 & echo $!; exec cat"]);
  onTestFinished(() => parent.kill());
  const pid = Number(await once(parent.stdout, "data"));
  const heldBy = (machine) => ({ value: { state: "running", owner: { machine, pid, leaseMs: 10 } }, at: 0, now: 5 });
  expect(isOwned(heldBy(thisMachine()))).toBe(true);
  await until(() => readFileSync(`/proc/${parent.pid}/comm`, "utf8") === "cat\n");
  process.kill(pid, "SIGKILL");
  await until(() => !isOwned(heldBy(thisMachine())));
  expect([process.kill(pid, 0), isOwned(heldBy("elsewhere"))]).toEqual([true, true]);
});

it("without /proc, takes no other process's pid for one of this machine's", async () => {
  const absent = () => {
    throw Object.assign(new Error("no /proc"), { code: "ENOENT" });
  };
  vi.doMock("node:fs", () => ({ readFileSync: absent, readlinkSync: absent }));
  onTestFinished(() => vi.doUnmock("node:fs"));
  const nameInNewProcess = async () =>
    (await vi.resetModules().importActual("../../src/ledger/owner.ts")).thisMachine();
  expect(await nameInNewProcess()).not.toBe(await nameInNewProcess());
});
