// Feeds damaged programs, random calls and damaged signatures to the reader, the compiler, the library and the
// signature parser. Any answer will do but an internal error. Usage: fuzz-language.mjs [rounds] [seed]
import { readFileSync } from "node:fs";
import fc from "fast-check";
import { DEFAULT_LIMITS } from "../dist/engine/limits.js";
import { macrosByName } from "../dist/lisp/analyser/names.js";
import { specialForms } from "../dist/lisp/analyser/special-forms.js";
import { families } from "../dist/lisp/library/index.js";
import { exceed } from "../dist/lisp/machine.js";
import { Scope } from "../dist/lisp/scope.js";
import { parseSignature, SignatureError } from "../dist/lisp/signatures/parse.js";

const [numRuns = 20_000, seed = 1] = process.argv.slice(2).map(Number);
const fixture = (name) => readFileSync(new URL(`../test/fixtures/corpus/${name}`, import.meta.url), "utf8");
const data = JSON.parse(fixture("data.json"));
const programs = ["programs.jsonl", "collections.jsonl"].flatMap((name) =>
  fixture(name)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).program),
);

const oneOf = (items) => fc.nat(items.length - 1).map((index) => items[index]);
const ATOMS = [
  ...'nil true 0 1 2 -1 2.5 ##NaN 1e18 99999999999999999999 1.5M "" "a" \\a :a :keys :as :let x y & % \'s #"a" [] {} #{} () inc + list tool/t'.split(
    " ",
  ),
  "[1 2]",
  "[[1 2]]",
  "{:a 1}",
  "#{1}",
  "(range 3)",
  "(range)",
  "(atom 1)",
  "(sorted-map 1 2)",
  "(int-array 2)",
  "(map inc)",
];
const VALUES = ATOMS.filter((atom) => !["x", "y", "&", "%"].includes(atom));
const SYNTAX = [...specialForms, ...macrosByName.values()].map(({ name }) => name);

const damaged = (texts, scraps) =>
  fc
    .tuple(oneOf(texts), fc.array(fc.tuple(fc.nat(), fc.nat(4), oneOf(scraps)), { minLength: 1, maxLength: 3 }))
    .map(([text, edits]) =>
      edits.reduce((all, [place, cut, scrap]) => {
        const at = place % (all.length + 1);
        return all.slice(0, at) + scrap + all.slice(at + cut);
      }, text),
    );

const { form } = fc.letrec((tie) => {
  const items = fc
    .array(fc.oneof({ maxDepth: 3 }, oneOf(ATOMS), oneOf(ATOMS), tie("group"), tie("form")), { maxLength: 4 })
    .map((all) => all.join(" "));
  return {
    group: fc.tuple(oneOf(["[]", "[]", "{}", "()"]), items).map(([[open, close], inside]) => open + inside + close),
    form: fc.tuple(oneOf(SYNTAX), items).map(([head, args]) => `(${head} ${args})`),
  };
});
const call = fc
  .tuple(oneOf(Object.values(families).flat()), fc.array(oneOf(VALUES), { maxLength: 4 }))
  .map(([{ name }, args]) => `(${name} ${args.join(" ")})`);

function errorOfProgram(source, round) {
  const deadline = Date.now() + 30;
  const scope = new Scope(data, { check: () => Date.now() > deadline && exceed("cpu-limit", "Out of time.") });
  const limits = { ...DEFAULT_LIMITS, memoryMb: 16 };
  let step = scope.start({ source, at: 0, seed: "fuzz", limits, wants: "both", last: round % 2 === 0 });
  for (let answered = 0; !step.verdict && answered < 100; answered++) {
    step = scope.resume(step.requests.map(({ id }) => ({ id, at: 0, reply: { value: {} } })));
  }
  return step.verdict?.error;
}

function errorOfSignature(text) {
  try {
    parseSignature(text);
  } catch (error) {
    return { reason: error instanceof SignatureError ? "bad-signature" : "internal-error", message: String(error) };
  }
}

const SIGNATURES = [
  "(order :string, cents :int) -> {receipt :string}",
  "(rows [{id :int, tags [:string]?}]) -> :map",
  "() -> [:float]",
  "{ok :bool}",
];
const targets = {
  "damaged programs": [
    damaged(programs, [..."()[]{}\"\\#'^@;:& ", "", "#_", "#(", "\0", "\ud800", ...ATOMS.map((atom) => ` ${atom} `)]),
    errorOfProgram,
  ],
  "random forms": [form, errorOfProgram],
  "random calls": [call, errorOfProgram],
  "damaged signatures": [
    damaged(SIGNATURES, [...'()[]{}:?," \0', "", "->", ":any", "__proto__", "[".repeat(5000)]),
    errorOfSignature,
  ],
};

for (const [title, [inputs, errorOf]] of Object.entries(targets)) {
  const endings = {};
  for (const [round, input] of fc.sample(inputs, { numRuns, seed, unbiased: true }).entries()) {
    const { reason = "accepted", message } = errorOf(input, round) ?? {};
    endings[reason] = (endings[reason] ?? 0) + 1;
    if (reason === "internal-error" && endings[reason] <= 25) console.log(`${input.slice(0, 300)}\n    ${message}`);
  }
  console.log(`${title}: ${JSON.stringify(endings)}`);
  if (endings["internal-error"]) process.exitCode = 1;
}
