// Loading, empty and error states.

import { button, h, put } from "../dom.js";

export const empty = (title, hint) => h("div", { class: "state" }, h("strong", {}, title), h("p", {}, hint));

function failure(error, retry) {
  const title = { 404: "Not found", 503: "Not ready" }[error.status] ?? "That did not work";
  // The service marks commands with backticks.
  const message = error.message.split("`").map((text, at) => (at % 2 ? h("code", {}, text) : text));
  return h(
    "div",
    { class: "state", role: "alert" },
    h("strong", {}, title),
    h("p", {}, message),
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
      if (mine === newest) put(element, render(reply));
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
