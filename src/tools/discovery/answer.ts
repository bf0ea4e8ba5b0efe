import { toData } from "../../data/convert.ts";
import { type Data, isDataMap } from "../../data/data.ts";
import type { Question, Reply } from "../../lisp/protocol.ts";
import type { Grants } from "../grants.ts";
import { Catalog } from "./catalog.ts";
import { type CatalogItem, documentationOf, namespaceOf, summaryOf } from "./entry.ts";

class BadQuestion extends Error {}

function count(options: Data, name: string, usual: number, least: number, most: number): number {
  const value = (isDataMap(options) ? options[name] : undefined) ?? usual;
  if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most) return value;
  throw new BadQuestion(`:${name} must be an integer from ${least} to ${most}.`);
}

const metaOf = ({ source: _source, unlisted: _unlisted, outline: _outline, usage, ...entry }: CatalogItem): Data =>
  toData({ ...entry, ns: namespaceOf(entry), arglists: usage });

function answerTo(question: string, ref: string, options: Data, catalog: Catalog): Data {
  const refuse = (message: string): never => {
    throw new BadQuestion(message);
  };
  const entry = (): CatalogItem => catalog.find(ref) ?? refuse(catalog.miss(ref));
  const namespace = () =>
    catalog.namespace(ref) ?? refuse(`There is no namespace ${ref.slice(0, 80)} here. List them with (all-ns).`);
  switch (question) {
    case "apropos":
      return catalog.search(ref, count(options, "limit", 8, 1, 50)).map(summaryOf);
    case "doc":
      return documentationOf(entry());
    case "meta":
      return metaOf(entry());
    case "source":
      return catalog.source(ref) ?? "no source available";
    case "dir": {
      const offset = count(options, "offset", 0, 0, 1e9);
      return namespace()
        .members.slice(offset, offset + count(options, "limit", 50, 1, 200))
        .map(summaryOf);
    }
    case "ns-publics":
      return Object.fromEntries(
        namespace().members.map((member) => [member.name.replace(/^[^/]+\//, ""), metaOf(member)]),
      );
    case "ns-name":
      return namespace().name;
    default:
      return catalog.namespaces();
  }
}

/** Answers a program's `doc`, `apropos` and their kin. */
export function discover({ name, args }: Question, grants: Grants): Reply {
  const { ref, options, own } = args as unknown as { ref: string; options: Data; own: CatalogItem[] };
  try {
    return { value: answerTo(name, ref, options, new Catalog(grants, own)) };
  } catch (error) {
    if (error instanceof BadQuestion) return { error: { reason: "invalid-argument", message: error.message } };
    throw error;
  }
}
