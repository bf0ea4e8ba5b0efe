import { Actor, type Behaviour, type Exit, type Self } from "./actor.ts";

export interface Policy {
  /** Who restarts with a failed child: nobody, all its siblings, or those started after it. */
  strategy: "one-for-one" | "one-for-all" | "rest-for-one";
  /** More crashes than this within the period, and the supervisor itself crashes. */
  intensity: { restarts: number; withinMs: number };
  /** The wait before a restart doubles with each recent crash. */
  backoff: { firstMs: number; mostMs: number };
  /** Children with no order among them are stopped all at once. */
  unordered?: boolean;
}

/** Restarted always, only after a crash, or never. */
export type Restart = "permanent" | "transient" | "temporary";

type Supervised = Pick<Actor<never>, "name" | "alive" | "start" | "stop" | "monitor">;

interface Child {
  actor: Supervised;
  restart: Restart;
  restarts: number;
  /** Added while running, and so forgotten when the supervisor ends. */
  dynamic: boolean;
  forget?: (() => void) | undefined;
}

export interface TreeNode {
  name: string;
  alive: boolean;
  restarts: number;
  children: TreeNode[];
}

export class Escalation extends Error {
  override readonly name = "Escalation";
}

type Down = { child: Child; exit: Exit };

export class Supervisor extends Actor<Down> {
  private readonly policy: Policy;
  private readonly children = new Set<Child>();
  private self: Self | undefined;
  private crashes: number[] = [];
  /** Restarts happen one after another. */
  private restarting: Promise<void> = Promise.resolve();
  private interruptBackoff: (() => void) | undefined;

  constructor(name: string, policy: Policy, children: [Supervised, Restart][] = []) {
    super(name, (self) => this.behaviour(self));
    this.policy = policy;
    for (const [actor, restart] of children) this.children.add({ actor, restart, restarts: 0, dynamic: false });
  }

  add(actor: Supervised, restart: Restart): void {
    if (!this.alive) throw new Error(`${this.name} is not running.`);
    const child = { actor, restart, restarts: 0, dynamic: true };
    this.children.add(child);
    this.startChild(child);
  }

  get tree(): TreeNode[] {
    return [...this.children].map(({ actor, restarts }) => ({
      name: actor.name,
      alive: actor.alive,
      restarts,
      children: actor instanceof Supervisor ? actor.tree : [],
    }));
  }

  private behaviour(self: Self): Behaviour<Down> {
    this.self = self;
    this.crashes = [];
    this.drain();
    for (const child of this.children) this.startChild(child);
    return {
      receive: (downs) => {
        for (const down of downs) {
          this.restarting = this.restarting
            .then(() => this.recover(down))
            .catch((error) => self.exit({ kind: "crashed", error }));
        }
      },
      stop: async () => {
        this.interruptBackoff?.();
        await this.restarting;
        await this.stopChildren([...this.children]);
        for (const child of this.children) if (child.dynamic) this.children.delete(child);
      },
    };
  }

  private startChild(child: Child): void {
    child.forget = child.actor.monitor((exit) => {
      child.forget?.();
      const isOver = child.restart === "temporary" || (child.restart === "transient" && exit.kind === "stopped");
      if (isOver) this.children.delete(child);
      else this.send({ child, exit });
    });
    child.actor.start((this.self as Self).place());
  }

  /** The last started is the first stopped. */
  private async stopChildren(children: Child[]): Promise<void> {
    for (const child of children) child.forget?.();
    if (this.policy.unordered) await Promise.all(children.map(({ actor }) => actor.stop()));
    else for (const { actor } of children.toReversed()) await actor.stop();
  }

  /** Gives how long to wait before restarting, or throws when there have been too many crashes. */
  private countCrash(child: Child, error: unknown): number {
    const { intensity, backoff } = this.policy;
    const now = performance.now();
    this.crashes = [...this.crashes.filter((at) => now - at < intensity.withinMs), now];
    if (this.crashes.length > intensity.restarts) {
      const last = error instanceof Error ? error.message : String(error);
      const count = `${this.crashes.length} crashes within ${intensity.withinMs / 1000} s`;
      throw new Escalation(`${this.name} gave up after ${count}. The last was ${child.actor.name}: ${last}`, {
        cause: error,
      });
    }
    return Math.min(backoff.mostMs, backoff.firstMs * 2 ** (this.crashes.length - 1));
  }

  private async recover({ child, exit }: Down): Promise<void> {
    // A sibling's recovery may have restarted it already.
    if (!this.alive || child.actor.alive || !this.children.has(child)) return;
    const delay = exit.kind === "crashed" ? this.countCrash(child, exit.error) : 0;
    const all = [...this.children];
    const affected = { "one-for-one": [child], "one-for-all": all, "rest-for-one": all.slice(all.indexOf(child)) };
    const group = affected[this.policy.strategy];
    await this.stopChildren(group);
    if (delay > 0 && this.alive) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, delay);
        this.interruptBackoff = () => resolve(clearTimeout(timer));
      });
    }
    for (const member of group) {
      if (member.restart === "temporary") this.children.delete(member);
      else if (this.alive) {
        member.restarts++;
        this.startChild(member);
      }
    }
  }
}
