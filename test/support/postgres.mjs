import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { appendFileSync, chownSync, existsSync, mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { freePort } from "./free-port.mjs";
import { startServer } from "./server.mjs";

const DEBIAN = "/usr/lib/postgresql";
/** Neither PostgreSQL nor PgBouncer runs as root. */
const USER = process.getuid?.() === 0 ? { uid: 65_534, gid: 65_534 } : {};

/** Where a server's program is, if it is installed. Debian keeps them off the PATH. */
export function programPath(name) {
  const versions = existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...process.env.PATH.split(delimiter), ...versions.map((version) => join(DEBIAN, version, "bin"))];
  return [...folders, "/usr/sbin"].map((folder) => join(folder, name)).find(existsSync);
}

export async function sql(url, text, values) {
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  return client
    .query(text, values)
    .then(({ rows }) => rows)
    .finally(() => client.end());
}

/** A process with a folder and a port of its own. `stopSignal` ends it and its children at once. */
async function startUnprivileged(program, stopSignal, isReady, prepare) {
  const [dir, port] = [mkdtempSync(join(tmpdir(), "onceover-postgres-")), await freePort()];
  if (USER.uid) chownSync(dir, USER.uid, USER.gid);
  const options = { ...USER, cwd: dir, env: { ...process.env, LC_ALL: "C" } };
  const args = await prepare({
    dir,
    port,
    run: (name, ...rest) => promisify(execFile)(programPath(name), rest, options),
  });
  const url = `postgres://onceover@127.0.0.1:${port}/postgres`;
  return startServer({ dir, port, url, command: () => [programPath(program), ...args], options, isReady, stopSignal });
}

/** A real PostgreSQL on loopback. `kill` is a crash: it writes no checkpoint. Given `standbyOf`, it follows that server. */
export const startPostgres = (settings = {}, { standbyOf } = {}) =>
  startUnprivileged("postgres", "SIGQUIT", /ready to accept (read.only )?connections/, async ({ dir, port, run }) => {
    const data = join(dir, "data");
    if (standbyOf) await run("pg_basebackup", "-D", data, "-d", standbyOf.url, "-R", "--no-sync", "-c", "fast");
    else await run("initdb", "-D", data, "-U", "onceover", "-A", "trust", "-E", "UTF8", "--no-sync");
    // For workers in other network namespaces. It listens only on loopback.
    appendFileSync(join(data, "pg_hba.conf"), "host all all 10.0.0.0/8 trust\n");
    const flags = Object.entries(settings).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    return ["-D", data, "-h", "127.0.0.1", "-p", port, "-k", dir, ...flags];
  });

/** A PgBouncer that pools transactions, in front of the database at `url`. */
export const startPooler = (url) =>
  startUnprivileged("pgbouncer", "SIGKILL", /process up/, ({ dir, port }) => {
    const { port: target, pathname } = new URL(url);
    const lines = [
      "[databases]",
      `postgres = host=127.0.0.1 port=${target} dbname=${pathname.slice(1)} user=onceover`,
      "[pgbouncer]",
      ...["listen_addr = 127.0.0.1", `listen_port = ${port}`, `unix_socket_dir = ${dir}`, "auth_type = any"],
      ...["pool_mode = transaction", "default_pool_size = 3", "server_round_robin = 1"],
    ];
    writeFileSync(join(dir, "pgbouncer.ini"), lines.join("\n"));
    return ["pgbouncer.ini"];
  });

/** The URL of a new, empty database on the server at `url`. */
export async function newDatabase(url) {
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  await sql(url, `CREATE DATABASE ${name}`);
  return url.replace(/postgres$/, name);
}
