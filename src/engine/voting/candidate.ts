import type { Ballot, Entry } from "../../ledger/entries.ts";
import { Journal } from "../../ledger/journal.ts";
import type { Lease } from "../../ledger/lease.ts";
import type { MissionRecord } from "../../ledger/missions.ts";
import { addUsage, type Usage } from "../../ledger/outcome.ts";
import { Writes } from "../../ledger/writes/writes.ts";
import { Cancellation } from "../../supervisors/cancellation.ts";
import type { StoredOptions } from "../admission.ts";
import { Budget } from "../budget.ts";
import { endingOf } from "../ending.ts";
import type { LoopEnding, Run } from "../frame.ts";
import { Gate, type PassMode } from "../gate/gate.ts";
import type { Host } from "../host.ts";
import { withLimits } from "../limits.ts";
import { services } from "../loop/services.ts";
import { type PassOptions, runPass } from "../pass.ts";
import { secretsSoFar, withoutSecrets } from "../secrets.ts";
import { tracedCandidate } from "../telemetry/conventions.ts";
import { Span } from "../telemetry/span.ts";
import { stanceOf } from "./agreement.ts";

/** Which candidate to run, and how. With the mission's journal, this is all that it takes. */
export interface Assignment {
  candidate: number;
  /** How many entries are in force at the fork. */
  from: number;
  /** The round's one clock. */
  clock: number;
  model?: string | undefined;
  /** Added to what the model is asked. */
  advice?: string | undefined;
  /** Its programs run to their end, and it is not asked for another. */
  pauseBeforeAsking?: boolean | undefined;
}

/** What the candidates of a round have in common. */
export interface Commons extends Pick<PassOptions, "agent"> {
  /** Pays for every candidate's model calls. */
  budget: Budget;
  read?: PassMode["read"];
  /** Cancelled when the round is over. */
  cancellation: Cancellation;
}

/** Model calls come out of the mission's budget. Tool calls are a candidate's own: only the winner's will stand. */
class CandidateBudget extends Budget {
  private readonly common: Budget | undefined;

  constructor(run: Run, journal: Journal, common: Budget) {
    super(run.limits, journal);
    this.common = common;
  }

  override add(spent: Partial<Usage> = {}): void {
    super.add(spent);
    // What the journal had already spent is added while this is being built, before it has `common` to pass it to.
    this.common?.add({ ...spent, toolCalls: 0 });
  }

  override reserve(...call: Parameters<Budget["reserve"]>): ReturnType<Budget["reserve"]> {
    return (this.common as Budget).reserve(...call);
  }
}

export function spentIn(entries: readonly Entry[]): Partial<Usage> {
  const spent: Partial<Usage> = {};
  for (const entry of entries) if ("usage" in entry && entry.usage) addUsage(spent, entry.usage);
  return spent;
}

/** A candidate whose turn failed abstains, even if it had held writes by then. */
export function ballotOf(
  { candidate, model, from }: Pick<Assignment, "candidate" | "model" | "from">,
  journal: Journal,
  { output: _printed, ...ending }: LoopEnding,
): Ballot {
  const entries = journal.inForce.slice(from);
  const programs = entries.flatMap((entry) =>
    entry.type === "turn" && !entry.address.includes("/") ? (entry.program ?? []) : [],
  );
  const ballot = { candidate, model, entries, programs, usage: spentIn(entries) };
  if (ending.status === "paused" && ending.error)
    return { ...ballot, failure: { status: "subject-failure", error: ending.error } };
  if (ending.status === "paused" || ending.status === "returned")
    return { ...ballot, stance: stanceOf(journal, ending) };
  return { ...ballot, failure: ending };
}

/** Rehearses the mission on from `entries` until it returns or has writes to make. Stores nothing, and never rejects. */
export async function runCandidate(
  mission: Run,
  entries: readonly Entry[],
  assignment: Assignment,
  { budget, read, agent, cancellation: round }: Commons,
): Promise<Ballot> {
  const { clock, model, advice, pauseBeforeAsking } = assignment;
  const journal = new Journal(entries);
  // To its gate the round is the whole run, so a shared read outlives the candidate that began it, but not the round.
  const { host, caller, limits, clock: timers, writeScope, writes, known, missionKey, meter, span } = mission;
  const ledger = (): Promise<Writes> => mission.ledger();
  const run: Run = {
    host,
    caller,
    limits,
    clock: timers,
    writeScope,
    writes,
    known,
    missionKey,
    meter,
    span,
    ledger,
    cancellation: round,
  };
  const own = new CandidateBudget(run, journal, budget);
  const gate = new Gate(
    run,
    journal,
    { rehearsal: true, budget: own, read, clock, advice, pauseBeforeAsking },
    services,
  );
  const cancellation = new Cancellation(round);
  const ending = await tracedCandidate(mission.span, assignment.candidate, (span) =>
    runPass(gate, { agent, model, cancellation, span }),
  ).catch(endingOf);
  cancellation.detach();
  // A failed candidate's entries are not kept, so nobody could tell afterwards which secrets it had met.
  return ballotOf(
    assignment,
    journal,
    withoutSecrets(ending, () => secretsSoFar(run, journal, agent?.secrets)),
  );
}

/** A stored mission as it is seen by a host that does not own it: enough for `runCandidate`, and unable to write. */
export async function onlooker(host: Host, record: MissionRecord, cancellation: Cancellation): Promise<Run> {
  const caller = { mission: record.mission, tenant: record.tenant, context: record.context };
  const limits = withLimits(host.limits, (record.options as StoredOptions).limits);
  // A rehearsal only looks rows up, and a mission with a doubt holds no vote, so nothing else of a lease is reached.
  const lease = { database: host.database, clock: host.clock, record } as Lease;
  const writes = new Writes({ lease, caller, limits, cancellation });
  await writes.load(host.grants);
  const span = Span.elsewhere(record.trace);
  return {
    host,
    caller,
    limits,
    cancellation,
    clock: host.clock,
    writeScope: record.scope,
    known: writes.known,
    missionKey: record.id,
    writes,
    span,
    ledger: async () => writes,
  };
}
