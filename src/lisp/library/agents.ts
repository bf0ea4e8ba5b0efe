import { define, stepwise } from "../builtin.ts";
import { raise, wrongType } from "../errors.ts";
import { pairs } from "../forms.ts";
import { ask, type Steps } from "../suspension.ts";
import { assoc, get, mapOf } from "../values/access.ts";
import { HashMap } from "../values/hashed.ts";
import { toArray } from "../values/sequence.ts";
import type { Table } from "../values/table.ts";
import {
  type Fn,
  isMap,
  isRecord,
  type KeyValue,
  Keyword,
  type LispMap,
  look,
  Reach,
  type Result,
  Sym,
  type Value,
  WAITING,
} from "../values/types.ts";

/** Tools and agents take one map, which may be written without its braces. */
export function namedArguments(name: string, args: Value[]): Value {
  if (args.length === 1 && (look(args[0]) === null || isMap(args[0]))) return args[0] ?? {};
  const entries = pairs(args);
  if (args.length % 2 === 0 && entries.every(([key]) => key instanceof Keyword)) return mapOf(entries);
  return raise(
    "IllegalArgumentException",
    `${name} takes one map of named arguments.`,
    `Write (${name} {:key value}).`,
  );
}

/** A map like any other, except that calling it runs the agent that it describes. */
export class AgentValue extends HashMap {
  protected override over(table: Table): LispMap {
    return new AgentValue(table);
  }

  override callable(): Fn {
    const fn: Fn = (...args) => {
      const hasOptions = args.length === 2 && isMap(args[0]);
      return hasOptions ? run(false, this, args[0], args[1]) : run(false, this, namedArguments("an-agent", args));
    };
    return Object.assign(fn, { reach: Reach.gate, origin: { combinator: "agent", args: [this] } });
  }
}

const TOOLS = new Keyword("tools");

/** `tool/refund` stands for its name. */
function byName(value: Value): Value {
  const origin = typeof value === "function" ? (value as Fn).origin : undefined;
  return origin && "name" in origin ? origin.name : value;
}

function toAgent(spec: Value): AgentValue {
  if (!isMap(spec)) return wrongType("a map that describes an agent", spec, 'Write (agent {:prompt "…"}).');
  const tools = get(spec, TOOLS);
  const named = tools === null || typeof tools === "string" ? spec : assoc(spec, TOOLS, toArray(tools).map(byName));
  return new AgentValue(HashMap.of(toArray(named) as KeyValue[]).table);
}

function run(outcome: boolean, which: Value, args: Value = null, options: Value = null, retry?: Value): Result {
  const target = byName(which);
  const isName = typeof target === "string" || target instanceof Keyword || target instanceof Sym;
  const agent = isName ? target : toAgent(target);
  return ask("agent", "agent", {
    agent,
    args: args ?? {},
    options: options ?? {},
    outcome,
    ...(retry !== undefined && { retry }),
  });
}

const keyword = (name: Value): Value => (typeof name === "string" ? new Keyword(name) : name);

/** Its closed vocabularies arrive as strings, and programs match on them as keywords. */
function* outcomeOf(asked: Result): Steps {
  const outcome = asked === WAITING ? yield : asked;
  if (!isRecord(outcome)) return outcome;
  const { status, error = null } = outcome;
  if (!isRecord(error)) return { ...outcome, status: keyword(status) };
  const facts: Record<string, Value> = { ...error, reason: keyword(error.reason) };
  if (error.kind) facts.kind = keyword(error.kind);
  if (error.retryAfterMs !== undefined) facts["retry-after-ms"] = error.retryAfterMs;
  return { ...outcome, status: keyword(status), error: facts };
}

function query(...args: Value[]): Result {
  const [prompt, ...rest] = args;
  if (typeof prompt !== "string") return ask("llm-query", "llm-query", namedArguments("llm-query", args));
  return ask("llm-query", "llm-query", assoc(namedArguments("llm-query", rest), new Keyword("prompt"), prompt));
}

const RUN_USAGE = "[agent] [agent args] [agent args options]";

export const agents = [
  define(
    "agent",
    "[spec]",
    'An agent as a map that can be called with a map: {:params "(topic :string)" :returns "{summary :string}" :prompt "… {{topic}}" :tools [:search] :llm :alias :turns 4}. It can use only tools that its caller has.',
    toAgent,
    { gate: true },
  ),
  define(
    "agent.core/run-outcome",
    RUN_USAGE,
    'Runs an agent or a registered name, with options such as {:model "alias"}. Gives {:status :returned :value v}, {:status :subject-failure :error e} or {:status :provider-failure :error {:kind k :reason r} :model alias}.',
    stepwise((which: Value, args?: Value, options?: Value) => outcomeOf(run(true, which, args, options))),
    { gate: true },
  ),
  define(
    "agent.core/run-value",
    RUN_USAGE,
    "Runs an agent and gives its value. Its own failure throws, and a provider's ends the mission.",
    (which: Value, args?: Value, options?: Value) => run(false, which, args, options),
    { gate: true, aliases: ["agent.core/run-result-value", "agent.main/run"] },
  ),
  define(
    "agent.retry/run",
    "[agent] [agent args] [agent args policy]",
    "Like agent.core/run-outcome, but restarts the agent after a provider's failure, by a policy such as {:models [:main :backup] :attempts 3}. No write is repeated.",
    stepwise((which: Value, args?: Value, policy?: Value) => outcomeOf(run(true, which, args, null, policy ?? {}))),
    { gate: true },
  ),
  define(
    "budget/remaining",
    "[]",
    "What the mission has left: {:turns :tool-calls :model-calls :cost :wall-ms :tokens {:remaining :input :output :total} :depth {:current :max}}. A limit that is not set reads as a very large number.",
    () => ask("budget", "budget/remaining", {}),
    { gate: true },
  ),
  define(
    "llm-query",
    "[query & more]",
    'Asks a model once, with no tools: (llm-query {:prompt "Is {{text}} urgent?" :text t :signature "{urgent :bool}" :llm :alias}). Without a signature it gives a string.',
    query,
    { gate: true, aliases: ["tool/llm-query"] },
  ),
];
