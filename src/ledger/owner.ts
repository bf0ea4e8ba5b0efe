import { randomUUID } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import type { Loaded } from "./database.ts";
import type { MissionRecord } from "./missions.ts";

let machine: string | undefined;

function nameMachine(): string {
  if (process.platform !== "linux") return hostname();
  try {
    // Containers can share a host name and not their pids, and cloned machines can share both name and namespace.
    return `${hostname()} ${readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim()} ${readlinkSync("/proc/self/ns/pid")}`;
  } catch {
    // With no /proc there is no telling whose pids these are, so nobody judges this process by its pid.
    return `${hostname()} ${randomUUID()}`;
  }
}

/** Names the space in which a process id means something. */
export function thisMachine(): string {
  machine ??= nameMachine();
  return machine;
}

function hasExited(pid: number): boolean {
  if (pid === process.pid) return false;
  try {
    process.kill(pid, 0);
    // A killed process stays a zombie, and takes signals, until its parent reaps it.
    return process.platform === "linux" && /\) [ZX] [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "latin1"));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

/** False only for a process on this machine that is known to be dead. */
export const mayBeAlive = ({ machine, pid }: { machine: string; pid: number }): boolean =>
  machine !== thisMachine() || !hasExited(pid);

/** An owner on this machine that is known to be dead need not be waited out. */
export function isOwned({ value: { state, owner }, at, now }: Loaded<MissionRecord>): boolean {
  if (state !== "running" || !owner || now >= at + owner.leaseMs) return false;
  return mayBeAlive(owner);
}
