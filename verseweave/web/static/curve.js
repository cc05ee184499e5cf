import { createElement } from "./dom.js";

// The axis labels are HTML, so that they keep their size when the plot is stretched.
export function renderCurve(run, [stage, metric, points]) {
  const [maxStep, maxValue] = [0, 1].map((axis) => Math.max(...points.map((point) => point[axis])));
  const axisMaximum = Math.max(1, Math.ceil(maxValue));
  const positions = points.map(
    ([step, value]) => `${(100 * step) / (maxStep || 1)},${100 - (100 * value) / axisMaximum}`,
  );
  const createTicks = (...labels) =>
    createElement(
      "div.ticks",
      {},
      labels.map((label) => createElement("span", {}, label)),
    );
  const plot = createElement(
    "svg",
    { viewBox: "0 0 100 100", preserveAspectRatio: "none" },
    createElement("polyline", { points: positions.join(" ") }),
  );
  return createElement(
    "figure.curve",
    {},
    createElement(
      "figcaption.note",
      {},
      `${run}, stage ${stage}. ${metric}, ending at ${points.at(-1)[1].toFixed(1)}`,
    ),
    createElement(
      "div.plot",
      { "aria-hidden": "true" },
      createTicks(0, axisMaximum),
      plot,
      createTicks(0, `${maxStep} steps`),
    ),
  );
}
