// Sliders for a mix of intents, in whole percents that add up to 100.

import { button, h, put } from "../dom.js";
import { tinted } from "./layout.js";

const ADDED_SHARE = 30;
const FEW_INTENTS = 12; // More than these are offered only on request.

export const isRoomy = () => matchMedia("(width >= 56rem)").matches;

/** Splits a whole number in proportion to the weights of [intent, weight] pairs. */
function apportioned(whole, pairs) {
  let weights = pairs.reduce((sum, [, weight]) => sum + weight, 0);
  return pairs.map(([intent, weight]) => {
    const part = weight && Math.round((whole * weight) / weights);
    [whole, weights] = [whole - part, weights - weight];
    return [intent, part];
  });
}

/** What was set by hand holds, the latest first. The untouched sliders share the rest as they did at the start. */
function sharesOf(start, byHand) {
  const shares = new Map([...start.keys()].map((intent) => [intent, 0]));
  let left = 100;
  for (const [intent, wanted] of [...byHand].reverse()) {
    shares.set(intent, Math.min(wanted, left));
    left -= shares.get(intent);
  }
  const untouched = [...start].filter(([intent, weight]) => weight && !byHand.has(intent));
  const spare = [...start.keys()].find((intent) => !byHand.has(intent)) ?? [...byHand.keys()][0];
  const takers = untouched.length || !start.size ? untouched : [[spare, 1]];
  for (const [intent, part] of apportioned(left, takers)) shares.set(intent, shares.get(intent) + part);
  return shares;
}

/** `evidence(intent)` is shown under a slider. `onmove` follows every move, and `onsettle` the last of a drag. */
export function mixer(names, evidence, onmove, onsettle) {
  const [controls, byHand] = [new Map(), new Map()];
  let start;
  const list = h("ul", { class: "mixer", onchange: onsettle });
  const offers = h("div", { class: "row" });
  const adder = h(
    "details",
    { class: "adder", open: names.length <= FEW_INTENTS && isRoomy() },
    h("summary", {}, "Add an intent"),
    offers,
  );

  function insert(intent) {
    const name = names[intent];
    const set = ({ target }) => move(intent, Math.min(Math.max(Math.round(target.value), 0), 100));
    const slider = h("input", { type: "range", "aria-label": name, oninput: set });
    const figure = h("input", {
      type: "number",
      min: 0,
      max: 100,
      "aria-label": `${name}, in percent`,
      onchange: set,
    });
    controls.set(intent, { slider, figure });
    const title = h("div", { class: "spread" }, h("h3", {}, name), h("b", {}, figure, "%"));
    list.append(h("li", tinted(intent), title, slider, evidence(intent)));
  }

  function add(intent) {
    start.set(intent, 0);
    insert(intent);
    offerTheRest();
    move(intent, start.size > 1 ? ADDED_SHARE : 100);
    onsettle();
    controls.get(intent).slider.focus();
  }

  function offerTheRest() {
    const rest = [...names.keys()].filter((intent) => !start.has(intent));
    rest.sort((a, b) => names[a].localeCompare(names[b]));
    put(
      offers,
      rest.map((intent) => button(`+ ${names[intent]}`, () => add(intent), tinted(intent, "chip"))),
    );
    adder.hidden = !rest.length;
  }

  function move(intent, wanted) {
    byHand.delete(intent);
    byHand.set(intent, wanted);
    draw();
    onmove();
  }

  function draw() {
    for (const [intent, share] of sharesOf(start, byHand)) {
      const { slider, figure } = controls.get(intent);
      slider.value = figure.value = share;
      slider.style.setProperty("--at", share / 100);
    }
  }

  return {
    element: h("div", {}, list, adder),
    /** Starts again from a Map of intent → weight. */
    reset(weights) {
      start = weights;
      byHand.clear();
      put(list);
      for (const intent of start.keys()) insert(intent);
      offerTheRest();
      draw();
    },
    /** [intent, percent] for every slider. */
    shares: () => [...sharesOf(start, byHand)],
  };
}
