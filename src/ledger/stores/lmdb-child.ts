// The child process of lmdb-proxy.ts. It ends when its parent does, and not at a signal, since writes must still settle.
import { openHere } from "./lmdb.ts";
import { PidInUse } from "./lmdb-pid.ts";
import { type Answer, type Call, OPENING } from "./lmdb-proxy.ts";
import type { Space, Store } from "./store.ts";

const reply = (number: number, work: Promise<unknown>): Promise<unknown> =>
  work
    .then(
      (value): Answer => ({ number, value }),
      (error): Answer => ({ number, error: error.message }),
    )
    .then((answer) => process.send?.(answer, () => {}));

async function serve(store: Store, { method, args }: Call): Promise<unknown> {
  if (method !== "names") return (store[method] as (...given: unknown[]) => unknown)(...args);
  const pages: string[][] = [];
  for await (const page of store.names(args[0] as Space)) pages.push(page);
  return pages;
}

async function start(): Promise<boolean> {
  const store = await openHere(process.argv[2]).catch((error) =>
    error instanceof PidInUse ? undefined : Promise.reject(error),
  );
  if (!store) return false;
  process.on("message", (call: Call) => reply(call.number, serve(store, call))).on("disconnect", () => store.close());
  return true;
}

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
await reply(OPENING, start());
