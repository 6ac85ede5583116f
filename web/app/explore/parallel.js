// Parallel coordinates of a sample. A brush can become a filter for all views.

import { change } from "../address.js";
import { call, query } from "../api.js";
import { VIRIDIS, axisOption, chart, themeColour } from "../chart.js";
import { button, empty, h, note } from "../dom.js";
import { isNumeric, named, quoted, show, swept } from "../format.js";
import { conditions, holders } from "./view-state.js";

/** @param {Column} column @param {string[]} labels @param {number[]} range */
function condition(column, labels, [low, high]) {
  const name = quoted(column.name);
  if (isNumeric(column)) return `${Number(low.toPrecision(4))} <= ${name} <= ${Number(high.toPrecision(4))}`;
  const inside = labels
    .filter((_, at) => at >= low && at <= high)
    .map((label) => (column.kind === "boolean" ? label : JSON.stringify(label)));
  return inside.length ? `${name} in [${inside.join(", ")}]` : "false";
}

/** @param {Exploration} exploration */
export async function parallel(exploration) {
  const { id, schema, options, signal } = exploration;
  const controls = h(
    "div",
    { class: "row controls" },
    holders(exploration, () => true),
  );
  const filters = options.getAll("filter");
  const columns = [...swept(schema), ...named(schema, [schema.presentation.cost, schema.presentation.main])];
  /** @type {{total: number, rows: (number | null)[][]}} */
  const sample = await call(
    `/sweeps/${id}/sample?${query({ filter: conditions(exploration), columns: columns.map((column) => column.name).join(",") })}`,
  );
  if (sample.total === 0) return [controls, empty("No design that fits passes these filters.")];

  const labels = columns.map((column) => (column.kind === "boolean" ? ["false", "true"] : column.choices));
  const ranges = columns
    .map((_, at) => sample.rows.flatMap((row) => row[at] ?? []))
    .map((cells) => [Math.min(...cells), Math.max(...cells)]);
  const isLog = ranges.map(([low, high]) => low > 0 && high / low > 50);
  const last = columns.length - 1;
  const shade = isLog[last] ? Math.log10 : Number;
  const option = () => ({
    parallel: { left: 50, right: 90, top: 40, bottom: 20 },
    parallelAxis: columns.map((column, dim) =>
      axisOption(
        { title: column.name, log: isLog[dim], labels: labels[dim] },
        {
          dim,
          nameLocation: "end",
          nameGap: 16,
          splitLine: { show: false },
          axisLabel: {
            color: themeColour("ink"),
            textBorderColor: themeColour("card"),
            textBorderWidth: 3,
            formatter: show,
          },
        },
      ),
    ),
    visualMap: {
      show: false,
      dimension: last + 1,
      min: shade(ranges[last][0]),
      max: shade(ranges[last][1]) + 1e-9,
      inRange: { color: VIRIDIS },
    },
    series: [
      {
        type: "parallel",
        lineStyle: { opacity: 0.3 },
        activeOpacity: 0.8,
        inactiveOpacity: 0.03,
        progressive: 0,
        data: sample.rows.map((row) => [...row, shade(row[last] ?? NaN)]),
      },
    ],
  });

  /** @type {string[]} */
  let brushed = [];
  const apply = button("Use the brushed ranges as filters", () => change({ filter: [...filters, ...brushed] }));
  apply.disabled = true;
  /** @param {import("echarts").ECharts} instance */
  const ready = (instance) =>
    instance.on("axisareaselected", () => {
      const axes = /** @type {{activeIntervals?: number[][]}[]} */ (
        /** @type {any} */ (instance).getModel().findComponents({ mainType: "parallelAxis" })
      );
      brushed = axes
        .map((axis, at) =>
          (axis.activeIntervals ?? []).map((range) => condition(columns[at], labels[at], range)).join(" or "),
        )
        .filter(Boolean);
      apply.disabled = brushed.length === 0;
    });
  return [
    controls,
    chart("Parallel coordinates of the swept parameters and the main metrics", option, signal, { ready }),
    note(
      `${show(sample.rows.length)} of ${show(sample.total)} designs that fit, coloured by ${columns[last].name}. Drag along an axis to brush a range.`,
    ),
    h("div", { class: "row" }, apply),
  ];
}
