import type { Data } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import { argsOf } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { MissionRecord } from "../../ledger/missions.ts";
import { type Form, formSource, keywordName } from "../../lisp/forms.ts";
import { signatureText } from "../../lisp/signatures/type.ts";
import type { Grants } from "../../tools/grants.ts";
import { type SecretValues, scalarsIn, secretsOf } from "../corpus/secrets.ts";
import type { Helper } from "./helpers.ts";
import { partsOf } from "./render.ts";

/** A shorter piece of text stands in another by chance. */
const SHORTEST_VALUE = 4;
const SHORTEST_EXCERPT = 6;
/** Whole numbers that code is full of, whatever the data happens to hold. */
const PLAIN_NUMBER = /^-?(\d\d?|10*|360|365|1024|3600|86400)$/;

/** What the host itself wrote. A word that is here, an enum's say, is vocabulary even though the data has it too. */
export function vocabularyOf({ callables }: Grants): Set<string> {
  const texts = [...callables.values()].flatMap((callable) => [
    callable.description,
    signatureText(callable.signature.input.type, callable.signature.output.type),
    (callable.kind === "agent" && callable.prompt) || "",
  ]);
  const found = (pattern: RegExp): string[] => texts.flatMap((text) => text.match(pattern) ?? []);
  return new Set([...found(/[\p{L}\p{N}_-]+(?:\.\d+)?/gu), ...found(/"[^"]*"/g).map((text) => text.slice(1, -1))]);
}

const leavesOf = (form: Form): Form[] => ("items" in form ? form.items.flatMap(leavesOf) : [form]);

/** All that one mission was given, and a way to tell whether its model copied any of it into a helper. */
export class MissionData {
  readonly secrets: SecretValues;
  private readonly data: Data;
  private readonly values: Set<string>;
  private readonly vocabulary: ReadonlySet<string>;

  constructor(
    record: MissionRecord,
    journal: Journal,
    hostSecrets: readonly string[],
    vocabulary: ReadonlySet<string>,
  ) {
    const { job } = journal;
    const earlier =
      "agent" in job ? job.chat?.messages.filter(({ role }) => role === "user").map(({ content }) => content) : [];
    const said = "agent" in job && job.chat ? [job.chat.message, ...(earlier ?? [])] : [];
    const results = journal.entries.flatMap((entry) =>
      entry.type === "call" && entry.kind === "tool" && "value" in entry.reply ? [entry.reply.value] : [],
    );
    this.data = [argsOf(job), record.context ?? null, record.tenant ?? null, said, results];
    this.values = new Set(scalarsIn(this.data));
    this.secrets = secretsOf(record, journal, hostSecrets);
    this.vocabulary = vocabulary;
  }

  /** Why a helper must stay with its mission. The reason never quotes what was found. */
  obstacleIn(helper: Helper): string | undefined {
    const definitions = [helper, ...helper.needs];
    const leaves = definitions.flatMap((definition) => partsOf(definition).rest.flatMap(leavesOf));
    const words = [...definitions.map(({ name }) => name), ...leaves.map(formSource)];
    if (words.some((word) => this.secrets.holds(word))) return "It holds a secret.";
    if (leaves.some((leaf) => this.isCopied(leaf)))
      return "It holds a value from its mission's data, and should take that as an argument.";
    return undefined;
  }

  /** Whether a docstring is fit to keep. */
  allows(text: string): boolean {
    return !this.secrets.holds(text) && !this.quotes(text);
  }

  private isCopied(form: Form): boolean {
    if (form.kind !== "literal") return false;
    const keyword = keywordName(form);
    const text = keyword ?? (typeof form.value === "string" ? form.value : formSource(form));
    if (this.vocabulary.has(text) || !/[\p{L}\p{N}]/u.test(text)) return false;
    if (keyword !== undefined) return this.values.has(text) && !toJson(this.data).includes(`${toJson(text)}:`);
    if (typeof form.value === "string") return this.values.has(text) || this.quotes(text);
    if (!/\d/.test(text) || PLAIN_NUMBER.test(text.replace(/\.0$/, ""))) return false;
    return this.values.has(text) || this.values.has(String(Number(text))) || this.quotes(text, SHORTEST_VALUE);
  }

  private quotes(text: string, shortestExcerpt = SHORTEST_EXCERPT): boolean {
    for (const value of this.values) {
      if (value.length >= SHORTEST_VALUE && text.includes(value) && !this.vocabulary.has(value)) return true;
      if (text.length >= shortestExcerpt && value.includes(text)) return true;
    }
    return false;
  }
}
