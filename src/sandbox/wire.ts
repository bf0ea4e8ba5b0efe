import type { Socket } from "node:net";
import type { DataMap } from "../data/data.ts";
import { type Packed, pack, unpack } from "../data/pack.ts";
import type { LibrarySources } from "../lisp/preludes/library.ts";
import type { Answer, Step, Turn } from "../lisp/protocol.ts";
import type { Setting } from "../lisp/setting.ts";
import { Linger } from "./linger.ts";

/** The host and the sandbox's thread talk over this descriptor, without passing through the child's main thread. */
export const WIRE_FD = 3;

export interface Command {
  scope: number;
  /** Opens the scope first, with these inputs. */
  inputs?: Packed | DataMap;
  /** With `inputs`. Its library is named by id, and has been sent to this process before or beside it. */
  setting?: Setting<string> | undefined;
  library?: LibrarySources | undefined;
  turn?: Turn;
  answers?: readonly Answer[];
  /** A step run again to rebuild the scope. It is reported only if it goes wrong. */
  replayed?: true;
  undo?: true;
  close?: true;
  /** Asks for the size of the live heap. It concerns no scope. */
  measure?: true;
}

export type Report =
  | { scope: number; step: Step }
  /** The express sandbox would not run it any longer, and has dropped the scope. */
  | { scope: number; evicted: true }
  | { scope: number; broken: string }
  | { scope: number; heapBytes: number };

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

export const OUT_OF_MEMORY_EXIT = 134;

const HEADER_BYTES = 4;
/** Up to this size, copying a frame behind its header is quicker than writing the two apart. */
const SMALL_FRAME_BYTES = 4096;

/** Carries batches of messages both ways, each batch as its length and then its bytes. */
export class Wire<Out, In> {
  private readonly socket: Socket;
  private readonly receive: (messages: In[]) => void;
  private readonly linger = new Linger();
  private chunks: Buffer[] = [];
  private buffered = 0;
  private needed = HEADER_BYTES;

  constructor(socket: Socket, receive: (messages: In[]) => void) {
    this.socket = socket;
    this.receive = receive;
    socket.on("data", (chunk: Buffer) => this.read(chunk));
  }

  send(messages: readonly Out[]): void {
    const body = pack(messages);
    const isSmall = body.length <= SMALL_FRAME_BYTES;
    const head = Buffer.allocUnsafe(HEADER_BYTES + (isSmall ? body.length : 0));
    head.writeUInt32LE(body.length);
    if (isSmall) head.set(body, HEADER_BYTES);
    this.socket.write(head);
    if (isSmall) this.linger.sent();
    else this.socket.write(body);
  }

  private read(chunk: Buffer): void {
    this.linger.heard();
    this.chunks.push(chunk);
    this.buffered += chunk.length;
    if (this.buffered < this.needed) return;
    let bytes = this.chunks.length === 1 ? chunk : Buffer.concat(this.chunks, this.buffered);
    for (;;) {
      this.needed = HEADER_BYTES + (bytes.length < HEADER_BYTES ? 0 : bytes.readUInt32LE());
      if (bytes.length < this.needed) break;
      this.receive(unpack(bytes.subarray(HEADER_BYTES, this.needed)));
      bytes = bytes.subarray(this.needed);
    }
    this.chunks = bytes.length > 0 ? [bytes] : [];
    this.buffered = bytes.length;
  }
}
