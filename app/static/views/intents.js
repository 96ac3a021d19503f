// Every intent, with its share and its top items. Each can be opened and renamed.

import { address } from "../address.js";
import { getIntents, known, path, write } from "../api.js";
import { button, form, h, put } from "../dom.js";
import { count } from "../format.js";
import { bar, columns, heading, itemLink, tinted, writeButton } from "../parts/layout.js";
import { results } from "../parts/results.js";
import { attempt } from "../parts/states.js";

export default async function intents({ id }) {
  const intents = await getIntents(5);
  const largest = Math.max(...intents.map(({ share }) => share));
  const chosen = intents.find(({ intent }) => `${intent}` === id);
  if (chosen) return opened(chosen, intents, largest);
  return [
    heading(
      count(intents.length, "intent"),
      "Found in what people do, and named after their items. A name that you give lasts as long as its intent.",
    ),
    h(
      "div",
      { class: "tiles intents" },
      intents.toSorted((a, b) => b.share - a.share).map((intent) => tile(intent, largest, leaders(intent))),
    ),
  ];
}

const leaders = ({ intent, items }) => [
  h(
    "ol",
    {},
    items.map((item) => h("li", {}, itemLink(item))),
  ),
  h("a", { class: "onward", href: address("intents", intent) }, "All its items"),
];

function opened(chosen, intents, largest) {
  const names = intents.map(({ name }) => name);
  const list = results(
    "Its items",
    names,
    () => "The most popular first. After its last, the nearest follow.",
  );
  list.show({ method: "POST", path: "recommendations", body: { intent: chosen.intent } });
  return [
    heading(`Intent ${chosen.intent}`, h("a", { class: "onward", href: "#/intents" }, "All intents")),
    columns(tile(chosen, largest), list),
  ];
}

function tile({ intent, name, share }, largest, content) {
  const { model } = known;
  const header = h("header");
  const title = h("h2", {}, name);
  const renameButton = writeButton("Rename", edit, { class: "link" });

  function close() {
    put(header, title);
    renameButton.focus();
  }

  const rename = (name) =>
    attempt(
      async () => {
        title.textContent = (await write("PATCH", path`intents/${intent}`, { name, model })).name;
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
    content,
  );
}
