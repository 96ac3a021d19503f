// The options of a list besides its mix. They live in the address.

import { remember } from "../address.js";
import { h } from "../dom.js";

const REPEATS = { "": "Automatic", never: "Never", allow: "Allowed", only: "Only" };
const DIVERSITY = { "": "None", 0.3: "Some", 0.6: "Much", 1: "Most" };

const text = (placeholder) => h("input", { placeholder, autocomplete: "off", autocapitalize: "off" });

const choice = (labels) =>
  h(
    "select",
    {},
    Object.keys(labels)
      .sort()
      .map((value) => h("option", { value }, labels[value])),
  );

export function filters(state, onchange) {
  const fields = [
    ["q", "Steer in words", text("e.g. christmas lights")],
    ["filter", "Filter", text("e.g. price < 5 and in_stock")],
    ["repeats", "Repeats", choice(REPEATS)],
    ["diversity", "Diversity", choice(DIVERSITY)],
  ];
  const values = () => fields.map(([name, , input]) => [name, input.value.trim()]);

  function changed() {
    remember(Object.fromEntries(values()));
    onchange();
  }

  for (const [name, , input] of fields) input.value = state[name] ?? "";
  return {
    element: h(
      "div",
      { class: "card filters", onchange: changed },
      fields.map(([, label, input]) => h("label", {}, h("span", { class: "muted" }, label), input)),
    ),
    options: () => Object.fromEntries(values().filter(([, value]) => value)),
  };
}
