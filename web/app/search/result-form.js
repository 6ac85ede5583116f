// Tells how a build went: typed numbers, a report, or a failure.

import { redraw } from "../address.js";
import { call, post, query } from "../api.js";
import { button, form, h, labelled } from "../dom.js";
import { isNumeric, isParameter, title } from "../format.js";
import { forget } from "./expectations.js";

/** What was typed and not yet saved, so that telling one trial does not clear the others' fields.
 * @type {Map<string, string>} */
const drafts = new Map();

/** @param {Column[]} columns @param {string} owner @param {Row | null} trial */
function fields(columns, owner, trial) {
  const inputs = columns.map((column) => {
    const key = `${owner}/${column.name}`;
    const input = h("input", { type: "text", size: 10, "data-key": key });
    input.value = drafts.get(key) ?? String(trial?.[column.name] ?? "");
    input.addEventListener("input", () => drafts.set(key, input.value));
    return { column, input, key };
  });
  return {
    controls: inputs.map(({ column, input }) => labelled(title(column), input)),
    typed: () => inputs.map(({ column, input }) => [column.name, input.value.trim()]).filter(([, text]) => text),
    clear: () => inputs.forEach(({ key }) => drafts.delete(key)),
  };
}

/** @param {SearchState} state @param {Row | null} trial null for a design that nobody asked for */
export function resultForm(state, trial) {
  const { id, schema } = state;
  const owner = `${id}/${trial?.trial ?? "own"}`;
  const isTold = (/** @type {Column} */ column) =>
    column.role === "metric" && isNumeric(column) && !schema.presentation.formulas?.[column.name];
  // A report brings many more metrics than anyone types.
  const wanted = schema.columns.filter(isTold).slice(0, 8);
  const [knobs, results] = [
    fields(trial ? [] : schema.columns.filter(isParameter), owner, null),
    fields(wanted, owner, trial),
  ];
  const [files, reason] = [h("input", { type: "file", multiple: true }), h("input", { type: "text", size: 18 })];

  /** @param {object} telling */
  const tell = (telling) =>
    post(`/sweeps/${id}/trials${trial ? `/${trial.trial}` : ""}`, {
      design: Object.fromEntries(knobs.typed()),
      ...telling,
    });
  const upload = () => {
    const body = new FormData();
    for (const file of files.files ?? []) body.append("file", file);
    const result = [...knobs.typed(), ...results.typed()].map((pair) => pair.join("="));
    return call(`/sweeps/${id}/reports?${query({ trial: trial && Number(trial.trial), result })}`, {
      method: "POST",
      body,
    });
  };
  const save = () => (files.files?.length ? upload() : tell({ results: Object.fromEntries(results.typed()) }));
  let action = save;
  const submit = async () => {
    const chosen = action;
    action = save;
    await chosen();
    knobs.clear();
    results.clear();
    if (trial) forget(state, trial);
    redraw();
  };
  /** @param {string} text @param {() => object} telling */
  const other = (text, telling) =>
    button(
      text,
      () => {
        action = () => tell(telling());
        element.requestSubmit();
      },
      `${owner}/${text}`,
    );
  const element = form(
    submit,
    h(
      "div",
      { class: "row controls" },
      knobs.controls,
      results.controls,
      labelled("Reports, chosen or dropped here", files),
      h("button", { class: "primary" }, "Save"),
    ),
    h(
      "div",
      { class: "row controls" },
      labelled("Why it failed, if it did", reason),
      other("Mark as failed", () => ({ failed: reason.value })),
      trial && other("Abandon", () => ({ abandon: true })),
    ),
  );
  element.addEventListener("dragover", (event) => event.preventDefault());
  element.addEventListener("drop", (event) => {
    if (!event.dataTransfer?.files.length) return;
    event.preventDefault();
    files.files = event.dataTransfer.files;
    element.requestSubmit();
  });
  return element;
}
