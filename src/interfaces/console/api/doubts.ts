import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import { misfitIn } from "../../../api/ledger.ts";
import { missionKey } from "../../../ledger/missions.ts";
import { secretsIn } from "../../../ledger/secrets.ts";
import type { Row } from "../../../ledger/writes/rows.ts";
import { typeText } from "../../../lisp/signatures/type.ts";
import { findMission, inboxPage, missionRow } from "../lookup.ts";
import { Presenter } from "../presenter.ts";
import { answer, bodyOf, decider, queryOf, refuse, text } from "../request.ts";
import { typedJson } from "../typed-json.ts";
import type { DoubtView, InboxItem } from "../views.ts";

const inboxItem = ({ id, tool, mission, tenant, sentAt = 0 }: Row): InboxItem => ({
  id,
  title: tool,
  mission,
  tenant,
  at: sentAt,
});

function ruledAlready({ history }: Row): never {
  const { by, what } = history[history.length - 1];
  return refuse(409, `This write has meanwhile been ruled ${what.replaceAll("-", " ")}, by ${by}.`);
}

export function doubtRoutes(client: Client): Hono {
  const find = async (id: string): Promise<Row> =>
    (await client.ledger.get(id)) ?? refuse(404, "There is no such write.");
  return new Hono()
    .get("/", async (context) => {
      const filter = queryOf(context, { state: z.enum(["in-doubt", "contradicted"]).default("in-doubt"), after: text });
      return context.json(await inboxPage((paging) => client.ledger.list({ ...filter, ...paging }), inboxItem));
    })
    .get("/:id", (context) =>
      answer(context, async (clipper): Promise<DoubtView> => {
        const row = await find(context.req.param("id"));
        const { id, state, idempotencyKey, sentAt, message, result, history } = row;
        const mission = await findMission(client, missionKey(row.mission, row.tenant));
        const show = new Presenter(clipper, secretsIn(mission).learn([row.args, row.given ?? null, result ?? null]));
        return {
          id,
          state,
          idempotencyKey,
          sentAt,
          history,
          contradicted: row.contradicted === true,
          isUndo: row.undo !== undefined,
          plan: row.plan,
          returns: row.returns && !row.undo ? show.text(typeText(row.returns)) : undefined,
          mission: missionRow(mission),
          call: show.call(row),
          message: message === undefined ? undefined : show.text(message),
          result: result === undefined ? undefined : show.value(result),
        };
      }),
    )
    .post("/:id/resolve", async (context) => {
      const { by, resultJson, notDone, rulings } = await bodyOf(context, {
        by: decider,
        resultJson: z.string().optional(),
        notDone: z.literal(true).optional(),
        rulings: z.number().optional(),
      });
      if ((resultJson === undefined) === !notDone) refuse(400, "Give either resultJson or notDone.");
      const row = await find(context.req.param("id"));
      const { id, history } = row;
      // A write that was ruled not done may have been sent again, and be in doubt again.
      if (history.length > (rulings ?? Infinity)) ruledAlready(row);
      const resolution =
        resultJson === undefined ? ({ notDone: true } as const) : { done: typedJson("The result", resultJson) };
      const misfit = resolution.done !== undefined && (await misfitIn(row, resolution.done));
      if (misfit) refuse(400, misfit);
      return context.json({ id, state: (await client.ledger.resolve(id, resolution, { by })).state });
    });
}
