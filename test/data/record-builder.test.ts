import { expect, it } from "vitest";
import { toData } from "../../src/data/convert.ts";
import { copyOf } from "../../src/tools/call.ts";

const row = (index) =>
  Object.fromEntries([
    ["id", index],
    ...(index % 3 ? [["nested", { at: [{ deep: index }, {}] }]] : []),
    ...(index % 5 ? [] : [["__proto__", { admin: true }]]),
    ...(index % 7 ? [] : [["7", null]]),
    ...(index > 1500 ? [[`key${index}`, "its own"]] : []),
  ]);

it.each([toData, copyOf])("copies many records of changing shapes, and shares none of them", (copy) => {
  const rows = Array.from({ length: 2000 }, (_, index) => row(index));
  const copied = copy(rows);
  expect(JSON.stringify(copied)).toBe(JSON.stringify(rows));
  expect(copied.every((one) => Object.getPrototypeOf(one) === Object.prototype)).toBe(true);
  for (const one of copied) one.nested?.at.pop();
  expect(JSON.stringify(rows)).toBe(JSON.stringify(rows.map((_, index) => row(index))));
});
