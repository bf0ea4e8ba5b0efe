import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import { MISSION_STATES } from "../../../api/missions.ts";
import { argsOf } from "../../../ledger/entries.ts";
import type { MissionDetail, MissionState, MissionSummary } from "../../../ledger/missions.ts";
import { knowsItsSecrets, secretsIn } from "../../../ledger/secrets.ts";
import { historyOf } from "../history.ts";
import { findMission, missionRow } from "../lookup.ts";
import { type Clipper, Presenter, SAMPLE_ITEMS, slice } from "../presenter.ts";
import { answer, bodyOf, decider, position, queryOf, text } from "../request.ts";
import { STEP_TESTS, stepOf } from "../steps.ts";
import { type MissionList, type MissionView, STEP_FILTERS, type StepFilter } from "../views.ts";

/** No index holds parts of names, so one request looks through no more missions than this. */
const MOST_SEARCHED = 5000;
const SEARCHED_A_READ = 500;

interface Listing {
  state?: MissionState | undefined;
  tenant?: string | undefined;
  after?: string | undefined;
  limit: number;
}

type Found = { found: MissionSummary[]; next?: string | undefined; searched?: number };

async function newest(client: Client, filter: Listing): Promise<Found> {
  const { limit } = filter;
  const found = await client.missions.list({ ...filter, limit: limit + 1, newestFirst: true });
  return { found: found.slice(0, limit), next: found.length > limit ? found[limit - 1].id : undefined };
}

/** A whole id is found at once however old it is, and comes first. */
async function search(client: Client, words: string, filter: Listing): Promise<Found> {
  const found = filter.after === undefined ? await client.missions.list({ ...filter, mission: words }) : [];
  const part = words.toLowerCase();
  const most = found.length + filter.limit;
  let { after } = filter;
  for (let searched = 0; searched < MOST_SEARCHED; searched += SEARCHED_A_READ) {
    const page = await newest(client, { ...filter, after, limit: SEARCHED_A_READ });
    for (const one of page.found) {
      const isMatch = one.mission !== words && `${one.mission}\n${one.subject}`.toLowerCase().includes(part);
      if (isMatch && found.push(one) === most) return { found, next: one.id };
    }
    if (page.next === undefined) return { found };
    after = page.next;
  }
  return { found, next: after, searched: MOST_SEARCHED };
}

function missionView(mission: MissionDetail, clipper: Clipper, filter: StepFilter, from: number): MissionView {
  const { outcome, journal, cancellation } = mission;
  const show = new Presenter(clipper, secretsIn(mission));
  const { lines, workingMs } = historyOf(journal);
  const job = journal.findLast((entry) => entry.type === "job")?.job;
  const counts = STEP_FILTERS.map((name) => [name, lines.filter(STEP_TESTS[name]).length]);
  const doubts = outcome?.status === "in-doubt" ? outcome.rows.slice(0, SAMPLE_ITEMS) : [];
  const row = missionRow(mission);
  return {
    ...row,
    input: job && knowsItsSecrets(mission) ? show.value(argsOf(job)) : undefined,
    value: outcome?.status === "returned" && !row.pruned ? show.value(outcome.value) : undefined,
    error: outcome && "error" in outcome ? show.failure(outcome.error) : undefined,
    obstacle: mission.state === "queued" ? mission.queue?.obstacle : undefined,
    cancellation,
    plan: mission.plan,
    doubts: doubts.map(({ id, tool }) => ({ id, tool })),
    hasVotes: journal.some(({ type }) => type === "vote"),
    workingMs,
    stepCounts: Object.fromEntries(counts),
    steps: slice(lines.filter(STEP_TESTS[filter]), from, (line) => stepOf(line, show)),
  };
}

export const missionRoutes = (client: Client): Hono =>
  new Hono()
    .get("/", async (context) => {
      const { search: words, ...filter } = queryOf(context, {
        state: z.enum(MISSION_STATES).optional(),
        tenant: text,
        after: text,
        search: text,
        limit: z.coerce.number().int().min(1).max(500).default(50),
      });
      const [states, { found, ...paging }] = await Promise.all([
        client.overview.states(filter.tenant),
        words ? search(client, words, filter) : newest(client, filter),
      ]);
      return context.json({ items: found.map(missionRow), ...paging, states } satisfies MissionList);
    })
    .get("/:mission", (context) =>
      answer(context, async (clipper) => {
        const shape = { tenant: text, steps: z.enum(STEP_FILTERS).default("all"), from: position };
        const { tenant, steps, from } = queryOf(context, shape);
        return missionView(await findMission(client, context.req.param("mission"), tenant), clipper, steps, from);
      }),
    )
    .post("/:mission/cancel", async (context) => {
      const { by, tenant } = await bodyOf(context, { by: decider, tenant: text });
      const found = await findMission(client, context.req.param("mission"), tenant);
      return context.json(missionRow(await client.missions.cancel(found.mission, { tenant: found.tenant, by })));
    });
