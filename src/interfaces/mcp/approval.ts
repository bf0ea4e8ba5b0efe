import { randomUUID } from "node:crypto";
import type { ElicitRequestFormParams } from "@modelcontextprotocol/server";
import { digest } from "../../data/canonical.ts";
import type { PlanSummary } from "../../ledger/outcome.ts";
import { type CallRecord, calls } from "../code-mode/calls.ts";
import type { Case } from "../code-mode/pending-missions.ts";
import type { Workspace } from "../code-mode/workspace.ts";

export interface Reviewer {
  /** Who is recorded as having decided. */
  name: string;
  /** The plan as a person is to read it, with nothing shortened. */
  show(plan: PlanSummary): string;
}

export interface Question {
  /** It cannot be guessed, and is good for one answer about one plan, as that plan then stood. */
  ticket: string;
  params: ElicitRequestFormParams;
}

export interface Heard {
  item: Case;
  /** Its plan is no longer the one that was asked about. */
  hasMoved: boolean;
}

/** Nobody should approve what they were not shown, so a longer plan is left to the command line. */
const MOST_CHARACTERS = 20_000;
const MOST_OPEN_A_MISSION = 10;

/**
 * Asks the client's user about plans. The question and its answer travel outside a tool's arguments and results, so
 * the model neither sees the one nor can write the other. Questions are stored, so an answer outlasts a restart.
 */
export class Approvals {
  private readonly workspace: Workspace;
  private readonly reviewer: Reviewer;

  constructor(workspace: Workspace, reviewer: Reviewer) {
    this.workspace = workspace;
    this.reviewer = reviewer;
  }

  async ask({ outcome, stored, plan }: Case): Promise<Question | undefined> {
    if (outcome.status !== "planned" || !stored || plan?.id !== outcome.plan.id) return undefined;
    if (plan.approvals?.some(({ by }) => by === this.reviewer.name)) return undefined;
    const message = `Make these writes? (${plan.id})\n\n${this.reviewer.show(plan)}`;
    if (message.length > MOST_CHARACTERS) return undefined;
    const ticket = `${plan.id} ${randomUUID()}`;
    const question = { ticket: digest(ticket), plan: plan.id, revision: plan.revision ?? 0 };
    await this.change(stored.call.id, (open) => [...open, question].slice(-MOST_OPEN_A_MISSION));
    const approve = { type: "boolean" as const, title: "Approve this plan", default: false };
    return {
      ticket,
      params: { message, requestedSchema: { type: "object", properties: { approve }, required: ["approve"] } },
    };
  }

  /** A question that was dismissed decides nothing, and leaves its plan waiting. So does a Yes to a plan since edited. */
  async hear(ticket: string, response: unknown): Promise<Heard> {
    const { workspace, reviewer } = this;
    const item = await workspace.look(ticket.split(" ")[0]);
    const asked = item?.stored?.call.questions?.find((question) => question.ticket === digest(ticket));
    if (!item?.stored || !asked)
      throw new Error("That question is no longer open. Call status to see where its mission stands.");
    const { action, content } = Object(response);
    const answer = action === "decline" ? false : action === "accept" ? content?.approve : undefined;
    const isDecided = typeof answer === "boolean";
    // Where approvers are counted, a person must have the one name here and on the command line.
    const by = (item.plan?.approvers ?? 1) > 1 ? reviewer.name : `${reviewer.name} (by MCP elicitation)`;
    const after = isDecided ? await workspace.decide(asked, answer, by) : item;
    await this.change(item.stored.call.id, (open) => open.filter((question) => question.ticket !== asked.ticket));
    const isAsAsked = after.plan?.id === asked.plan && (after.plan.revision ?? 0) === asked.revision;
    return { item: after, hasMoved: isDecided && !isAsAsked };
  }

  private async change(id: string, changed: (open: Questions) => Questions): Promise<void> {
    const { database } = this.workspace.runtime.host;
    await database.update(
      calls,
      id,
      (call) => call && { ...call.value, questions: changed(call.value.questions ?? []) },
    );
  }
}

type Questions = NonNullable<CallRecord["questions"]>;
