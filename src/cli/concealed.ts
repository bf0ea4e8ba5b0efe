import { conceal, concealer, withoutSecretLiterals } from "../data/conceal.ts";
import type { Data } from "../data/data.ts";
import type { Group, Outcome, PlanSummary, Tally } from "../ledger/outcome.ts";
import type { Plan } from "../plans/plan.ts";

// Copies of plans, votes and outcomes that are fit to print. The library gives its caller the real values.

type Secrets = readonly string[];

/** Each call is concealed by itself, so that the cost does not grow with the secrets of all the others. */
function concealedCalls<Call extends { args: Data; key?: string | undefined }>(
  calls: Call[],
  secrets: Secrets,
): Call[] {
  return calls.map((call) => {
    const [args, key] = conceal([call.args, call.key ?? null], secrets) as [Data, string | null];
    return { ...call, args, ...(key !== null && { key }) };
  });
}

const concealedPrograms = (programs: string[], secrets: Secrets, hide: (texts: Data) => Data): string[] =>
  hide(programs.map((program) => withoutSecretLiterals(program, secrets))) as string[];

const argsOf = (calls: { args: Data }[]): Data[] => calls.map(({ args }) => args);

const concealedError = <Failure extends { message: string }>(error: Failure, hide: (text: Data) => Data): Failure => ({
  ...error,
  message: hide(error.message) as string,
});

export function concealedPlan<Shown extends PlanSummary & Partial<Plan>>(plan: Shown, secrets: Secrets): Shown {
  const { writes, programs, readsAfterWrite, changes, error, input, outcome } = plan;
  const calls = [...writes, ...readsAfterWrite, ...(changes?.removed ?? []), ...(changes?.reads ?? [])];
  const hide = concealer([input ?? null, argsOf(calls)], secrets);
  const reads = changes?.reads.map((read) => {
    const [args, before, after] = conceal([read.args, read.before, read.after], secrets) as Data[];
    return { ...read, args, before, after };
  });
  return {
    ...plan,
    writes: concealedCalls(writes, secrets),
    programs: concealedPrograms(programs, secrets, hide),
    readsAfterWrite: concealedCalls(readsAfterWrite, secrets),
    ...(changes && {
      changes: {
        reads,
        added: concealedCalls(changes.added, secrets),
        removed: concealedCalls(changes.removed, secrets),
      },
    }),
    ...(error && { error: concealedError(error, hide) }),
    ...(input !== undefined && { input: conceal(input, secrets) }),
    ...(outcome && { outcome: concealedOutcome(outcome, secrets) }),
  };
}

const concealedGroups = (groups: Group[], secrets: Secrets): Group[] =>
  groups.map((group) => ({
    ...group,
    value: conceal(group.value, secrets),
    writes: concealedCalls(group.writes, secrets),
  }));

export function concealedTally(tally: Tally, secrets: Secrets): Tally {
  const hide = concealer(
    tally.groups.map(({ value, writes }) => [value, argsOf(writes)]),
    secrets,
  );
  const candidates = tally.candidates.map((one) => ({
    ...one,
    programs: concealedPrograms(one.programs, secrets, hide),
    ...(one.error && { error: concealedError(one.error, hide) }),
  }));
  return { ...tally, groups: concealedGroups(tally.groups, secrets), candidates };
}

/** A returned value is what the caller asked for, and is left as it is. */
export function concealedOutcome(outcome: Outcome, secrets: Secrets): Outcome {
  if (secrets.length === 0) return outcome;
  // A tool's error may quote what it was given.
  const hide = (text: Data): Data =>
    concealer(argsOf([...outcome.effects, ...(outcome.status === "in-doubt" ? outcome.rows : [])]), secrets)(text);
  return {
    ...(outcome.status === "subject-failure" ? { ...outcome, error: concealedError(outcome.error, hide) } : outcome),
    effects: concealedCalls(outcome.effects, secrets),
    ...(outcome.votes && { votes: outcome.votes.map((tally) => concealedTally(tally, secrets)) }),
    ...(outcome.status === "planned" && { plan: concealedPlan(outcome.plan, secrets) }),
    ...(outcome.status === "diverged" && { groups: concealedGroups(outcome.groups, secrets) }),
    ...(outcome.status === "in-doubt" && {
      rows: concealedCalls(outcome.rows, secrets),
      message: hide(outcome.message) as string,
    }),
  };
}
