import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { mkdir, readdir, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { digest } from "../../data/canonical.ts";
import { toData } from "../../data/convert.ts";
import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { parseJson, toJson } from "../../data/json.ts";
import { CorpusError } from "./corpus-error.ts";
import { checkRecording, type Recording } from "./recording.ts";

// A float that JSON would turn into something else (NaN, an infinity, -0, a whole number past 2^53) is written
// { "$float": "NaN" }. A map of the data's own that looks like that gains a "$".

const FLOAT_KEY = /^\$+float$/;
const WIDTH = 120;

function floatKeyOf(map: DataMap): string | undefined {
  const keys = Object.keys(map);
  return keys.length === 1 && FLOAT_KEY.test(keys[0]) ? keys[0] : undefined;
}

const mapValues = (value: Data, change: (item: Data) => Data): Data =>
  Array.isArray(value)
    ? value.map((item) => change(item))
    : isDataMap(value)
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, change(item)]))
      : value;

function escaped(value: Data): Data {
  if (Object.is(value, -0)) return { $float: "-0" };
  if (typeof value === "number" && !(Math.abs(value) <= Number.MAX_SAFE_INTEGER)) return { $float: String(value) };
  const key = isDataMap(value) && floatKeyOf(value);
  return key ? { [`$${key}`]: escaped((value as DataMap)[key]) } : mapValues(value, escaped);
}

function unescaped(value: Data): Data {
  const key = isDataMap(value) && floatKeyOf(value);
  if (!key) return mapValues(value, unescaped);
  const inner = (value as DataMap)[key];
  return key === "$float" ? Number(inner) : { [key.slice(1)]: unescaped(inner) };
}

/** Whether a value could fit on a line, found without walking all of a large one. */
function isSmall(value: Data): boolean {
  let room = WIDTH / 2;
  const fits = (item: Data): boolean =>
    room-- > 0 && (typeof item !== "object" || item === null || Object.values(item).every(fits));
  return fits(value);
}

/** JSON in which whatever fits on a line takes one, so that a call reads at a glance and a diff is short. */
function laidOut(value: Data, indent: string, isProgram = false): string {
  if (typeof value !== "object" || value === null) return toJson(value);
  const flat = !isProgram && isSmall(value) && toJson(value, 1).replace(/,\n */g, ", ").replace(/\n */g, "");
  if (flat && flat.length + indent.length <= WIDTH) return flat;
  const inner = `${indent}  `;
  const lines = Array.isArray(value)
    ? value.map((item) => laidOut(item, inner))
    : Object.entries(value).map(([key, item]) => `${toJson(key)}: ${laidOut(item, inner, key === "program")}`);
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  return `${open}\n${lines.map((line) => inner + line).join(",\n")}\n${indent}${close}`;
}

export const recordingText = (recording: Recording): string => `${laidOut(escaped(toData(recording)), "")}\n`;

export function parseRecording(text: string, source: string): Recording {
  let parsed: Data;
  try {
    parsed = parseJson(text);
  } catch (error) {
    throw new CorpusError(`${source} is not JSON: ${(error as Error).message}`);
  }
  return checkRecording(text.includes('float"') ? unescaped(parsed) : parsed, source);
}

/** A name that no file system could confuse with another mission's. The seed is random, so its hash tells nothing. */
export function fileNameOf({ mission, tenant, seed }: Recording): string {
  const plain =
    mission
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, 80)
      .replace(/^-|-$/g, "") || "mission";
  const isUnique = plain === mission && tenant === undefined && !/redacted|\d{9}/.test(mission);
  return `${isUnique ? plain : `${plain}.${digest(seed).slice(0, 8)}`}.json`;
}

/** A reader finds the old file or the new, and never half of one. */
export async function replaceFile(path: string, text: string): Promise<void> {
  const draft = `${path}.${randomUUID()}.tmp`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, text);
  await rename(draft, path);
}

export interface CorpusFile {
  file: string;
  recording: Recording;
}

/** Every `.json` file under a folder, in order of name. An empty corpus would pass any check, so it is an error. */
export async function readCorpus(folder: string): Promise<CorpusFile[]> {
  const names = await readdir(folder, { recursive: true }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT" || error.code === "ENOTDIR"
      ? new CorpusError(`There is no folder ${folder}.`)
      : error;
  });
  const files = names.filter((name) => /(^|[\\/])[^.\\/][^\\/]*\.json$/.test(name)).sort();
  if (files.length === 0)
    throw new CorpusError(`There are no recordings in ${folder}. Add one with: onceover corpus add`);
  const decoder = new TextDecoder();
  return files.map((name) => {
    const file = join(folder, name);
    return { file, recording: parseRecording(decoder.decode(readFileSync(file)), file) };
  });
}
