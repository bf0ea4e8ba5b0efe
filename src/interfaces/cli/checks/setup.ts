import { NO_CONFIG } from "../location.ts";
import type { Check } from "./check.ts";

export const checkConfig: Check = ({ runtime, hasConfig }) => {
  if (runtime instanceof Error) throw runtime;
  if (!hasConfig) return { status: "warn", message: NO_CONFIG };
  const kinds = [...runtime.host.grants.callables.values()].map(({ kind }) => kind);
  const count = (wanted: string): number => kinds.filter((kind) => kind === wanted).length;
  return { status: "ok", message: `tools: ${count("tool")}, agents: ${count("agent")}` };
};

/** Asks no provider, so it costs nothing and cannot tell whether a key is accepted. */
export const checkModels: Check = ({ runtime, hasConfig }) => {
  if (runtime instanceof Error || !hasConfig) return { status: "skip", message: "It needs a config." };
  const problems = runtime.host.aliases.problems();
  if (problems.length === 0) return { status: "ok", message: "No alias lacks a key." };
  return problems.map(({ error }) => ({ status: "fail", message: error.message }));
};

export const checkSandbox: Check = async ({ runtime }) => {
  if (runtime instanceof Error) return { status: "skip", message: "It needs the config." };
  const outcome = await runtime.eval("(+ 1 2)");
  if (outcome.status === "returned") return { status: "ok", message: `It runs programs on Node ${process.version}.` };
  return { status: "fail", message: "error" in outcome ? outcome.error.message : outcome.status };
};
