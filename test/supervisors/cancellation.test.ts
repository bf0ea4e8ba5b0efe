import { expect, it } from "vitest";
import { Cancellation } from "../../src/supervisors/cancellation.ts";
import { systemClock } from "../../src/supervisors/clock.ts";
import { withDeadline } from "../../src/tools/deadline.ts";

it("tells the children that are still attached, oldest first, and any that come later", () => {
  const [root, told] = [new Cancellation(), []];
  const children = [0, 1, 2, 3, 4].map((number) => new Cancellation(root, () => told.push(number)));
  for (const number of [0, 2, 4, 2]) children[number].detach();
  root.cancel("why");
  expect(new Cancellation(root, () => told.push("late")).signal.reason).toBe("why");
  expect(told).toEqual([1, 3, "late"]);
});

it("gives a hook a context that can be spread, whose signal follows the turn", async () => {
  const within = new Cancellation();
  let copy;
  const hook = (context) => {
    copy = { ...context };
    return new Promise(() => {});
  };
  const result = withDeadline(hook, { caller: { mission: "m" }, clock: systemClock, timeoutMs: 600_000, within });
  within.cancel("over");
  await expect(result).rejects.toBe("over");
  expect([copy.mission, copy.signal.aborted]).toEqual(["m", true]);
});
