// Asks for the key.

import { key } from "../api.js";
import { form, h } from "../dom.js";
import { card } from "../parts/layout.js";

export default function unlock(proceed) {
  const input = h("input", {
    type: "password",
    "aria-label": "Key",
    placeholder: "Key",
    pattern: "[ -~]+", // Nothing else can be sent in a header.
    title: "Letters, digits and ASCII punctuation",
    required: true,
    autofocus: true,
  });
  const submit = () => {
    key.set(input.value.trim());
    proceed();
  };
  return h(
    "div",
    { class: "narrow" },
    card(
      "This service needs a key",
      "Give DDCF_API_KEY, or DDCF_READ_KEY to look without changing anything. It is kept until this tab closes.",
      form(submit, { class: "row" }, input, h("button", { class: "primary" }, "Unlock")),
      key.get() && h("p", { class: "error", role: "alert" }, "That key was not accepted."),
    ),
  );
}
