// Defines a search of the user's own design, or extends one. The server checks it.

import { call, post } from "../api.js";
import { button, card, checkbox, fill, form, h, labelled, note, select, writes } from "../dom.js";
import { draftOf, keepDraft } from "../draft.js";
import { axisText, parseAxis } from "./axis-field.js";

/** @typedef {{name: string, values: string, was: string, isOld?: boolean}} Knob */
/** @typedef {{name: string, goal: string, unit: string, formula: string}} Result */

/** A text field that edits `owner[key]`.
 * @template {string} Key @param {string} label @param {Record<Key, string>} owner @param {Key} key @param {object} [extra] */
function field(label, owner, key, extra) {
  const input = h("input", { type: "text", value: owner[key], spellcheck: "false", ...extra });
  input.addEventListener("input", () => (owner[key] = input.value.trim()));
  return labelled(label, input);
}

/** Rows that can be added to. One that is left without a name is ignored.
 * @template Item @param {string} noun @param {Item[]} items @param {Item} blank @param {(item: Item) => Child} controls */
function list(noun, items, blank, controls) {
  const rows = h("div");
  const row = (/** @type {Item} */ item, /** @type {number} */ at) =>
    h("div", { class: "row controls", role: "group", "aria-label": `${noun} ${at + 1}` }, controls(item));
  const add = () => {
    items.push({ ...blank });
    fill(rows, items.map(row));
  };
  while (items.length < 2) add();
  fill(rows, items.map(row));
  const more = () => {
    add();
    rows.lastElementChild?.querySelector("input")?.focus();
  };
  return [rows, button(`Add a ${noun.toLowerCase()}`, more)];
}

/** @param {Spec} spec @returns {Result[]} */
function resultsOf({ search: { minimize = [], maximize = [] } = {}, metrics = {} }) {
  return [...new Set([...minimize, ...maximize, ...Object.keys(metrics)])].map((name) => ({
    name,
    goal: minimize.includes(name) ? "minimize" : maximize.includes(name) ? "maximize" : "",
    unit: metrics[name]?.unit ?? "",
    formula: metrics[name]?.formula ?? "",
  }));
}

/** @template {{name: string}} Item @param {Item[]} items */
function withNames(items) {
  const given = items.filter(({ name }) => name);
  const twice = given.find(({ name }, at) => given.findIndex((other) => other.name === name) < at);
  if (twice) throw new Error(`"${twice.name}" is given twice.`);
  return given;
}

/** @param {AbortSignal} signal @param {URLSearchParams} __ @param {number[]} ids of the search to extend, if any */
export async function searchBuilder(signal, __, [id]) {
  /** @type {Spec} */
  const old = id
    ? (await call(`/sweeps/${id}/definition`)).spec
    : { name: "my design", space: {}, evaluator: { manual: true }, search: { budget: 25 } };
  /** @type {Sweep[]} */
  const earlier = (await call("/sweeps")).filter((/** @type {Sweep} */ sweep) => sweep.rows > 0 && sweep.id !== id);
  /** @type {Knob[]} */
  const oldKnobs = Object.entries(old.space).map(([name, axis]) => ({
    name,
    values: axisText(axis),
    was: "",
    isOld: true,
  }));
  const draftName = `search ${JSON.stringify(old)}`;
  const { knobs, results, general, ...hints } = draftOf(draftName, {
    knobs: oldKnobs,
    results: resultsOf(old),
    general: { name: old.name, budget: String(old.search?.budget ?? "") },
    limits: (old.constraints ?? []).join("\n"),
    priors: old.search?.prior ?? [],
  });
  const [limits, priors] = [h("textarea", { rows: 2, spellcheck: "false" }, hints.limits), new Set(hints.priors)];
  const keep = () => keepDraft(draftName, { knobs, results, general, limits: limits.value, priors: [...priors] });
  for (const type of ["input", "change"]) addEventListener(type, keep, { signal });

  const submit = async () => {
    const [ownKnobs, ownResults] = [withNames(knobs), withNames(results)];
    const aimed = (/** @type {string} */ goal) => ownResults.filter((it) => it.goal === goal).map(({ name }) => name);
    if (ownResults.every(({ goal }) => !goal)) throw new Error("Name a result to minimize or maximize.");
    const axis = (/** @type {Knob} */ { name, values, isOld }) =>
      isOld && values === axisText(old.space[name]) ? old.space[name] : parseAxis(values);
    const metric = (/** @type {Result} */ { name, unit, formula }) => [
      name,
      { ...old.metrics?.[name], unit: unit || null, formula: formula || null },
    ];
    const was = ownKnobs.filter((knob) => knob.was).map((knob) => [knob.name, [parseAxis(knob.was)].flat()[0]]);
    const spec = {
      ...old,
      name: general.name,
      space: Object.fromEntries(ownKnobs.map((knob) => [knob.name, axis(knob)])),
      // An objective may be an expression, which is no metric's name.
      metrics: Object.fromEntries(
        ownResults.filter((it) => !it.goal || it.unit || it.formula || old.metrics?.[it.name]).map(metric),
      ),
      constraints: limits.value.split("\n").filter((line) => line.trim()),
      search: {
        ...old.search,
        budget: general.budget ? Number(general.budget) : null,
        minimize: aimed("minimize"),
        maximize: aimed("maximize"),
        prior: [...priors],
      },
      ...(id && { was: Object.fromEntries(was) }),
    };
    location.hash = `#/sweeps/${(await post(id ? `/sweeps/${id}/extend` : "/sweeps", spec)).id}`;
    keepDraft(draftName, null);
  };

  const knobRow = (/** @type {Knob} */ knob) => [
    field("Name", knob, "name", { readonly: knob.isOld }),
    h("div", { class: "grow" }, field("Values", knob, "values")),
    Boolean(id) && !knob.isOld && field("Old trials had", knob, "was", { size: 10 }),
  ];
  const goals = [
    ["minimize", "minimize"],
    ["maximize", "maximize"],
    ["", "only record"],
  ];
  const resultRow = (/** @type {Result} */ result) => [
    field("Name", result, "name"),
    select("Goal", goals, result.goal, (goal) => (result.goal = goal)),
    field("Unit", result, "unit", { size: 6 }),
    h("div", { class: "grow" }, field("Formula, if it is computed", result, "formula")),
  ];
  const priorBox = (/** @type {Sweep} */ { id, name }) =>
    checkbox(`${id}: ${name}`, priors.has(String(id)), (on) => priors[on ? "add" : "delete"](String(id)));
  return [
    h("h1", {}, id ? `Extend ${old.name}` : "New search"),
    note(id ? "Every result stays and counts." : "You run the builds, and socsweep chooses which."),
    form(
      submit,
      card(
        null,
        h(
          "div",
          { class: "row controls" },
          field("Name of the search", general, "name"),
          field("Budget, in builds", general, "budget", { type: "number", min: 1 }),
        ),
      ),
      card(
        "Knobs",
        note("A list (1, 2, 4 or off, on) or a range (4..64 step 4, or 1..64 x2)."),
        list("Knob", knobs, { name: "", values: "", was: "" }, knobRow),
      ),
      card(
        "Results",
        note("Reports fill in alms, luts, registers, dsps, fmax_mhz and more under those names."),
        list("Result", results, { name: "", goal: "minimize", unit: "", formula: "" }, resultRow),
      ),
      card(
        "Limits and hints",
        labelled("Limits, one a line, such as luts <= 50000", limits),
        earlier.length > 0 &&
          h("fieldset", {}, h("legend", {}, "Earlier sweeps of the same knobs to learn from"), earlier.map(priorBox)),
      ),
      writes(h("button", { class: "primary" }, id ? "Extend" : "Start the search")),
    ),
  ];
}
