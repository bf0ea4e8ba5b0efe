const BEFORE_SENDING =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|CERT_|ERR_TLS_CERT|DEPTH_ZERO|SELF_SIGNED|UNABLE_TO_)/;

/** Whether `fetch` failed before there was a connection to send anything over. */
export const neverSent = (error: unknown): boolean =>
  BEFORE_SENDING.test(String((error as { cause?: { code?: string } })?.cause?.code));
