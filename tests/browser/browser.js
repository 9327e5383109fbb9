// Opens the pages that suitecov writes in the machine's own Chromium.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { after } from "node:test";
import assert from "node:assert/strict";
import { chromium } from "playwright-core";

export const folder = mkdtempSync(join(tmpdir(), "suitecov-browser-"));
const browser = await chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
const errors = [];

after(async () => {
  await browser.close();
  rmSync(folder, { recursive: true });
  assert.deepEqual(errors, []);
});

export function write(name, text) {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
}

export function suitecov(...words) {
  const binary = resolve(process.env.SUITECOV ?? "target/debug/suitecov");
  execFileSync(binary, words[0] === "report" ? words : [...words, "--no-cache"], { cwd: folder, stdio: "pipe" });
}

export async function open(name, colorScheme = "light") {
  const page = await browser.newPage({ viewport: { width: 1200, height: 680 }, colorScheme });
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("request", (request) => request.url().endsWith(name) || errors.push(`loads ${request.url()}`));
  await page.goto(`file://${join(folder, name)}`);
  return page;
}

/** Kept for a person to look at. */
export async function screenshot(page, name) {
  await page.screenshot({ path: `target/screenshots/${name}.png` });
}
