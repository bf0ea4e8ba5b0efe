// Puts each worker of the chaos run in a network namespace of its own, with one link to the store and one to the payment
// service. The run itself is in a new namespace too, so the machine's own network is never touched. Linux only.
import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const INSIDE = "ONCEOVER_OWN_NETWORK";
const run = (script, pid) => execFileSync("nsenter", ["-t", pid, "-n", "sh", "-ec", script]);
const routeLoopback = (link) => `echo 1 > /proc/sys/net/ipv4/conf/${link}/route_localnet`;

/** Runs this script again in a new namespace, and exits as it does. In there, it returns. */
export function enterOwnNetwork() {
  if (process.env[INSIDE]) return void execFileSync("ip", ["link", "set", "lo", "up"]);
  const options = { stdio: "inherit", env: { ...process.env, [INSIDE]: "1" } };
  process.exit(spawnSync("unshare", ["--net", ...process.argv], options).status ?? 1);
}

/** A machine for one worker after another. The store's servers are on loopback, which it reaches over its first link. */
export async function machine(rig, number, serviceUrl) {
  const holder = rig.spawn("unshare", ["--net", "sh", "-c", "echo ready; exec sleep infinity"]);
  await once(holder.stdout, "data");
  for (const [kind, link] of ["store", "service"].entries()) {
    const [name, subnet] = [`${link}${number}`, `10.${number}.${kind}`];
    const pair = `ip link add ${name} type veth peer name ${link} netns ${holder.pid}`;
    run(
      `${pair}; ip address add ${subnet}.1/24 dev ${name}; ip link set ${name} up; ${routeLoopback(name)}`,
      process.pid,
    );
    run(`ip address add ${subnet}.2/24 dev ${link}; ip link set ${link} up; ${routeLoopback(link)}`, holder.pid);
  }
  run(`ip route add 127.0.0.1 via 10.${number}.0.1`, holder.pid);
  const { port } = new URL(serviceUrl);
  const relay = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    for (const [one, other] of [
      [near, far],
      [far, near],
    ])
      one.on("error", () => other.destroy()).pipe(other);
  });
  await once(relay.listen(port, `10.${number}.1.1`).unref(), "listening");

  return {
    worker(settings) {
      const { spawn } = rig;
      rig.spawn = (command, args, options) =>
        spawn.call(rig, "nsenter", ["-t", holder.pid, "-n", command, ...args], options);
      const worker = rig.worker({ ...settings, service: `http://10.${number}.1.1:${port}` });
      rig.spawn = spawn;
      return worker;
    },
    /** Drops packets in silence: all of them, or only the store's replies. The worker can still pay. */
    async cutOff(forMs, onlyReplies) {
      const shape = (verb) => {
        const rule = (link) => `tc qdisc ${verb} dev ${link} root pfifo limit 0`;
        run(rule(`store${number}`), process.pid);
        if (!onlyReplies) run(rule("store"), holder.pid);
      };
      shape("add");
      await sleep(forMs);
      shape("del");
    },
  };
}
