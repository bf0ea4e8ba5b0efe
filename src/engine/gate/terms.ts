import { canonicalSpelling } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import { type Decision, isMade, type Term, writeText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { CallRequest } from "../../lisp/protocol.ts";
import { withDecimals } from "../../lisp/values/decimal.ts";
import type { Value } from "../../lisp/values/types.ts";
import { refusal } from "../../tools/call.ts";
import type { Tool } from "../../tools/tool.ts";
import type { Frame, Run, Served } from "../frame.ts";
import { filled, sourcesOf } from "../plans/references.ts";
import { editedCall, withChanges } from "./edits.ts";
import { type Asked, HALTED, validateInPart } from "./partial-calls.ts";

/** A term whose references, if it has any, have been filled in. */
interface Known {
  term: Term;
  decision: Decision;
  asked: Data;
}

const isAmended = ({ omittedBy, edit }: Term): boolean => omittedBy !== undefined || edit !== undefined;

/**
 * Recognises the calls that a decision has terms for. A reference is never filled in for sending: the program runs
 * again with the real result, and its write is the decided one only if it is exactly what the reference comes to.
 * What was omitted or edited stays so for the rest of the mission.
 */
export class Terms {
  private readonly run: Run;
  private readonly journal: Journal;
  private readonly heeded = new Set<Decision>();
  /** By a call's tool and arguments, as the program gives them. */
  private readonly byCall = new Map<string, Known>();
  private readonly results = new Map<string, Value>();
  private readonly waiting = new Map<string, (() => void)[]>();
  /** Results that have yet to be passed on. A chain can be too long to follow by recursion. */
  private readonly ready: (() => void)[] = [];
  /** By their text, for a retry whose arguments are the same only once they are validated. */
  private readonly amended = new Map<string, Known>();
  private readonly amendedTools = new Set<string>();
  private read = 0;

  constructor(run: Run, journal: Journal) {
    this.run = run;
    this.journal = journal;
    for (const decision of journal.decisions) this.heed(decision);
    if (journal.decided) this.heed(journal.decided.decision);
  }

  /** The call as it is to be made, or the answer to one that is not. */
  async validate(name: string, tool: Tool, request: CallRequest, { precedent }: Frame): Promise<Asked | Served> {
    for (const decision of precedent?.decisions ?? []) this.heed(decision);
    // Only its real values can tell whether it is a write that a reviewer has dealt with.
    if (request.references && this.amendedTools.has(name)) return { reply: HALTED };
    const hasTerms = !request.references && this.heeded.size > 0;
    if (hasTerms) this.catchUp();
    const call = await validateInPart(name, tool, request);
    const text = hasTerms && "tool" in call ? writeText({ tool: name, args: call.args, key: call.key }) : "";
    const known = hasTerms ? (this.amended.get(text) ?? this.byCall.get(this.keyOf(name, request.args))) : undefined;
    if (!known) return "tool" in call ? call : { reply: call };

    const { term, decision, asked } = known;
    if (term.omittedBy !== undefined) {
      const omitted = { row: "", tool: name, args: term.args, decidedAs: decision.writes[term.index] };
      return { reply: { value: null }, how: "omitted", write: omitted };
    }
    const { caller } = this.run;
    const made = term.edit ? await editedCall({ name, tool, caller }, { args: asked }, term.edit) : call;
    if (typeof made === "string")
      return { reply: refusal("declined", `${term.edit?.by} edited this write, and it cannot be made: ${made}`) };
    if (!("tool" in made)) return { reply: made };
    if (decision !== this.journal.decided?.decision) return made;
    const decidedAs = term.references && decision.writes[term.index];
    return { ...made, wasCautioned: term.edit?.wasCautioned === true, marks: { ...made.marks, decidedAs } };
  }

  private keyOf(tool: string, args: Data): string {
    return canonicalSpelling([this.run.host.grants.currentName(tool), args]);
  }

  private heed(decision: Decision): void {
    if (!decision.terms || this.heeded.has(decision)) return;
    this.heeded.add(decision);
    const results = new Map<number, Value>();
    const dependents = new Map<number, (() => void)[]>();
    const texts = new Set(decision.writes);
    const learn = (term: Term): void => {
      const asked = filled({ ...term, args: term.asked }, (index) => results.get(index) ?? null);
      const key = this.keyOf(term.tool, asked);
      this.file(key, { term, decision, asked }, texts);
      const hasResult = (): void => {
        results.set(term.index, term.omittedBy === undefined ? (this.results.get(key) ?? null) : null);
        for (const tell of dependents.get(term.index) ?? []) tell();
      };
      if (term.omittedBy !== undefined || this.results.has(key)) this.ready.push(hasResult);
      else if (!this.waiting.get(key)?.push(hasResult)) this.waiting.set(key, [hasResult]);
    };
    for (const term of decision.terms) {
      if (isAmended(term)) this.amendedTools.add(this.run.host.grants.currentName(term.tool));
      const sources = sourcesOf({ ...term, args: term.asked });
      let left = sources.length;
      const tell = (): unknown => --left === 0 && learn(term);
      for (const source of sources) if (!dependents.get(source)?.push(tell)) dependents.set(source, [tell]);
      if (left === 0) learn(term);
    }
  }

  private isOwn(decision: Decision): boolean {
    return decision === this.journal.decided?.decision || this.journal.decisions.includes(decision);
  }

  private file(key: string, known: Known, texts: ReadonlySet<string>): void {
    const { term, decision, asked } = known;
    const earlier = this.byCall.get(key);
    // A failed attempt's decisions are learnt last, and must not displace what a reviewer has said since.
    if (earlier && isAmended(earlier.term) && this.isOwn(earlier.decision) && !this.isOwn(decision)) return;
    if (isAmended(term) || !earlier || !isAmended(earlier.term)) this.byCall.set(key, known);
    if (isAmended(term) && !term.references) this.amended.set(decision.writes[term.index], known);
    // A model that is told of the edited write may repeat that, and means the same write.
    if (term.edit && !texts.has(writeText({ tool: term.tool, args: term.args })))
      this.byCall.set(this.keyOf(term.tool, withChanges(asked, term.edit.changes)), known);
  }

  private catchUp(): void {
    for (const { entries } = this.journal; this.read < entries.length; this.read++) {
      const entry = entries[this.read];
      if (!isMade(entry) || !("value" in entry.reply)) continue;
      const key = this.keyOf(entry.write.tool, entry.args);
      const type = this.run.host.grants.find(entry.write.tool)?.callable.signature.output.type;
      this.results.set(key, withDecimals(type, entry.reply.value));
      for (const hasResult of this.waiting.get(key) ?? []) this.ready.push(hasResult);
      this.waiting.delete(key);
    }
    while (this.ready.length > 0) this.ready.pop()?.();
  }
}

/** Undefined while nothing has been decided, so that a mission that waits does not hold their empty tables. */
export const termsOf = (run: Run, journal: Journal, { precedent }: Frame): Terms | undefined =>
  precedent || journal.decided || journal.decisions.length > 0 ? new Terms(run, journal) : undefined;

/** A call on which nothing has been decided, or the answer to one that is not valid. */
export async function asAsked(name: string, tool: Tool, request: CallRequest): Promise<Asked | Served> {
  const call = await validateInPart(name, tool, request);
  return "tool" in call ? call : { reply: call };
}
