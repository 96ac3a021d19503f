// A line chart of one figure over the epochs.

import { h, svg } from "../dom.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [340, 170, 48, 330, 10, 146];
const tick = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 }).format;

/** `points` are [epoch, value], in order. */
export function chart(title, points) {
  const values = points.map(([, value]) => value);
  const [first, last] = [points[0][0], points.at(-1)[0]];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const x = (epoch) => LEFT + (RIGHT - LEFT) * (last > first ? (epoch - first) / (last - first) : 0.5);
  const y = (value) => BOTTOM - (BOTTOM - TOP) * (high > low ? (value - low) / (high - low) : 0.5);
  const summary = `${title}: from ${tick(values[0])} in epoch ${first} to ${tick(values.at(-1))} in epoch ${last}`;

  return h(
    "figure",
    {},
    h("figcaption", {}, title),
    svg(
      "svg",
      { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": summary },
      [...new Set([low, (low + high) / 2, high])].map((value) => [
        svg("line", { x1: LEFT, x2: RIGHT, y1: y(value), y2: y(value) }),
        svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, tick(value)),
      ]),
      svg("text", { x: LEFT, y: HEIGHT - 4 }, `epoch ${first}`),
      last > first && svg("text", { x: RIGHT, y: HEIGHT - 4, "text-anchor": "end" }, last),
      svg("polyline", { points: points.map(([epoch, value]) => `${x(epoch)},${y(value)}`).join(" ") }),
      points.map(([epoch, value]) =>
        svg(
          "circle",
          { cx: x(epoch), cy: y(value), r: points.length > 40 ? 1.5 : 3 },
          svg("title", {}, `Epoch ${epoch}: ${tick(value)}`),
        ),
      ),
    ),
  );
}
