import { type Agent, PLACEHOLDER } from "../callables/agent.ts";
import type { Callable, Grants } from "../callables/grants.ts";
import { KEY_ARGUMENT } from "../callables/tool.ts";
import { type Data, type DataMap, isDataMap, ownValue } from "../data/data.ts";
import { redact } from "../data/redact.ts";
import type { Row } from "../ledger/rows.ts";
import type { Verdict } from "../lisp/protocol.ts";
import { preview } from "../lisp/values/print.ts";
import { signatureText, typeText } from "../signatures/type.ts";

export const LANGUAGE_CARD = `You solve a task by writing programs in PTC-Lisp, a sandboxed subset of Clojure.
Reply with one program in a \`\`\`clojure fence.
- (return value) ends the task with its result. (fail "why") gives up.
- A program that does neither shows you its value and what it printed, and you write another. Names from def and defn are kept, unless the program fails.
- Inputs are data/name. Compute from them: you see only samples.
- Call a tool with one map: (tool/name {:key value}). pmap makes calls in parallel.
- Map keys are keywords. There are no macros, eval or I/O.`;

const INLINE_CHARACTERS = 2000;
const SAMPLE_CHARACTERS = 600;
const LISTED_WRITES = 50;

function callableLine(name: string, callable: Callable): string {
  const { input, output } = callable.signature;
  const spec = callable.kind === "tool" ? callable.spec : undefined;
  const effect = !spec
    ? "agent"
    : spec.effect === "read"
      ? "read"
      : spec.once === true
        ? `write, needs :${KEY_ARGUMENT}`
        : "write";
  return `tool/${name} ${signatureText(input.type, output.type)} ; ${effect}. ${callable.description}`.trimEnd();
}

/** The part of the system prompt that is particular to an agent. */
export function briefingFor(agent: Agent, grants: Grants): string {
  const tools = [...grants.callables].map(([name, callable]) => callableLine(name, callable));
  return `${tools.length > 0 ? `Tools:\n${tools.join("\n")}\n\n` : ""}Return: ${typeText(agent.signature.output.type)}`;
}

const sample = (value: Data): string => preview(value, SAMPLE_CHARACTERS, 3);

export function taskFor(agent: Agent, args: DataMap, secrets: readonly string[]): string {
  const shown = redact(args, secrets) as DataMap;
  const task = (agent.prompt ?? "").replace(PLACEHOLDER, (_, path: string) => {
    const value = path
      .split(".")
      .reduce((node: Data, key) => (isDataMap(node) ? (ownValue(node, key) ?? null) : null), shown);
    return typeof value === "string" && value.length <= INLINE_CHARACTERS ? value : sample(value);
  });
  const inputs = Object.entries(shown).map(([name, value]) => `data/${name} = ${sample(value)}`);
  return inputs.length > 0 ? `${task}\n\nInputs:\n${inputs.join("\n")}` : task;
}

/** Without a key, other arguments are another write, so a model that retries must be told what was done. */
export function writesNote(rows: readonly Row[], secrets: readonly string[]): string {
  const done = rows.filter(({ state }) => state === "done");
  if (done.length === 0) return "";
  const lines = done.slice(-LISTED_WRITES).map(({ tool, args, identity, key, result = null }) => {
    const given = identity === "key" ? { ...(args as DataMap), [KEY_ARGUMENT]: key ?? null } : args;
    return `(tool/${tool} ${preview(redact(given, secrets), 400)}) => ${preview(redact(result, secrets), 120, 3)}`;
  });
  const omitted = done.length > LISTED_WRITES ? [`… and ${done.length - LISTED_WRITES} earlier writes`] : [];
  const heading =
    "These writes have already been made. The same call again gives its recorded result; other arguments make another write.";
  return `\n\n${[heading, ...lines, ...omitted].join("\n")}`;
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
