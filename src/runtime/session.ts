import { randomUUID } from "node:crypto";
import type { RemoteScope } from "../actors/remote-scope.ts";
import { refuseUnknownOptions } from "../callables/descriptor.ts";
import { Packed } from "../data/pack.ts";
import type { Outcome } from "../ledger/outcome.ts";
import type { Host } from "../missions/frame.ts";
import { Mission } from "../missions/mission.ts";
import { EVAL_OPTIONS, type EvalOptions, orderFor, RUN_OPTIONS, type RunOptions } from "./options.ts";

export type SessionOptions = Omit<EvalOptions, "mission" | "signal">;

/**
 * Programs that share their definitions and `*1 *2 *3`. Each is a mission of its own, but the ledger treats their
 * writes as one mission's, so a program that is sent again after a failure repeats none of them.
 */
export class Session {
  private readonly id = `session-${randomUUID()}`;
  private readonly host: Host;
  private readonly scope: RemoteScope;
  private readonly options: RunOptions;
  private latest: Promise<unknown> = Promise.resolve();

  constructor(host: Host, options: SessionOptions) {
    refuseUnknownOptions("A session", options, EVAL_OPTIONS);
    const { data = {}, ...rest } = options;
    this.host = host;
    this.options = rest;
    this.scope = host.sandboxes.open(new Packed(data, options.limits?.valueBytes ?? host.limits.valueBytes));
  }

  /** Programs run one after another. One that does not return leaves no definitions behind. */
  eval(program: string, options: Omit<RunOptions, "mission" | "tenant"> = {}): Promise<Outcome> {
    const outcome = this.latest.then(async () => {
      const { scope } = this;
      const history = [...scope.log];
      const order = orderFor({ program, args: scope.inputs, history }, { ...this.options, ...options }, RUN_OPTIONS);
      const result = await new Mission(
        this.host,
        { ...order, session: this.id },
        { scope, signal: options.signal, onProgress: options.onProgress ?? this.options.onProgress, lazy: true },
      ).run();
      if (result.status !== "returned" && (scope.log.length > history.length || scope.awaiting)) scope.undo();
      return result;
    });
    this.latest = outcome.catch(() => {});
    return outcome;
  }

  /** Frees its memory in the sandbox. */
  async close(): Promise<void> {
    await this.latest;
    this.scope.abandon();
  }
}
