import type { Ballot, VoteEntry } from "../../ledger/entries.ts";
import { addressOf, type CallEntry, type Entry, isRead, isWithheld } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import { heldCalls, readsAfterWrites } from "../../ledger/program-order.ts";
import { partAt, replacing } from "../plans/references.ts";

/** The entries that stand once a ballot's writes are made: all but the reads that will be made afresh. */
function standing({ entries }: Ballot): Entry[] {
  const live = new Set<Entry>(Object.values(readsAfterWrites(entries)).flat());
  return entries.filter((entry) => !live.has(entry));
}

/**
 * The journal of each candidate that agreed with the leader, as it would be had its own writes been the ones sent.
 * It recalls the real result of each write, and whatever the leader has read or waited for since.
 */
export function followersOf(journal: Journal, { won, groups, ballots, from }: VoteEntry): Map<number, Entry[]> {
  const { group, leader } = won as NonNullable<VoteEntry["won"]>;
  const members = ballots.filter(({ candidate }) => groups[group].candidates.includes(candidate));
  const leading = members.find(({ candidate }) => candidate === leader) as Ballot;
  const made = journal.inForce.slice(from).filter((entry): entry is CallEntry => entry.type === "call");
  const answered = new Map(made.filter(({ how }) => how !== "held").map((call) => [addressOf(call), call]));
  const results = heldCalls(leading.entries).map((held) => {
    const call = answered.get(addressOf(held));
    return (held.references ? call?.write?.decidedAs : call?.write?.row === held.write?.row) ? call : undefined;
  });
  const readBefore = new Set(standing(leading).filter(isRead).map(addressOf));
  const readSince = made.filter((call) => call.kind === "wait" || (isRead(call) && !readBefore.has(addressOf(call))));
  const common: Entry[] = [
    { type: "job", job: journal.job },
    journal.attempt as Entry,
    ...journal.inForce.slice(0, from),
  ];

  const following = (ballot: Ballot): Entry[] => {
    const real = new Map<Entry, CallEntry>();
    for (const [position, held] of heldCalls(ballot.entries).entries()) {
      const result = results[position];
      if (!result) continue;
      // Its references are the leader's, so they come to the same values.
      const args = replacing(held, (_reference, path) => partAt(result.args, path) ?? null);
      const { reply, write, how = "replayed" } = result;
      real.set(held, { ...held, args, references: undefined, reply, write, how });
    }
    const own = standing(ballot);
    const first = own.findIndex(isWithheld);
    const later = own.slice(first).map((entry) => real.get(entry) ?? entry);
    return [...common, ...own.slice(0, first), ...readSince, ...later, { type: "rewind", to: from + first }];
  };
  return new Map(members.filter((ballot) => ballot !== leading).map((ballot) => [ballot.candidate, following(ballot)]));
}
