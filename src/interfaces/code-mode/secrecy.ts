import type { Data } from "../../data/data.ts";
import { Redactor } from "../../data/redactor.ts";
import type { Database } from "../../ledger/database.ts";
import type { Entry } from "../../ledger/entries.ts";
import { readJournal } from "../../ledger/missions.ts";
import { payloadsOf } from "../../ledger/secrets.ts";
import { calls } from "./calls.ts";

const MOST_RECALLED = 500;

/** Keeps from a calling model the secrets of all its missions, since one may be carried into the next. */
export class Secrecy {
  private readonly host: { secrets: string[] };
  private readonly known = new Redactor([]);
  private readonly observed = new Set<string>();
  /** The order of the latest call that it has caught up with. */
  private newest = "";

  constructor(host: { secrets: string[] }) {
    this.host = host;
  }

  /** An upstream may offer new tools, and so name new secrets, at any time. */
  get redactor(): Redactor {
    return this.known.name(this.host.secrets);
  }

  get isNeeded(): boolean {
    return this.host.secrets.length > 0;
  }

  readonly observe = (entry: Entry): void => {
    // A session's job holds all of its earlier calls again.
    if (this.isNeeded && !(entry.type === "job" && "program" in entry.job)) this.redactor.learn(payloadsOf(entry));
  };

  /** For a mission that another process ran. */
  readonly recall = (journal: readonly Entry[]): void => {
    if (this.isNeeded) this.redactor.learn(journal.map(payloadsOf));
  };

  /** Learns what other processes have met. The latest mission of a session carries the secrets of those before it. */
  async catchUp(database: Database, conversation: string): Promise<void> {
    if (!this.isNeeded) return;
    const sessions = new Set<string>();
    const seen = this.newest;
    let newest = seen;
    for await (const { value: call } of database.scan(calls, `all/${conversation}`, { newestFirst: true, limit: 1 })) {
      if (call.order <= seen || sessions.size === MOST_RECALLED) break;
      if (newest === seen) newest = call.order;
      const session = call.session?.key ?? call.id;
      if (!sessions.has(session) && !this.observed.delete(call.id)) this.recall(await readJournal(database, call.id));
      sessions.add(session);
    }
    this.newest = newest;
  }

  /** For a mission that is run here, whose entries it is shown as they come. */
  observes(id: string): void {
    if (this.isNeeded) this.observed.add(id);
    if (this.observed.size > MOST_RECALLED) this.observed.delete(this.observed.values().next().value as string);
  }

  hide<Shown extends Data>(value: Shown): Shown {
    return this.redactor.data(value);
  }
}
