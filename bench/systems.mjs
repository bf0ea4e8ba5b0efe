import { fork } from "node:child_process";
import { once } from "node:events";

// Each system that is compared has a process of its own. Sharing one would be unfair: DBOS turns on async hooks, which
// slow every promise in the process, and each would collect the others' garbage.

/** Starts a script that calls `serve`. `ask` gives its answer to a message. */
export async function startSystem(script, ...args) {
  // isolated-vm needs --no-node-snapshot.
  const child = fork(new URL(script, import.meta.url), args, { execArgv: ["--no-node-snapshot"] });
  const ended = once(child, "exit");
  const died = ended.then(([code]) => Promise.reject(new Error(`${args[0]} ended with ${code}.`)));
  const answer = async () => (await Promise.race([once(child, "message"), died]))[0];
  await answer();
  return {
    ask(message) {
      child.send(message);
      return answer();
    },
    stop() {
      child.disconnect();
      return ended;
    },
  };
}

/** `start` gives the function that answers each message. */
export async function serve(start) {
  process.on("disconnect", () => process.exit());
  const answer = await start();
  process.on("message", async (message) => process.send(await answer(message)));
  process.send("ready");
}
