import { onTestFinished } from "vitest";
import * as onceover from "../../../src/index.ts";
import { startConsole } from "../../../src/interfaces/console/server.ts";
import { scratchFolder, startRuntime } from "../../support/runtime.ts";
import { shop } from "./shop.mjs";

/** A shop, and a console over its store. `seen` is every response, as text. */
export async function openConsole({ store = scratchFolder(), served = {}, ...spec } = {}) {
  const { options, sent, orders } = shop(onceover, spec);
  const rt = await startRuntime({ ...options, store });
  const client = await onceover.createClient({ store });
  const { link, close } = await startConsole(client, served);
  onTestFinished(() => close().then(() => client.close()));
  const [origin, token] = link.split("/#token=");
  const seen = [];
  const ask = async (path, init) => {
    const response = await fetch(origin + path, { headers: { authorization: `Bearer ${token}` }, ...init });
    seen.push(await response.text());
    return { httpStatus: response.status, ...JSON.parse(seen.at(-1)) };
  };
  const post = (path, body) => ask(path, { method: "POST", body: JSON.stringify(body) });
  return { rt, client, sent, orders, origin, token, seen, get: ask, post };
}

export const fieldsOf = ({ fields }) => Object.fromEntries(fields.map(({ name, value }) => [name, value.text]));
