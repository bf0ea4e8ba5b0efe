import { meansMade } from "../../ledger/entries.ts";
import { Precedence } from "../../ledger/program-order.ts";
import type { Write } from "../../ledger/writes/writes.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { argumentsFor, checkedResult, messageOf, refusal, type ToolCall } from "../../tools/call.ts";
import { Declined } from "../../tools/tool.ts";
import type { Answer, Answers } from "./answers.ts";

function orderOf(answers: readonly Answer[]): Precedence {
  const order = new Precedence();
  for (const { address } of answers) order.add(address);
  return order;
}

/** What one new run of a recorded mission finds when it calls a tool. */
export class World {
  /** When each reply that it gave was recorded. */
  readonly times = new WeakMap<Reply, number>();
  private readonly answers: Answers;
  private readonly valueBytes: number;
  private readonly given = new Set<Answer>();
  /** By its row, the recorded write that each of the run's writes is. One that a fixture answered has none. */
  private readonly made = new Map<string, Answer | undefined>();
  private sides: { made: Precedence; unmade: Precedence } | undefined;
  private hasLeftTheRecording = false;

  constructor(answers: Answers, valueBytes: number) {
    this.answers = answers;
    this.valueBytes = valueBytes;
  }

  /** Any write may change what a read gives, so an answer holds only between the same writes as it was recorded. */
  read(call: ToolCall): Promise<Reply | undefined> {
    const { writes } = this.answers;
    this.sides ??= {
      made: orderOf(writes.filter((write) => this.given.has(write))),
      unmade: orderOf(writes.filter((write) => !this.given.has(write))),
    };
    const { made, unmade } = this.sides;
    const holds = ({ address }: Answer): boolean => !made.precedesAny(address) && !unmade.followsAny(address);
    const recorded = this.hasLeftTheRecording ? [] : this.answers.to(call).filter(holds);
    // Equal calls get the recorded answers in turn, and then the last again.
    return this.answer(call, recorded.find((one) => !this.given.has(one)) ?? recorded.at(-1));
  }

  async write(write: Write): Promise<Reply | undefined> {
    const recorded = this.answers.to(write);
    const next = recorded.find((one) => !this.given.has(one)) ?? recorded.filter(({ made }) => !made).at(-1);
    const reply = await this.answer(write, next);
    if (!reply || !meansMade(reply)) return reply;
    this.made.set(write.id, next);
    this.hasLeftTheRecording ||= !next;
    this.sides = undefined;
    return reply;
  }

  /** Whether these rows are the recorded writes, in no order that the recorded program rules out. */
  areTheRecordedWrites(rows: readonly string[]): boolean {
    const { writes, leeway } = this.answers;
    const before = new Precedence();
    for (const row of rows) {
      const made = this.made.get(row)?.made;
      if (!made) return false;
      if (leeway.unordered?.includes(made.tool)) continue;
      if (before.precedesAny(made.last)) return false;
      before.add(made.last);
    }
    return rows.length === writes.length;
  }

  private async answer(call: ToolCall, recorded: Answer | undefined): Promise<Reply | undefined> {
    if (recorded) {
      this.given.add(recorded);
      this.times.set(recorded.reply, recorded.at);
      return recorded.reply;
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
