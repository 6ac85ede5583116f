// Each model against its measurements and its paper's claims.

import { change } from "../address.js";
import { call } from "../api.js";
import { axisOption, chart, themeColour } from "../chart.js";
import { card, h, note, select, table } from "../dom.js";
import { show } from "../format.js";

/** @type {Record<string, string>} */
const METHODS = {
  leave_one_out: "leave-one-out",
  group_held_out: "group held out",
  in_sample: "in-sample",
  sets_constant: "sets a constant",
  prediction: "prediction",
};

/** @param {Check} check @param {AbortSignal} signal */
function parity(check, signal) {
  const values = check.points.flatMap((point) => [point.measured, point.predicted]);
  const ends = [Math.min(...values), Math.max(...values)];
  const log = ends[0] > 0 && ends[1] / ends[0] > 20;
  const data = check.points.map(({ design, measured, predicted }) => ({
    value: [measured, predicted],
    tip: `${design}\nmeasured ${show(measured)}\npredicted ${show(predicted)}`,
  }));
  const option = () => ({
    grid: { left: 70, right: 30, top: 16, bottom: 50 },
    xAxis: axisOption({ title: `Measured ${check.metric}`, log }),
    yAxis: axisOption({ title: "Predicted", log }, { nameGap: 55 }),
    series: [
      {
        type: "line",
        data: ends.map((end) => [end, end]),
        symbol: "none",
        silent: true,
        z: 1,
        lineStyle: { color: themeColour("soft"), width: 1 },
      },
      { type: "scatter", data, color: themeColour("accent") },
    ],
  });
  return chart(`Predicted against measured ${check.metric}`, option, signal, { small: true });
}

/** @param {Check[]} checks */
export function checkTable(checks) {
  const percent = (/** @type {number} */ error) => `${error.toFixed(1)}%`;
  const rows = checks.map((check) => [
    check.subject,
    check.metric,
    METHODS[check.method],
    percent(check.mean_error_percent),
    percent(check.worst_error_percent),
  ]);
  return table("Errors", ["Measurements", "Metric", "Method", "Mean", "Worst"], rows, (at) => at > 2);
}

/** The address's option `key` says which check is drawn.
 * @param {Check[]} checks @param {string} key @param {string} label @param {URLSearchParams} options @param {AbortSignal} signal */
export function checksWithChart(checks, key, label, options, signal) {
  const at = Math.min(Number(options.get(key)) || 0, checks.length - 1);
  const offered = checks.map((check, index) => [
    String(index),
    `${check.subject}: ${check.metric}, ${METHODS[check.method]}`,
  ]);
  const chosen = select(label, offered, String(at), (value) => change({ [key]: value }));
  return (
    checks[at] && h("div", { class: "columns" }, checkTable(checks), h("div", {}, chosen, parity(checks[at], signal)))
  );
}

/** @param {AbortSignal} signal @param {URLSearchParams} options */
export async function validation(signal, options) {
  /** @type {Validation[]} */
  const all = await call("/validation");
  const section = (/** @type {Validation} */ { workload, checks, claims }) => {
    const rows = claims.map((claim) => [
      claim.claim,
      claim.paper,
      claim.model,
      METHODS[claim.method],
      claim.holds && claim.method === "sets_constant"
        ? h("span", { class: "soft" }, "no test")
        : h("span", { class: claim.holds ? "good" : "bad" }, claim.holds ? "holds" : "misses"),
    ]);
    return card(
      workload,
      checksWithChart(checks, workload, `Chart of ${workload}`, options, signal),
      rows.length > 0 && table("Claims", ["Claim", "Paper", "Model", "Method", "Verdict"], rows),
    );
  };
  const help =
    "In-sample errors compare a fit with its own data and flatter the model. A claim that sets a constant tests nothing. Trust the others.";
  return [h("h1", {}, "Validation"), note(help), all.map(section)];
}
