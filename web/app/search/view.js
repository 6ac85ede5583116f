// One page that answers: what do I build next, and what is my best so far?

import { call } from "../api.js";
import { alertBox, card, h, note } from "../dom.js";
import { nextBuilds } from "./next-builds.js";
import { frontChart, progressChart } from "./search-charts.js";
import { bestSoFar, trialTable } from "./trial-tables.js";

/** @param {Exploration} exploration @param {Definition} definition @param {Progress} progress */
export async function searchView({ id, schema, signal }, { spec, points }, { search, summary, warning }) {
  if (!search) return null;
  /** @type {SearchState} */
  const state = {
    id,
    schema,
    search,
    signal,
    trials: await call(`/sweeps/${id}/trials`),
    isManual: Boolean(spec.evaluator?.manual),
    budget: points,
  };
  const hasResults = search.front.length > 0;
  return [
    h("p", { role: "status" }, summary),
    warning && alertBox(warning),
    nextBuilds(state),
    card("Best so far", bestSoFar(state)),
    hasResults &&
      h(
        "div",
        { class: "columns" },
        search.objectives.length > 1 && card("Front", frontChart(state)),
        card("Progress per build", progressChart(state)),
      ),
    state.trials.length > 0 &&
      card("All trials", trialTable(state), state.isManual && note("Correct a result by telling it again.")),
  ];
}
