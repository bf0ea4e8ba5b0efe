import { toData } from "../../data/convert.ts";
import type { Data } from "../../data/data.ts";
import type { Redactor } from "../../data/redactor.ts";
import type { Database } from "../../ledger/database.ts";
import { argsOf, type Entry } from "../../ledger/entries.ts";
import type { Group, Outcome, PlannedWrite, PlanSummary, Tally } from "../../ledger/outcome.ts";
import type { Plan, Signoff } from "../../ledger/plans.ts";
import { type Owner, perMission, storedSecrets } from "../../ledger/stored-secrets.ts";

// Copies of plans, votes and outcomes that are fit to print. The library gives its caller the real values.

/** Redacts each item with the secrets of its own mission, which is read once. */
export function redactedEach<Item extends Owner>(
  database: Database,
  items: Item[],
  redacted: (item: Item, secrets: Redactor) => Item,
): Promise<Item[]> {
  const secretsOf = perMission((owner) => storedSecrets(database, owner));
  return Promise.all(items.map(async (item) => redacted(item, await secretsOf(item))));
}

const argumentsOf = (calls: { args: Data }[]): Data[] => calls.map(({ args }) => args);

function redactedCalls<Call extends { args: Data; key?: string | undefined }>(
  calls: Call[],
  secrets: Redactor,
): Call[] {
  secrets.learn(argumentsOf(calls));
  return calls.map((call) => {
    const [args, key] = secrets.withinCall<[Data, string | null]>([call.args, call.key ?? null]);
    return { ...call, args, ...(key !== null && { key }) };
  });
}

const redactedError = <Failure extends { message: string }>(error: Failure, secrets: Redactor): Failure => ({
  ...error,
  message: secrets.text(error.message),
});

export function redactedJournal(journal: readonly Entry[], secrets: Redactor): Entry[] {
  const readable = (entry: Entry): Entry => {
    // A packed input would be printed as its bytes, secrets and all.
    if (entry.type === "job") {
      const { job } = entry;
      return {
        ...entry,
        job: { ...job, args: argsOf(job), ...("program" in job && { program: secrets.program(job.program) }) },
      };
    }
    if (entry.type === "vote") {
      const ballots = entry.ballots.map((ballot) => ({
        ...ballot,
        entries: ballot.entries.map(readable),
        programs: ballot.programs.map((program) => secrets.program(program)),
      }));
      return { ...entry, ballots };
    }
    if (entry.type !== "turn") return entry;
    const { program, reply } = entry;
    return {
      ...entry,
      program: program && secrets.program(program),
      reply: reply && { ...reply, text: secrets.prose(reply.text) },
    };
  };
  return secrets.data(toData(journal.map(readable))) as unknown as Entry[];
}

function redactedWrites(writes: PlannedWrite[], secrets: Redactor): PlannedWrite[] {
  secrets.learn(writes.map(({ edited }) => edited?.from ?? null));
  return redactedCalls(writes, secrets).map(({ edited, summary, ...write }) => ({
    ...write,
    ...(edited && { edited: { ...edited, from: secrets.withinCall(edited.from) } }),
    ...(summary && { summary: secrets.withinCall(toData(summary)) as unknown as typeof summary }),
  }));
}

const redactedSignoff = <One extends Signoff>(one: One, secrets: Redactor): One =>
  one.edit ? { ...one, edit: secrets.learn(one.edit).withinCall(one.edit) } : one;

export function redactedPlan<Shown extends PlanSummary & Partial<Plan>>(plan: Shown, secrets: Redactor): Shown {
  const { writes, programs, readsAfterWrite, changes, follows, decision, error, input, outcome } = plan;
  secrets.learn([input ?? null, changes?.reads.map(({ args, before, after }) => [args, before, after]) ?? null]);
  return {
    ...plan,
    writes: redactedWrites(writes, secrets),
    ...(follows && { follows: { ...follows, removed: redactedWrites(follows.removed, secrets) } }),
    ...(decision && { decision: redactedSignoff(decision, secrets) }),
    ...Object.fromEntries(
      (["approvals", "superseded", "late"] as const).flatMap((name) =>
        plan[name] ? [[name, plan[name].map((one) => redactedSignoff(one, secrets))]] : [],
      ),
    ),
    readsAfterWrite: redactedCalls(readsAfterWrite, secrets),
    ...(changes && {
      changes: {
        reads: redactedCalls(changes.reads, secrets).map((read) => ({
          ...read,
          before: secrets.data(read.before),
          after: secrets.data(read.after),
        })),
        added: redactedWrites(changes.added, secrets),
        removed: redactedWrites(changes.removed, secrets),
      },
    }),
    programs: programs.map((program) => secrets.program(program)),
    ...(error && { error: redactedError(error, secrets) }),
    ...(input !== undefined && { input: secrets.data(input) }),
    ...(outcome && { outcome: redactedOutcome(outcome, secrets) }),
  };
}

function redactedGroups(groups: Group[], secrets: Redactor): Group[] {
  secrets.learn(groups.map(({ value, writes }) => [value, argumentsOf(writes)]));
  return groups.map((group) => ({
    ...group,
    value: secrets.data(group.value),
    writes: redactedCalls(group.writes, secrets),
  }));
}

export const redactedTally = (tally: Tally, secrets: Redactor): Tally => ({
  ...tally,
  groups: redactedGroups(tally.groups, secrets),
  candidates: tally.candidates.map((one) => ({
    ...one,
    programs: one.programs.map((program) => secrets.program(program)),
    ...(one.error && { error: redactedError(one.error, secrets) }),
  })),
});

/** A returned value is what the caller asked for, and is left as it is. */
export function redactedOutcome(outcome: Outcome, secrets: Redactor): Outcome {
  if (!secrets.isNeeded) return outcome;
  const effects = redactedCalls(outcome.effects, secrets);
  return {
    ...(outcome.status === "subject-failure" ? { ...outcome, error: redactedError(outcome.error, secrets) } : outcome),
    effects,
    ...(outcome.votes && { votes: outcome.votes.map((tally) => redactedTally(tally, secrets)) }),
    ...(outcome.status === "planned" && { plan: redactedPlan(outcome.plan, secrets) }),
    ...(outcome.status === "diverged" && { groups: redactedGroups(outcome.groups, secrets) }),
    ...(outcome.status === "in-doubt" && {
      rows: redactedCalls(outcome.rows, secrets),
      message: secrets.text(outcome.message),
    }),
  };
}
