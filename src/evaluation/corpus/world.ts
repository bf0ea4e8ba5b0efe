import { canonicalSpelling } from "../../data/canonical.ts";
import { meansMade } from "../../ledger/entries.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { validate, withoutKey } from "../../tools/arguments.ts";
import { argumentsFor, checkedResult, messageOf, refusal, type ToolCall } from "../../tools/call.ts";
import type { Grants } from "../../tools/grants.ts";
import { Declined } from "../../tools/tool.ts";
import type { RecordedCall, Recording } from "./recording.ts";

/** What the gate said of one program's call, and not what the world would say of another's. */
const GATE_REASONS = ["invalid-arguments", "unknown-tool", "repeated-write", "key-conflict"];

const keyOf = ({ name, args }: ToolCall): string => `${name} ${canonicalSpelling(withoutKey(args))}`;

/** A recording's answers, by tool and validated arguments. */
export type Answers = ReadonlyMap<string, readonly RecordedCall[]>;

export async function answersIn({ turns }: Recording, grants: Grants): Promise<Answers> {
  const answers = new Map<string, RecordedCall[]>();
  for (const call of turns.flatMap(({ calls }) => calls).sort((a, b) => a.at - b.at)) {
    const granted = call.kind === "tool" ? grants.find(call.name) : undefined;
    if (granted?.callable.kind !== "tool") continue;
    if ("error" in call.reply && GATE_REASONS.includes(call.reply.error.reason)) continue;
    const validated = await validate(granted.name, granted.callable, call.args);
    if ("tool" in validated && !answers.get(keyOf(validated))?.push(call)) answers.set(keyOf(validated), [call]);
  }
  return answers;
}

/** What one new run of a recorded mission finds when it calls a tool. */
export class World {
  private readonly answers: Answers;
  private readonly valueBytes: number;
  private readonly given = new Set<RecordedCall>();
  private writes = 0;

  constructor(answers: Answers, valueBytes: number) {
    this.answers = answers;
    this.valueBytes = valueBytes;
  }

  /** A read that was recorded before and after a write is answered as it was on the same side of that write. */
  read(call: ToolCall): Promise<Reply | undefined> {
    const recorded = this.answers.get(keyOf(call)) ?? [];
    const stages = recorded.map(({ afterWrites = 0 }) => afterWrites);
    const stage = stages.findLast((writes) => writes <= this.writes) ?? stages[0];
    return this.answer(
      call,
      recorded.filter((_, index) => stages[index] === stage),
    );
  }

  async write(call: ToolCall): Promise<Reply | undefined> {
    const reply = await this.answer(call, this.answers.get(keyOf(call)) ?? []);
    if (reply && meansMade(reply)) this.writes++;
    return reply;
  }

  /** Equal calls get the recorded answers in turn, and then the last again. */
  private async answer(call: ToolCall, recorded: readonly RecordedCall[]): Promise<Reply | undefined> {
    const next = recorded.find((one) => !this.given.has(one)) ?? recorded.at(-1);
    if (next) {
      this.given.add(next);
      return next.reply;
    }
    try {
      const result = await call.tool.spec.fixture?.(argumentsFor(call));
      return result === undefined ? undefined : await checkedResult(call, result, this.valueBytes);
    } catch (error) {
      if (error instanceof Declined) return refusal("declined", messageOf(error));
      throw new Error(`The fixture of ${call.name} threw: ${messageOf(error)}`);
    }
  }
}
