import type { Socket } from "node:net";
import { pack, unpack } from "../data/pack.ts";
import { Linger } from "./linger.ts";

const HEADER_BYTES = 4;
/** Up to this size, copying a frame behind its header is quicker than writing the two apart. */
const SMALL_FRAME_BYTES = 4096;

/** Carries batches of messages both ways, each batch as its length and then its bytes. */
export class Wire<Out, In> {
  private readonly socket: Socket;
  private readonly receive: (messages: In[]) => void;
  private readonly decode: (bytes: Uint8Array) => In[];
  private readonly linger = new Linger();
  private chunks: Buffer[] = [];
  private buffered = 0;
  private needed = HEADER_BYTES;

  constructor(socket: Socket, receive: (messages: In[]) => void, decode: (bytes: Uint8Array) => In[] = unpack) {
    this.decode = decode;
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
      this.receive(this.decode(bytes.subarray(HEADER_BYTES, this.needed)));
      bytes = bytes.subarray(this.needed);
    }
    this.chunks = bytes.length > 0 ? [bytes] : [];
    this.buffered = bytes.length;
  }
}
