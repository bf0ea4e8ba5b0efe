import { Monty } from "@pydantic/monty";
import ivm from "isolated-vm";
import { getQuickJS } from "quickjs-emscripten";
import { run } from "run";

const quickJs = await getQuickJS();
const LARGE = 2 ** 28;
const RUN_LIMITS = {
  memoryLimitBytes: LARGE,
  maxHostFunctionOutputBytes: LARGE,
  maxResultBytes: LARGE,
  maxBridgeRequests: 10_000,
};

function fromPython(value) {
  if (value instanceof Map) return Object.fromEntries([...value].map(([key, item]) => [key, fromPython(item)]));
  return Array.isArray(value) ? value.map(fromPython) : typeof value === "bigint" ? Number(value) : value;
}

export async function viaRun(source, tools) {
  return (await run({ source, hostFunctions: { tools }, limits: RUN_LIMITS })).value;
}

/** Each runs one workload in a fresh context, handing the data over and taking the result back. */
export const sandboxes = {
  async "isolated-vm"({ js }, data) {
    const isolate = new ivm.Isolate({ memoryLimit: 256 });
    try {
      const context = await isolate.createContext();
      return await context.evalClosure(`const data = $0; ${js}`, [data], {
        arguments: { copy: true },
        result: { copy: true },
        timeout: 5000,
      });
    } finally {
      isolate.dispose();
    }
  },
  run: ({ js }, data) => viaRun(`const data = await tools.data(); ${js}`, { data: () => data }),
  "quickjs-emscripten"({ js }, data) {
    const context = quickJs.newContext();
    context.newString(JSON.stringify(data)).consume((text) => context.setProp(context.global, "text", text));
    const result = context.unwrapResult(context.evalCode(`JSON.stringify(((data) => { ${js} })(JSON.parse(text)))`));
    const json = result.consume((handle) => context.getString(handle));
    context.dispose();
    return JSON.parse(json);
  },
  Monty: ({ python }, data) => python && fromPython(new Monty(python, { inputs: ["data"] }).run({ inputs: { data } })),
};
