import { spawn } from "node:child_process";
import { Agent, request } from "node:http";
import { createServer } from "node:http2";
import { fileURLToPath } from "node:url";
import { freePort, scratchFolder, untilItWorks } from "../measure.mjs";

// Each has its server on loopback, with telemetry off, and gives a function that runs `job(step, input)` durably.

export function startProcess(command, args, options) {
  const child = spawn(command, args, { stdio: "ignore", ...options });
  process.on("exit", () => child.kill("SIGKILL"));
  return child;
}

const agent = new Agent({ keepAlive: true });

function post(port, path, body) {
  return new Promise((resolve, reject) => {
    const headers = { "content-type": "application/json" };
    const sent = request({ host: "127.0.0.1", port, path, method: "POST", agent, headers }, async (response) => {
      const text = (await response.toArray()).join("");
      if (response.statusCode < 300) resolve(JSON.parse(text));
      else reject(new Error(text));
    });
    sent.on("error", reject).end(JSON.stringify(body));
  });
}

export async function startRestate(job) {
  Promise.withResolvers ??= () => {
    const parts = {};
    parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
    return parts;
  };
  process.env.RESTATE_LOGGING = "ERROR";
  const restate = await import("@restatedev/restate-sdk");
  const handlers = {
    job: (context, input) => job((name, work) => context.run(name, work), input),
    ping: async () => 1,
  };
  const [service, fabric, ingress, admin] = [await freePort(), await freePort(), await freePort(), await freePort()];
  const services = [restate.service({ name: "bench", handlers })];
  createServer(restate.createEndpointHandler({ services })).listen(service, "127.0.0.1");
  const binary = new URL(
    `../node_modules/@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`,
    import.meta.url,
  );
  const flags = [
    "--base-dir",
    scratchFolder(),
    "--bind-ip",
    "127.0.0.1",
    "--advertised-host",
    "127.0.0.1",
    "--bind-port",
    fabric,
  ];
  startProcess(fileURLToPath(binary), [...flags, "--default-num-partitions", 1, "--listen-mode", "tcp"], {
    env: {
      RESTATE_DISABLE_TELEMETRY: "true",
      DO_NOT_TRACK: "1",
      RESTATE_INGRESS__BIND_ADDRESS: `127.0.0.1:${ingress}`,
      RESTATE_ADMIN__BIND_ADDRESS: `127.0.0.1:${admin}`,
    },
  });
  await untilItWorks(() => post(admin, "/deployments", { uri: `http://127.0.0.1:${service}` }));
  await untilItWorks(() => post(ingress, "/bench/ping", {}));
  return (input) => post(ingress, "/bench/job", input);
}

export async function startDbos(job, systemDatabaseUrl) {
  const { DBOS } = await import("@dbos-inc/dbos-sdk");
  const step = (name, work) => DBOS.runStep(work, { name });
  const workflow = DBOS.registerWorkflow((input) => job(step, input), { name: "job" });
  DBOS.setConfig({ name: "bench", systemDatabaseUrl, logLevel: "error", runAdminServer: false, enableOTLP: false });
  await DBOS.launch();
  return workflow;
}
