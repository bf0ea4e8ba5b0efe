import { spawnSync } from "node:child_process";

const runs = (program) => !spawnSync(program, ["--version"], { stdio: "ignore" }).error;

const INSTALLERS = {
  "apt-get": "apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq",
  dnf: "dnf install -y",
  apk: "apk add",
  zypper: "zypper --non-interactive install",
  brew: "brew install",
};

/** `packageFor` is given the name of the package manager. */
export function installIfMissing(program, isThere, packageFor) {
  if (isThere()) return;
  const [manager, verb] = Object.entries(INSTALLERS).find(([name]) => runs(name)) ?? [];
  if (!manager) throw new Error(`The tests need ${program} on PATH. Install it, then run them again.`);
  const install = `${verb} ${packageFor(manager)}`;
  const needsRoot = manager !== "brew" && process.getuid?.() !== 0;
  const command = needsRoot ? `sudo sh -c '${install}'` : install;
  console.error(`The tests need ${program}, which is not on PATH. Installing it: ${command}`);
  // With -n, sudo fails where it would have waited for a password.
  spawnSync("/bin/sh", ["-c", command.replace(/^sudo/, "sudo -n")], { stdio: ["ignore", 2, 2] });
  if (!isThere()) throw new Error(`${program} could not be installed. Run this, then the tests: ${command}`);
}

/** Vitest's global setup. The tests run on a real redis-server or not at all. */
export default function installRedis() {
  const packageFor = (manager) => (manager === "apt-get" ? "redis-server" : "redis");
  installIfMissing("redis-server", () => runs("redis-server"), packageFor);
}
