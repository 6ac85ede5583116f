// How far to trust a sweep: the fit of its formulas, and the assumed figures that could change its best design.

import { change } from "../address.js";
import { call, query } from "../api.js";
import { empty, h, note, select, table } from "../dom.js";
import { choices, metrics, named, show, title } from "../format.js";
import { checksWithChart } from "../pages/validation.js";
import { defaultOrAny, fixText, holders, holds, objectives } from "./view-state.js";

const MOST_FACTOR = 1000;

/** @param {Exploration} exploration */
export async function fit({ id, options, signal }) {
  /** @type {Validation} */
  const { constants = [], checks } = await call(`/sweeps/${id}/validation`);
  const rows = constants.map(({ name, value, low, high, warning }) => [
    name,
    show(value),
    low == null ? "open" : `${show(low)} to ${show(high)}`,
    h("span", { class: "assumed" }, warning?.replaceAll("`", "")),
  ]);
  return [
    table("Constants", ["Constant", "Value", "90% interval", "Doubt"], rows, (at) => at === 1),
    note("Trust the errors of designs that were left out. In-sample errors flatter the fit."),
    checksWithChart(checks, "check", "Chart", options, signal),
  ];
}

/** @param {Schema} schema @param {Row} design */
const spelt = (schema, design) =>
  named(schema, Object.keys(design))
    .map((column) => `${title(column)}: ${show(design[column.name])}`)
    .join(" · ");

/** The range on a logarithmic scale, with the assumed value in the middle.
 * @param {FigureRange} range */
function rangeBar({ value, below, above }) {
  const place = (/** @type {number} */ at) => 50 + (50 * Math.log(at / value)) / Math.log(MOST_FACTOR);
  const [from, to] = [below ? place(below.at) : 0, above ? place(above.at) : 100];
  const span = h("span");
  Object.assign(span.style, { left: `${from}%`, width: `${to - from}%` });
  return h("div", { class: "range", "aria-hidden": "true" }, span);
}

/** @param {Exploration} exploration */
export async function sensitivity(exploration) {
  const { id, schema, options } = exploration;
  const asked = objectives(options, named(schema, [options.get("goal")]));
  const request = query({ ...asked, filter: options.getAll("filter"), fix: fixText(holds(options)) });
  /** @type {Sensitivity} */
  const found = await call(`/sweeps/${id}/sensitivity?${request}`);
  /** @param {Change | null | undefined} beyond @param {string} side */
  const outcome = (beyond, side) => {
    if (!beyond) return h("span", { class: "soft" }, "no change");
    const differences = Object.entries(beyond.winner ?? {}).filter(([name, value]) => found.best[name] !== value);
    const loss = beyond.regret == null ? "does not fit" : `loses ${(100 * beyond.regret).toFixed(1)}%`;
    return [
      h("strong", {}, `${side} ${show(Number(beyond.at.toPrecision(3)))}: `),
      beyond.winner ? spelt(schema, Object.fromEntries(differences)) : "nothing fits",
      h("div", { class: "soft" }, `Twice as far, today's best ${loss}.`),
    ];
  };
  const relevant = found.figures.filter((range) => range.matters);
  const rows = relevant.map((range) => [
    h("span", { title: range.source }, range.figure),
    show(range.value),
    rangeBar(range),
    outcome(range.below, "Below"),
    outcome(range.above, "Above"),
  ]);
  const [first] = found.figures;
  const heads = ["Assumed figure", "Value", "Best stays (÷1000 to ×1000)", "If it is lower", "If it is higher"];
  return [
    h(
      "div",
      { class: "row controls" },
      select("Best by", choices(metrics(schema)), found.objective, (value) => change({ goal: value })),
      holders(exploration, () => true, defaultOrAny),
    ),
    Object.keys(found.held).length > 0 && note(spelt(schema, found.held)),
    h("p", {}, `The best of ${show(found.designs)} designs: `, h("strong", {}, spelt(schema, found.best))),
    h("p", {}, first?.factor ? ["Most worth measuring: ", h("strong", {}, first.figure), ` (${first.source}).`] : ""),
    rows.length ? table("Sensitivity", heads, rows, (at) => at === 1) : empty("No assumed figure affects this metric."),
    note(`Each figure is varied alone. ${found.figures.length - rows.length} other assumed figures affect no design.`),
  ];
}
