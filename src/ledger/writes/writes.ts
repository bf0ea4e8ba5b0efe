import { sameData } from "../../data/canonical.ts";
import type { Data } from "../../data/data.ts";
import type { Reply } from "../../lisp/protocol.ts";
import { check } from "../../lisp/signatures/contract.ts";
import type { Cancellation } from "../../supervisors/cancellation.ts";
import { differsByDefaults } from "../../tools/added-defaults.ts";
import { checkedResult, refusal, type ToolCall } from "../../tools/call.ts";
import type { Grants } from "../../tools/grants.ts";
import { type Database, type Loaded, nextOrder } from "../database.ts";
import type { Journal } from "../journal.ts";
import { type Effect, Stop } from "../outcome.ts";
import { resendDelay, type Sender, type Sent, send } from "./dispatch.ts";
import { endDoubt, inDoubt, OpenDoubts } from "./doubts.ts";
import { keyAfter } from "./idempotency-key.ts";
import type { Identified } from "./identity.ts";
import { KnownRows } from "./known-rows.ts";
import { type Allowance, OverQuota, usedOf } from "./quotas.ts";
import { alreadyDone, keyConflict, MADE, NEW_KEY, repeatedWrite } from "./refusals.ts";
import { effectOf, isFree, isUnsettled, type Row, returnsOf, rows } from "./rows.ts";
import { termsOf } from "./terms.ts";
import { lapseIfAbandoned } from "./transitions.ts";
import { undoWrite } from "./undo.ts";
import { UnjournalledWrites } from "./unjournalled.ts";

export interface Write extends ToolCall, Identified {
  given: Data;
  address: string;
  /** The failed turns' writes that a person approved it in spite of. */
  despite?: string[] | undefined;
  setbacks?: Row["setbacks"];
  /** Present if its tool has a quota. */
  allowance?: Allowance | undefined;
  /** The reviewer who changed its arguments. Its identity is still that of the call that the program made. */
  editedBy?: string | undefined;
}

type Sending = ToolCall & Pick<Write, "id" | "argsDigest" | "editedBy" | "allowance">;

export interface Answered {
  reply: Reply;
  how?: "sent" | "replayed" | undefined;
}

/** An edit changes what is sent, and leaves the digest as it was. */
const sendsTheSame = (row: Row, write: Sending): boolean =>
  row.argsDigest === write.argsDigest &&
  ((row.editedBy ?? write.editedBy) === undefined || sameData(row.args, write.args));

/** A mission's rows in the ledger, and the rules for a write that comes again. */
export class Writes {
  readonly sender: Sender;
  readonly known: KnownRows;
  /** Other missions' rows, under a business key that this mission needs, whose doubt it could not end. */
  private readonly borrowedDoubts = new Map<string, Row>();
  private readonly openDoubts = new OpenDoubts();
  private unjournalled: UnjournalledWrites | undefined;

  constructor(sender: Omit<Sender, "onRow" | "onDoubt">, known = new KnownRows(sender.lease.record.scope)) {
    this.known = known;
    this.sender = { onRow: (row) => this.known.note(row), onDoubt: (id) => this.openDoubts.open(id), ...sender };
  }

  private get database(): Database {
    return this.sender.lease.database;
  }

  private isOurs(row: Row): boolean {
    return row.scope === this.sender.lease.record.scope;
  }

  /** The key of the mission. */
  get mission(): string {
    return this.sender.lease.record.id;
  }

  /** The secret fields of every config that has run the mission, whose tools may since have gone. */
  get secrets(): readonly string[] {
    return this.sender.lease.record.secrets ?? [];
  }

  get rows(): Row[] {
    return this.known.all;
  }

  get effects(): Effect[] {
    return this.known.heldBy(this.mission).map(effectOf);
  }

  /** How the mission must end, whatever else has ended it, if the outcome of any of its writes is unknown. */
  get doubt(): Stop | undefined {
    const doubted = [...this.known.unsettled.map(({ value }) => value), ...this.borrowedDoubts.values()];
    return doubted.length > 0 ? new Stop(inDoubt(doubted, this.database)) : undefined;
  }

  /** How much of a quota is taken. */
  used(counter: string): Promise<string> {
    return usedOf(this.database, counter);
  }

  /** Reads the rows of earlier runs, and stops the mission unless every doubt among them can be ended. */
  async load(grants: Grants): Promise<void> {
    await this.known.catchUp(this.database, this.mission);
    const { unsettled } = this.known;
    // Each may be re-sending, so none is left running because another has failed.
    const ended = await Promise.allSettled(
      unsettled.map((row) => this.outwait(row, (doubted) => this.callOf(doubted, grants), this.sender.cancellation)),
    );
    // A re-send that failed opened its doubt again, and no write is claimed while one is open.
    for (const { value } of unsettled) this.openDoubts.close(value.id);
    const problem = ended.find((result) => result.status === "rejected")?.reason ?? this.doubt;
    if (problem) throw problem;
  }

  async callOf({ tool: name, args, given }: Row, grants: Grants): Promise<ToolCall | undefined> {
    const tool = grants.find(name)?.callable;
    if (tool?.kind !== "tool") return undefined;
    const { input } = tool.signature;
    try {
      const checked = await check(input, given ?? args, "arguments");
      return checked.ok ? { name, tool, args, parsed: input.schema ? checked.host : args } : undefined;
    } catch {
      // The tool has changed since, and no longer takes these arguments. The doubt is an operator's.
      return undefined;
    }
  }

  /** Waits for a live claim to end, and tries once to end a doubt. */
  private async outwait(
    first: Loaded<Row>,
    callOf: (row: Row) => Promise<ToolCall | undefined>,
    within: Cancellation,
  ): Promise<Loaded<Row>> {
    let row = first;
    let tried = false;
    for (let looks = 0; ; looks++) {
      row = this.known.note(await lapseIfAbandoned(this.database, row));
      if (row.value.state === "attempted") {
        await within.pause(looks);
        row = (await this.database.get(rows, row.value.id)) ?? row;
        continue;
      }
      const call = row.value.state === "in-doubt" && !tried ? await callOf(row.value) : undefined;
      if (!call) return row;
      tried = true;
      row = await endDoubt(this.sender, call, row);
    }
  }

  private holderFor(write: Write, journal: Journal): Row["holder"] {
    return { mission: this.sender.lease.record.id, attempt: journal.attempt.number, address: write.address };
  }

  private async resultOf(write: Write, { result, message }: Row): Promise<Reply> {
    const note = " The write itself was made.";
    if (result !== undefined) return checkedResult(write, result, this.sender.limits.valueBytes, note);
    return refusal("invalid-result", `tool/${write.name} gave a result that cannot be used: ${message}${note}`);
  }

  /** The row whose recorded result this write would be given, unless it is the very call that made the row. */
  replayable(write: Write, journal: Journal): Row | undefined {
    const row = this.known.get(write.id)?.value;
    if (row?.state !== "done" || row.prunedAt || row.argsDigest !== write.argsDigest) return undefined;
    const isOrphaned = this.known.isOrphaned(row, this.mission, journal);
    if (!isOrphaned && (row.identity === "arguments" || sameData(this.holderFor(write, journal), row.holder)))
      return undefined;
    return row;
  }

  /** The answer to a write whose row is done. */
  private async again(write: Write, done: Loaded<Row>, journal: Journal, rehearsal = false): Promise<Answered> {
    const row = done.value;
    const earlier = { result: row.result ?? null, mission: row.mission };
    const differs = row.argsDigest && row.argsDigest !== write.argsDigest;
    if (differs && (this.isOurs(row) || !(await differsByDefaults(write, row))))
      return { reply: keyConflict(write, earlier) };
    if (!this.isOurs(row) || row.prunedAt) return { reply: alreadyDone(write, earlier) };
    const holder = this.holderFor(write, journal);
    const isSameCall = sameData(holder, row.holder);
    const isOrphaned = this.known.isOrphaned(row, this.mission, journal);
    if (row.identity === "arguments" && !isSameCall && !isOrphaned)
      return { reply: repeatedWrite(write, earlier, row.holder.mission === this.mission ? NEW_KEY : MADE) };
    if (isOrphaned && rehearsal) journal.noteReplay(row.id, write.address);
    else if (isOrphaned) await this.adopt(done, holder);
    return { reply: await this.resultOf(write, row), how: "replayed" };
  }

  /** The journal goes first, as with a claim: a holder that a resume knew nothing of could never be seen to fail. */
  protected async adopt(done: Loaded<Row>, holder: Row["holder"]): Promise<void> {
    const { lease } = this.sender;
    await lease.flush();
    const { id, claim } = done.value;
    const adopted = await this.database.update(rows, id, async (current, transaction) => {
      await lease.verify();
      lease.permitted(transaction);
      return current?.value.claim.token === claim.token
        ? { ...current.value, holder, notUndone: undefined, origin: current.value.origin ?? current.value.holder }
        : undefined;
    });
    this.known.note(adopted ?? done);
  }

  /**
   * What the ledger already says about this write, if anything. A write about to be claimed learns of other missions'
   * rows from its claim; one that may be held must look in the store.
   */
  async recall(
    write: Write,
    journal: Journal,
    { rehearsal, looksInStore }: { rehearsal: boolean | undefined; looksInStore: boolean },
  ): Promise<Answered | undefined> {
    if (!rehearsal) {
      this.unjournalled ??= new UnjournalledWrites(this.known.heldBy(this.mission), journal);
      this.unjournalled.check(write);
    }
    const isShared = looksInStore && write.identity === "business-key";
    const row = this.known.get(write.id) ?? (isShared ? await this.database.get(rows, write.id) : undefined);
    if (row?.value.state === "done") return this.again(write, row, journal, rehearsal);
    if (write.identity === "business-key") return undefined;
    for (const twin of this.known.withArguments(write.argsDigest)) {
      if (twin.state !== "done" || twin.tool !== write.name) continue;
      if (write.key !== undefined && !this.known.isOrphaned(twin, this.mission, journal)) continue;
      const asBefore = twin.key === undefined ? "with no key" : `with :idempotency-key ${JSON.stringify(twin.key)}`;
      const isAnothers = twin.holder.mission !== this.mission && !this.known.isOrphaned(twin, this.mission, journal);
      const advice = isAnothers ? MADE : `Call it ${asBefore} to be given its result.`;
      return { reply: repeatedWrite(write, { result: twin.result ?? null }, advice) };
    }
    return undefined;
  }

  protected rowFor(write: Write, before: Row | undefined, journal: Journal): Omit<Row, "claim" | "state"> {
    const { mission, tenant, scope } = this.sender.lease.record;
    const { id, identity, key, argsDigest, args } = write;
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
      editedBy: write.editedBy,
      identity,
      key,
      ...keyAfter(id, before, before !== undefined && sendsTheSame(before, write)),
      holder,
      despite: write.despite,
      setbacks: write.setbacks,
      firstOrder: before?.state === "undone" && this.isOurs(before) ? (before.firstOrder ?? before.order) : undefined,
      plan: journal.decided?.decision.plan,
      terms: termsOf({ tool: write.name, key, args }, this.sender.secrets?.()),
      returns: returnsOf(write.tool.signature.output),
      history,
      contradicted: before?.contradicted,
    };
  }

  /** Sends the `draft`, if there is one, and follows the row until it is settled. */
  async attempt(
    write: Sending,
    before: Loaded<Row> | undefined,
    draft: Omit<Row, "claim" | "state"> | undefined,
    turn: Cancellation,
    onDone?: () => void,
  ): Promise<{ row: Loaded<Row> | undefined; sent: Sent | undefined }> {
    const { sender, openDoubts } = this;
    while (openDoubts.any) await openDoubts.allClosed();
    turn.throwIfCancelled();
    try {
      const options = { within: turn, isBarred: () => openDoubts.any, allowance: write.allowance, onDone };
      const sent = draft && (await send(sender, write, before, draft, options));
      let row = sent?.row ?? (await this.database.get(rows, write.id));
      if (row && isUnsettled(row.value)) {
        const sameWrite = async (doubted: Row) => (sendsTheSame(doubted, write) ? write : undefined);
        row = await this.outwait(row, sameWrite, sent ? sender.cancellation : turn);
      } else if (row) this.known.note(row);
      if (row?.value.state !== "in-doubt") return { row, sent };
      if (!this.isOurs(row.value)) this.borrowedDoubts.set(write.id, row.value);
      throw this.doubt;
    } catch (error) {
      // A turn that has already failed would swallow this, and the mission would go on to write more.
      if (error !== turn.reason && !(error instanceof OverQuota)) sender.cancellation.cancel(error);
      throw error;
    } finally {
      openDoubts.close(write.id);
    }
  }

  /** `by` is an operator, or `saga`. */
  undo(id: string, grants: Grants, by: string): Promise<void> {
    return undoWrite(this, id, grants, by);
  }

  /** Makes the write, unless another mission has. Stops the mission if its outcome is unknown. It may throw `OverQuota`. */
  async perform(write: Write, journal: Journal, turn: Cancellation, onDone: () => void): Promise<Answered> {
    for (let sendings = 1, before = this.known.get(write.id); ; ) {
      const draft = !before || isFree(before.value) ? this.rowFor(write, before?.value, journal) : undefined;
      const { row, sent } = await this.attempt(write, before, draft, turn, onDone);
      before = row;
      if (row?.value.state === "done") {
        // Once its doubt was ruled not done, the row may have become another mission's.
        const isOwn = sent && this.isOurs(row.value);
        return isOwn ? { reply: await this.resultOf(write, row.value), how: "sent" } : this.again(write, row, journal);
      }
      if (!row || !sent) continue;
      const { state, message } = row.value;
      const delay = resendDelay(state === "declined", sent, sendings);
      if (delay === undefined)
        return { reply: refusal("declined", message ?? `tool/${write.name} could not be done.`), how: "sent" };
      sendings++;
      await turn.sleep(delay);
    }
  }
}
