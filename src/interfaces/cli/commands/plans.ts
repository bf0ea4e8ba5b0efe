import { type Command, Option } from "commander";
import { type DecidedPlan, PlanApi } from "../../../api/plans.ts";
import { PlanError } from "../../../engine/plans/decide.ts";
import type { Database } from "../../../ledger/database.ts";
import { PLAN_STATUSES, type Plan, type PlanStatus } from "../../../ledger/plans.ts";
import { storedSecrets } from "../../../ledger/stored-secrets.ts";
import { shellWord } from "../../../ledger/stores/flag.ts";
import { withStoredRuntime } from "../config.ts";
import { configPathOf, NO_CONFIG } from "../location.ts";
import { addPartFlags, type PartFlags, withPartAdvice } from "../plan-flags.ts";
import { applyAdvice, type Detail, storedPlanLines, totalsOf } from "../plan-text.ts";
import { redactedEach, redactedPlan } from "../redacted.ts";
import { report } from "../report.ts";
import { addListFlags, type ListFlags, operator, printList, withDatabase } from "../store.ts";
import { suggested } from "../suggested.ts";
import { emit, emitJson, printable, tell, timeText } from "../terminal.ts";
import { undoCommand } from "../undo.ts";

interface Flags extends Detail, PartFlags {
  by?: string;
  note?: string;
  asRecorded?: boolean;
  resume?: boolean;
  undo?: boolean;
  tenant?: string;
  json?: boolean;
}

const shown = async (database: Database, plan: Plan): Promise<Plan> =>
  redactedPlan(plan, await storedSecrets(database, plan));

function standing({ id, state, decision, approvals = [], approvers }: Plan, isLate?: boolean): string {
  if (state === "pending")
    return `${id} has ${approvals.length} of its ${approvers} approvals (${printable(approvals.map(({ by }) => by).join(", "))}).`;
  const late = isLate ? " Your decision came second: it is on the record, and changed nothing." : "";
  return `${id} is ${state}, by ${decision?.by}.${late}`;
}

async function decided(database: Database, plan: DecidedPlan, { json }: Flags): Promise<void> {
  if (json) emitJson(await shown(database, plan));
  if (plan.state === "pending") return tell(`${standing(plan)} Nothing is sent until it has them all.`);
  const byHand = `or now with: ${suggested("plans", "apply", plan.id)}`;
  const next = plan.outcome
    ? `Its outcome was ${plan.outcome.status}.`
    : plan.state !== "rejected" || plan.decision?.resume
      ? `The mission goes on when a worker takes it, ${byHand}`
      : `The mission ${plan.mission} is cancelled.`;
  tell(`${standing(plan, plan.isLate)} ${next}`);
}

async function show(database: Database, id: string, flags: Flags): Promise<void> {
  const plan = await new PlanApi(database).get(id, { tenant: flags.tenant });
  if (!plan) throw new Error(`There is no plan ${id}.`);
  if (flags.json) return emitJson(await shown(database, plan));
  emit(storedPlanLines(await shown(database, plan), flags).join("\n"));
  if (plan.state === "pending") tell(applyAdvice(id).join("\n"));
}

export default function define(command: Command): void {
  addListFlags(command.command("list").description("list plans"), PLAN_STATUSES).action(
    (flags: ListFlags<PlanStatus>) =>
      withDatabase(command, (database) =>
        printList(
          flags,
          async (filter) => redactedEach(database, await new PlanApi(database).list(filter), redactedPlan),
          {
            ID: (plan) => plan.id,
            STATE: (plan) => plan.state,
            TENANT: (plan) => plan.tenant ?? "",
            MISSION: (plan) => plan.mission,
            MADE: (plan) => timeText(plan.createdAt),
            BY: (plan) => plan.decision?.by ?? "",
            WRITES: (plan) => `${totalsOf(plan.writes)}${plan.complete ? "" : ", partial"}`,
          },
        ),
      ),
  );

  const about = (name: string, description: string): Command =>
    command
      .command(name)
      .description(description)
      .argument("<id>", "a plan's id")
      .option("--tenant <name>", "only if it is this tenant's")
      .option("--json", "print JSON");
  const deciding = (name: string, description: string): Command =>
    about(name, description)
      .option("--by <name>", "who is deciding (default: your user name)")
      .option("--note <text>", "recorded with the decision");
  const approving = (name: string, description: string): Command =>
    addPartFlags(deciding(name, description).option("--as-recorded", "do not check that its reads still hold"));
  const decision = ({ by, note, tenant }: Flags) => ({ by: operator(by), note, tenant });
  const approval = (flags: Flags) => {
    const { asRecorded, omit, keep, edit, revision } = flags;
    return { ...decision(flags), asRecorded, omit, keep, edit, revision };
  };

  about("show", "show what a plan would do")
    .option("--full", "shorten nothing")
    .action((id: string, flags: Flags) => withDatabase(command, (database) => show(database, id, flags)));

  approving("apply", "approve a plan and make its writes now")
    .option("--full", "shorten nothing in a plan that follows")
    .action((id: string, flags: Flags) =>
      withStoredRuntime(command, async ({ plans, host }) => {
        const wasApplied = (await plans.get(id))?.outcome?.status === "returned";
        const outcome = await plans.apply(id, approval(flags)).catch((error) => {
          // The library can say that a tool is missing, but not why.
          if (error instanceof PlanError && configPathOf(command) === undefined) error.message += ` ${NO_CONFIG}`;
          return withPartAdvice(error);
        });
        const plan = (await plans.get(id)) as Plan;
        const made = outcome.effects.filter(({ state }) => state === "done");
        const isLate = plan.late?.some(({ by }) => by === operator(flags.by));
        const again = wasApplied ? " It had been applied already, so nothing was sent now." : "";
        if (!flags.json) tell(`${standing(plan, isLate)}${again} The mission has made ${totalsOf(made)}.`);
        // Once a plan has an outcome, applying it again only repeats that outcome.
        const toGoOn = plan.outcome
          ? `run the mission again with --mission ${shellWord(plan.mission)}`
          : `run: ${suggested("plans", "apply", id)}`;
        await report(outcome, { ...flags, tenant: plan.tenant, host, toGoOn });
      }),
    );

  approving("approve", "approve a plan, and leave it to a worker").action((id: string, flags: Flags) =>
    withDatabase(command, async (database) =>
      decided(database, await new PlanApi(database).approve(id, approval(flags)).catch(withPartAdvice), flags),
    ),
  );

  deciding("reject", "reject a plan, which cancels its mission")
    .option("--resume", "decline the writes and let the agent go on; it is told the note")
    .addOption(new Option("--undo", "also undo the writes that the mission has made").conflicts("resume"))
    .action(async (id: string, flags: Flags) => {
      let plan!: Plan;
      await withDatabase(command, async (database) => {
        plan = (await new PlanApi(database).reject(id, { ...decision(flags), resume: flags.resume })) as Plan;
        await decided(database, plan, { json: flags.json && !flags.undo });
      });
      if (flags.undo) await undoCommand(command, plan.mission, { ...flags, ...decision(flags), tenant: plan.tenant });
    });
}
