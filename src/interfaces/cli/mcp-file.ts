import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { countLineBreaks, FileError, nameOf, readText } from "../../files/source.ts";

// The files in which MCP clients keep their servers.

/** Editors allow comments and trailing commas in them. */
export async function readClientFile(path: string): Promise<Data> {
  const text = await readText(path);
  const errors: ParseError[] = [];
  const file = parse(text, errors, { allowTrailingComma: true });
  if (errors.length === 0) return file;
  const [{ error, offset }] = errors;
  const line = countLineBreaks(text.slice(0, offset)) + 1;
  throw new FileError(nameOf(path), `This is not JSON (${printParseErrorCode(error)}).`, line);
}

export const mapIn = (value: Data | undefined): DataMap => (isDataMap(value) ? value : {});

/** Zed nests a command's parts under `command`, and opencode gives them as one list. */
function inUsualForm(server: Data): Data {
  if (!isDataMap(server)) return server;
  const { command, environment, ...rest } = server;
  const usual = environment === undefined ? rest : { env: environment, ...rest };
  if (Array.isArray(command)) return { ...usual, command: command[0] ?? null, args: command.slice(1) };
  if (!isDataMap(command)) return { ...usual, command: command ?? null };
  const { path = null, ...parts } = command;
  return { ...usual, ...parts, command: path };
}

/** Settings beside the servers, by which a client may switch some of them or of their tools off. */
const WIDER_FILTERS =
  /^(exclude|disabled|enabled|allowed|allow).*(tools|servers)$|^(excluded|allowed|permissions?|tools)$/i;

export function serversIn(given: Data): { servers: [name: string, server: Data][]; filters: string[] } {
  const file = mapIn(given);
  const mcp = mapIn(file.mcp);
  const projects = Object.values(mapIn(file.projects)).map(mapIn);
  const list = [file.mcpServers, file.servers, mcp.servers, file["mcp.servers"], file.context_servers, file.mcp].find(
    isDataMap,
  );
  if (!list && projects.length === 0) throw new Error("The file has no mcpServers object.");
  const servers = [mapIn(list), ...projects.map(({ mcpServers }) => mapIn(mcpServers))].flatMap(Object.entries<Data>);
  const filters = [file, list === mcp ? {} : mcp, ...projects]
    .flatMap(Object.entries<Data>)
    .filter(([key, value]) => WIDER_FILTERS.test(key) && Object.keys(value ?? {}).length > 0);
  return {
    servers: servers.map(([name, server]) => [name, inUsualForm(server)]),
    filters: [...new Set(filters.map(([key]) => key))],
  };
}
