// Draws a view that the server has aggregated.

import { COLOURS, SYMBOLS, VIRIDIS, axisOption, chart, themeColour } from "./chart.js";
import { empty, note } from "./dom.js";
import { show } from "./format.js";

/** @param {View} view @param {string} name @param {Point} point */
function item(view, name, point) {
  /** @param {Axis} axis @param {number} value */
  const line = (axis, value) => {
    const title = axis === view.x && view.is_shares ? `Amount (${axis.unit})` : axis.title || axis.name;
    return `${title}: ${axis.words[value] ?? show(value)}`;
  };
  const lines = [
    name,
    line(view.x, point.x),
    line(view.y, point.y),
    view.z && line(view.z, point.z ?? NaN),
    point.low !== null && `90% interval: ${show(point.low)} to ${show(point.high)}`,
    point.basis,
    point.on_front && "on the Pareto front",
    point.is_second_best && "a better design does not fit",
    ...(point.design ?? []),
  ];
  return { value: [point.x, point.y], tip: lines.filter(Boolean).join("\n"), row: point.row_id };
}

/** A filled marker is a measurement; an open one is the model's.
 * @param {View} view @param {number} index @param {Point[]} points */
function markers(view, index, points) {
  const [colour, ink] = [COLOURS[index % COLOURS.length], themeColour("ink")];
  const open = { color: themeColour("card"), borderColor: colour, borderWidth: 1.5, opacity: 1 };
  const filled = { color: colour, borderColor: ink, borderWidth: 1, opacity: 1 };
  return points.map((point) => ({
    ...item(view, view.series[index].label, point),
    itemStyle: point.basis === "measured" ? filled : open,
    label: { show: Boolean(point.label), formatter: () => point.label, position: [8, 14], color: ink },
  }));
}

/** @param {View} view @param {number} index */
const common = (view, index) => ({
  name: view.series[index].label,
  color: COLOURS[index % COLOURS.length],
  symbol: SYMBOLS[index % SYMBOLS.length],
});

/** A shape in the chart's own coordinates, which the axes make room for.
 * @param {string} name @param {string} type @param {number[][]} corners @param {object} style */
function shape(name, type, corners, style) {
  /** @param {{dataIndexInside: number}} place @param {{coord: (value: number[]) => number[]}} api */
  const renderItem = ({ dataIndexInside }, api) =>
    dataIndexInside === 0 ? { type, shape: { points: corners.map((corner) => api.coord(corner)) }, style } : null;
  return { name, type: "custom", renderItem, data: corners, silent: true, clip: true, z: 1 };
}

/** The stretches of a list over which `isIn` holds.
 * @template T @param {T[]} items @param {(item: T) => boolean} isIn */
function stretches(items, isIn) {
  /** @type {T[][]} */
  const all = [[]];
  for (const one of items) {
    if (isIn(one)) all[all.length - 1].push(one);
    else all.push([]);
  }
  return all.filter((stretch) => stretch.length > 0);
}

/** @param {View} view */
function lines(view) {
  return view.series.flatMap(({ label, points, measured }, index) => {
    const base = common(view, index);
    const band = (/** @type {Point[]} */ run) => {
      const outline = [...run.map((p) => [p.x, Number(p.high)]), ...run.toReversed().map((p) => [p.x, Number(p.low)])];
      return shape(label, "polygon", outline, {
        fill: base.color,
        stroke: base.color,
        lineWidth: run.length > 1 ? 0 : 10,
        opacity: 0.18,
      });
    };
    // Categories have no order, so nothing joins them.
    const steps = view.x.labels.length ? [] : points.slice(1).map((point, at) => [points[at], point]);
    const isUnsupported = (/** @type {Point[]} */ step) =>
      step.some(({ basis }) => basis === "extrapolated" || basis === "assumed");
    const strokes = [false, true].flatMap((isDashed) =>
      stretches(steps, (step) => isUnsupported(step) === isDashed).map((run) => {
        const corners = [run[0][0], ...run.map((step) => step[1])].map((point) => [point.x, point.y]);
        return shape(label, "polyline", corners, {
          stroke: base.color,
          fill: null,
          lineWidth: 2,
          lineDash: isDashed ? [6, 4] : null,
        });
      }),
    );
    return [
      { ...base, type: "scatter", symbolSize: 7, z: 5, data: markers(view, index, points) },
      // A measurement is the larger and lies beneath, so that both can be pointed at.
      { ...base, type: "scatter", symbolSize: 16, z: 4, data: markers(view, index, measured) },
      ...stretches(points, (point) => point.low !== null).map(band),
      ...strokes,
    ];
  });
}

/** @param {View} view */
function scatter(view) {
  const ink = themeColour("ink");
  const front = view.series.flatMap((series) => series.points.filter((point) => point.on_front));
  const rings = {
    name: "Pareto front",
    type: "scatter",
    data: front.map((point) => [point.x, point.y]),
    silent: true,
    symbolSize: 15,
    itemStyle: { color: "transparent", borderColor: ink, borderWidth: 1, opacity: 1 },
  };
  return [
    ...view.series.map((series, index) => ({
      ...common(view, index),
      type: "scatter",
      symbolSize: 8,
      labelLayout: { hideOverlap: true },
      z: 3,
      data: markers(view, index, series.points),
    })),
    rings,
    shape("", "polyline", view.stairs, { stroke: ink, fill: null, lineWidth: 1 }),
  ];
}

/** @param {View} view */
function limits(view) {
  const soft = themeColour("soft");
  const [anchor] = view.series.flatMap((series) => series.points);
  return view.limits.map(({ is_on_x, value, label }) => ({
    type: "scatter",
    // An unseen point makes the axis reach the line.
    data: [is_on_x ? [value, anchor.y] : [anchor.x, value]],
    symbolSize: 0,
    silent: true,
    markLine: {
      silent: true,
      symbol: "none",
      precision: 10,
      lineStyle: { color: soft },
      label: { formatter: () => label, color: soft, position: "insideEndTop" },
      data: [{ [is_on_x ? "xAxis" : "yAxis"]: value }],
    },
  }));
}

/** @param {View} view */
function groupedBars(view) {
  const shown = view.series.filter((series) => !series.is_hidden);
  return view.series.flatMap((series, index) => {
    const { label, points, measured } = series;
    const [base, ink] = [common(view, index), themeColour("ink")];
    /** @param {{dataIndex: number}} place
     * @param {{coord: (value: number[]) => number[], barLayout: (bars: object) => {offsetCenter: number}[]}} api */
    const renderItem = ({ dataIndex }, api) => {
      const { x, y, low, high } = [...points, ...measured][dataIndex];
      const shift = api.barLayout({ count: shown.length, barGap: "0%", barCategoryGap: "20%" })[shown.indexOf(series)]
        .offsetCenter;
      const [[x1, y1], [, y2]] = [low ?? y, high ?? y].map((end) => api.coord([x, end]));
      return dataIndex < points.length
        ? { type: "line", shape: { x1: x1 + shift, x2: x1 + shift, y1, y2 }, style: { stroke: ink, lineWidth: 1.5 } }
        : { type: "circle", shape: { cx: x1 + shift, cy: y1, r: 5 }, style: { stroke: ink, fill: base.color } };
    };
    const marks = [...points, ...measured].map((point) => ({
      ...item(view, label, point),
      value: [point.x, point.high ?? point.y],
    }));
    return [
      {
        ...base,
        type: "bar",
        barGap: "0%",
        barCategoryGap: "20%",
        data: points.map((point) => item(view, label, point)),
      },
      { name: label, type: "custom", renderItem, data: marks, clip: true, z: 5 },
    ];
  });
}

/** @param {View} view */
function heatmap(view) {
  const scale = view.z?.log ? Math.log10 : Number;
  const { points } = view.series[0];
  const values = points.map((point) => scale(point.z ?? NaN));
  const hasRoom = view.x.labels.length <= 10 && view.y.labels.length <= 24 && innerWidth > 700;
  const data = points.map((point, at) => ({
    ...item(view, "", point),
    value: [point.x, point.y, values[at]],
    text: `${hasRoom ? show(point.z) : ""}${point.is_second_best ? " ×" : ""}`,
  }));
  const [min, max] = [view.z?.min ?? Math.min(...values), view.z?.max ?? Math.max(...values)];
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
          show: true,
          formatter: (/** @type {{data: {text: string}}} */ cell) => cell.data.text,
        },
      },
    ],
  };
}

/** @param {View} view */
function stackedBars(view) {
  const totals = view.y.labels.map((_, bar) => view.series.reduce((sum, { points }) => sum + (points[bar]?.x ?? 0), 0));
  const series = view.series.map(({ label, points }) => ({
    name: label,
    type: "bar",
    stack: "all",
    barMaxWidth: 34,
    data: points.map((point) => ({
      ...item(view, label, point),
      value: [view.is_shares ? (100 * point.x) / totals[point.y] : point.x, point.y],
    })),
  }));
  const label = { show: true, position: "right", color: themeColour("ink") };
  const ends = totals.map((total, bar) => ({
    value: [0, bar],
    label: { ...label, formatter: () => `${show(total)} ${view.x.unit}` },
  }));
  return {
    grid: { left: 60, right: 90, top: 44, bottom: 50 },
    xAxis: axisOption(view.x, { scale: false, ...(view.is_shares && { max: 100 }) }),
    yAxis: axisOption(view.y, { inverse: true }),
    series: [...series, { type: "bar", stack: "all", silent: true, data: ends }],
  };
}

/** @typedef {{open?: (row: number) => void, hide?: (names: string[]) => void, zoom?: (ranges: Record<string, string>) => void}} Actions */

/** @param {import("echarts").ECharts} instance @param {View} view @param {Actions} actions @param {AbortSignal} signal */
function listen(instance, view, { open, hide, zoom }, signal) {
  instance.on("click", (event) => {
    const row = /** @type {{row?: number | null} | undefined} */ (event.data)?.row;
    if (row != null) open?.(row);
  });
  instance.on("legendselectchanged", (event) => {
    const { selected } = /** @type {{selected: Record<string, boolean>}} */ (event);
    hide?.(view.series.filter(({ label }) => selected[label] === false).map(({ name }) => name));
  });
  let timer = 0;
  const tell = () => {
    const [x, y] = /** @type {{startValue: number, endValue: number}[]} */ (instance.getOption().dataZoom);
    const ends = { xmin: x.startValue, xmax: x.endValue, ymin: y.startValue, ymax: y.endValue };
    zoom?.(Object.fromEntries(Object.entries(ends).map(([key, end]) => [key, String(Number(end.toPrecision(6)))])));
  };
  instance.on("datazoom", () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || tell(), 400);
  });
}

/** @param {View} view @param {AbortSignal} signal @param {Actions} [actions] what a click, the legend and the wheel do */
export function viewChart(view, signal, actions = {}) {
  if (view.series.every((series) => series.points.length === 0 && !series.is_hidden))
    return [empty("No design that fits passes these filters.")];
  const dataZoom = ["xAxisIndex", "yAxisIndex"].map((axis) => ({
    type: "inside",
    [axis]: 0,
    filterMode: "none",
    zoomOnMouseWheel: "ctrl",
  }));
  /** @type {Record<string, () => object>} */
  const options = {
    line: () => ({ series: [...lines(view), ...limits(view)] }),
    bars: () => ({
      series: [...groupedBars(view), ...limits(view)],
      yAxis: axisOption(view.y, { nameGap: 48, scale: false }),
    }),
    scatter: () => ({ series: [...scatter(view), ...limits(view)], dataZoom }),
    heatmap: () => heatmap(view),
  };
  const named = view.series.filter(({ label }) => label);
  const option = () => ({
    xAxis: axisOption(view.x),
    yAxis: axisOption(view.y, { nameGap: 48 }),
    legend: {
      data: named.map(({ label }) => label),
      selected: Object.fromEntries(named.map((it) => [it.label, !it.is_hidden])),
    },
    ...(options[view.kind]?.() ?? stackedBars(view)),
  });
  const ready = (/** @type {import("echarts").ECharts} */ instance) => listen(instance, view, actions, signal);
  /** @type {Record<string, string>} */
  const keys = {
    line: " Filled markers are measurements, bands are 90% intervals, and dashes go beyond the measurements.",
    bars: " Dots are measurements, and whiskers are 90% intervals.",
    scatter: " Rings mark the Pareto front. Ctrl and the wheel zoom.",
  };
  return [
    chart(`${view.kind} chart of ${view.y.title || view.y.name} against ${view.x.title}`, option, signal, { ready }),
    note(view.note, keys[view.kind]),
  ];
}
