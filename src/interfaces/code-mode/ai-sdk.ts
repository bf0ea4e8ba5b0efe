import { checkName } from "../../api/options.ts";
import type { Runtime } from "../../api/runtime.ts";
import { toJson } from "../../data/json.ts";
import { DEFAULT_LIMITS, withLimits } from "../../engine/limits.ts";
import type { PlanSummary } from "../../ledger/outcome.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import { checkBudget } from "./budget.ts";
import { CURSOR_DOC, evalDescription, PROGRAM_DOC } from "./description.ts";
import type { Workspace, WorkspaceOptions } from "./workspace.ts";

export interface CodeModeOptions extends WorkspaceOptions {
  /** Asked about each plan while the model waits. Give nothing to leave the plan for later. */
  review?(plan: PlanSummary): Review | undefined | Promise<Review | undefined>;
}

interface Review {
  approved: boolean;
  by: string;
}

interface Input {
  program: string;
  cursor?: string | undefined;
}

const OPTIONS = [
  "id",
  "budget",
  "labels",
  "writes",
  "review",
  "maxCharacters",
  "data",
  "model",
  "limits",
  "tenant",
  "context",
];

const jsonSchema = (): Record<string, unknown> => ({
  type: "object",
  properties: {
    program: { type: "string", description: PROGRAM_DOC },
    cursor: { type: "string", description: CURSOR_DOC },
  },
  required: ["program"],
});

/** A Standard Schema, which the AI SDK takes as it is. */
const inputSchema = {
  "~standard": {
    version: 1 as const,
    vendor: "onceover",
    types: undefined as { input: Input; output: Input } | undefined,
    validate(value: unknown): { value: Input } | { issues: { message: string }[] } {
      const { program, cursor } = Object(value);
      if (typeof program !== "string") return { issues: [{ message: "program is a string." }] };
      // Some models fill in every field, with null or nothing for those that they do not mean.
      if (cursor && typeof cursor !== "string") return { issues: [{ message: "cursor is a string." }] };
      return { value: { program, ...(cursor && { cursor }) } };
    },
    jsonSchema: { input: jsonSchema, output: jsonSchema },
  },
};

export interface CodeModeTool {
  description: string;
  inputSchema: typeof inputSchema;
  /** Gives JSON text, in which 64-bit ids are whole. */
  execute(input: Input, call?: { abortSignal?: AbortSignal | undefined }): Promise<string>;
  /** Frees the session's memory. */
  close(): Promise<void>;
}

/** An AI SDK tool that runs the model's programs in one session. Make one for each conversation, or give it an `id`. */
export function codeMode(runtime: Runtime, options: CodeModeOptions = {}): CodeModeTool {
  refuseUnknownOptions("codeMode", options, OPTIONS);
  const { review, ...rest } = options;
  const { writes = "hold", maxCharacters = 1, data = {} } = rest;
  if (writes !== "hold" && writes !== "allow") throw new TypeError('writes must be "hold" or "allow".');
  if (!(Number.isInteger(maxCharacters) && maxCharacters > 0))
    throw new TypeError("maxCharacters must be a whole number, at least 1.");
  checkName("id", rest.id);
  checkBudget(rest.budget);
  withLimits(DEFAULT_LIMITS, rest.limits);
  let opening: Promise<Workspace> | undefined;
  return {
    description: evalDescription(runtime.host.grants.forTenant(rest.tenant), writes, Object.keys(data)),
    inputSchema,
    async execute({ program, cursor }, { abortSignal } = {}) {
      opening ??= import("./workspace.ts").then(({ Workspace }) => new Workspace(runtime, rest));
      const workspace = await opening;
      if (cursor) return toJson(await workspace.reporter.page(cursor));
      let item = await workspace.eval(program, "", abortSignal);
      while (item.outcome.status === "planned" && !abortSignal?.aborted) {
        const { plan } = item.outcome;
        const answer = await review?.(structuredClone(plan));
        if (!answer) break;
        if (typeof answer.approved !== "boolean" || !answer.by)
          throw new TypeError("review must give { approved, by }, or nothing.");
        item = await workspace.decide(
          { plan: plan.id, revision: item.plan?.revision ?? 0 },
          answer.approved,
          answer.by,
        );
        // It needs other people's approval too, or was edited meanwhile.
        if (item.plan?.id === plan.id) break;
      }
      return toJson(await workspace.reporter.report(item, abortSignal));
    },
    close: async () => (await opening)?.closeSession(""),
  };
}
