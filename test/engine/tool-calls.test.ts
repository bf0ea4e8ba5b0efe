import { AsyncLocalStorage } from "node:async_hooks";
import { expect, it } from "vitest";
import { Declined, tool } from "../../src/index.ts";
import { counted, startRuntime } from "../support/runtime.ts";

it.each(["read", "write"])("awaits a %s's thenable once, since a query builder sends each time", async (effect) => {
  let sendings = 0;
  // biome-ignore lint/suspicious/noThenProperty: it stands for a query builder
  const query = tool({ effect, run: () => ({ then: (answer) => answer(++sendings) }) });
  const rt = await startRuntime({ tools: { query } });
  expect([(await rt.eval("(tool/query)")).value, sendings]).toEqual([1, 1]);
});

it("gives back a read's slot however the read ends", async () => {
  const unreadable = {
    get message() {
      throw new Error("no message");
    },
  };
  const ways = [
    () => 1,
    async () => 1,
    () => () => "not data",
    () => new Promise(() => {}),
    () => Promise.reject(unreadable),
    () => {
      throw new Declined("later", { retryAfterMs: 1 });
    },
  ];
  const look = counted({ effect: "read", timeoutMs: 20, run: ({ way }) => ways[way]() });
  const rt = await startRuntime({ tools: { look }, limits: { parallel: 1 } });
  const attempt = "#(try (tool/look {:way %}) (catch Exception e (:reason (ex-data e))))";
  const endings = [1, 1, "invalid-result", "tool-timeout", "tool-error", "declined"];
  expect((await rt.eval(`[(mapv ${attempt} (range 6)) (pmap ${attempt} (range 6))]`)).value).toEqual([
    endings,
    endings,
  ]);
});

it("calls each program's tools in its caller's async context", async () => {
  const caller = new AsyncLocalStorage();
  const who = (effect) => tool({ effect, run: async () => caller.getStore() });
  const rt = await startRuntime({ tools: { look: who("read"), mark: who("write") }, limits: { parallel: 2 } });
  const program = "(distinct (flatten (pmap #(vector (tool/look) (tool/mark {:n %}) (tool/look)) (range 5))))";
  const callers = Array.from({ length: 40 }, (_, number) => number);
  const outcomes = await Promise.all(callers.map((number) => caller.run(number, () => rt.eval(program))));
  expect(outcomes.map(({ value }) => value)).toEqual(callers.map((number) => [number]));
});

it.each([
  ["read", "subject-failure"],
  ["write", "in-doubt"],
])("ends the mission when a %s throws something that cannot be looked at", async (effect, status) => {
  // Such as a draft that Immer has finished with.
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  const rt = await startRuntime({ tools: { spoilt: tool({ effect, run: () => Promise.reject(proxy) }) } });
  expect((await rt.eval("(tool/spoilt)")).status).toBe(status);
});

it("reads a getter among a program's inputs once", async () => {
  let next = 0;
  const data = Object.defineProperty({}, "id", { enumerable: true, get: () => ++next });
  expect([(await (await startRuntime()).eval("data/id", { data })).value, next]).toEqual([1, 1]);
});
