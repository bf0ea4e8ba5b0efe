import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { Declined, tool } from "../../../src/index.ts";
import { counted, onEveryStore, scratchFolder, startRuntime } from "../../support/runtime.ts";

const burst = (name, count) => `(count (pmap #(tool/${name} {:n %}) (range ${count})))`;

/** Notes when each call starts, and how many are ever inside at once. */
function gauge() {
  const seen = { inside: 0, most: 0, starts: [] };
  const run = async () => {
    seen.starts.push(Date.now());
    seen.most = Math.max(seen.most, ++seen.inside);
    await sleep(15);
    seen.inside--;
  };
  return { seen, run };
}

onEveryStore("a tool's limits", (newStore) => {
  it("hold across runtimes, for reads and for writes", async () => {
    const [reads, writes] = [gauge(), gauge()];
    const tools = {
      look: tool({ effect: "read", concurrency: 2, run: reads.run }),
      pay: tool({ requestsPerMinute: 1200, run: writes.run }),
    };
    const options = { store: await newStore(), tools, sandboxes: 1 };
    const hosts = [await startRuntime(options), await startRuntime(options)];
    const began = Date.now();
    const outcomes = await Promise.all(hosts.flatMap((rt) => [rt.eval(burst("look", 6)), rt.eval(burst("pay", 6))]));
    expect([outcomes.map(({ value }) => value), reads.seen.most]).toEqual([[6, 6, 6, 6], 2]);
    // However slow the machine, the nth call cannot have started sooner than this.
    for (const [index, start] of writes.seen.starts.entries()) expect(start - began).toBeGreaterThanOrEqual(index * 50);
  });
});

describe("a tool's limits", () => {
  it("are shared by all the tools of an upstream, which is sent each caller's credentials", async () => {
    const [{ seen, run }, tokens] = [gauge(), new Set()];
    const server = createServer((request, response) => {
      tokens.add(request.headers.authorization);
      void run().then(() => response.end());
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => server.close().closeAllConnections());
    const operation = (operationId) => ({
      operationId,
      parameters: [{ name: "n", in: "query", schema: { type: "integer" } }],
      responses: { 200: { description: "ok" } },
    });
    const shop = {
      openapi: {
        openapi: "3.0.0",
        info: { title: "Shop", version: "1" },
        paths: { "/orders": { get: operation("look"), post: operation("pay") } },
      },
      baseURL: `http://127.0.0.1:${server.address().port}`,
      headers: ({ credentials }) => ({ authorization: `Bearer ${credentials}` }),
      approval: false,
      concurrency: 1,
    };
    const rt = await startRuntime({ upstreams: { shop }, credentials: ({ tenant }) => `token-of-${tenant}` });
    const outcomes = await Promise.all(
      ["look", "pay"].map((name) => rt.eval(burst(`shop.${name}`, 5), { tenant: name })),
    );
    expect([outcomes.map(({ value }) => value), seen.most]).toEqual([[5, 5], 1]);
    expect([...tokens].sort()).toEqual(["Bearer token-of-look", "Bearer token-of-pay"]);
  });

  it("hold every call back while the service has asked one to wait", async () => {
    const starts = [];
    const run = () => {
      if (starts.push(Date.now()) === 1) throw new Declined("429", { retryAfterMs: 200 });
    };
    const rt = await startRuntime({ tools: { pay: tool({ concurrency: 1, run }) } });
    expect((await rt.eval(burst("pay", 3))).value).toBe(3);
    expect(starts[1] - starts[0]).toBeGreaterThanOrEqual(200);
  });

  it("leave no claim for a write that was still waiting when its mission was cancelled", async () => {
    const pay = counted({ requestsPerMinute: 1 });
    const rt = await startRuntime({ tools: { pay } });
    const running = rt.eval(burst("pay", 5), { mission: "m" });
    await expect.poll(() => pay.calls).toHaveLength(1);
    await rt.missions.cancel("m");
    expect(await running).toMatchObject({ status: "cancelled", effects: [{ state: "done" }] });
  });

  it("free their places when a runtime closes", async () => {
    const tools = { look: tool({ effect: "read", concurrency: 1, run: () => 1 }) };
    const options = { store: scratchFolder(), tools, limits: { leaseMs: 3_600_000 } };
    for (let runs = 0; runs < 3; runs++) {
      const rt = await startRuntime(options);
      expect((await rt.eval("(tool/look {})")).value).toBe(1);
      await rt.close();
    }
  });

  it.each([{ concurrency: 0 }, { concurrency: 1.5 }, { requestsPerMinute: "60" }])("refuse %j", (limits) => {
    expect(() => tool({ ...limits, run() {} })).toThrow(Object.keys(limits)[0]);
  });
});
