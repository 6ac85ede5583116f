// The front with the pending designs, and what each build brought.

import { COLOURS, axisOption, chart, themeColour } from "../chart.js";
import { note } from "../dom.js";
import { named, show, title } from "../format.js";
import { expected } from "./expectations.js";

/** @param {Column} column @param {number[]} values */
const axisFor = (column, values) => ({
  title: `${title(column)}, ${column.better === "higher" ? "higher" : "lower"} is better`,
  log: Math.min(...values) > 0 && Math.max(...values) > 30 * Math.min(...values),
});

/** @param {SearchState} state */
export function frontChart(state) {
  const [y, x] = named(state.schema, state.search.objectives);
  /** @param {Row} row @param {string} [suffix] */
  const point = (row, suffix = "") => ({
    value: [x, y].map(({ name }) => Number(row[name + suffix] ?? NaN)),
    tip: [`Trial ${row.trial}`, ...[x, y].map((axis) => `${title(axis)}: ${show(row[axis.name + suffix])}`)].join("\n"),
  });
  const built = state.trials.filter((trial) => trial.state === "done" && trial.fits !== false);
  const isOnFront = (/** @type {Row} */ trial) => state.search.front.includes(Number(trial.trial));
  const [front, others, pending] = [
    built.filter(isOnFront).map((trial) => point(trial)),
    built.filter((trial) => !isOnFront(trial)).map((trial) => point(trial)),
    state.trials.filter((trial) => trial.state === "pending").map((it) => point(expected(state, it), "_predicted")),
  ].map((points) => points.filter(({ value }) => value.every(Number.isFinite)).sort((a, b) => a.value[0] - b.value[0]));
  const values = (/** @type {number} */ at) => [...front, ...others, ...pending].map(({ value }) => value[at]);
  const option = () => ({
    xAxis: axisOption(axisFor(x, values(0))),
    yAxis: axisOption(axisFor(y, values(1)), { nameGap: 48 }),
    series: [
      { name: "Front", type: "scatter", symbolSize: 12, color: COLOURS[0], itemStyle: { opacity: 1 }, data: front },
      { name: "Other builds", type: "scatter", symbolSize: 8, color: COLOURS[6], data: others },
      {
        name: "Pending, as expected",
        type: "scatter",
        symbol: "diamond",
        symbolSize: 13,
        itemStyle: { color: themeColour("card"), borderColor: COLOURS[3], borderWidth: 2, opacity: 1 },
        data: pending,
      },
    ].filter(({ data }) => data.length > 0),
  });
  return chart(`${title(y)} against ${title(x)}`, option, state.signal, { small: true });
}

/** With one objective, its best value; with more, how far the front was from today's.
 * @param {SearchState} state */
export function progressChart({ schema, search, signal }) {
  const [first, second] = named(schema, search.objectives);
  const data = search.steps.flatMap(({ trial, gap, best }, at) => {
    const value = second ? gap && 100 * gap : best[0];
    return value === null ? [] : [{ value: [at + 1, value], tip: `Build ${at + 1}, trial ${trial}: ${show(value)}` }];
  });
  const values = data.map(({ value }) => value[1]);
  const y = second ? { title: "Gap to today's front (%, up to 1,000)", log: false } : axisFor(first, values);
  const option = () => ({
    xAxis: axisOption({ title: "Builds", log: false }, { minInterval: 1, min: 0, max: search.steps.length }),
    yAxis: axisOption(y, { nameGap: 48 }),
    series: [{ type: "line", step: "end", symbol: "circle", symbolSize: 6, data }],
  });
  return [
    chart("Progress per build", option, signal, { small: true }),
    note("A long flat end says that it is time to stop."),
  ];
}
