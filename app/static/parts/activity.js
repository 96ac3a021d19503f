// Events and ratings over time, as stacked columns.

import { get } from "../api.js";
import { h, svg } from "../dom.js";
import { card, tinted } from "./layout.js";
import { empty, live } from "./states.js";

const SPANS = { 90: "90 days", 364: "A year", 3640: "Ten years" };
const UNITS = [
  ["day", 1],
  ["week", 7],
  ["4 weeks", 28],
];
const [HEIGHT, LEFT, TOP, BOTTOM] = [170, 40, 10, 146];
const MOST_COLUMNS = 130;
const tick = new Intl.NumberFormat("en", { notation: "compact" }).format;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** Periods that end on the last day, each as its first `day` and its [kind, count] pairs. */
function periodsOf(rows, days) {
  const periods = [];
  for (let end = rows.length; end > 0; end -= days) {
    const at = Math.max(end - days, 0);
    const counts = rows
      .slice(at, end)
      .flatMap((row) => [["rating", row.ratings], ...Object.entries(row.events)]);
    periods.unshift({ day: rows[at].day, counts });
  }
  return periods;
}

/** Null if nothing happened. */
function plot(rows, width) {
  const [unit, days] = UNITS.find(([, days]) => rows.length <= MOST_COLUMNS * days);
  const periods = periodsOf(rows, days);
  const amount = (counts, kind) => sum(counts.map(([each, count]) => (each === kind ? count : 0)));
  const all = periods.flatMap(({ counts }) => counts.filter(([, count]) => count));
  if (!all.length) return null;
  const kinds = [...new Set(all.map(([kind]) => kind))].sort();
  const highest = Math.max(...periods.map(({ counts }) => sum(counts.map(([, count]) => count))));
  const step = (width - LEFT) / periods.length;
  const y = (value) => BOTTOM - ((BOTTOM - TOP) * value) / highest;
  const colour = (kind) => tinted(kinds.indexOf(kind) + 5);

  function column({ day, counts }, at) {
    let below = 0;
    return kinds.map((kind) => {
      const count = amount(counts, kind);
      below += count;
      const box = { x: LEFT + (at + 0.1) * step, y: y(below), width: 0.8 * step, height: BOTTOM - y(count) };
      const label = `${days > 1 ? "From " : ""}${day}, ${kind}: ${count.toLocaleString("en")}`;
      return count > 0 && svg("rect", { ...box, ...colour(kind) }, svg("title", {}, label));
    });
  }

  const [first, last] = [periods[0].day, rows.at(-1).day];
  return h(
    "figure",
    {},
    svg(
      "svg",
      {
        viewBox: `0 0 ${width} ${HEIGHT}`,
        role: "img",
        "aria-label": `Per ${unit}, from ${first} to ${last}`,
      },
      [0, highest].map((value) => [
        svg("line", { x1: LEFT, x2: width, y1: y(value), y2: y(value) }),
        svg("text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, tick(value)),
      ]),
      periods.map(column),
      svg("text", { x: LEFT, y: HEIGHT - 6 }, first),
      svg("text", { x: width, y: HEIGHT - 6, "text-anchor": "end" }, last),
    ),
    h(
      "figcaption",
      { class: "row" },
      h("span", { class: "muted" }, `Per ${unit}. In all:`),
      kinds.map((kind) =>
        h(
          "span",
          { ...colour(kind), class: "tinted chip" },
          `${kind} ${amount(all, kind).toLocaleString("en")}`,
        ),
      ),
    ),
  );
}

/** For the whole log, or one `item`. It is asked for again after `seconds`, or never. */
export function activityCard(title, { item, days, width, seconds }) {
  const span = h(
    "select",
    { "aria-label": "Time shown", onchange: () => chart.refresh() },
    Object.entries(SPANS).map(([value, label]) => h("option", { value, selected: +value === days }, label)),
  );
  const chart = live(
    () => get("stats/activity", { days: span.value, ...(item && { item }) }),
    ({ rows }) => plot(rows, width) ?? empty("Quiet", "No dated event or rating is stored for that time."),
    seconds,
  );
  return card(title, [span, " up to the newest data, in UTC"], chart.element);
}
