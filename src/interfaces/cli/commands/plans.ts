import { type Command, Option } from "commander";
import { PlanApi } from "../../../api/plans.ts";
import { PlanError } from "../../../engine/plans/decide.ts";
import type { Database } from "../../../ledger/database.ts";
import { PLAN_STATUSES, type Plan, type PlanStatus } from "../../../ledger/plans.ts";
import { withStoredRuntime } from "../config.ts";
import { configPathOf, NO_CONFIG } from "../location.ts";
import { applyAdvice, type Detail, storedPlanLines, totalsOf } from "../plan-text.ts";
import { redactedEach, redactedPlan, storedSecrets } from "../redacted.ts";
import { report } from "../report.ts";
import { addListFlags, type ListFlags, operator, printList, withDatabase } from "../store.ts";
import { suggested } from "../suggested.ts";
import { emit, emitJson, tell, timeText } from "../terminal.ts";
import { undoCommand } from "../undo.ts";

interface Flags extends Detail {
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

async function decided(database: Database, plan: Plan, { json }: Flags): Promise<void> {
  if (json) emitJson(await shown(database, plan));
  const byHand = `or now with: ${suggested("plans", "apply", plan.id)}`;
  const next = plan.outcome
    ? `Its outcome was ${plan.outcome.status}.`
    : plan.state !== "rejected" || plan.decision?.resume
      ? `The mission goes on when a worker takes it, ${byHand}`
      : `The mission ${plan.mission} is cancelled.`;
  tell(`${plan.id} is ${plan.state}, by ${plan.decision?.by}. ${next}`);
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
    deciding(name, description).option("--as-recorded", "do not check that its reads still hold");
  const decision = ({ by, note, tenant }: Flags) => ({ by: operator(by), note, tenant });

  about("show", "show what a plan would do")
    .option("--full", "shorten nothing")
    .action((id: string, flags: Flags) => withDatabase(command, (database) => show(database, id, flags)));

  approving("apply", "approve a plan and make its writes now")
    .option("--full", "shorten nothing in a plan that follows")
    .action((id: string, flags: Flags) =>
      withStoredRuntime(command, async ({ plans, host }) => {
        const outcome = await plans.apply(id, { ...decision(flags), asRecorded: flags.asRecorded }).catch((error) => {
          // The library can say that a tool is missing, but not why.
          if (error instanceof PlanError && configPathOf(command) === undefined) error.message += ` ${NO_CONFIG}`;
          throw error;
        });
        const plan = (await plans.get(id)) as Plan;
        const made = outcome.effects.filter(({ state }) => state === "done");
        if (!flags.json)
          tell(`${id} is ${plan.state}, by ${plan.decision?.by}. The mission has made ${totalsOf(made)}.`);
        await report(outcome, { ...flags, tenant: plan.tenant, host });
      }),
    );

  approving("approve", "approve a plan, and leave it to a worker").action((id: string, flags: Flags) =>
    withDatabase(command, async (database) =>
      decided(
        database,
        await new PlanApi(database).approve(id, { ...decision(flags), asRecorded: flags.asRecorded }),
        flags,
      ),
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
