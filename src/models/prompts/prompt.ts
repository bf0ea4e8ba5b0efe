import { type Data, type DataMap, isDataMap, ownValue } from "../../data/data.ts";
import { shortened } from "../../data/shorten.ts";
import type { Verdict } from "../../lisp/protocol.ts";
import { holdsDecimals } from "../../lisp/signatures/decimals.ts";
import { takesFunctions } from "../../lisp/signatures/functions.ts";
import { type Field, typeText } from "../../lisp/signatures/type.ts";
import { withDecimals } from "../../lisp/values/decimal.ts";
import { preview } from "../../lisp/values/print.ts";
import { type Agent, PLACEHOLDER } from "../../tools/agent.ts";
import { fieldLines } from "../../tools/discovery/entry.ts";
import { type Grants, LLM_QUERY } from "../../tools/grants.ts";
import { sagaCard } from "./durable-cards.ts";
import { inventory } from "./inventory.ts";
import { shapeOf } from "./shape.ts";

export const LANGUAGE_CARD = `You solve a task by writing programs in PTC-Lisp, a sandboxed subset of Clojure.
Reply with one program in a \`\`\`clojure fence.
- (return value) ends the task with its result. (fail "why") gives up.
- A program that does neither shows you its value and what it printed, and you write another. Names from def and defn are kept, unless the program fails.
- Inputs are data/name. Compute from them: you see only samples.
- Call a tool with one map: (tool/name {:key value}). pmap makes calls in parallel. A call that fails throws, and try/catch works.
- Money is never a float. A :decimal is exact; make other amounts so with (bigdec x) and literals such as 1.19M, and round with (.setScale x 2 RoundingMode/HALF_UP).
- Map keys read as keywords; a string finds the same key. java.time and Math work. There are no macros, eval or I/O. (apropos "words") and (doc name) look functions up.`;

const QUERY_CARD = `To have a model judge or write text: (llm-query {:prompt "Is {{text}} urgent?" :text t :signature "{urgent :bool}"}). Without :signature it gives a string.`;

/** A string in a placeholder is given whole up to this length. */
const INLINE_CHARACTERS = 4000;
const SAMPLE_CHARACTERS = 600;
const SAMPLE_ITEMS = 3;
const SMALL_ITEMS = 40;
const SHAPE_CHARACTERS = 2500;
const INPUTS_CHARACTERS = 12_000;

/** Grants that were narrowed for an agent are kept for it, so this finds each agent's briefing again. */
const briefings = new WeakMap<Grants, { agent: Agent; briefing: string }>();

/** The part of the system prompt that is particular to an agent. */
export function briefingFor(agent: Agent, grants: Grants): string {
  if (briefings.get(grants)?.agent !== agent) briefings.set(grants, { agent, briefing: writeBriefing(agent, grants) });
  return briefings.get(grants)?.briefing as string;
}

function writeBriefing(agent: Agent, grants: Grants): string {
  const { type } = agent.signature.output;
  return [
    inventory(grants, `${agent.description} ${agent.prompt}`),
    agent.tools.includes(LLM_QUERY) && QUERY_CARD,
    sagaCard(grants),
    [`Return: ${typeText(type)}`, ...fieldLines(type)].join("\n"),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** The value as a program would write it, if that is short. */
function whole(value: Data): string | undefined {
  const text = preview(value, SAMPLE_CHARACTERS, SMALL_ITEMS);
  return /… (\d+ )?more/.test(text) ? undefined : text;
}

function sizeOf(value: Data): string {
  if (typeof value === "string") return `${value.length} characters`;
  return Array.isArray(value) ? `${value.length} items` : `${Object.keys(value as DataMap).length} keys`;
}

function inputLine(name: string, value: Data): string {
  const small = whole(value);
  if (small !== undefined) return `data/${name} = ${small}`;
  const shape = shapeOf(value);
  const shown = shape.length > SHAPE_CHARACTERS ? `${shortened(shape, SHAPE_CHARACTERS)} (cut)` : shape;
  return `data/${name}: ${shown}, ${sizeOf(value)}\n  sample: ${preview(value, SAMPLE_CHARACTERS, SAMPLE_ITEMS)}`;
}

/** The data has strings where the program has decimals, so the declared type is shown in place of its shape. */
function decimalLine({ name, type }: Field, value: Data): string {
  const sample = preview(
    withDecimals(type, Array.isArray(value) ? value.slice(0, SAMPLE_ITEMS) : value),
    SAMPLE_CHARACTERS,
    SMALL_ITEMS,
  );
  if (typeof value !== "object" || value === null) return `data/${name} = ${sample}`;
  return `data/${name}: ${shortened(typeText(type), SHAPE_CHARACTERS)}, ${sizeOf(value)}\n  sample: ${sample}`;
}

function inputLines({ signature }: Agent, args: DataMap, inlined: Set<string>): string[] {
  const { type } = signature.input;
  let room = INPUTS_CHARACTERS;
  const lines: string[] = [];
  for (const [index, [name, value]] of Object.entries(args).entries()) {
    if (room < 0)
      return [
        ...lines,
        `… and ${Object.keys(args).length - index} more inputs: ${preview(Object.keys(args).slice(index), 1000, 100)}`,
      ];
    const field = type.fields.find((other) => other.name === name);
    if (field && value !== null && takesFunctions(field.type))
      lines.push(
        `data/${name}: ${typeText(field.type)}, where each :fn is ready to call. Source: ${preview(value, 200, SAMPLE_ITEMS)}`,
      );
    else if (field && holdsDecimals(field.type)) lines.push(decimalLine(field, value));
    else if (inlined.has(name) && !whole(value)) lines.push(`data/${name}: :string, the text above`);
    else lines.push(inputLine(name, value));
    room -= lines[index].length;
  }
  return [...lines, ...fieldLines(type)];
}

/** What a placeholder such as `ticket.order-id` stands for. As in a program, `order-id` also finds `order_id`. */
export function valueAt(args: DataMap, path: string): Data {
  const step = (node: Data, key: string): Data =>
    isDataMap(node) ? (ownValue(node, key) ?? ownValue(node, key.replaceAll("-", "_")) ?? null) : null;
  return path.split(".").reduce(step, args);
}

/** The agent's prompt with its placeholders filled, and then its inputs: the small whole, the large as shape and sample. */
export function taskFor(agent: Agent, shown: DataMap): string {
  const inlined = new Set<string>();
  const task = (agent.prompt ?? "").replace(PLACEHOLDER, (_, path: string) => {
    const [name, ...keys] = path.split(".");
    const value = valueAt(shown, path);
    if (typeof value !== "string" || value.length > INLINE_CHARACTERS)
      return whole(value) ?? (keys.length === 0 ? `data/${name}` : `(get-in data/${name} [:${keys.join(" :")}])`);
    inlined.add(path);
    return value;
  });
  const inputs = inputLines(agent, shown, inlined);
  return inputs.length > 0 ? `${task}\n\nInputs:\n${inputs.join("\n")}` : task;
}

export function feedbackFor(verdict: Verdict, turnsLeft: number): string {
  const parts = verdict.output ? [`Printed:\n${verdict.output.trimEnd()}`] : [];
  if (verdict.kind === "error") {
    const { reason, message, line, column } = verdict.error;
    parts.push(
      `Error (${reason})${line ? ` at line ${line}, column ${column}` : ""}: ${message}`,
      "Nothing that this program defined was kept.",
    );
  } else if (verdict.kind === "value") {
    parts.push(`Value: ${verdict.preview}`, ...(verdict.defined ?? []).map(([name, shown]) => `${name} = ${shown}`));
  }
  return [
    ...parts,
    turnsLeft === 1 ? "This is your last turn: end with (return …) or (fail …)." : `${turnsLeft} turns are left.`,
  ].join("\n");
}
