import type { Data } from "../../data/data.ts";
import { REDACTED } from "../../data/redact.ts";
import { recent } from "../../lisp/recent.ts";
import { withoutKey } from "../../tools/arguments.ts";
import type { Journal } from "../journal.ts";
import { payloadsOf } from "../secrets.ts";

// What a write is about: the ids in its arguments. Nothing says which fields are ids, so this goes by their names, their
// shapes and where their values came from. A write with no id that can be told is taken to be about anything.

const named = (words: string): RegExp => new RegExp(`(?:^| )(?:${words.replaceAll(" ", "|")})s?$`);

const NAMES_AN_ID = named(
  "id uuid guid key no nr num number ref reference code sku iban email phone order invoice account customer user " +
    "ticket card item product payment charge vendor supplier payee employee case claim booking shipment subscription",
);
/** What a write says about its subject, or how. Many writes about different things have these in common. */
const NAMES_A_QUALITY = named(
  "amount cent price total sum fee tax balance quantity qty count rate currency ccy status state type kind reason memo " +
    "note comment description text body subject message title summary method mode unit country region language locale " +
    "category priority channel template tag label level role plan tier source date time at day month year period",
);
const CODE_OF_A_QUALITY = /(?:currency|country|status|reason|language|tax|type) (?:code|id|key)$/;
const SWITCH = /^(?:on|off|yes|no|true|false|open|closed|(?:un)?locked|(?:en|dis)abled|(?:in)?active)$/i;
const DATE = /^\d{4}-\d\d(?:-\d\d(?:[T ].*)?)?$/;
const NUMBER = /^[-+]?(?:0|[1-9]\d{0,7})(?:[.,]\d+)?$/;
const WORD_OF_PROSE = /[\p{L}\p{N}][\p{L}\p{N}@._-]*/gu;
const LONGEST_ID = { characters: 200, words: 4 };
const TOO_MANY_WORDS = new RegExp(`^(?:[^ ]* ){${LONGEST_ID.words}}`);
const HAS_A_WORD = /[\p{L}\p{N}]/u;

let currencies: Set<string> | undefined;

type Scalar = string | number | bigint;

const wordsOf = (name: string): string =>
  name
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .replace(/[_-]/g, " ")
    .toLowerCase();

/** A model that mends an id's spelling still means the same thing. */
const folded = (value: Scalar): string =>
  String(value)
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");

/** Each scalar, with the name of the nearest field above it, until `visit` gives true. */
function eachScalar(value: Data, visit: (value: Scalar, name: string) => unknown, name = ""): boolean {
  if (typeof value !== "object") return typeof value !== "boolean" && visit(value, name) === true;
  if (Array.isArray(value)) return value.some((item) => eachScalar(item, visit, name));
  for (const key in value) if (eachScalar(value[key], visit, key)) return true;
  return false;
}

/** What a field's name says of its values. A table has the same few in every row. */
const meaningOf = recent((name: string) => {
  const words = wordsOf(name);
  return { isId: NAMES_AN_ID.test(words), isQuality: NAMES_A_QUALITY.test(words) || CODE_OF_A_QUALITY.test(words) };
});

function mayBeAnId(value: Scalar, name: string): boolean {
  if (meaningOf(name).isQuality) return false;
  if (typeof value !== "string") return typeof value === "bigint" || Number.isInteger(value);
  currencies ??= new Set(Intl.supportedValuesOf("currency"));
  if (value.length > LONGEST_ID.characters || TOO_MANY_WORDS.test(value)) return false;
  return HAS_A_WORD.test(value) && !SWITCH.test(value) && !DATE.test(value) && !currencies.has(value.toUpperCase());
}

/** The first `most` things in a write's arguments that could be ids, as they are spelt there. */
export function idsIn(args: Data, most: number): Set<string> {
  const ids = new Set<string>();
  eachScalar(withoutKey(args), (value, name) => {
    const { isId, isQuality } = meaningOf(name);
    if (isQuality) return false;
    const text = String(value);
    if (ids.has(text) || text.includes(REDACTED) || (!isId && NUMBER.test(text))) return false;
    return mayBeAnId(value, name) && ids.add(text).size >= most;
  });
  return ids;
}

export interface Subject {
  /** Ids that came from the mission's input or from a tool's result. */
  given: string[];
  /** Those, and ids that the program itself spelt out under a name such as `order_id`. */
  ids: string[];
  /** Those, and any other text that could be an id. */
  possible: string[];
}

/** Every value that a mission was given, so that an id can be told from something that a model made up. */
export class Subjects {
  /** By each value, whether it stood under the name of an id. */
  private readonly given = new Map<string, boolean>();
  private readonly journal: Journal;
  private read = 0;

  constructor(journal: Journal) {
    this.journal = journal;
  }

  of(args: Data): Subject {
    this.catchUp();
    const subject: Subject = { given: [], ids: [], possible: [] };
    eachScalar(withoutKey(args), (value, name) => {
      if (!mayBeAnId(value, name)) return;
      const id = folded(value);
      const isNamed = meaningOf(name).isId;
      // An amount is also a whole number from the input, so a number is an id only where something calls it one.
      if (NUMBER.test(String(value)) && !isNamed && !this.given.get(id)) return;
      subject.possible.push(id);
      if (isNamed || this.given.has(id)) subject.ids.push(id);
      if (this.given.has(id)) subject.given.push(id);
    });
    return subject;
  }

  /** A later write may name what an earlier one made by the id in its result. */
  ofResult(result: Data): string[] {
    return this.of(typeof result === "string" ? { id: result } : result).possible;
  }

  private catchUp(): void {
    for (const { entries } = this.journal; this.read < entries.length; this.read++) {
      const entry = entries[this.read];
      if (entry.type === "job") {
        const chat = "agent" in entry.job ? entry.job.chat : undefined;
        this.learn([payloadsOf(entry), chat?.message ?? null]);
      } else if (entry.type === "call" && entry.how !== undefined && "value" in entry.reply)
        this.learn(entry.reply.value);
    }
  }

  private learn(source: Data): void {
    const add = (value: Scalar, isNamed: boolean): void => {
      const id = folded(value);
      if (isNamed || !this.given.has(id)) this.given.set(id, isNamed);
    };
    const keysOf = (value: Data): void => {
      if (typeof value !== "object" || value === null) return;
      // A map can be keyed by ids, as in {"A-1": 500}.
      for (const [key, item] of Object.entries(value)) {
        if (!Array.isArray(value)) add(key, false);
        keysOf(item);
      }
    };
    keysOf(source);
    eachScalar(source, (value, name) => {
      if (typeof value !== "string" || value.length <= LONGEST_ID.characters) add(value, meaningOf(name).isId);
      if (typeof value === "string" && /\s/.test(value))
        for (const [word] of value.matchAll(WORD_OF_PROSE)) add(word, false);
    });
  }
}
