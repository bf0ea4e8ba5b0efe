import { shareIdentity } from "../../data/error-identity.ts";
import { type Database, Transaction } from "../../ledger/database.ts";
import { announce } from "../../ledger/events.ts";
import { Journal } from "../../ledger/journal.ts";
import { appendEntries, missionKey, missions, readJournal } from "../../ledger/missions.ts";
import { latestVote } from "../../ledger/votes.ts";
import { elect } from "./elect.ts";

export class VoteError extends Error {
  override readonly name = "VoteError";
}
shareIdentity(VoteError, "VoteError");

export interface Choice {
  by: string;
  tenant?: string | undefined;
}

/** Settles a diverged mission's vote, atomically with queueing the mission to go on. It needs no tools. */
export async function pick(database: Database, mission: string, group: number, { by, tenant }: Choice): Promise<void> {
  if (typeof by !== "string" || by === "") throw new VoteError("A pick needs `by`: the name of whoever made it.");
  const id = missionKey(mission, tenant);
  const loaded = await database.get(missions, id);
  if (!loaded) throw new VoteError(`There is no mission ${mission}.`);
  const record = loaded.value;
  const journal = new Journal(await readJournal(database, id));
  const vote = latestVote(journal.votes);
  if (record.state !== "diverged" || !vote || vote.won)
    throw new VoteError(
      `The mission ${mission} has no groups to pick from: it is ${record.prunedAt ? "pruned" : record.state}.`,
    );
  if (!Number.isInteger(group) || !vote.groups[group])
    throw new VoteError(`There is no group ${group}. The groups are numbered 0 to ${vote.groups.length - 1}.`);

  const from = journal.entries.length;
  elect(
    journal,
    { ...vote, at: Date.now(), usage: {} },
    { group, by, dry: record.options.dryRun === true, unchecked: true },
  );
  const transaction = appendEntries(new Transaction(), id, {
    from,
    entries: journal.entries.slice(from),
  });
  announce(transaction, record, { type: "picked" });
  announce(transaction, record, { type: "mission", state: "queued" });
  // It is not tried again: whoever got there first may have led the mission on to another vote, with other groups.
  if (!(await database.save(missions, loaded, { ...record, state: "queued", updatedAt: Date.now() }, transaction)))
    throw new VoteError(`The mission ${mission} was decided by someone else meanwhile.`);
}
