import type { Entry, TurnEntry } from "../ledger/entries.ts";
import { Journal } from "../ledger/journal.ts";
import { signatureText } from "../lisp/signatures/type.ts";
import type { Agent } from "../tools/agent.ts";
import { workflow } from "../tools/workflow.ts";

function headerFor(
  name: string,
  { description, signature: { input, output }, tools, models, preludes, secrets }: Agent,
): string {
  const listed = (names: readonly string[] | undefined) =>
    names && `[${names.map((item) => JSON.stringify(item)).join(" ")}]`;
  const attributes = Object.entries({
    signature: input.type.open ? undefined : JSON.stringify(signatureText(input.type, output.type)),
    tools: listed(tools),
    models: listed(models),
    preludes: listed(preludes),
    secret: secrets.length > 0 ? listed(secrets) : undefined,
  }).flatMap(([key, value]) => (value ? `:${key} ${value}` : []));
  const doc = description ? `\n  ${JSON.stringify(description)}` : "";
  return `(ns ${name.replace(/[^\w.-]|^\d/g, "_")}${doc}\n  {${attributes.join("\n   ")}})`;
}

/**
 * A mission's program as a workflow with its agent's signature and grants. Turns that failed left nothing behind, so
 * they do not count; but a program written after seeing another turn's result would not stand alone.
 */
export function workflowSource(entries: readonly Entry[], agents: Readonly<Record<string, Agent>>): string {
  const journal = new Journal(entries);
  const turns = journal.inForce.filter(
    (entry): entry is TurnEntry =>
      entry.type === "turn" && !entry.address.includes("/") && !journal.at(entry.address)?.verdict?.failed,
  );
  if (turns.length > 1)
    throw new Error(
      `The mission took ${turns.length} turns, and only a program that did the whole job in one can be saved.`,
    );
  const program = turns[0]?.program?.trim();
  if (program === undefined) throw new Error("The mission has no program: it ran none, or has been pruned.");
  const { job } = journal;
  if ("program" in job) return `${program}\n`;
  const agent = (job.definition as unknown as Agent | undefined) ?? agents[job.agent];
  if (!agent)
    throw new Error(`The mission's signature is that of the agent ${job.agent}, which the config does not have.`);
  const source = agent.program?.trimStart().startsWith("(ns ")
    ? `${program}\n`
    : `${headerFor(job.agent, agent)}\n\n${program}\n`;
  // A zod schema can have a field whose name no signature can spell.
  workflow(source);
  return source;
}
