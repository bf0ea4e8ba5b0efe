import { expect, onTestFinished, test } from "vitest";
import { agent, createClient, tool } from "../../src/index.ts";
import { onEachStore, startRuntime } from "../support/runtime.ts";

onEachStore("a client for some tenants", (newStore) => {
  async function setUp(options = {}) {
    const store = await newStore();
    const rt = await startRuntime({ store, ...options });
    const whole = await createClient({ store });
    const client = whole.forTenants(["a", "b"]);
    onTestFinished(() => client.close().then(() => whole.close()));
    return { rt, whole, client };
  }

  test("pages through their missions as one list, in either order", async () => {
    const { rt, client } = await setUp();
    for (const [place, tenant] of ["a", "c", "b", "b", undefined, "a", "c", "b"].entries())
      await rt.eval("1", { mission: `m${place}`, tenant });
    const paged = async (filter) => {
      const page = await client.missions.list({ ...filter, limit: 2 });
      return page.length === 0
        ? []
        : [...page.map((one) => one.mission), ...(await paged({ ...filter, after: page.at(-1).id }))];
    };
    expect(await paged({})).toEqual(["m0", "m2", "m3", "m5", "m7"]);
    expect(await paged({ newestFirst: true, state: "returned" })).toEqual(["m7", "m5", "m3", "m2", "m0"]);
    expect((await client.overview.states()).returned).toBe(5);
    expect((await client.overview.states("c")).returned).toBe(0);
    const narrower = client.forTenants(["a", "c"]);
    expect((await narrower.missions.list()).map(({ mission }) => mission)).toEqual(["m0", "m5"]);
    await narrower.close();
  });

  test("leaves no other tenant's plan pending past its expiry", async () => {
    const pay = tool({ approval: { expiresMs: 1 }, run: () => 1 });
    const { rt, whole, client } = await setUp({ tools: { pay } });
    await rt.eval("(tool/pay {})", { tenant: "c" });
    const pending = async () => [await client.plans.list(), (await whole.overview.waiting()).plans];
    await expect.poll(pending).toEqual([[], 0]);
    expect(await whole.plans.list()).toMatchObject([{ state: "rejected" }]);
  });

  test("lists their schedules before the first tick", async () => {
    const of = (tenant) => ({ cron: "0 3 29 2 *", agent: "clerk", tenant });
    const { rt, client } = await setUp({
      agents: { clerk: agent({ prompt: "Go." }) },
      schedules: { ours: of("a"), theirs: of("c"), shared: of(undefined) },
    });
    await rt.worker();
    expect((await client.cluster.schedules()).map(({ id }) => id)).toEqual(["ours"]);
  });
});
