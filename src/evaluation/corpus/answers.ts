import { canonicalSpelling } from "../../data/canonical.ts";
import { type Data, isDataMap, ownValue } from "../../data/data.ts";
import { foldedName } from "../../data/folded-name.ts";
import { seedOf } from "../../engine/precedent.ts";
import { meansMade, topTurnOf } from "../../ledger/entries.ts";
import { byProgramOrder } from "../../ledger/program-order.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { validate, withoutKey } from "../../tools/arguments.ts";
import { argumentsFor, type ToolCall } from "../../tools/call.ts";
import type { Grants } from "../../tools/grants.ts";
import type { Leeway } from "./options.ts";
import type { RecordedCall } from "./recording.ts";
import { attemptsOf, type Recording } from "./recording.ts";

/** What the gate said of one program's call, and not what the world would say of another's. */
const GATE_REASONS = [
  "invalid-arguments",
  "unknown-tool",
  "repeated-write",
  "key-conflict",
  "possible-repeat",
  "possibly-reversed",
  "eager-write",
];

/** A recorded answer. Its address begins with its attempt, so that all of a mission's calls have one order. */
export interface Answer {
  reply: Reply;
  at: number;
  address: string;
  /** Present if it made a write. `last` is where that write was last asked for. */
  made?: { tool: string; last: string; undoneAt?: string | undefined } | undefined;
  /** The write that a failed turn made at the same place, and that was undone before its retry made this one. */
  remakes?: Answer | undefined;
}

function without(value: Data, [step, ...rest]: string[]): Data {
  if (Array.isArray(value)) return value.map((item) => without(item, [step, ...rest]));
  if (!isDataMap(value)) return value;
  const kept = Object.entries(value).filter(([key]) => rest.length > 0 || foldedName(key) !== foldedName(step));
  return Object.fromEntries(
    kept.map(([key, item]) => [key, foldedName(key) === foldedName(step) ? without(item, rest) : item]),
  );
}

/** A turn that resumed a failed one is the same run of its program, so its calls have the same places. */
function placedCalls(recording: Recording): { call: RecordedCall; address: string; place(within: string): string }[] {
  const firstBySeed = new Map<string, string>();
  return attemptsOf(recording).flatMap((turns, attempt) => {
    const tops = new Map<string, string>();
    const place = (within: string): string => tops.get(topTurnOf(within)) + within.slice(topTurnOf(within).length);
    return turns.flatMap((turn) => {
      if (topTurnOf(turn.address) === turn.address) {
        const seed = seedOf({ attempt: recording }, turn);
        if (!firstBySeed.has(seed)) firstBySeed.set(seed, `${attempt}/0/${turn.address}`);
        tops.set(turn.address, firstBySeed.get(seed) as string);
      }
      return turn.calls.map((call) => ({ call, address: place(`${turn.address}/${call.id}`), place }));
    });
  });
}

/** A recording's answers, by tool and validated arguments. */
export class Answers {
  /** Those that made a write, in the order made. */
  readonly writes: Answer[] = [];
  readonly leeway: Leeway;
  private readonly byKey = new Map<string, Answer[]>();

  private constructor(leeway: Leeway) {
    this.leeway = leeway;
  }

  static async of(recording: Recording, grants: Grants, leeway: Leeway): Promise<Answers> {
    const answers = new Answers(leeway);
    const made = new Map<string, NonNullable<Answer["made"]>>();
    const latestAt = new Map<string, Answer>();
    const calls = placedCalls(recording);
    for (const { call, address, place } of calls.sort(
      (a, b) => a.call.at - b.call.at || byProgramOrder(a.address, b.address),
    )) {
      const { reply, at } = call;
      const granted = call.kind === "tool" ? grants.find(call.name) : undefined;
      if (granted?.callable.kind !== "tool" || ("error" in reply && GATE_REASONS.includes(reply.error.reason)))
        continue;
      const validated = await validate(granted.name, granted.callable, call.args);
      if (!("tool" in validated)) continue;
      const answer: Answer = { reply, at, address };
      if (isReadCall(validated)) {
        if (call.repeats) continue;
      } else if (meansMade(reply)) {
        const ownKey = typeof validated.tool.spec.once === "object" ? null : (validated.key ?? null);
        const identity = canonicalSpelling([validated.name, withoutKey(validated.given), ownKey]);
        const before = made.get(identity);
        if (before && byProgramOrder(address, before.last) > 0) before.last = address;
        if (before && (call.repeats || before.undoneAt === undefined)) continue;
        answer.made = {
          tool: validated.name,
          last: address,
          undoneAt: call.undone && place(call.undone),
        };
        made.set(identity, answer.made);
        answer.remakes = latestAt.get(`${address} ${identity}`);
        latestAt.set(`${address} ${identity}`, answer);
        answers.writes.push(answer);
      }
      const key = answers.keyOf(validated);
      if (!answers.byKey.get(key)?.push(answer)) answers.byKey.set(key, [answer]);
    }
    return answers;
  }

  to(call: ToolCall): readonly Answer[] {
    return this.byKey.get(this.keyOf(call)) ?? [];
  }

  private keyOf({ name, args }: ToolCall): string {
    const generated = ownValue(this.leeway.generated ?? {}, name) ?? [];
    const chosen = generated.reduce((rest, path) => without(rest, path.split(".")), withoutKey(args));
    return `${name} ${canonicalSpelling(chosen)}`;
  }
}

function isReadCall(call: ToolCall): boolean {
  const { effect } = call.tool.spec;
  return (typeof effect === "function" ? effect(argumentsFor(call)) : effect) === "read";
}
