import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { inspect } from "node:util";
import fc from "fast-check";
import { expect, it } from "vitest";
import { toData } from "../../../src/data/convert.ts";
import { conform } from "../../../src/lisp/signatures/conform.ts";
import { parseSignature } from "../../../src/lisp/signatures/parse.ts";
import { SCALARS } from "../../../src/lisp/signatures/type.ts";
import { scratchFolder } from "../../support/runtime.ts";
import { tsc } from "../../support/tsc.ts";

const quoted = JSON.stringify;

const HEAD = `import type { ParsedSignature } from ${quoted(resolve("dist/lisp/signatures/parse-literal.js"))};
import type { ParamsIn, ResultIn } from ${quoted(resolve("dist/tools/signature-types.js"))};
import { same } from ${quoted(resolve("test/fixtures/consumer/same.mjs"))};`;

/** The lines that do not compile, each with why. */
async function refusedOf(lines) {
  const folder = scratchFolder();
  const compilerOptions = { strict: true, noEmit: true, module: "nodenext", types: [] };
  writeFileSync(join(folder, "tsconfig.json"), quoted({ compilerOptions }));
  writeFileSync(join(folder, "lines.mts"), [...lines, HEAD].join("\n"));
  const said = (await tsc("-p", folder)).split("\n").filter((line) => /^\S/.test(line));
  return said.map((error) => `${lines[/\((\d+),/.exec(error)?.[1] - 1]?.slice(0, 300)} ${error}`);
}

const readAs = (text, type) => `same<ParsedSignature<${quoted(text)}>, ${type}>(true);`;

/** A line that compiles only if the compiler makes the runtime's tree of this text, or refuses it as the runtime does. */
function agreeing(text) {
  try {
    return readAs(text, quoted(parseSignature(text)));
  } catch {
    return `"" as ParsedSignature<${quoted(text)}> satisfies string;`;
  }
}

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index)).join(" ");
const nested = (depth) => `${"{a [".repeat(depth)}:int${"]?}".repeat(depth)}`;

const TABLE = [
  ...SCALARS.map((kind) => `(a :${kind}, b [:${kind}]?) -> :${kind}?`),
  "{}",
  "() -> [{}]",
  "{:sku :string :_raw [:map]}",
  "(a :int b :float?)->[:keyword]",
  "(q {top :int?})\r\n\t->\n{rows [{at :datetime}]}\n",
  "(user-id :string|:int, b :string | :nil ?) -> :bool?",
  "(größe :int, 名前 :string, $top :int, @odata.id :string, 2fa :bool, a- :int, __proto__ :any) -> :map",
  "(a\u00a0:int,,,b:int) -> [:int?]",
  String.raw`:enum[open :closed "on hold" "a]b, c" "say \"x\"" "back\\" "" 3 -4 "5" :6 1.5 1e3 true]`,
  "{kind :enum[a], a :int}|{kind :enum [b], b [[:int|:string?]]}?",
  `(${times(499, (index) => `field_${index} :string?,`)}) -> :enum[${times(499, (index) => `v${index}`)}]`,
  nested(5),
];

const PROBLEMS = [
  "",
  "[]",
  "[:int",
  "[:int :int]",
  "(a :int)",
  "(a :int) -> ",
  "(a :int, :a :int) -> :int",
  "(a string) -> :int",
  "(a? :int) -> :int",
  "{a :int",
  "{n :xyzzy}",
  ":int :int",
  ":int??",
  ":int|",
  ":enum[]",
  ":enum{a}",
];

it("reads each form of signature as the runtime does", async () => {
  expect(await refusedOf(TABLE.map((text) => readAs(text, quoted(parseSignature(text)))))).toEqual([]);
});

it("words a problem as the runtime does", async () => {
  const problemIn = (text) => {
    try {
      parseSignature(text);
    } catch (error) {
      return error.message.replace(/^.*at column \d+: /, "");
    }
  };
  expect(await refusedOf(PROBLEMS.map((text) => readAs(text, quoted(problemIn(text)))))).toEqual([]);
});

it("agrees with the runtime on signatures with a typing mistake", async () => {
  const keys = fc.constantFrom("", ...'()[]{}|?:,->"\\. a1_\n');
  const mistyped = fc
    .tuple(fc.constantFrom(...TABLE.slice(SCALARS.length - 1, -2)), fc.nat(), fc.nat(2), keys)
    .map(
      ([text, place, cut, key]) => text.slice(0, place % text.length) + key + text.slice((place % text.length) + cut),
    );
  const lines = fc.sample(mistyped, { seed: 1, numRuns: 600 }).map(agreeing);
  expect(lines.filter((line) => line.startsWith("same")).length).toBeGreaterThan(100);
  expect(await refusedOf(lines)).toEqual([]);
});

it("leaves a signature unread, with no error, past the compiler's reach", async () => {
  const large = [nested(6), nested(30), `{${times(1200, (n) => `f${n} :int`)}}`, `:enum[${times(1200, String)}]`];
  expect(await refusedOf(large.map((text) => readAs(text, "undefined")))).toEqual([]);
});

it("types a value as the runtime takes it, and as it hands it on", async () => {
  const text = `{n :int, x :float, price :decimal, at :datetime, note :string?, order-id :string, tags [:keyword?],
    state :enum[open 2], more :map, code :fn, either :bool|[:int]}`;
  const given = `{ n: 7n, x: 2.5, price: 19.9, at: new Date(0), note: null, "order-id": "A", tags: ["a", undefined],
    state: 2, more: { a: 1 }, code: "inc", either: [1n] }`.replace("\n", "");
  const { value, problems } = conform(
    parseSignature(text).returns,
    toData(new Function(`return ${given}`)()),
    "result",
  );
  expect(problems).toEqual([]);
  const signature = quoted(`(${text.slice(1, -1)}) -> ${text}`);
  const handedOn = inspect(value, { breakLength: Infinity });
  const refused = await refusedOf([
    `const input: ParamsIn<${signature}, "input", never> = ${given};`,
    `const returned: ResultIn<${signature}, "returned", never> = ${given};`,
    `const args: ParamsIn<${signature}, "received", never> = ${handedOn};`,
    `const result: ResultIn<${signature}, "received", never> = ${handedOn};`,
    `const wrong: ResultIn<":decimal", "received", never> = 19.9;`,
  ]);
  expect(refused).toEqual([expect.stringContaining("const wrong")]);
});
