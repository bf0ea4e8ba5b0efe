import { type Data, isDataMap } from "../../data/data.ts";
import { machine, spend } from "../machine.ts";
import type { Answer, CallRequest } from "../protocol.ts";
import { current } from "../suspension.ts";
import { lookup } from "../values/access.ts";
import { toArray } from "../values/sequence.ts";
import { isMap, isRecord, type KeyValue, Keyword, LispMap, LispSet, typeName, type Value } from "../values/types.ts";
import type { Watcher } from "../values/watch.ts";
import type { Given } from "./given.ts";
import { fieldsOf, missingKey, unmadeKey } from "./keys.ts";
import { type Comparison, misspeltWord, nearMiss, neverMatches } from "./matches.ts";
import { digitsOf, isAmount, isNoise } from "./numbers.ts";
import { misordered } from "./order.ts";

export interface Slip {
  message: string;
  at: number;
}

/** What a source shows of its intent. See `analyser/intent.ts`. */
export interface Intent {
  /** The strings that it names as keys. */
  named: ReadonlySet<string>;
  /** The keys that it puts into maps that it was given. */
  added: ReadonlySet<string>;
  /** It adds numbers up, or picks among them. */
  aggregates: boolean;
  /** It visits every part of some data, and so asks for keys where they do not belong. */
  walks: boolean;
}

/** How many values are kept as the evidence of one key or comparison. */
const SAMPLES = 8;
/** After this many lookups at one place with keys of the collection's own type, that place is left alone. */
const PROBES = 32;
const MOST_TEXTS = 1000;

function firstKeyOf(coll: Value): Value | undefined {
  if (isRecord(coll)) {
    for (const key in coll) return key;
    return undefined;
  }
  const chunk = (coll instanceof LispSet ? coll.members() : (coll as LispMap).entries()).force();
  const first = chunk?.items[chunk.start];
  return coll instanceof LispSet ? first : (first as KeyValue | undefined)?.[0];
}

function* textsIn(data: Data): Generator<string> {
  if (typeof data === "string") yield data;
  else if (Array.isArray(data) || isDataMap(data)) for (const part of Object.values(data)) yield* textsIn(part);
}

const PRINTED = /:[^\s:,()[\]{}"]+|\d+\.\d{8,}/g;

/** Made when there is first any, since many programs wait before they have looked at anything. */
class Evidence {
  readonly spellings = new Map<string, string[]>();
  readonly misses = new Map<Keyword | string, { colls: Value[]; at: number }>();
  readonly probes = new Map<number, number>();
  readonly comparisons = new Map<Comparison, { seen: Value[]; at: number }>();
  /** By their digits, amounts that did not parse and have not parsed since. */
  readonly unparsed = new Map<string, { text: string; at: number }>();
  readonly texts = new Map<string, number>();
}

/**
 * Gathers one turn's evidence of slips. Nothing is thrown where it is found: a later record may have the key, and a
 * `catch` must not take a slip for a decline. The scope asks for the first slip at each request, and at the end.
 */
export class Slips implements Watcher {
  readonly given: Given;
  /** A keyword has found a key by another spelling. */
  hasRespelled = false;
  private intent: Intent | undefined;
  private certain: Slip | undefined;
  private readonly sources = new Map<string, string>();
  private gathered: Evidence | undefined;
  private latestMiss: { coll: Value; name: string; at: number } | undefined;
  private latestUnparsed: string | undefined;

  constructor(given: Given) {
    this.given = given;
  }

  private get evidence(): Evidence {
    this.gathered ??= new Evidence();
    return this.gathered;
  }

  private get isMeant(): boolean {
    return current.branch.asWritten;
  }

  begin(intent: Intent): void {
    this.intent = intent;
    for (const key of intent.added) this.given.added.add(key);
  }

  asked({ id, kind, name }: CallRequest): void {
    if (kind === "tool" || kind === "llm-query") this.sources.set(id, kind === "tool" ? `tool/${name}` : kind);
  }

  answered({ id, reply, declared }: Answer): void {
    const source = this.sources.get(id);
    if (source === undefined) return;
    this.sources.delete(id);
    if (declared) this.given.results.declared.set(source, declared);
    if ("value" in reply) this.received(source, reply.value);
  }

  received(source: string, data: Data): void {
    const { results } = this.given;
    const before = results.shapes.size;
    results.add(source, data);
    if (results.shapes.size > before) this.gathered?.spellings.clear();
  }

  /** For a slip that nothing later can excuse. */
  note(message: string | undefined, at = machine.at): void {
    if (message !== undefined && !this.isMeant) this.certain ??= { message, at };
  }

  /** The key as `coll` spells it, where that is a key of the data and differs from a literal keyword only in spelling. */
  spelledIn(coll: Value, key: Value): Value {
    if (!(key instanceof Keyword && key.isWritten) || !isMap(coll)) return key;
    // A held write's result could have brought another spelling.
    if (machine.holding && lookup(coll, key) === undefined) machine.running.departs?.();
    const others = this.evidence.spellings.get(key.name) ?? this.otherSpellings(key.name);
    return others.length === 0 ? key : this.respelled(coll, key, others);
  }

  private otherSpellings(name: string): string[] {
    const others = this.given.spellingsOf(name).filter((other) => other !== name);
    this.evidence.spellings.set(name, others);
    return others;
  }

  private respelled(coll: Value, key: Keyword, others: readonly string[]): Keyword {
    if (this.isMeant || lookup(coll, key) !== undefined) return key;
    const found = others.filter((other) => lookup(coll, other) !== undefined);
    if (found.length !== 1) return key;
    this.hasRespelled = true;
    return new Keyword(found[0]);
  }

  missed(coll: Value, key: Value, hasDefault: boolean): Value | undefined {
    if (coll === null || key === null || this.isMeant) return undefined;
    const spelled = this.spelledIn(coll, key);
    if (spelled !== key) return lookup(coll, spelled);
    const isNamed = key instanceof Keyword ? key.isWritten : typeof key === "string" && this.intent?.named.has(key);
    if (isNamed && !hasDefault && !(coll instanceof LispSet)) this.keep(coll, key as Keyword | string);
    if (coll instanceof LispSet || coll instanceof LispMap || (typeof key !== "string" && !isNamed && isRecord(coll)))
      this.probe(coll, key);
    return undefined;
  }

  private keep(coll: Value, key: Keyword | string): void {
    const { at } = machine;
    const kept = this.evidence.misses.get(key);
    if (!kept) this.evidence.misses.set(key, { colls: [coll], at });
    else if (kept.colls.length < SAMPLES) kept.colls.push(coll);
    else return;
    this.latestMiss = { coll, name: key instanceof Keyword ? key.name : key, at };
  }

  private probe(coll: Value, key: Value): void {
    const probes = this.evidence.probes.get(machine.at) ?? 0;
    if (probes >= PROBES || this.certain) return;
    const like = firstKeyOf(coll);
    if (like === undefined) return;
    if (typeName(like) === typeName(key)) this.evidence.probes.set(machine.at, probes + 1);
    else this.note(nearMiss(coll, key, like));
  }

  /** Each of `keys` is about to be looked for in `coll`. */
  sought(coll: Value, keys: Value): void {
    if (!(coll instanceof LispSet && keys instanceof LispSet) || coll.size === 0 || keys.size === 0) return;
    if (typeName(firstKeyOf(coll) ?? null) === typeName(firstKeyOf(keys) ?? null)) return;
    for (const key of toArray(keys)) if (coll.get(key) === undefined) this.missed(coll, key, true);
  }

  compared(comparison: Comparison, value: Value): void {
    if (value === null || this.isMeant) return;
    const known = this.evidence.comparisons.get(comparison);
    if (!known) this.evidence.comparisons.set(comparison, { seen: [value], at: machine.at });
    else if (known.seen.length < SAMPLES && !known.seen.includes(value)) known.seen.push(value);
  }

  ordered(keys: readonly Value[]): void {
    if (this.certain) return;
    spend(keys.length);
    this.note(misordered(keys));
  }

  parsed(text: string, hasParsed: boolean): void {
    if (!this.intent?.aggregates) return;
    this.latestUnparsed = hasParsed ? undefined : text;
    if (hasParsed && this.evidence.unparsed.size > 0) this.evidence.unparsed.delete(digitsOf(text));
    else if (!hasParsed && !this.isMeant && this.evidence.unparsed.size < MOST_TEXTS && isAmount(text))
      this.evidence.unparsed.set(digitsOf(text), { text, at: machine.at });
  }

  aggregatedNothing(): void {
    const { latestMiss: miss, latestUnparsed: text } = this;
    if (text && !isAmount(text))
      this.note(`Nothing in this aggregate parsed as a number: one text was ${JSON.stringify(text.slice(0, 40))}.`);
    if (miss) this.note(unmadeKey(miss.coll, miss.name, this.given), miss.at);
  }

  printed(text: string): void {
    if (this.evidence.texts.size >= MOST_TEXTS || this.isMeant) return;
    if (text.startsWith(":") || isNoise(Number(text))) this.evidence.texts.set(text.replace(/^-/, ""), machine.at);
  }

  /** The first slip that the evidence shows by now. */
  first(): Slip | undefined {
    if (!this.gathered) return this.certain;
    return this.certain ?? this.firstMiss() ?? this.firstComparison() ?? this.firstUnparsed();
  }

  /** The same, or else a slip in the text of these arguments, which matters only if they are a write's. */
  firstIn(args: Data): Slip | undefined {
    if (!this.gathered?.texts.size) return undefined;
    for (const text of textsIn(args)) {
      for (const [found] of text.matchAll(PRINTED)) {
        const printed = this.printedAtStartOf(found);
        if (printed === undefined) continue;
        const message = printed.startsWith(":")
          ? `The keyword ${printed} was put into a write's text with its colon. Use (name k).`
          : `The float ${printed} was put into a write's text with its rounding error. Use (format "%.2f" x).`;
        return { message, at: this.evidence.texts.get(printed) as number };
      }
    }
    return undefined;
  }

  /** Punctuation may follow what was printed, and a key may hold a space. */
  private printedAtStartOf(found: string): string | undefined {
    for (const printed of this.evidence.texts.keys()) {
      const [word] = printed.split(" ", 1);
      if (found.startsWith(word) && !/^[\p{L}\d]/u.test(found.slice(word.length))) return printed;
    }
    return undefined;
  }

  private firstMiss(): Slip | undefined {
    if (this.intent?.walks) return undefined;
    for (const [key, { colls, at }] of this.evidence.misses) {
      const name = key instanceof Keyword ? key.name : key;
      for (const coll of colls) {
        const keys = [...(fieldsOf(coll)?.keys() ?? [])];
        const message = missingKey(coll, key, this.given) ?? misspeltWord(keys, name, this.given);
        if (message) return { message, at };
      }
      // More data can only excuse a miss, so one that is excused need not be judged again.
      this.evidence.misses.delete(key);
    }
    return undefined;
  }

  private firstComparison(): Slip | undefined {
    for (const [comparison, { seen, at }] of this.evidence.comparisons) {
      const message = neverMatches(comparison, seen, this.given);
      if (message) return { message, at };
      this.evidence.comparisons.delete(comparison);
    }
    return undefined;
  }

  private firstUnparsed(): Slip | undefined {
    const [first] = this.evidence.unparsed.values();
    if (!first) return undefined;
    const message = `${JSON.stringify(first.text)} did not parse, so it is left out of the total. Take out its symbols and separators first, and parse a fraction with parse-double or bigdec.`;
    return { message, at: first.at };
  }
}

/** The running turn's, or undefined if it is not checked. */
export const slipsOf = ({ by }: { by: Watcher | undefined }): Slips | undefined => by as Slips | undefined;
