import { type Data, type DataMap, isDataMap, ownValue } from "../../data/data.ts";
import { didYouMean } from "../../data/suggest.ts";
import { type Signature, signatureOf } from "../../lisp/signatures/contract.ts";
import { schemaOf } from "../../lisp/signatures/from-json-schema.ts";
import { fromJsonSchema, type JsonSchema } from "../../lisp/signatures/json-schema.ts";
import { ANY, ANY_PARAMS, type Type } from "../../lisp/signatures/type.ts";
import { messageOf } from "../call.ts";
import { type CallContext, checkRateLimits, Declined, isNameList, type Tool, tool } from "../tool.ts";
import { ownRules, type ToolRules, type UpstreamOptions } from "./options.ts";
import { isForWrites, picked, RULES, type Rules } from "./rules.ts";

/** The upstream answered, and said that the call failed. Whether anything happened is for the rules to say. */
export class ReportedFailure extends Error {
  readonly status: number | undefined;
  /** Whether nothing happened, unless a rule says otherwise. */
  readonly isRefusal: boolean;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, known: Partial<Pick<ReportedFailure, "status" | "isRefusal" | "retryAfterMs">> = {}) {
    super(message);
    this.status = known.status;
    this.isRefusal = known.isRefusal ?? false;
    this.retryAfterMs = known.retryAfterMs;
  }
}

/** Some services, such as Slack, report a failure within a success. */
export const saysNo = (result: Data): boolean => isDataMap(result) && (result.ok === false || result.success === false);

/** One of an upstream's tools, as the upstream describes it. */
export interface Offer {
  name: string;
  description: string;
  /** Worked out when first needed, since an upstream may offer thousands. */
  input(rules: ToolRules): JsonSchema;
  output(rules: ToolRules): JsonSchema | undefined;
  /** What holds unless the config says otherwise. */
  defaults: ToolRules;
  call(args: DataMap, context: CallContext, rules: ToolRules): Promise<unknown>;
}

/** Told what comes of connecting to an upstream. */
export interface Listener {
  onOffers(offers: Offer[]): void;
  onFailure(error: unknown): void;
}

function matches(pattern: string, name: string): boolean {
  const parts = pattern.split("*").map((part) => part.replace(/[^\w]/g, "\\$&"));
  return new RegExp(`^${parts.join(".*")}$`, "s").test(name);
}

/** Escapes only what would end a symbol, and the escape itself, so that distinct names stay distinct. */
const symbolFor = (name: string): string =>
  name.replace(/[\s,;()[\]{}"\\@^`~%*\p{C}]/gu, (char) => `%${Buffer.from(char).toString("hex")}`);

/** A tool whose schema cannot be read is still listed, and says why to whoever calls it. */
function inputOf(offer: Offer, rules: ToolRules): Signature["input"] {
  try {
    return signatureOf({ input: schemaOf(offer.input(rules)) }).input;
  } catch (error) {
    const issues = [{ message: `its upstream describes it in a way that cannot be used. ${messageOf(error)}` }];
    return {
      type: ANY_PARAMS,
      schema: { "~standard": { ...schemaOf({})["~standard"], validate: () => ({ issues }) } },
    };
  }
}

function resultTypeOf(offer: Offer, rules: ToolRules): Type {
  try {
    return fromJsonSchema(offer.output(rules) ?? {});
  } catch {
    return ANY;
  }
}

function signatureFor(offer: Offer, rules: ToolRules): Signature {
  let type: Type | undefined;
  // A real service's answers stray from its description, and refusing them would help nobody.
  return {
    input: inputOf(offer, rules),
    output: {
      advisory: true,
      get type() {
        type ??= resultTypeOf(offer, rules);
        return type;
      },
    },
  };
}

function toTool(offer: Offer, configured: ToolRules, upstreamLimits: Tool["upstreamLimits"]): Tool {
  const rules = { ...offer.defaults, ...configured };
  const { effect, declined } = rules;
  // A rule given for a whole upstream applies to those of its tools that it can.
  const applies = (name: string): boolean =>
    RULES.includes(name) && (effect === "read" ? !isForWrites(name) : effect !== "write" || name !== "cache");
  const applicable: Rules = picked(rules, applies);
  const run = (args: DataMap, context: CallContext): Promise<unknown> =>
    offer.call(args, context, rules).catch(async (error) => {
      if (!(error instanceof ReportedFailure)) throw error;
      const isDecline = typeof declined === "function" ? await declined(error) : (declined ?? error.isRefusal);
      throw isDecline ? new Declined(error.message, error) : error;
    });
  let signature: Signature | undefined;
  return {
    ...tool({ ...applicable, description: offer.description, run }),
    upstreamLimits,
    get signature() {
      signature ??= signatureFor(offer, rules);
      return signature;
    },
  };
}

/** A rule that names no tool is a mistake, and may be the one that was meant to ask for approval. */
export function refuseUnmatched(
  server: string,
  { allow = [], deny = [], tools = {} }: UpstreamOptions,
  offers: readonly Offer[],
): void {
  const names = offers.map(({ name }) => name);
  const unmatched = [...allow, ...deny, ...Object.keys(tools)].find(
    (pattern) => !names.some((name) => matches(pattern, name)),
  );
  if (unmatched !== undefined)
    throw new TypeError(`The upstream ${server} has no tool ${unmatched}.${didYouMean(unmatched, names)}`);
}

export function toolsFor(
  server: string,
  options: UpstreamOptions,
  offers: readonly Offer[],
): [name: string, tool: Tool][] {
  const { allow = ["*"], deny = [], tools = {} } = options;
  // A service counts its calls together, so the upstream's own limits are one for all its tools.
  const { concurrency, requestsPerMinute, ...forEach } = ownRules(options);
  const limits =
    (concurrency ?? requestsPerMinute) === undefined ? undefined : { name: server, concurrency, requestsPerMinute };
  checkRateLimits(limits ?? {}, (why) => {
    throw new TypeError(`The upstream ${server}'s ${why}`);
  });
  const isAmong = (patterns: string[], name: string): boolean => patterns.some((pattern) => matches(pattern, name));
  return offers
    .filter(({ name }) => isAmong(allow, name) && !isAmong(deny, name))
    .map((offer) => {
      const specific = Object.entries(tools).flatMap(([pattern, rules]) =>
        matches(pattern, offer.name) ? [rules] : [],
      );
      const rules: ToolRules = Object.assign({}, forEach, ...specific);
      const own = ownValue(tools, offer.name);
      // Whoever asks for a write's safeguards on this very tool must get them, whatever the upstream calls it.
      const isGuarded = Object.entries(own ?? {}).some(([name, rule]) => rule && isForWrites(name));
      if (isGuarded && typeof rules.effect !== "function") rules.effect = "write";
      const symbol = symbolFor(offer.name);
      if (isNameList(rules.formerly)) rules.formerly = rules.formerly.map((name) => name.split("*").join(symbol));
      return [`${server}.${symbol}`, toTool(offer, rules, limits)];
    });
}
