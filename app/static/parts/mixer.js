// Sliders for a mix of intents. The shares always add up to one: when one grows, the others give way.

import { button, h, put } from "../dom.js";
import { percent, rounded } from "../format.js";
import { tinted } from "./layout.js";

const TRACE = 1e-6; // No share is quite zero, so the others regain their proportions when one leaves 100%.
const ADDED_SHARE = 0.3;
const FEW_INTENTS = 12; // More than these are offered only on request.

/** `evidence(intent)` is shown under a slider; `onchange` follows every move. */
export function mixer(names, evidence, onchange) {
  const channels = new Map();
  const list = h("ul", { class: "mixer" });
  const offers = h("div", { class: "row" });
  const adder = h(
    "details",
    { class: "adder", open: names.length <= FEW_INTENTS },
    h("summary", {}, "Add an intent"),
    offers,
  );

  function insert(intent, share) {
    const slider = h("input", {
      type: "range",
      "aria-label": names[intent],
      oninput: () => move(intent, slider.value / 100),
    });
    const figure = h("b");
    channels.set(intent, { slider, figure, share: Math.max(share, TRACE) });
    list.append(
      h(
        "li",
        tinted(intent),
        h("div", { class: "spread" }, h("h3", {}, names[intent]), figure),
        slider,
        evidence(intent),
      ),
    );
  }

  function add(intent) {
    insert(intent, 0);
    offerTheRest();
    move(intent, ADDED_SHARE);
    channels.get(intent).slider.focus();
  }

  function offerTheRest() {
    const rest = [...names.keys()].filter((intent) => !channels.has(intent));
    rest.sort((a, b) => names[a].localeCompare(names[b]));
    put(
      offers,
      rest.map((intent) => button(`+ ${names[intent]}`, () => add(intent), tinted(intent, "chip"))),
    );
    adder.hidden = !rest.length;
  }

  function move(intent, wanted) {
    const moved = channels.get(intent);
    const others = [...channels.values()].filter((channel) => channel !== moved);
    const total = others.reduce((sum, { share }) => sum + share, 0);
    moved.share = others.length ? Math.min(Math.max(wanted, TRACE ** 2), 1 - TRACE) : 1;
    for (const other of others) other.share *= (1 - moved.share) / total;
    draw();
    onchange();
  }

  function draw() {
    for (const { slider, figure, share } of channels.values()) {
      slider.value = share * 100;
      slider.ariaValueText = figure.textContent = percent(share);
      slider.style.setProperty("--at", share.toFixed(3));
    }
  }

  return {
    element: h("div", {}, list, adder),
    /** Starts again from a Map of intent → share. */
    reset(shares) {
      channels.clear();
      put(list);
      shares.forEach((share, intent) => insert(intent, share));
      offerTheRest();
      draw();
    },
    weights: () =>
      Object.fromEntries(
        [...channels].map(([intent, { share }]) => [intent, rounded(share)]).filter(([, share]) => share),
      ),
  };
}
