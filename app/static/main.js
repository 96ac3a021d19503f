// Shows the view that the address names.

import { key } from "./api.js";
import { put } from "./dom.js";
import { region } from "./parts/states.js";
import intents from "./views/intents.js";
import item from "./views/item.js";
import models from "./views/models.js";
import unlock from "./views/unlock.js";
import user from "./views/user.js";
import visitor from "./views/visitor.js";

const VIEWS = new Map(Object.entries({ user, try: visitor, intents, item, models }));
const main = document.querySelector("main");
const forgetKey = document.querySelector("#forget-key");
const page = region();

async function show() {
  const [, wanted, query] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  const name = VIEWS.has(wanted) ? wanted : "user";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
    if (link.ariaCurrent) document.title = `${link.text} · DDCF`;
  }
  forgetKey.hidden = !key.get();
  await page.load(async () => {
    try {
      return await VIEWS.get(name)(new URLSearchParams(query).get("id") || null);
    } catch (error) {
      if (error.status === 401) return unlock(show);
      throw error;
    }
  });
  // Whatever had the focus may be gone, and the keyboard needs somewhere to go on from.
  const wantsFocus = main.querySelector("[autofocus]");
  if (wantsFocus || document.activeElement === document.body)
    (wantsFocus ?? main).focus({ preventScroll: true });
}

forgetKey.addEventListener("click", () => {
  key.forget();
  show();
});
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  show();
});
put(main, page.element);
show();
