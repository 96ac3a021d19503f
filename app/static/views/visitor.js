// Try it: rate a few items and get a list, as a visitor with no id. Nothing is stored.

import { findItems, get, intentNames } from "../api.js";
import { button, h, put, throttled } from "../dom.js";
import { count, titleOf } from "../format.js";
import { card, columns, heading, intentChip, stack } from "../parts/layout.js";
import { searchField } from "../parts/picker.js";
import { results } from "../parts/results.js";
import { empty, paged, region } from "../parts/states.js";

const OFFERED = 6;
const rated = new Map(); // item id → {item, choice}. It outlasts a look at another view.

/** Stars where the data has them; on any other scale, its two ends; without ratings, two kinds of event. */
function choicesFor(scale) {
  if (!scale)
    return ["Dislike", "Like"].map((name) => ({ kind: name.toLowerCase(), face: name, name, short: name }));
  const { low, high } = scale;
  if (high === 5)
    return [1, 2, 3, 4, 5].map((rating) => ({
      rating,
      face: "★",
      name: count(rating, "star"),
      short: `★ ${rating}`,
    }));
  const end = (rating, name) => ({ rating, face: name, name, short: name });
  return [...(low < high ? [end(low, "Dislike")] : []), end(high, "Like")];
}

export default async function visitor() {
  const [names, { scale }] = await Promise.all([intentNames(), get("models")]);
  const choices = choicesFor(scale);
  const search = searchField("Search titles", throttled(offer));
  const offers = region({ class: "region offers" });
  const mine = h("div", { class: "row mine" });
  const list = results("Your recommendations", names, ({ strategy }) =>
    strategy === "popular"
      ? "What is popular now, until you rate one that the model knows."
      : `From your ${count(rated.size, "rating")}.`,
  );

  function offer() {
    const [text, none] = [search.value, empty("No title matches", "Try fewer words.")];
    offers.load(() => paged((page) => findItems(text, page), offerRow, OFFERED, none));
  }

  function offerRow(item) {
    const radio = (choice) =>
      h(
        "label",
        { title: choice.name },
        h("input", {
          type: "radio",
          name: `rating of ${item.item_id}`,
          "aria-label": choice.name,
          checked: rated.get(item.item_id)?.choice.name === choice.name,
          onchange: () => rate(item, choice),
        }),
        choice.face,
      );
    return h(
      "div",
      { class: "spread" },
      h("div", {}, h("div", {}, titleOf(item)), intentChip(item.intent, names)),
      h(
        "div",
        { class: choices.length > 2 ? "stars" : "thumbs", role: "radiogroup", "aria-label": titleOf(item) },
        choices.map(radio),
      ),
    );
  }

  function rate(item, choice) {
    rated.set(item.item_id, { item, choice });
    refresh();
  }

  function unrate(id) {
    rated.delete(id);
    for (const radio of document.getElementsByName(`rating of ${id}`)) radio.checked = false;
    refresh();
    mine.querySelector("button")?.focus();
  }

  function refresh() {
    put(
      mine,
      rated.size
        ? [...rated].map(([id, { item, choice }]) =>
            button([titleOf(item), h("span", { class: "score" }, choice.short), "×"], () => unrate(id), {
              "aria-label": `Remove your rating of ${titleOf(item)}`,
            }),
          )
        : h("p", { class: "muted" }, "None yet. Two or three are enough to start."),
    );
    const rows = [...rated].map(([item_id, { choice }]) => ({
      item_id,
      rating: choice.rating,
      kind: choice.kind,
    }));
    list.show({ method: "POST", path: "recommendations", body: { [scale ? "ratings" : "events"]: rows } });
  }

  offer();
  refresh();
  return [
    heading("Try it", "Rate a few titles and get a list at once, as a new visitor would. Nothing is stored."),
    columns(
      stack(card("Rate something", null, search, offers.element), card("Your ratings", null, mine)),
      list,
    ),
  ];
}
