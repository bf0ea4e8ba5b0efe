import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import { PLAN_STATUSES, type Plan } from "../../../ledger/plans.ts";
import { findMission, inboxPage } from "../lookup.ts";
import { planView } from "../plan-view.ts";
import { answer, bodyOf, decider, position, queryOf, refuse, text } from "../request.ts";
import type { InboxItem } from "../views.ts";

function inboxItem({ id, writes, mission, tenant, changes, complete, createdAt }: Plan): InboxItem {
  const counts = new Map<string, number>();
  for (const { tool } of writes) counts.set(tool, (counts.get(tool) ?? 0) + 1);
  const each = [...counts].map(([tool, count]) => (count > 1 ? `${tool} × ${count.toLocaleString("en")}` : tool));
  const flag = changes ? "changed" : complete ? undefined : "partial";
  return { id, title: each.join(", ") || "No writes", mission, tenant, flag, at: createdAt };
}

const decision = { by: decider, note: z.string().max(10_000).optional() };

export function planRoutes(client: Client): Hono {
  const find = async (id: string): Promise<Plan> =>
    (await client.plans.get(id)) ?? refuse(404, "There is no such plan.");
  const decided = ({ id, state, decision }: Plan): object => ({ id, state, by: decision?.by });
  return new Hono()
    .get("/", async (context) => {
      const filter = queryOf(context, { state: z.enum(PLAN_STATUSES).default("pending"), after: text });
      return context.json(await inboxPage((paging) => client.plans.list({ ...filter, ...paging }), inboxItem));
    })
    .get("/:id", (context) =>
      answer(context, async (clipper) => {
        const selection = queryOf(context, { from: position, tool: text, search: text });
        const plan = await find(context.req.param("id"));
        return planView(plan, await findMission(client, plan.missionKey), clipper, selection);
      }),
    )
    .post("/:id/approve", async (context) => {
      const approval = await bodyOf(context, decision);
      const { id } = await find(context.req.param("id"));
      return context.json(decided(await client.plans.approve(id, approval)));
    })
    .post("/:id/reject", async (context) => {
      const rejection = await bodyOf(context, { ...decision, resume: z.boolean().optional() });
      const { id } = await find(context.req.param("id"));
      return context.json(decided((await client.plans.reject(id, rejection)) as Plan));
    });
}
