// The model versions: how each one did, and the way back to an earlier one.

import { get, path, send } from "../api.js";
import { button, h, put } from "../dom.js";
import { address, count, moment } from "../format.js";
import { chart } from "../parts/chart.js";
import { bar, card, heading, labelledBar, stack } from "../parts/layout.js";
import { attempt, empty } from "../parts/states.js";

const METHODS = { ddcf: "DDCF", popularity: "Most popular items" };
const CURVES = [
  ["Loss while learning intents", "intents", "loss"],
  ["Loss while learning preferences", "preferences", "loss"],
  ["Validation NDCG@10 of the networks alone", "preferences", "ndcg"],
];

export default async function models(wanted) {
  const page = h("div");

  function draw({ active, models }) {
    if (!models.length)
      return put(
        page,
        empty("No model yet", ["Run ", h("code", {}, "ddcf train RATINGS"), " to make the first."]),
      );
    const model =
      models.find(({ id }) => id === wanted) ?? models.find(({ id }) => id === active) ?? models[0];
    const size = [count(model.users, "user"), count(model.items, "item")].join(" and ");
    return put(
      page,
      heading(
        `Model ${model.id}`,
        `Trained on ${size}. ${model.id === active ? "It is being served." : "It is not being served."}`,
      ),
      stack(
        h("div", { class: "tiles" }, validation(model.metrics), channels(model.metrics)),
        curves(model.metrics),
        card(
          "Versions",
          "Activating one switches every worker before its next answer.",
          h(
            "ul",
            { class: "versions" },
            models.map((version) => versionRow(version, model, active, activate)),
          ),
        ),
      ),
    );
  }

  function activate({ id, rejected }) {
    if (!confirm(`Serve model ${id} to all users?${rejected ? ` It was rejected: ${rejected}.` : ""}`))
      return;
    attempt(
      async () => draw(await send({ method: "POST", path: path`models/${id}/activate` })),
      `Now serving ${id}.`,
    );
  }

  return draw(await get("models"));
}

function validation({ validation }) {
  const scores = Object.entries(validation?.["ndcg@10"] ?? {});
  if (!scores.length)
    return card("Validation", null, empty("Not validated", "There were too few ratings to hold any back."));
  const best = Math.max(...scores.map(([, score]) => score)) || 1;
  const held = validation.by_time ? "latest" : "held-out";
  return card(
    "Validation",
    `NDCG@10 on the ${held} ratings of ${count(validation.users, "user")}. Higher is better.`,
    h(
      "ul",
      { class: "bars" },
      scores.map(([method, score]) =>
        labelledBar(METHODS[method] ?? method, score.toFixed(4), score / best, {
          class: method !== "ddcf" && "baseline",
        }),
      ),
    ),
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
      epoch.stage === stage && epoch[figure] !== null ? [[at + 1, epoch[figure]]] : [],
    );
    return points.length ? [chart(title, points)] : [];
  });
  return charts.length > 0 && card("Learning curves", null, h("div", { class: "tiles" }, charts));
}

function versionRow(version, shown, active, activate) {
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
    version.id === active
      ? h("span", { class: "chip tinted", "--hue": 150 }, "Active")
      : button("Activate", () => activate(version), { "aria-label": `Activate ${version.id}` }),
  );
}
