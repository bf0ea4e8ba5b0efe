import { addressOf, type Decision, isMade, isWithheld, writeText } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { Plan } from "../../ledger/plans.ts";
import { readsAfterWrites } from "../../ledger/program-order.ts";
import type { LoopEnding, Run } from "../frame.ts";
import type { PassMode } from "../gate/gate.ts";
import { secretsSoFar } from "../secrets.ts";
import { covering, wasEnacted } from "./decision.ts";
import { inspect } from "./inspect.ts";
import { refresh, type Stale } from "./refresh.ts";

/** Runs the mission's job from the top, through this journal and under this mode. */
export type Pass = (journal: Journal, mode: PassMode) => Promise<LoopEnding>;

/** Takes the journal back to just before its first held write, from where the mission goes on under `decision`. */
export function release(journal: Journal, decision: Decision): void {
  const { inForce } = journal;
  const first = inForce.findIndex(isWithheld);
  const { between, after } = readsAfterWrites(inForce);
  const to = first < 0 ? inForce.length : first;
  // A write that was answered from the record is put to the ledger again, since a held write may reverse it.
  const replays = inForce
    .slice(to)
    .filter(isMade)
    .filter(({ how }) => how === "replayed");
  const repeated = [...between, ...replays].map(addressOf);
  journal.record({
    type: "rewind",
    to,
    live: after.map(addressOf),
    repeated: repeated.length > 0 ? repeated : undefined,
    decision,
  });
}

/** Brings the journal up to date with the world, or gives how its held writes are stale. `by` released them. */
export async function recheck(run: Run, journal: Journal, pass: Pass, by: string): Promise<Stale | undefined> {
  const rehearse = (fork: Journal) => pass(fork, { rehearsal: true, pauseBeforeAsking: true });
  const { entries = [], stale } = await refresh(run, journal, rehearse, by);
  for (const entry of entries) journal.record(entry);
  return stale;
}

/** An edit can be made where there are no tools to check it. If one is refused, nothing in its plan is sent. */
async function refusedEdits(run: Run, journal: Journal, { writes, complete, error }: Plan): Promise<Stale | undefined> {
  const { refused } = await inspect(writes, journal, run.host.grants, run);
  if (refused.size === 0) return undefined;
  const caution = secretsSoFar(run, journal)
    .learn(writes.map(({ args }) => args))
    .text([...refused.values()].join(" "));
  const changes = { reads: [], added: [], removed: [] };
  return { status: "paused", complete, error, caution, changes, entries: [], refused: new Set(refused.keys()) };
}

/** Readies the journal for the mission to go on under a decided plan, unless the plan turns out to be stale. */
export async function enact(run: Run, journal: Journal, plan: Plan, pass: Pass): Promise<Stale | undefined> {
  if (!plan.decision || wasEnacted(journal, plan.id)) return undefined;
  const { by, note, asRecorded } = plan.decision;
  const refusal = plan.state === "rejected" ? `${by} rejected this write${note ? `: ${note}` : "."}` : undefined;
  if (refusal !== undefined) {
    release(journal, { plan: plan.id, by, writes: plan.writes.map(writeText), refusal });
    return undefined;
  }
  const stale =
    (await refusedEdits(run, journal, plan)) ?? (asRecorded ? undefined : await recheck(run, journal, pass, by));
  if (stale) return stale;
  const approvers = plan.approvals?.length ?? 1;
  const notes = [...(plan.superseded ?? []), ...(plan.approvals ?? [])].flatMap((one) => one.note ?? []).join(" ");
  release(journal, {
    plan: plan.id,
    by,
    ...covering(plan.writes, journal),
    ...(approvers > 1 && { approvers }),
    ...(plan.revision && notes && { note: notes }),
  });
  return undefined;
}
