// Loading, empty and error states.

import { button, h, put } from "../dom.js";
import { prose } from "./layout.js";

const MOST_AT_ONCE = 500;

export const empty = (title, hint) => h("div", { class: "state" }, h("strong", {}, title), h("p", {}, hint));

function failure(error, retry) {
  const title = { 404: "Not found", 503: "Not ready" }[error.status] ?? "That did not work";
  return h(
    "div",
    { class: "state", role: "alert" },
    h("strong", {}, title),
    h("p", {}, prose(error.message)),
    button("Try again", retry),
  );
}

/** A part of the page whose content comes from the service. Only the newest `load` may fill it. */
export function region(attributes = {}) {
  const element = h(
    "div",
    { class: "region", ...attributes },
    h("p", { class: "state loading" }, "Loading…"),
  );
  let newest = 0;

  async function load(fetch, render = (content) => content) {
    const mine = ++newest;
    element.ariaBusy = "true";
    try {
      const reply = await fetch();
      if (mine !== newest) return;
      const content = render(reply);
      if (content !== element.firstChild) put(element, content); // Or it would lose the focus.
    } catch (error) {
      if (mine === newest)
        put(
          element,
          failure(error, () => load(fetch, render)),
        );
    }
    if (mine === newest) element.ariaBusy = null;
  }
  return { element, load };
}

/** A region that asks again after `seconds` while it is in sight, and is drawn again when the reply differs. */
export function live(fetch, render, seconds) {
  const { element, load } = region();
  let drawn, content;

  function draw(reply) {
    // After a failure the old content is out of the page, and is put back.
    if (JSON.stringify(reply) !== drawn)
      [drawn, content] = [JSON.stringify(reply), h("div", { class: "live" }, render(reply))];
    return content;
  }

  const refresh = () => load(fetch, draw);
  async function poll() {
    if (!document.hidden || drawn === undefined) await refresh();
    if (seconds) setTimeout(() => element.isConnected && poll(), seconds * 1000);
  }
  poll();
  return { element, refresh };
}

/** A list with a button for the rest. `fetch({n, offset})` gives {entries, more}; each page is longer. */
export async function paged(fetch, entry, size, none) {
  const list = h("ul", { class: "entries" });
  const more = button("Show more", showMore, { class: "link" });

  async function extend() {
    const offset = list.children.length;
    const page = await fetch({ n: Math.min(size + 2 * offset, MOST_AT_ONCE), offset });
    if (list.children.length > offset) return; // A second click got there first.
    list.append(...page.entries.map((each) => h("li", {}, entry(each))));
    if (more.matches(":focus")) list.children[offset]?.querySelector("a, input").focus();
    more.hidden = !page.more;
  }

  function showMore() {
    extend().catch((error) => notify(error.message, "error"));
  }

  await extend();
  return list.children.length ? [list, more] : none;
}

let noticeTimer;

export function notify(message, kind = "") {
  const notice = put(document.querySelector("#notice"), h("p", { class: kind }, message));
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => put(notice), kind ? 10_000 : 3_000);
}

/** Carries out a change, and says how it went. */
export async function attempt(change, success) {
  try {
    await change();
    notify(success);
  } catch (error) {
    notify(error.message, "error");
  }
}
