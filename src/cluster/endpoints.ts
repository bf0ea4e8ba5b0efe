import { once } from "node:events";
import { createServer, type Server } from "node:http";

export interface Probes {
  /** Why the worker should not be counted on, if there is a reason. */
  unready(): Promise<string | undefined>;
  metrics(): Promise<string>;
}

type Answer = [status: number, type: string, body: string];

const json = (status: number, body: object): Answer => [status, "application/json", `${JSON.stringify(body)}\n`];

async function answer(path: string, probes: Probes): Promise<Answer> {
  switch (path) {
    // Liveness does not ask the store: restarting a worker would not bring Redis back, and could cause doubts.
    case "/health":
    case "/healthz":
      return json(200, { status: "ok" });
    case "/ready":
    case "/readyz": {
      const problem = await probes.unready();
      return problem ? json(503, { status: problem }) : json(200, { status: "ok" });
    }
    case "/metrics":
      return [200, "text/plain; version=0.0.4; charset=utf-8", await probes.metrics()];
    default:
      return json(404, { status: "not-found", paths: ["/healthz", "/readyz", "/metrics"] });
  }
}

/** Serves liveness, readiness and Prometheus metrics. They change nothing and name no mission. */
export async function serveEndpoints(port: number, host: string, probes: Probes): Promise<Server> {
  const server = createServer(async (request, response) => {
    const [status, type, body] = await answer((request.url ?? "").split("?")[0], probes);
    response.writeHead(status, { "content-type": type, "cache-control": "no-store" }).end(body);
  });
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new Error(`Cannot serve health checks on ${host}:${port}: ${error.code ?? error.message}.`);
  });
  return server;
}
