// Chooses the page from the address, and keeps the theme.

import { current, redraw } from "./address.js";
import { call, post } from "./api.js";
import { alertBox, card, fill, form, h, labelled, note } from "./dom.js";
import { builder } from "./pages/builder.js";
import { compare } from "./pages/compare.js";
import { design } from "./pages/design.js";
import { measurements } from "./pages/measurements.js";
import { searchBuilder } from "./pages/search-builder.js";
import { sweep } from "./pages/sweep.js";
import { sweeps } from "./pages/sweeps.js";
import { validation } from "./pages/validation.js";

/** @type {[RegExp, (signal: AbortSignal, options: URLSearchParams, ids: number[]) => Promise<Child>][]} */
const PAGES = [
  [/^\/$/, sweeps],
  [/^\/new$/, builder],
  [/^\/sweeps\/(\d+)$/, sweep],
  [/^\/sweeps\/(\d+)\/designs\/(\d+)$/, design],
  [/^\/new-search$/, searchBuilder],
  [/^\/sweeps\/(\d+)\/extend$/, searchBuilder],
  [/^\/compare$/, compare],
  [/^\/measurements$/, measurements],
  [/^\/validation$/, validation],
];

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
let leaving = new AbortController();
let shownPath = "";

function signIn() {
  const token = h("input", { type: "password", required: true, size: 40, autocomplete: "current-password" });
  const controls = h(
    "div",
    { class: "row controls" },
    labelled("Token", token),
    h("button", { class: "primary" }, "Sign in"),
  );
  const help = note(
    "This server needs a token. Its operator makes one with ",
    h("code", {}, "socsweep token create NAME"),
    ".",
  );
  return [
    h("h1", {}, "Sign in"),
    card(
      null,
      help,
      form(() => post("/session", { token: token.value }).then(redraw), controls),
    ),
  ];
}

/** @param {AbortSignal} signal @returns {Promise<Child>} */
async function content(signal) {
  const { path, options } = current();
  const session = await call("/session");
  find("#sign-out").hidden = !(session.needs_token && session.access);
  document.body.dataset.access = session.access;
  if (!session.access) return signIn();
  for (const [pattern, page] of PAGES) {
    const match = pattern.exec(path);
    if (match) return page(signal, options, match.slice(1).map(Number));
  }
  throw new Error("There is no such page.");
}

async function draw() {
  const [previous, own] = [leaving, (leaving = new AbortController())];
  const [main, { path }] = [find("main"), current()];
  main.setAttribute("aria-busy", "true");
  const failed = (/** @type {unknown} */ error) => [
    h("h1", {}, "This page cannot be shown"),
    card(null, alertBox(error), h("a", { href: "#/" }, "Back to the sweeps")),
  ];
  const children = await content(own.signal).catch(failed);
  previous.abort();
  if (own !== leaving) return;
  fill(main, children);
  main.removeAttribute("aria-busy");
  document.title = `${main.querySelector("h1")?.textContent} · socsweep`;
  for (const link of document.querySelectorAll("header nav a"))
    link.ariaCurrent = link.getAttribute("href") === `#${path}` ? "page" : null;
  if (shownPath && path !== shownPath) {
    main.focus();
    scrollTo(0, 0);
  }
  shownPath = path;
}

/** @param {string} theme */
function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  find("#theme").textContent = theme === "dark" ? "Light theme" : "Dark theme";
}

setTheme(localStorage.getItem("theme") ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"));
find("#theme").addEventListener("click", () => {
  const theme = document.documentElement.dataset.theme === "dark" ? "light" : "dark";
  localStorage.setItem("theme", theme);
  setTheme(theme);
  dispatchEvent(new Event("themechange"));
});
find("#sign-out").addEventListener("click", () => call("/session", { method: "DELETE" }).then(redraw));
addEventListener("hashchange", draw);
draw();
