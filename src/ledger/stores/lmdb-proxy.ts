import { fork } from "node:child_process";
import { packageFile } from "../../package-file.ts";
import { type Store, StoreError } from "./store.ts";

export type Call = { number: number; method: keyof Store; args: unknown[] };
export type Answer = { number: number; value?: unknown; error?: string };

/** Of the call that opens the store, which the child answers unasked. Its value says whether the child's id was free. */
export const OPENING = 0;

/** A folder's store, opened by a child process, for a host whose own id another container has there. */
export async function openThroughChild(folder: string): Promise<Store> {
  const child = fork(packageFile("dist/ledger/stores/lmdb-child.js"), [folder], {
    serialization: "advanced",
    execArgv: [],
    stdio: ["ignore", "ignore", "inherit", "ipc"],
  });
  const waiting = new Map<number, (answer: Answer) => void>();
  let calls = OPENING;
  const answerTo = <T>(number: number): Promise<T> =>
    new Promise((resolve, reject) => {
      child.channel?.ref();
      waiting.set(number, ({ value, error }) => {
        waiting.delete(number);
        if (waiting.size === 0) child.channel?.unref();
        if (error === undefined) resolve(value as T);
        else reject(new StoreError(error));
      });
    });
  const failAll = (): void => {
    for (const [number, answer] of waiting) answer({ number, error: "The process that had the store open has ended." });
  };
  child.on("message", (answer: Answer) => waiting.get(answer.number)?.(answer));
  child.on("error", failAll).on("disconnect", failAll).unref();
  const remote =
    <T>(method: Call["method"]) =>
    (...args: unknown[]): Promise<T> => {
      child.send({ number: ++calls, method, args: args.filter((arg) => typeof arg !== "function") });
      return answerTo(calls);
    };

  // The next child has the next id.
  if (!(await answerTo(OPENING))) return openThroughChild(folder);
  return {
    commit: remote("commit"),
    read: remote("read"),
    log: remote("log"),
    length: remote("length"),
    start: remote("start"),
    scan: remote("scan"),
    count: remote("count"),
    async *names(space) {
      yield* await remote<string[][]>("names")(space);
    },
    fence: remote("fence"),
    setFence: remote("setFence"),
    describe: remote("describe"),
    close: async () => void (child.connected && child.disconnect()),
  };
}
