// One user: their intents as sliders, and the list that follows them.

import { get, intentNames, path, send } from "../api.js";
import { button, h, throttled } from "../dom.js";
import { address, count, percent, rounded } from "../format.js";
import { card, columns, heading, itemLink } from "../parts/layout.js";
import { mixer } from "../parts/mixer.js";
import { picker } from "../parts/picker.js";
import { results } from "../parts/results.js";
import { attempt, empty } from "../parts/states.js";

const LEAST_SHARE = 0.08; // Of γ, for an intent outside the user's list to get a slider.
const FIRST_RATINGS = 3;
const STRATEGIES = {
  weighted_average: "The best items over this user's own intents.",
  intent_mix: "Places are shared out by the mix, and filled to this user's taste.",
  popular: "The model knows none of this user's items, so these are the most liked items.",
};

export default async function user(wanted) {
  const [names, { users }] = await Promise.all([intentNames(), get("users", { n: 200 })]);
  const id = wanted ?? users[0]?.user_id;
  if (id === undefined) return empty("No users yet", "Store a rating or an event, and its user appears here.");
  const [{ intents }, { ratings, total }, events, standing] = await Promise.all([
    get(path`users/${id}/intents`),
    get(path`users/${id}/ratings`, { n: 1000 }),
    get(path`users/${id}/events`, { n: 1 }),
    get(path`users/${id}/recommendations`, { n: 1 }),
  ]);

  const own = new Map(intents.map((entry) => [entry.intent, entry]));
  const values = new Map(ratings.map(({ item_id, rating }) => [item_id, rating]));
  const others = users.filter(({ user_id }) => user_id !== id);
  const another = () =>
    (location.hash = address("user", others[Math.floor(Math.random() * others.length)].user_id));
  const lead = total + events.total
    ? `${sizeOf(total, events.total)}, sorted into intents. Drag a slider and the list follows.`
    : "No ratings or events under this id. Add an intent to steer the list all the same.";
  return [
    heading(
      ["User ", h("bdi", {}, id)],
      lead,
      picker("Find a user by id", findUsers, (text) => address("user", text)),
      others.length > 0 && button("Another user", another),
    ),
    steering(id, names, own, values, standing),
  ];
}

const sizeOf = (ratings, events) =>
  [(ratings || !events) && count(ratings, "rating"), events && count(events, "event")]
    .filter(Boolean)
    .join(" and ");

const findUsers = async (q) =>
  (await get("users", { q, n: 8 })).users.map(({ user_id, ratings, events }) => ({
    label: user_id,
    note: sizeOf(ratings, events),
    href: address("user", user_id),
  }));

/** `standing` is the list that the user gets when nobody steers. */
function steering(id, names, own, ratings, standing) {
  const [listPath, mixPath] = [path`users/${id}/recommendations`, path`users/${id}/intent-mix`];
  const list = results("Recommendations", names, (reply) => STRATEGIES[reply.strategy]);
  const refreshSoon = throttled(refresh);
  const evidenceFor = (intent) => evidence(own.get(intent), ratings);
  const mix = mixer(names, evidenceFor, () => {
    steered = true;
    refreshSoon();
  });
  const diversity = h("input", { type: "range", max: 1, step: 0.05, value: 0, oninput: refreshSoon });
  const variety = h("label", { class: "variety" }, "Diversity", diversity);
  const status = h("span", { class: "muted" });
  const save = button("Save mix", () => attempt(saveMix, "Saved for this user."), { class: "primary" });
  const undo = button("Reset", reset);
  const remove = button("Delete saved mix", () => attempt(deleteMix, "Back to the user's own intents."));
  let steered;

  function refresh() {
    const saved = standing.strategy !== "weighted_average" && standing.intents.length > 0;
    status.textContent = steered ? "Not saved" : saved ? "Saved mix" : "";
    save.disabled = undo.disabled = !steered;
    remove.hidden = !saved;
    variety.hidden = steered || saved; // A mix shares out the places itself.
    diversity.style.setProperty("--at", diversity.value);
    const query = { explain: true, ...(diversity.value > 0 && { diversity: diversity.value }) };
    const body = { weights: mix.weights(), explain: true };
    list.show(steered ? { method: "POST", path: mixPath, body } : { path: listPath, query });
  }

  function reset() {
    const shares = new Map(standing.intents.map(({ intent, weight }) => [intent, weight]));
    for (const { intent, weight } of own.values()) {
      if (weight >= LEAST_SHARE && !shares.has(intent)) shares.set(intent, 0);
    }
    mix.reset(shares);
    steered = false;
    refresh();
  }

  async function saveMix() {
    const weights = mix.weights();
    standing = await send({ method: "POST", path: mixPath, body: { weights, n: 1, save: true } });
    steered = JSON.stringify(weights) !== JSON.stringify(mix.weights()); // A slider may have moved meanwhile.
    refresh();
  }

  async function deleteMix() {
    await send({ method: "DELETE", path: mixPath });
    standing = await get(listPath, { n: 1 });
    reset();
  }

  reset();
  return columns(
    card(
      "Intents",
      "What this user comes for, and the items that show it.",
      mix.element,
      variety,
      h("footer", { class: "row" }, save, undo, remove, status),
    ),
    list,
  );
}

function evidence(intent, ratings) {
  if (!intent?.items.length) return h("p", { class: "reasons" }, "None of their items is here yet.");
  const rated = (item) =>
    h(
      "span",
      { class: "rated" },
      itemLink(item),
      ratings.has(item.item_id) && h("span", { class: "score" }, `★ ${rounded(ratings.get(item.item_id))}`),
    );
  const rest = intent.items.slice(FIRST_RATINGS);
  const more = button(
    "More",
    () => {
      const shown = rest.map(rated);
      more.replaceWith(...shown);
      shown[0].firstChild.focus();
    },
    { class: "link" },
  );
  return h(
    "div",
    { class: "reasons evidence" },
    h("span", {}, `Learned share ${percent(intent.weight)}, from:`),
    intent.items.slice(0, FIRST_RATINGS).map(rated),
    rest.length > 0 && more,
  );
}
