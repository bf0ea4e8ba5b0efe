import type { DataMap } from "../../data/data.ts";
import { fingerprintOf } from "../../engine/fingerprint.ts";
import type { Host } from "../../engine/host.ts";
import { type Loaded, nextOrder, Transaction } from "../../ledger/database.ts";
import { announce, type TickState } from "../../ledger/events.ts";
import { type MissionRecord, type MissionState, missionKey, missions } from "../../ledger/missions.ts";
import type { Actor } from "../../supervisors/actor.ts";
import { repeating } from "../periodic.ts";
import { submitted } from "../submit.ts";
import { type ScheduleRecord, schedules } from "./record.ts";
import { GRACE_MS, lastTick, type ScheduleSpec, tickAfter } from "./schedule.ts";

/** A timer counts on while the time of day is set, so the clock is read again at least this often. */
const LONGEST_REST_MS = 30_000;

const UNFINISHED = new Set<MissionState>(["queued", "running", "interrupted", "waiting", "planned", "in-doubt"]);

/** Its input has been checked and made data. */
export type Schedule = ScheduleSpec & { input: DataMap };

export interface TickListener {
  ticked(schedule: string, state: TickState, started: MissionRecord | undefined): void;
  failed(error: unknown): void;
}

/** A tick's time is in its mission's id, so that no two missions can be for one tick. */
const missionFor = (name: string, tick: number): string =>
  `${name}@${new Date(tick).toISOString().replace(".000", "")}`;

/** Starts one schedule's missions. Every worker has one of these, and the store decides whose commit counts. */
export class Ticker {
  private readonly host: Host;
  private readonly name: string;
  private readonly spec: Schedule;
  private readonly listener: TickListener;

  constructor(host: Host, name: string, spec: Schedule, listener: TickListener) {
    this.host = host;
    this.name = name;
    this.spec = spec;
    this.listener = listener;
  }

  /** Makes this worker's cron the schedule's. What was missed under another cron is not made up for. */
  async register(): Promise<void> {
    const { name: id, spec, host } = this;
    const { cron, timezone = "UTC", agent, tenant } = spec;
    await host.database.update(schedules, id, (current) => {
      const stored = current?.value;
      if (stored?.cron === cron && stored.timezone === timezone)
        return stored.agent === agent && stored.tenant === tenant ? undefined : { ...stored, agent, tenant };
      const next = tickAfter(spec, Math.max(host.clock.wall(), stored?.last?.tick ?? 0));
      return { id, order: stored?.order ?? nextOrder(), cron, timezone, agent, tenant, next, last: stored?.last };
    });
  }

  actor(): Actor<never> {
    return repeating(
      `schedule-${this.name}`,
      this.host.clock,
      async (isStopped) => Math.min(await this.catchUp(isStopped), LONGEST_REST_MS),
      (error) => this.listener.failed(error),
    );
  }

  /** Deals with every tick that is due, and gives the time until the next. */
  private async catchUp(isStopped: () => boolean): Promise<number> {
    const { database, clock } = this.host;
    while (!isStopped()) {
      const current = await database.get(schedules, this.name);
      const now = clock.wall();
      if (!current) await this.register();
      else if (current.value.next > now) return current.value.next - now;
      else await this.advance(current, now);
    }
    return 0;
  }

  private async advance(current: Loaded<ScheduleRecord>, now: number): Promise<void> {
    const { host, name } = this;
    const { next: tick, cron, timezone } = current.value;
    // During a deploy, the times are those of the worker that started last.
    const spec = { ...this.spec, cron, timezone };
    const { agent, input, tenant, missed = "latest" } = spec;
    const mission = missionFor(name, tick);
    let state: TickState = "started";
    let next = tickAfter(spec, tick);
    if (now - tick > GRACE_MS && missed !== "all") {
      const overdue = lastTick(spec, tick, now - GRACE_MS - 1);
      const following = tickAfter(spec, overdue);
      const goesOnFrom = missed === "latest" && following > now ? overdue : following;
      if (goesOnFrom > tick) [state, next] = ["missed", goesOnFrom];
    }
    if (state === "started" && spec.overlap === "skip" && (await this.isUnfinished(current.value)))
      state = "overlapped";

    const transaction = announce(new Transaction(), { mission, tenant }, { type: "tick", schedule: name, state });
    let started: MissionRecord | undefined;
    if (state === "started" && !(await host.database.get(missions, missionKey(mission, tenant)))) {
      const job = { agent, args: input };
      const request = { mission, tenant, job, options: {} };
      const vetted = { secrets: host.secrets, fingerprint: fingerprintOf(host, job) };
      started = submitted({ request, queue: { priority: 0 }, ...vetted }, transaction);
      transaction.put(missions, undefined, started);
    }
    const last = state === "started" ? { tick, mission, tenant } : current.value.last;
    if (await host.database.save(schedules, current, { ...current.value, next, last }, transaction))
      this.listener.ticked(name, state, started);
  }

  private async isUnfinished({ last }: ScheduleRecord): Promise<boolean> {
    const before = last && (await this.host.database.get(missions, missionKey(last.mission, last.tenant)));
    return before !== undefined && UNFINISHED.has(before.value.state);
  }
}
