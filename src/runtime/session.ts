import { randomUUID } from "node:crypto";
import type { RemoteScope } from "../actors/remote-scope.ts";
import { refuseUnknownOptions } from "../callables/descriptor.ts";
import { Packed } from "../data/pack.ts";
import { HistoryWriter } from "../ledger/histories.ts";
import { Journal } from "../ledger/journal.ts";
import { missionKey, missions, readJournal } from "../ledger/missions.ts";
import type { Outcome } from "../ledger/outcome.ts";
import { type Attendance, Mission } from "../lifecycle/mission.ts";
import type { Order } from "../missions/admission.ts";
import { endingOf } from "../missions/ending.ts";
import type { Host } from "../missions/frame.ts";
import { Gate } from "../missions/gate.ts";
import { runPass } from "../missions/pass.ts";
import { services } from "../missions/services.ts";
import {
  type EvalOptions,
  orderFor,
  overriding,
  RUN_OPTIONS,
  type RunOptions,
  runOptionsBut,
  stated,
} from "./options.ts";

export type SessionOptions = Omit<EvalOptions, "mission" | "signal">;

/** The pool holds on to a scope, and the sandbox to its definitions, even when a session is dropped without `close`. */
const dropped = new FinalizationRegistry<RemoteScope>((scope) => scope.abandon());

/**
 * Programs that share their definitions and `*1 *2 *3`. Each is a mission of its own, but the ledger treats their
 * writes as one mission's, so a program that is sent again after a failure repeats none of them.
 */
export class Session {
  private readonly id: string;
  private readonly host: Host;
  private readonly scope: RemoteScope;
  private readonly history = new HistoryWriter();
  private readonly options: RunOptions;
  private readonly onEntry: Attendance["onEntry"];
  /** The programs that have ended as plans since the last one that was kept, by mission. */
  private readonly planned = new Map<string, Order>();
  private latest: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  /** Sessions that are given one `id` share their writes, though not their definitions. */
  constructor(
    host: Host,
    options: SessionOptions,
    { id, onEntry }: { id?: string } & Pick<Attendance, "onEntry"> = {},
  ) {
    refuseUnknownOptions("A session", stated(options), [...runOptionsBut("mission", "signal"), "data"]);
    const { data = {}, ...rest } = options;
    this.id = id ?? `session-${randomUUID()}`;
    this.host = host;
    this.options = rest;
    this.onEntry = onEntry;
    this.scope = host.sandboxes.open(new Packed(data, options.limits?.valueBytes ?? host.limits.valueBytes));
    dropped.register(this, this.scope);
  }

  /** Programs run one after another. One that does not return leaves no definitions behind. */
  eval(program: string, options: Omit<RunOptions, "mission" | "tenant"> = {}): Promise<Outcome> {
    return this.inOrder(async () => {
      if (typeof program !== "string") throw new TypeError("A program is a string of PTC-Lisp.");
      const { scope, onEntry } = this;
      const merged = overriding(this.options, options);
      const history = [...scope.log];
      const order = orderFor({ program, args: scope.inputs, history }, merged, RUN_OPTIONS);
      const attendance = { scope, signal: merged.signal, onProgress: merged.onProgress, onEntry, lazy: true };
      const outcome = await new Mission(
        this.host,
        { ...order, session: this.id, history: this.history },
        attendance,
      ).run();
      this.keepIf(outcome.status === "returned", history.length);
      if (outcome.status === "planned") this.planned.set(order.mission, order);
      return outcome;
    });
  }

  /**
   * Takes on the definitions of a program that ended as a plan and has since returned, wherever it was applied, by
   * replaying its journal. False if another program has been kept meanwhile: it may have changed what this one used.
   */
  adopt(mission: string): Promise<boolean> {
    return this.inOrder(async () => {
      const { host, scope } = this;
      const order = this.planned.get(mission);
      if (!order || this.isClosed) return false;
      const id = missionKey(mission, order.tenant);
      const record = (await host.database.get(missions, id))?.value;
      if (record?.state !== "returned" || record.prunedAt) return false;
      const journal = new Journal(await readJournal(host.database, id));
      const run = new Mission(host, order);
      const steps = scope.log.length;
      const ending = await runPass(new Gate(run, journal, { rehearsal: true }, services), { scope }).catch(endingOf);
      run.cancellation.detach();
      return this.keepIf(ending.status === "returned", steps);
    });
  }

  /** Frees its memory in the sandbox. */
  async close(): Promise<void> {
    this.isClosed = true;
    await this.latest;
    this.scope.abandon();
  }

  private inOrder<T>(work: () => Promise<T>): Promise<T> {
    const result = this.latest.then(work);
    this.latest = result.catch(() => {});
    return result;
  }

  private keepIf(hasReturned: boolean, stepsBefore: number): boolean {
    const { scope } = this;
    if (hasReturned) this.planned.clear();
    else if (scope.log.length > stepsBefore || scope.awaiting) scope.undo();
    return hasReturned;
  }
}
