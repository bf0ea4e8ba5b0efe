import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { until, withRig } from "../support/cluster/harness.mjs";

const never = () => new Promise(() => {});
const keys = ({ port }, pattern) =>
  execFileSync("redis-cli", ["-p", port, "KEYS", pattern], { encoding: "utf8" }).trim();

test("candidates run on several workers, share a read, and stop at a quorum, while their mission holds no slot", () =>
  withRig(async (rig) => {
    const { client, service, settings, redis } = await rig.standard();
    const workers = await rig.startWorkers(3, settings, "--concurrency", 1);
    // Nobody is answered until all three are running, which takes every slot that there is. The last never is.
    service.hooks.model = async () => {
      if (service.calls.model.length === 3) await never();
      await until(() => service.calls.model.length === 3);
    };
    await client.submit("asker", { id: "v" }, { mission: "v", candidates: 3 });
    const { status, votes, usage } = await client.wait("v");
    expect(status).toBe("returned");
    expect(new Set(service.calls.model.map(({ pid }) => pid))).toEqual(new Set(workers.map(({ pid }) => pid)));
    expect(votes[0].candidates.map(({ state }) => state).sort()).toEqual(["cancelled", "voted", "voted"]);
    expect([service.calls.look.length, service.calls.pay.length, usage.modelCalls]).toEqual([1, 1, 3]);
    service.hooks.model = undefined;
    const alone = await client.wait((await client.submit("asker", { id: "w" })).mission);
    // The aborted call's prompt is counted, and its reply is not.
    expect([usage.inputTokens, usage.outputTokens]).toEqual([
      3 * alone.usage.inputTokens,
      2 * alone.usage.outputTokens,
    ]);

    // The straggler's job ends only if the cancellation reached its worker.
    await until(() => keys(redis, "*:q:missions:m*-*") + keys(redis, "*poll*") + keys(redis, "*slips*") === "");
    await expect(client.submit("asker", {}, { candidates: { n: 3, compare: () => true } })).rejects.toThrow(/compare/);
  }));

test("a candidate that is frozen, run again elsewhere and then woken votes once", () =>
  withRig(async (rig) => {
    const { client, service, settings } = await rig.standard({ leaseMs: 1000 });
    const zombie = await rig.worker(settings, "--concurrency", 1).started;
    const calls = service.calls.model;
    let release;
    const gate = new Promise((resolve) => (release = resolve));
    service.hooks.model = async ({ advice }) => {
      if (calls.length === 1) zombie.kill("SIGSTOP");
      else if (advice !== calls[0].advice) await gate;
    };
    // With two candidates and a quorum of two, a second ballot from the first would decide the vote.
    const candidates = { prompts: ["advice-a", "advice-b"], patienceMs: 600_000 };
    await client.submit("asker", { id: "z" }, { mission: "z", candidates });
    await until(() => calls.length === 1);
    rig.worker(settings, "--concurrency", 4);
    await until(() => service.calls.look.length === 1);
    zombie.kill("SIGCONT");
    // It has one slot, so it has dealt with its stale candidate once it has taken anything else.
    for (let n = 0; zombie.logged("mission-ended").length === 0; n++)
      await client.wait((await client.submit("writer", { id: `w${n}` })).mission);
    expect(await client.missions.get("z")).toMatchObject({ state: "waiting", reason: "voting" });
    expect(service.calls.pay).toEqual([]);
    release();
    const { votes } = await client.wait("z");
    expect(votes[0].groups.map(({ candidates }) => candidates.toSorted())).toEqual([[0, 1]]);
    expect(service.calls.pay).toHaveLength(1);
  }));

test("a vote whose straggler runs out of time diverges, and cancelling a vote stops its candidates", () =>
  withRig(async (rig) => {
    const { client, service, settings, redis } = await rig.standard();
    await rig.worker(settings).started;
    service.hooks.model = () => (service.calls.model.length > 1 ? never() : undefined);
    await client.submit("asker", { id: "d" }, { mission: "d", candidates: { n: 2, patienceMs: 50 } });
    expect((await client.wait("d")).status).toBe("diverged");
    await client.submit("asker", { id: "c" }, { mission: "c", candidates: 3 });
    await until(() => service.calls.model.filter(({ id }) => id === "c").length === 3);
    await client.missions.cancel("c");
    await until(() => keys(redis, "*:q:missions:m*-*") === "");
    expect([(await client.wait("c")).status, service.calls.pay]).toEqual(["cancelled", []]);
  }));

test("a vote that starts with its quorum gives a job to another candidate only when one fails or straggles", () =>
  withRig(async (rig) => {
    const { client, service, settings, redis } = await rig.standard();
    await rig.startWorkers(2, settings, "--concurrency", 3);
    const prompts = ["advice-a", "advice-b", "advice-c", "advice-d", "advice-e"];
    const asked = (mission) => service.calls.model.filter(({ id }) => id === mission).map(({ advice }) => advice);
    const vote = async (mission, more) => {
      await client.submit("asker", { id: mission }, { mission, candidates: { prompts, start: "quorum", ...more } });
      const { status, votes, usage } = await client.wait(mission);
      expect([status, usage.modelCalls]).toEqual(["returned", asked(mission).length]);
      return votes[0].candidates.map(({ state }) => state);
    };
    expect(await vote("agreed")).toEqual(["voted", "voted", "voted"]);
    expect(asked("agreed").sort()).toEqual(prompts.slice(0, 3));

    const failing = prompts.with(1, "advice-fail");
    expect(await vote("failed", { prompts: failing })).toEqual(["voted", "failed", "voted", "voted"]);

    service.hooks.model = ({ advice }) => (advice === "advice-a" ? never() : undefined);
    expect(await vote("slow", { n: 3, patienceMs: 1000 })).toEqual(["cancelled", "voted", "voted"]);
    expect(service.calls.pay).toHaveLength(3);
    await until(() => keys(redis, "*:q:missions:m*-*") + keys(redis, "*poll*") + keys(redis, "*slips*") === "");
  }));

test("an alias's concurrency holds across workers, and a dead worker's places are freed", () =>
  withRig(async (rig) => {
    const { client, service, settings } = await rig.standard({ leaseMs: 1500, alias: { concurrency: 2 } });
    const [doomed] = await rig.startWorkers(1, settings, "--concurrency", 2);
    const flight = { now: 0, most: 0 };
    service.hooks.model = async ({ pid }) => {
      if (pid === doomed.pid) await never();
      flight.most = Math.max(flight.most, ++flight.now);
      await new Promise((resolve) => setTimeout(resolve, 25));
      flight.now--;
    };
    const ids = Array.from({ length: 24 }, (_, n) => `a${n}`);
    await Promise.all(ids.map((id) => client.submit("asker", { id }, { mission: id })));
    await until(() => service.calls.model.length === 2);
    await rig.startWorkers(2, settings, "--concurrency", 4);
    await until(async () => (await client.cluster.depth()).running === 10);
    expect(service.calls.model).toHaveLength(2);
    await doomed.end();
    for (const id of ids) expect((await client.wait(id)).status).toBe("returned");
    expect(flight.most).toBeLessThanOrEqual(2);
    expect(new Set(service.calls.model.map(({ pid }) => pid)).size).toBe(3);
  }));
