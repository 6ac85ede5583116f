// The front and the whole record of a search, as tables.

import { button, empty, fill, h, note, table, writes } from "../dom.js";
import { isNumeric, isParameter, named, show, title } from "../format.js";
import { resultForm } from "./result-form.js";
import { rowOfTrial } from "./trial-files.js";

const MOST_ROWS = 200;

/** @param {SearchState} state */
const columnsOf = ({ schema, search }) => [...schema.columns.filter(isParameter), ...named(schema, search.objectives)];

/** A knob is shown in full, since someone will copy it into a build.
 * @param {Column[]} columns @param {Row} trial */
const cells = (columns, trial) =>
  columns.map((column) => (isParameter(column) ? String(trial[column.name] ?? "–") : show(trial[column.name])));

/** @param {SearchState} state @param {Row} trial */
const trialLink = ({ id }, { trial, state }) =>
  state === "done" || state === "failed"
    ? h(
        "a",
        { href: `#/sweeps/${id}/designs/${rowOfTrial(Number(trial))}`, title: "Its values, reports and log" },
        String(trial),
      )
    : String(trial);

/** @param {SearchState} state */
export function bestSoFar(state) {
  const [columns, [first]] = [columnsOf(state), named(state.schema, state.search.objectives)];
  const front = state.trials.filter(({ trial }) => state.search.front.includes(Number(trial)));
  if (front.length === 0) return empty("No design has built yet.");
  front.sort((a, b) => (Number(a[first.name]) - Number(b[first.name])) * (first.better === "higher" ? -1 : 1));
  const rows = front.map((trial) => [trialLink(state, trial), ...cells(columns, trial), show(trial.basis)]);
  const heads = ["Trial", ...columns.map(title), "Basis"];
  return [
    table("Best so far", heads, rows, (at) => at > 0 && at <= columns.length && isNumeric(columns[at - 1])),
    state.search.objectives.length > 1 && note("The Pareto front: no other design is as good in every objective."),
  ];
}

/** @param {SearchState} state */
export function trialTable(state) {
  const [columns, editor] = [columnsOf(state), h("div")];
  const correct = (/** @type {Row} */ trial) => () => {
    const label = `Correct trial ${trial.trial}`;
    fill(editor, h("section", { class: "trial", "aria-label": label }, h("h3", {}, label), resultForm(state, trial)));
    editor.querySelector("input")?.focus();
  };
  const rows = state.trials
    .slice(-MOST_ROWS)
    .reverse()
    .map((trial) => [
      trialLink(state, trial),
      h("span", { class: String(trial.state) }, String(trial.state)),
      ...cells(columns, trial),
      String(trial.reason ?? ""),
      state.isManual && trial.state !== "pending" && writes(button("Correct", correct(trial), `correct${trial.trial}`)),
    ]);
  const heads = ["Trial", "State", ...columns.map(title), "Reason", "Actions"];
  return [
    editor,
    table("All trials", heads, rows, (at) => at > 1 && at < columns.length + 2 && isNumeric(columns[at - 2])),
    state.trials.length > MOST_ROWS && note(`The latest ${MOST_ROWS}. The Table view has every result.`),
  ];
}
