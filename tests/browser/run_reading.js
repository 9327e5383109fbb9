// What the page of a run tells of a missed goal and of tests that are alike.
import { test } from "node:test";
import assert from "node:assert/strict";
import { assertAccessible, column, open, page, screenshot, shell, suitecov, text, texts, write, writeSuite } from "./browser.js";

const INPUT = "int __VERIFIER_nondet_int(void);\n";

test("an explained goal shows its nearest test, and a command that covers it", async () => {
  write("pin.c", `${INPUT}int main(void) {\n  int pin = __VERIFIER_nondet_int();\n  if (2 * pin + 1 == -90211) return 2;\n}\n`);
  writeSuite("pins", { far: [7], near: [-40000] });
  await suitecov("run", "pin.c", "--suite", "pins", "--backend", "gcc", "--explain", "--explain-time", "600", "-o", "explained");
  await open("explained/report.html");

  assert.match(await text("#explanation"), /near.xml came nearest: -79999 == -90211, decided by input 1 \(line 3\).Covered by: -45106/);
  assert.deepEqual(await column("frontier", "Inputs"), ["found"]);
  assert.match(shell(await text(".command code")), /pin.c:4:3 {2}then in main/);
  await screenshot("run-explained");
  await assertAccessible();
});

test("the copied inputs of a test replay it, whatever quotes and commas its strings have", async () => {
  const strings = ['"', "C:\\", "it's", "a,b", 'a",b', ""];
  const checks = strings.map((value) => `  if (__builtin_strcmp(__VERIFIER_nondet_string(), ${JSON.stringify(value)})) return 1;\n`);
  write("strings.c", `char *__VERIFIER_nondet_string(void);\nint main(void) {\n${checks.join("")}  return 42;\n}\n`);
  writeSuite("strings", { all: ['"""', '"C:\\"', "it's", "a,b", '"a",b"', ""] });
  await suitecov("run", "strings.c", "--suite", "strings", "--backend", "gcc", "-o", "with-strings");
  await open("with-strings/report.html");

  await page.click("#tab-tests");
  await page.click("#tests .row");
  const list = await page.locator("h3 + code").textContent();
  assert.match(shell(`suitecov replay strings.c --inputs ${list}`), /returned with status 42/);
});

test("a switch without a default lists the tests that matched no case, and their rows show where they differ", async () => {
  write("s.c", `${INPUT}int main(void) {\n  for (int i = 0; i < 14; i++) __VERIFIER_nondet_int();
  if (__VERIFIER_nondet_int()) switch (__VERIFIER_nondet_int()) { case 1: return 1; case 2: return 2; }\n}\n`);
  const start = Array(14).fill(123456);
  const name = (end) => `generator-with-a-long-name/run-2026-01-01/testcase-${end}`;
  writeSuite("alike", { [name(1)]: [...start, 1, 1], [name(2)]: [...start, 1, 7], [name(3)]: [...start, 0], [name(4)]: [...start, 5, 8] });
  await suitecov("run", "s.c", "--suite", "alike", "--backend", "gcc", "-o", "switch");
  await open("switch/report.html");

  assert.match(await text("#explanation"), /^3 tests reached its decision, and took only .\scase at 4:\d+; 2 of them took none of its goals/);
  assert.deepEqual(await column("related-tests", "Test"), ["…1.xml", "…2.xml", "…4.xml"]);
  assert.deepEqual(await column("related-tests", "Inputs"), ["from no. 16: 1", "from no. 16: 7", "from no. 15: 5, 8"]);

  await page.click("#related-tests .row");
  assert.deepEqual(await texts("#subject"), [`${name(1)}.xml`]);
});
