import type { Data, DataMap } from "../../../data/data.ts";
import { toJson } from "../../../data/json.ts";
import { messageOf } from "../../call.ts";
import { type CallContext, Declined } from "../../tool.ts";
import { headersFor } from "../headers.ts";
import type { OpenApiUpstream, ToolRules } from "../options.ts";
import { followed } from "../schemas/references.ts";
import { type Offer, saysNo } from "../tools.ts";
import { controlsOf, inputOf, outputOf } from "./arguments.ts";
import { type Description, METHODS, type PathItem, READS } from "./description.ts";
import { type Endpoint, endpointOf, homeOf, type Located, serverOf, unused } from "./endpoint.ts";
import { exchange, failureOf } from "./exchange.ts";
import { loadDescription } from "./load.ts";
import { paged } from "./pages.ts";
import { type Prepared, requestFor } from "./request.ts";
import { type Answer, withHeaders, withLocation } from "./response.ts";

function operationsOf(description: Description): Located[] {
  return Object.entries(description.paths ?? {}).flatMap(([path, unresolved]) => {
    const item: PathItem = (path.startsWith("/") && followed(description, unresolved)) || {};
    const methods = METHODS.filter((method) => item[method]);
    return methods.map((method) => ({ description, path, item, method, operation: item[method] }));
  });
}

interface Route {
  endpoint: Endpoint;
  server(): URL;
  options: OpenApiUpstream;
  rules: ToolRules;
}

async function call({ endpoint, server, options, rules }: Route, args: DataMap, context: CallContext): Promise<Data> {
  const { idempotencyKey, signal } = context;
  const isRead = idempotencyKey === "";
  const configured = await headersFor(options.headers, context);
  let request: Prepared;
  try {
    signal.throwIfAborted();
    request = requestFor(endpoint, server(), args, configured);
    if (!isRead) request.init.headers.set(endpoint.idempotencyHeader, idempotencyKey);
  } catch (error) {
    throw new Declined(`It was not sent: ${messageOf(error)}`);
  }
  const { pages, headers } = controlsOf(endpoint);
  const isPaged = pages && args[pages];
  async function send(url: URL): Promise<Answer> {
    // The address of a next page may lack a key that the baseURL carries.
    for (const [name, value] of server().searchParams)
      if (!url.searchParams.has(name)) url.searchParams.set(name, value);
    const answer = await exchange({ url, init: { ...request.init, signal } }, configured, isRead);
    if (!saysNo(answer.body)) return answer;
    const failure = failureOf(answer, toJson(answer.body), configured);
    // A program can look at a read's answer. It cannot put right a write that is recorded as done, or a list cut short.
    if (!isRead || isPaged) throw failure;
    if (typeof rules.declined === "function" && (await rules.declined(failure))) throw new Declined(failure.message);
    return answer;
  }
  if (isPaged) {
    if (!isRead) throw new Declined(`It was not sent: a write is sent once, so it cannot have ${pages}.`);
    return paged(endpoint, request.url, Number(args[pages]), send);
  }
  const answer = await send(request.url);
  return rules.withHeaders || (headers && args[headers]) ? withHeaders(answer) : withLocation(answer);
}

export async function openApiOffers(options: OpenApiUpstream): Promise<Offer[]> {
  const description = await loadDescription(options);
  const operations = operationsOf(description);
  const home = homeOf(description, operations, options);
  const offers = new Map<string, Offer>();
  for (const located of operations) {
    const { method, path, operation } = located;
    const name = unused(
      String(operation.operationId ?? `${method}${path}`.replace(/\W+/g, "_").replace(/_$/, "")),
      offers,
    );
    let known: Endpoint | undefined;
    // Made when it is first needed, so that a mistake in one operation is that operation's alone.
    const endpoint = (rules: ToolRules): Endpoint => {
      known ??= endpointOf(located, options, rules);
      return known;
    };
    offers.set(name, {
      name,
      description: [operation.summary ?? `${method.toUpperCase()} ${path}`, operation.description]
        .filter(Boolean)
        .join("\n\n"),
      input: (rules) => inputOf(endpoint(rules), typeof options.headers === "function"),
      output: (rules) => outputOf(endpoint(rules), rules.withHeaders === true),
      defaults: { effect: READS.includes(method) ? "read" : "write" },
      call(args, context, rules) {
        const server = (): URL => (rules.baseURL ? new URL(rules.baseURL) : serverOf(located, home, options));
        return call({ endpoint: endpoint(rules), server, options, rules }, args, context);
      },
    });
  }
  return [...offers.values()];
}
