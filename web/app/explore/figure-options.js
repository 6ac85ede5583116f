// A chart's downloads, and the options that finish it for a paper.

import { change } from "../address.js";
import { API } from "../api.js";
import { button, checkbox, downloadLink, h, labelled, select } from "../dom.js";

export const RANGES = ["xmin", "xmax", "ymin", "ymax"];
export const FIGURE_OPTIONS = [
  ...RANGES,
  "xlabel",
  "ylabel",
  "zlabel",
  "xdecimals",
  "ydecimals",
  "title",
  "size",
  "no_note",
];
export const NO_RANGES = Object.fromEntries(RANGES.map((key) => [key, null]));
let isOpen = false;

/** @param {Exploration} exploration @param {string} request the very one that the screen was drawn from
 * @param {View | undefined} view absent if these options made the request fail */
export function figureOptions({ id, options }, request, view) {
  const field = (/** @type {string} */ label, /** @type {string} */ key, extra = {}) => {
    const input = h("input", { type: "text", value: options.get(key), "data-key": key, ...extra });
    input.addEventListener("change", () => change({ [key]: input.value || null }));
    return labelled(label, input);
  };
  const ofAxis = (/** @type {"x" | "y"} */ key) => {
    const [name, number] = [key.toUpperCase(), { type: "number", step: "any", class: "narrow" }];
    const numeric = !view?.[key].labels.length && [
      field(`${name} from`, `${key}min`, number),
      field(`${name} to`, `${key}max`, number),
      field(`${name} decimals`, `${key}decimals`, { ...number, step: 1, min: 0, max: 12 }),
    ];
    return h("div", { class: "row controls" }, field(`${name} label`, `${key}label`), numeric);
  };
  const widths = [
    ["single", "one column"],
    ["double", "two columns"],
  ];
  const file = (/** @type {string} */ format, label = format.toUpperCase()) =>
    downloadLink(label, `${API}/sweeps/${id}/chart.${format}?${request}`);
  /** @type {HTMLDetailsElement} */
  const panel = h(
    "details",
    { open: isOpen || !view, ontoggle: () => (isOpen = panel.open) },
    h("summary", {}, "Labels, ranges and caption"),
    ofAxis("x"),
    ofAxis("y"),
    h(
      "div",
      { class: "row controls" },
      field("Title", "title"),
      view?.z && field("Colour label", "zlabel"),
      checkbox("Note in a caption, not in the figure", options.has("no_note"), (on) =>
        change({ no_note: on ? "true" : null }),
      ),
    ),
  );
  return [
    h(
      "div",
      { class: "row controls" },
      view && [
        select("Figure width", widths, options.get("size"), (size) => change({ size })),
        [file("pdf"), file("svg"), file("png"), file("csv", "Figure data"), file("tex", "Caption")],
      ],
      RANGES.some((key) => options.has(key)) && button("Reset the ranges", () => change(NO_RANGES)),
    ),
    panel,
  ];
}
