import { EventEmitter } from "node:events";
import fc from "fast-check";
import { expect, it } from "vitest";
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
