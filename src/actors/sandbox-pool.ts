import type { Packed } from "../data/pack.ts";
import { runtimeFailure, Stop } from "../ledger/outcome.ts";
import type { ProgramError, Turn } from "../lisp/protocol.ts";
import { cpuLimitError } from "../sandbox/cpu.ts";
import { LEAST_HEAP_MB } from "../sandbox/launch.ts";
import type { Command, Report } from "../sandbox/messages.ts";
import { type Supervision, Supervisor } from "../supervisors/supervisor.ts";
import { type Lane, type Placement, RemoteScope, type Role } from "./remote-scope.ts";
import { type Death, SandboxActor } from "./sandbox.ts";

const SUPERVISION: Supervision = {
  intensity: { restarts: 5, withinMs: 5000 },
  backoff: { firstMs: 10, mostMs: 500 },
  unordered: true,
};

/** A sandbox that has answered nothing for this long is worth another beside it. */
const BACKLOG_MS = 30;
/** Rebuilding a scope with a longer history would cost more than waiting for its sandbox. */
const MOVABLE_STEPS = 200;

/**
 * A container with less memory than a program may use kills one sandbox after another, too slowly for the supervisor to
 * give up. A step is run alone after the first number of kills, and given up after the second.
 */
const KILLS = { suspect: 2, most: 4 };

const killedTooOften = (): Stop =>
  new Stop(
    runtimeFailure(
      "sandbox-killed",
      `${KILLS.most} sandboxes in a row were killed from outside while running this program. If the system ran out of memory, give it more or lower memoryMb.`,
    ),
  );

/** The residents that wait for a step, longest first. */
const queueOf = ({ residents }: Lane): RemoteScope[] =>
  [...residents.values()].filter(({ queuedAs }) => queuedAs > 0).sort((a, b) => a.queuedAs - b.queuedAs);

/** Places scopes in sandboxes, which it starts as they are needed, and moves them when one dies or is hogged. */
export class SandboxPool implements Placement {
  readonly supervisor = new Supervisor("sandboxes", SUPERVISION);
  private lanes: Lane[] = [];
  private readonly suspects = new Set<RemoteScope>();
  /** Scopes with a step to take while the supervisor is down. */
  private readonly stranded = new Set<RemoteScope>();
  private wireIds = 0;
  private steps = 0;
  private readonly size: number;
  private readonly heapMb: number;

  constructor(size: number, memoryMb: number) {
    this.size = size;
    this.heapMb = Math.max(LEAST_HEAP_MB, memoryMb * 4);
    this.supervisor.monitor((exit) => {
      const reason = exit.kind === "crashed" ? exit.error : new Error("The runtime was closed.");
      const placed = this.lanes.flatMap(({ residents }) => [...residents.values()]);
      this.lanes = [];
      for (const scope of [...this.stranded, ...this.suspects, ...placed]) scope.abandon(reason);
    });
  }

  /** The ids of the sandbox processes. */
  get pids(): number[] {
    return this.lanes.flatMap(({ actor }) => actor.pid ?? []);
  }

  /** The live heap of all the sandboxes. Each collects its garbage first, so this is for diagnosis, not for polling. */
  async heapBytes(): Promise<number> {
    const measure = (lane: Lane): Promise<number> =>
      new Promise((resolve) => {
        lane.measured = resolve;
        lane.actor.keepAlive(true);
        lane.actor.send({ scope: 0, measure: true });
      });
    const sizes = await Promise.all(this.lanes.map(measure));
    for (const lane of this.lanes) lane.actor.keepAlive(lane.awaited > 0);
    return sizes.reduce((total, size) => total + size, 0);
  }

  open(inputs: Packed): RemoteScope {
    return new RemoteScope(inputs, this);
  }

  /** Starts the first sandbox ahead of its first program. */
  warm(): void {
    if (this.lanes.length === 0 && this.supervisor.alive) this.addLane("regular");
  }

  dispatch(scope: RemoteScope): void {
    if (scope.home?.hog && this.isMovable(scope)) this.leave(scope);
    const home = scope.home;
    if (home) this.send(home, scope, [{ scope: scope.wireId, ...scope.awaiting?.instruction }]);
    else if (this.supervisor.alive) this.move(scope, this.choose(scope));
    else this.strand(scope);
  }

  undo(scope: RemoteScope): void {
    scope.home?.actor.send({ scope: scope.wireId, undo: true });
  }

  evacuate(scope: RemoteScope): void {
    const lane = scope.home;
    this.stranded.delete(scope);
    this.leave(scope);
    if (lane?.hog === scope) lane.actor.interrupt(scope.wireId);
    if (this.suspects.delete(scope)) this.trySuspect();
  }

  /** If the supervisor is giving up, its monitor fails the scope. If it is only starting again, this retries. */
  private strand(scope: RemoteScope): void {
    this.stranded.add(scope);
    setTimeout(() => this.stranded.delete(scope) && this.dispatch(scope), 100);
  }

  private isMovable(scope: RemoteScope): boolean {
    return !scope.heavy && scope.log.length <= MOVABLE_STEPS && !this.suspects.has(scope);
  }

  private addLane(role: Role): Lane {
    const actor = new SandboxActor(
      `${role}-sandbox-${this.lanes.length + 1}`,
      { heapMb: this.heapMb, express: role === "express" },
      {
        reported: (reports) => this.reported(lane, reports),
        busy: (wireId) => this.hogged(lane, wireId),
        died: (death) => this.died(lane, death),
      },
    );
    const lane: Lane = { role, actor, residents: new Map(), awaited: 0, movedAt: 0, hog: undefined };
    this.lanes.push(lane);
    this.supervisor.add(actor, "permanent");
    return lane;
  }

  private laneFor(role: Role): Lane {
    return this.lanes.find((lane) => lane.role === role) ?? this.addLane(role);
  }

  private choose(scope?: RemoteScope): Lane {
    let best: Lane | undefined;
    let regulars = 0;
    const load = (lane: Lane): number => lane.awaited + (lane.hog ? 2e9 : 0) + (lane.actor.ready ? 0 : 1e9);
    for (const lane of this.lanes) {
      if (lane.role !== "regular") continue;
      regulars++;
      if (!best || load(lane) < load(best)) best = lane;
    }
    if (!best) return this.addLane("regular");
    if (best.hog) {
      if (regulars < this.size) return this.addLane("regular");
      return scope?.heavy ? best : this.laneFor("express");
    }
    const isBehind = best.actor.ready && best.awaited > 0 && performance.now() - best.movedAt > BACKLOG_MS;
    if (isBehind && regulars < this.size) this.addLane("regular");
    return best;
  }

  private move(scope: RemoteScope, lane: Lane): void {
    this.wireIds = (this.wireIds % 2 ** 30) + 1;
    const wireId = this.wireIds;
    const isNew = scope.wireId === 0;
    scope.wireId = wireId;
    scope.home = lane;
    lane.residents.set(wireId, scope);
    const commands: Command[] = scope.log.map((instruction) => ({ scope: wireId, ...instruction, replayed: true }));
    // V8 is slow to add keys to an object that was made by spreading.
    commands.push(
      Object.assign(isNew ? { scope: wireId } : { scope: wireId, moved: true as const }, scope.awaiting?.instruction),
    );
    commands[0].inputs = scope.inputs;
    const library = scope.setting?.library;
    if (scope.setting) commands[0].setting = { ...scope.setting, library: library?.id };
    if (library && !lane.libraries?.has(library.id)) {
      lane.libraries = (lane.libraries ?? new Set<string>()).add(library.id);
      commands[0].library = { id: library.id, sources: library.sources };
    }
    this.send(lane, scope, commands);
  }

  private send(lane: Lane, scope: RemoteScope, commands: Command[]): void {
    for (const command of commands) lane.actor.send(command);
    if (scope.queuedAs > 0) return;
    scope.queuedAs = ++this.steps;
    if (++lane.awaited > 1) return;
    lane.movedAt = performance.now();
    lane.actor.keepAlive(true);
  }

  private stopAwaiting(lane: Lane, scope: RemoteScope): void {
    if (scope.queuedAs === 0) return;
    scope.queuedAs = 0;
    if (--lane.awaited === 0) lane.actor.keepAlive(false);
  }

  /** `gone` says that the sandbox has dropped the scope already. */
  private leave(scope: RemoteScope, gone = false): void {
    const lane = scope.home;
    if (!lane) return;
    scope.home = undefined;
    lane.residents.delete(scope.wireId);
    this.stopAwaiting(lane, scope);
    if (!gone) lane.actor.send({ scope: scope.wireId, close: true });
  }

  private reported(lane: Lane, reports: Report[]): void {
    lane.movedAt = performance.now();
    lane.hog = undefined;
    for (const report of reports) {
      const scope = lane.residents.get(report.scope);
      if ("heapBytes" in report) lane.measured?.(report.heapBytes);
      else if (!scope) continue;
      else if ("broken" in report) scope.abandon(new Error(report.broken));
      else if ("evicted" in report) this.requeue(scope);
      else {
        this.stopAwaiting(lane, scope);
        if (report.step.verdict && scope.turn?.last) this.leave(scope, true);
        if (lane.role === "quarantine") this.evacuate(scope);
        scope.settle(report.step);
      }
    }
  }

  private requeue(scope: RemoteScope): void {
    scope.heavy = true;
    this.leave(scope, true);
    this.dispatch(scope);
  }

  private hogged(lane: Lane, wireId: number): void {
    const hog = lane.residents.get(wireId);
    // The alert travels apart from the reports, so it can arrive after the step has ended.
    if (!hog) lane.actor.interrupt(wireId);
    if (lane.role !== "regular" || !hog?.awaiting || !this.supervisor.alive) return;
    lane.hog = hog;
    hog.heavy = true;
    // Choosing starts a spare if none is free, so that the next small program does not wait for a cold one.
    this.choose();
    // With a queue behind the hog, the spare may soon be hogged too.
    if (lane.awaited > this.size) this.laneFor("express");
    // The newest go first: those that have waited longest are the likeliest to be runaways too.
    for (const scope of queueOf(lane).reverse()) if (this.isMovable(scope)) this.dispatch(scope);
  }

  private trySuspect(): void {
    const [next] = this.suspects;
    if (next && !next.home && this.supervisor.alive) this.move(next, this.laneFor("quarantine"));
  }

  private died(lane: Lane, death: Death): void {
    const { hog, role } = lane;
    const awaited = queueOf(lane);
    const overran = death.cause === "overrun" ? lane.residents.get(death.scope) : undefined;
    lane.hog = undefined;
    lane.libraries = undefined;
    lane.measured?.(0);
    for (const scope of [...lane.residents.values()]) this.leave(scope, true);
    for (const scope of awaited) {
      const { limits } = scope.turn as Turn;
      const mayBeCause = (hog ?? scope) === scope;
      if (death.cause === "killed" && mayBeCause) scope.kills++;
      if (scope === overran && role === "express") this.requeue(scope);
      else if (scope === overran) this.blame(scope, cpuLimitError(limits));
      else if (death.cause === "memory" && role === "quarantine") {
        this.blame(scope, {
          reason: "memory-limit",
          message: `The program needs more than its memoryMb limit of ${limits.memoryMb} MB.`,
        });
      } else if (scope.kills >= KILLS.most) scope.abandon(killedTooOften());
      else if ((death.cause === "memory" && mayBeCause) || scope.kills >= KILLS.suspect) this.suspects.add(scope);
      else if (role !== "quarantine") this.dispatch(scope);
    }
    this.trySuspect();
  }

  private blame(scope: RemoteScope, error: ProgramError): void {
    this.suspects.delete(scope);
    scope.settle({ verdict: { kind: "error", error } });
  }
}
