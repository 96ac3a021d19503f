// A list of recommended items that follows its request, and that request as a command.

import { key, send, urlOf } from "../api.js";
import { button, h } from "../dom.js";
import { card, intentChip, itemLink } from "./layout.js";
import { empty, notify, region } from "./states.js";

const REASONS = 2;
const MOTION = { duration: 280, easing: "ease-out" };

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** For a POSIX shell. The key stays in the shell's variable, so the command is safe to share. */
function asCurl(request) {
  return [
    `curl ${quoted(urlOf(request))}`,
    key.get() && '-H "Authorization: Bearer $DDCF_API_KEY"',
    request.body && "-H 'Content-Type: application/json'",
    request.body && `-d ${quoted(JSON.stringify(request.body))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

async function copy(element) {
  try {
    await navigator.clipboard.writeText(element.textContent);
    notify("Copied.");
  } catch {
    // Browsers withhold the clipboard from pages served over plain HTTP.
    getSelection().selectAllChildren(element);
    notify("The command is selected: copy it from there.");
  }
}

const row = (item, names) =>
  h(
    "li",
    { "data-item": item.item_id },
    h("div", { class: "spread" }, itemLink(item), intentChip(item.intent, names)),
    item.because?.length > 0 &&
      h(
        "p",
        { class: "reasons" },
        "Because of ",
        item.because.slice(0, REASONS).map((cause, at) => [at > 0 && " and ", itemLink(cause)]),
      ),
  );

/** Lets rows glide from their old places, so that the eye can follow a change. */
function glide(container) {
  const places = () =>
    new Map([...container.querySelectorAll("li")].map((li) => [li.dataset.item, [li, li.offsetTop]]));
  const before = places();
  if (!before.size || matchMedia("(prefers-reduced-motion)").matches) return;
  requestAnimationFrame(() => {
    for (const [id, [li, top]] of places()) {
      const old = before.get(id);
      li.animate(old ? { translate: [`0 ${old[1] - top}px`, "0 0"] } : { opacity: [0, 1] }, MOTION);
    }
  });
}

/** `describe` turns a reply into the line under the title. */
export function results(title, names, describe) {
  const summary = h("span", { "aria-live": "polite" });
  const list = region();
  const command = h("pre");

  function render(reply) {
    summary.textContent = describe(reply);
    glide(list.element);
    if (!reply.items.length) return empty("Nothing left to recommend", "Every item is rated or hidden.");
    return h(
      "ol",
      { class: "results" },
      reply.items.map((item) => row(item, names)),
    );
  }

  return {
    card: card(title, summary, list.element),
    curl: card(
      "The request",
      null,
      command,
      button("Copy as curl", () => copy(command), { class: "corner" }),
    ),
    show(request) {
      command.textContent = asCurl(request);
      return list.load(() => send(request), render);
    },
  };
}
