import { MissionActor } from "../actors/mission.ts";
import type { Outcome } from "../ledger/outcome.ts";
import { Cancellation } from "../supervisors/cancellation.ts";
import { Executor, type ExecutorOptions, type MissionTarget } from "./executor.ts";
import type { Host } from "./host.ts";
import { withLimits } from "./limits.ts";
import { hasExpired } from "./plans/expiry.ts";
import { review } from "./plans/policies.ts";
import { endMission } from "./telemetry/conventions.ts";

export interface MissionOptions extends ExecutorOptions {
  /** The caller's own, which cancels the mission. */
  signal?: AbortSignal | undefined;
  /** Interrupts the mission, so that it can be resumed. By default that happens when the runtime closes. */
  shutdown?: Cancellation | undefined;
}

/** Runs a mission to its outcome, which is how whatever goes wrong is told. */
export async function runMission(host: Host, target: MissionTarget, given: MissionOptions = {}): Promise<Outcome> {
  // Limits that are not valid are the caller's mistake, and must be thrown before there is an actor to crash.
  if ("job" in target) withLimits(host.limits, target.options.limits);
  let options = "job" in target ? { compare: target.compare, ...given } : given;
  // A plan that a policy decides is carried out at once. No policy is asked in a dry run, which must send nothing.
  for (let stalePlans = 0; ; ) {
    const { outcome, executor } = await supervised(host, target, options);
    const plan = executor.planState.next;
    const isOverdue = !plan && outcome.status === "planned" && (await hasExpired(host.database, outcome.plan));
    if (isOverdue) return (await supervised(host, executor.caller, { ...options, taken: undefined })).outcome;
    if (!plan || outcome.status !== "planned" || executor.settings.dryRun) return outcome;
    stalePlans = plan.changes ? stalePlans + 1 : 0;
    if (!(await review(executor, plan, stalePlans, options.shutdown ?? host.cancellation))) return outcome;
    options.scope?.undo();
    target = executor.caller;
    options = { ...options, lazy: false, taken: undefined };
  }
}

/** Gives the mission an actor, and turns its caller's signal and its host's shutdown into messages. */
async function supervised(
  host: Host,
  target: MissionTarget,
  options: MissionOptions,
): Promise<{ outcome: Outcome; executor: Executor }> {
  const { signal, scope, shutdown = host.cancellation } = options;
  const steps = scope?.log.length ?? 0;
  let executor!: Executor;
  const actor = new MissionActor(target.mission, host.clock, (context) => {
    if (executor) scope?.undoSince(steps);
    executor = new Executor(host, target, options, context, executor);
    return executor;
  });
  const cancel = (): void => actor.signal({ type: "cancel" });
  const closing = new Cancellation(shutdown, (reason) => actor.signal({ type: "shutdown", reason }));
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  try {
    const outcome = await actor.run(host.missions);
    if (executor.span) endMission(executor.span, outcome);
    return { outcome, executor };
  } finally {
    signal?.removeEventListener("abort", cancel);
    closing.detach();
  }
}
