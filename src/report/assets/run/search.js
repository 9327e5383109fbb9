// The search box, which finds functions, lines, goals, tests and text, and jumps to them.
import { go } from "page/address.js";
import { byId, element, focusOnSlash, number, withAttributes } from "page/dom.js";
import { STATUSES } from "run/measurement.js";
import { choose, chooseTestAtItsEnd, positionInWords, readSelection } from "run/selection.js";
import { files, literally } from "run/source_file.js";

/** @typedef {{kind: string, text: string, choice: import("page/address.js").State}} Match */

const MOST_OF_A_KIND = 20;
/** The characters of a line that are shown before and after a match. */
const CONTEXT = 50;

const box = /** @type {HTMLInputElement} */ (byId("search"));
const list = byId("matches");
/** @type {Match[]} */
let matches = [];
let active = 0;

/**
 * Returns the items whose name holds a text. Shorter names come first, as they are nearer to it.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => string} nameOf
 * @param {string} text
 */
function named(items, nameOf, text) {
  const found = items.filter((item) => nameOf(item).toLowerCase().includes(text));
  return found.sort((one, other) => nameOf(one).length - nameOf(other).length).slice(0, MOST_OF_A_KIND);
}

/**
 * Finds "12", "12:5" and "util.h:12".
 * @param {string} text
 * @returns {Match[]}
 */
function findLines(text) {
  const [, name, digits] = /^(?:([^:]*[^\d:][^:]*):)?:?(\d+)(?::\d*)?$/.exec(text) ?? [];
  const line = Number(digits);
  const shown = readSelection().source;

  return files.flatMap((file, source) => {
    const isMeant = name ? file.path.toLowerCase().endsWith(name) : source === shown || source === 0;
    if (!isMeant || !(line >= 1 && line <= file.lines)) return [];

    const start = file.textOf(line).trim().slice(0, 2 * CONTEXT);
    return [{ kind: "line", text: `${positionInWords({ source, line })}  ${start}`, choice: choose.line({ source, line }) }];
  });
}

/**
 * @param {string} text
 * @returns {Match[]}
 */
function findFunctions(text) {
  const defined = files.flatMap((file, source) => file.functions().map(({ name, line }) => ({ name, line, source })));

  // A function that a macro defines is known only from its goals.
  const places = new Map(defined.map((found) => [found.name, found]));
  for (const { function: name, line, source } of readSelection().measurement?.goals ?? []) {
    if (!places.has(name)) places.set(name, { name, line, source });
  }
  return named([...places.values()], (found) => found.name, text).map((found) => ({ kind: "function", text: found.name, choice: choose.line(found) }));
}

/**
 * @param {string} text
 * @returns {Match[]}
 */
function findGoalsAndTests(text) {
  const { measurement } = readSelection();
  if (!measurement) return [];

  // The terminal prints the program's name before a place, and a goal's id does not have it.
  const place = text.replace(new RegExp(`^(.*/)?${literally(files[0].name.toLowerCase())}:`), "");

  // "12" means the goals of line 12, and not those of line 120.
  const start = /^\d+$/.test(place) ? `${place}:` : place;
  const goals = measurement.goals.filter(({ id, kind }) => id.toLowerCase().startsWith(start) || kind === text).slice(0, MOST_OF_A_KIND);

  return [
    ...goals.map((goal) => (
      { kind: "goal", text: `${goal.id} in ${goal.function}, ${STATUSES[measurement.statusOf(goal)].words}`, choice: choose.goal(goal) })),
    ...named(measurement.tests, (test) => test.name, text).map((test) => (
      { kind: "test", text: test.name, choice: { ...chooseTestAtItsEnd(measurement, test), view: "tests", ending: "" } })),
  ];
}

/**
 * @param {string} text
 * @returns {Match[]}
 */
function findText(text) {
  const found = [];
  for (const [source, file] of files.entries()) {
    for (const { line, index } of file.linesMatching(new RegExp(literally(text), "gi"))) {
      if (found.length === MOST_OF_A_KIND) return found;

      const context = file.textOf(line).slice(Math.max(0, index - CONTEXT), index + text.length + CONTEXT).trim();
      found.push({ kind: "text", text: `${positionInWords({ source, line })}  ${context}`, choice: choose.line({ source, line }) });
    }
  }
  return found;
}

/**
 * @param {string} kind
 * @param {string} text
 * @param {number} index
 */
function option(kind, text, index) {
  const row = element("div", "", element("span", "faint", kind), element("span", "", text));
  row.addEventListener("click", () => jump(index));
  return withAttributes(row, { role: "option", id: `match-${index}` });
}

function search() {
  const text = box.value.trim().toLowerCase();
  if (!text) return close();

  // With a column, it is a goal that is meant.
  const finders = /\d:\d/.test(text) ? [findGoalsAndTests, findLines] : [findLines, findFunctions, findGoalsAndTests];
  matches = [...finders, findText].flatMap((find) => find(text));

  const rows = matches.map((match, index) => option(match.kind, match.text, index));
  const isCut = matches.some((match, index) => matches[index + MOST_OF_A_KIND - 1]?.kind === match.kind);
  const remark = matches.length === 0 ? "Nothing matches." : isCut ? `Only the first ${number(MOST_OF_A_KIND)} of each kind are listed.` : "";
  if (remark) rows.push(withAttributes(option("", remark, matches.length), { "aria-disabled": true }));

  list.replaceChildren(...rows);
  list.hidden = false;
  box.setAttribute("aria-expanded", "true");
  activate(0);
}

/** @param {number} index */
function activate(index) {
  active = index;
  [...list.children].forEach((row, at) => row.setAttribute("aria-selected", String(at === active && at < matches.length)));
  box.setAttribute("aria-activedescendant", `match-${active}`);
  list.children[active].scrollIntoView({ block: "nearest" });
}

function close() {
  list.hidden = true;
  box.setAttribute("aria-expanded", "false");
  box.removeAttribute("aria-activedescendant");
}

/** @param {number} index */
function jump(index) {
  const match = matches[index];
  if (!match) return;

  // These two views take the place of the source.
  const hidesSource = byId("code").hidden;
  go({ ...(hidesSource && { view: "" }), ...match.choice });
  close();
  byId(match.kind === "test" ? "detail" : "source").focus();
}

focusOnSlash(box);
box.addEventListener("input", search);
box.addEventListener("focus", search);
box.addEventListener("blur", close);
// The box must keep the focus until a click in the list has arrived.
list.addEventListener("mousedown", (event) => event.preventDefault());

box.addEventListener("keydown", (event) => {
  const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
  if (event.key === "Escape") close();
  if (step === 0 && event.key !== "Enter") return;

  event.preventDefault();
  if (list.hidden) search();
  else if (step === 0) jump(active);
  else if (matches.length > 0) activate((active + step + matches.length) % matches.length);
});
