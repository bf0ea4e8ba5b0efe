import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import type { DecidedPlan } from "../../../api/plans.ts";
import { PlanError } from "../../../engine/plans/plan-error.ts";
import { PLAN_STATUSES, type Plan } from "../../../ledger/plans.ts";
import { inboxPage } from "../lookup.ts";
import { planView } from "../plan-view.ts";
import { byRows } from "../plan-writes.ts";
import { answer, bodyOf, decider, position, queryOf, refuse, text } from "../request.ts";
import { grouped } from "../totals.ts";
import { typedJson } from "../typed-json.ts";
import type { InboxItem } from "../views.ts";

function inboxItem(plan: Plan): InboxItem {
  const { id, writes, mission, tenant, changes, complete, createdAt, state, approvers, approvals = [] } = plan;
  const each = [
    ...grouped(
      writes.filter(({ omitted }) => !omitted),
      ({ tool }) => tool,
    ),
  ].map(([tool, { length }]) => (length > 1 ? `${tool} × ${length.toLocaleString("en")}` : tool));
  const flags = [
    "stall" in plan && String(plan.stall),
    state === "pending" && approvers && `${approvals.length} of ${approvers} approvals`,
    changes && "changed",
    !complete && "partial",
  ];
  return {
    id,
    title: each.join(", ") || "No writes",
    mission,
    tenant,
    flag: flags.find(Boolean) || undefined,
    at: createdAt,
  };
}

const decision = { by: decider, note: z.string().max(10_000).optional() };
const indexes = z.array(z.number().int().min(0)).optional();
const listedIndexes = z
  .string()
  .regex(/^[\d,]*$/)
  .default("")
  .transform((listed) => listed.split(",").filter(Boolean).map(Number));

const approval = {
  ...decision,
  omit: indexes,
  keep: indexes,
  /** By index, each new argument as JSON. */
  editJson: z.record(z.string(), z.record(z.string(), z.string())).optional(),
  revision: z.number().optional(),
  asRecorded: z.boolean().optional(),
};

const mapValues = <From, To>(map: Record<string, From>, change: (value: From, key: string) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(map).map(([key, value]) => [key, change(value, key)]));

/** One that agrees with the first is no error, and its author must still learn that theirs did not count. */
const decided = ({ id, state, decision, isLate }: DecidedPlan): object => ({
  id,
  state,
  by: decision?.by,
  late: isLate && `${decision?.by} had already ${state === "rejected" ? "rejected" : "approved"} this plan.`,
});

export function planRoutes(client: Client): Hono {
  const find = async (id: string): Promise<Plan> =>
    (await client.plans.get(id)) ?? refuse(404, "There is no such plan.");
  return new Hono()
    .get("/", async (context) => {
      const { state, after } = queryOf(context, {
        state: z.enum([...PLAN_STATUSES, "stalled"]).default("pending"),
        after: text,
      });
      const list = async ({ limit }: { limit: number }): Promise<Plan[]> => {
        if (state !== "stalled") return client.plans.list({ state, after, limit });
        const stalled = await client.plans.stalled();
        return stalled.slice(stalled.findIndex(({ id }) => id === after) + 1);
      };
      return context.json(await inboxPage(list, inboxItem));
    })
    .get("/:id", (context) =>
      answer(context, async (clipper) => {
        const shape = {
          from: position,
          tool: text,
          search: text,
          state: text,
          omit: listedIndexes,
          edited: listedIndexes,
        };
        return planView(client, await find(context.req.param("id")), clipper, queryOf(context, shape));
      }),
    )
    .post("/:id/approve", async (context) => {
      const { editJson, ...given } = await bodyOf(context, approval);
      const edit =
        editJson &&
        mapValues(editJson, (args, index) =>
          mapValues(args, (json, name) => typedJson(`The ${name} of row ${Number(index) + 1}`, json)),
        );
      const { id } = await find(context.req.param("id"));
      const plan = await client.plans.approve(id, { ...given, ...(edit && { edit }) }).catch(async (error) => {
        const { state, revision = 0 } = await find(id);
        const isOwnMistake =
          error instanceof PlanError && state === "pending" && (given.revision ?? revision) === revision;
        return isOwnMistake ? refuse(400, byRows(error.message)) : Promise.reject(error);
      });
      return context.json(decided(plan));
    })
    .post("/:id/reject", async (context) => {
      const rejection = await bodyOf(context, { ...decision, resume: z.boolean().optional() });
      const { id } = await find(context.req.param("id"));
      return context.json(decided((await client.plans.reject(id, rejection)) as Plan));
    })
    .post("/:id/retry", async (context) => {
      const { by } = await bodyOf(context, { by: decider.optional() });
      const { id } = await find(context.req.param("id"));
      await client.plans.retry(id, { by });
      return context.json({ id });
    });
}
