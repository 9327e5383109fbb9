import { cpSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import assert from "node:assert/strict";
import { folder, open, screenshot, suitecov, write } from "./browser.js";

const cells = (page, list, column) => page.locator(`#${list} .row > :nth-child(${column})`).allTextContents();

test("it opens on the frontier, in light and dark, and works by keyboard", async () => {
  cpSync("sv-samples/controlflow", `${folder}/controlflow`, { recursive: true });
  cpSync("sv-samples/suites/coverage-branches/vending_machine.yml", folder, { recursive: true });
  suitecov("run", "controlflow/vending_machine.yml", "--suite", "test-suite", "-o", "sample");
  const backgrounds = [];
  for (const scheme of ["light", "dark"]) {
    const page = await open("sample/report.html", scheme);
    assert.match(await page.textContent("#headline"), /60\.0% \(9 of 15 goals\)/);
    assert.ok(await page.isVisible("#panel-frontier"));
    assert.match(await page.textContent("#detail"), /is missed.*is covered by test-/);
    backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    await screenshot(page, `frontier-${scheme}`);

    await page.focus("#frontier");
    await page.keyboard.press("ArrowDown");
    const line = (await cells(page, "frontier", 1))[1].split(":")[0];
    assert.equal(await page.textContent("#source-selected .line-number"), line);
    await page.focus("#tab-frontier");
    for (const view of ["goals", "tests", "curve"]) {
      await page.keyboard.press("ArrowRight");
      assert.ok(await page.isVisible(`#panel-${view}`));
      await screenshot(page, `${view}-${scheme}`);
    }
    assert.ok(await page.isVisible("#panel-curve svg"));
  }
  assert.notEqual(backgrounds[0], backgrounds[1]);
});

test("a goal that is proved unreachable is marked, and is not on the frontier", async () => {
  write("u.c", "int __VERIFIER_nondet_int(void);\nint main(void) {\n  int x = __VERIFIER_nondet_int();\n  if (x > 5)\n    if (x < 3) return 1;\n}\n");
  write("nine/t.xml", "<testcase><input>9</input></testcase>");
  suitecov("run", "u.c", "--suite", "nine", "--backend", "gcc", "--attainable", "-o", "proved");
  const page = await open("proved/report.html");
  assert.match(await page.textContent("#attainable"), /66\.67% \(2 of 3 goals\)/);
  assert.deepEqual(await cells(page, "frontier", 1), ["4:3"]);
  await page.click("#source .row.covered");
  assert.match(await page.textContent("#source-selected"), /∅ then✓ else/);
  assert.match(await page.textContent("#detail"), /5:5 then in main is proved unreachable/);
  await page.click("#tab-goals");
  assert.deepEqual(await cells(page, "goals", 4), ["1", "missed", "unreachable", "1"]);
  await screenshot(page, "unreachable");
});

test("source text and test names stay text", async () => {
  const attack = "<img src=x onerror=window.hit=1><!--";
  write("p.c", `// </script>${attack}\nint main(void) { int x = 0; if (x) return 1; }\n`);
  write(`names/${attack}.xml`, "<testcase/>");
  write(`names/${attack}-cut.xml`, "<testcase>");
  suitecov("run", "p.c", "--suite", "names", "--backend", "gcc", "-o", "hostile");
  const page = await open("hostile/report.html");
  assert.ok((await page.textContent("#source")).includes(`</script>${attack}`));
  await page.click("#tab-tests");
  assert.deepEqual(await cells(page, "tests", 1), [`${attack}.xml`]);
  assert.equal(await page.evaluate(() => window.hit ?? document.images.length), 0);
});

test("70,000 lines and 10,000 tests make a small document, and the table sorts", async () => {
  const decisions = Array.from({ length: 5000 }, (_, n) => `if (x == ${n}) y++;${"\n".repeat(14)}`);
  write("big.c", `int __VERIFIER_nondet_int(void);\nint main(void) { int x = __VERIFIER_nondet_int(), y = 0;\n${decisions.join("")}}\n`);
  for (let n = 0; n < 10000; n++) write(`many/t${n}.xml`, `<testcase><input>${n % 2500}</input></testcase>`);
  suitecov("run", "big.c", "--suite", "many", "--backend", "gcc", "-o", "big");
  const page = await open("big/report.html");
  await page.focus("#source");
  await page.keyboard.press("End");
  assert.equal(await page.textContent("#source-selected .line-number"), "70003");
  await page.click("#tab-tests");
  const title = page.locator("#panel-tests .head button").first();
  await title.click();
  await title.click();
  assert.equal((await cells(page, "tests", 1))[0], "t9999.xml");
  assert.ok((await page.locator("*").count()) < 2000);
});

test("a page that leaves out the goals of some tests says so, and counts them all", async () => {
  const report = JSON.parse(readFileSync("tests/data/stored/report-1.json", "utf8"));
  const { matrix } = report.backends[0];
  const numbers = (length) => Array.from({ length }, (_, n) => n);
  matrix.goals = numbers(30000).map((n) => ({ ...matrix.goals[3], id: `g${n}`, line: n === 0 ? 1 : 2 }));
  const goalsOf = (n) => [0, ...numbers(1000).map((k) => 1 + (n + 29 * k) % 29998), 29999];
  matrix.rows = numbers(900).map((n) => ({ ...matrix.rows[0], index: n, name: `t${n}`, goals: goalsOf(n) }));
  write("dense.json", JSON.stringify(report));
  suitecov("report", "dense.json", "-o", "dense");

  const page = await open("dense/report.html");
  assert.match(await page.textContent("#note-list"), /gcc: .* leaves out which goals 100 of 900 tests reach/);
  await page.click("#source .row");
  assert.match(await page.textContent("#detail"), /covered by t0, t1, .* and 888 more/);
  await page.click("#tab-tests");
  await page.click("#tests .row");
  assert.match(await page.textContent("#program"), /as reached by t0$/);
  await page.locator("#panel-tests .head button").last().click();
  await page.locator("#panel-tests .head button").first().click();
  await page.focus("#tests");
  await page.keyboard.press("End");
  assert.match(await page.textContent("#program"), /t899$/);
});

test("tests are grouped by where they ended", async () => {
  write("c.c", "int __VERIFIER_nondet_int(void);\nint main(void) {\n  return 7 / __VERIFIER_nondet_int();\n}\n");
  for (const [name, value] of [["a", 0], ["b", 1], ["c", 0]]) write(`zeros/${name}.xml`, `<testcase><input>${value}</input></testcase>`);
  suitecov("run", "c.c", "--suite", "zeros", "--no-stop", "-o", "crashed");
  const page = await open("crashed/report.html");
  await page.click("#tab-places");
  assert.deepEqual(await cells(page, "places", 4), ["2"]);
  await page.click("#places .row");
  assert.equal(await page.textContent("#detail"), "c.c:3 in main, signal (SIGFPE)a.xml, c.xml");
  assert.equal(await page.textContent("#source-selected .line-number"), "3");
  await screenshot(page, "places");
});

test("a survivor is shown as a diff at its line", async () => {
  write("m.c", "int __VERIFIER_nondet_int(void);\nint main(void) {\n  return __VERIFIER_nondet_int() < 5;\n}\n");
  write("one/t.xml", "<testcase><input>1</input></testcase>");
  suitecov("mutate", "m.c", "--suite", "one", "-o", "mutated");
  const page = await open("mutated/report.html");
  await page.click("#tab-mutants");
  assert.deepEqual(await cells(page, "mutants", 2), ["survived", "survived", "killed"]);
  await page.click("#mutants .row");
  assert.match(await page.textContent("#detail"), /- return .* < 5;\+ return .* <= 5;survived/);
  assert.equal(await page.textContent("#source-selected .line-number"), "3");
  await screenshot(page, "mutants");
});

test("the overview of a batch ranks, plots and compares its tools", async () => {
  cpSync("sv-samples/suites/coverage-branches", `${folder}/few`, { recursive: true, filter: (path) => !/test-[2-9]/.test(path) });
  suitecov("batch", "--tasks", resolve("sv-samples"), "--suites", "few", `all=${resolve("sv-samples/suites")}`, "--backend", "gcc", "-o", "batch");
  const page = await open("batch/index.html");
  assert.deepEqual(await cells(page, "ranking", 2), ["all", "few"]);
  await screenshot(page, "ranking");
  await page.click("#tab-quantiles");
  assert.equal(await page.locator("#quantile-plot path[stroke-width='2']").count(), 2);
  await screenshot(page, "quantiles");
  await page.click("#tab-scatter");
  assert.equal(await page.locator("#points circle").count(), 12);
  assert.match(await page.textContent("#tally"), /all is better on \d+ tasks, few on 0/);
  await screenshot(page, "scatter");
  await page.click("#tab-unique");
  assert.deepEqual(new Set(await cells(page, "unique", 2)), new Set(["all"]));
  await screenshot(page, "unique");
});
