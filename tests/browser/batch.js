// The overview of a batch.
import { cpSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import assert from "node:assert/strict";
import { folder, open, page, suitecov, text, texts } from "./browser.js";

test("the overview of a batch ranks, plots and compares its tools", async () => {
  cpSync("sv-samples/suites/coverage-branches", `${folder}/few`, { recursive: true, filter: (path) => !/test-[2-9]/.test(path) });
  await suitecov("batch", "--tasks", resolve("sv-samples"), "--suites", "few", `all=${resolve("sv-samples/suites")}`, "--backend", "gcc", "-o", "batch");
  await open("batch/index.html");
  assert.deepEqual(await texts("#ranking .row > :nth-child(2)"), ["all", "few"]);
  await page.click("#tab-scatter");
  assert.equal(await page.locator("#points circle").count(), 12);
  assert.match(await text("#tally"), /all is better on \d+ tasks, few on 0/);
});
