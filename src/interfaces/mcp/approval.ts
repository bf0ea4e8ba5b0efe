import { randomUUID } from "node:crypto";
import { type InputRequiredResult, inputRequired, inputResponse } from "@modelcontextprotocol/server";
import type { PlanSummary } from "../../ledger/outcome.ts";
import type { Case } from "../code-mode/pending-missions.ts";
import type { Workspace } from "../code-mode/workspace.ts";

export interface Reviewer {
  /** Who is recorded as having decided. */
  name: string;
  /** The plan as a person is to read it, with nothing shortened. */
  show(plan: PlanSummary): string;
}

/** Nobody should approve what they were not shown, so a longer plan is left to the command line. */
const MOST_CHARACTERS = 20_000;
const MOST_OPEN = 100;
const KEY = "approval";

/**
 * Asks the client's user about plans. The question and its answer travel outside a tool's arguments and results, so
 * the model neither sees the one nor can write the other.
 */
export class Approvals {
  private readonly workspace: Workspace;
  private readonly reviewer: Reviewer;
  /** By a ticket that cannot be guessed, and is good for one answer about one plan. */
  private readonly open = new Map<string, { item: Case; plan: string }>();

  constructor(workspace: Workspace, reviewer: Reviewer) {
    this.workspace = workspace;
    this.reviewer = reviewer;
  }

  ask(item: Case): InputRequiredResult | undefined {
    if (item.outcome.status !== "planned") return undefined;
    const { plan } = item.outcome;
    const message = `Make these writes? (${plan.id})\n\n${this.reviewer.show(plan)}`;
    if (message.length > MOST_CHARACTERS) return undefined;
    const requestState = randomUUID();
    this.open.set(requestState, { item, plan: plan.id });
    if (this.open.size > MOST_OPEN) this.open.delete([...this.open.keys()][0]);
    const approve = { type: "boolean" as const, title: "Approve this plan", default: false };
    const requestedSchema = { type: "object" as const, properties: { approve }, required: ["approve"] };
    return inputRequired({
      requestState,
      inputRequests: { [KEY]: inputRequired.elicit({ message, requestedSchema }) },
    });
  }

  /** A question that was dismissed decides nothing, and leaves its plan waiting. */
  async hear(ticket: string, responses?: Record<string, unknown>): Promise<{ item: Case; isDecided: boolean }> {
    const asked = this.open.get(ticket);
    if (!asked) throw new Error("That question is no longer open. Call status to see where its mission stands.");
    this.open.delete(ticket);
    const { item, plan } = asked;
    const response = inputResponse(responses, KEY);
    if (response.kind !== "elicit" || response.action === "cancel") return { item, isDecided: false };
    const answer = response.action === "decline" ? false : response.content?.approve;
    if (typeof answer !== "boolean") return { item, isDecided: false };
    await this.workspace.decide(item, plan, answer, this.reviewer.name);
    return { item, isDecided: true };
  }
}
