// A list of recommended items that follows its request, and says what it is made of.

import { getList, withOptions } from "../api.js";
import { button, h, put } from "../dom.js";
import { capitalised } from "../format.js";
import { curl } from "./curl.js";
import { card, intentChip, itemLink } from "./layout.js";
import { picturesOf } from "./pictures.js";
import { empty, region } from "./states.js";

const LENGTHS = [10, 30, 100, 300, 1000];
const MOTION = { duration: 280, easing: "ease-out" };
const SIGNALS = {
  preference: "DDCF's own score, within the user's intents",
  neighbours: "People who took the user's items also took this",
  sequels: "People took this next, after the user's latest items",
  taste: "It suits what the user rates high and low",
  popularity: "Many people have taken it",
  trends: "People are taking it now",
  repeats: "The user is due to take it again",
  text: "Its text is like that of the user's items",
};

const signalTag = (signal, ...rest) => h("span", { class: "tag", title: SIGNALS[signal] }, signal, rest);

/** The service's words, with a link for the user's item that they end in, or else that raised it most. */
function why({ reason: { signal, text }, because }) {
  if (signal === "similar") return null; // It would only repeat the title of the list.
  const named = because.find(({ title }) => title && text.endsWith(title));
  return h(
    "p",
    { class: "reasons" },
    signalTag(signal),
    " ",
    named ? [capitalised(text.slice(0, -named.title.length)), itemLink(named)] : capitalised(text),
    !named && because.length > 0 && [" · helped by ", itemLink(because[0])],
  );
}

const row = (item, names, picture) =>
  h(
    "li",
    { "data-item": item.item_id },
    picture(item),
    h("div", {}, h("div", { class: "spread" }, itemLink(item), intentChip(item.intent, names)), why(item)),
  );

/** How many of the items each signal put there. */
function bySignal(items) {
  const groups = [...Map.groupBy(items, ({ reason }) => reason.signal)];
  groups.sort(([, a], [, b]) => b.length - a.length);
  const tags = groups.map(([signal, { length }]) => [" ", signalTag(signal, ` ${length}`)]);
  return (
    groups.some(([signal]) => signal !== "similar") && h("span", { class: "signals" }, "By signal:", tags)
  );
}

/** Lets rows glide from their old places, so that the eye can follow a change. */
function glide(container) {
  const places = () =>
    new Map([...container.querySelectorAll("li")].map((li) => [li.dataset.item, [li, li.offsetTop]]));
  const before = places();
  if (!before.size || matchMedia("(prefers-reduced-motion)").matches) return;
  requestAnimationFrame(() => {
    for (const [id, [li, top]] of places()) {
      const old = before.get(id);
      li.animate(old ? { translate: [`0 ${old[1] - top}px`, "0 0"] } : { opacity: [0, 1] }, MOTION);
    }
  });
}

/** `describe` turns a reply into the line under the title, and `none` says why there may be no items. */
export function results(title, names, describe, none = "Every item is rated, hidden or filtered out.") {
  const [summary, list, command] = [h("span", { "aria-live": "polite" }), region(), curl()];
  const more = button("Show more", () => show(asked, step + 1), { class: "link", hidden: true });
  let asked, step;

  function render([reply, picture]) {
    const arm = reply.arm === "test" && " This user is in the test arm of the running experiment.";
    put(summary, describe(reply), arm, bySignal(reply.items));
    more.hidden = !reply.next || step === LENGTHS.length - 1;
    glide(list.element);
    if (!reply.items.length) return empty("An empty list", none);
    return h(
      "ol",
      { class: "results" },
      reply.items.map((item) => row(item, names, picture)),
    );
  }

  function show(request, length = 0) {
    [asked, step] = [request, length];
    const explained = withOptions(request, { n: LENGTHS[step], explain: true });
    command.show(explained);
    return list.load(async () => {
      const reply = await getList(explained);
      return [reply, await picturesOf(reply.items)];
    }, render);
  }

  const element = card(title, summary, list.element, more, command.element);
  element.classList.add("list");
  return { card: element, show };
}
