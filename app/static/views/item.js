// One item: its intents (φ) and the items most like it.

import { get, intentNames, path, sampleItems, searchItems } from "../api.js";
import { h } from "../dom.js";
import { address, titleOf } from "../format.js";
import { card, columns, heading, intentBars } from "../parts/layout.js";
import { picker } from "../parts/picker.js";
import { results } from "../parts/results.js";
import { empty } from "../parts/states.js";

const findItems = async (text) =>
  (text.trim() ? await searchItems(text, 8, true) : await sampleItems(8)).map((item) => ({
    label: titleOf(item),
    href: address("item", item.item_id),
  }));

async function itemOrNull(id) {
  try {
    return await get(path`items/${id}`);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}

export default async function item(wanted) {
  const names = await intentNames();
  const id = wanted ?? (await sampleItems(1))[0]?.item_id;
  const item = id && (await itemOrNull(id));
  const finder = picker(
    "Find an item by title or id",
    findItems,
    async (text) => (await findItems(text))[0]?.href,
  );
  if (!item)
    return [heading("Item", null, finder), empty("No such item", "Search for one by its title or id.")];

  const list = results("Similar items", names, ({ strategy }) =>
    strategy === "similar"
      ? "Wanted for the same intents, the nearest first."
      : "The most liked items of its categories.",
  );
  list.show({ path: path`items/${id}/similar` });
  const facts = [
    ["Item ", h("bdi", {}, id)],
    ...item.categories.map((category) => [" · ", h("bdi", {}, category)]),
  ];
  return [
    heading(titleOf(item), [facts, item.hidden && " · hidden from all lists"], finder),
    columns(
      card(
        "Intents",
        "Why people come to this item (φ).",
        item.intents.length
          ? intentBars(item.intents, names)
          : empty("Not in the model", "It gets intents from its ratings, at a later training."),
      ),
      list,
    ),
  ];
}
