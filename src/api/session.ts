import { randomUUID } from "node:crypto";
import type { RemoteScope } from "../actors/remote-scope.ts";
import { Packed } from "../data/pack.ts";
import type { MissionRequest } from "../engine/admission.ts";
import { endingOf } from "../engine/ending.ts";
import type { ExecutorOptions } from "../engine/executor.ts";
import type { Run } from "../engine/frame.ts";
import { Gate } from "../engine/gate/gate.ts";
import type { Host } from "../engine/host.ts";
import { type Limits, withLimits } from "../engine/limits.ts";
import { services } from "../engine/loop/services.ts";
import { runPass } from "../engine/pass.ts";
import { runMission } from "../engine/run-mission.ts";
import { CarriedSecrets } from "../engine/secrets.ts";
import { HistoryWriter } from "../ledger/histories.ts";
import { Journal } from "../ledger/journal.ts";
import { missionKey, missions, readJournal } from "../ledger/missions.ts";
import type { Outcome } from "../ledger/outcome.ts";
import { refuseUnknownOptions } from "../tools/descriptor.ts";
import type { Caller } from "../tools/tool.ts";
import {
  type EvalOptions,
  overriding,
  RUN_OPTIONS,
  type RunOptions,
  requestFor,
  runOptionsBut,
  stated,
} from "./options.ts";

export type SessionOptions = Omit<EvalOptions, "mission" | "signal">;

/** The pool holds on to a scope, and the sandbox to its definitions, even when a session is dropped without `close`. */
const dropped = new FinalizationRegistry<RemoteScope>((scope) => scope.abandon());

/** For the replay of a journal that has every answer, and so reaches no ledger. */
function unstoredRun(host: Host, caller: Caller, limits: Partial<Limits> | undefined): Run {
  const { cancellation, clock } = host;
  const ledger = (): Promise<never> => Promise.reject(new Error("The replay asked for a write that is not recorded."));
  const limited = withLimits(host.limits, limits);
  return {
    host,
    caller,
    limits: limited,
    cancellation,
    clock,
    writeScope: "",
    writes: undefined,
    known: undefined,
    missionKey: "",
    ledger,
  };
}

/**
 * Programs that share their definitions and `*1 *2 *3`. Each is a mission of its own, but the ledger treats their
 * writes as one mission's, so a program that is sent again after a failure repeats none of them.
 */
export class Session {
  private readonly id: string;
  private readonly host: Host;
  private readonly scope: RemoteScope;
  private readonly history = new HistoryWriter();
  private readonly secrets: CarriedSecrets;
  private readonly options: RunOptions;
  private readonly onEntry: ExecutorOptions["onEntry"];
  /** The programs that have ended as plans since the last one that was kept, by mission. */
  private readonly planned = new Map<string, MissionRequest>();
  private latest: Promise<unknown> = Promise.resolve();
  private isClosed = false;

  /** Sessions that are given one `id` share their writes, though not their definitions. */
  constructor(
    host: Host,
    options: SessionOptions,
    { id, onEntry }: { id?: string } & Pick<ExecutorOptions, "onEntry"> = {},
  ) {
    refuseUnknownOptions("A session", stated(options), [...runOptionsBut("mission", "signal"), "data"]);
    const { data = {}, ...rest } = options;
    this.id = id ?? `session-${randomUUID()}`;
    this.host = host;
    this.options = rest;
    this.secrets = new CarriedSecrets(host);
    this.onEntry = (entry) => {
      this.secrets.observe(entry);
      onEntry?.(entry);
    };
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
      const request = requestFor(this.secrets.into({ program, args: scope.inputs, history }), merged, RUN_OPTIONS);
      const executing = { scope, signal: merged.signal, onProgress: merged.onProgress, onEntry, lazy: true };
      const outcome = await runMission(this.host, { ...request, session: this.id, history: this.history }, executing);
      this.keepIf(outcome.status === "returned", history.length);
      if (outcome.status === "planned") this.planned.set(request.mission, request);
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
      const request = this.planned.get(mission);
      if (!request || this.isClosed) return false;
      const id = missionKey(mission, request.tenant);
      const record = (await host.database.get(missions, id))?.value;
      if (record?.state !== "returned" || record.prunedAt) return false;
      const journal = new Journal(await readJournal(host.database, id));
      for (const entry of journal.entries) this.secrets.observe(entry);
      const { tenant, context, options } = request;
      const run = unstoredRun(host, { mission, tenant, context }, options.limits);
      const steps = scope.log.length;
      const ending = await runPass(new Gate(run, journal, { rehearsal: true }, services), { scope }).catch(endingOf);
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
    if (hasReturned) this.planned.clear();
    else this.scope.undoSince(stepsBefore);
    return hasReturned;
  }
}
