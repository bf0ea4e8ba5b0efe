import { Hono } from "hono";
import type { Client } from "../../api/client.ts";
import { clusterRoutes } from "./api/cluster.ts";
import { doubtRoutes } from "./api/doubts.ts";
import { missionRoutes } from "./api/missions.ts";
import { planRoutes } from "./api/plans.ts";
import { skillRoutes } from "./api/skills.ts";
import { voteRoutes } from "./api/votes.ts";
import { reviewerOf } from "./request.ts";

/** `client` sees only the reviewer's tenants. Each route needs a line in `ROUTE_ROLES`, in roles.ts. */
export const apiRoutes = (client: Client): Hono =>
  new Hono()
    .get("/api/reviewer", (context) => context.json(reviewerOf(context)))
    .route("/api", clusterRoutes(client))
    .route("/api/missions", missionRoutes(client))
    .route("/api/plans", planRoutes(client))
    .route("/api/doubts", doubtRoutes(client))
    .route("/api/votes", voteRoutes(client))
    .route("/api/skills", skillRoutes(client));
