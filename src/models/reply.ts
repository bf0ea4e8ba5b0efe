import type { Data } from "../data/data.ts";
import { parseJson } from "../data/json.ts";
import { type Block, blocksIn, type Notation, REASONING_CLOSER, REASONING_OPENER } from "./blocks.ts";
import type { Completion } from "./model.ts";

type Reply = Pick<Completion, "text" | "cutOff">;
/** What to tell a model whose reply cannot be used. */
type Problem = { problem: string };

const LISP: Notation = {
  labels: /^(?:|clojure(?:script)?|clj[sc]?|edn|(?:ptc|common)?[-_]?lisp|ptc|elisp|scheme|racket)$/,
  bare: `(?:^|(?<=${REASONING_CLOSER}))[ \\t\\uFEFF]*\\(`,
};
const JSON_LABELS = /^(?:|json[c5]?|js|javascript)$/;
const ASIDE = /^\([A-Z][a-z']*[:,]? /;
const STARTS_PROGRAM = /^[(;]/;

/** The distinct codes of the first kind of block that the reply has at all. */
function likeliest(blocks: Block[], kinds: ((block: Block) => boolean)[]): string[] {
  const chosen = kinds.map((kind) => blocks.filter((block) => block.code !== "" && kind(block)));
  return [...new Set(chosen.find((some) => some.length > 0)?.map(({ code }) => code))];
}

/** The program in a model's reply. Of several, none is chosen: one may be a draft, and a draft may hold a write. */
export function programIn({ text, cutOff }: Reply): { program: string } | Problem {
  if (cutOff) return { problem: "Your reply was cut off, so nothing was run. Send a shorter program." };
  const blocks = blocksIn(text, LISP);
  if (!blocks) return { problem: "Your reply left a fence or its reasoning open, so nothing was run. Send it again." };
  const programs = likeliest(blocks, [
    ({ label }) => !!label && LISP.labels.test(label),
    ({ label, code }) => label === "" && STARTS_PROGRAM.test(code),
    ({ label, code }) => label === undefined && !ASIDE.test(code),
    ({ label, code }) => label === "" || (!!label && STARTS_PROGRAM.test(code)),
  ]);
  if (programs.length === 1) return { program: programs[0] };
  if (programs.length === 0) return { problem: "Your reply held no program. Send one in a ```clojure fence." };
  return {
    problem: `Your reply held ${programs.length} programs, so none was run. Send one, in one \`\`\`clojure fence.`,
  };
}

const CUT_OFF: Problem = { problem: "Your reply was cut off. Send a shorter one." };
const OPENS_REASONING = new RegExp(`^\\s*${REASONING_OPENER}`, "i");
const CLOSER = new RegExp(REASONING_CLOSER, "i");
const CLOSER_ON_ITS_LINE = new RegExp(`^${REASONING_CLOSER}\\r?$`, "im");

/** Whether a reply has nothing after the reasoning that leads it, which may be unfinished. */
export const isOnlyReasoning = (text: string): boolean => "problem" in textIn({ text, cutOff: false });

/** A reply without the reasoning that leads it. A tag that the text merely mentions is left alone. */
export function textIn({ text, cutOff }: Reply): { value: string } | Problem {
  const isPaired = OPENS_REASONING.test(text);
  const closer = (isPaired ? CLOSER : CLOSER_ON_ITS_LINE).exec(text);
  if (cutOff || (isPaired && !closer)) return CUT_OFF;
  const value = closer ? text.slice(closer.index + closer[0].length).trimStart() : text;
  return value.trim() === "" ? { problem: "Your reply was empty." } : { value };
}

function parsed(code: string): { value: Data } | Problem {
  try {
    return { value: parseJson(code) };
  } catch (error) {
    return { problem: `Your reply is not valid JSON: ${(error as Error).message.slice(0, 200)}` };
  }
}

/** The JSON value in a reply. `brackets` are those that it may start with where it stands bare among prose. */
export function jsonIn(reply: Reply, brackets: "{" | "[" | "{["): { value: Data } | Problem {
  const answer = textIn(reply);
  if ("problem" in answer) return answer;
  const whole = parsed(answer.value.trim());
  if ("value" in whole) return whole;
  const blocks = blocksIn(reply.text, { labels: JSON_LABELS, bare: "[{[]" });
  if (!blocks) return CUT_OFF;
  const codes = likeliest(blocks, [
    ({ label }) => label !== undefined && JSON_LABELS.test(label),
    ({ code }) => brackets.includes(code[0]),
  ]);
  if (codes.length > 1) return { problem: `Your reply held ${codes.length} JSON values. Send only one.` };
  return codes.length === 1 ? parsed(codes[0]) : whole;
}
