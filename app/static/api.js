// The public HTTP API. Addresses are relative, so the explorer also works under a proxy's prefix.

const PATIENCE = 90_000; // milliseconds; a write may wait a minute for an import.

export class ApiError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** The key lasts as long as the tab. */
export const key = {
  get: () => sessionStorage.getItem("ddcf-key"),
  set: (value) => sessionStorage.setItem("ddcf-key", value),
  forget: () => sessionStorage.removeItem("ddcf-key"),
};

/** A template tag that makes each value one segment: path`users/${id}/intents`. */
export function path(parts, ...ids) {
  if (ids.some((id) => id === "." || id === "..")) {
    throw new ApiError("Browsers cannot put the ids “.” and “..” in an address. Use curl --path-as-is.");
  }
  return String.raw(parts, ...ids.map(encodeURIComponent));
}

export function urlOf({ path, query = {} }) {
  const url = new URL(path, document.baseURI);
  url.search = new URLSearchParams(query);
  return url.href;
}

/** Sends {method, path, query, body}, and returns the reply's JSON or throws an ApiError. */
export async function send(request) {
  const headers = {};
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  if (request.body) headers["Content-Type"] = "application/json";
  const reply = await fetch(urlOf(request), {
    method: request.method,
    headers,
    body: JSON.stringify(request.body),
    signal: AbortSignal.timeout(PATIENCE),
  }).catch(() => {
    throw new ApiError("The service does not answer. Check that it is running.");
  });
  if (reply.status === 204) return null;
  const json = await reply.json().catch(() => null); // A proxy's error page is not JSON.
  if (reply.ok && json) return json;
  throw new ApiError(
    json?.detail ?? `The reply (HTTP ${reply.status}) is not from the service.`,
    reply.status,
  );
}

export const get = (path, query) => send({ path, query });

/** The intents' names, by number. */
export const intentNames = async () => (await get("intents", { n: 1 })).intents.map(({ name }) => name);

/** Well-liked items from every intent in turn, as somewhere to start. */
export const sampleItems = async (n) =>
  (await send({ method: "POST", path: "recommendations", body: { ratings: [], diversity: 1, n } })).items;

export const searchItems = async (q, n, hidden = false) => (await get("items", { q, n, hidden })).items;
