// The model versions: how each one did, and the way back to an earlier one.

import { address } from "../address.js";
import { get, path, write } from "../api.js";
import { h } from "../dom.js";
import { count, moment } from "../format.js";
import { chart } from "../parts/chart.js";
import { bar, card, heading, prose, stack, tiles, writeButton } from "../parts/layout.js";
import { REPLAY, replayBars, scoreBars } from "../parts/scores.js";
import { attempt, empty, live } from "../parts/states.js";
import { roleOf, serviceCard } from "../parts/status.js";

const SECONDS = 5;
const CURVES = [
  ["Loss while learning intents", "intents", "loss"],
  ["Loss while learning preferences", "preferences", "loss"],
  ["Validation NDCG@10 of the networks alone", "preferences", "ndcg"],
];

export default function models({ id: wanted }) {
  const page = live(() => get("models"), draw, SECONDS);

  function draw(status) {
    const { models, active } = status;
    if (!models.length) return empty("No model yet", prose("Run `ddcf train FILE` to make the first."));
    const model =
      models.find(({ id }) => id === wanted) ?? models.find(({ id }) => id === active) ?? models[0];
    const size = [count(model.users, "user"), count(model.items, "item")].join(" and ");
    const role = roleOf(model.id, status) ?? "not being served";
    return [
      heading(`Model ${model.id}`, `Trained on ${size}. It is ${role}.`),
      stack(
        tiles(serviceCard(status), validation(model.metrics), channels(model.metrics)),
        model.metrics.replay && card("Replay", REPLAY, tiles(replayBars(model.metrics.replay, true))),
        curves(model.metrics),
        card(
          "Versions",
          "Activating one switches every worker before its next answer.",
          h(
            "ul",
            { class: "entries versions" },
            models.map((version) => versionRow(version, model, status, activate)),
          ),
        ),
      ),
    ];
  }

  async function activate({ id, rejected }) {
    if (!confirm(`Serve model ${id} to all users?${rejected ? ` It was rejected: ${rejected}.` : ""}`))
      return;
    await attempt(() => write("POST", path`models/${id}/activate`), `Activated ${id}.`);
    page.refresh();
  }

  return page.element;
}

function validation({ validation }) {
  const scores = Object.entries(validation?.["ndcg@10"] ?? {});
  if (!scores.length)
    return card("Validation", null, empty("Not validated", "There was too little data to hold any back."));
  const held = validation.by_time ? "latest" : "held-out";
  return card(
    "Validation",
    `NDCG@10 on the ${held} items of ${count(validation.users, "user")}. Production sees less than this.`,
    scoreBars(scores),
  );
}

function channels({ channels, channels_in_use: used, changed_intents: changed }) {
  if (!channels) return null;
  const changes = Object.entries(changed ?? {}).map(
    ([old, nearest]) => `Intent ${old} has no true successor; the nearest is ${nearest}.`,
  );
  return card(
    "Channels in use",
    "How evenly the users spread over the intents. Near one, they have collapsed.",
    h("p", { class: "figure" }, used.toFixed(1), h("span", { class: "muted" }, ` of ${channels}`)),
    bar(used / channels),
    changed && h("p", { class: "reasons" }, changes.join(" ") || "Every intent kept its number and meaning."),
  );
}

function curves({ curve = [] }) {
  const charts = CURVES.flatMap(([title, stage, figure]) => {
    const points = curve.flatMap((epoch, at) =>
      epoch.stage === stage && epoch[figure] != null ? [[at + 1, epoch[figure]]] : [],
    );
    return points.length ? [chart(title, points)] : [];
  });
  return charts.length > 0 && card("Learning curves", null, tiles(charts));
}

function versionRow(version, shown, status, activate) {
  const role = roleOf(version.id, status);
  const score = version.metrics.validation?.["ndcg@10"]?.ddcf;
  const facts = [moment(version.created_at), count(version.users, "user"), count(version.items, "item")];
  if (score !== undefined) facts.push(`NDCG@10 ${score.toFixed(4)}`);
  return h(
    "li",
    { class: "spread" },
    h(
      "div",
      {},
      h(
        "a",
        { href: address("models", version.id), "aria-current": version === shown && "true" },
        version.id,
      ),
      h("p", { class: "muted" }, facts.join(" · ")),
      version.rejected && h("p", { class: "error" }, `Rejected: ${version.rejected}`),
    ),
    h(
      "div",
      { class: "row" },
      role && h("span", { class: "chip tinted", "--hue": version.id === status.serving ? 150 : 25 }, role),
      version.id !== status.active &&
        writeButton("Activate", () => activate(version), { "aria-label": `Activate ${version.id}` }),
    ),
  );
}
