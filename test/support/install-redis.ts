import { spawnSync } from "node:child_process";

const runs = (program) => !spawnSync(program, ["--version"], { stdio: "ignore" }).error;

const INSTALLERS = {
  "apt-get": "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq redis-server",
  dnf: "dnf install -y redis",
  apk: "apk add redis",
  zypper: "zypper --non-interactive install redis",
  brew: "brew install redis",
};

/** Vitest's global setup. The tests run on a real redis-server or not at all. */
export default function installRedis() {
  if (runs("redis-server")) return;
  const [manager, install] = Object.entries(INSTALLERS).find(([program]) => runs(program)) ?? [];
  if (!manager) throw new Error("The tests need redis-server on PATH. Install Redis 7 or later, then run them again.");
  const needsRoot = manager !== "brew" && process.getuid?.() !== 0;
  const command = needsRoot ? `sudo sh -c '${install}'` : install;
  console.error(`The tests need redis-server, which is not on PATH. Installing it: ${command}`);
  // With -n, sudo fails where it would have waited for a password.
  spawnSync("/bin/sh", ["-c", command.replace(/^sudo/, "sudo -n")], { stdio: ["ignore", 2, 2] });
  if (!runs("redis-server"))
    throw new Error(`redis-server could not be installed. Run this, then the tests: ${command}`);
}
