import { isDataMap } from "../../data/data.ts";
import { addressOf } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Caution } from "../../ledger/outcome.ts";
import type { KnownRows } from "../../ledger/writes/known-rows.ts";
import { type Obstacle, Retries } from "../../ledger/writes/retries.ts";
import type { Row } from "../../ledger/writes/rows.ts";
import type { Write } from "../../ledger/writes/writes.ts";
import type { ProgramError, Reply } from "../../lisp/protocol.ts";
import { preview } from "../../lisp/values/print.ts";
import { refusal } from "../../tools/call.ts";
import type { Run } from "../frame.ts";
import type { Precedent } from "../precedent.ts";
import { secretsSoFar } from "../secrets.ts";

const SHOWN_CHARACTERS = 400;

/** What the gate does about a write that the rules for retries stand in the way of. */
export type Objection = { refusal?: Reply; caution?: Caution; despite?: string[] };

/** Puts those rules into words, and turns a write that is asked for again after its refusal over to a person. */
export class RetryGuard {
  readonly retries: Retries;
  private readonly run: Run;
  private readonly known: KnownRows;
  private readonly journal: Journal;
  private readonly isRehearsal: boolean;
  /** By the write that was in the way, the turn of this mission that was first refused because of it. */
  private readonly refusals = new Map<string, string>();
  private read = 0;
  private attempt = 0;

  constructor(run: Run, known: KnownRows, journal: Journal, isRehearsal: boolean) {
    this.run = run;
    this.known = known;
    this.journal = journal;
    this.isRehearsal = isRehearsal;
    this.retries = new Retries(known, run.missionKey, journal);
  }

  beforeReplay(row: Row, write: Write): Reply | undefined {
    const obstacle = this.retries.obstacleToReplaying(row, write.address);
    if (!obstacle) return undefined;
    const advice = "Read how things stand now. Whether it must be done again is for a person to say.";
    return this.refusal(obstacle, `tool/${write.name} was not sent again. ${this.explain(obstacle)} ${advice}`);
  }

  beforeSending(write: Write, isReviewed: boolean, precedent: Precedent | undefined): Objection | undefined {
    const obstacle = this.retries.obstacleToSending(
      write,
      precedent?.isPast(write.address) ? precedent.rows : undefined,
    );
    if (!obstacle) return undefined;
    if (isReviewed && "fallbacks" in obstacle) return { despite: obstacle.fallbacks };
    if (isReviewed) return { despite: "all" in obstacle ? obstacle.all.map(({ id }) => id) : [] };
    const { id } = obstacle.earlier;
    const turn = this.turnKey(this.journal.attempt.number, write.address);
    const refusedIn = this.firstRefusal(id) ?? this.known.missions.refusals.get(id) ?? turn;
    // There is no write to repeat in place of one that was declined, so a refusal could only cost a turn.
    if (refusedIn !== turn || "instead" in obstacle || "setback" in obstacle)
      return { caution: { reason: obstacle.reason, message: this.explain(obstacle) } };
    if (!this.isRehearsal) this.known.missions.refuse(id, turn);
    const advice =
      obstacle.reason === "possible-repeat"
        ? "If this is that write, repeat it exactly or leave it out. If it is another, ask for it again, and a person will decide."
        : "Repeat that later write too, or leave the first one out and read how things stand now.";
    return {
      refusal: this.refusal(obstacle, `tool/${write.name} was not called. ${this.explain(obstacle)} ${advice}`),
    };
  }

  /** A program must not end in the belief that a write holds, when it may have been reversed. */
  beforeEnding(): ProgramError | undefined {
    const obstacle = this.retries.obstacleToEnding();
    const advice = "Repeat that later write too, or leave the first one out.";
    return obstacle && { reason: obstacle.reason, message: `${this.explain(obstacle)} ${advice}` };
  }

  private refusal({ reason, earlier }: Obstacle, message: string): Reply {
    return refusal(reason, message, { write: earlier.id, result: earlier.result ?? null });
  }

  private explain(obstacle: Obstacle): string {
    const earlier = this.shown(obstacle.earlier);
    if ("setback" in obstacle)
      return `A program that failed caught an error from tool/${obstacle.setback.tool}, and went on to make ${earlier}, which may have been in this write's place or may have reversed what it needs.`;
    if ("instead" in obstacle && obstacle.instead)
      return `A program that failed was declined ${earlier}, and went on to make ${this.shown(obstacle.instead)}, which may have been in its place or may have reversed what it needs.`;
    return obstacle.reason === "possible-repeat"
      ? `A program that failed has already made ${earlier}, and this may be the same write.`
      : `${earlier} was made earlier, but ${this.shown(obstacle.later)} came after it and may have reversed it.`;
  }

  private shown({ tool, args, prunedAt }: Row): string {
    if (prunedAt) return `a call of tool/${tool} whose arguments have since been erased`;
    const hidden = secretsSoFar(this.run, this.journal).withinCall(args);
    return `(tool/${tool} ${preview(hidden, SHOWN_CHARACTERS)})`;
  }

  /** A child agent's next turn insists as much as the top agent's does. */
  private turnKey(attempt: number, address: string): string {
    return `${this.run.missionKey} ${attempt} ${address.slice(0, address.lastIndexOf("/"))}`;
  }

  private firstRefusal(id: string): string | undefined {
    for (const { entries } = this.journal; this.read < entries.length; this.read++) {
      const entry = entries[this.read];
      if (entry.type === "attempt") this.attempt = entry.number;
      if (entry.type !== "call" || !("error" in entry.reply)) continue;
      const { reason, data } = entry.reply.error;
      const write = reason.startsWith("possibl") && isDataMap(data) ? data.write : undefined;
      if (typeof write === "string" && !this.refusals.has(write))
        this.refusals.set(write, this.turnKey(this.attempt, addressOf(entry)));
    }
    return this.refusals.get(id);
  }
}
