import { expect, it } from "vitest";
import { evaluate } from "../support/lisp.ts";

it("cuts a long input into windows that overlap, touch or leave gaps", () => {
  const items = Array.from({ length: 1500 }, (_, index) => index);
  for (const size of [1, 7, 300])
    for (const step of [1, 7, 290, 700]) {
      const all = items.filter((at) => at % step === 0).map((at) => items.slice(at, at + size));
      const given = evaluate(`[(partition-all ${size} ${step} (range 1500)) (partition ${size} ${step} (range 1500))]`);
      expect(given, `${size} ${step}`).toEqual([all, all.filter(({ length }) => length === size)]);
    }
});
