import { Actor, type Behaviour, type Exit, type Self } from "./actor.ts";

export interface Supervision {
  /** More crashes than this within the period, and the supervisor itself crashes. */
  intensity: { restarts: number; withinMs: number };
  /** The wait before a restart doubles with each recent crash. */
  backoff: { firstMs: number; mostMs: number };
  /** Children with no order among them are stopped all at once. */
  unordered?: boolean;
}

/** Restarted always, or only after a crash. */
export type Restart = "permanent" | "transient";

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

/** Restarts a child that ends, and that child alone. */
export class Supervisor extends Actor<Down> {
  private readonly supervision: Supervision;
  private readonly children = new Set<Child>();
  private self: Self | undefined;
  private crashes: number[] = [];
  /** Restarts happen one after another. */
  private restarting: Promise<void> = Promise.resolve();
  private interruptBackoff: (() => void) | undefined;

  constructor(name: string, supervision: Supervision, children: [Supervised, Restart][] = []) {
    super(name, (self) => this.behaviour(self));
    this.supervision = supervision;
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
      if (child.restart === "transient" && exit.kind === "stopped") this.children.delete(child);
      else this.send({ child, exit });
    });
    child.actor.start((this.self as Self).place());
  }

  /** The last started is the first stopped. */
  private async stopChildren(children: Child[]): Promise<void> {
    for (const child of children) child.forget?.();
    if (this.supervision.unordered) await Promise.all(children.map(({ actor }) => actor.stop()));
    else for (const { actor } of children.toReversed()) await actor.stop();
  }

  /** Gives how long to wait before restarting, or throws when there have been too many crashes. */
  private countCrash(child: Child, error: unknown): number {
    const { intensity, backoff } = this.supervision;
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
    if (!this.alive) return;
    const delay = exit.kind === "crashed" ? this.countCrash(child, exit.error) : 0;
    if (delay > 0) {
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, delay);
        this.interruptBackoff = () => resolve(clearTimeout(timer));
      });
    }
    if (!this.alive) return;
    child.restarts++;
    this.startChild(child);
  }
}
