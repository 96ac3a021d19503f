// A model's figures beside those of the simple methods.

import { h } from "../dom.js";
import { capitalised, count } from "../format.js";
import { labelledBar } from "./layout.js";

const METHODS = { ddcf: "DDCF", popularity: "Most popular items", "faded ease": "Faded EASE" };
const FEW_VISITS = 200;

export const REPLAY = "NDCG@10 on the newest visits, as production would have met them. Higher is better.";

/** `scores` are [method, score] pairs. */
export function scoreBars(scores) {
  const best = Math.max(...scores.map(([, score]) => score)) || 1;
  const bar = ([method, score]) =>
    labelledBar(METHODS[method] ?? capitalised(method), score.toFixed(4), score / best, {
      class: method !== "ddcf" && "baseline",
    });
  return h("ul", { class: "bars" }, scores.map(bar));
}

/** A plot for each mode of a replay. `inParts` adds DDCF without each of its signals. */
export const replayBars = (replay, inParts = false) =>
  Object.entries(replay).map(([mode, { visits, ndcg }]) => {
    const scores = Object.entries(ndcg);
    const isPart = ([method]) => method.startsWith("without ");
    const rough = visits < FEW_VISITS ? ", so these figures are rough" : "";
    return h(
      "figure",
      {},
      h("figcaption", { class: "muted" }, `${capitalised(mode)}: ${count(visits, "visit")}${rough}`),
      scoreBars([...scores.filter((pair) => !isPart(pair)), ...(inParts ? scores.filter(isPart) : [])]),
    );
  });
