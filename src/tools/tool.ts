import type { Data } from "../data/data.ts";
import { shareIdentity } from "../data/error-identity.ts";
import { type Schema, type Signature, signatureOf } from "../lisp/signatures/contract.ts";
import { type AsData, changingDefault } from "../lisp/signatures/schema.ts";
import { type Descriptor, describe } from "./descriptor.ts";
import { checkQuota, type Quota } from "./quota.ts";
import type { Register, Untyped } from "./register.ts";
import { type ApprovalRule, mistakeInReview, type Summary } from "./review.ts";
import type { KeepingLiterals, ParamsIn, ResultIn, Unchecked, WellFormed } from "./signature-types.ts";

/** Thrown by a tool to say that nothing happened. Any other throw from a write leaves it in doubt. */
export class Declined extends Error {
  override readonly name = "Declined";
  /** Asks for the call to be tried again after this long. */
  readonly retryAfterMs: number | undefined;

  constructor(message: string, options: { retryAfterMs?: number | undefined } = {}) {
    super(message);
    this.retryAfterMs = options.retryAfterMs;
  }
}
shareIdentity(Declined, "Declined");

type RegisteredContext = Register extends { context: infer Context } ? AsData<Context> : Data;

/** Given to every hook of a tool, and hidden from the model. */
export interface Caller {
  mission: string;
  tenant: string | undefined;
  context: RegisteredContext | undefined;
}

/** What the runtime's `credentials` gave for this call. */
type WithCredentials = Register extends { credentials: infer Given }
  ? { credentials: Given }
  : { credentials?: Untyped };

export interface CallContext extends Caller, WithCredentials {
  /** For a write: the same each time that write is sent. Pass it to the service. Empty for a read. */
  idempotencyKey: string;
  signal: AbortSignal;
}

/** These hold across all the processes of a store. */
export interface RateLimits {
  concurrency?: number | undefined;
  requestsPerMinute?: number | undefined;
}

export type Resolution<Result = unknown> = { done: Result } | { notDone: true };

type Maybe<T> = T | Promise<T>;

type NeedsApproval<Args> = (
  args: Args,
  mission: Caller & { writes: { tool: string; args: Untyped }[] },
) => Maybe<boolean>;

/** `Result` is what `run` gives, and `Recorded` is that as data, which `undo` is given. */
export interface ToolSpec<Args = Record<string, Untyped>, Result = unknown, Recorded = Untyped> extends RateLimits {
  description?: string;
  signature?: string;
  input?: Schema<unknown, Args>;
  output?: Schema<Result, unknown>;
  /** Unstated means write. */
  effect?: "read" | "write" | ((args: Args) => "read" | "write");
  once?: boolean | { key(args: Args, caller: Caller): string | number | bigint };
  /** Its earlier names, oldest first. It keeps their business keys, writes, doubts and plans. */
  formerly?: string[];
  /** The service treats a repeated `idempotencyKey` as the same request for this long. */
  idempotent?: { forMs: number };
  /** Finds out whether a write in doubt happened. Gives nothing when it cannot tell. */
  reconcile?(args: Args, context: CallContext): Maybe<Resolution<Result> | undefined | null>;
  /** Reverses a write that was made. It is a write itself: throw `Declined` if nothing happened. */
  undo?(args: Args, result: NoInfer<Recorded>, context: CallContext): unknown;
  approval?: boolean | NeedsApproval<Args> | ApprovalRule<NeedsApproval<Args>>;
  /** By argument, the tool that must have given its value in this mission. Any other value is held for a person. */
  from?: Record<string, string | string[]>;
  /** What a reviewer is shown beside the arguments. */
  summary?(args: Args): string | Summary;
  quota?: Quota<Args, Caller>;
  /** For a read: equal calls in one mission share a result until its next write. */
  cache?: boolean;
  /** Names of fields that plans, prompts, the console and exports hide. */
  secret?: string[];
  /** Stands in for `run` in `corpus compare`, for a call that was not recorded. Gives nothing when it cannot say. */
  fixture?(args: Args): Maybe<NoInfer<Result> | undefined>;
  /** Overrides the `toolTimeoutMs` limit. */
  timeoutMs?: number;
  run(args: Args, context: CallContext): Maybe<NoInfer<Result>>;
}

export interface Tool extends Descriptor {
  readonly kind: "tool";
  readonly spec: ToolSpec<unknown>;
  /** Those that it shares with the other tools of its upstream. */
  readonly upstreamLimits?: (RateLimits & { name: string }) | undefined;
}

export const KEY_ARGUMENT = "idempotency-key";

export const isKeyArgument = (name: string): boolean => /^idempotency[-_]?key$/i.test(name);

export const isNameList = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((name) => typeof name === "string" && name !== "");

/** The options that a read cannot have. */
export const FOR_WRITES = ["once", "idempotent", "reconcile", "undo", "approval", "quota", "from"] as const;

export function checkRateLimits({ concurrency, requestsPerMinute }: RateLimits, refuse: (why: string) => never): void {
  if (concurrency !== undefined && !(Number.isInteger(concurrency) && concurrency > 0))
    refuse("concurrency must be a whole number, at least 1.");
  if (requestsPerMinute !== undefined && !(typeof requestsPerMinute === "number" && requestsPerMinute > 0))
    refuse("requestsPerMinute must be a number above 0.");
}

function refuseMistakes(spec: ToolSpec<unknown>): void {
  const refuse = (message: string): never => {
    throw new TypeError(`Bad tool${spec?.description ? ` "${spec.description}"` : ""}: ${message}`);
  };
  if (typeof spec?.run !== "function") refuse("run must be a function.");
  if (spec.fixture !== undefined && typeof spec.fixture !== "function") refuse("fixture must be a function.");
  if (spec.undo !== undefined && typeof spec.undo !== "function")
    refuse("undo must be a function: (args, result, call) => ….");
  const { effect = "write", once, idempotent } = spec;
  if (effect !== "read" && effect !== "write" && typeof effect !== "function")
    refuse('effect must be "read" or "write".');
  if (typeof once === "object" ? typeof once?.key !== "function" : once && once !== true)
    refuse("once must be true or { key: (args) => … }.");
  if (spec.formerly !== undefined && !isNameList(spec.formerly))
    refuse('formerly must be a list of its earlier names, such as ["take_payment"].');
  if (idempotent !== undefined && !(idempotent?.forMs > 0))
    refuse("idempotent must be { forMs }, the time for which the service remembers a key.");
  if (spec.quota !== undefined) checkQuota(spec.quota, refuse);
  checkRateLimits(spec, refuse);
  const forWrites = FOR_WRITES.find((option) => spec[option]);
  if (effect === "read" && forWrites) refuse(`${forWrites} is for writes, and this is a read.`);
  if (effect === "write" && spec.cache) refuse('cache is for reads. Add effect: "read" if it changes nothing.');
  const changing = effect !== "read" && spec.input && changingDefault(spec.input);
  if (changing)
    refuse(`the default of ${changing} differs each time, so a retry would be another write. Make that value in run.`);
}

export const TOOL_OPTIONS = [
  "description",
  "signature",
  "input",
  "output",
  "effect",
  "once",
  "formerly",
  "idempotent",
  "reconcile",
  "undo",
  "approval",
  "from",
  "summary",
  "quota",
  "concurrency",
  "requestsPerMinute",
  "cache",
  "secret",
  "fixture",
  "timeoutMs",
  "run",
];

type Returned<Text extends string, Result> = NoInfer<ResultIn<Text, "returned", Result>> | KeepingLiterals<Text>;

type Recorded<Text extends string, Result> = ResultIn<
  Text,
  "received",
  unknown extends Result ? Untyped : AsData<Result>
>;

/** A tool's options, with the types that its signature gives, or else those of its schemas. */
interface TypedToolSpec<Args, Result, Text extends string, Given>
  extends Omit<
    ToolSpec<ParamsIn<Text, "received", Args>, Returned<Text, Result>, Recorded<Text, Result>>,
    "signature" | "input" | "output" | "run"
  > {
  signature?: WellFormed<Text>;
  input?: Schema<unknown, Args>;
  output?: Schema<Result, unknown>;
  run(
    args: ParamsIn<Text, "received", Args>,
    context: CallContext,
  ): Maybe<Returned<Text, Result> | Unchecked<Text, Given>>;
}

/** Defines a function that programs may call. Its `signature`, or its `input` and `output`, type its hooks. */
export function tool<
  Args = Record<string, Untyped>,
  Result = unknown,
  Text extends string = string,
  const Given = never,
>(options: TypedToolSpec<Args, Result, Text, Given>): Tool {
  const spec = options as ToolSpec<unknown>;
  refuseMistakes(spec);
  const signature: Signature = signatureOf(spec);
  const mistake = mistakeInReview(spec, signature);
  if (mistake) throw new TypeError(`Bad tool: ${mistake}`);
  return { kind: "tool", ...describe("tool", spec, signature, TOOL_OPTIONS), spec };
}
