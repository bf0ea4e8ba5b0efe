import { digest } from "../../data/canonical.ts";
import { type Data, isDataMap } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import type { Redactor } from "../../data/redactor.ts";
import { shortened } from "../../data/shorten.ts";
import type { Call, Excerpt, Failure, Sample, Slice } from "./views.ts";

const BLOCK_CHARACTERS = 4000;
export const PROGRAM_CHARACTERS = 20_000;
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
  private readonly secrets: Redactor;

  constructor(clipper: Clipper, secrets: Redactor) {
    this.clipper = clipper;
    this.secrets = secrets;
  }

  redacted(value: Data): Data {
    return this.secrets.data(value);
  }

  redactedProgram(source: string): string {
    return this.secrets.program(source);
  }

  program(source: string): Excerpt {
    return this.clipper.clip(this.redactedProgram(source), PROGRAM_CHARACTERS);
  }

  text(text: string): Excerpt {
    return this.clipper.clip(this.secrets.prose(text), BLOCK_CHARACTERS);
  }

  /** For a label, which cannot be opened. */
  brief(value: Data): string {
    const redacted = this.redacted(value);
    return shortened(typeof redacted === "string" ? redacted : toJson(redacted), NAME_CHARACTERS);
  }

  value(value: Data): Excerpt {
    const redacted = this.redacted(value);
    const line = toJson(redacted);
    return this.clipper.clip(line.length > ONE_LINE_CHARACTERS ? toJson(redacted, 2) : line, BLOCK_CHARACTERS);
  }

  field(value: Data): Excerpt {
    return this.clipper.clip(toJson(this.redacted(value)), FIELD_CHARACTERS);
  }

  /** Each argument is shortened by itself, so that a long one cannot push another out of sight. */
  call({ tool, args, key }: { tool: string; args: Data; key?: string | undefined }): Call {
    const redacted = this.redacted(args);
    const isPlain = (names: string[]): boolean =>
      names.length <= MOST_FIELDS && names.every(({ length }) => length <= NAME_CHARACTERS);
    const named = Object.entries(isDataMap(redacted) && isPlain(Object.keys(redacted)) ? redacted : { args });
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
