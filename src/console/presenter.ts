import { digest } from "../data/canonical.ts";
import { concealer, withoutSecretLiterals } from "../data/conceal.ts";
import { type Data, isDataMap } from "../data/data.ts";
import { toJson } from "../data/json.ts";
import { REDACTED, redact } from "../data/redact.ts";
import type { Call, Excerpt, Failure, Sample, Slice } from "./views.ts";

const BLOCK_CHARACTERS = 4000;
export const PROGRAM_CHARACTERS = 20_000;
const FENCE = "```";
const FIELD_CHARACTERS = 240;
const NAME_CHARACTERS = 160;
const MOST_FIELDS = 40;
const ONE_LINE_CHARACTERS = 72;
export const SAMPLE_ITEMS = 25;

/** Shortens the long texts of one response. The same request, with a text's digest as `whole`, gives all of that text. */
export class Clipper {
  private readonly url: URL;
  private readonly wanted: string | null;
  found: string | undefined;

  constructor(url: string) {
    this.url = new URL(url);
    this.wanted = this.url.searchParams.get("whole");
  }

  clip(text: string, most: number): Excerpt {
    if (text.length <= most) return { text };
    const id = digest(text);
    if (id === this.wanted) this.found = text;
    this.url.searchParams.set("whole", id);
    const start = text.slice(0, most).replace(/[\ud800-\udbff]$/, "");
    return { text: start, whole: { length: text.length, path: this.url.pathname + this.url.search } };
  }
}

/** The one way by which a mission's payloads reach a view: first its secrets are hidden, and then it is shortened. */
export class Presenter {
  private readonly clipper: Clipper;
  private readonly secrets: readonly string[];
  private readonly hide: (value: Data) => Data;

  /** Whatever a secret field holds in `payloads` is hidden wherever else it turns up. */
  constructor(clipper: Clipper, secrets: readonly string[], payloads: Data) {
    this.clipper = clipper;
    this.secrets = secrets;
    this.hide = concealer(payloads, secrets);
  }

  concealed(value: Data): Data {
    return this.secrets.length === 0 ? value : this.scrubbed(redact(value, this.secrets));
  }

  /** A secret may also have become a map's key, or be a number under another name. */
  private scrubbed(value: Data): Data {
    if (typeof value === "string") return this.hide(value);
    if (Array.isArray(value)) return value.map((item) => this.scrubbed(item));
    if (!isDataMap(value)) return this.hide(String(value)) === REDACTED ? REDACTED : value;
    const entries = new Map<string, Data>();
    for (const [key, item] of Object.entries(value)) {
      const name = this.hide(key) as string;
      entries.set(entries.has(name) ? `${name} ${entries.size + 1}` : name, this.scrubbed(item));
    }
    return Object.fromEntries(entries);
  }

  concealedProgram(source: string): string {
    return this.hide(withoutSecretLiterals(source, this.secrets)) as string;
  }

  program(source: string): Excerpt {
    return this.clipper.clip(this.concealedProgram(source), PROGRAM_CHARACTERS);
  }

  /** Prose may quote a program. Fences are taken apart, since a stray quote before one would turn its strings inside out. */
  text(text: string): Excerpt {
    const pieces = text.split(FENCE).map((piece) => withoutSecretLiterals(piece, this.secrets));
    return this.clipper.clip(this.hide(pieces.join(FENCE)) as string, BLOCK_CHARACTERS);
  }

  /** For a label, which cannot be opened. */
  brief(value: Data): string {
    const concealed = this.concealed(value);
    const text = typeof concealed === "string" ? concealed : toJson(concealed);
    return text.length > NAME_CHARACTERS ? `${text.slice(0, NAME_CHARACTERS).toWellFormed()}…` : text;
  }

  value(value: Data): Excerpt {
    const concealed = this.concealed(value);
    const line = toJson(concealed);
    return this.clipper.clip(line.length > ONE_LINE_CHARACTERS ? toJson(concealed, 2) : line, BLOCK_CHARACTERS);
  }

  field(value: Data): Excerpt {
    return this.clipper.clip(toJson(this.concealed(value)), FIELD_CHARACTERS);
  }

  /** Each argument is shortened by itself, so that a long one cannot push another out of sight. */
  call({ tool, args, key }: { tool: string; args: Data; key?: string | undefined }): Call {
    const concealed = this.concealed(args);
    const isPlain = (names: string[]): boolean =>
      names.length <= MOST_FIELDS && names.every(({ length }) => length <= NAME_CHARACTERS);
    const named = Object.entries(isDataMap(concealed) && isPlain(Object.keys(concealed)) ? concealed : { args });
    if (key !== undefined && !named.some(([, value]) => value === key)) named.push(["idempotency-key", key]);
    const nameText = (name: string): string => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name));
    return { tool, fields: named.map(([name, value]) => ({ name: nameText(name), value: this.field(value) })) };
  }

  calls(calls: Parameters<Presenter["call"]>[0][]): Sample<Call> {
    return sample(calls, (call) => this.call(call));
  }

  failure({ reason, message }: { reason: string; message: string }): Failure {
    return { reason: this.brief(reason), message: this.text(message) };
  }
}

export const sample = <Item, Shown>(items: Item[], show: (item: Item) => Shown): Sample<Shown> => ({
  items: items.slice(0, SAMPLE_ITEMS).map(show),
  total: items.length,
});

const SLICE_ITEMS = 100;

/** A `from` past the end gives the last part. */
export function slice<Item, Shown>(items: Item[], asked: number, show: (item: Item) => Shown): Slice<Shown> {
  const from = asked < items.length ? asked : Math.max(0, Math.ceil(items.length / SLICE_ITEMS) - 1) * SLICE_ITEMS;
  return { items: items.slice(from, from + SLICE_ITEMS).map(show), from, size: SLICE_ITEMS, total: items.length };
}
