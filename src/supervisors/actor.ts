import nact from "nact";

// All use of nact is in this file. An actor here keeps its own mailbox and is handed its messages in batches, since
// nact delivers one message for each turn of the event loop and has no bound, no monitors and no safe restart.

export type Exit =
  | { kind: "stopped" }
  | { kind: "crashed"; error: unknown }
  /** It ended for an expected reason and wants a fresh start, which is not held against it. */
  | { kind: "recycled" };

export interface Behaviour<Message> {
  /** Never awaits: work that waits is started here and reports back by a message or by `exit`. A throw is a crash. */
  receive(messages: Message[]): void;
  /** Releases what this incarnation holds. Runs once, however it ends. */
  stop?(exit: Exit): void | Promise<void>;
}

export type ActorRef = nact.Ref<unknown>;

export interface Self {
  /** Where its children are to be started. */
  place(): ActorRef;
  exit(exit: Exit): void;
}

export class MailboxFull extends Error {
  override readonly name = "MailboxFull";
}

interface Incarnation<Message> {
  /** Spawned with its first child or waiting message, since nact copies all of a parent's children at each spawn. */
  spawned: ActorRef | undefined;
  place(): ActorRef;
  deliver(): void;
  behaviour: Behaviour<Message> | undefined;
  ending: Promise<void> | undefined;
}

let incarnations = 0;

/** An address. It and its mailbox outlast restarts; each start makes a new incarnation from `begin`. */
export class Actor<Message> {
  readonly name: string;
  private readonly begin: (self: Self) => Behaviour<Message>;
  private readonly capacity: number;
  private monitors: ((exit: Exit) => void)[] = [];
  private mailbox: Message[] = [];
  private current: Incarnation<Message> | undefined;

  constructor(name: string, begin: (self: Self) => Behaviour<Message>, capacity = 1_000_000) {
    this.name = name;
    this.begin = begin;
    this.capacity = capacity;
  }

  get alive(): boolean {
    return this.current !== undefined && this.current.ending === undefined;
  }

  send(message: Message): void {
    if (this.mailbox.length >= this.capacity) {
      throw new MailboxFull(`${this.name} is overloaded: ${this.capacity} messages are already waiting.`);
    }
    if (this.mailbox.push(message) === 1) this.wake();
  }

  /** Delivers the message before it returns, if the actor is running. It is for a message that stops something. */
  signal(message: Message): void {
    this.mailbox.push(message);
    this.current?.deliver();
  }

  /** Takes the messages that no incarnation has been given. */
  drain(): Message[] {
    const messages = this.mailbox;
    this.mailbox = [];
    return messages;
  }

  /** Calls `listener` after each incarnation has ended. Gives a function that stops listening. */
  monitor(listener: (exit: Exit) => void): () => void {
    this.monitors = this.monitors.concat(listener);
    return () => {
      this.monitors = this.monitors.filter((other) => other !== listener);
    };
  }

  start(parent: ActorRef): void {
    const deliver = (): void => {
      if (incarnation.ending || this.mailbox.length === 0) return;
      try {
        incarnation.behaviour?.receive(this.drain());
      } catch (error) {
        exit({ kind: "crashed", error });
      }
    };
    const exit = (how: Exit): void => void this.end(incarnation, how);
    const place = (): ActorRef => {
      incarnation.spawned ??= nact.spawnStateless(parent, deliver, `actor-${incarnations++}`);
      return incarnation.spawned;
    };
    const incarnation: Incarnation<Message> = {
      spawned: undefined,
      place,
      deliver,
      behaviour: undefined,
      ending: undefined,
    };
    this.current = incarnation;
    try {
      incarnation.behaviour = this.begin({ place, exit });
    } catch (error) {
      exit({ kind: "crashed", error });
    }
    if (this.mailbox.length > 0) this.wake();
  }

  async stop(exit: Exit = { kind: "stopped" }): Promise<void> {
    if (this.current) await this.end(this.current, exit);
  }

  private wake(): void {
    if (this.current && !this.current.ending) nact.dispatch(this.current.place(), null);
  }

  private end(incarnation: Incarnation<Message>, how: Exit): Promise<void> {
    incarnation.ending ??= Promise.resolve()
      .then(() => incarnation.behaviour?.stop?.(how))
      .then(
        () => how,
        (error): Exit => (how.kind === "stopped" ? { kind: "crashed", error } : how),
      )
      .then((exit) => {
        if (incarnation.spawned) nact.stop(incarnation.spawned);
        if (this.current === incarnation) this.current = undefined;
        for (const listener of this.monitors) listener(exit);
      });
    return incarnation.ending;
  }
}

/** Starts an actor at the top of a new system, which ends when the actor does. */
export function startRoot<Message>(root: Actor<Message>): void {
  const system = nact.start() as ActorRef;
  const forget = root.monitor(() => {
    forget();
    nact.stop(system);
  });
  root.start(system);
}
