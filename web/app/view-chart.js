// Draws a view that the server has aggregated.

import { COLOURS, SYMBOLS, VIRIDIS, axisOption, chart, themeColour } from "./chart.js";
import { empty, note } from "./dom.js";
import { show } from "./format.js";

/** @param {View} view @param {string} name @param {Point} point */
function item(view, name, point) {
  /** @param {Axis} axis @param {number} value */
  const line = (axis, value) => `${axis.title || axis.name}: ${axis.labels[value] ?? show(value)}`;
  const lines = [
    name,
    line(view.x, point.x),
    line(view.y, point.y),
    view.z && line(view.z, point.z ?? NaN),
    point.low !== null && `90% interval: ${show(point.low)} to ${show(point.high)}`,
    point.basis,
    point.on_front && "on the Pareto front",
  ];
  return { value: [point.x, point.y], tip: lines.filter(Boolean).join("\n"), row: point.row_id };
}

/** A filled marker is a measurement; an open one is the model's.
 * @param {View} view @param {number} index @param {Point[]} points */
function markers(view, index, points) {
  const colour = COLOURS[index % COLOURS.length];
  const open = { color: themeColour("card"), borderColor: colour, borderWidth: 1.5, opacity: 1 };
  const filled = { color: colour, borderColor: themeColour("ink"), borderWidth: 1, opacity: 1 };
  return points.map((point) => ({
    ...item(view, view.series[index].name, point),
    itemStyle: point.basis === "measured" ? filled : open,
  }));
}

/** @param {View} view @param {number} index */
const common = (view, index) => ({
  name: view.series[index].name,
  color: COLOURS[index % COLOURS.length],
  symbol: SYMBOLS[index % SYMBOLS.length],
});

/** @param {View} view */
function lines(view) {
  return view.series.flatMap(({ name, points, measured }, index) => {
    const base = common(view, index);
    const bounded = points.filter((point) => point.low !== null);
    const outline = [...bounded.map((p) => [p.x, p.high]), ...bounded.toReversed().map((p) => [p.x, p.low])];
    /** @param {unknown} _ @param {{coord: (value: (number | null)[]) => number[]}} api */
    const renderItem = (_, api) => ({
      type: "polygon",
      shape: { points: outline.map((corner) => api.coord(corner)) },
      style: { fill: base.color, opacity: 0.18 },
    });
    const isUnsupported = points.every((point) => point.basis === "extrapolated" || point.basis === "assumed");
    return [
      {
        ...base,
        type: "line",
        symbolSize: 7,
        lineStyle: { type: isUnsupported ? "dashed" : "solid", width: view.x.labels.length ? 0 : 2 },
        data: markers(view, index, points),
      },
      { name, type: "custom", renderItem, data: outline.slice(0, 1), silent: true, clip: true, z: 1 },
      { ...base, type: "scatter", symbolSize: 12, z: 5, data: markers(view, index, measured) },
    ];
  });
}

/** @param {View} view */
function scatter(view) {
  const front = view.series
    .flatMap((series) => series.points.filter((point) => point.on_front))
    .sort((a, b) => a.x - b.x);
  const [ink, data] = [themeColour("ink"), front.map((point) => [point.x, point.y])];
  const ring = {
    name: "Pareto front",
    data,
    silent: true,
    z: 1,
    color: ink,
    symbolSize: 17,
    itemStyle: { color: themeColour("card"), borderColor: ink, borderWidth: 1 },
  };
  return [
    ...view.series.map((series, index) => ({
      ...common(view, index),
      type: "scatter",
      symbolSize: 8,
      data: markers(view, index, series.points),
    })),
    {
      ...ring,
      type: view.is_one_front ? "line" : "scatter",
      symbol: "circle",
      showAllSymbol: true,
      lineStyle: { width: 1, color: ink },
    },
  ];
}

/** @param {View} view */
function heatmap(view) {
  const scale = view.z?.log ? Math.log10 : Number;
  const { points } = view.series[0];
  const values = points.map((point) => scale(point.z ?? NaN));
  const data = points.map((point, at) => ({
    ...item(view, "", point),
    value: [point.x, point.y, values[at]],
    text: show(point.z),
  }));
  const [min, max] = [Math.min(...values), Math.max(...values)];
  const text = [max, min].map((value) => show(view.z?.log ? 10 ** value : value));
  return {
    grid: { left: 60, right: 100, top: 20, bottom: 50 },
    visualMap: {
      min,
      max: max > min ? max : min + 1,
      text,
      right: 0,
      top: "center",
      inRange: { color: VIRIDIS },
      textStyle: { color: themeColour("ink") },
    },
    series: [
      {
        type: "heatmap",
        data,
        label: {
          show: view.x.labels.length <= 10 && innerWidth > 700,
          formatter: (/** @type {{data: {text: string}}} */ cell) => cell.data.text,
        },
      },
    ],
  };
}

/** @param {View} view */
function bars(view) {
  const series = view.series.map(({ name, points }) => ({
    name,
    type: "bar",
    stack: "all",
    barMaxWidth: 34,
    data: points.map((point) => item(view, name, point)),
  }));
  return { xAxis: axisOption(view.x, { scale: false }), yAxis: axisOption(view.y, { inverse: true }), series };
}

/** @param {View} view @param {AbortSignal} signal @param {(row: number) => void} [open] called when a design is clicked */
export function viewChart(view, signal, open) {
  if (view.series.every((series) => series.points.length === 0))
    return [empty("No design that fits passes these filters.")];
  /** @type {Record<string, () => object>} */
  const options = {
    line: () => ({ series: lines(view) }),
    scatter: () => ({
      series: scatter(view),
      dataZoom: [0, 1].map((axis) => ({
        type: "inside",
        [axis ? "yAxisIndex" : "xAxisIndex"]: 0,
        filterMode: "none",
        zoomOnMouseWheel: "ctrl",
      })),
    }),
    heatmap: () => heatmap(view),
  };
  const option = () => ({
    xAxis: axisOption(view.x),
    yAxis: axisOption(view.y, { nameGap: 48 }),
    ...(options[view.kind]?.() ?? bars(view)),
  });
  /** @param {import("echarts").ECharts} instance */
  const ready = (instance) =>
    instance.on("click", (event) => {
      const row = /** @type {{row?: number | null} | undefined} */ (event.data)?.row;
      if (row != null) open?.(row);
    });
  const key = view.kind === "line" ? " Filled markers are measurements; bands are 90% intervals." : "";
  return [
    chart(`${view.kind} chart of ${view.y.title || view.y.name} against ${view.x.title}`, option, signal, { ready }),
    note(view.note, key),
  ];
}
