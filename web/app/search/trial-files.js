// The log and the reports that were kept of a trial.

import { call } from "../api.js";
import { card, h } from "../dom.js";

/** A trial is a batch of one row, and a row's id holds its batch above the lowest twenty bits. */
const ROWS_PER_BATCH = 2 ** 20;

/** @param {number} trial */
export const rowOfTrial = (trial) => (trial - 1) * ROWS_PER_BATCH;

/** @param {string} label @param {string} text */
const listing = (label, text) => h("textarea", { rows: 16, readonly: true, wrap: "off", "aria-label": label }, text);

/** @param {number} sweep @param {number} rowId @param {Row} row @param {Spec} spec */
export async function trialFiles(sweep, rowId, row, spec) {
  const isBuilt = Boolean(spec.evaluator?.flow || spec.evaluator?.build || spec.evaluator?.command);
  /** @type {{reports: {name: string, text: string}[]}} */
  const { reports } = isBuilt
    ? await call(`/sweeps/${sweep}/trials/${Math.floor(rowId / ROWS_PER_BATCH) + 1}/files`).catch(() => ({
        reports: [],
      }))
    : { reports: [] };
  return [
    reports.length > 0 &&
      card(
        "Reports",
        reports.map(({ name, text }) => h("details", {}, h("summary", {}, name), listing(name, text))),
      ),
    row.log ? card("Log", listing("Log", String(row.log))) : null,
  ];
}
