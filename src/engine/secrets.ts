import { canonical } from "../data/canonical.ts";
import type { Data, DataMap } from "../data/data.ts";
import { Redactor } from "../data/redactor.ts";
import type { Entry, RequestBody } from "../ledger/entries.ts";
import type { Journal } from "../ledger/journal.ts";
import { payloadsOf } from "../ledger/secrets.ts";
import type { LoopEnding, Run } from "./frame.ts";
import type { Host } from "./host.ts";

const NOTHING_SECRET = new Redactor([]);

interface Learnt {
  redactor: Redactor;
  hostNames: readonly string[];
}

/** How far each journal has been read, so that a long mission reads each entry once. */
const readings = new WeakMap<Journal, Learnt & { read: number }>();

/** The jobs whose secrets are already known, so that a long chat does not read its history for each message. */
const learntJobs = new WeakMap<RequestBody, Learnt>();

/**
 * The secrets that the missions of one chat or session have met. A turn that fails leaves no steps in their history,
 * but it may have copied a secret into a write, which later missions are shown.
 */
export class CarriedSecrets {
  private readonly host: Host;
  private readonly known: Redactor;
  private readonly seen = new Set<string>();
  private readonly fields: DataMap[] = [];
  private hostNames: readonly string[] | undefined;

  /** `more` names the secret fields of an agent that the host may not know. */
  constructor(host: Host, more: readonly string[] = []) {
    this.host = host;
    this.known = new Redactor(more);
  }

  get redactor(): Redactor {
    return this.known.name(this.host.secrets);
  }

  readonly observe = (entry: Entry): void => {
    if (entry.type !== "job") this.learn(payloadsOf(entry));
  };

  learn(source: Data): void {
    for (const field of this.redactor.fieldsIn(source)) {
      const text = canonical(field);
      if (this.seen.has(text)) continue;
      this.seen.add(text);
      this.fields.push(field);
      this.known.learn(field);
    }
  }

  /** The job with the secrets met before it, for whoever resumes it or shows it. */
  into(bare: RequestBody): RequestBody {
    const job = this.fields.length > 0 ? { ...bare, secrets: [...this.fields] } : bare;
    const { redactor, host } = this;
    if (!redactor.isNeeded) return job;
    if (this.hostNames !== host.secrets) redactor.learn(payloadsOf({ type: "job", job }));
    this.hostNames = host.secrets;
    learntJobs.set(job, { redactor, hostNames: host.secrets });
    return job;
  }
}

/** Hides the secrets that a running mission has met so far. `more` names those of an agent that the host may not know. */
export function secretsSoFar({ host, caller }: Run, journal: Journal, more: readonly string[] = []): Redactor {
  let reading = readings.get(journal);
  if (!reading && host.secrets.length + more.length === 0) return NOTHING_SECRET;
  const [first] = journal.entries;
  const learnt = !reading && first?.type === "job" && learntJobs.get(first.job);
  if (learnt) {
    reading = { ...learnt, read: 1 };
    reading.redactor.learn(caller.context ?? null);
    readings.set(journal, reading);
  }
  // An upstream may offer new tools, and so name new secrets, while a mission runs.
  if (reading?.hostNames !== host.secrets || more.some((name) => !reading?.redactor.isSecret(name))) {
    const redactor = (reading?.redactor ?? new Redactor([])).name(host.secrets).name(more);
    reading = { redactor: redactor.learn(caller.context ?? null), hostNames: host.secrets, read: 0 };
    readings.set(journal, reading);
  }
  while (reading.read < journal.entries.length) reading.redactor.learn(payloadsOf(journal.entries[reading.read++]));
  return reading.redactor;
}

/** A tool's error may quote what it was given, and a failure's message is what callers log. */
export function withoutSecrets<Ended extends LoopEnding>(ending: Ended, secrets: () => Redactor): Ended {
  const hidden = (message: string): string => secrets().failure(message);
  if (ending.status === "in-doubt") return { ...ending, message: hidden(ending.message) };
  if ((ending.status !== "subject-failure" && ending.status !== "paused") || !ending.error) return ending;
  return { ...ending, error: { ...ending.error, message: hidden(ending.error.message) } };
}
