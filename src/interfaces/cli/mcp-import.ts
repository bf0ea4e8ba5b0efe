import { type Data, type DataMap, isDataMap } from "../../data/data.ts";

// Turns an MCP client's list of servers into a config. Whatever may be a secret becomes an environment variable.

export interface Imported {
  config: string;
  upstreams: string[];
  /** Each variable that the config reads, and what in the file it stands for. */
  variables: Map<string, string>;
  skipped: string[];
}

const SECRET_WORD = /token|key|secret|passw|pwd|auth|credential|bearer|cookie|header|dsn|\bpat\b/i;
const REFERENCE = /\$\{(?:env:)?([A-Za-z_]\w*)\}/g;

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

  /** The fields of one upstream, as source. */
  fields(name: string, server: DataMap): string[] {
    const value = (given: Data, part: string, place: string, isSecret: boolean): string =>
      this.value(String(given), `${name}_${part}`, `${place} of ${name}`, isSecret);
    const secrets = (field: string): string[] => {
      const entries = Object.entries(isDataMap(server[field]) ? server[field] : {}).map(
        ([key, given]) => `${keyOf(key)}: ${value(given, key, `${field}.${key}`, true)}`,
      );
      return entries.length > 0 ? [`${field}: { ${entries.join(", ")} }`] : [];
    };
    const url = server.url ?? server.serverUrl ?? server.httpUrl;
    if (typeof server.command !== "string") return [`url: ${value(url, "url", "url", false)}`, ...secrets("headers")];
    const args = (Array.isArray(server.args) ? server.args : []).map((arg, index, all) =>
      value(arg, `arg_${index + 1}`, `argument ${index + 1}`, takesSecret(all[index - 1])),
    );
    return [
      `command: ${value(server.command, "command", "command", false)}`,
      ...(args.length > 0 ? [`args: [${args.join(", ")}]`] : []),
      ...(typeof server.cwd === "string" ? [`cwd: ${value(server.cwd, "cwd", "cwd", false)}`] : []),
      ...secrets("env"),
    ];
  }

  private value(text: string, wanted: string, place: string, isSecret: boolean): string {
    const own = text.replaceAll(/\$\{workspaceFolder\}/g, ".");
    const literal = own.replace(REFERENCE, "");
    const isHarmless = isSecret ? /^((Bearer|Basic|token) )?$/i.test(literal) : !looksSecret(literal);
    if (!isHarmless || literal.includes("${")) {
      const spelled = wanted.toUpperCase().replace(/\W/g, "_");
      return this.variable(
        unused(spelled, (name) => this.variables.has(name)),
        place,
      );
    }
    // Splitting on a group leaves the variables' names at the odd places.
    const parts = own.split(REFERENCE).map((part, at) => (at % 2 ? this.variable(part, place) : part && quoted(part)));
    return parts.filter(Boolean).join(" + ") || '""';
  }

  private variable(name: string, place: string): string {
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
  const addresses = [server.command, server.url, server.serverUrl, server.httpUrl];
  return addresses.some((address) => typeof address === "string") ? undefined : "it has no command or url";
}

const ENV_FUNCTION = `function env(name: string): string {
  const value = process.env[name];
  if (value === undefined) throw new Error(\`Set the environment variable \${name}.\`);
  return value;
}

`;

export function importMcpServers(file: Data): Imported {
  const servers = isDataMap(file) ? (file.mcpServers ?? file.servers) : undefined;
  if (!isDataMap(servers)) throw new Error("The file has no mcpServers object.");
  const importer = new Importer();
  const upstreams = new Map<string, string[]>();
  const skipped: string[] = [];
  for (const [given, server] of Object.entries(servers)) {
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
  return { config, upstreams: [...upstreams.keys()], variables, skipped };
}
