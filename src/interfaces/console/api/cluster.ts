import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import type { WorkerReport } from "../../../cluster/heartbeat.ts";
import { missionKey } from "../../../ledger/missions.ts";
import { batchView } from "../batch-view.ts";
import { queryOf } from "../request.ts";
import { type ActivityView, type ClusterView, SPANS, type Status, type WorkerView } from "../views.ts";

const LISTED = 10;
/** A mission goes on from these, and would be counted again. */
const PAUSES = ["planned", "in-doubt", "diverged"];

function workerView(worker: WorkerReport): WorkerView {
  const { id, host, pid, startedAt, seenAt, concurrency, rssBytes, alive } = worker;
  const ended = Object.entries(worker.ended).reduce(
    (sum, [status, count]) => sum + (PAUSES.includes(status) ? 0 : count),
    0,
  );
  const state = alive || worker.state === "stopped" ? worker.state : "dead";
  const [active, tree] = alive ? [worker.active, worker.tree] : [0, []];
  return { id, host, pid, state, startedAt, seenAt, active, concurrency, ended, rssBytes, tree };
}

export const clusterRoutes = ({ cluster, overview, plans }: Client): Hono =>
  new Hono()
    .get("/status", async (context) => {
      const [counts, stalled, workers] = await Promise.all([overview.waiting(), plans.stalled(), cluster.workers()]);
      const waiting = { ...counts, stalled: stalled.length };
      const alive = workers.filter((worker) => worker.alive);
      return context.json({ store: overview.location, workers: alive.length, waiting } satisfies Status);
    })
    .get("/cluster", async (context) => {
      const [depth, stranded, workers, batches, schedules] = await Promise.all([
        cluster.depth(),
        cluster.stranded({ limit: LISTED }),
        cluster.workers({ stopped: true }),
        cluster.batches({ limit: LISTED, newestFirst: true }),
        cluster.schedules(),
      ]);
      const isWorked = depth.running > 0 || workers.some(({ alive }) => alive);
      return context.json({
        depth,
        stranded: stranded.map(({ mission, tenant, obstacle }) => ({
          id: missionKey(mission, tenant),
          mission,
          obstacle,
        })),
        workers: workers.toSorted((one, other) => Number(other.alive) - Number(one.alive)).map(workerView),
        batches: batches.map((batch) => batchView(batch, isWorked)),
        schedules: schedules.map(({ id, cron, timezone, agent, next, last }) => ({
          name: id,
          cron,
          timezone,
          agent,
          next,
          last: last && { id: missionKey(last.mission, last.tenant), mission: last.mission, at: last.tick },
        })),
      } satisfies ClusterView);
    })
    .get("/activity", async (context) => {
      const { span } = queryOf(context, { span: z.enum(["hour", "day", "week"]).default("hour") });
      const [count, minutesEach] = SPANS[span];
      return context.json({ minutesEach, periods: await overview.activity(count, minutesEach) } satisfies ActivityView);
    });
