import { digest } from "../data/canonical.ts";
import { type Collection, type Database, type Loaded, Transaction, uniqueToken } from "../ledger/database.ts";
import { mayBeAlive, thisMachine } from "../ledger/owner.ts";
import { StoreError } from "../ledger/stores/store.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import type { StreamedEvent } from "./event-feed.ts";

// One member of a group reads at a time, under a lease, and the others stand by. So the group's events stay in order,
// and all that it stores is a cursor.

interface Group {
  id: string;
  /** Of the last event that a member has dealt with. */
  cursor: number;
  /** Its lease lasts from when this record was last written or touched. */
  reader?: { token: string; machine: string; pid: number; leaseMs: number } | undefined;
}

const groups: Collection<Group> = { name: "event-group" };

const STAND_BY_MS = 250;

export interface Membership {
  database: Database;
  /** The group's name, and whatever narrows its events. */
  name: (string | undefined)[];
  leaseMs: number;
  /** Where the group starts, if it is new. */
  first: number;
  /** Every event after a cursor, until `within` is cancelled. */
  read(cursor: number, within: Cancellation): AsyncGenerator<StreamedEvent, void>;
}

const isTaken = ({ value: { reader }, at, now }: Loaded<Group>): boolean =>
  reader !== undefined && now < at + reader.leaseMs && mayBeAlive(reader);

/** A store that is away is waited for, as it is by any stream. */
const unlessAway = (error: unknown): undefined => {
  if (!(error instanceof StoreError)) throw error;
};

/** The events that fall to this member. One counts as dealt with when the next is asked for. */
export async function* asMember(
  { database, name, leaseMs, first, read }: Membership,
  closing: Cancellation,
  stopped: Cancellation,
): AsyncGenerator<StreamedEvent, void> {
  const id = digest(JSON.stringify(name));
  const reader = { token: uniqueToken(), machine: thisMachine(), pid: process.pid, leaseMs };
  const isOurs = (group: Loaded<Group> | undefined): boolean => group?.value.reader?.token === reader.token;
  // In order, so that giving the group up never overtakes the last acknowledgement.
  let changing: Promise<Loaded<Group> | undefined> = Promise.resolve(undefined);
  const change = (to: Partial<Group>): Promise<Loaded<Group> | undefined> => {
    const update = () =>
      database.update(groups, id, (now) => (now && isOurs(now) ? { ...now.value, ...to } : undefined));
    changing = changing.then(update, update);
    return changing.catch(unlessAway);
  };

  async function take(): Promise<Loaded<Group> | undefined> {
    const group = await database.get(groups, id);
    if (group && !isOurs(group) && isTaken(group)) return undefined;
    return database.save(groups, group, { id, cursor: group?.value.cursor ?? first, reader });
  }

  while (stopped.reason === undefined) {
    const held = await take().catch(unlessAway);
    if (!held) {
      await stopped.sleep(STAND_BY_MS).catch(() => {});
      continue;
    }
    const turn = new Cancellation(stopped);
    const renew = async (): Promise<void> => {
      const group = await database.get(groups, id);
      if (isOurs(group)) await database.commit(new Transaction().expect(groups, id, group).touch(groups, id));
      else turn.cancel("replaced");
    };
    const renewal = setInterval(() => void renew().catch(() => {}), leaseMs / 3).unref();
    // A runtime that closes with an event in hand may never come back to this generator.
    const onClosing = new Cancellation(closing, () => {
      clearInterval(renewal);
      database.backlog.add(() => change({ reader: undefined }), leaseMs);
    });
    try {
      for await (const event of read(held.value.cursor, turn)) {
        // A member that was frozen past its lease must not wake and deliver what another already has.
        if (!isOurs(await database.get(groups, id).catch(unlessAway))) break;
        yield event;
        if (!isOurs(await change({ cursor: Number(event.cursor) }))) break;
      }
    } finally {
      clearInterval(renewal);
      turn.detach();
      onClosing.detach();
      await change({ reader: undefined });
    }
  }
}
