// Calls the REST API.

export const API = "api/v1";

export class Problem extends Error {
  /** @param {string} detail @param {number} status @param {{field: string, message: string}[]} errors */
  constructor(detail, status, errors) {
    super(detail);
    this.status = status;
    this.errors = errors;
  }
}

/** The caller states the answer's type.
 * @param {string} path @param {RequestInit} [init] @returns {Promise<any>} */
export async function call(path, init) {
  const response = await fetch(API + path, init).catch(() => {
    throw new Problem("The server does not answer. Is socsweep still running?", 0, []);
  });
  const body = await response.json().catch(() => null);
  if (response.ok) return body;
  throw new Problem(body?.detail ?? `The server answered ${response.status}.`, response.status, body?.errors ?? []);
}

/** Text is sent as TOML, anything else as JSON.
 * @param {string} path @param {unknown} [body] */
export function post(path, body = {}) {
  const [type, text] = typeof body === "string" ? ["toml", body] : ["json", JSON.stringify(body)];
  return call(path, { method: "POST", headers: { "content-type": `application/${type}` }, body: text });
}

/** @param {Record<string, string | number | string[] | null | undefined>} options those that are null are left out */
export function query(options) {
  const pairs = Object.entries(options).flatMap(([key, value]) =>
    [value ?? []].flat().map((item) => [key, String(item)]),
  );
  return new URLSearchParams(pairs).toString();
}

/** Calls `refresh` at an interval until `signal`. `report` gets each failure, and null after each success.
 * @param {number} milliseconds @param {AbortSignal} signal @param {() => Promise<void>} refresh
 * @param {(failure: Error | null) => void} report */
export async function every(milliseconds, signal, refresh, report) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (signal.aborted) return;
    if (!document.hidden) await refresh().then(() => report(null), report);
  }
}
