import type { Data, DataMap } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import type { Verdict } from "../../lisp/protocol.ts";
import { toJsonSchema } from "../../lisp/signatures/json-schema.ts";
import type { Type } from "../../lisp/signatures/type.ts";
import { type Agent, PLACEHOLDER } from "../../tools/agent.ts";
import type { Completion } from "../model.ts";
import { jsonIn, textIn } from "../reply.ts";
import { valueAt } from "./prompt.ts";

// An agent in text mode writes no program: its reply is its result.

const isProse = ({ kind }: Type): boolean => kind === "string" || kind === "any";

export function textBriefing({ signature: { output } }: Agent): string {
  if (isProse(output.type)) return "Reply with the answer and nothing else.";
  return `Reply with one JSON value and nothing else. It must fit this JSON Schema:\n${toJson(toJsonSchema(output.type))}`;
}

const whole = (value: Data): string => (typeof value === "string" ? value : toJson(value));

/** The model cannot compute on its inputs here, so each is given whole: in its place in the prompt, or after it. */
export function textTask(agent: Agent, shown: DataMap): string {
  const placed = new Set<string>();
  const task = (agent.prompt ?? "").replace(PLACEHOLDER, (_, path: string) => {
    placed.add(path);
    return whole(valueAt(shown, path));
  });
  const others = Object.entries(shown).filter(([name, value]) => !placed.has(name) && value !== null);
  return [task, ...others.map(([name, value]) => `${name}:\n${whole(value)}`)].join("\n\n");
}

function valueIn(reply: Pick<Completion, "text" | "cutOff">, type: Type): { value: Data } | { problem: string } {
  const text = textIn(reply);
  if (isProse(type) || "problem" in text) return text;
  const json = jsonIn(reply, type.kind === "list" ? "[" : type.kind === "object" || type.kind === "map" ? "{" : "{[");
  // Asked for one word, models leave the quotes off.
  const isWord = ["enum", "keyword", "datetime"].includes(type.kind) && /^\S+$/.test(text.value.trim());
  return "problem" in json && isWord ? { value: text.value.trim() } : json;
}

/** The reply as a turn's verdict, which is then validated like any other return. */
export function textVerdict(reply: Pick<Completion, "text" | "cutOff">, agent: Agent): Verdict {
  const found = valueIn(reply, agent.signature.output.type);
  if ("value" in found) return { kind: "return", value: found.value };
  return { kind: "error", error: { reason: "invalid-return", message: found.problem } };
}

export const textFeedback = (verdict: Verdict): string =>
  `${"error" in verdict ? verdict.error.message : ""}\nReply again, with only the corrected answer.`;
