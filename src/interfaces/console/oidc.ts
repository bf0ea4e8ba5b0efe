import { randomBytes } from "node:crypto";
import { type Context, Hono } from "hono";
import { deleteCookie, getCookie, getSignedCookie, setCookie, setSignedCookie } from "hono/cookie";
import { html } from "hono/html";
import { HTTPException } from "hono/http-exception";
import * as openid from "openid-client";
import { refuse } from "./request.ts";
import { type Entry, type OidcSettings, reviewerNamed } from "./reviewers.ts";
import type { Reviewer } from "./roles.ts";
import type { SignIn } from "./sign-in.ts";

const SESSION = "onceover-session";
const ATTEMPT_SECONDS = 600;
const PROVIDER_SECONDS = 10;
const LONGEST_PAGE = 1000;

/** A sign-in that has gone to the provider. The browser keeps it, so strangers cannot fill the console's memory. */
interface Attempt {
  verifier: string;
  nonce: string;
  /** The fragment of the page to come back to. */
  page: string;
}

const randomId = (): string => randomBytes(32).toString("base64url");

/** One for each attempt, so that two tabs can sign in at once. */
const attemptCookie = (state: string): string => `onceover-attempt-${state}`;

function causeOf(error: Error & { error?: string; error_description?: string }): string {
  const detail = error.error_description ?? error.error ?? (error.cause instanceof Error && error.cause.message);
  return detail ? `${error.message} (${detail})` : error.message;
}

async function discover({ issuer, clientId }: OidcSettings, secret?: string): Promise<openid.Configuration> {
  const url = new URL(issuer);
  const authentication = secret === undefined ? openid.None() : openid.ClientSecretBasic(secret);
  // The settings allow plain HTTP only on this machine.
  const execute = [
    openid.enableNonRepudiationChecks,
    ...(url.protocol === "http:" ? [openid.allowInsecureRequests] : []),
  ];
  return openid
    .discovery(url, clientId, undefined, authentication, { execute, timeout: PROVIDER_SECONDS })
    .catch((error) => {
      throw new Error(`Cannot use the OpenID provider at ${issuer}: ${causeOf(error)}.`);
    });
}

function nameIn(claims: Record<string, unknown>, nameClaim: string): string {
  const name = claims[nameClaim];
  if (typeof name !== "string" || name.trim() === "") return refuse(403, `The provider gave no ${nameClaim} for you.`);
  // Some providers let anyone put any address on an account.
  if (nameClaim === "email" && String(claims.email_verified) !== "true")
    refuse(403, `The provider has not verified the address ${name}.`);
  return name;
}

const refusalPage = (message: string) =>
  html`<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Not signed in · Onceover</title>
<link rel="stylesheet" href="/style.css">
<main><div class="empty">
<strong>You are not signed in</strong>
<p role="alert">${message}</p>
<p><a href="/auth/sign-in?afresh">Sign in again</a></p>
</div></main>
</html>`;

/** The authorization code flow, with PKCE. Sessions are in memory, so a restart with new reviewers ends them all. */
export async function byOidc(settings: OidcSettings, entries: Entry[], secret?: string): Promise<SignIn> {
  const { scopes, nameClaim, groupsClaim, sessionHours } = settings;
  const provider = await discover(settings, secret);
  const { origin, protocol } = new URL(settings.url);
  const callback = `${origin}/auth/callback`;
  const prefix = protocol === "https:" ? "host" : undefined;
  const cookie = { httpOnly: true, sameSite: "Lax", path: "/", ...(prefix && ({ prefix } as const)) } as const;
  const signingKey = randomId();
  const sessions = new Map<string, { reviewer: Reviewer; until: number }>();
  const sessionId = (context: Context): string => getCookie(context, SESSION, prefix) ?? "";

  async function begin(context: Context): Promise<Response> {
    const [state, nonce, verifier] = [openid.randomState(), openid.randomNonce(), openid.randomPKCECodeVerifier()];
    const { page = "", afresh } = context.req.query();
    const attempt: Attempt = { verifier, nonce, page: encodeURIComponent(page).length > LONGEST_PAGE ? "" : page };
    await setSignedCookie(context, attemptCookie(state), JSON.stringify(attempt), signingKey, {
      ...cookie,
      maxAge: ATTEMPT_SECONDS,
    });
    const url = openid.buildAuthorizationUrl(provider, {
      redirect_uri: callback,
      scope: [...new Set(["openid", ...scopes])].join(" "),
      code_challenge: await openid.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
      state,
      nonce,
      ...(afresh !== undefined && { prompt: "login" }),
    });
    return context.redirect(url);
  }

  async function claimsOf(context: Context, state: string, attempt: Attempt): Promise<Record<string, unknown>> {
    // Behind a proxy, the request's own address is not the one that the provider sent the browser to.
    const answered = new URL(callback + new URL(context.req.url).search);
    const checks = { pkceCodeVerifier: attempt.verifier, expectedState: state, expectedNonce: attempt.nonce };
    const tokens = await openid.authorizationCodeGrant(provider, answered, checks);
    const claims = tokens.claims() as openid.IDToken;
    const lacks = !(nameClaim in claims) || (!(groupsClaim in claims) && entries.some(({ group }) => group));
    if (!lacks || !provider.serverMetadata().userinfo_endpoint) return claims;
    const more = await openid.fetchUserInfo(provider, tokens.access_token, claims.sub);
    // An address and the word that it was verified must come from the same answer.
    return nameClaim in claims ? { [groupsClaim]: more[groupsClaim], ...claims } : { ...claims, ...more };
  }

  async function finish(context: Context): Promise<Response> {
    const state = context.req.query("state") ?? "";
    const kept = await getSignedCookie(context, signingKey, attemptCookie(state), prefix);
    if (!kept) return refuse(400, "This sign-in was not begun in this browser, or it took too long.");
    deleteCookie(context, attemptCookie(state), cookie);
    const attempt: Attempt = JSON.parse(kept);
    const claims = await claimsOf(context, state, attempt).catch((error) =>
      refuse(403, `The provider did not sign you in: ${causeOf(error)}.`),
    );
    const reviewer = reviewerNamed(entries, nameIn(claims, nameClaim), [claims[groupsClaim]].flat());
    sessions.delete(sessionId(context));
    for (const [id, { until }] of sessions) if (until <= Date.now()) sessions.delete(id);
    const [id, seconds] = [randomId(), Math.ceil(sessionHours * 3600)];
    sessions.set(id, { reviewer: { ...reviewer, canSignOut: true }, until: Date.now() + seconds * 1000 });
    setCookie(context, SESSION, id, { ...cookie, maxAge: seconds });
    return context.redirect(Object.assign(new URL(origin), { hash: attempt.page }));
  }

  return {
    link: () => `${origin}/`,
    identify(context) {
      const session = sessions.get(sessionId(context));
      if (session && Date.now() < session.until) return session.reviewer;
      const res = Response.json({ error: "Sign in first.", signIn: `${origin}/auth/sign-in` }, { status: 401 });
      throw new HTTPException(401, { res });
    },
    routes: new Hono()
      .get("/sign-in", begin)
      .get("/callback", finish)
      .post("/sign-out", (context) => {
        sessions.delete(sessionId(context));
        deleteCookie(context, SESSION, cookie);
        return context.json({});
      })
      .onError((error, context) =>
        context.html(refusalPage(error.message), error instanceof HTTPException ? error.status : 500),
      ),
  };
}
