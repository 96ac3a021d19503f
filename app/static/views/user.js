// One user: their list and how to steer it, their home page, and all that they did.

import { address } from "../address.js";
import { get, getOrNull, intentNames, path } from "../api.js";
import { button, h } from "../dom.js";
import { count } from "../format.js";
import { filters } from "../parts/filters.js";
import { historyCard } from "../parts/history.js";
import { heading, stack, tiles } from "../parts/layout.js";
import { picker } from "../parts/picker.js";
import { rows } from "../parts/rows.js";
import { empty } from "../parts/states.js";
import { steering } from "../parts/steering.js";

export default async function user(state) {
  const [names, { users }] = await Promise.all([intentNames(), get("users", { n: 200 })]);
  const id = state.id || users[0]?.user_id;
  if (id === undefined)
    return empty("No users yet", "Store a rating or an event, and its user appears here.");
  const [{ intents }, saved, { total: ratings }, { total: events }] = await Promise.all([
    get(path`users/${id}/intents`),
    getOrNull(path`users/${id}/intent-mix`),
    get(path`users/${id}/ratings`, { n: 1 }),
    get(path`users/${id}/events`, { n: 1 }),
  ]);

  const options = filters(state, refresh);
  const page = rows(id, names);
  const showRows = () => page.show(options.options());
  const list = steering({ id, intents, saved }, names, state, options.options, showRows);

  function refresh() {
    list.refresh();
    showRows();
  }

  const others = users.filter(({ user_id }) => user_id !== id);
  const another = () =>
    (location.hash = address("user", others[Math.floor(Math.random() * others.length)].user_id));
  refresh();
  return [
    heading(
      ["User ", h("bdi", {}, id)],
      ratings + events ? `${sizeOf(ratings, events)}.` : `Nothing is stored under the id “${id}”.`,
      picker("Find a user by id", findUsers, async (text) => address("user", await meant(text))),
      others.length > 0 && button("Another user", another),
    ),
    stack(
      options.element,
      list.element,
      page.card,
      tiles(
        events > 0 && historyCard(id, "events", events),
        ratings > 0 && historyCard(id, "ratings", ratings),
      ),
    ),
  ];
}

const sizeOf = (ratings, events) =>
  [(ratings || !events) && count(ratings, "rating"), events && count(events, "event")]
    .filter(Boolean)
    .join(" and ");

/** Spaces around a typed id are a slip, unless an id really has them. */
async function meant(text) {
  const [first] = text === text.trim() ? [] : (await get("users", { q: text, n: 1 })).users;
  return first?.user_id === text ? text : text.trim();
}

async function findUsers(text, { n, offset }) {
  const { users } = await get("users", { q: await meant(text), n: n + 1, offset });
  const entries = users.slice(0, n).map(({ user_id, ratings, events }) => ({
    label: user_id,
    note: sizeOf(ratings, events),
    href: address("user", user_id),
  }));
  return { entries, more: users.length > n };
}
