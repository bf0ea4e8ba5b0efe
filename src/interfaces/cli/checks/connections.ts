import type { Runtime } from "../../../api/runtime.ts";
import { Cancellation } from "../../../supervisors/cancellation.ts";
import type { UpstreamOptions } from "../../../tools/upstreams/options.ts";
import type { Check, Finding } from "./check.ts";

const PATIENCE_MS = 60_000;
/** The least that every provider accepts. */
const REPLY_TOKENS = 16;
const NO_CONFIG: Finding = { status: "skip", message: "It needs the config." };

/** A runtime starts without an upstream that is down, so this is where that is told. */
export const checkUpstreams: Check = ({ runtime }) => {
  const upstreams = runtime instanceof Error ? [] : [...runtime.host.grants.upstreams];
  return upstreams.map(([server, outage]) =>
    outage ? { status: "fail", message: outage } : { status: "ok", message: `${server} has listed its tools.` },
  );
};

async function askAlias({ host }: Runtime, alias: string): Promise<Finding> {
  const model = host.aliases.resolve(alias);
  if ("error" in model) return { status: "skip", message: `The model ${alias} cannot be asked.` };
  const within = new Cancellation();
  const timer = setTimeout(
    () => within.cancel(new Error(`The model ${alias} did not answer in a minute.`)),
    PATIENCE_MS,
  );
  const messages = [{ role: "user" as const, content: "Say ok." }];
  try {
    const answer = await model.complete({ system: "Be brief.", messages, maxOutputTokens: REPLY_TOKENS, within }, true);
    // A model that spends so few tokens on reasoning has answered all the same.
    if (!("error" in answer) || answer.error.reason === "output-limit")
      return { status: "ok", message: `The model ${alias} answered.` };
    return { status: "fail", message: answer.error.message };
  } catch (error) {
    return { status: "fail", message: (error as Error).message };
  } finally {
    clearTimeout(timer);
  }
}

/** An MCP server has been asked for its tools by now, but a description says nothing of its service. */
async function askService(runtime: Runtime, server: string): Promise<Finding> {
  const [name] =
    [...runtime.host.grants.callables].find(
      ([name, tool]) =>
        name.startsWith(`${server}.`) &&
        tool.kind === "tool" &&
        tool.spec.effect === "read" &&
        tool.signature.input.type.fields.every(({ optional }) => optional),
    ) ?? [];
  if (name === undefined) return { status: "skip", message: `${server} has no read that needs no arguments.` };
  const outcome = await runtime.eval(`(tool/${name} {}) nil`, { dryRun: true });
  if (!("error" in outcome && outcome.error)) return { status: "ok", message: `${name} answered.` };
  return { status: "fail", message: `${name}: ${outcome.error.message}` };
}

/** Makes one small real request of each model and each OpenAPI service. None of them is a write. */
export const checkConnections =
  (upstreams: Record<string, UpstreamOptions> = {}): Check =>
  ({ runtime }) => {
    if (runtime instanceof Error) return NO_CONFIG;
    const services = Object.keys(upstreams).filter((server) => "openapi" in upstreams[server]);
    return Promise.all([
      ...runtime.host.aliases.names.map((alias) => askAlias(runtime, alias)),
      ...services.map((server) => askService(runtime, server)),
    ]);
  };
