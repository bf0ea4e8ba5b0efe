import { type DataMap, ownValue } from "../../data/data.ts";
import { didYouMean } from "../../data/suggest.ts";
import { type Signature, signatureOf } from "../../lisp/signatures/contract.ts";
import { schemaOf } from "../../lisp/signatures/from-json-schema.ts";
import { fromJsonSchema, type JsonSchema } from "../../lisp/signatures/json-schema.ts";
import type { Type } from "../../lisp/signatures/type.ts";
import { type CallContext, Declined, isNameList, type Tool, tool } from "../tool.ts";
import { ownRules, type ToolRules, type UpstreamOptions } from "./options.ts";
import { isForWrites, picked } from "./rules.ts";

/** The upstream answered, and said that the call failed. Whether anything happened is for the rules to say. */
export class ReportedFailure extends Error {
  readonly status: number | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, { status, retryAfterMs }: { status?: number; retryAfterMs?: number | undefined } = {}) {
    super(message);
    this.status = status;
    this.retryAfterMs = retryAfterMs;
  }
}

/** One of an upstream's tools, as the upstream describes it. */
export interface Offer {
  name: string;
  description: string;
  /** Worked out when first needed, since an upstream may offer thousands. */
  input(): JsonSchema;
  output(): JsonSchema | undefined;
  /** What holds unless the config says otherwise. `rules` are the config's. */
  defaults(rules: ToolRules): ToolRules;
  call(args: DataMap, context: CallContext): Promise<unknown>;
}

function matches(pattern: string, name: string): boolean {
  const parts = pattern.split("*").map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`, "s").test(name);
}

/** Escapes only what would end a symbol, and the escape itself, so that distinct names stay distinct. */
const symbolFor = (name: string): string =>
  name.replace(/[\s,;()[\]{}"\\@^`~%*\p{C}]/gu, (char) => `%${Buffer.from(char).toString("hex")}`);

function signatureFor(offer: Offer): Signature {
  let type: Type | undefined;
  // A real service's answers stray from its description, and refusing them would help nobody.
  return {
    input: signatureOf({ input: schemaOf(offer.input()) }).input,
    output: {
      advisory: true,
      get type() {
        type ??= fromJsonSchema(offer.output() ?? {});
        return type;
      },
    },
  };
}

function toTool(offer: Offer, configured: ToolRules): Tool {
  const { declined, ...rules } = { ...offer.defaults(configured), ...configured };
  // A rule given for a whole upstream applies to those of its tools that it can.
  const applicable =
    rules.effect === "read"
      ? picked(rules, (name) => !isForWrites(name))
      : rules.effect === "write"
        ? { ...rules, cache: false }
        : rules;
  const run = (args: DataMap, context: CallContext): Promise<unknown> =>
    offer.call(args, context).catch((error) => {
      const isDecline =
        error instanceof ReportedFailure && (typeof declined === "function" ? declined(error) : declined);
      throw isDecline ? new Declined(error.message, error) : error;
    });
  let signature: Signature | undefined;
  return {
    ...tool({ ...applicable, description: offer.description, run }),
    get signature() {
      signature ??= signatureFor(offer);
      return signature;
    },
  };
}

/** A rule that names no tool is a mistake, and may be the one that was meant to ask for approval. */
export function refuseUnmatched(
  server: string,
  { allow = [], tools = {} }: UpstreamOptions,
  offers: readonly Offer[],
): void {
  const names = offers.map(({ name }) => name);
  const unmatched = [...allow, ...Object.keys(tools)].find((pattern) => !names.some((name) => matches(pattern, name)));
  if (unmatched !== undefined)
    throw new TypeError(`The upstream ${server} has no tool ${unmatched}.${didYouMean(unmatched, names)}`);
}

export function toolsFor(
  server: string,
  options: UpstreamOptions,
  offers: readonly Offer[],
): [name: string, tool: Tool][] {
  const { allow = ["*"], tools = {} } = options;
  return offers
    .filter(({ name }) => allow.some((pattern) => matches(pattern, name)))
    .map((offer) => {
      const specific = Object.entries(tools).flatMap(([pattern, rules]) =>
        matches(pattern, offer.name) ? [rules] : [],
      );
      const rules: ToolRules = Object.assign(ownRules(options), ...specific);
      const own = ownValue(tools, offer.name);
      // Whoever asks for a write's safeguards on this very tool must get them, whatever the upstream calls it.
      const isGuarded = Object.entries(own ?? {}).some(([name, rule]) => rule && isForWrites(name));
      if (isGuarded && typeof rules.effect !== "function") rules.effect = "write";
      const symbol = symbolFor(offer.name);
      if (isNameList(rules.formerly)) rules.formerly = rules.formerly.map((name) => name.split("*").join(symbol));
      return [`${server}.${symbol}`, toTool(offer, rules)];
    });
}
