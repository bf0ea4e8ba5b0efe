import { type Data, type DataMap, isDataMap } from "../../data/data.ts";
import { mapIn, serversIn } from "./mcp-file.ts";

// Turns an MCP client's list of servers into a config. Whatever may be a secret becomes an environment variable.

export interface Imported {
  config: string;
  upstreams: string[];
  /** Each variable that the config reads, and what in the file it stands for. */
  variables: Map<string, string>;
  skipped: string[];
  /** The settings that the config does not have. */
  leftOut: string[];
}

const SECRET_WORD = /token|key|secret|passw|pwd|auth|credential|bearer|cookie|header|dsn|\bpat\b/i;
/** `${NAME}`, `${env:NAME}` or `{env:NAME}`, perhaps with a default after `:-`. */
const REFERENCE = /(?:\$\{(?:env:)?|\{env:)([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;

const ALLOW_LISTS = ["includeTools", "enabledTools", "enabled_tools", "allowedTools", "tools"];
const DENY_LISTS = ["excludeTools", "disabledTools", "disabled_tools", "blockedTools"];
const ADDRESSES = ["url", "serverUrl", "httpUrl"];
/** These say nothing that the config needs. */
const IDLE = ["type", "transport", "transportType", "source", "disabled", "enabled", "name", "description", "command"];

/** A URL with a login or a query, a value that is named as a secret, or a long run that no one would have typed. */
function looksSecret(text: string): boolean {
  const isRandom = (run: string): boolean => /\d/.test(run) || (/[a-z]/.test(run) && /[A-Z].*[A-Z].*[A-Z]/.test(run));
  return (
    /:\/\/[^/]*@|:\/\/.*[?#]|^[A-Z][A-Z\d_]*=|\bbearer /i.test(text) ||
    (SECRET_WORD.test(/^.*[=:]/s.exec(text)?.[0] ?? "") && !/^https?:/.test(text)) ||
    /^(sk|pk|rk|gh[a-z]|xox[a-z]|glpat)[-_]/.test(text) ||
    (text.match(/[A-Za-z\d]{16,}|[\da-f]{8}-[\da-f-]{27}/g) ?? []).some(isRandom)
  );
}

const takesSecret = (flag: Data | undefined): boolean =>
  typeof flag === "string" && (/^-[HkpPt]$/.test(flag) || (/^-[\w-]+$/.test(flag) && SECRET_WORD.test(flag)));

const quoted = (text: string): string => JSON.stringify(text);
const keyOf = (name: string): string => (/^[A-Za-z]\w*$/.test(name) ? name : `[${quoted(name)}]`);

function unused(wanted: string, isTaken: (name: string) => boolean): string {
  let name = wanted;
  for (let count = 2; isTaken(name); count++) name = `${wanted}_${count}`;
  return name;
}

class Importer {
  readonly variables = new Map<string, string>();
  readonly leftOut: string[] = [];

  /** The fields of one upstream, as source. */
  fields(name: string, server: DataMap): string[] {
    const value = (given: Data, part: string, place: string, isSecret: boolean): string =>
      this.value(String(given), `${name}_${part}`, `${place} of ${name}`, isSecret);
    const used = new Set(IDLE);
    const take = (key: string): Data => {
      used.add(key);
      return server[key] ?? null;
    };
    const text = (key: string): string[] =>
      typeof server[key] === "string" ? [`${key}: ${value(take(key), key, key, false)}`] : [];
    const secrets = (field: string): string[] => {
      const entries = Object.entries(mapIn(take(field))).map(
        ([key, given]) => `${keyOf(key)}: ${value(given, key, `${field}.${key}`, true)}`,
      );
      return entries.length > 0 ? [`${field}: { ${entries.join(", ")} }`] : [];
    };
    const args = (): string[] => {
      const given = [take("args") ?? []].flat();
      const each = given.map((arg, at) =>
        value(arg, `arg_${at + 1}`, `argument ${at + 1}`, takesSecret(given[at - 1])),
      );
      return each.length > 0 ? [`args: [${each.join(", ")}]`] : [];
    };
    const lists = (keys: string[]): string[][] =>
      keys.filter((key) => Array.isArray(server[key])).map((key) => (take(key) as Data[]).map(String));
    const fields =
      typeof server.command === "string"
        ? [...text("command"), ...args(), ...text("cwd"), ...text("envFile"), ...secrets("env")]
        : [`url: ${value(ADDRESSES.map(take).find(Boolean) ?? "", "url", "url", false)}`, ...secrets("headers")];
    const [allowed, ...alsoNeeded] = lists(ALLOW_LISTS);
    const allow = allowed?.filter((tool) => alsoNeeded.every((other) => other.includes(tool)));
    const deny = lists(DENY_LISTS).flat();
    if (allow) fields.push(`allow: [${allow.map(quoted).join(", ")}]`);
    if (deny.length > 0) fields.push(`deny: [${deny.map(quoted).join(", ")}]`);
    this.leftOut.push(...Object.keys(server).flatMap((key) => (used.has(key) ? [] : `${key} of ${name}`)));
    return fields;
  }

  private value(text: string, wanted: string, place: string, isSecret: boolean): string {
    const own = text.replaceAll(/\$\{workspaceFolder\}/g, ".").replace(/^\$([A-Z_][A-Z\d_]*)$/, "$${$1}");
    const literal = own.replace(REFERENCE, "");
    const isHarmless = isSecret ? /^((Bearer|Basic|token) )?$/i.test(literal) : !looksSecret(literal);
    if (!isHarmless || literal.includes("${")) {
      const spelled = wanted.toUpperCase().replace(/\W/g, "_");
      for (const [, name, usual] of own.matchAll(REFERENCE))
        this.leftOut.push(
          `${name}${usual === undefined ? "" : " and its default"} in ${place}, which is set as a whole`,
        );
      return this.variable(
        unused(spelled, (name) => this.variables.has(name)),
        place,
      );
    }
    // Splitting on two groups leaves a variable's name and its default after each piece of text.
    const pieces = own.split(REFERENCE);
    const parts = pieces.map((piece, at) =>
      at % 3 === 1 ? this.variable(piece, place, pieces[at + 1]) : at % 3 === 0 && piece && quoted(piece),
    );
    return parts.filter(Boolean).join(" + ") || '""';
  }

  private variable(name: string, place: string, usual?: string): string {
    if (usual === "" || (usual && !looksSecret(usual) && !SECRET_WORD.test(`${name} ${place.split(" of ")[0]}`)))
      return `(process.env.${name} || ${quoted(usual)})`;
    if (usual) this.leftOut.push(`the default of ${name} in ${place}, which may be a secret`);
    this.variables.set(name, place);
    return `env(${quoted(name)})`;
  }
}

function obstacleTo(server: Data): string | undefined {
  if (!isDataMap(server)) return "it is not an object";
  if (server.disabled === true || server.enabled === false) return "it is disabled";
  if (server.type === "sse") return "it uses the old SSE transport, and only streamable HTTP is spoken";
  const words = [server.command, server.args].flat().map(String);
  if (words.includes("mcp") && words.some((word) => /(^|[\\/])onceover(@.*)?$/.test(word))) return "it is Onceover";
  const addresses = ["command", ...ADDRESSES].map((key) => server[key]);
  return addresses.some((address) => typeof address === "string") ? undefined : "it has no command or url";
}

const ENV_FUNCTION = `function env(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(\`Set the environment variable \${name}.\`);
  return value;
}

`;

export function importMcpServers(file: Data): Imported {
  const { servers, filters } = serversIn(file);
  const importer = new Importer();
  const upstreams = new Map<string, string[]>();
  const skipped: string[] = [];
  for (const [given, server] of servers) {
    const obstacle = obstacleTo(server);
    const spelled = given.replace(/[^\w-]+/g, "-").replace(/^(?![A-Za-z])/, "mcp");
    const name = unused(spelled, (other) => upstreams.has(other));
    if (obstacle) skipped.push(`${given}: ${obstacle}`);
    else upstreams.set(name, importer.fields(name, server as DataMap));
  }
  if (upstreams.size === 0) throw new Error(["The file has no server to import.", ...skipped].join("\n"));
  const entries = [...upstreams].map(
    ([name, fields]) =>
      `    ${name.includes("-") ? quoted(name) : name}: {\n${fields.map((field) => `      ${field},\n`).join("")}    },\n`,
  );
  const { variables } = importer;
  const config = `${variables.size > 0 ? ENV_FUNCTION : ""}// Every tool of these servers is a write that needs approval. If you trust a server to say which of its tools only
// read, give it \`trustHints: true\`.
export default {
  upstreams: {
${entries.join("")}  },
};
`;
  return {
    config,
    upstreams: [...upstreams.keys()],
    variables,
    skipped,
    leftOut: [...importer.leftOut, ...filters.map((key) => `the file's own ${key}`)],
  };
}
