import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import type { CallEntry } from "../../ledger/entries.ts";
import { declaredBy } from "../../lisp/checks/declared.ts";
import type { Answer } from "../../lisp/protocol.ts";
import { holdsDecimals } from "../../lisp/signatures/decimals.ts";
import type { Type } from "../../lisp/signatures/type.ts";
import { authoredAgent, queryAgent } from "../../tools/authored.ts";
import type { Grants } from "../../tools/grants.ts";

const holding = (name: string, type: Type): Type => ({ kind: "object", fields: [{ name, type, optional: true }] });

function resultType({ kind, name, args }: CallEntry, grants: Grants): Type | undefined {
  const named = (callable: string): Type | undefined => grants.find(callable)?.callable.signature.output.type;
  if (kind === "tool") return named(name);
  if (kind === "llm-query") return queryAgent(args as DataMap).agent.signature.output.type;
  if (kind !== "agent") return undefined;
  const { agent, outcome } = args as { agent: Data; outcome: boolean };
  const type = isDataMap(agent)
    ? authoredAgent(agent).signature.output.type
    : named(String(agent).replace(/^tool\//, ""));
  return type && outcome ? holding("value", type) : type;
}

/** What a program is given for a call. Decimals are stored as their digits, so the type says where they are. */
export function answerOf(entry: CallEntry, grants: Grants): Answer {
  const { id, at, reply } = entry;
  const isEarlierResult = "error" in reply && entry.kind === "tool" && reply.error.data !== undefined;
  const type = "value" in reply || isEarlierResult ? resultType(entry, grants) : undefined;
  const answer: Answer = { id, at, reply };
  if (type && holdsDecimals(type)) answer.decimals = isEarlierResult ? holding("result", type) : type;
  const declared = type && declaredBy(type);
  if (declared) answer.declared = declared;
  return answer;
}
