// The frame: shows the view that the address names, and deals with keys, outages and new models.

import { here, remember } from "./address.js";
import { get, hooks, key, known } from "./api.js";
import { put } from "./dom.js";
import { notify, region } from "./parts/states.js";
import intents from "./views/intents.js";
import item from "./views/item.js";
import models from "./views/models.js";
import overview from "./views/overview.js";
import unlock from "./views/unlock.js";
import user from "./views/user.js";
import visitor from "./views/visitor.js";

const VIEWS = new Map(Object.entries({ user, try: visitor, intents, item, overview, models }));
const [main, forgetKey, readOnly, waiting] = ["main", "#forget-key", "#read-only", "#waiting"].map(
  (selector) => document.querySelector(selector),
);
const page = region();
const modelsMet = new Set();

async function display(content) {
  await page.load(content);
  // Whatever had the focus may be gone, and the keyboard needs somewhere to go on from.
  const wantsFocus = main.querySelector("[autofocus]");
  if (wantsFocus || document.activeElement === document.body)
    (wantsFocus ?? main).focus({ preventScroll: true });
}

function show() {
  const { view, state } = here();
  const name = VIEWS.has(view) ? view : "user";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.text} · DDCF`;
  }
  forgetKey.hidden = !key.get();
  display(async () => {
    readOnly.hidden = known.mayWrite = (await get("access")).may_write;
    try {
      return await VIEWS.get(name)(state);
    } catch (error) {
      // Someone who has just started the service learns there what to do next.
      if (error.status === 503 && !location.hash) location.replace("#/overview");
      throw error;
    }
  });
}

hooks.waiting = (requests) => (waiting.hidden = !requests);
hooks.locked = () => {
  readOnly.hidden = true;
  display(() => unlock(show));
};
hooks.intentsChanged = () => {
  remember({ mix: null, model: null });
  notify("The intents have changed since this page was loaded. Here are the new ones.", "error");
  show();
};
hooks.modelChanged = (model) => {
  if (modelsMet.has(model)) return; // Replicas that disagree must not keep the page reloading.
  modelsMet.add(model);
  show();
};

forgetKey.addEventListener("click", () => {
  key.forget();
  put(main);
  location.reload(); // What the views remember goes too.
});
addEventListener("hashchange", () => {
  modelsMet.clear();
  scrollTo(0, 0);
  show();
});
put(main, page.element);
show();
