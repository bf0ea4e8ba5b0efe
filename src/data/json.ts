import { parse, stringify } from "lossless-json";
import { type Data, narrowInteger } from "./data.ts";

const LONG_INTEGER = /\d{16}/;

function toNumber(text: string): number | bigint {
  return /^-?\d+$/.test(text) ? narrowInteger(BigInt(text)) : Number(text);
}

/** JSON in which 64-bit ids survive. */
export function parseJson(text: string): Data {
  return LONG_INTEGER.test(text) ? (parse(text, null, toNumber) as Data) : JSON.parse(text);
}

export function toJson(value: unknown, indent?: number): string {
  return stringify(value, null, indent) ?? "null";
}
