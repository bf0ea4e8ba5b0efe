import { parse } from "yaml";
import { z } from "zod";
import { readText } from "../../files/source.ts";
import { LOOPBACK } from "./guard.ts";
import { refuse } from "./request.ts";
import { type Reviewer, ROLES } from "./roles.ts";

const word = z.string().trim().min(1).max(200);
const header = z.string().regex(/^[\w-]+$/, "must be the name of a header");

export const isLoopback = ({ hostname }: URL): boolean => LOOPBACK.includes(hostname.replace(/^\[|\]$/g, ""));

const address = z
  .url({ protocol: /^https?$/, abort: true })
  .refine((url) => url.startsWith("https:") || isLoopback(new URL(url)), "must be https, unless it is this machine's");

const entry = z
  .strictObject({
    name: word.optional(),
    group: word.optional(),
    role: z.enum(ROLES),
    tenants: z.union([z.literal("all"), z.array(z.string().min(1)).min(1)], 'must be "all", or a list of tenants'),
  })
  .refine(({ name, group }) => (name === undefined) !== (group === undefined), "needs either a name or a group");

const oidc = z.strictObject({
  issuer: address,
  clientId: word,
  url: address.refine((url) => new URL(url).href === `${new URL(url).origin}/`, "must have no path"),
  scopes: z.array(word).default(["email", "profile"]),
  nameClaim: word.default("email"),
  groupsClaim: word.default("groups"),
  sessionHours: z.coerce.number().positive().max(720).default(8),
});

const proxy = z.strictObject({ nameHeader: header, groupsHeader: header.optional() });

/** An email address is the same in any case. Other names, such as a provider's ids, are not. */
const folded = (name: string): string =>
  name.includes("@") ? name.replace(/[A-Z]/g, (letter) => letter.toLowerCase()) : name;

const settings = z
  .strictObject({ oidc: oidc.optional(), proxy: proxy.optional(), reviewers: z.array(entry).min(1) })
  .superRefine(({ oidc, proxy, reviewers }, context) => {
    if (!oidc === !proxy) context.addIssue("give either oidc or proxy");
    const seen = new Set<string>();
    for (const { name, group } of reviewers) {
      const key = name === undefined ? `the group ${group}` : `the name ${folded(name)}`;
      if (seen.has(key)) context.addIssue(`${key} is listed twice`);
      seen.add(key);
    }
    if (proxy && !proxy.groupsHeader && reviewers.some(({ group }) => group))
      context.addIssue("a group is listed, so proxy needs a groupsHeader");
  });

/** What a reviewers file holds. */
export type ReviewerSettings = z.input<typeof settings>;
export type OidcSettings = z.output<typeof oidc>;
export type ProxySettings = z.output<typeof proxy>;
export type Entry = z.output<typeof entry>;

/** Every value is read as text, so that a tenant such as `007` stays as it was typed. */
export async function readReviewers(path: string): Promise<ReviewerSettings> {
  const text = await readText(path);
  try {
    return parse(text.replace(/\r\n?/g, "\n"), { schema: "failsafe" }) ?? {};
  } catch (error) {
    throw new Error(`${path} is not YAML or JSON: ${(error as Error).message}`);
  }
}

export function checkedSettings(given: unknown): z.output<typeof settings> {
  const { data, error } = settings.safeParse(given);
  if (data) return data;
  const problems = error.issues.map(({ path, message }) => (path.length > 0 ? `${path.join(".")}: ` : "") + message);
  throw new Error(`The reviewers cannot be used: ${problems.join("; ")}.`);
}

/** One entry decides, so that a role for one tenant never spreads to another: their own, or else their first group's. */
export function reviewerNamed(entries: readonly Entry[], name: string, groups: readonly unknown[]): Reviewer {
  const found =
    entries.find((one) => one.name !== undefined && folded(one.name) === folded(name)) ??
    entries.find(({ group }) => group !== undefined && groups.includes(group)) ??
    refuse(403, `${name} is not among this console's reviewers.`);
  return { name: found.name ?? folded(name), role: found.role, tenants: found.tenants };
}
