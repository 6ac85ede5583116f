// Builds a sweep from a workload's description. The server checks every edit.

import { Problem, call, post } from "../api.js";
import { alertBox, button, card, fill, form, h, labelled, message, note, select } from "../dom.js";
import { show } from "../format.js";
import { axisField } from "./axis-field.js";

/** @param {string} text @param {string | RegExp} separator */
const items = (text, separator) =>
  text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);

/** @param {string} label @param {string | number | null | undefined} value @param {(text: string) => void} change @param {string} [type] */
function textField(label, value, change, type = "text") {
  const input = h("input", { type, value });
  input.addEventListener("input", () => change(input.value));
  return labelled(label, input);
}

/** Whether the sweep switches a parameter on.
 * @param {Column} column @param {Column[]} parameters @param {Spec} spec @returns {boolean} */
function applies(column, parameters, spec) {
  return column.applies_when.every(({ parameter, values }) => {
    const other = parameters.find((candidate) => candidate.name === parameter);
    const given = Object.entries(spec.space).find(([key]) => items(key, ",").includes(parameter))?.[1];
    return (
      !other ||
      (applies(other, parameters, spec) &&
        [given ?? other.default].flat(2).some((value) => values.includes(String(value))))
    );
  });
}

/** @param {AbortSignal} signal @param {URLSearchParams} options */
export async function builder(signal, options) {
  /** @type {[Description[], Description[], {name: string}[], {name: string, version: number, workload: string}[]]} */
  const [workloads, benchmarks, devices, calibrations] = await Promise.all([
    call("/workloads"),
    call("/benchmarks"),
    call("/devices"),
    call("/calibrations"),
  ]);
  /** @type {Spec} */
  let spec = options.has("clone")
    ? (await call(`/sweeps/${Number(options.get("clone"))}/definition`)).spec
    : { name: "my sweep", workload: workloads[0].name, space: {} };
  const [fields, count, general] = [h("div"), h("p", { class: "headline", role: "status" }), alertBox()];
  const toml = h("textarea", { rows: 16, spellcheck: "false", "aria-label": "The sweep as TOML" });
  /** @type {{name: string, element: HTMLElement, error: HTMLElement, isShown: () => boolean}[]} */
  let entries = [];
  let [isTomlNewer, edits] = [false, 0];

  async function check() {
    const edit = ++edits;
    for (const entry of entries) entry.element.hidden = !entry.isShown();
    await new Promise((resolve) => setTimeout(resolve, 200));
    if (edit !== edits || signal.aborted) return;
    /** @type {Definition | Error} */
    const answer = await post("/check", isTomlNewer ? toml.value : spec).catch((error) => error);
    if (edit !== edits) return;
    if (!(answer instanceof Error) && isTomlNewer) {
      spec = answer.spec;
      drawFields();
    } else if (!(answer instanceof Error)) toml.value = answer.toml;
    count.textContent =
      answer instanceof Error ? "Not valid yet" : `${show(answer.points)} ${answer.points === 1 ? "point" : "points"}`;
    const faults = answer instanceof Problem && !isTomlNewer ? answer.errors : [];
    const owner = (/** @type {string} */ field) =>
      entries.find(({ name }) => field === name || field.startsWith(`${name}.`) || field.startsWith(`${name}[`));
    for (const entry of entries) {
      entry.error.textContent = faults
        .filter((fault) => owner(fault.field) === entry)
        .map((fault) => fault.message)
        .join("\n");
      entry.element
        .querySelector("input[type=text], textarea")
        ?.setAttribute("aria-invalid", String(Boolean(entry.error.textContent)));
      if (entry.error.textContent) entry.element.hidden = false;
    }
    general.textContent =
      answer instanceof Error && !(faults.length && faults.every((fault) => owner(fault.field))) ? message(answer) : "";
  }

  const changed = () => {
    isTomlNewer = false;
    check();
  };
  /** @param {Partial<Spec>} changes @param {boolean} [reshapes] whether other fields are needed now */
  const set = (changes, reshapes) => {
    Object.assign(spec, changes);
    if (reshapes) drawFields();
    changed();
  };
  /** @param {string} name @param {Child} control @param {string} [help] @param {() => boolean} [isShown] */
  function field(name, control, help, isShown = () => true) {
    const error = alertBox();
    const element = h(
      "div",
      { class: "field", "data-field": name, hidden: !isShown() },
      control,
      help && note(help),
      error,
    );
    entries.push({ name, element, error, isShown });
    return element;
  }

  function searchFields() {
    const { strategy = "grid", budget, seed = 0, minimize = [], maximize = [] } = spec.search ?? {};
    const search = (/** @type {Search} */ changes, reshapes = false) =>
      set({ search: { ...spec.search, ...changes } }, reshapes);
    const strategies = select("Search", ["grid", "random", "guided"], strategy, (chosen) =>
      search({ strategy: chosen, budget: chosen === "grid" ? null : (spec.search?.budget ?? 50) }, true),
    );
    const sampling = strategy !== "grid" && [
      textField("Budget", budget, (text) => search({ budget: Number(text) }), "number"),
      textField("Seed", seed, (text) => search({ seed: Number(text) }), "number"),
    ];
    const goals = strategy === "guided" && [
      textField("Minimize", minimize.join(", "), (text) => search({ minimize: items(text, ",") })),
      textField("Maximize", maximize.join(", "), (text) => search({ maximize: items(text, ",") })),
    ];
    return field("search", h("div", { class: "row controls" }, strategies, sampling, goals));
  }

  /** @param {Description[]} offered @param {Description} description */
  function workloadFields(offered, description) {
    const fresh = { space: {}, constraints: [], device: null, calibration: null };
    const own = calibrations
      .filter((calibration) => calibration.workload === spec.workload)
      .map(({ name, version }) => `${name}@${version}`);
    const modes = [
      ["model", "Model it"],
      ["measure", "Measure it on a worker"],
    ];
    return h(
      "div",
      { class: "row controls" },
      select(
        "Workload",
        offered.map(({ name }) => name),
        spec.workload,
        (workload) => set({ ...fresh, workload }, true),
      ),
      select("Mode", modes, spec.mode, (mode) => set({ ...fresh, mode, workload: workloads[0].name }, true)),
      spec.mode !== "measure" &&
        typeof (spec.device ?? "") === "string" &&
        select(
          "Device",
          devices.map(({ name }) => name),
          String(spec.device ?? description.device),
          (device) => set({ device }),
        ),
      spec.mode !== "measure" &&
        own.length > 0 &&
        select("Calibration", [["", "built in"], ...own], spec.calibration, (label) =>
          set({ calibration: label || null }),
        ),
    );
  }

  function drawFields() {
    entries = [];
    const offered = spec.mode === "measure" ? benchmarks : workloads;
    const description = offered.find(({ name }) => name === spec.workload);
    const parameters = description?.parameters ?? [];
    const others = Object.keys(spec.space).filter((key) => !parameters.some(({ name }) => name === key));
    const single = parameters.filter(({ name }) => !others.some((key) => items(key, ",").includes(name)));
    const ofRole = (/** @type {string} */ role) =>
      single
        .filter((column) => column.role === role)
        .map((column) =>
          field(`space.${column.name}`, axisField(column.name, column, spec.space, changed), column.help, () =>
            applies(column, parameters, spec),
          ),
        );
    const constraints = h(
      "textarea",
      { rows: 2, placeholder: "One a line, such as alms <= 80%", spellcheck: "false" },
      (spec.constraints ?? []).join("\n"),
    );
    constraints.addEventListener("input", () => set({ constraints: items(constraints.value, "\n") }));
    const syntax = note(
      "Type a value, a list (4, 8, 16) or a range (4..64 step 4, or 256..65536 x4). An empty field takes its default.",
    );
    fill(
      fields,
      card(
        null,
        field(
          "name",
          textField("Name", spec.name, (name) => set({ name })),
        ),
        description && field("device", workloadFields(offered, description), description.summary),
      ),
      card(
        "Design",
        syntax,
        ofRole("design"),
        others.map((key) => field(`space.${key}`, axisField(key, undefined, spec.space, changed))),
      ),
      single.some((column) => column.role === "problem") && card("Problem", ofRole("problem")),
      card("Limits and search", field("constraints", labelled("Constraints", constraints)), searchFields()),
    );
  }

  toml.addEventListener("input", () => {
    isTomlNewer = true;
    check();
  });
  const submit = async () => {
    location.hash = `#/sweeps/${(await post("/sweeps", isTomlNewer ? toml.value : spec)).id}`;
  };
  const copy = () => {
    toml.select();
    navigator.clipboard?.writeText(toml.value).catch(() => undefined);
  };
  drawFields();
  check();
  const buttons = h("div", { class: "row" }, h("button", { class: "primary" }, "Run sweep"), button("Copy TOML", copy));
  const summary = card(
    null,
    count,
    general,
    form(submit, buttons),
    note("The sweep as a file. Paste one here to load it."),
    toml,
  );
  return [h("h1", {}, "New sweep"), h("div", { class: "columns" }, fields, h("div", { class: "sticky" }, summary))];
}
