// A real OpenID provider on loopback, with a sign-in page that asks only for an account.

import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import Provider from "oidc-provider";

export const CLIENT = { id: "onceover", secret: "the-client's secret: 100% private" };

const verified = (email, more) => ({ email, email_verified: true, ...more });

const ACCOUNTS = {
  ana: verified("Ana@Example.com"),
  ben: verified("ben@example.com", { groups: ["staff", "finance"] }),
  cy: verified("cy@example.com", { groups: "staff" }),
  stranger: verified("<b>stranger</b>@example.com"),
  unverified: { email: "ana@example.com", email_verified: false },
  nameless: {},
};

export const REVIEWERS = [
  { name: "ana@example.com", role: "approve", tenants: ["acme"] },
  { group: "finance", role: "approve", tenants: ["acme", "globex"] },
  { group: "staff", role: "view", tenants: ["acme"] },
];

const FORM = `<!doctype html><form><label>Account <input name="account"></label><button>Continue</button></form>`;
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

/** `url` is the console's. Claims come from the user info endpoint, unless `inIdToken`. */
export async function startProvider(url, { inIdToken = false, isPublic = false } = {}) {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const proof = isPublic ? { token_endpoint_auth_method: "none" } : { client_secret: CLIENT.secret };
  const provider = new Provider(issuer, {
    clients: [{ client_id: CLIENT.id, redirect_uris: [`${url}/auth/callback`], ...proof }],
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["a key for tests"] },
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    conformIdTokenClaims: !inIdToken,
    pkce: { required: () => true },
    ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
    // The package's own pages load fonts from the internet.
    features: {
      devInteractions: { enabled: false },
      rpInitiatedLogout: { enabled: false },
      userinfo: { enabled: !inIdToken },
    },
    renderError: (context, problem) => Object.assign(context, { body: problem }),
    findAccount: (_context, sub) => ({ accountId: sub, claims: () => ({ sub, ...ACCOUNTS[sub] }) }),
  });
  const answer = provider.callback();
  server.on("request", async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, issuer);
    if (!pathname.startsWith("/interaction/")) return answer(request, response);
    const accountId = searchParams.get("account");
    if (accountId === null) return response.setHeader("content-type", "text/html").end(FORM);
    if (!ACCOUNTS[accountId]) return provider.interactionFinished(request, response, { error: "access_denied" });
    const grant = new provider.Grant({ accountId, clientId: CLIENT.id });
    grant.addOIDCScope("openid email profile");
    const result = { login: { accountId }, consent: { grantId: await grant.save() } };
    return provider.interactionFinished(request, response, result);
  });
  const close = async () => {
    server.close().closeAllConnections();
    await once(server, "close");
  };
  return { issuer, close };
}
