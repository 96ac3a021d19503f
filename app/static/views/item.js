// One item: what is known of it, how it fares, what is like it and what is taken with it.

import { address } from "../address.js";
import { findItems, getOrNull, intentNames, path } from "../api.js";
import { h } from "../dom.js";
import { epochMoment, titleOf } from "../format.js";
import { activityCard } from "../parts/activity.js";
import { card, heading, intentBars, stack, tiles } from "../parts/layout.js";
import { picker } from "../parts/picker.js";
import { picturesOf } from "../parts/pictures.js";
import { results } from "../parts/results.js";
import { empty } from "../parts/states.js";

const FIRST = { n: 1, offset: 0 };

async function findLinks(text, page) {
  const { entries, more } = await findItems(text, page, true);
  const link = (item) => ({ label: titleOf(item), note: item.item_id, href: address("item", item.item_id) });
  return { entries: entries.map(link), more };
}

export default async function item(state) {
  const names = await intentNames();
  const id = state.id || (await findItems("", FIRST)).entries[0]?.item_id;
  const item = id && (await getOrNull(path`items/${id}`));
  const choose = async (text) => (await findLinks(text, FIRST)).entries[0]?.href;
  const finder = picker("Find an item by title or id", findLinks, choose);
  if (!item)
    return [heading("Item", null, finder), empty("No such item", "Search for one by its title or id.")];

  const picture = await picturesOf([item]);
  return [
    heading(titleOf(item), ["Item ", h("bdi", {}, id), item.hidden && " · hidden from all lists"], finder),
    stack(
      tiles(
        facts(item, picture(item)),
        activityCard("Trend", { item: id, days: 364, width: 340 }),
        intents(item, names),
      ),
      tiles(similar(id, names), together(id, names)),
    ),
  ];
}

function facts({ categories, created_at, attributes, description }, picture) {
  const rows = [
    categories.length > 0 && ["Categories", categories],
    created_at !== null && ["Created", epochMoment(created_at)],
    ...Object.entries(attributes),
  ].filter(Boolean);
  const pair = ([name, value]) => [h("dt", { class: "muted" }, name), h("dd", {}, [value].flat().join(", "))];
  return card(
    "Attributes",
    !rows.length && !description && "None is known. An item file or PUT /items/{id} gives them.",
    h(
      "div",
      { class: "facts" },
      picture,
      h("dl", {}, rows.map(pair)),
      description && h("p", {}, description),
    ),
  );
}

const intents = (item, names) =>
  card(
    "Intents",
    "Why people come to this item (φ).",
    item.intents.length
      ? intentBars(item.intents, names)
      : empty("Not in the model", "It gets intents from its text, or from its takers at a later training."),
  );

function similar(id, names) {
  const list = results(
    "Similar items",
    names,
    ({ strategy }) =>
      strategy === "similar"
        ? "Wanted for the same intents, the nearest first."
        : "The model cannot place it yet, so popular items stand in: those of its categories, if it has any.",
    "No other item that may be listed shares its intents or its categories.",
  );
  list.show({ path: path`items/${id}/similar` });
  return list.card;
}

function together(id, names) {
  const list = results("Taken with it", names, () => "What the same people take at the same time.");
  list.show({ path: path`items/${id}/together` });
  return list.card;
}
