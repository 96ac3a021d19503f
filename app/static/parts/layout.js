// The pieces that every view is made of.

import { address } from "../address.js";
import { known } from "../api.js";
import { button, h } from "../dom.js";
import { percent, titleOf } from "../format.js";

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
export const columns = (controls, list) => h("div", { class: "columns" }, controls, list.card);

export const tiles = (...content) => h("div", { class: "tiles" }, content);

/** The service marks commands with backticks. */
export const prose = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part));

/** A button that changes something, which the read key may not. */
export const writeButton = (label, onclick, attributes = {}) =>
  button(label, onclick, {
    ...attributes,
    disabled: !known.mayWrite,
    title: !known.mayWrite && "The read key cannot change anything.",
  });

/** Attributes that give an element its intent's colour. Each further round of hues is shifted. */
export const tinted = (intent, className = "") => ({
  class: `tinted ${className}`,
  "--hue": HUES[intent % HUES.length] + 17 * Math.floor(intent / HUES.length),
});

export const intentChip = (intent, names) =>
  intent === null
    ? h("span", { class: "chip", title: "The model knows nothing of it yet" }, "No intent")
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
