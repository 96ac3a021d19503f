// Every intent, with its share and its top items. Each can be renamed.

import { get, path, send } from "../api.js";
import { button, form, h, put } from "../dom.js";
import { count } from "../format.js";
import { bar, heading, itemLink, tinted } from "../parts/layout.js";
import { attempt } from "../parts/states.js";

export default async function intents() {
  const { intents } = await get("intents", { n: 5 });
  intents.sort((a, b) => b.share - a.share);
  return [
    heading(
      count(intents.length, "intent"),
      "Found in the ratings alone, and named after their items. A name that you give outlasts retraining.",
    ),
    h(
      "div",
      { class: "tiles intents" },
      intents.map((intent) => tile(intent, intents[0].share)),
    ),
  ];
}

function tile({ intent, name, share, items }, largest) {
  const header = h("header");
  const title = h("h2", {}, name);
  const renameButton = button("Rename", edit, { class: "link" });

  function close() {
    put(header, title);
    renameButton.focus();
  }

  const rename = (name) =>
    attempt(
      async () => {
        title.textContent = (
          await send({ method: "PATCH", path: path`intents/${intent}`, body: { name } })
        ).name;
        close();
      },
      name ? "Renamed." : "The automatic name is back.",
    );

  function edit() {
    const input = h("input", {
      value: title.textContent,
      "aria-label": `Name of intent ${intent}`,
      placeholder: "Empty for the automatic name",
      maxlength: 200,
    });
    put(
      header,
      form(
        () => rename(input.value.trim() || null),
        { class: "row", onkeydown: (event) => event.key === "Escape" && close() },
        input,
        h("button", { class: "primary" }, "Save"),
        button("Cancel", close),
        button("Automatic name", () => rename(null), { class: "link" }),
      ),
    );
    input.select();
    input.focus();
  }

  return h(
    "section",
    { ...tinted(intent, "card"), "aria-label": `Intent ${intent}` },
    put(header, title),
    h(
      "div",
      { class: "spread muted" },
      h("span", {}, `Intent ${intent} · ${(share * 100).toFixed(1)}% share`),
      renameButton,
    ),
    bar(share / largest),
    h(
      "ol",
      {},
      items.map((item) => h("li", {}, itemLink(item))),
    ),
  );
}
