import { skills } from "../evaluation/skills/skill.ts";
import type { Database } from "../ledger/database.ts";
import { firstEventSince } from "../ledger/event-times.ts";
import { EVENTS, type LedgerEvent } from "../ledger/events.ts";
import { type MissionRecord, type MissionState, missions, tenantIndex } from "../ledger/missions.ts";
import { plans } from "../ledger/plans.ts";
import { rows } from "../ledger/writes/rows.ts";
import { MISSION_STATES } from "./missions.ts";

/** How many missions had their latest outcome in the period that starts `at`. */
export interface Period {
  at: number;
  outcomes: Record<string, number>;
}

const MINUTE_MS = 60_000;
const REMEMBERED_MS = 8 * 24 * 60 * MINUTE_MS;
const EVENTS_A_READ = 2000;
const FINAL = new Set(["returned", "cancelled"]);
const UNDER_WAY = new Set(["queued", "running", "interrupted", "waiting"]);

/** Totals over the whole store, from its indexes and its event log, so that no mission is read. */
export class OverviewApi {
  private readonly database: Database;
  /** The outcomes of each minute, from the events before `position`. */
  private readonly minutes = new Map<number, Record<string, number>>();
  /** Where each mission that may yet go on is counted, so that it is counted only for its latest outcome. */
  private readonly provisional = new Map<string, { minute: number; state: string }>();
  private position: number | undefined;
  private reading: Promise<void> | undefined;

  constructor(database: Database) {
    this.database = database;
  }

  /** Where the store is, with no credentials. */
  get location(): string {
    return this.database.location;
  }

  /** A mission's record by its `id`, without its journal. */
  async record(id: string): Promise<MissionRecord | undefined> {
    return (await this.database.get(missions, id))?.value;
  }

  async states(tenant?: string): Promise<Record<MissionState, number>> {
    const prefix = tenant === undefined ? "state" : tenantIndex(tenant);
    const count = async (state: MissionState) => [state, await this.database.count(missions, `${prefix}/${state}`)];
    return Object.fromEntries(await Promise.all(MISSION_STATES.map(count)));
  }

  /** What waits for a person. */
  async waiting(): Promise<Record<"plans" | "doubts" | "contradictions" | "votes" | "skills", number>> {
    const { database } = this;
    const [pending, doubts, contradictions, votes, proposed] = await Promise.all([
      database.count(plans, "state/pending"),
      database.count(rows, "state/in-doubt"),
      database.count(rows, "contradicted"),
      database.count(missions, "state/diverged"),
      database.count(skills, "state/proposed"),
    ]);
    return { plans: pending, doubts, contradictions, votes, skills: proposed };
  }

  /** The latest `count` periods, oldest first, to at most a week back. Each event is read only once. */
  async activity(count: number, minutesEach: number): Promise<Period[]> {
    this.reading ??= this.catchUp().finally(() => {
      this.reading = undefined;
    });
    await this.reading;
    const first = Math.floor(Date.now() / MINUTE_MS / minutesEach) - count + 1;
    const periods = Array.from(
      { length: count },
      (_, index): Period => ({ at: (first + index) * minutesEach * MINUTE_MS, outcomes: {} }),
    );
    for (const [minute, outcomes] of this.minutes) {
      const totals = periods[Math.floor(minute / minutesEach) - first]?.outcomes;
      if (totals) for (const state in outcomes) totals[state] = (totals[state] ?? 0) + outcomes[state];
    }
    return periods;
  }

  private async catchUp(): Promise<void> {
    const since = Date.now() - REMEMBERED_MS;
    for (const minute of this.minutes.keys()) if (minute * MINUTE_MS < since) this.minutes.delete(minute);
    for (const [id, { minute }] of this.provisional) if (minute * MINUTE_MS < since) this.provisional.delete(id);
    this.position ??= await firstEventSince(this.database, since);
    this.position = Math.max(this.position, await this.database.logStart(EVENTS));
    for (;;) {
      const events: LedgerEvent[] = await this.database.log(EVENTS, this.position, EVENTS_A_READ);
      this.position += events.length;
      for (const event of events) if (event.type === "mission") this.count(event);
      if (events.length < EVENTS_A_READ) return;
    }
  }

  private count({ mission, tenant, state, at }: LedgerEvent & { type: "mission" }): void {
    const id = JSON.stringify([tenant, mission]);
    const earlier = this.provisional.get(id);
    if (earlier) this.add(earlier.minute, earlier.state, -1);
    this.provisional.delete(id);
    if (UNDER_WAY.has(state)) return;
    const minute = Math.floor(at / MINUTE_MS);
    this.add(minute, state, 1);
    if (!FINAL.has(state)) this.provisional.set(id, { minute, state });
  }

  private add(minute: number, state: string, change: number): void {
    const outcomes = this.minutes.get(minute) ?? {};
    outcomes[state] = (outcomes[state] ?? 0) + change;
    if (outcomes[state] === 0) delete outcomes[state];
    this.minutes.set(minute, outcomes);
  }
}
