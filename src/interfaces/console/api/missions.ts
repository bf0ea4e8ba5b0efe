import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import { MISSION_STATES } from "../../../api/missions.ts";
import { SignalError } from "../../../cluster/signals.ts";
import type { MissionSummary } from "../../../ledger/missions.ts";
import { batchView } from "../batch-view.ts";
import { findMission, missionRow } from "../lookup.ts";
import { newest, scan, search } from "../mission-search.ts";
import { missionView } from "../mission-view.ts";
import { answer, bodyOf, decider, position, queryOf, refuse, text } from "../request.ts";
import { typedJson } from "../typed-json.ts";
import { type MissionList, STEP_FILTERS } from "../views.ts";

const UNHEARD = {
  duplicate: "Someone has sent this signal already.",
  ended: "The mission has ended, so it cannot hear a signal.",
};

export const missionRoutes = (client: Client): Hono =>
  new Hono()
    .get("/", async (context) => {
      const {
        search: words,
        batch: name,
        ...filter
      } = queryOf(context, {
        state: z.enum(MISSION_STATES).optional(),
        tenant: text,
        after: text,
        search: text,
        batch: text,
        limit: z.coerce.number().int().min(1).max(500).default(50),
      });
      const isRow = ({ mission, tenant, queue }: MissionSummary): boolean =>
        queue?.batch !== undefined && tenant === filter.tenant && mission.startsWith(`${name}/`);
      const [states, { found, ...paging }, progress] = await Promise.all([
        client.overview.states(filter.tenant),
        words ? search(client, words, filter) : name ? scan(client, filter, isRow) : newest(client, filter),
        name && !words ? client.cluster.batch(name, filter) : undefined,
      ]);
      const batch = progress && batchView(progress);
      return context.json({ items: found.map(missionRow), ...paging, states, batch } satisfies MissionList);
    })
    .get("/:mission", (context) =>
      answer(context, async (clipper) => {
        const shape = { tenant: text, steps: z.enum(STEP_FILTERS).default("all"), from: position };
        const { tenant, ...selection } = queryOf(context, shape);
        return missionView(client, await findMission(client, context.req.param("mission"), tenant), clipper, selection);
      }),
    )
    .post("/:mission/cancel", async (context) => {
      const { by, tenant } = await bodyOf(context, { by: decider, tenant: text });
      const found = await findMission(client, context.req.param("mission"), tenant);
      return context.json(missionRow(await client.missions.cancel(found.mission, { tenant: found.tenant, by })));
    })
    .post("/:mission/undo", async (context) => {
      const { by, tenant } = await bodyOf(context, { by: decider, tenant: text });
      const found = await findMission(client, context.req.param("mission"), tenant);
      return context.json(missionRow(await client.missions.undo(found.mission, { tenant: found.tenant, by })));
    })
    .post("/:mission/signal", async (context) => {
      const shape = {
        name: z.string().min(1).max(200),
        dataJson: z.string().optional(),
        id: text,
        tenant: text,
        by: decider.optional(),
      };
      const { name, dataJson = "true", id, tenant, by } = await bodyOf(context, shape);
      const found = await findMission(client, context.req.param("mission"), tenant);
      const { status } = await client
        .signal(found.mission, name, typedJson("The data", dataJson), { id, by, tenant: found.tenant })
        .catch((error) =>
          error instanceof SignalError || error instanceof TypeError
            ? refuse(400, error.message)
            : Promise.reject(error),
        );
      return status === "stored" ? context.json({ status }) : refuse(409, UNHEARD[status]);
    });
