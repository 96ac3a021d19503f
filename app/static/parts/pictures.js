// Items' own pictures: the only things that come from other hosts.

import { send } from "../api.js";
import { h } from "../dom.js";

/** Gives a function from an item to its picture, if it has one. A list must not fail for want of pictures. */
export async function picturesOf(items) {
  const body = { item_ids: items.map(({ item_id }) => item_id) };
  const { pictures } = await send({ method: "POST", path: "pictures", body }).catch(() => ({ pictures: {} }));
  const onerror = ({ target }) => target.remove();
  return ({ item_id }) =>
    Object.hasOwn(pictures, item_id) &&
    h("img", { class: "picture", alt: "", loading: "lazy", onerror, src: pictures[item_id] });
}
