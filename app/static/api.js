// The public HTTP API. Addresses are relative, so the explorer also works under a proxy's prefix.

const SLOW = 3_000; // milliseconds, after which the page says that it is waiting
const PATIENCE = { read: 20_000, write: 90_000 }; // A write may wait a minute for an import.

/** The frame sets these, to hear of what concerns the whole page whichever request met it. */
export const hooks = { waiting() {}, locked() {}, intentsChanged() {}, modelChanged() {} };

/** What the present view was drawn from. */
export const known = { mayWrite: true, model: null };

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

let overdue = 0;

async function exchange({ method, body, writes, ...request }) {
  const headers = {};
  if (key.get()) headers.Authorization = `Bearer ${key.get()}`;
  if (body) headers["Content-Type"] = "application/json";
  const signal = AbortSignal.timeout(writes ? PATIENCE.write : PATIENCE.read);
  let late = false;
  const timer = setTimeout(() => {
    late = true;
    hooks.waiting(++overdue);
  }, SLOW);
  try {
    const reply = await fetch(urlOf(request), { method, headers, body: JSON.stringify(body), signal });
    const isJson = reply.headers.get("Content-Type")?.includes("json"); // A proxy's error page is not.
    return [reply, isJson ? await reply.json() : null];
  } catch {
    const doubt = writes ? " The change may have been made all the same." : "";
    throw new ApiError(`The service does not answer. Check that it is running.${doubt}`);
  } finally {
    clearTimeout(timer);
    if (late) hooks.waiting(--overdue);
  }
}

/** Sends {method, path, query, body}, and returns the reply's JSON or throws an ApiError. */
export async function send(request) {
  const [{ ok, status }, json] = await exchange(request);
  if (status === 204 || (ok && json)) return json;
  if (status === 401) hooks.locked();
  if (status === 409 && request.body?.model) hooks.intentsChanged();
  throw new ApiError(json?.detail ?? `The reply (HTTP ${status}) is not from the service.`, status);
}

export const get = (path, query) => send({ path, query });

export const write = (method, path, body) => send({ method, path, body, writes: true });

/** The request with more options: in its body if it has one, else in its query. */
export function withOptions(request, options) {
  const part = request.body ? "body" : "query";
  return { ...request, [part]: { ...request[part], ...options } };
}

/** The explorer's lists have a scenario of their own, so that they blur no real one's results. */
export const SCENARIO = "explorer";

export async function getList(request) {
  const reply = await send(withOptions(request, { scenario: SCENARIO }));
  if (reply.model !== known.model && reply.arm !== "test") hooks.modelChanged(reply.model);
  return reply;
}

/** Every intent, by number, with its `n` most liked items. */
export async function getIntents(n = 1) {
  const { model, intents } = await get("intents", { n });
  known.model = model;
  return intents;
}

export const intentNames = async () => (await getIntents()).map(({ name }) => name);

/** A page of the items that match. With no text, well-liked ones from every intent in turn. */
export async function findItems(text, page, hidden = false) {
  if (text.trim()) {
    const { items, more } = await get("items", { q: text, hidden, ...page });
    return { entries: items, more };
  }
  const body = { diversity: 1, ...page };
  const { items, next } = await getList({ method: "POST", path: "recommendations", body });
  return { entries: items, more: next !== null };
}

/** As `get`, but null for what does not exist. */
export const getOrNull = (path) =>
  get(path).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
