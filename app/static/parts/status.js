// What is really being served, and how training goes. `status` is the reply of GET /models.

import { h } from "../dom.js";
import { moment } from "../format.js";
import { card, prose } from "./layout.js";

/** Null for a model that is only stored. */
export function roleOf(id, { active, serving, failure }) {
  if (id === serving) return "being served";
  if (id === active) return failure ? "active, but cannot be loaded" : "active, and being loaded";
  return null;
}

export function serviceCard(status) {
  const { active, serving, failure, pinned, training } = status;
  const run = training.last_run;
  const line = (text, isBad) => h("p", { class: isBad && "error" }, prose(text));
  return card(
    "Service",
    null,
    line(serving ? `Lists come from model ${serving}.` : "No model is being served.", !serving),
    active &&
      active !== serving &&
      line(`Model ${active} is ${roleOf(active, status)}. ${failure ?? ""}`, failure),
    pinned &&
      line("A rollback has pinned the active model: training replaces it only after `ddcf models unpin`."),
    run && line(`Last training, ${moment(run.at)}: ${run.outcome}.`, run.outcome === "failed"),
    run && run.outcome !== "activated" && h("p", { class: "muted" }, prose(run.detail)),
  );
}
