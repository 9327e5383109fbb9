// The parts that every kind of detail is made of.
import { link, nameLink } from "page/address.js";
import { command, flag, operand } from "page/command.js";
import { element, groupBy, joined, number } from "page/dom.js";
import { data } from "run/data.js";
import { shortInputs, shortNames } from "run/likeness.js";
import { STATUSES } from "run/measurement.js";
import { choose, keepingTest, positionInWords } from "run/selection.js";

/** @import { Child } from "page/dom.js" */
/** @import { Column } from "page/table.js" */
/** @import { Backend, Goal, Spot, Test } from "run/data.js" */
/** @import { Measurement } from "run/measurement.js" */

/**
 * @typedef {object} Detail
 * @property {Child[]} subject The heading.
 * @property {Child[]} explanation
 * @property {{title: string, tests: Test[]}} [related] Tests that stand below the explanation, as a table.
 * @property {Child[]} [instead] What stands there otherwise.
 */

const MOST_LINKS = 12;

/** @param {number} seconds */
export function duration(seconds) {
  return seconds < 1 ? `${(seconds * 1000).toFixed(1)} ms` : `${seconds.toFixed(1)} s`;
}

/**
 * Lists the first few of some things, and says how many more there are.
 * @template Item
 * @param {Item[]} items
 * @param {(item: Item) => Child} show
 */
export function someOf(items, show) {
  const more = items.length > MOST_LINKS ? [` and ${number(items.length - MOST_LINKS)} more`] : [];
  return [...joined(items.slice(0, MOST_LINKS).map(show), ", "), ...more];
}

/**
 * @param {Measurement} measurement
 * @param {Goal} goal
 */
export function goalLink(measurement, goal) {
  const { symbol, tone } = STATUSES[measurement.statusOf(goal)];
  return element("span", "", element("span", tone, `${symbol}\u00a0`), link(choose.goal(goal), `${goal.kind} at ${positionInWords(goal)}`));
}

/** @param {Test} test */
export function testLink(test) {
  return nameLink(choose.test(test), test.name);
}

/**
 * Says how some tests ended, as in "2 returned, 1 timeout".
 * @param {Measurement} measurement
 * @param {Test[]} tests
 */
export function endingsInWords(measurement, tests) {
  const groups = [...groupBy(tests, (test) => measurement.endingOf(test).words)];
  groups.sort(([, one], [, other]) => other.length - one.length);
  return groups.map(([words, group]) => `${number(group.length)} ${words}`).join(", ");
}

/**
 * @param {Test[]} tests
 * @returns {Column<Test>}
 */
export function nameColumn(tests) {
  return { title: "Test", key: (test) => test.name, text: shortNames(tests), whole: (test) => test.name, widest: 150 };
}

/**
 * @param {Test[]} tests
 * @returns {Column<Test>}
 */
export function inputsColumn(tests) {
  return { title: "Inputs", key: shortInputs(tests), widest: 140 };
}

/**
 * Links to a line, if the page has its file.
 * @param {Spot} spot
 */
export function lineLink({ source, file, line }) {
  if (source === null) return `${file}:${line}`;
  return link(keepingTest(choose.line({ source, line })), `line ${positionInWords({ source, line })}`);
}

/**
 * Returns the argument of `--inputs` that gives some values. A value that is empty or has a comma gets quotes, of a
 * sort that no comma follows within it.
 * @param {string[]} values
 */
export function inputList(values) {
  return values.map((value) => {
    const own = /^['"]/.exec(value)?.[0];
    if (!own && /^[^,]+$/.test(value)) return value;

    const text = own ? value.slice(1, -1) : value;
    const mark = [own ?? '"', '"', "'"].find((sort) => !new RegExp(`${sort}\\s*,`).test(text)) ?? '"';
    return mark + text + mark;
  }).join(",");
}

/**
 * @param {Measurement} measurement
 * @returns {Column<Test>}
 */
export function endingColumn(measurement) {
  return {
    title: "Ending",
    key: (test) => measurement.endingOf(test).words + (measurement.endingOf(test).counts ? "" : ", not counted"),
    tone: (test) => measurement.toneOfEnding(measurement.endingOf(test)),
  };
}

/**
 * Shows a command of suitecov that has the program and the settings of the run.
 * @param {string} name
 * @param {string[]} words
 * @param {{keepsGoal?: boolean}} options
 */
function suitecov(name, words, { keepsGoal = true } = {}) {
  const { program, goal, flags, property } = data.commands;
  const goalFlag = keepsGoal && goal ? ["--goal", goal] : [];
  return command(["suitecov", name, operand(program), ...words, ...goalFlag, ...flags], keepsGoal ? property : null);
}

const suite = operand(data.commands.suite);

/** The commands that the page suggests. Their paths are those that the run was given. */
export const commands = {
  /** @type {(test: Test, backend: Backend) => HTMLElement} */
  replay: (test, backend) => suitecov("replay", ["--suite", suite, ...flag("--test", test.name), "--backend", backend.name]),
  /** @type {(values: string[], backend: string) => HTMLElement} */
  replayInputs: (values, backend) => suitecov("replay", ["--inputs", inputList(values), "--backend", backend]),
  /** @type {(backend: Backend) => HTMLElement} */
  explain: (backend) => suitecov("run", ["--suite", suite, "--explain", "--backend", backend.name]),
  generate: () => suitecov("generate", ["--from", suite, "--time", "10", "--output", "more-tests.zip"]),
  prove: () => suitecov("run", ["--suite", suite, "--attainable"]),
  measureBranches: () => suitecov("run", ["--suite", suite, "--output", "branches"], { keepsGoal: false }),
};

/**
 * @param {string} summary
 * @param {Child} contents
 */
export function folded(summary, contents) {
  return element("details", "", element("summary", "", summary), contents);
}

/**
 * Suggests to search for a test, and to try a proof that there is none.
 * @returns {Child[]}
 */
export function searchOrProve() {
  const search = folded("Search for tests that reach what is missed", commands.generate());
  return data.has_proofs ? [search] : [search, folded("Try to prove that no test can", commands.prove())];
}
