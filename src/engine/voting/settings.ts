import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import type { Untyped } from "../../tools/register.ts";

/** `"judge"` is the built-in judge, and `{ judge }` names one of the runtime's agents. */
export type EscalationStep = "round" | "judge" | { judge: string } | "person";

export type Compare = (a: Untyped, b: Untyped) => boolean;

export interface CandidateOptions {
  /** Defaults to the number of `models` or `prompts`. */
  n?: number | undefined;
  quorum?: number | "majority" | "unanimous" | undefined;
  /** With `"quorum"`, only as many start as could decide, and more as they disagree. That is cheaper, and slower. */
  start?: "all" | "quorum" | undefined;
  /** Aliases, dealt to the candidates in turn. */
  models?: string[] | undefined;
  /** Advice that is added to the task, dealt to the candidates in turn. */
  prompts?: string[] | undefined;
  /** What to try, in order, when there is no quorum. A person is always the last resort. */
  escalate?: EscalationStep | EscalationStep[] | undefined;
  /** Whether two values agree. Writes are always compared exactly. */
  compare?: Compare | undefined;
  /** How long the slower half may take once the faster half has ended. */
  patienceMs?: number | undefined;
}

/** As they are stored with a mission. */
export type VoteSettings = {
  n: number;
  quorum: number;
  start?: "quorum";
  models: string[];
  prompts: string[];
  escalate: Exclude<EscalationStep, "person">[];
  /** The caller gave a `compare`, which cannot be stored. */
  compares: boolean;
  patienceMs: number | null;
};

const MOST_CANDIDATES = 100;
const OPTIONS = ["n", "quorum", "start", "models", "prompts", "escalate", "compare", "patienceMs"];

function refuse(message: string): never {
  throw new TypeError(`candidates${message}`);
}

const isWithin = (count: unknown, most: number): count is number =>
  Number.isInteger(count) && (count as number) >= 1 && (count as number) <= most;

const isEscalation = (step: unknown): boolean =>
  step === "round" || step === "judge" || typeof (step as { judge?: unknown } | null)?.judge === "string";

/** Checks the `candidates` option. One candidate with nothing to set it apart is an ordinary run. */
export function voteSettings(given: number | CandidateOptions | undefined): VoteSettings | undefined {
  if (given === undefined || given === 1) return undefined;
  const options = typeof given === "object" && given !== null ? given : { n: given };
  refuseUnknownOptions("candidates", options, OPTIONS);
  const { models = [], prompts = [], quorum: asked = "majority", start = "all", compare, patienceMs } = options;
  for (const [name, list] of Object.entries({ models, prompts })) {
    if (!Array.isArray(list) || list.some((item) => typeof item !== "string"))
      refuse(`.${name} must be a list of strings.`);
  }
  const { n = Math.max(models.length, prompts.length) } = options;
  if (!isWithin(n, MOST_CANDIDATES)) refuse(` must be a whole number from 1 to ${MOST_CANDIDATES}, or have one as n.`);
  const quorum = asked === "majority" ? Math.floor(n / 2) + 1 : asked === "unanimous" ? n : asked;
  if (!isWithin(quorum, n)) refuse(`.quorum must be "majority", "unanimous" or a whole number from 1 to ${n}.`);
  if (start !== "all" && start !== "quorum") refuse('.start must be "all" or "quorum".');
  const steps = [options.escalate ?? []].flat();
  const escalate = (steps.at(-1) === "person" ? steps.slice(0, -1) : steps) as VoteSettings["escalate"];
  if (!escalate.every(isEscalation))
    refuse(
      '.escalate must be "round", "judge", { judge: agentName } or "person", or a list of them with "person" last.',
    );
  if (compare !== undefined && typeof compare !== "function") refuse(".compare must be a function of two values.");
  if (patienceMs !== undefined && !(typeof patienceMs === "number" && patienceMs >= 0))
    refuse(".patienceMs must be a number, at least 0.");
  const settings = {
    n,
    quorum,
    models,
    prompts,
    escalate,
    compares: compare !== undefined,
    patienceMs: patienceMs ?? null,
  };
  return start === "quorum" ? { ...settings, start } : settings;
}
