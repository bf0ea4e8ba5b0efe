import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { macrosByName } from "../../src/lisp/analyser/names.ts";
import { specialForms } from "../../src/lisp/analyser/special-forms.ts";
import { families } from "../../src/lisp/library/index.ts";

const functions = Object.values(families).flat();

test("docs/functions.md lists exactly what is declared (npm run docs:functions writes it)", () => {
  const page = readFileSync(new URL("../../docs/functions.md", import.meta.url), "utf8");
  const listed = [...page.matchAll(/^\| `(\S+)` +\|/gm)].map(([, name]) => name);
  const declared = [...specialForms, ...macrosByName.values(), ...functions].map(({ name }) => name);
  expect(listed.toSorted()).toEqual(declared.toSorted());
});

test("no name is declared twice", () => {
  const names = functions.flatMap(({ name, traits }) => [name, ...(traits.aliases ?? [])]);
  expect(names.filter((name, index) => names.indexOf(name) < index)).toEqual([]);
});
