import type { Data } from "../../data/data.ts";
import { toJson } from "../../data/json.ts";
import { argsOf } from "../../ledger/entries.ts";
import type { Journal } from "../../ledger/journal.ts";
import type { MissionRecord } from "../../ledger/missions.ts";
import { payloadsOf } from "../../ledger/secrets.ts";
import { type Form, formSource, keywordName } from "../../lisp/forms.ts";
import { signatureText } from "../../lisp/signatures/type.ts";
import type { Grants } from "../../tools/grants.ts";
import { isFieldName, type SecretValues, scalarsIn, secretsOf } from "../corpus/secrets.ts";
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

/** A model that copies a value may change its case, or how it is spaced. A number keeps its point. */
const folded = (text: string): string => text.toLowerCase().replace(/(?<=[\p{L}\p{N}])[\s-]+(?=[\p{L}\p{N}])/gu, "");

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
    const replies = journal.entries.flatMap((entry) =>
      entry.type === "call" && entry.kind === "tool" ? [entry.reply] : [],
    );
    const results = replies.map((reply) =>
      "value" in reply ? reply.value : "error" in reply ? (reply.error.data ?? null) : null,
    );
    // An error is prose, and a program may well look for its words. What stands in it with a digit is data.
    const inErrors = replies.flatMap(
      (reply) => ("error" in reply && reply.error.message.match(/[\p{L}\p{N}@._-]*[\p{N}@][\p{L}\p{N}@._-]*/gu)) || [],
    );
    const past = "history" in job || "chat" in job ? payloadsOf({ type: "job", job }) : null;
    this.data = [argsOf(job), past, record.context ?? null, record.tenant ?? null, said, results];
    const quoted = inErrors.map((word) => word.replace(/\.+$/, "")).filter((word) => word.length >= SHORTEST_VALUE);
    this.values = new Set([...scalarsIn(this.data), ...quoted].map(folded));
    this.secrets = secretsOf(record, journal, hostSecrets);
    this.vocabulary = new Set([...vocabulary].map(folded));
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
    return !this.secrets.holds(text) && !this.quotes(folded(text));
  }

  private isCopied(form: Form): boolean {
    // A local can be named after the data too, as in acct-40021.
    if (form.kind === "symbol") return /\d{4}/.test(form.name) && this.quotes(folded(form.name));
    if (form.kind !== "literal") return false;
    const keyword = keywordName(form);
    const text = folded(keyword ?? (typeof form.value === "string" ? form.value : formSource(form)));
    if (this.vocabulary.has(text) || !/[\p{L}\p{N}]/u.test(text)) return false;
    if (keyword !== undefined)
      return this.values.has(text) && !(isFieldName(keyword) && toJson(this.data).includes(`${toJson(keyword)}:`));
    if (typeof form.value === "string" || text.startsWith('#"')) return this.values.has(text) || this.quotes(text);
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
