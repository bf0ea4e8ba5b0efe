import { EventEmitter } from "node:events";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { DEFAULT_LIMITS } from "../../src/engine/limits.ts";
import { LEAST_HEAP_MB, launch } from "../../src/sandbox/launch.ts";
import { WIRE_FD } from "../../src/sandbox/messages.ts";
import { Wire } from "../../src/sandbox/wire.ts";

it("gives each batch whole and unchanged by later ones, however the bytes are cut", () => {
  const lengths = fc.array(fc.constantFrom(0, 1, 5000, 70_000, 300_000), { minLength: 1, maxLength: 6 });
  const cuts = fc.array(fc.constantFrom(1, 2, 3, 5, 900, 65_536, 200_000), { maxLength: 12 });
  fc.assert(
    fc.property(lengths, cuts, (lengths, cuts) => {
      const [written, received] = [[], []];
      const socket = Object.assign(new EventEmitter(), { write: (bytes) => written.push(bytes) });
      const wire = new Wire(socket, (messages) => received.push(messages));
      const sent = lengths.map((length, number) => [`${number}`.repeat(length), Array(20).fill(number)]);
      for (const messages of sent) wire.send(messages);
      const bytes = Buffer.concat(written);
      for (let at = 0, next = 0; at < bytes.length; next = (next + 1) % (cuts.length + 1)) {
        const chunk = bytes.subarray(at, at + (cuts[next] ?? 4000));
        at += chunk.length;
        socket.emit("data", chunk);
      }
      expect(received).toEqual(sent);
    }),
    { seed: 1, numRuns: 200 },
  );
});

it("reports a moved program's step without waiting for the runaway behind it", async () => {
  const child = launch({ heapMb: LEAST_HEAP_MB, express: false });
  onTestFinished(() => child.kill("SIGKILL"));
  let hear;
  const wire = new Wire(child.stdio[WIRE_FD], (reports) => reports.length > 0 && hear(reports));
  const limits = { ...DEFAULT_LIMITS, cpuMs: 3000 };
  const start = (scope, source) => ({
    scope,
    inputs: {},
    moved: true,
    turn: { source, at: 0, seed: "", limits, wants: "data", last: true },
  });
  const firstReports = (commands) =>
    new Promise((resolve) => {
      hear = resolve;
      wire.send(commands);
    });
  // A first run is slow enough to be reported in any case.
  await firstReports([start(1, "(+ 1 2)")]);
  const reports = await firstReports([start(2, "(+ 1 2)"), start(3, "(loop [] (recur))")]);
  expect(reports).toEqual([{ scope: 2, step: { verdict: { kind: "value", value: 3 } } }]);
});
