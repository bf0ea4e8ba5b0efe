import { meansMade } from "../../ledger/entries.ts";
import { Precedence } from "../../ledger/program-order.ts";
import type { Write } from "../../ledger/writes/writes.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { argumentsFor, checkedResult, messageOf, refusal, type ToolCall } from "../../tools/call.ts";
import { Declined } from "../../tools/tool.ts";
import type { Answer, Answers } from "./answers.ts";

function orderOf(addresses: readonly (string | undefined)[]): Precedence {
  const order = new Precedence();
  for (const address of addresses) if (address !== undefined) order.add(address);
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
  private readonly undone = new Set<Answer>();
  private sides: { made: Precedence; unmade: Precedence } | undefined;
  private hasLeftTheRecording = false;

  constructor(answers: Answers, valueBytes: number) {
    this.answers = answers;
    this.valueBytes = valueBytes;
  }

  /** Any write may change what a read gives, so an answer holds only between the same writes as it was recorded. */
  read(call: ToolCall): Promise<Reply | undefined> {
    // An undo changes the world as a write does.
    const side = (isPast: boolean): Precedence =>
      orderOf(
        this.writesInPlay().flatMap((write) => [
          this.given.has(write) === isPast ? write.address : undefined,
          this.undone.has(write) === isPast ? write.made?.undoneAt : undefined,
        ]),
      );
    this.sides ??= { made: side(true), unmade: side(false) };
    const { made, unmade } = this.sides;
    const holds = ({ address }: Answer): boolean => !made.precedesAny(address) && !unmade.followsAny(address);
    const recorded = this.hasLeftTheRecording ? [] : this.answers.to(call).filter(holds);
    // Equal calls get the recorded answers in turn, and then the last again.
    return this.answer(call, recorded.find((one) => !this.given.has(one)) ?? recorded.at(-1));
  }

  async write(write: Write): Promise<Reply | undefined> {
    // A write that was declined once may be made the next time, so no answer to a write is given twice.
    const next = this.answers.to(write).find((one) => !this.given.has(one));
    const reply = await this.answer(write, next);
    if (!reply || !meansMade(reply)) return reply;
    this.made.set(write.id, next);
    this.hasLeftTheRecording ||= !next;
    this.sides = undefined;
    return reply;
  }

  undo(row: string): void {
    const write = this.made.get(row);
    if (write?.made?.undoneAt === undefined) this.hasLeftTheRecording = true;
    else this.undone.add(write);
    this.sides = undefined;
  }

  /** Whether these rows are the recorded writes that stand, in no order that the recorded program rules out. */
  areTheRecordedWrites(rows: readonly string[]): boolean {
    const { writes, leeway } = this.answers;
    const before = new Precedence();
    for (const row of rows) {
      const made = this.made.get(row)?.made;
      if (!made || made.undoneAt !== undefined) return false;
      if (leeway.unordered?.includes(made.tool)) continue;
      if (before.precedesAny(made.last)) return false;
      before.add(made.last);
    }
    return (
      !this.hasLeftTheRecording &&
      writes.every((write) => this.given.has(write)) &&
      rows.length === writes.filter(({ made }) => made?.undoneAt === undefined).length
    );
  }

  /** Where a retry made an undone write again, the two have one place, and only one of them counts at a time. */
  private writesInPlay(): Answer[] {
    const { writes } = this.answers;
    const remade = new Set(writes.map(({ remakes }) => remakes));
    return writes.filter((write) => {
      const { remakes, made } = write;
      if (this.given.has(write)) return !(remade.has(write) && this.undone.has(write));
      return !remakes || (this.undone.has(remakes) && made?.undoneAt === undefined);
    });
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
