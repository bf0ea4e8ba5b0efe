import type { Socket } from "node:net";
import type { DataMap } from "../data/data.ts";
import { type Packed, pack, unpack } from "../data/pack.ts";
import type { Answer, Step, Turn } from "../lisp/protocol.ts";

/** The host and the sandbox's thread talk over this descriptor, without passing through the child's main thread. */
export const WIRE_FD = 3;

export interface Command {
  scope: number;
  /** Opens the scope first, with these inputs. */
  inputs?: Packed | DataMap;
  turn?: Turn;
  answers?: readonly Answer[];
  /** A step run again to rebuild the scope. It is reported only if it goes wrong. */
  replayed?: true;
  undo?: true;
  close?: true;
}

export type Report =
  | { scope: number; step: Step }
  /** The express sandbox would not run it any longer, and has dropped the scope. */
  | { scope: number; evicted: true }
  | { scope: number; broken: string };

/** From the child's main thread, which stays responsive while a program hogs the other. */
export type Alert = { busy: number } | { overrun: number };

/** To the child's main thread, which passes it on through shared memory. */
export type Interrupt = { interrupt: number };

export interface Settings {
  heapMb: number;
  /** Takes only short steps, so that small programs are served while the other sandboxes are hogged. */
  express: boolean;
}

/** The cells of the array in which the thread tells the watchdog what it is running. */
export const Activity = { serial: 0, scope: 1, budgetMs: 2, interrupted: 3 } as const;

export const EXPRESS_STEP_MS = 40;
export const OUT_OF_MEMORY_EXIT = 134;

const HEADER_BYTES = 4;

export function writeFrame(socket: Socket, messages: readonly unknown[]): void {
  const body = pack(messages);
  const header = Buffer.allocUnsafe(HEADER_BYTES);
  header.writeUInt32LE(body.length);
  socket.cork();
  socket.write(header);
  socket.write(body);
  socket.uncork();
}

export function readFrames<Message>(socket: Socket, receive: (messages: Message[]) => void): void {
  let chunks: Buffer[] = [];
  let buffered = 0;
  let needed = HEADER_BYTES;
  socket.on("data", (chunk: Buffer) => {
    chunks.push(chunk);
    buffered += chunk.length;
    if (buffered < needed) return;
    let bytes = chunks.length === 1 ? chunk : Buffer.concat(chunks, buffered);
    for (;;) {
      needed = HEADER_BYTES + (bytes.length < HEADER_BYTES ? 0 : bytes.readUInt32LE());
      if (bytes.length < needed) break;
      receive(unpack(bytes.subarray(HEADER_BYTES, needed)));
      bytes = bytes.subarray(needed);
    }
    chunks = bytes.length > 0 ? [bytes] : [];
    buffered = bytes.length;
  });
}
