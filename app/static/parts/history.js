// All of a user's events or ratings, newest first.

import { get, path } from "../api.js";
import { h } from "../dom.js";
import { capitalised, epochMoment, rounded } from "../format.js";
import { card, itemLink } from "./layout.js";
import { paged, region } from "./states.js";

const FIRST = 10;

export const stars = (rating) => h("span", { class: "score" }, `★ ${rounded(rating)}`);

const deed = ({ kind, quantity }) =>
  h("span", { class: "tag" }, kind, quantity !== 1 && ` × ${rounded(quantity)}`);

const entry = (each) =>
  h(
    "div",
    { class: "spread" },
    h("span", {}, itemLink(each), " ", each.kind ? deed(each) : stars(each.rating)),
    h("time", { class: "muted" }, epochMoment(each.timestamp)),
  );

/** `what` is "events" or "ratings". */
export function historyCard(id, what, total) {
  async function fetch(page) {
    const reply = await get(path`users/${id}/${what}`, page);
    return { entries: reply[what], more: page.offset + page.n < reply.total };
  }
  const list = region({ class: "region history" });
  list.load(() => paged(fetch, entry, FIRST));
  return card(capitalised(what), `${total.toLocaleString("en")} in all, newest first.`, list.element);
}
