// The pieces that every view is made of.

import { h } from "../dom.js";
import { address, percent, titleOf } from "../format.js";

const HUES = [25, 150, 65, 300, 195, 255, 345, 110];

export const heading = (title, lead, ...controls) =>
  h(
    "div",
    { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, lead)),
    h("div", { class: "row" }, controls),
  );

export const card = (title, hint, ...content) =>
  h(
    "section",
    { class: "card", "aria-label": title },
    h("header", {}, h("h2", {}, title), hint && h("p", { class: "muted" }, hint)),
    content,
  );

export const stack = (...cards) => h("div", { class: "stack" }, cards);

/** Controls beside the `results` that they steer. On a phone they come one after another. */
export const columns = (controls, list) => h("div", { class: "columns" }, controls, list.card, list.curl);

/** Attributes that give an element its intent's colour. Each further round of hues is shifted. */
export const tinted = (intent, className = "") => ({
  class: `tinted ${className}`,
  "--hue": HUES[intent % HUES.length] + 17 * Math.floor(intent / HUES.length),
});

export const intentChip = (intent, names) =>
  intent === null
    ? h("span", { class: "chip", title: "Newer than the model" }, "New")
    : h("span", { ...tinted(intent, "chip"), title: names[intent] }, names[intent] ?? `Intent ${intent}`);

export const itemLink = (item) => h("a", { href: address("item", item.item_id) }, titleOf(item));

export const bar = (share) => h("div", { class: "bar", "--fill": `${share * 100}%` });

export const labelledBar = (label, figure, share, attributes = {}) =>
  h("li", attributes, h("div", { class: "spread" }, h("span", {}, label), h("b", {}, figure)), bar(share));

export const intentBars = (intents, names) =>
  h(
    "ul",
    { class: "bars" },
    intents.map(({ intent, weight }) => labelledBar(names[intent], percent(weight), weight, tinted(intent))),
  );
