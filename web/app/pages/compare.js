// Designs side by side, and two sweeps on one chart.

import { change, designAddress } from "../address.js";
import { call, query } from "../api.js";
import { alertBox, button, card, empty, h, note, select, table } from "../dom.js";
import { cell, choices, metrics, show, title } from "../format.js";
import { viewChart } from "../view-chart.js";

const MOST_DESIGNS = 6;
const remembered = () => (sessionStorage.getItem("designs") ?? "").split(",").filter(Boolean);

/** @param {number} sweep @param {number} row */
export function addToComparison(sweep, row) {
  location.hash = `#/compare?${query({ design: [...new Set([...remembered(), `${sweep}:${row}`])].slice(-MOST_DESIGNS) })}`;
}

/** @param {string[]} keys each a sweep and a row */
async function designs(keys) {
  const load = async (/** @type {string} */ key) => {
    const [id, rowId] = key.split(":").map(Number);
    /** @type {[Definition, {design: Row}]} */
    const [definition, { design: row }] = await Promise.all([
      call(`/sweeps/${id}/definition`),
      call(`/sweeps/${id}/designs/${rowId}`),
    ]);
    return [{ key, definition, row, link: h("a", { href: designAddress(id, rowId) }, definition.spec.name) }];
  };
  // A design whose sweep was deleted drops out.
  const loaded = (await Promise.all(keys.slice(0, MOST_DESIGNS).map((key) => load(key).catch(() => [])))).flat();
  sessionStorage.setItem("designs", loaded.map(({ key }) => key).join(","));
  if (loaded.length === 0) return empty("Open a design from a sweep's chart or table, and add it to the comparison.");
  const columns = [
    ...new Map(
      loaded.flatMap(({ definition }) => definition.schema.columns).map((column) => [column.name, column]),
    ).values(),
  ];
  const line = (/** @type {Column} */ column) => {
    const differs = new Set(loaded.map(({ row }) => show(row[column.name]))).size > 1;
    return [title(column), ...loaded.map(({ row }) => h(differs ? "strong" : "span", {}, cell(column, row)))];
  };
  const remove = (/** @type {string} */ key) => () =>
    change({ design: [...keys.filter((other) => other !== key), ""] });
  const given = columns.filter(({ name }) => name !== "log" && loaded.some(({ row }) => (row[name] ?? "") !== ""));
  const rows = [["", ...loaded.map(({ key }) => button("Remove", remove(key), key))], ...given.map(line)];
  return [note("Values that differ are bold."), table("Designs", ["Column", ...loaded.map(({ link }) => link)], rows)];
}

/** The best design at each place, for two sweeps.
 * @param {Sweep[]} all @param {URLSearchParams} options @param {AbortSignal} signal */
async function sweeps(all, options, signal) {
  const first = all.find((sweep) => sweep.id === Number(options.get("a"))) ?? all.at(-1);
  const alike = all.filter((sweep) => sweep.workload === first?.workload && sweep !== first);
  const second = alike.find((sweep) => sweep.id === Number(options.get("b"))) ?? alike.at(-1);
  if (!first) return empty("There are no sweeps with results yet.");
  const named = (/** @type {Sweep[]} */ list) => list.map((sweep) => [String(sweep.id), `${sweep.id}: ${sweep.name}`]);
  const pickFirst = select("First sweep", named(all), String(first.id), (a) =>
    change({ a, b: null, x: null, y: null }),
  );
  if (!second) return [pickFirst, empty(`No other sweep of ${first.workload} has results.`)];
  /** @type {Definition} */
  const { schema } = await call(`/sweeps/${first.id}/definition`);
  /** @param {Sweep} sweep @param {string | null} x @returns {Promise<View>} */
  const load = (sweep, x) => call(`/sweeps/${sweep.id}/chart.json?${query({ x, y: options.get("y"), series: "" })}`);
  const one = await load(first, options.get("x"));
  const controls = h(
    "div",
    { class: "row controls" },
    pickFirst,
    select("Second sweep", named(alike), String(second.id), (b) => change({ b })),
    select("Metric", choices(metrics(schema)), one.y.name, (y) => change({ y })),
    select("Against", choices(schema.columns.filter((column) => column.swept)), one.x.name, (x) => change({ x })),
  );
  const combine = (/** @type {View} */ other) => {
    const series = [one, other].flatMap((view, at) =>
      view.series.map((line) => ({ ...line, name: named([first, second])[at][1] })),
    );
    const y = { ...one.y, log: one.y.log && other.y.log };
    return viewChart(
      {
        ...one,
        x: { ...one.x, ticks: [] },
        y,
        series,
        note: `${first.name}: ${one.note} ${second.name}: ${other.note}`,
      },
      signal,
    );
  };
  return [controls, await load(second, one.x.name).then(combine, alertBox)];
}

/** @param {AbortSignal} signal @param {URLSearchParams} options */
export async function compare(signal, options) {
  /** @type {Sweep[]} */
  const all = await call("/sweeps");
  const keys = options.has("design") ? options.getAll("design").filter(Boolean) : remembered();
  return [
    h("h1", {}, "Compare"),
    card("Designs", await designs(keys)),
    card(
      "Sweeps",
      await sweeps(
        all.filter((sweep) => sweep.rows > 0),
        options,
        signal,
      ).catch(alertBox),
    ),
  ];
}
