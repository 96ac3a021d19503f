// How it is going: the data that arrives, what becomes of the lists, and how good the models are.

import { address } from "../address.js";
import { get, SCENARIO } from "../api.js";
import { h } from "../dom.js";
import { capitalised, count, moment, percent, signed } from "../format.js";
import { activityCard } from "../parts/activity.js";
import { card, heading, labelledBar, prose, stack, tiles } from "../parts/layout.js";
import { REPLAY, replayBars } from "../parts/scores.js";
import { empty, live } from "../parts/states.js";
import { roleOf, serviceCard } from "../parts/status.js";

const [RESULT_DAYS, NEWEST_MODELS, SECONDS] = [7, 6, 10];

export default function overview() {
  const part = (fetch, render) => live(fetch, render, SECONDS).element;
  const setup = () => Promise.all([get("models"), get("users", { n: 1 })]);
  return [
    heading("Overview", "It refreshes by itself."),
    stack(
      part(setup, ([status, { users }]) => (status.active ? serviceCard(status) : nextStep(status, users))),
      activityCard("Events and ratings", {
        days: 90,
        width: Math.min(innerWidth - 60, 1140),
        seconds: SECONDS,
      }),
      tiles(
        part(() => get("stats", { by: "scenario", days: RESULT_DAYS }), scenarios),
        part(() => get("experiments"), experiment),
      ),
      part(() => get("models"), replays),
    ),
  ];
}

function nextStep({ models, training }, users) {
  const step = models.length
    ? "A model is stored, but none is active. Activate one under Models, or run `ddcf train` again."
    : users.length
      ? "There is data, but no model. Run `ddcf train` with the same DDCF_HOME as this service."
      : "There is no data yet. Run `ddcf train FILE` on an export of your orders, events or ratings, with the " +
        "same DDCF_HOME as this service. To look around first, run `ddcf demo --shop`.";
  const run = training.last_run;
  return card(
    "What to do next",
    null,
    h("p", {}, prose(step)),
    run?.outcome === "failed" && h("p", { class: "error" }, prose(`The last training failed: ${run.detail}`)),
  );
}

function scenarios({ rows }) {
  const real = rows.filter(({ key }) => key !== SCENARIO);
  const highest = Math.max(...real.flatMap(({ rates }) => Object.values(rates).map(({ value }) => value)));
  const per100 = (rate) => (rate * 100).toFixed(1);
  const bar = ([kind, { value, low, high }]) =>
    labelledBar(kind, `${per100(value)} (${per100(low)} to ${per100(high)})`, value / highest);
  const plot = ({ key, lists, rates }) =>
    h(
      "figure",
      {},
      h("figcaption", {}, h("b", {}, key ?? "No scenario"), ` · ${count(lists, "list")}`),
      Object.keys(rates).length
        ? h("ul", { class: "bars" }, Object.entries(rates).map(bar))
        : h("p", { class: "muted" }, prose("No event has come with the `list_id` of one of them.")),
    );
  return card(
    "Results by scenario",
    `Events per 100 lists in the last ${RESULT_DAYS} days, with 95% intervals. The explorer's lists are left out.`,
    real.length
      ? real.map(plot)
      : empty(
          "No lists yet",
          prose("Ask for lists with a `scenario`, and send their `list_id` with events."),
        ),
  );
}

function experiment({ experiments: [latest] }) {
  if (!latest) {
    const how = "`POST /experiments` gives a share of the users another model, or the trending list.";
    return card("Experiment", null, empty("None has run yet", prose(how)));
  }
  const { model, control, share, goal, started_at, ended_at, arms, lift, verdict } = latest;
  const highest = Math.max(arms.control.per_user, arms.test.per_user) || 1;
  const arm = (name, { users, per_user }, attributes) =>
    labelledBar(`${name} · ${count(users, "user")}`, per_user.toFixed(3), per_user / highest, attributes);
  const when = ended_at ? `Ended ${moment(ended_at)}` : `Running since ${moment(started_at)}`;
  return card(
    "Experiment",
    `${when}, on ${percent(share)} of the users. The bars show events per user: ${goal ?? "any kind of interest"}.`,
    h("p", {}, h("strong", {}, prose(capitalised(verdict)))),
    h(
      "ul",
      { class: "bars" },
      arm(`Control: ${control}`, arms.control, { class: "baseline" }),
      arm(`Test: ${model}`, arms.test),
    ),
    lift && liftPlot(lift),
  );
}

/** The interval around no difference, which is in the middle. */
function liftPlot({ value, low, high }) {
  const reach = 1.2 * Math.max(-low, Math.abs(value), high ?? 0, 0.01);
  const place = (lift) => `${50 + (50 * lift) / reach}%`;
  const range = high === null ? `at least ${signed(low)}` : `${signed(low)} to ${signed(high)}`;
  return h(
    "figure",
    {},
    h("figcaption", {}, `Lift ${signed(value)} (${range}). The line marks no difference.`),
    h("div", {
      class: "interval",
      "--low": place(low),
      "--at": place(value),
      "--high": place(high ?? reach),
    }),
  );
}

function replays(status) {
  const shown = status.models.filter(({ id }, at) => at < NEWEST_MODELS || id === status.active);
  const plots = ({ id, metrics }) => {
    const role = roleOf(id, status);
    return h(
      "div",
      { class: "replay" },
      h("h3", {}, h("a", { class: "onward", href: address("models", id) }, id), role && ` · ${role}`),
      metrics.replay
        ? tiles(replayBars(metrics.replay))
        : h("p", { class: "muted" }, "It has no replay, which takes a log with enough dated visits."),
    );
  };
  const older =
    shown.length < status.models.length && h("a", { class: "onward", href: "#/models" }, "Older models");
  return shown.length > 0 && card("Replays", REPLAY, shown.map(plots), older);
}
