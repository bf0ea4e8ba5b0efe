import { createReadStream, createWriteStream } from "node:fs";
import { pipeline as connect } from "node:stream";
import { pipeline } from "node:stream/promises";
import { createGunzip, createGzip } from "node:zlib";
import type { Piece } from "./pieces.ts";

// A backup is gzipped JSON lines: a heading, and then a line for each piece. Gzip's own checksum and length tell a file
// that is damaged or cut short.

const FORMAT = 1;

export interface Heading {
  onceoverBackup: number;
  id: string;
  takenAt: string;
}

const base64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString("base64");

function lineOf(piece: Piece): string {
  if ("record" in piece) return JSON.stringify({ ...piece, bytes: base64(piece.bytes) });
  return JSON.stringify("log" in piece ? { ...piece, items: piece.items.map(base64) } : piece);
}

function pieceOf(line: string): Piece {
  const piece = JSON.parse(line);
  if ("record" in piece) piece.bytes = Buffer.from(piece.bytes, "base64");
  if ("log" in piece) piece.items = piece.items.map((item: string) => Buffer.from(item, "base64"));
  return piece;
}

export function writeBackup(
  path: string,
  about: Omit<Heading, "onceoverBackup">,
  pieces: AsyncIterable<Piece>,
): Promise<void> {
  async function* lines(): AsyncGenerator<string> {
    yield `${JSON.stringify({ onceoverBackup: FORMAT, ...about })}\n`;
    for await (const piece of pieces) yield `${lineOf(piece)}\n`;
  }
  return pipeline(lines, createGzip(), createWriteStream(path, { mode: 0o600, flush: true }));
}

const unreadable = (path: string, why: string): Error => new Error(`${path} is not a whole backup of a store: ${why}.`);

async function* linesOf(path: string): AsyncGenerator<string> {
  let rest = "";
  try {
    for await (const text of connect(createReadStream(path), createGunzip(), () => {}).setEncoding("utf8")) {
      const lines = (text as string).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() as string;
      yield* lines;
    }
  } catch (error) {
    throw unreadable(path, (error as Error).message);
  }
}

/** Reads the whole file, so that nothing is restored from one that turns out to be damaged. */
export async function checkBackup(path: string): Promise<Heading> {
  let first: string | undefined;
  for await (const line of linesOf(path)) first ??= line;
  if (!first?.startsWith('{"onceoverBackup":')) throw unreadable(path, "it has no heading");
  const heading: Heading = JSON.parse(first);
  if (heading.onceoverBackup > FORMAT)
    throw new Error(
      `${path} is a backup in format ${heading.onceoverBackup}, and this version reads ${FORMAT}. Upgrade onceover.`,
    );
  return heading;
}

export async function* readBackup(path: string): AsyncGenerator<Piece> {
  const lines = linesOf(path);
  await lines.next();
  for await (const line of lines) yield pieceOf(line);
}
