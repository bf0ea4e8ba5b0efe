import slotOf from "cluster-key-slot";
import { pack, unpack } from "msgpackr";
import { uniqueToken } from "../../database.ts";
import { encodeChanges, logNames, runScript } from "../redis-scripts.ts";
import { type Change, EVENTS, type Fence, newChange, StoreError } from "../store.ts";
import { HUB, type Part, PREFIXES } from "./placement.ts";
import type { Router } from "./router.ts";

/**
 * `apply` makes a change, and if it has an `id`, thereby commits that transaction. `prepare` checks a part, keeps it
 * and locks its names. `finish` frees them, and applies the part if it is given one. `ask` gives a transaction's
 * decision, and `abort` does so after making one if there is none.
 */
export interface Step {
  kind: "apply" | "prepare" | "finish" | "ask" | "abort";
  id: string;
  part?: Pick<Part, "change"> & Partial<Part>;
}

export type Result = "done" | "refused" | `blocked:${string}` | "committed" | "aborted" | "undecided";

const NOTHING = newChange("");

function changeOf({ kind, part }: Step): Change {
  if (!part) return NOTHING;
  if (kind === "prepare") return newChange("", { expect: part.change.expect });
  return kind === "finish" ? { ...part.change, expect: [] } : part.change;
}

/** One partition, as one opening of the store uses it. */
export class Partition {
  readonly number: number;
  readonly prefix: string;
  /** Its events that are safely stored here, and may not be in the event log yet. */
  outbox: { start: number; events: Buffer[] } | undefined;
  /** What the next script may let go of: the outbox before this position, and these transactions' decisions. */
  relayed: number | undefined;
  readonly finished: string[] = [];
  private readonly router: Router;
  private readonly receipt = `receipt:${uniqueToken()}`;
  private sent = 0;

  constructor(router: Router, number: number) {
    this.router = router;
    this.number = number;
    this.prefix = PREFIXES[number];
  }

  /** Only one call with steps that apply or prepare may be under way. With no steps, it fetches the outbox. */
  async take(steps: readonly Step[], pass?: Fence["kind"]): Promise<{ now: number; results: Result[] }> {
    const isOnce = steps.some(({ kind }) => kind === "apply" || kind === "prepare");
    const changes = steps.map(changeOf);
    const hasEvents = changes.some(({ append }) => append.some(([log]) => log === EVENTS));
    const own = [isOnce ? this.receipt : "receipt", "fence", "locks", "parts", "decisions", ...logNames(EVENTS)];
    const { names, args } = encodeChanges(changes, own);
    const request = {
      steps: steps.map(({ kind, id, part }) => [kind, id, kind === "finish" ? "" : (part?.names?.join("\n") ?? "")]),
      number: isOnce ? ++this.sent : undefined,
      pass,
      wantsEvents: this.number !== HUB && (hasEvents || steps.length === 0),
      finished: this.finished.splice(0),
      relayed: this.relayed,
    };
    this.relayed = undefined;
    args.push(JSON.stringify(request));
    for (const { kind, part } of steps) if (kind === "prepare") args.push(pack(part?.change));
    const keys = names.map((name) => this.prefix + name);
    const [reply, start, events] = await this.router.write(this.number, (redis) =>
      runScript<[Buffer, number, Buffer[]?]>(redis, "partition", keys, args),
    );
    const text = String(reply);
    if (text.startsWith("!")) throw new StoreError(JSON.parse(text.slice(1)).message);
    if (events?.length) this.outbox = { start, events };
    const [now, ...results] = text.split(" ");
    return { now: Number(now), results: results as Result[] };
  }

  /** The answer of read.lua, and the transactions that have locked any of `names`, or with `all`, anything. */
  async ask<T>(
    names: string[],
    question: (string | number | Buffer)[],
    all = false,
  ): Promise<{ answer: T; holders: string[] }> {
    const keys = ["locks", ...names].map((name) => this.prefix + name);
    const [locks, answer] = await this.router.read(this.number, (redis) =>
      runScript<[Buffer[], T]>(redis, "read", keys, ["HGETALL", ...question]),
    );
    const holdsAny = (held: Buffer): boolean =>
      all ||
      String(held)
        .split("\n")
        .some((lock) => names.includes(lock.split("\t")[0]));
    return { answer, holders: locks.filter((_, index) => index % 2 === 0 && holdsAny(locks[index + 1])).map(String) };
  }

  async preparedPart(id: string): Promise<Change | undefined> {
    const packed = await this.router.read(this.number, (redis) => redis.hgetBuffer(`${this.prefix}parts`, id));
    return packed ? unpack(packed) : undefined;
  }

  /** Asking for a key that is not there is redirected if the slot has begun to migrate, when the list would be short. */
  async keys(): Promise<string[]> {
    const [keys] = await this.router.read(this.number, (redis) =>
      Promise.all([redis.cluster("GETKEYSINSLOT", slotOf(this.prefix), 2 ** 31), redis.exists(`${this.prefix}absent`)]),
    );
    return keys.filter((key) => key.startsWith(this.prefix)).map((key) => key.slice(this.prefix.length));
  }

  fence(): Promise<string | null> {
    return this.router.read(this.number, (redis) => redis.get(`${this.prefix}fence`));
  }

  async setFence(fence: Fence | undefined): Promise<void> {
    const key = `${this.prefix}fence`;
    await this.router.write<unknown>(this.number, (redis) =>
      fence ? redis.set(key, JSON.stringify(fence)) : redis.del(key),
    );
  }
}
