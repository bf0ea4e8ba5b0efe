import type { RemoteScope } from "../../actors/remote-scope.ts";
import { DataError, toData } from "../../data/convert.ts";
import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import type { Answer, Field, Step, Verdict } from "../../lisp/protocol.ts";
import { partAt, replacing } from "../plans/references.ts";

const FAR_BELOW = 16;

const has = (whole: Data, step: string | number): boolean =>
  (typeof step === "string" ? isDataMap(whole) : Array.isArray(whole)) && Object.hasOwn(whole as object, step);

/**
 * The steps that a rehearsal took with its writes held. A program is a function of the answers that it looks at, so
 * one that looked at none takes the same steps when those writes succeed in the same order, and need not be run for
 * them. At the first difference it is run after all.
 */
export class Foresight {
  private readonly scope: RemoteScope;
  private readonly valueBytes: number;
  /** Each answer that the copy was given. The last of each batch has the step that followed. */
  private readonly expected: { id: string; write: number; step?: Step }[] = [];
  private lastBatchAt = 0;
  private given = 0;
  /** How long the scope's log is, unless it has taken a step of its own. */
  private logged: number;
  private holds = true;
  /** By write, the fields that the copy took of its result. */
  private readonly assumed = new Map<number, Field[]>();
  /** By the number that each had while it was held. */
  private readonly results = new Map<number, Answer & { reply: { value: Data } }>();

  constructor(scope: RemoteScope, valueBytes: number) {
    this.scope = scope;
    this.valueBytes = valueBytes;
    this.logged = scope.log.length;
  }

  add(answers: readonly Answer[], step: Step): void {
    this.lastBatchAt = this.expected.length;
    for (const answer of answers) {
      const { id, reply } = answer;
      if ("held" in reply) this.expected.push({ id, write: reply.held, ...(answer === answers.at(-1) && { step }) });
      else this.holds = false;
    }
    if (step.requests?.some(({ references }) => references)) this.holds = false;
    for (const field of step.verdict?.assumes ?? [])
      if (!this.assumed.get(field.write)?.push(field)) this.assumed.set(field.write, [field]);
  }

  /** Takes the scope's next step, if that is known. */
  next(answers: readonly Answer[]): Step | undefined {
    const step = this.holds && this.scope.log.length === this.logged++ ? this.stepAfter(answers) : undefined;
    if (step) this.scope.skip(answers);
    else this.holds = false;
    return step;
  }

  private stepAfter(answers: readonly Answer[]): Step | undefined {
    let step: Step | undefined;
    for (const answer of answers) {
      const expected = this.expected[this.given++];
      if (expected?.id !== answer.id || !("value" in answer.reply)) return undefined;
      this.results.set(expected.write, { ...answer, reply: answer.reply });
      if (this.assumed.get(expected.write)?.some((field) => this.valueOf(field) === undefined)) return undefined;
      ({ step } = expected);
    }
    // Which of a batch's answers led to which requests is not known. The last batch led to none.
    if (!step) return this.given > this.lastBatchAt ? { requests: [] } : undefined;
    if (step.verdict) return this.ended(step.verdict);
    return { requests: step.requests?.map(({ afterHeld: _, ...request }) => request) };
  }

  /** Undefined if the result lacks it, where a check might object, or has decimals, which a program is given changed. */
  private valueOf({ write, path }: Field): Data | undefined {
    const result = this.results.get(write);
    if (!result || result.decimals) return undefined;
    const { value } = result.reply;
    return path.every((step, depth) => has(partAt(value, path.slice(0, depth)), step))
      ? partAt(value, path)
      : undefined;
  }

  private ended({ references = [], assumes: _assumes, claims: _claims, ...verdict }: Verdict): Step | undefined {
    if (verdict.kind !== "return" && verdict.kind !== "value") return undefined;
    const { pending, value, ...rest } = verdict;
    const fieldOf = ({ $pending, path = [] }: DataMap): Field => ({ write: $pending, path }) as Field;
    const used = references.map((path) => fieldOf(partAt(value, path) as DataMap));
    if (used.some((field) => this.valueOf(field) === undefined)) return undefined;
    if (!pending) return { verdict };
    // In a list, since the whole value may be a reference.
    const referring = { args: [value], references: references.map((path) => [0, ...path]) };
    const filled = replacing(referring, (reference) => this.valueOf(fieldOf(reference as DataMap)) as Data);
    try {
      // Anywhere near a limit, it is for the sandbox to say whether the value fits.
      return { verdict: { ...rest, value: (toData(filled, this.valueBytes / FAR_BELOW) as Data[])[0] } };
    } catch (error) {
      if (error instanceof DataError) return undefined;
      throw error;
    }
  }
}
