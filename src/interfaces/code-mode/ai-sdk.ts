import type { Runtime } from "../../api/runtime.ts";
import { toJson } from "../../data/json.ts";
import { DEFAULT_LIMITS, withLimits } from "../../engine/limits.ts";
import type { PlanSummary } from "../../ledger/outcome.ts";
import { refuseUnknownOptions } from "../../tools/descriptor.ts";
import { evalDescription, PROGRAM_DOC } from "./description.ts";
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
}

const OPTIONS = ["writes", "review", "maxCharacters", "data", "model", "limits", "tenant", "context"];

const jsonSchema = (): Record<string, unknown> => ({
  type: "object",
  properties: { program: { type: "string", description: PROGRAM_DOC } },
  required: ["program"],
});

/** A Standard Schema, which the AI SDK takes as it is. */
const inputSchema = {
  "~standard": {
    version: 1 as const,
    vendor: "onceover",
    types: undefined as { input: Input; output: Input } | undefined,
    validate(value: unknown): { value: Input } | { issues: { message: string }[] } {
      const { program } = Object(value);
      return typeof program === "string" ? { value: { program } } : { issues: [{ message: "program is a string." }] };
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

/** An AI SDK tool that runs the model's programs in one session. Make one for each conversation. */
export function codeMode(runtime: Runtime, options: CodeModeOptions = {}): CodeModeTool {
  refuseUnknownOptions("codeMode", options, OPTIONS);
  const { review, ...rest } = options;
  const { writes = "hold", maxCharacters = 1, data = {} } = rest;
  if (writes !== "hold" && writes !== "allow") throw new TypeError('writes must be "hold" or "allow".');
  if (!(Number.isInteger(maxCharacters) && maxCharacters > 0))
    throw new TypeError("maxCharacters must be a whole number, at least 1.");
  withLimits(DEFAULT_LIMITS, rest.limits);
  let opening: Promise<Workspace> | undefined;
  return {
    description: evalDescription(runtime.host.grants.forTenant(rest.tenant), writes, Object.keys(data)),
    inputSchema,
    async execute({ program }, { abortSignal } = {}) {
      opening ??= import("./workspace.ts").then(({ Workspace }) => new Workspace(runtime, rest));
      const workspace = await opening;
      const item = await workspace.eval(program, "", abortSignal);
      while (item.outcome.status === "planned" && !abortSignal?.aborted) {
        const { plan } = item.outcome;
        const answer = await review?.(structuredClone(plan));
        if (!answer) break;
        if (typeof answer.approved !== "boolean" || !answer.by)
          throw new TypeError("review must give { approved, by }, or nothing.");
        await workspace.decide(item, plan.id, answer.approved, answer.by);
      }
      return toJson(workspace.report(item));
    },
    close: async () => (await opening)?.closeSession(""),
  };
}
