// A user's intents as sliders, beside the list that follows them.

import { remember } from "../address.js";
import { known, path, SCENARIO, write } from "../api.js";
import { button, h, throttled } from "../dom.js";
import { percent } from "../format.js";
import { stars } from "./history.js";
import { card, columns, itemLink, writeButton } from "./layout.js";
import { isRoomy, mixer } from "./mixer.js";
import { results } from "./results.js";
import { attempt } from "./states.js";

const LEAST_SHARE = 0.08; // Of γ, for an intent to get a slider unasked.
const FIRST_ITEMS = 3;

/** A mix in the address reads 3_70-5_30. */
const written = (shares) => shares.map((pair) => pair.join("_")).join("-");

function read(text = "", names) {
  const shares = [...text.matchAll(/(\d+)_(\d+)/g)].map(([, intent, share]) => [+intent, +share]);
  return (
    shares.some(([intent, share]) => share && intent in names) && shares.filter(([intent]) => intent in names)
  );
}

/**
 * `user` has the `id`, their own `intents` and their `saved` mix or null. `options()` gives the list's other
 * options, and `onsave` follows a change of the saved mix.
 */
export function steering({ id, intents, saved }, names, state, options, onsave) {
  const [listPath, mixPath] = [path`users/${id}/recommendations`, path`users/${id}/intent-mix`];
  const theirs = intents.filter(({ weight }, at) => at === 0 || weight >= LEAST_SHARE);
  const list = results("Recommendations", names, (reply) => describe(reply, theirs, options()));
  const refreshSoon = throttled(refresh);
  const evidenceFor = (intent) => evidence(intents.find((own) => own.intent === intent));
  const mix = mixer(names, evidenceFor, moved, keep);
  const status = h("span", { class: "muted" });
  const save = writeButton("Save mix", () => attempt(saveMix, "Saved for this user."), { class: "primary" });
  const undo = button("Reset", reset);
  const remove = writeButton("Delete saved mix", () => attempt(deleteMix, "Back to the user's own intents."));
  const shownModel = known.model;
  const linked = read(state.mix, names);
  // The service refuses numbers that have changed their meaning since this model.
  let model = (linked && state.model) || shownModel;
  let steered = Boolean(linked);

  const weights = () =>
    Object.fromEntries(mix.shares().flatMap(([intent, share]) => (share ? [[intent, share / 100]] : [])));

  function moved() {
    [steered, model] = [true, shownModel];
    refreshSoon();
  }

  function keep() {
    remember({ id, mix: steered && written(mix.shares()), model: steered && model });
  }

  function refresh() {
    status.textContent = steered ? "Not saved" : saved ? "Saved mix" : "Not steered";
    undo.disabled = !steered;
    save.disabled = !steered || !known.mayWrite;
    remove.hidden = !saved;
    const body = { weights: weights(), model, ...options() };
    list.show(steered ? { method: "POST", path: mixPath, body } : { path: listPath, query: options() });
  }

  function setStanding() {
    const shares = new Map((saved?.intents ?? theirs).map(({ intent, weight }) => [intent, weight]));
    for (const { intent } of theirs) if (!shares.has(intent)) shares.set(intent, 0);
    mix.reset(shares);
  }

  function reset() {
    setStanding();
    steered = false;
    keep();
    refresh();
  }

  async function saveMix() {
    const sent = weights();
    await write("POST", mixPath, { weights: sent, model, save: true, n: 1, scenario: SCENARIO });
    saved = { intents: Object.entries(sent).map(([intent, weight]) => ({ intent: +intent, weight })) };
    steered = JSON.stringify(sent) !== JSON.stringify(weights()); // A slider may have moved meanwhile.
    if (save.isConnected) keep();
    refresh();
    onsave();
  }

  async function deleteMix() {
    await write("DELETE", mixPath);
    saved = null;
    if (save.isConnected) reset();
    onsave();
  }

  if (linked) mix.reset(new Map(linked));
  else setStanding();
  const footer = h("footer", { class: "row" }, save, undo, remove, status);
  return {
    element: columns(
      card("Intents", "Move a slider to share out the list's places.", mix.element, footer),
      list,
    ),
    refresh,
  };
}

function describe({ strategy, items }, theirs, { q, diversity }) {
  if (q) return `Steered towards “${q}”.`;
  if (strategy === "popular") return "The model knows none of this user's items, so these are popular ones.";
  if (strategy === "intent_mix")
    return `The mix shares out the places${diversity ? ", so diversity has no effect" : ""}.`;
  if (strategy !== "weighted_average") return "What is trending.";
  const within = items.filter((item) => theirs.some(({ intent }) => intent === item.intent)).length;
  const held = `${within || "None"} of these ${items.length} ${within > 1 ? "are" : "is"} in the user's own intents`;
  const rest = within < items.length ? "; the signals rank items of other intents higher." : ".";
  return `The best scores, whatever their intent. ${items.length ? held + rest : ""}`;
}

function evidence(intent) {
  if (!intent?.items.length) return h("p", { class: "reasons" }, "None of their items is here yet.");
  const chip = (item) =>
    h("span", { class: "rated" }, itemLink(item), item.rating !== null && stars(item.rating));
  const rest = intent.items.slice(FIRST_ITEMS).map(chip);

  function showRest() {
    more.replaceWith(...rest);
    rest[0].firstChild.focus();
  }

  const more = button("More", showRest, { class: "link" });
  return h(
    "details",
    { class: "reasons", open: isRoomy() },
    h("summary", {}, `Learned share ${percent(intent.weight)}, from their items`),
    h("div", { class: "evidence" }, intent.items.slice(0, FIRST_ITEMS).map(chip), rest.length > 0 && more),
  );
}
