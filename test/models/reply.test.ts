import { expect, it } from "vitest";
import { jsonIn, programIn, textIn } from "../../src/models/reply.ts";

const F = "```";
const fence = (code, label = "clojure") => `${F}${label}\n${code}\n${F}`;
const read = (text, cutOff = false) => programIn({ text, cutOff });
const GOOD = "(return 1)";
const DRAFT = '(tool/pay {:to "x"})';

it.each([
  ...["clojure", "Clojure", "clj", "lisp", "ptc-lisp", "ptc", "edn", "", " clojure", "text"].map((label) => [
    `the label "${label}"`,
    fence(GOOD, label),
  ]),
  ["CRLF", `Here:\r\n${F}clojure\r\n${GOOD}\r\n${F}\r\n`],
  ["a byte order mark", `\uFEFF${fence(GOOD)}`],
  ["prose around it", `I'll say "one (or two.\n\n${fence(GOOD)}\nThat's it (really).`],
  ["a fence that opens after prose", `Here it is: ${fence(GOOD)}`],
  ["a fence on one line", `${F}clojure ${GOOD}${F}`],
  ["a fence that closes on the code's line", `${F}clojure\n${GOOD}${F}`],
  ["a longer fence", `\`${fence(GOOD)}\``],
  ["tildes", `~~~clojure\n${GOOD}\n~~~`],
  ["an indented fence", `1. Run:\n   ${F}clojure\n   ${GOOD}\n   ${F}`],
  ["attributes", fence(GOOD, 'clojure title="a.clj"')],
  ["a fence that is only mentioned", `You want a ${F}clojure fence, so:\n${fence(GOOD)}`],
  ["sample output beside it", `${fence('{"a": 1}', "json")}\n${fence(GOOD)}\nIt gives:\n${fence("1", "")}`],
  ["the same program twice", `${fence(GOOD)}\nAgain:\n${fence(GOOD)}`],
  ["a bare form", GOOD],
  ["a bare form among prose", `Sure.\n(Note: this is easy)\nSo:\n${GOOD}\nDone.`],
  ["paired reasoning", `<think>\n${fence(DRAFT)}\n</think>\n${fence(GOOD)}`],
  ["reasoning after it", `${fence(GOOD)}\n<thinking>${fence(DRAFT)}</thinking>`],
  ["only a closer", `Maybe:\n${fence(DRAFT)}\nNo.\n</think>\n\n${fence(GOOD)}`],
  ["bare forms around a closer", `${DRAFT}\n</think>${GOOD}`],
  ["a draft's fence left open", `${F}clojure\n${DRAFT}\nhmm</think>\n${fence(GOOD)}`],
  ["a draft with a stray quote", `${fence('(tool/pay "x)')}\n</think>\n${fence(GOOD)}`],
  ["a closer in a draft's string", `<think>${fence('(str "</think>")')}\n${fence(DRAFT)}</think>${fence(GOOD)}`],
  ["an aside that runs into the closer", `${fence(DRAFT)}\n(no; wrong)</think>\n${GOOD}`],
  ["a comment that runs into the closer", `${DRAFT} ; no</think>\n${GOOD}`],
  ["a tag that is only mentioned", `${fence(GOOD)}\nI left out the \`</think>\` tag.`],
])("finds the program with %s", (_, text) => {
  expect(read(text)).toEqual({ program: GOOD });
});

it.each([
  `(return "a\n${F}clojure\n(b)\n${F}\nc")`,
  '(return "</think> and <think>")',
  `(str \\" \\; "x") ; a " and a ${F}\n(return #"\\"")`,
  "(def a 1)\n\n; then\n(return (< a 2))",
])("keeps %j whole, fenced or bare", (program) => {
  expect(read(`So:\n${fence(program)}\nDone.`)).toEqual({ program });
  expect(read(program)).toEqual({ program });
});

it.each([
  ["an unclosed fence", `${F}clojure\n${DRAFT}\n`, /left a fence/],
  ["a second fence unclosed", `${fence(DRAFT)}\nBetter:\n${F}clojure\n(ret`, /left a fence/],
  ["unclosed reasoning", `<think>\n${fence(DRAFT)}`, /reasoning open/],
  ["only a draft", `<think>${fence(DRAFT)}</think>I cannot.`, /no program/],
  ["only a draft before a closer", `${fence(DRAFT)}\n</think>`, /no program/],
  ["a closer between stray quotes", `${fence(DRAFT)}\n(a 5" nail\n</think>\nNo 6" ones.)`, /open/],
  ["a form in a sentence", `The plan: orders -> ${DRAFT}`, /no program/],
  ["two programs", `${fence(DRAFT)}\nSorry, I meant:\n${fence(GOOD)}`, /2 programs/],
  ["a form that is talked about", `${DRAFT} would be wrong here.`, /no program/],
  ["another language", fence("print(1)", "python"), /no program/],
  ["nothing", "", /no program/],
])("runs nothing from %s", (_, text, problem) => {
  expect(read(text)).toEqual({ problem: expect.stringMatching(problem) });
});

it("runs nothing from a reply that the provider cut off", () => {
  expect(read(fence(DRAFT), true).problem).toMatch(/cut off/);
});

it("passes on a broken program, so that the model is told where it is broken", () => {
  expect(read(fence('(return "a)'))).toEqual({ program: '(return "a)' });
  expect(read("(return (inc 1)")).toEqual({ program: "(return (inc 1)" });
  expect(read("(return 1))")).toEqual({ program: "(return 1))" });
});

// At this size, a scan that is quadratic in any of these would not end.
it.each([
  "`",
  `${F}\n`,
  `${F}\n"\\"`,
  "(",
  '("\n',
  "(a)\n",
  "(a) b\n",
  "<think>",
  "</think>",
  " ",
  "\n",
  ";",
  "> ",
  `a ${F}b c`,
  "[",
])("gets through half a megabyte of %j", (piece) => {
  const text = piece.repeat(500_000 / piece.length);
  expect(Object.keys(read(text))).toHaveLength(1);
  expect(Object.keys(jsonIn({ text, cutOff: false }, "{"))).toEqual(["problem"]);
});

it.each([
  `{"a": "${F} </think> }"}`,
  fence(`{"a": "${F} </think> }"}`, "json"),
  `See [1]. It is {"a": "${F} </think> }"}, I think.`,
  `<think>{"a": 0}</think>\n${fence(`{"a": "${F} </think> }"}`, "")}`,
])("finds the JSON in %j", (text) => {
  expect(jsonIn({ text, cutOff: false }, "{")).toEqual({ value: { a: `${F} </think> }` } });
});

it("drops the reasoning that leads a text, and nothing else", () => {
  const value = (text) => textIn({ text, cutOff: false }).value;
  expect([value("<think>a</think>\n\nb"), value("a\n</think>\nb"), value("End with </think>.")]).toEqual([
    "b",
    "b",
    "End with </think>.",
  ]);
});
