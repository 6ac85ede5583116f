import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { ROOT, start } from "./harness.js";

const REPORT = readFileSync(join(ROOT, "ingest/tests/reports/top_utilization_placed.rpt"), "utf8");
let app, page;
before(async () => {
  app = await start();
  page = app.page;
});
after(() => app.stop());

test("a trial leads to its reports and its log, as text", async () => {
  writeFileSync(join(app.folder, "u.rpt.in"), `${REPORT.replace("4100", "{x}00")}<img src=x>`);
  const steps = '[["echo", "<b>made</b>", "{x}"], ["test", "{x}", "-lt", "3"]]';
  const sweep = `[space]\nx = [1, 2, 3]\n[search]\nminimize = "luts"\n[evaluator]\nbuild = ${steps}\ntemplates = "u.rpt.in"\nreports = "*.rpt"`;
  writeFileSync(join(app.folder, "s.toml"), sweep);
  await app.open(`/sweeps/${app.cli("run", "s.toml")}`);
  await page.getByRole("group", { name: "All trials" }).getByRole("link", { name: "3", exact: true }).click();
  await page.getByText("u.rpt", { exact: true }).click();
  assert.match(await page.getByLabel("u.rpt").inputValue(), /\| +300 \|[^]*<img src=x>/);
  assert.match(await page.getByLabel("Log", { exact: true }).inputValue(), /\$ echo <b>made<\/b> 3\n/);
  await page.getByText("It does not fit. `test` failed").waitFor();
  await page.getByLabel("u.rpt").scrollIntoViewIfNeeded();
  await app.audit("trial-files");
});

test("a folder's reports are found by their content", async () => {
  mkdirSync(join(app.folder, "builds/a"), { recursive: true });
  writeFileSync(join(app.folder, "builds/a/vivado_synth.rpt"), REPORT);
  writeFileSync(join(app.folder, "builds/a/route_status.rpt"), "nothing of use");
  await app.open("/measurements");
  await page.getByLabel("Or a folder of builds").setInputFiles(join(app.folder, "builds"));
  await page.getByRole("button", { name: "Import", exact: true }).click();
  await page.getByText("Understood 1 rows").waitFor();
  await page.getByText("skipped, as no known report: builds/a/route_status.rpt").waitFor();
});
