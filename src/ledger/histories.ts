import { randomUUID } from "node:crypto";
import type { Collection, Database, Loaded, Transaction } from "./database.ts";
import type { ChatMemory, RequestBody } from "./entries.ts";

// Each job of a session or a chat begins with all that came before it. That history only grows, so it is stored once,
// as a row of numbered segments, and a stored job names the segment up to which it is its own.

type Past = Pick<ChatMemory, "steps" | "messages"> & Pick<RequestBody, "secrets">;
type Lengths = Record<keyof Past, number>;

export interface SegmentRef {
  history: string;
  /** Counts from 1. Segments are added and removed only at the end, so a history has no gaps. */
  number: number;
}

/** What a history gained between one stored mission and the next. */
export interface Segment extends Past {
  id: string;
  /** The key of the mission that it was stored with. */
  mission: string;
  /** Of the whole history, up to its end. */
  lengths: Lengths;
}

export const segments: Collection<Segment> = { name: "segment" };

export const segmentId = ({ history, number }: SegmentRef): string => `${history}.${number}`;

const SEGMENTS_AT_ONCE = 500;

/** The segments that are stored, from the first up to `number`. */
async function segmentsTo(database: Database, { history, number }: SegmentRef): Promise<Loaded<Segment>[]> {
  const found: Loaded<Segment>[] = [];
  while (found.length < number) {
    const length = Math.min(SEGMENTS_AT_ONCE, number - found.length);
    const ids = Array.from({ length }, (_, index) => segmentId({ history, number: found.length + index + 1 }));
    for (const segment of await database.getMany(segments, ids)) {
      if (!segment) return found;
      found.push(segment);
    }
  }
  return found;
}

const pastOf = (job: RequestBody): Pick<Past, "steps" | "messages"> =>
  "agent" in job ? (job.chat ?? { steps: [], messages: [] }) : { steps: job.history ?? [], messages: [] };

function withPast({ secrets: _replaced, ...bare }: RequestBody, { steps, messages, secrets }: Past): RequestBody {
  const job = secrets?.length ? { ...bare, secrets } : bare;
  return "agent" in job ? { ...job, chat: job.chat && { ...job.chat, steps, messages } } : { ...job, history: steps };
}

/** A stored job with its history put back. Undefined if its mission has just been pruned. */
export async function withHistory(
  database: Database,
  mission: string,
  job: RequestBody,
  place: SegmentRef,
): Promise<RequestBody | undefined> {
  const found = (await segmentsTo(database, place)).map(({ value }) => value);
  if (found[place.number - 1]?.mission !== mission) return undefined;
  return withPast(job, {
    steps: found.flatMap(({ steps }) => steps),
    messages: found.flatMap(({ messages }) => messages),
    secrets: found.flatMap(({ secrets = [] }) => secrets),
  });
}

/** Stores the history of one session or chat, whose missions are stored one after another. */
export class HistoryWriter {
  private history: string = randomUUID();
  /** The last segment, unless its commit failed or it has been pruned. */
  private last: { number: number; version: string; lengths: Lengths } | undefined;
  /** The version that the latest commit expected of the segment before its own. */
  private followed: string | undefined;
  /** The highest number that a commit may have stored. */
  private highest = 0;

  /** Goes on from a segment that another process stored. With none, the history is stored afresh. */
  static async after(database: Database, place: SegmentRef | undefined): Promise<HistoryWriter> {
    const writer = new HistoryWriter();
    const segment = place && (await database.get(segments, segmentId(place)));
    if (!place || !segment) return writer;
    writer.history = place.history;
    writer.last = { number: place.number, version: segment.version, lengths: segment.value.lengths };
    writer.highest = place.number;
    return writer;
  }

  /** Adds what is new in a job's history to the transaction that stores its mission. Undefined if it has no history. */
  store(
    mission: string,
    job: RequestBody,
    transaction: Transaction,
  ): { job: RequestBody; place: SegmentRef } | undefined {
    const { steps, messages } = pastOf(job);
    const { secrets = [] } = job;
    if (steps.length + messages.length + secrets.length === 0) return undefined;
    const { history, last } = this;
    const place = { history, number: (last?.number ?? 0) + 1 };
    const lengths = { steps: steps.length, messages: messages.length, secrets: secrets.length };
    if (last) transaction.expect(segments, segmentId({ history, number: last.number }), last);
    transaction.put(segments, undefined, {
      id: segmentId(place),
      mission,
      steps: steps.slice(last?.lengths.steps),
      messages: messages.slice(last?.lengths.messages),
      secrets: secrets.slice(last?.lengths.secrets),
      lengths,
    });
    this.followed = last?.version;
    this.last = { number: place.number, version: transaction.change.version, lengths };
    this.highest = Math.max(this.highest, place.number);
    return { job: withPast(job, { steps: [], messages: [] }), place };
  }

  /** After a commit is refused, finds where the stored history now ends. False if the refusal was not about that. */
  async catchUp(database: Database): Promise<boolean> {
    const refused = this.last;
    if (!refused) return false;
    const found = await segmentsTo(database, { history: this.history, number: this.highest });
    const last = found.at(-1);
    this.last = last && { number: found.length, version: last.version, lengths: last.value.lengths };
    return found.length !== refused.number - 1 || last?.version !== this.followed;
  }
}
