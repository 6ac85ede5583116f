// One sweep: its progress, its filters, and the view that the address names.

import { change, redraw } from "../address.js";
import { API, call, every, query } from "../api.js";
import { alertBox, button, card, empty, fill, form, h, labelled, note } from "../dom.js";
import { breakdown, comparison, heatmap, importance, scatter } from "../explore/charts.js";
import { parallel } from "../explore/parallel.js";
import { best, rowTable } from "../explore/tables.js";
import { fit, sensitivity } from "../explore/trust.js";
import { tabAddress } from "../explore/view-state.js";
import { quoted } from "../format.js";
import { searchView } from "../search/view.js";
import { actions, isOver, progress, unknownStatus } from "../sweep-status.js";

/** @type {[string, string, (exploration: Exploration) => Promise<Child>][]} */
const VIEWS = [
  ["lines", "Comparison", comparison],
  ["bars", "Bars", (exploration) => comparison(exploration, "bars")],
  ["scatter", "Pareto front", scatter],
  ["heatmap", "Heat map", heatmap],
  ["breakdown", "Breakdown", breakdown],
  ["parallel", "Parallel coordinates", parallel],
  ["importance", "Importance", importance],
  ["table", "Table", rowTable],
  ["best", "Best design", best],
];

/** A condition on a parameter lets the designs that lack it pass. This says so, and offers to demand it.
 * @param {Schema} schema @param {string[]} filters */
function leniencies(schema, filters) {
  const words = filters.flatMap((filter) => filter.split(/\W+/));
  const demand = (/** @type {Column} */ { name }) => `has(${quoted(name)})`;
  const isLenient = (/** @type {Column} */ column) =>
    column.applies_when.length > 0 && words.includes(column.name) && !filters.join().includes(demand(column));
  return schema.columns.filter(isLenient).map((column) =>
    note(
      `Designs to which ${column.name} does not apply also pass. `,
      button(`Demand ${column.name}`, () => change({ filter: [...filters, demand(column)], offset: null })),
    ),
  );
}

/** @param {Exploration} exploration */
function filterBar({ id, schema, options }) {
  const filters = options.getAll("filter");
  const example = schema.columns.find((column) => column.capacity !== null)?.name;
  const placeholder = example ? `For example: ${example} <= 80%` : "A condition on any column";
  const input = h("input", {
    type: "text",
    placeholder,
    list: "column-names",
    required: true,
    spellcheck: "false",
    "data-key": "filter",
  });
  const add = async () => {
    await call(`/sweeps/${id}/results?${query({ filter: input.value, limit: 0 })}`);
    change({ filter: [...new Set([...filters, input.value.trim()])], offset: null });
  };
  const chip = (/** @type {string} */ filter) =>
    h(
      "button",
      {
        type: "button",
        class: "chip",
        "aria-label": `Remove the filter ${filter}`,
        onclick: () => change({ filter: filters.filter((other) => other !== filter), offset: null }),
      },
      `${filter} ✕`,
    );
  const names = h(
    "datalist",
    { id: "column-names" },
    schema.columns.map((column) => h("option", { value: column.name }, column.label)),
  );
  return form(
    add,
    h(
      "div",
      { class: "row controls" },
      h("div", { class: "grow" }, labelled("Filter, for all views", input)),
      h("button", {}, "Add filter"),
      filters.map(chip),
      names,
    ),
    leniencies(schema, filters),
  );
}

/** Keeps the status live, and draws the page again when the first rows or the end come, or any row of a search.
 * @param {Sweep} sweep @param {HTMLElement} status @param {AbortSignal} signal @param {boolean} isSearch */
function follow(sweep, status, signal, isSearch) {
  const events = new EventSource(`${API}/sweeps/${sweep.id}/events`);
  signal.addEventListener("abort", () => events.close());
  const update = (/** @type {Sweep} */ now) => {
    fill(status, progress(now));
    if (isOver(now) || ((isSearch || sweep.rows === 0) && now.rows !== sweep.rows)) {
      events.close();
      redraw();
    }
  };
  events.addEventListener("message", (event) => update(JSON.parse(event.data)));
  // A stream does not say why it broke, so from then on the status is asked for.
  events.addEventListener("error", () => {
    events.close();
    const ask = () => call(`/sweeps/${sweep.id}`).then(update);
    every(1000, signal, ask, (failure) => failure && fill(status, unknownStatus(failure)));
  });
}

/** @param {AbortSignal} signal @param {URLSearchParams} options @param {number[]} ids */
export async function sweep(signal, options, [id]) {
  /** @type {[Sweep, Definition, WorkerInfo[], Progress]} */
  const [state, definition, workers, trace] = await Promise.all([
    call(`/sweeps/${id}`),
    call(`/sweeps/${id}/definition`),
    call("/workers"),
    call(`/sweeps/${id}/progress`),
  ]);
  const { schema, toml, spec } = definition;
  const exploration = { id, schema, options, signal };
  const status = h("div", { class: "row" }, progress(state));

  const offered = VIEWS.filter(([key]) => key !== "breakdown" || schema.presentation.breakdown.length > 0);
  if (spec.evaluator?.fit) offered.push(["fit", "Fit", fit]);
  if (spec.workload && !spec.evaluator) offered.push(["sensitivity", "Sensitivity", sensitivity]);
  if (trace.search?.objectives.length)
    offered.unshift(["search", "Search", () => searchView(exploration, definition, trace)]);
  const [chosen, , view] = offered.find(([key]) => key === options.get("view")) ?? offered[0];
  const isSearch = chosen === "search";
  if (!isOver(state) && !signal.aborted) follow(state, status, signal, isSearch);
  const tabs = offered.map(([key, label]) =>
    h(
      "a",
      { href: tabAddress(options, chosen, key), "aria-current": key === chosen && "page", "data-key": key },
      label,
    ),
  );
  const body =
    state.rows === 0 && !isSearch
      ? empty(isOver(state) ? "This sweep has no rows." : "Waiting for the first results…")
      : await view(exploration).catch(alertBox);
  const origin = [state.workload, state.device, state.calibration, `model version ${state.model_version}`]
    .filter(Boolean)
    .join(" · ");
  const views = h("nav", { "aria-label": "Views" }, tabs);
  const isUnserved =
    !isOver(state) && !spec.evaluator?.manual && !workers.some((worker) => worker.queue === state.queue);
  return [
    h(
      "div",
      { class: "row" },
      h("div", { class: "grow" }, h("h1", {}, state.name), note(`Sweep ${id} · ${origin}`)),
      status,
      spec.evaluator?.manual && h("a", { class: "button writes", href: `#/sweeps/${id}/extend` }, "Extend"),
      actions(state),
    ),
    state.error && alertBox([state.error_field, state.error].filter(Boolean).join(": ")),
    isUnserved &&
      note(
        `No worker takes "${state.queue}" at the moment. Start `,
        h("code", {}, "socsweep worker"),
        " on a machine that can run it.",
      ),
    isSearch
      ? [views, body]
      : [trace.warning && alertBox(trace.warning), card(null, filterBar(exploration)), card(null, views, body)],
    h(
      "details",
      {},
      h("summary", {}, "The sweep file"),
      h("textarea", { rows: 14, readonly: true, "aria-label": "The sweep file" }, toml),
    ),
  ];
}
