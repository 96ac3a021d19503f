// A user's home page: titled rows of items.

import { getList, path } from "../api.js";
import { h } from "../dom.js";
import { curl } from "./curl.js";
import { card, intentChip, itemLink } from "./layout.js";
import { picturesOf } from "./pictures.js";
import { empty, region } from "./states.js";

export function rows(id, names) {
  const [page, command] = [region({ class: "region rows" }), curl()];

  function render([rows, picture]) {
    if (!rows.length) return empty("No rows", "Every item is rated, hidden or filtered out.");
    const tile = (item) => h("li", {}, picture(item), itemLink(item), intentChip(item.intent, names));
    return rows.map(({ title, items }) => h("div", {}, h("h3", {}, title), h("ul", {}, items.map(tile))));
  }

  return {
    card: card(
      "Home page",
      "Rows with no item twice. They follow the words, the filter and a saved mix.",
      page.element,
      command.element,
    ),
    show(options) {
      const request = { path: path`users/${id}/rows`, query: { ...options, n: 6 } };
      command.show(request);
      page.load(async () => {
        const { rows } = await getList(request);
        return [rows, await picturesOf(rows.flatMap(({ items }) => items))];
      }, render);
    },
  };
}
