import type { Grants } from "../callables/grants.ts";
import { digest, sameData } from "../data/canonical.ts";
import type { Data } from "../data/data.ts";
import { type Database, type Loaded, nextOrder } from "../ledger/database.ts";
import type { Identified } from "../ledger/identity.ts";
import type { Journal } from "../ledger/journal.ts";
import { missions } from "../ledger/missions.ts";
import { type Effect, type Ending, Stop } from "../ledger/outcome.ts";
import { isFree, isUnsettled, lapseIfAbandoned, type Row, rows } from "../ledger/rows.ts";
import type { Reply } from "../lisp/protocol.ts";
import { check } from "../signatures/contract.ts";
import type { Cancellation } from "./cancellation.ts";
import { endDoubt, type Sender, send } from "./dispatch.ts";
import { checkedResult, refusal, retryDelay, type ToolCall } from "./invoke.ts";

export interface Write extends ToolCall, Identified {
  given: Data;
  address: string;
}

export interface Answered {
  reply: Reply;
  how?: "sent" | "replayed" | undefined;
}

/** A write ruled not done is sent again, but not for ever. */
const MOST_SENDINGS = 5;
const NEW_KEY = "To really do it again, add a new :idempotency-key.";

export const keyConflict = ({ name, key }: Write, data?: Data): Reply =>
  refusal(
    "key-conflict",
    `tool/${name} was already called under the key ${JSON.stringify(key)} with other arguments.`,
    data,
  );

export const repeatedWrite = ({ name }: Write, data?: Data, advice = NEW_KEY): Reply =>
  refusal(
    "repeated-write",
    `tool/${name} was already called with these arguments, so it was not sent again. ${advice}`,
    data,
  );

export function inDoubt(doubted: readonly Row[]): Ending {
  const advice = doubted.map(
    ({ id, tool, message, idempotencyKey }) =>
      `${tool} may or may not have happened: ${message} Check with its service (idempotency key ${idempotencyKey}), then run ` +
      `\`onceover ledger resolve ${id} --done RESULT_JSON\` or \`onceover ledger resolve ${id} --not-done\`, and run the mission again.`,
  );
  return {
    status: "in-doubt",
    rows: doubted.map(({ id, tool, args }) => ({ id, tool, args })),
    message: advice.slice(0, 5).join("\n"),
  };
}

/** A mission's rows in the ledger, and the rules for a write that comes again. */
export class Writes {
  private readonly sender: Sender;
  private readonly known = new Map<string, Loaded<Row>>();
  /** The ids of known rows, by tool and arguments. */
  private readonly byArguments = new Map<string, Set<string>>();
  /** Earlier missions of the same session that failed. */
  private readonly failedMissions = new Set<string>();

  constructor(sender: Sender) {
    this.sender = sender;
  }

  private get database(): Database {
    return this.sender.lease.database;
  }

  private isOurs(row: Row): boolean {
    return row.scope === this.sender.lease.record.scope;
  }

  private note(row: Loaded<Row>): Loaded<Row> {
    const { id, tool, argsDigest } = row.value;
    if (!this.isOurs(row.value)) this.known.delete(id);
    else {
      this.known.set(id, row);
      if (!this.byArguments.get(tool + argsDigest)?.add(id)) this.byArguments.set(tool + argsDigest, new Set([id]));
    }
    return row;
  }

  get rows(): Row[] {
    return [...this.known.values()].map(({ value }) => value);
  }

  get effects(): Effect[] {
    const { id } = this.sender.lease.record;
    return this.rows
      .filter(({ holder }) => holder.mission === id)
      .map(({ tool, args, state }) => ({ tool, args, state }));
  }

  /** Reads the rows of earlier runs, and stops the mission unless every doubt among them can be ended. */
  async load(grants: Grants): Promise<void> {
    const { id, scope } = this.sender.lease.record;
    for await (const row of this.database.scan(rows, `scope/${scope}`)) this.note(row);
    const others = [...new Set(this.rows.map(({ holder }) => holder.mission))].filter((other) => other !== id);
    for (const other of await this.database.getMany(missions, others)) {
      if (other && other.value.state !== "returned" && other.value.state !== "planned")
        this.failedMissions.add(other.value.id);
    }
    const unsettled = [...this.known.values()].filter(({ value }) => isUnsettled(value));
    const found = await Promise.all(
      unsettled.map((row) => this.outwait(row, (doubted) => this.callOf(doubted, grants))),
    );
    const doubts = found.filter(({ value }) => isUnsettled(value)).map(({ value }) => value);
    if (doubts.length > 0) throw new Stop(inDoubt(doubts));
  }

  private async callOf({ tool: name, args, given }: Row, grants: Grants): Promise<ToolCall | undefined> {
    const tool = grants.find(name)?.callable;
    if (tool?.kind !== "tool") return undefined;
    const checked = await check(tool.signature.input, given ?? args, "arguments");
    return checked.ok ? { name, tool, args, parsed: tool.signature.input.schema ? checked.host : args } : undefined;
  }

  /** Waits for a live claim to end, and tries once to end a doubt. */
  private async outwait(first: Loaded<Row>, callOf: (row: Row) => Promise<ToolCall | undefined>): Promise<Loaded<Row>> {
    let row = first;
    let tried = false;
    for (let looks = 0; ; looks++) {
      row = this.note(await lapseIfAbandoned(this.database, row));
      if (row.value.state === "attempted") {
        await this.sender.cancellation.pause(looks);
        row = (await this.database.get(rows, row.value.id)) ?? row;
        continue;
      }
      const call = row.value.state === "in-doubt" && !tried ? await callOf(row.value) : undefined;
      if (!call) return row;
      tried = true;
      row = await endDoubt(this.sender, call, row);
    }
  }

  /** Whether nothing that still stands has this row's result, so that a retry should be given it. */
  private isOrphaned({ holder }: Row, journal: Journal): boolean {
    if (holder.mission !== this.sender.lease.record.id) return this.failedMissions.has(holder.mission);
    return holder.attempt < journal.attempt.number || journal.failedAbove(holder.address);
  }

  private holderFor(write: Write, journal: Journal): Row["holder"] {
    return { mission: this.sender.lease.record.id, attempt: journal.attempt.number, address: write.address };
  }

  private resultOf(write: Write, { result = null }: Row): Promise<Reply> {
    return checkedResult(write, result, this.sender.limits.valueBytes, " The write itself was made.");
  }

  /** The answer to a write whose row is done. A rehearsal notes in `rehearsed` what it would have stored. */
  private async again(write: Write, done: Loaded<Row>, journal: Journal, rehearsed?: Set<string>): Promise<Answered> {
    const row = done.value;
    const earlier = { result: row.result ?? null, mission: row.mission };
    if (row.argsDigest !== write.argsDigest) return { reply: keyConflict(write, earlier) };
    if (!this.isOurs(row) || row.prunedAt) {
      return {
        reply: refusal(
          "already-done",
          `tool/${write.name} was already done for ${JSON.stringify(row.key)}, by mission ${row.mission}.`,
          earlier,
        ),
      };
    }
    const holder = this.holderFor(write, journal);
    const isSameCall = sameData(holder, row.holder);
    const isOrphaned = this.isOrphaned(row, journal) && !rehearsed?.has(row.id);
    if (row.identity === "arguments" && !isSameCall && !isOrphaned) return { reply: repeatedWrite(write, earlier) };
    if (isOrphaned && rehearsed) rehearsed.add(row.id);
    else if (isOrphaned) this.note((await this.database.save(rows, done, { ...row, holder })) ?? done);
    return { reply: await this.resultOf(write, row), how: "replayed" };
  }

  /**
   * What the ledger already says about this write, if anything. A write about to be claimed learns of other missions'
   * rows from its claim; one that may be held must look in the store.
   */
  async recall(
    write: Write,
    journal: Journal,
    { rehearsed, looksInStore }: { rehearsed: Set<string> | undefined; looksInStore: boolean },
  ): Promise<Answered | undefined> {
    const isShared = looksInStore && write.identity === "business-key";
    const row = this.known.get(write.id) ?? (isShared ? await this.database.get(rows, write.id) : undefined);
    if (row?.value.state === "done") return this.again(write, row, journal, rehearsed);
    if (write.identity === "business-key") return undefined;
    for (const id of this.byArguments.get(write.name + write.argsDigest) ?? []) {
      const twin = this.known.get(id)?.value;
      if (twin?.state !== "done" || twin.argsDigest !== write.argsDigest) continue;
      if (write.key !== undefined && (!this.isOrphaned(twin, journal) || rehearsed?.has(id))) continue;
      const advice = `To be given its result, call it ${twin.key === undefined ? "with no key" : `with :idempotency-key ${JSON.stringify(twin.key)}`}.`;
      return { reply: repeatedWrite(write, { result: twin.result ?? null }, advice) };
    }
    return undefined;
  }

  private rowFor(write: Write, before: Row | undefined, journal: Journal): Omit<Row, "claim" | "state"> {
    const { mission, tenant, scope } = this.sender.lease.record;
    const { id, identity, key, argsDigest, args } = write;
    // A service must not take a write that was released, or that has changed, for the one it has seen.
    const isAnother = before && (before.state === "released" || before.argsDigest !== argsDigest);
    const idempotencyKey = isAnother ? digest(`${before.idempotencyKey} next`) : (before?.idempotencyKey ?? id);
    const given = write.parsed === args ? undefined : write.given;
    const holder = this.holderFor(write, journal);
    const history = before?.history ?? [];
    return {
      id,
      order: nextOrder(),
      mission,
      tenant,
      scope,
      tool: write.name,
      args,
      given,
      argsDigest,
      identity,
      key,
      idempotencyKey,
      holder,
      history,
    };
  }

  /** Makes the write, unless another mission has. Stops the mission if its fate is unknown. */
  async perform(write: Write, journal: Journal, turn: Cancellation): Promise<Answered> {
    let row = this.known.get(write.id);
    for (let sendings = 1; ; ) {
      let error: unknown;
      let wasSent = false;
      if (!row || isFree(row.value)) {
        turn.throwIfCancelled();
        const sent = await send(this.sender, write, row, this.rowFor(write, row?.value, journal));
        [row, error, wasSent] = [
          sent?.row ?? (await this.database.get(rows, write.id)),
          sent?.error,
          sent !== undefined,
        ];
        if (!row) continue;
      }
      const sameWrite = async (doubted: Row) => (doubted.argsDigest === write.argsDigest ? write : undefined);
      row = isUnsettled(row.value) ? await this.outwait(row, sameWrite) : this.note(row);
      const { state, message } = row.value;
      if (state === "in-doubt") {
        const stop = new Stop(inDoubt([row.value]));
        this.sender.cancellation.cancel(stop);
        throw stop;
      }
      if (state === "done" && wasSent) return { reply: await this.resultOf(write, row.value), how: "sent" };
      if (state === "done") return this.again(write, row, journal);
      if (!wasSent) continue;
      const delay = state === "declined" ? retryDelay(error, sendings) : sendings < MOST_SENDINGS ? 0 : undefined;
      if (delay === undefined)
        return { reply: refusal("declined", message ?? `tool/${write.name} could not be done.`), how: "sent" };
      sendings++;
      await turn.sleep(delay);
    }
  }
}
