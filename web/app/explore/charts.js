// The views that the server aggregates, with their controls and downloads.

import { change, designAddress } from "../address.js";
import { API, call, query } from "../api.js";
import { alertBox, checkbox, h, select } from "../dom.js";
import { choices, isParameter, metrics, show, swept, title } from "../format.js";
import { viewChart } from "../view-chart.js";

const CHART_OPTIONS = [
  "minimize",
  "maximize",
  "x",
  "y",
  "z",
  "series",
  "fix",
  "aggregate",
  "all_problems",
  "with",
  "xscale",
  "yscale",
];

/** A list for each parameter off the axes, to hold it at one value.
 * @param {Exploration} exploration @param {(string | null | undefined)[]} shown */
function holders({ schema, options }, shown) {
  const held = new Map(
    (options.get("fix") ?? "")
      .split(",")
      .filter(Boolean)
      .map((pair) => /** @type {[string, string]} */ (pair.split("="))),
  );
  const holder = (/** @type {Column} */ column) => {
    const values = (column.swept?.values ?? []).map(
      (cell) => column.choices[cell] ?? (column.kind === "boolean" ? cell === 1 : cell),
    );
    const free = ["", column.role === "problem" ? "default" : "any"];
    return select(
      title(column),
      [free, ...values.map((value) => [String(value), show(value)])],
      held.get(column.name),
      (value) => {
        held.set(column.name, value);
        change({
          fix:
            [...held]
              .filter(([, kept]) => kept)
              .map((pair) => pair.join("="))
              .join(",") || null,
        });
      },
    );
  };
  return swept(schema)
    .filter((column) => column.swept?.values.length && !shown.includes(column.name))
    .map(holder);
}

/** @param {string} label @param {string} key @param {(string | string[])[]} offered @param {string | null | undefined} chosen */
const option = (label, key, offered, chosen) => select(label, offered, chosen, (value) => change({ [key]: value }));

/** @param {Exploration} exploration @param {string} kind @param {(view: View | undefined) => Child} controls */
async function chartView(exploration, kind, controls) {
  const { id, options, signal } = exploration;
  const chosen = Object.fromEntries(
    CHART_OPTIONS.map((key) => [key, options.get(key) === "" && key !== "series" ? null : options.get(key)]),
  );
  const request = query({ kind, ...chosen, filter: options.getAll("filter") });
  /** @type {View | Error} */
  const answer = await call(`/sweeps/${id}/chart.json?${request}`).catch((error) => error);
  const view = answer instanceof Error ? undefined : answer;
  const download = (/** @type {string} */ format, label = format.toUpperCase()) =>
    h(
      "a",
      {
        class: "button",
        download: true,
        href: `${API}/sweeps/${id}/chart.${format}?${request}&${query({ size: options.get("size") })}`,
      },
      label,
    );
  const sizes = option(
    "Figure width",
    "size",
    [
      ["single", "one column"],
      ["double", "two columns"],
    ],
    options.get("size"),
  );
  const open = (/** @type {number} */ row) => (location.hash = designAddress(id, row));
  return [
    h("div", { class: "row controls" }, controls(view)),
    view
      ? [
          viewChart(view, signal, open),
          h(
            "div",
            { class: "row controls" },
            sizes,
            download("pdf"),
            download("svg"),
            download("png"),
            download("csv", "Figure data"),
          ),
        ]
      : alertBox(answer),
  ];
}

/** @param {Exploration} exploration */
const seriesOf = ({ schema, options }) =>
  options.get("series") ?? swept(schema).find((column) => column.name === schema.presentation.series)?.name ?? "";

/** @param {Exploration} exploration */
const seriesOption = (exploration) =>
  option("Series", "series", [["", "none"], ...choices(swept(exploration.schema))], seriesOf(exploration));

/** @param {Exploration} exploration */
const scaleOptions = ({ options }) =>
  ["x", "y"].map((axis) =>
    option(`${axis.toUpperCase()} scale`, `${axis}scale`, ["auto", "linear", "log"], options.get(`${axis}scale`)),
  );

/** Which way each metric on an axis is better, for those that socsweep cannot know.
 * @param {Exploration} exploration @param {(Axis | null | undefined)[]} axes */
function directions({ schema, options }, axes) {
  const listed = (/** @type {string} */ key) => options.get(key)?.split(",") ?? [];
  const direction = (/** @type {Column} */ { name, label, better }) => {
    const chosen = ["minimize", "maximize"].find((key) => listed(key).includes(name));
    const ways = [
      ["minimize", "lower"],
      ["maximize", "higher"],
    ];
    return select(`Better ${label}`, ways, chosen ?? (better === "higher" ? "maximize" : "minimize"), (way) => {
      const names = (/** @type {string} */ key) =>
        [...listed(key).filter((other) => other !== name), ...(key === way ? [name] : [])].join(",") || null;
      change({ minimize: names("minimize"), maximize: names("maximize") });
    });
  };
  return metrics(schema)
    .filter(({ name }) => axes.some((axis) => axis?.name === name))
    .map(direction);
}

/** @param {Schema} schema */
const axisChoices = (schema) => choices(swept(schema).length ? swept(schema) : schema.columns.filter(isParameter));

/** @param {Exploration} exploration */
export async function comparison(exploration) {
  const { id, schema, options } = exploration;
  /** @type {Sweep[]} */
  const sweeps = await call("/sweeps");
  const workload = sweeps.find((sweep) => sweep.id === id)?.workload;
  const measured = sweeps.filter(
    (sweep) => sweep.id !== id && sweep.workload === workload && sweep.queue.startsWith("measure"),
  );
  return chartView(exploration, "line", (view) => [
    option("Metric", "y", choices(metrics(schema)), view?.y.name),
    option("Against", "x", axisChoices(schema), view?.x.name),
    seriesOption(exploration),
    holders(exploration, [view?.x.name, seriesOf(exploration)]),
    directions(exploration, [view?.y]),
    scaleOptions(exploration),
    measured.length > 0 &&
      option(
        "Measurements",
        "with",
        [["", "published"], ...measured.map((sweep) => [String(sweep.id), sweep.name])],
        options.get("with"),
      ),
  ]);
}

/** @param {Exploration} exploration */
export function scatter(exploration) {
  const { schema, options } = exploration;
  const hasProblems = swept(schema).some((column) => column.role === "problem");
  return chartView(exploration, "scatter", (view) => [
    option("Y", "y", choices(metrics(schema)), view?.y.name),
    option("X", "x", choices(metrics(schema)), view?.x.name),
    seriesOption(exploration),
    holders(
      exploration,
      swept(schema)
        .filter((column) => column.role === "design")
        .map((column) => column.name),
    ),
    directions(exploration, [view?.x, view?.y]),
    scaleOptions(exploration),
    hasProblems &&
      checkbox("All problems", options.has("all_problems"), (all) => change({ all_problems: all ? "true" : null })),
  ]);
}

/** @param {Exploration} exploration */
export function heatmap(exploration) {
  const { schema, options } = exploration;
  return chartView(exploration, "heatmap", (view) => [
    option("Metric", "z", choices(metrics(schema)), view?.z?.name),
    option("X", "x", axisChoices(schema), view?.x.name),
    option("Y", "y", axisChoices(schema), view?.y.name),
    option(
      "Each cell",
      "aggregate",
      [
        ["best", "best design"],
        ["mean", "mean"],
      ],
      options.get("aggregate"),
    ),
    holders(exploration, [view?.x.name, view?.y.name]),
    directions(exploration, [view?.z]),
  ]);
}

/** @param {Exploration} exploration */
export const breakdown = (exploration) =>
  chartView(exploration, "breakdown", () => [seriesOption(exploration), holders(exploration, [seriesOf(exploration)])]);

/** @param {Exploration} exploration */
export function importance(exploration) {
  const { schema, options } = exploration;
  return chartView(exploration, "importance", () =>
    option("Metric", "y", choices(metrics(schema)), options.get("y") ?? schema.presentation.main),
  );
}
