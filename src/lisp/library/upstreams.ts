import { define, stepwise } from "../builtin.ts";
import { Thrown } from "../errors.ts";
import { namedArguments } from "../library/agents.ts";
import { ask, type Steps } from "../suspension.ts";
import { get } from "../values/access.ts";
import { toText } from "../values/print.ts";
import { PendingEnvelope } from "../values/references.ts";
import { Keyword, Pending, type Value, WAITING } from "../values/types.ts";

const nameOf = (value: Value): string => (value instanceof Keyword ? value.name : toText(value));

function* call(...given: Value[]): Steps {
  const named = namedArguments("tool/call", given);
  const [server, tool] = [get(named, "server"), get(named, "tool")];
  // A host may have a tool of its own that is named "call".
  const isUpstream = server !== null && tool !== null;
  try {
    const asked = isUpstream
      ? ask("tool", `${nameOf(server)}.${nameOf(tool)}`, get(named, "args") ?? {})
      : ask("tool", "call", named);
    const value: Value = asked === WAITING ? yield : asked;
    if (!isUpstream) return value;
    return value instanceof Pending ? new PendingEnvelope(value.write) : { ok: true, value };
  } catch (error) {
    const isWorldFault = error instanceof Thrown && ["declined", "tool-error", "tool-timeout"].includes(error.reason);
    if (!isUpstream || !isWorldFault) throw error;
    return { ok: false, reason: new Keyword(error.reason), message: error.message };
  }
}

export const upstreams = [
  define(
    "tool/call",
    "[& call]",
    "Calls an upstream's tool, given {:server :tool :args}. Gives {:ok true :value v}, or {:ok false :reason r :message m}.",
    stepwise(call),
    { gate: true },
  ),
  define(
    "tool/servers",
    "[& args]",
    "The upstreams whose tools can be called here.",
    (...args: Value[]) => ask("tool", "servers", namedArguments("tool/servers", args)),
    {
      gate: true,
    },
  ),
];
