import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import { Journal } from "../../../ledger/journal.ts";
import type { MissionSummary } from "../../../ledger/missions.ts";
import type { Tally } from "../../../ledger/outcome.ts";
import { secretsIn } from "../../../ledger/secrets.ts";
import { talliesOf } from "../../../ledger/votes.ts";
import { findMission, inboxPage, missionRow } from "../lookup.ts";
import { Presenter, SAMPLE_ITEMS } from "../presenter.ts";
import { answer, bodyOf, decider, queryOf, refuse, text } from "../request.ts";
import type { Candidate, InboxItem, Round, VoteView } from "../views.ts";

const inboxItem = ({ id, subject, mission, tenant, updatedAt, prunedAt }: MissionSummary): InboxItem => ({
  id,
  title: subject,
  mission,
  tenant,
  flag: prunedAt ? "pruned" : undefined,
  at: updatedAt,
});

function roundView({ quorum, groups, winner, by, candidates }: Tally, show: Presenter): Round {
  const shown = candidates.map(
    ({ candidate, model, state, programs, error }): Candidate => ({
      candidate,
      model,
      state,
      programs: programs.map((program) => show.program(program)),
      error: error && show.failure(error),
    }),
  );
  return {
    quorum,
    winner,
    by,
    size: candidates.length,
    groups: groups.map(({ value, complete, writes, candidates: members }) => ({
      value: complete ? show.value(value) : undefined,
      writes: show.calls(writes),
      allWrites: writes.length > SAMPLE_ITEMS ? show.value(writes.map(({ tool, args }) => [tool, args])) : undefined,
      candidates: shown.filter(({ candidate }) => members.includes(candidate)),
    })),
    abstained: shown.filter(({ state }) => state !== "voted"),
  };
}

export const voteRoutes = (client: Client): Hono =>
  new Hono()
    .get("/", async (context) => {
      const filter = { ...queryOf(context, { after: text }), state: "diverged" as const };
      return context.json(await inboxPage((paging) => client.missions.list({ ...filter, ...paging }), inboxItem));
    })
    .get("/:mission", (context) =>
      answer(context, async (clipper): Promise<VoteView> => {
        const { tenant } = queryOf(context, { tenant: text });
        const mission = await findMission(client, context.req.param("mission"), tenant);
        const show = new Presenter(clipper, secretsIn(mission));
        const rounds = talliesOf(new Journal(mission.journal).votes).map((tally) => roundView(tally, show));
        return { mission: missionRow(mission), epoch: mission.epoch, rounds };
      }),
    )
    .post("/:mission/pick", async (context) => {
      const shape = { by: decider, group: z.number(), tenant: text, epoch: z.number().optional() };
      const { by, group, tenant, epoch } = await bodyOf(context, shape);
      const found = await findMission(client, context.req.param("mission"), tenant);
      if ((epoch ?? found.epoch) !== found.epoch)
        refuse(409, "The mission has gone on since, so these groups are old.");
      await client.votes.pick(found.mission, group, { by, tenant: found.tenant });
      return context.json({ id: found.id, group, by });
    });
