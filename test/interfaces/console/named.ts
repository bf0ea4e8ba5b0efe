import { onTestFinished } from "vitest";
import { createClient, tool } from "../../../src/index.ts";
import { startConsole } from "../../../src/interfaces/console/server.ts";
import { scratchFolder, startRuntime } from "../../support/runtime.ts";

export const SECRET = "a-secret-that-only-the-proxy-has";
export const PROXY = { nameHeader: "X-Forwarded-Email", groupsHeader: "X-Forwarded-Groups" };

/** A console over `store`, started with these options. */
export async function serve(store, options) {
  const client = await createClient({ store });
  onTestFinished(() => client.close());
  const { link, close } = await startConsole(client, options);
  onTestFinished(close);
  return { client, link, origin: new URL(link).origin };
}

/** Requests to `origin` that bear these headers. */
export const asking =
  (origin, headers) =>
  async (path, body?, method = body ? "POST" : "GET") => {
    const response = await fetch(origin + path, { method, headers, body: body && JSON.stringify(body) });
    return { status: response.status, body: await response.json() };
  };

export const throughProxy = (origin, name, more = {}) =>
  asking(origin, { "x-onceover-proxy-secret": SECRET, [PROXY.nameHeader]: name, ...more });

/** A runtime whose one tool needs two approvers. `sent` lists its calls. */
export async function bank(store = scratchFolder()) {
  const sent = [];
  const wire = tool({ approval: { approvers: 2 }, run: (args) => sent.push(args) });
  const rt = await startRuntime({ store, tools: { wire } });
  const plan = async (tenant = "acme") => (await rt.eval("(tool/wire {:cents 900})", { tenant })).plan.id;
  return { rt, store, sent, plan };
}
