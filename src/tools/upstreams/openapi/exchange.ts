import { shortened } from "../../../data/shorten.ts";
import { Declined } from "../../tool.ts";
import { withoutCredentials } from "../headers.ts";
import { isRefusal, neverSent, patientFetch, retryAfterMs } from "../network.ts";
import { ReportedFailure } from "../tools.ts";
import type { Prepared } from "./request.ts";
import { type Answer, bytesOf, dataOf } from "./response.ts";

const MOST_REDIRECTS = 5;
const QUOTED_CHARACTERS = 400;

export function failureOf({ status, headers }: Pick<Answer, "status" | "headers">, body: string, configured: Headers) {
  const quoted = shortened(withoutCredentials(body, configured), QUOTED_CHARACTERS);
  return new ReportedFailure(`HTTP ${status} ${quoted}`.trim(), {
    status,
    isRefusal: isRefusal(status, body),
    retryAfterMs: status === 429 || status === 503 ? retryAfterMs(headers.get("retry-after")) : undefined,
  });
}

/** A read follows redirects within the service. A write follows none: it would be a second sending. */
async function respond({ url: first, init }: Prepared, isRead: boolean): Promise<{ response: Response; url: URL }> {
  for (let url = first, hops = 0; ; hops++) {
    const response = await patientFetch(url, init).catch((error) => {
      if (neverSent(error)) throw new Declined(`${url.host} could not be reached (${error.cause.code}).`);
      throw new Error(`The connection to ${url.host} failed (${error.cause?.code ?? error.name}).`);
    });
    const location = response.status >= 300 && response.status < 400 ? response.headers.get("location") : null;
    if (location === null || !isRead) return { response, url };
    await response.body?.cancel();
    url = new URL(location, url);
    if (url.origin !== first.origin || hops === MOST_REDIRECTS)
      throw new Error(`It redirects to ${url.origin}, which is not followed.`);
  }
}

/** Sends one request, and throws unless its status is a success. */
export async function exchange(request: Prepared, configured: Headers, isRead: boolean): Promise<Answer> {
  const { response, url } = await respond(request, isRead);
  const { status, headers } = response;
  if (!response.ok && (isRead || status !== 303))
    throw failureOf(response, await bytesOf(response).then(String, () => ""), configured);
  try {
    const bytes = await bytesOf(response);
    return { status, headers, url, body: dataOf(bytes, headers), size: bytes.length };
  } catch (error) {
    if (isRead) throw error;
    // The status has said that the write was made, whatever becomes of the body.
    return { status, headers, url, body: { status, unreadable: true }, size: 0 };
  }
}
