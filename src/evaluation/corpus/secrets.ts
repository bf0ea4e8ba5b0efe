import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { anySpellingOf, foldedName } from "../../data/folded-name.ts";
import { toJson } from "../../data/json.ts";
import { SPELLINGS } from "../../data/redact.ts";
import { type Matching, SecretMatcher } from "../../data/secret-matcher.ts";
import { argsOf } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { MissionRecord } from "../../ledger/missions.ts";

/** A shorter secret is replaced within a text only where it stands as a word. */
const SHORTEST_ANYWHERE = 4;
/** The start of a secret is taken for it from this length, where a text was cut short. */
const SHORTEST_START = 8;
const NUMBERS_FROM = 900_000_000;

const isWordCharacter = (character = ""): boolean => /[\p{L}\p{N}]/u.test(character);

/** Of the same kind, so that it still fits a signature. */
function standInFor(secret: string, number: number): string {
  if (/^-?\d+(\.\d+)?$/.test(secret)) return String(NUMBERS_FROM + number);
  return /^[^\s@]+@[^\s@]+$/.test(secret) ? `redacted-${number}@example.invalid` : `redacted-${number}`;
}

/** Any other key is data, as in a map of balances by account. */
export const isFieldName = (key: string): boolean => /^[$A-Za-z_][A-Za-z_?-]*\d?$/.test(key);

const A_STAND_IN = /redacted-\d|(?<!\d)9000\d{5}(?!\d)/i;

export const holdsStandIn = (value: unknown): boolean => scalarsIn(value as Data).some((text) => A_STAND_IN.test(text));

/** The strings and numbers in a value, as text, with those of its keys that are data. */
export function scalarsIn(value: Data | undefined, found: string[] = []): string[] {
  if (isDataMap(value)) for (const key of Object.keys(value)) if (key !== "" && !isFieldName(key)) found.push(key);
  if (typeof value === "object" && value !== null) for (const item of Object.values(value)) scalarsIn(item, found);
  else if (value !== undefined && value !== null && typeof value !== "boolean" && value !== "")
    found.push(String(value));
  return found;
}

/** In lower case, and no longer than it was, so that places in it are places in the text. */
const lowered = (text: string): string => text.replace(/[^\u0130]+/g, (run) => run.toLowerCase());

/**
 * A mission's secret values, each with a stand-in of its own. Since equal secrets get equal stand-ins wherever they
 * were copied, a program that only carries and compares them does with the stand-ins just what it did before.
 */
export class SecretValues {
  private readonly names: Set<string>;
  /** A secret field as a program or some JSON text spells it. */
  private readonly fieldInText: RegExp | undefined;
  /** By each way that a secret may be written. */
  private readonly standIns = new Map<string, string>();
  private readonly matcher = new SecretMatcher(1);
  /** The same in lower case, for the secrets that are long enough to be known in any case. */
  private readonly anyCase = { standIns: new Map<string, string>(), matcher: new SecretMatcher(SHORTEST_ANYWHERE) };
  private count = 0;

  constructor(names: readonly string[]) {
    this.names = new Set(names.map(foldedName));
    const choices = anySpellingOf(this.names);
    if (choices)
      this.fieldInText = new RegExp(`(?::(?:${choices})\\s+|"(?:${choices})"\\s*:?\\s*)("(?:[^"\\\\]|\\\\.)+")`, "gi");
  }

  get any(): boolean {
    return this.count > 0;
  }

  /** Makes a secret of every string and number in the value. */
  add(value: Data | undefined): void {
    for (const secret of scalarsIn(value)) {
      if (this.standIns.has(secret)) continue;
      const standIn = standInFor(secret, ++this.count);
      for (const spell of SPELLINGS) this.index(spell(secret), spell(standIn));
    }
  }

  /** Adds the secret fields in a value. One that a program `built` around a known secret is left to follow from that. */
  learn(value: Data | undefined, built = false): void {
    const take = (secret: Data): void => {
      for (const text of scalarsIn(secret)) if (!built || !this.holdsLong(text)) this.add(text);
    };
    if (typeof value === "string" && this.fieldInText) {
      for (const [, literal] of value.matchAll(this.fieldInText)) take(unquoted(literal));
    } else if (typeof value === "object" && value !== null && this.fieldInText) {
      for (const [key, item] of Object.entries(value)) {
        if (isDataMap(value) && this.names.has(foldedName(key))) take(item);
        else this.learn(item, built);
      }
    }
  }

  holds(text: string): boolean {
    return this.inText(text) !== text;
  }

  inText(text: string, shortestStart?: number): string {
    const counts = (length: number, at: number): boolean =>
      length >= SHORTEST_ANYWHERE ||
      (this.standIns.has(text.slice(at, at + length)) &&
        !isWordCharacter(text[at - 1]) &&
        !isWordCharacter(text[at + length]));
    return this.replaced(text, { counts, shortestStart });
  }

  /** For an error's message, which may have been cut off in the middle of a secret, with an ellipsis or without. */
  inMessage(message: string): string {
    return this.inText(message, SHORTEST_START);
  }

  /** A copy with each secret replaced, in keys too. A secret flag has no value to know it by, and becomes false. */
  inData(value: Data, isSecret = false): Data {
    if (typeof value === "string") return this.inText(value);
    if (typeof value === "boolean") return value && !isSecret;
    if (value === null) return value;
    if (Array.isArray(value)) return value.map((item) => this.inData(item, isSecret));
    if (typeof value === "object") {
      const hidden = ([key, item]: [string, Data]) => [
        this.inText(key),
        this.inData(item, isSecret || this.names.has(foldedName(key))),
      ];
      return Object.fromEntries(Object.entries(value).map(hidden)) as DataMap;
    }
    const standIn = this.standIns.get(String(value));
    return standIn === undefined ? value : Number(standIn);
  }

  private holdsLong(text: string): boolean {
    return this.replaced(text, { counts: (length) => length >= SHORTEST_ANYWHERE }) !== text;
  }

  private index(spelling: string, standIn: string): void {
    if (this.standIns.has(spelling)) return;
    this.standIns.set(spelling, standIn);
    this.matcher.add(spelling);
    this.anyCase.standIns.set(lowered(spelling), standIn);
    this.anyCase.matcher.add(lowered(spelling));
  }

  private replaced(text: string, matching: Matching): string {
    const exact = this.matcher.replace(text, matching, (secret) => this.standIns.get(secret) as string);
    const { matcher, standIns } = this.anyCase;
    const otherCase = { ...matching, counts: (length: number) => length >= SHORTEST_ANYWHERE };
    // A stand-in follows its secret's case, so that a program which compares without regard to case still can.
    const standIn = (secret: string, found: string): string => {
      const plain = standIns.get(secret) as string;
      if (found === lowered(found)) return plain;
      return found === found.toUpperCase() ? plain.toUpperCase() : plain[0].toUpperCase() + plain.slice(1);
    };
    return matcher.replace(exact, otherCase, standIn, lowered(exact));
  }
}

function unquoted(literal: string): string {
  try {
    return JSON.parse(literal);
  } catch {
    return literal.slice(1, -1);
  }
}

/** Looks through all of a journal, since what was taken back may have been copied into what stands. */
export function secretsOf(record: MissionRecord, journal: Journal, hostSecrets: readonly string[]): SecretValues {
  const secrets = new SecretValues([...record.secrets, ...hostSecrets]);
  const { args: _input, ...task } = journal.job;
  const calls = journal.entries.filter((entry) => entry.type === "call");
  secrets.learn([argsOf(journal.job), record.context ?? null, task as unknown as Data]);
  for (const { reply, how } of calls)
    secrets.learn("value" in reply ? reply.value : "error" in reply ? reply.error.data : null, how === undefined);
  for (const { args } of calls) secrets.learn(args, true);
  for (const entry of journal.entries)
    if (entry.type === "turn") secrets.learn(entry.program ?? entry.reply?.text, true);
  return secrets;
}

const SHORTEST_CREDENTIAL = 8;

/** A recording holds no context, also where a tool's answer quotes it. Its short words are hidden only if an error has. */
export function hideContext(secrets: SecretValues, context: Data | undefined, journal: Journal): void {
  const values = scalarsIn(context);
  if (values.length === 0) return;
  const replies = journal.entries.flatMap((entry) => (entry.type === "call" ? [entry.reply] : []));
  const errors = lowered(toJson(replies.filter((reply) => "error" in reply)));
  const answers = lowered(toJson(replies));
  const input = new Set(scalarsIn(argsOf(journal.job)));
  for (const value of values.filter((one) => !input.has(one))) {
    const quoted = value.length >= SHORTEST_CREDENTIAL ? answers : errors;
    const start = (spell: (text: string) => string): string => lowered(spell(value)).slice(0, SHORTEST_CREDENTIAL);
    if (value.length >= SHORTEST_ANYWHERE && SPELLINGS.some((spell) => quoted.includes(start(spell))))
      secrets.add(value);
  }
}
