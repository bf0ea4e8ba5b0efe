import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import type { MissionDetail, MissionSummary } from "../../../ledger/missions.ts";
import { findMission, inboxPage } from "../lookup.ts";
import { answer, bodyOf, decider, queryOf, refuse, text } from "../request.ts";
import type { InboxItem } from "../views.ts";
import { voteView } from "../vote-view.ts";

const inboxItem = ({ id, subject, mission, tenant, updatedAt, prunedAt }: MissionSummary): InboxItem => ({
  id,
  title: subject,
  mission,
  tenant,
  flag: prunedAt ? "pruned" : undefined,
  at: updatedAt,
});

function decidedAlready({ journal, state }: MissionDetail): never {
  const won = journal.findLast((entry) => entry.type === "vote")?.won;
  return refuse(
    409,
    won ? `${won.by} had already picked group ${won.group}.` : `The mission has gone on since, and is ${state}.`,
  );
}

export const voteRoutes = (client: Client): Hono =>
  new Hono()
    .get("/", async (context) => {
      const filter = { ...queryOf(context, { after: text }), state: "diverged" as const };
      return context.json(await inboxPage((paging) => client.missions.list({ ...filter, ...paging }), inboxItem));
    })
    .get("/:mission", (context) =>
      answer(context, async (clipper) => {
        const { tenant } = queryOf(context, { tenant: text });
        return voteView(await findMission(client, context.req.param("mission"), tenant), clipper);
      }),
    )
    .post("/:mission/pick", async (context) => {
      const shape = { by: decider, group: z.number(), tenant: text, epoch: z.number().optional() };
      const { by, group, tenant, epoch } = await bodyOf(context, shape);
      const found = await findMission(client, context.req.param("mission"), tenant);
      if ((epoch ?? found.epoch) !== found.epoch || found.state !== "diverged") decidedAlready(found);
      await client.votes.pick(found.mission, group, { by, tenant: found.tenant });
      return context.json({ id: found.id, group, by });
    });
