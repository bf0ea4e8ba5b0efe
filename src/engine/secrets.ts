import { Redactor } from "../data/redactor.ts";
import type { Journal } from "../ledger/journal.ts";
import { payloadsOf } from "../ledger/secrets.ts";
import type { LoopEnding, Run } from "./frame.ts";

const NOTHING_SECRET = new Redactor([]);

/** How far each journal has been read, so that a long mission reads each entry once. */
const readings = new WeakMap<Journal, { redactor: Redactor; hostNames: readonly string[]; read: number }>();

/** Hides the secrets that a running mission has met so far. `more` names those of an agent that the host may not know. */
export function secretsSoFar({ host, caller }: Run, journal: Journal, more: readonly string[] = []): Redactor {
  let reading = readings.get(journal);
  if (!reading && host.secrets.length + more.length === 0) return NOTHING_SECRET;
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
