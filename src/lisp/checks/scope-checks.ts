import type { DataMap } from "../../data/data.ts";
import {
  type Answer,
  type CallRequest,
  CHECKED_EDITION,
  type Claim,
  type Declared,
  type Position,
  type ProgramError,
  type Turn,
  type Verdict,
} from "../protocol.ts";
import { lookup } from "../values/access.ts";
import { Keyword } from "../values/types.ts";
import { Given, surveyOf } from "./given.ts";
import { missingKey } from "./keys.ts";
import { type Intent, type Slip, Slips } from "./slips.ts";
import type { Survey } from "./survey.ts";

const SLIP = "slip";
/** Locating each is a search of the source. */
const MOST_CLAIMS = 500;

/** Carries each turn's slips to its requests and its verdict, and what is known of the data to the next turn. */
export class ScopeChecks {
  /** Of the running turn. Undefined if its edition had no checks. */
  slips: Slips | undefined;
  private readonly data: DataMap;
  private readonly inputs: () => Survey;
  private readonly locate: (at: number) => Position;
  /** As of the last turn that was kept. */
  private given: Given | undefined;
  private claims: (readonly [at: number, claim: Claim])[] = [];
  private base = 0;
  private hasHeld = false;
  /** It has caught a refusal of its arguments, or passed on a result that it has not seen, so its end proves little. */
  private isUnproven = false;

  constructor(inputs: DataMap, declared: Declared | undefined, locate: (at: number) => Position) {
    this.data = inputs;
    this.inputs = surveyOf(inputs, declared);
    this.locate = locate;
  }

  start({ edition = 1 }: Turn): void {
    this.given = this.slips?.given ?? this.given;
    this.slips = edition >= CHECKED_EDITION ? new Slips(new Given(this.inputs, this.given)) : undefined;
    [this.claims, this.hasHeld, this.isUnproven] = [[], false, false];
  }

  /** A scope that is rebuilt has never seen an undone turn's data, and this one must judge as that one would. */
  rollBack(): void {
    this.slips = undefined;
  }

  compiled({ intent, claims }: { intent: Intent; claims: [number, Claim][] }, base: number): void {
    this.slips?.begin(intent);
    [this.claims, this.base] = [claims, base];
  }

  /** Only the host knows which requests are writes, so each carries the slip that would stop one. */
  asked(requests: readonly CallRequest[]): void {
    const { slips } = this;
    if (!slips || requests.length === 0) return;
    const first = slips.first();
    for (const request of requests) {
      slips.asked(request);
      this.isUnproven ||= request.references !== undefined;
      const slip = first ?? slips.firstIn(request.args);
      if (slip) request.slip = this.errorOf(slip);
      if (slips.hasRespelled) request.respelled = true;
    }
  }

  answered(answer: Answer): void {
    const { reply } = answer;
    this.slips?.answered(answer);
    this.hasHeld ||= "held" in reply || "halted" in reply;
    this.isUnproven ||= "error" in reply && reply.error.reason === "invalid-arguments";
  }

  /** A slip takes the place of a result, and is named beside an error that it may have caused. */
  ended(verdict: Verdict): Verdict {
    const { slips } = this;
    if (!slips || (verdict.kind === "error" && /^slip$|-limit$/.test(verdict.error.reason))) return verdict;
    const slip = slips.first();
    if (verdict.kind === "error") {
      if (slip && !verdict.error.message.includes(slip.message))
        verdict.error.message += ` Before that: ${slip.message}`;
      return verdict;
    }
    if (slip) return { kind: "error", error: this.errorOf(slip) };
    if (this.hasHeld && (verdict.kind === "halted" || this.isUnproven || "pending" in verdict))
      verdict.claims = this.openClaims(slips.given);
    return verdict;
  }

  private errorOf({ message, at }: Slip): ProgramError {
    const position = this.locate(at);
    const excuse = message.endsWith("nil).") ? "" : " If it is meant, wrap it in (as-written …).";
    return { reason: SLIP, message: message + excuse, ...(position.line > 0 && position) };
  }

  /** Those that the data has not borne out already: a result may have keys that its signature does not declare. */
  private openClaims(given: Given): (Claim & Position)[] {
    const { shapes } = given;
    const isSeen = (tool: string, key: string | null): boolean =>
      key !== null &&
      given
        .spellingsOf(key)
        .some((name) => shapes.some(({ source, keys }) => source === `tool/${tool}` && keys.has(name)));
    const isOpen = (claim: Claim): boolean =>
      !("path" in claim) ||
      claim.equals.length > 0 ||
      claim.isOperand ||
      !isSeen(claim.tool, claim.path.at(-1) ?? null);
    return this.claims.slice(0, MOST_CLAIMS).flatMap(([at, claim]) => {
      const open =
        "path" in claim && claim.tool.startsWith("data/") ? this.ofInput(claim, given) : isOpen(claim) && claim;
      return open ? [{ ...open, ...this.locate(this.base + at) }] : [];
    });
  }

  /** An input is at hand, so what the source says of it is judged here, by its first record. */
  private ofInput({ tool, path }: Extract<Claim, { path: unknown }>, given: Given): Claim | undefined {
    let part = lookup(this.data, new Keyword(tool.slice("data/".length)));
    for (const step of path) {
      if (part === undefined || part === null) return undefined;
      const found = lookup(part, step === null ? 0 : new Keyword(step));
      const slip = found === undefined && step !== null && missingKey(part, new Keyword(step), given);
      if (slip && given.spellingsOf(step).length === 0) return { slip };
      part = found;
    }
    return undefined;
  }
}
