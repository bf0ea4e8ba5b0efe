import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { closeSync, openSync, readdirSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";

/** A container's first processes have ids below this. A host's are its kernel's. */
const CONTAINER_PIDS = 256;

export class PidInUse extends Error {}

const isRefused = (path: string): Promise<boolean> => {
  const socket = connect(path);
  return once(socket, "connect")
    .then(
      () => false,
      (error) => error.code === "ECONNREFUSED" || error.code === "ENOENT",
    )
    .finally(() => socket.destroy());
};

/**
 * LMDB knows its readers by their process ids, which containers repeat. A second reader with one id fails, and frees
 * the first one's place as it closes, so this must be found out before the file is opened. Each listens on a socket
 * that is named after its id, and then looks for another. Gives a function that lets the id go, or throws `PidInUse`.
 */
export async function holdPid(folder: string): Promise<() => void> {
  if (process.platform !== "linux" || process.pid >= CONTAINER_PIDS) return () => {};
  // A socket's path can be only 107 bytes long.
  const descriptor = openSync(folder, "r");
  const [short, prefix] = [`/proc/self/fd/${descriptor}`, `pid-${process.pid}-`];
  const own = prefix + randomBytes(6).toString("hex");
  const server = createServer((socket) => socket.destroy()).unref();
  const letGo = (): void => {
    server.close();
    closeSync(descriptor);
  };
  // Some volumes cannot hold a socket, and one container must still be able to use them.
  if (!(await once(server.listen(`${short}/${own}`), "listening").catch(() => false))) return letGo;
  for (const name of readdirSync(folder).filter((entry) => entry.startsWith(prefix) && entry !== own)) {
    if (await isRefused(`${short}/${name}`)) rmSync(`${short}/${name}`, { force: true });
    else {
      letGo();
      throw new PidInUse();
    }
  }
  return letGo;
}
