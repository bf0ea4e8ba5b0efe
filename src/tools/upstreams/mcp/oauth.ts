import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import {
  type AuthProvider,
  auth,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
} from "@modelcontextprotocol/client";
import type { HttpUpstream } from "../options.ts";

const FORMAT = 1;
const AUTHORITY_TIMEOUT_MS = 30_000;

/** What signing in leaves behind. */
export interface Login {
  redirectUrl: string;
  client?: StoredOAuthClientInformation | undefined;
  tokens?: StoredOAuthTokens | undefined;
  discovery?: OAuthDiscoveryState | undefined;
}

/** Outside the project and the store, which get committed and copied. A token is for one address, so that names the file. */
export function loginFile(server: string, { url, oauth }: HttpUpstream): string {
  const home = process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
  const address = createHash("sha256").update(url).digest("hex").slice(0, 16);
  return oauth?.file ?? join(home, "onceover", "logins", `${server}-${address}.json`);
}

function readLogin(file: string, url: string): Login | undefined {
  let saved: Login & { format: number; url: string };
  try {
    saved = JSON.parse(readFileSync(file, "utf8"));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    // A parser's message would quote the tokens.
    throw new Error(`The login in ${file} cannot be read. Sign in again.`);
  }
  if (saved.format !== FORMAT) throw new Error(`The login in ${file} is in a newer format. Upgrade onceover.`);
  return saved.url === url ? saved : undefined;
}

/** Another process may be reading it, so it is replaced whole. */
export function writeLogin(file: string, url: string, login: Login): void {
  const draft = `${file}.${randomUUID()}`;
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(draft, JSON.stringify({ ...login, format: FORMAT, url }), { mode: 0o600, flush: true });
  renameSync(draft, file);
}

/** The upstream's own headers are not for its authorisation server. */
export const authorityFetch: typeof fetch = (url, init) =>
  fetch(url, { ...init, signal: AbortSignal.timeout(AUTHORITY_TIMEOUT_MS) });

/** Lets the SDK read and fill in `login`. `visit` is given the page where a person signs in, when one must. */
export function providerFor(
  login: Login,
  { oauth = {} }: HttpUpstream,
  visit: (page: URL) => void,
): OAuthClientProvider {
  const { clientId, clientSecret, scope } = oauth;
  let verifier = "";
  return {
    // Its warnings would go to the console. Whoever made the call is told instead.
    sdkLogger: { warn() {} },
    redirectUrl: login.redirectUrl,
    clientMetadata: {
      client_name: "Onceover",
      redirect_uris: [login.redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
      scope,
    },
    clientInformation: () =>
      clientId ? { ...login.client, client_id: clientId, client_secret: clientSecret } : login.client,
    saveClientInformation(client) {
      login.client = clientId ? { ...client, client_secret: undefined } : client;
    },
    tokens: () => login.tokens,
    saveTokens(tokens) {
      login.tokens = tokens;
    },
    discoveryState: () => login.discovery,
    saveDiscoveryState(discovery) {
      login.discovery = discovery;
    },
    codeVerifier: () => verifier,
    saveCodeVerifier(made) {
      verifier = made;
    },
    redirectToAuthorization: visit,
  };
}

/** By file. A refresh token may be good only once, so calls that are refused together share one refresh. */
const refreshes = new Map<string, Promise<void>>();

/** Gives a connection the token that `onceover login` saved, and refreshes it when it is refused. It asks no person. */
export function savedLogin(server: string, options: HttpUpstream): AuthProvider {
  const { url } = options;
  const file = loginFile(server, options);
  const signIn = (): never => {
    throw new Error(`It wants credentials (HTTP 401). Give it headers, or run \`onceover login ${server}\`.`);
  };
  const saved = (): string | undefined => readLogin(file, url)?.tokens?.access_token;
  let used: string | undefined;
  async function refresh(): Promise<void> {
    const login = readLogin(file, url);
    const refused = login?.tokens?.access_token;
    // Another process, or a person, may have got a new token since.
    if (refused !== used) return;
    if (!login?.tokens?.refresh_token) return signIn();
    try {
      await auth(providerFor(login, options, signIn), { serverUrl: url, fetchFn: authorityFetch });
      writeLogin(file, url, login);
    } catch {
      if (saved() === refused) signIn();
    }
  }
  return {
    async token() {
      await refreshes.get(file)?.catch(() => {});
      used = saved();
      return used;
    },
    onUnauthorized() {
      const refreshing = refreshes.get(file) ?? refresh().finally(() => refreshes.delete(file));
      refreshes.set(file, refreshing);
      return refreshing;
    },
  };
}
