import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import type { Client } from "../../api/client.ts";
import { answerError, answerNotFound, demand, refuse, reviewerOf } from "./request.ts";
import { type Reviewer, ROUTE_ROLES } from "./roles.ts";

const BODY_BYTES = 1_000_000;

const smallBody = bodyLimit({
  maxSize: BODY_BYTES,
  onError: () => refuse(413, `The body is larger than ${BODY_BYTES} bytes.`),
});

const roleFor =
  (route: string): MiddlewareHandler =>
  (context, next) => {
    demand(context, ROUTE_ROLES[route] ?? refuse(403, `${route} has no role in ROUTE_ROLES, so nobody may use it.`));
    return next();
  };

/** One person could type two names. */
const verifiedIfSeveral =
  (client: Client): MiddlewareHandler =>
  async (context, next) => {
    if (reviewerOf(context).name !== undefined) return next();
    const { approvers = 1 } = (await client.plans.get(context.req.param("id") ?? "")) ?? {};
    if (approvers > 1)
      refuse(403, `This plan needs ${approvers} approvers, who must sign in. Start the console with --reviewers.`);
    return next();
  };

/** The routes, each behind the check of its role. */
function guarded(routes: Hono, client: Client): Hono {
  const api = new Hono().notFound(answerNotFound).onError(answerError);
  api.post("/api/plans/:id/approve", verifiedIfSeveral(client));
  for (const { method, path, handler } of routes.routes)
    api.on(method, path, roleFor(`${method} ${path}`), smallBody, handler);
  return api;
}

/**
 * The only way to the API. The routes are built once for each set of tenants, over a client that sees nothing else, so
 * no route has the means to reach another tenant's records.
 */
export class Access {
  private readonly client: Client;
  private readonly routes: (client: Client) => Hono;
  private readonly apis = new Map<string, Hono>();
  private readonly narrowed: Client[] = [];

  constructor(client: Client, routes: (client: Client) => Hono) {
    this.client = client;
    this.routes = routes;
  }

  async answer(context: Context, reviewer: Reviewer): Promise<Response> {
    return this.apiFor(reviewer).fetch(context.req.raw, { reviewer });
  }

  async close(): Promise<void> {
    await Promise.all(this.narrowed.map((client) => client.close()));
  }

  private apiFor({ tenants }: Reviewer): Hono {
    const key = JSON.stringify(tenants);
    const known = this.apis.get(key);
    if (known) return known;
    const client = tenants === "all" ? this.client : this.client.forTenants(tenants);
    if (client !== this.client) this.narrowed.push(client);
    const api = guarded(this.routes(client), client);
    this.apis.set(key, api);
    return api;
  }
}
