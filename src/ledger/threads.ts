import type { Cancellation } from "../supervisors/cancellation.ts";
import { type Collection, type Database, type Loaded, Transaction } from "./database.ts";
import type { Entry, RequestBody } from "./entries.ts";
import { HistoryWriter } from "./histories.ts";
import { type LockHost, withLock } from "./locks.ts";
import { type MissionRecord, missions, readJournal } from "./missions.ts";
import { runtimeFailure, Stop, subjectFailure } from "./outcome.ts";
import { isOwned } from "./owner.ts";

// A thread is the order of the missions of a chat or a session that has an id. It holds their keys and nothing else.
// What was said and defined is in their journals, and so goes when they are pruned.

interface ThreadRecord<State> {
  id: string;
  /** Of the agent and the inputs, without which its programs could not be replayed. */
  subject: string;
  /** The latest mission whose definitions were kept. */
  last?: string | undefined;
  /** The latest mission that was begun. */
  newest?: string | undefined;
  state: State;
}

export interface StoredMission {
  record: MissionRecord;
  job: RequestBody;
  journal: Entry[];
}

/** What it takes to go on from where another process left a thread. It is empty if there is nothing to go on from. */
export interface Resumption<State> {
  history: HistoryWriter;
  state?: State;
  last?: string | undefined;
  /** Its job has the history. If it returned, what it added comes after that. */
  base?: StoredMission | undefined;
  /** Its job and its journal have every secret that the thread has met. */
  newest?: StoredMission;
}

const threadLog = (id: string): string => `thread/${id}`;

const KEYS_AT_ONCE = 100;

async function stored(database: Database, record: MissionRecord | undefined): Promise<StoredMission | undefined> {
  const journal = record && !record.prunedAt ? await readJournal(database, record.id) : [];
  const [first] = journal;
  return record && first?.type === "job" ? { record, job: first.job, journal } : undefined;
}

export class Thread<State> {
  private readonly records: Collection<ThreadRecord<State>> = { name: "thread" };
  private readonly host: LockHost;
  private readonly id: string;
  private readonly subject: string;
  /** As this process last read or wrote it. */
  private known: Loaded<ThreadRecord<State>> | undefined;
  /** Its caller has what `known` describes. */
  private isCurrent = false;

  constructor(host: LockHost, id: string, subject: string) {
    this.host = host;
    this.id = id;
    this.subject = subject;
  }

  /** Runs `work` while no other process does. `resume` comes first if the thread has moved on, or been pruned. */
  take<T>(
    signal: AbortSignal | undefined,
    resume: (from: Resumption<State>) => Promise<void>,
    work: () => Promise<T>,
  ): Promise<T> {
    return withLock(this.host, this.id, signal, async (within) => {
      const current = await this.host.database.get(this.records, this.id);
      const ends = await this.endsOf(current?.value, within);
      if (!this.isCurrent || current?.version !== this.known?.version || ends.some((record) => record?.prunedAt)) {
        this.isCurrent = false;
        this.known = current;
        await resume(await this.resumption(current?.value, ends[0]));
        this.isCurrent = true;
      }
      return work();
    });
  }

  /** Comes before a mission is run, so that whoever goes on after a crash can find out what came of it. */
  async begin(mission: string, last: string | undefined, state: State): Promise<void> {
    if (await this.put({ newest: mission, last, state }, new Transaction().append(threadLog(this.id), mission))) return;
    throw new Stop(runtimeFailure("lease-lost", "This conversation's lock lapsed, and another host took it over."));
  }

  /** It never fails: whoever goes on without it works the same out from the missions. */
  async save(last: string | undefined, state: State): Promise<void> {
    await this.put({ newest: this.known?.value.newest, last, state }).catch(() => {});
  }

  private async put(fields: Omit<ThreadRecord<State>, "id" | "subject">, transaction?: Transaction): Promise<boolean> {
    const { id, subject, host, records } = this;
    this.isCurrent = false;
    const saved = await host.database.save(records, this.known, { id, subject, ...fields }, transaction);
    this.known = saved ?? this.known;
    this.isCurrent = saved !== undefined;
    return this.isCurrent;
  }

  /** The records of `last` and `newest`. A mission may outlast its lock, to settle its writes, and is waited for. */
  private async endsOf(thread: ThreadRecord<State> | undefined, within: Cancellation) {
    const read = (id: string | undefined) => (id === undefined ? undefined : this.host.database.get(missions, id));
    for (let looks = 0; ; looks++) {
      const [last, newest] = await Promise.all([read(thread?.last), read(thread?.newest)]);
      if (!newest || newest.value.epoch > 1 || !isOwned(newest)) return [last?.value, newest?.value];
      await within.pause(looks);
    }
  }

  private async resumption(
    thread: ThreadRecord<State> | undefined,
    last: MissionRecord | undefined,
  ): Promise<Resumption<State>> {
    const { database } = this.host;
    const newest = thread && (await this.newestStored());
    if (!thread || !newest) return { history: new HistoryWriter() };
    if (thread.subject !== this.subject) {
      const message =
        "That id is taken by a conversation with another agent or other inputs. Use a new id for new work.";
      throw new Stop(subjectFailure("mission-conflict", message));
    }
    const { id, segment, state } = newest.record;
    const base = last && (last.id === id ? newest : ((await stored(database, last)) ?? newest));
    // Segments that a prune has yet to trim may follow any mission but the newest.
    const history = await HistoryWriter.after(database, id === thread.newest ? segment : undefined);
    const lastKey = base === newest && state === "returned" ? id : thread.last;
    return { history, state: thread.state, last: lastKey, base, newest };
  }

  private async newestStored(): Promise<StoredMission | undefined> {
    const { database } = this.host;
    const log = threadLog(this.id);
    const length = await database.logLength(log);
    for (let end = length, size = 1; end > 0; end -= size, size = KEYS_AT_ONCE) {
      const keys = await database.log<string>(log, Math.max(0, end - size), Math.min(end, size));
      for (const loaded of await database.getMany(missions, keys.reverse())) {
        const found = await stored(database, loaded?.value);
        if (found) return found;
      }
    }
    if (length > 0) await database.commit(new Transaction().expect(this.records, this.id, this.known).eraseLog(log));
    return undefined;
  }
}
