import { mayGoOn } from "../../api/open-messages.ts";
import { recordedOutcome } from "../../engine/admission.ts";
import { Budget } from "../../engine/budget.ts";
import { differences } from "../../engine/fingerprint.ts";
import type { Host } from "../../engine/host.ts";
import { cancelledOutcome } from "../../engine/plans/cancel.ts";
import { runMission } from "../../engine/run-mission.ts";
import { type Loaded, type Paging, Transaction } from "../../ledger/database.ts";
import { Journal } from "../../ledger/journal.ts";
import { type MissionRecord, missionKey, missions, readJournal } from "../../ledger/missions.ts";
import { type Outcome, runtimeFailure } from "../../ledger/outcome.ts";
import { isOwned } from "../../ledger/owner.ts";
import { type Plan, plans } from "../../ledger/plans.ts";
import { isUnsettled, rows } from "../../ledger/writes/rows.ts";
import { type Allowance, amountsOf } from "./budget.ts";
import { type CallRecord, calls } from "./calls.ts";
import { flagRepeats } from "./repeats.ts";
import type { Secrecy } from "./secrecy.ts";

/** A mission of a calling model, as it stood when it was read. */
export interface Case {
  outcome: Outcome;
  /** The key of a program's session. */
  session?: string | undefined;
  /** Absent for a program that never came to write, and so was not stored. */
  stored?: Stored | undefined;
  /** Its latest. */
  plan?: Plan | undefined;
  /** It goes on without another call: once a person has decided, or its wait is over. */
  isAwaited?: boolean;
  /** It is what came of an earlier call, of which this one is a copy. */
  isResent?: boolean;
}

export interface Stored {
  call: CallRecord;
  mission: Loaded<MissionRecord>;
}

const LOOK_EVERY_MS = 500;
const UNFINISHED = new Set<MissionRecord["state"]>(["queued", "running", "interrupted"]);
const NEEDS_A_PERSON = new Set<MissionRecord["state"]>(["planned", "diverged", "runtime-failure"]);
const STALLED = new Set<MissionRecord["state"]>([...UNFINISHED, "in-doubt", "runtime-failure"]);

/** Once a mission has had a plan it is taken up where it stopped. Any other that stalls is for its caller to resend. */
export const isAwaited = ({ state, plan }: MissionRecord): boolean =>
  mayGoOn(state) || state === "queued" || (plan !== undefined && STALLED.has(state));

/** By host, the conversations that are being watched. There may be a `PendingMissions` for each request. */
const watched = new WeakMap<Host, Set<string>>();

/** The stored missions of one conversation. It carries out what is decided on them, here or elsewhere. */
export class PendingMissions {
  private readonly host: Host;
  private readonly conversation: string;
  private readonly tenant: string | undefined;
  private readonly scopes: () => Promise<string[]>;
  private readonly secrecy: Secrecy;
  private readonly allowance: Allowance | undefined;
  private readonly advancing = new Map<string, Promise<unknown>>();
  private flagging: Promise<unknown> = Promise.resolve();

  constructor(
    host: Host,
    { key, tenant, scopes }: { key: string; tenant: string | undefined; scopes(): Promise<string[]> },
    secrecy: Secrecy,
    allowance: Allowance | undefined,
  ) {
    this.host = host;
    this.conversation = key;
    this.tenant = tenant;
    this.scopes = scopes;
    this.secrecy = secrecy;
    this.allowance = allowance;
  }

  async list(which: "all" | "open", paging: Paging = {}): Promise<Stored[]> {
    const found = await this.host.database.list(calls, `${which}/${this.conversation}`, paging);
    return this.withMissions(found.map(({ value }) => value));
  }

  count(): Promise<number> {
    return this.host.database.count(calls, `all/${this.conversation}`);
  }

  async latestLike(digest: string): Promise<Stored | undefined> {
    const found = await this.host.database.list(calls, `digest/${digest}`, { newestFirst: true, limit: 1 });
    return (await this.withMissions(found.map(({ value }) => value)))[0];
  }

  /** By the id of a mission or of one of its plans. Another conversation's is not found. */
  async find(id: string): Promise<Stored | undefined> {
    const { database } = this.host;
    const key = (await database.get(plans, id))?.value.missionKey ?? missionKey(id, this.tenant);
    const call = (await database.get(calls, key))?.value;
    return call?.conversation === this.conversation ? (await this.withMissions([call]))[0] : undefined;
  }

  /** Takes a mission as far as the decisions made so far allow. It decides nothing. */
  async advance(stored: Stored): Promise<Stored> {
    const { id, mission, tenant } = stored.mission.value;
    if (!this.advancing.has(id) && !(await this.canGoOn(stored.mission.value))) return stored;
    // If another host is carrying it out, this waits for that one.
    const under =
      this.advancing.get(id) ?? runMission(this.host, { mission, tenant }).finally(() => this.advancing.delete(id));
    this.advancing.set(id, under);
    await under;
    return (await this.find(mission)) ?? stored;
  }

  /** Reads how a mission stands, and charges for it. `fresh` is the outcome of one that has just been run here. */
  async load(stored: Stored, fresh?: Outcome): Promise<Case> {
    const { database } = this.host;
    const record = stored.mission.value;
    if (!fresh && this.secrecy.isNeeded) this.secrecy.recall(await readJournal(database, record.id));
    const outcome = await this.flagged(record, fresh ?? (await this.outcomeOf(stored.mission)));
    const plan = record.plan === undefined ? undefined : (await database.get(plans, record.plan))?.value;
    await this.charge(outcome, record.id);
    if (isAwaited(record)) this.watch();
    return { outcome, session: stored.call.session?.key, stored, plan, isAwaited: isAwaited(record) };
  }

  /** With the key of a stored mission, only what has not been charged for it before. */
  async charge({ usage }: Outcome, id?: string): Promise<void> {
    const { allowance, host } = this;
    const used = amountsOf(usage);
    while (allowance) {
      const transaction = new Transaction();
      const call = id === undefined ? undefined : await host.database.get(calls, id);
      if (!(await allowance.charge(transaction, used, call?.value.charged))) return;
      if (call) transaction.put(calls, call, { ...call.value, charged: used });
      if ((await host.database.commit(transaction)) !== undefined) return;
    }
  }

  /** A mission that neither wrote nor wanted to is then forgotten, unless its value may be asked for. */
  async markTold({ stored, outcome, isAwaited: isOpen = false }: Case, isNeeded: boolean): Promise<void> {
    if (!stored) return;
    const { database } = this.host;
    const { id } = stored.call;
    const { version, value: record } = stored.mission;
    if (isOwned(stored.mission)) return;
    if (!isOpen && !isNeeded && !record.plan && outcome.effects.length === 0 && outcome.status !== "in-doubt") {
      const current = await database.get(calls, id);
      if (current) await database.commit(new Transaction().remove(calls, id, current));
    } else if (stored.call.told !== version || stored.call.isOpen !== isOpen)
      await database.update(calls, id, (call) => call && { ...call.value, told: version, isOpen });
  }

  /** Looks for decisions until no mission is awaited. */
  watch(): void {
    const { host, conversation } = this;
    const conversations = watched.get(host) ?? new Set();
    if (conversations.has(conversation)) return;
    watched.set(host, conversations.add(conversation));
    const look = async (): Promise<void> => {
      // Taken out first, so that a plan which is made during this look starts another.
      conversations.delete(conversation);
      if (host.cancellation.reason !== undefined) return;
      // A store that is away is asked again at the next look, and `status` reports its error.
      const awaited = (await this.list("open").catch(() => undefined))?.filter((open) => isAwaited(open.mission.value));
      if (awaited?.length !== 0) this.watch();
      for (const stored of awaited ?? []) this.advanceAndFlag(stored).catch(() => {});
    };
    setTimeout(look, LOOK_EVERY_MS).unref();
  }

  private async advanceAndFlag(stored: Stored): Promise<void> {
    if (this.advancing.has(stored.call.id)) return;
    const moved = await this.advance(stored);
    if (moved !== stored) await this.load(moved);
  }

  private async withMissions(found: CallRecord[]): Promise<Stored[]> {
    const ids = found.map(({ id }) => id);
    const records = await this.host.database.getMany(missions, ids);
    return records.flatMap((mission, index) => (mission ? [{ call: found[index], mission }] : []));
  }

  /** A doubt waits for an operator's ruling, and a failure of ours for someone to apply the plan again. */
  private async canGoOn(record: MissionRecord): Promise<boolean> {
    const { host } = this;
    if (!isAwaited(record) || NEEDS_A_PERSON.has(record.state)) return false;
    // Without its tools the program would fail, and the decision would be spent on nothing.
    if (differences(host, record.fingerprint ?? {}).some((difference) => difference.endsWith("is missing")))
      return false;
    if (UNFINISHED.has(record.state)) return true;
    const outcome = await recordedOutcome(host.database, record);
    if (outcome.status !== "in-doubt") return outcome.status === "waiting" && (outcome.until ?? Infinity) <= Date.now();
    const ids = outcome.rows.map(({ id }) => id);
    return (await host.database.getMany(rows, ids)).every((row) => !row || !isUnsettled(row.value));
  }

  /** A mission that has not ended has no outcome, or only that of an earlier run. */
  private async outcomeOf(mission: Loaded<MissionRecord>): Promise<Outcome> {
    const { database, limits } = this.host;
    const record = mission.value;
    if (!UNFINISHED.has(record.state)) return recordedOutcome(database, record);
    const { effects } = await cancelledOutcome(database, record);
    const { usage } = new Budget(limits, new Journal(await readJournal(database, record.id)));
    const ending =
      isOwned(mission) || isAwaited(record)
        ? runtimeFailure("unfinished", "It has yet to be finished. A later report says what came of it.")
        : runtimeFailure(
            "interrupted",
            "Its host stopped. Send the same call again to finish it: no write is repeated.",
          );
    return { ...ending, mission: record.mission, usage, effects };
  }

  /** One at a time, so that of two plans made together the second knows of the first. */
  private flagged(record: MissionRecord, outcome: Outcome): Promise<Outcome> {
    const flagged = this.flagging.then(async () => {
      const others = outcome.status === "planned" ? await this.list("open") : [];
      const ids = others.flatMap(({ mission: { value } }) =>
        value.state === "planned" && value.id !== record.id && value.plan ? [value.plan] : [],
      );
      const waiting = (await this.host.database.getMany(plans, ids)).flatMap((plan) => plan?.value ?? []);
      return flagRepeats(this.host, [record.scope, ...(await this.scopes())], outcome, waiting);
    });
    this.flagging = flagged.catch(() => {});
    return flagged;
  }
}
