import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, it } from "vitest";
import { recordsOf } from "../../src/files/body.ts";
import { Column, cellReaders } from "../../src/files/columns.ts";
import { dialect, lineCounter } from "../../src/files/layout.ts";

const numRuns = Number(process.env.FUZZ_RUNS ?? 1500);
const textOf = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });
const loose = textOf("a", "é", "😀", " ", "\t", ",", ";", '"', "\n", "\r");
const padding = fc.constantFrom("", "", "", " ", "\t", "  ");
const cell = fc.oneof(
  { weight: 6, arbitrary: textOf("a", "1", " ", "é") },
  { weight: 6, arbitrary: loose.map((text) => `"${text.replaceAll('"', '""')}"`) },
  { weight: 1, arbitrary: loose },
);
const padded = fc.tuple(padding, cell, padding).map((parts) => parts.join(""));
const line = fc.tuple(fc.array(padded, { maxLength: 3 }), fc.constantFrom("\n", "\r\n", "\r", ""));

async function attempt(read) {
  try {
    return await read();
  } catch (error) {
    return error.code;
  }
}

it("reads any text, cut anywhere, as csv-parse alone does", () =>
  fc.assert(
    fc.asyncProperty(
      fc.constantFrom(",", ";", "\t", "|", " ", "\0"),
      fc.array(line, { maxLength: 5 }),
      fc.integer({ min: 1, max: 40 }),
      async (delimiter, lines, size) => {
        const text = lines.map(([cells, end]) => cells.join(delimiter) + end).join("");
        async function* chunks() {
          for (const characters = [...text]; characters.length > 0; ) yield characters.splice(0, size).join("");
        }
        const ours = await attempt(async () => {
          const all = [];
          for await (const records of recordsOf(chunks(), delimiter, { line: 1, cells: ["a", "b"] }))
            all.push(...records);
          return all;
        });
        expect(ours).toEqual(await attempt(() => parse(text, dialect(delimiter)).map(lineCounter(1))));
      },
    ),
    { numRuns },
  ));

it("reads a short decimal as the very float that its digits name", () => {
  const column = new Column("n", false);
  column.see("1,5", 1);
  const [read] = cellReaders("t.csv", [column], ";", {});
  fc.assert(
    fc.property(fc.integer({ min: -999_999, max: 9_999_999 }), fc.stringMatching(/^\d{1,7}$/), (whole, fraction) => {
      expect(read(`${whole},${fraction}`)).toBe(Number(`${whole}.${fraction}`));
    }),
    { numRuns },
  );
});
