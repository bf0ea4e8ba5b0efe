import { Hono } from "hono";
import { z } from "zod";
import type { Client } from "../../../api/client.ts";
import type { BatchProgress } from "../../../cluster/batches/record.ts";
import type { WorkerReport } from "../../../cluster/heartbeat.ts";
import { missionKey } from "../../../ledger/missions.ts";
import { queryOf } from "../request.ts";
import { type ActivityView, type BatchView, type ClusterView, SPANS, type Status, type WorkerView } from "../views.ts";

const LISTED = 10;

function workerView(worker: WorkerReport): WorkerView {
  const { id, host, pid, startedAt, seenAt, active, concurrency, rssBytes, tree } = worker;
  const ended = Object.values(worker.ended).reduce((sum, count) => sum + count, 0);
  const state = worker.alive ? worker.state : "dead";
  return { id, host, pid, state, startedAt, seenAt, active, concurrency, ended, rssBytes, tree };
}

function batchView(batch: BatchProgress): BatchView {
  const { id, name, agent, state, pause, total, done, counts, usage, rowsPerSecond, secondsLeft } = batch;
  return {
    id,
    name,
    agent,
    state,
    pause: pause?.reason,
    total,
    done,
    counts,
    cost: usage.cost,
    rowsPerSecond,
    secondsLeft,
  };
}

export const clusterRoutes = ({ cluster, overview }: Client): Hono =>
  new Hono()
    .get("/status", async (context) => {
      const [waiting, workers] = await Promise.all([overview.waiting(), cluster.workers()]);
      const alive = workers.filter((worker) => worker.alive);
      return context.json({ store: overview.location, workers: alive.length, waiting } satisfies Status);
    })
    .get("/cluster", async (context) => {
      const [depth, stranded, workers, batches] = await Promise.all([
        cluster.depth(),
        cluster.stranded({ limit: LISTED }),
        cluster.workers(),
        cluster.batches({ limit: LISTED, newestFirst: true }),
      ]);
      return context.json({
        depth,
        stranded: stranded.map(({ mission, tenant, obstacle }) => ({
          id: missionKey(mission, tenant),
          mission,
          obstacle,
        })),
        workers: workers.map(workerView),
        batches: batches.map(batchView),
      } satisfies ClusterView);
    })
    .get("/activity", async (context) => {
      const { span } = queryOf(context, { span: z.enum(["hour", "day", "week"]).default("hour") });
      const [count, minutesEach] = SPANS[span];
      return context.json({ minutesEach, periods: await overview.activity(count, minutesEach) } satisfies ActivityView);
    });
