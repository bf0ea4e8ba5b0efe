import { Concealer, SHORTEST_CERTAIN } from "../data/conceal.ts";
import type { Journal } from "../ledger/journal.ts";
import { payloadsOf } from "../ledger/secrets.ts";
import type { LoopEnding, Run } from "./frame.ts";

const NOTHING_SECRET = new Concealer([]);

/** How far each journal has been read, so that a long mission reads each entry once. */
const readings = new WeakMap<Journal, { names: Set<string>; concealer: Concealer; read: number }>();

/** Hides the secrets that a running mission has met so far. `more` names those of an agent that the host may not know. */
export function secretsSoFar({ host, caller }: Run, journal: Journal, more: readonly string[] = []): Concealer {
  let reading = readings.get(journal);
  if (!reading && host.secrets.length + more.length === 0) return NOTHING_SECRET;
  if (!reading || more.some((name) => !reading?.names.has(name))) {
    const names = new Set([...(reading?.names ?? host.secrets), ...more]);
    reading = { names, concealer: new Concealer(names).learn(caller.context ?? null), read: 0 };
    readings.set(journal, reading);
  }
  while (reading.read < journal.entries.length) reading.concealer.learn(payloadsOf(journal.entries[reading.read++]));
  return reading.concealer;
}

/** A tool's error may quote what it was given, and a failure's message is what callers log. */
export function withoutSecrets<Ended extends LoopEnding>(ending: Ended, secrets: () => Concealer): Ended {
  const hidden = (message: string): string => secrets().text(message, SHORTEST_CERTAIN);
  if (ending.status === "in-doubt") return { ...ending, message: hidden(ending.message) };
  if ((ending.status !== "subject-failure" && ending.status !== "paused") || !ending.error) return ending;
  return { ...ending, error: { ...ending.error, message: hidden(ending.error.message) } };
}
