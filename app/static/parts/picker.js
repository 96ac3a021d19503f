// A search field that offers links. `find(text, page)` gives pages of {label, note, href}; Enter follows `choose(text)`.

import { form, h, throttled } from "../dom.js";
import { notify, paged, region } from "./states.js";

const OFFERED = 8;

export const searchField = (label, oninput) =>
  h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    maxlength: 256,
    autocomplete: "off",
    oninput,
  });

export function picker(label, find, choose) {
  const menu = region({ class: "region menu", hidden: true, onmousedown: (event) => event.preventDefault() });
  const input = searchField(label, throttled(open));
  input.addEventListener("click", open);

  const option = ({ label, note, href }) =>
    h(
      "a",
      { class: "spread", href, onclick: close },
      h("span", {}, label),
      h("span", { class: "muted" }, note),
    );

  function open() {
    menu.element.hidden = false;
    const text = input.value;
    menu.load(() =>
      paged((page) => find(text, page), option, OFFERED, h("p", { class: "state" }, "No match")),
    );
  }

  function close() {
    menu.element.hidden = true;
  }

  function onkeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step && event.key !== "Escape") return;
    event.preventDefault();
    if (!step) {
      input.focus();
      close();
    } else if (menu.element.hidden) {
      open();
    } else {
      const stops = [input, ...menu.element.querySelectorAll("a, button:not([hidden])")];
      stops[stops.indexOf(document.activeElement) + step]?.focus();
    }
  }

  async function submit() {
    try {
      const href = input.value.trim() && (await choose(input.value));
      if (href && input.isConnected) location.hash = href;
      else open();
    } catch (error) {
      notify(error.message, "error");
    }
  }

  return form(submit, { class: "picker", role: "search", onkeydown }, input, menu.element);
}
