// A request as a command to copy.

import { key, urlOf } from "../api.js";
import { button, h } from "../dom.js";
import { notify } from "./states.js";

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

export function curl() {
  const command = h("pre");
  const details = h("details", {}, h("summary", {}, "The request"), command);

  async function copy() {
    try {
      await navigator.clipboard.writeText(command.textContent);
      notify("Copied.");
    } catch {
      // Browsers withhold the clipboard from pages served over plain HTTP.
      details.open = true;
      getSelection().selectAllChildren(command);
      notify("The command is selected: copy it from there.");
    }
  }

  return {
    element: h("footer", { class: "curl" }, details, button("Copy as curl", copy, { class: "link" })),
    show: (request) => (command.textContent = asCurl(request)),
  };
}
