// The data of the page, as src/commands/batch/overview writes it.
import { byId } from "page/dom.js";

/**
 * @typedef {{name: string, tool: string, attainable_percent: number | null}} Entrant A tool, or a tool in one of two batches.
 * @typedef {{name: string, tasks: number[], scores: number[]}} Group A category, a track, or all tasks.
 * @typedef {{name: string, words: string, bit: number, is_failure: boolean, at_most: boolean, points: number[]}} Cause
 *
 * @typedef {object} Task Each list has one number for each entrant.
 * @property {string} name
 * @property {string} goal
 * @property {number[]} scores In hundredths of a percent.
 * @property {number[]} causes The bits of the causes that have lowered the score.
 * @property {number[]} own The number of goals that no other entrant covers.
 *
 * @typedef {{covered: number, total: number, tests: number, suite: string, message?: string, report?: string, goals: string}} Result
 * @typedef {{program_changed: boolean, differing: number, goals: string[], results: Result[]}} TaskDetail
 *
 * @typedef {object} Data
 * @property {string} title
 * @property {string} facts
 * @property {boolean} is_comparison Each tool then has two entrants in a row: before, and after.
 * @property {string[]} warnings
 * @property {Entrant[]} entrants
 * @property {Group[]} groups The last has all tasks.
 * @property {Task[]} tasks
 * @property {Cause[]} causes
 * @property {{tasks_in_part: number, parts: string[], shortened: number}} details
 */

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent ?? "");

export const overall = data.groups[data.groups.length - 1];
export const hasSeveralGoals = data.tasks.some((task) => task.goal !== data.tasks[0].goal);

/** The index of each tool's entrant, best first. In a comparison it is the later one, and the earlier comes just before it. */
export const ranked = [...data.entrants.keys()]
  .filter((entrant) => !data.is_comparison || entrant % 2 === 1)
  .sort((one, other) => overall.scores[other] - overall.scores[one]);

const failures = data.causes.filter((cause) => cause.is_failure);
const FAILURE_BITS = failures.reduce((bits, cause) => bits | cause.bit, 0);

/**
 * Returns why a result was not measured, if it was not.
 * @param {Task} task
 * @param {number} entrant
 * @returns {"no suite" | "error" | undefined}
 */
export function failureOf(task, entrant) {
  const bit = task.causes[entrant] & FAILURE_BITS;
  if (bit === 0) return undefined;
  return failures.find((cause) => cause.bit === bit)?.name === "no-suite" ? "no suite" : "error";
}

/**
 * Returns a result as a cell shows it.
 * @param {Task} task
 * @param {number} entrant
 */
export function scoreInWords(task, entrant) {
  return failureOf(task, entrant) ?? `${(task.scores[entrant] / 100).toFixed(2)}%`;
}

/** @param {number} change */
export function signed(change) {
  return change === 0 ? "0" : `${change > 0 ? "+" : "−"}${Math.abs(change).toFixed(2)}`;
}

/** @param {number} change */
export function toneOfChange(change) {
  return change > 0 ? "good" : change < 0 ? "bad" : "faint";
}

/**
 * Unpacks the part of the page that holds the details of a task.
 * @param {Task} task
 * @returns {Promise<TaskDetail>}
 */
export async function detailOf(task) {
  const { parts, tasks_in_part: size } = data.details;
  const index = data.tasks.indexOf(task);

  const bytes = Uint8Array.from(atob(parts[Math.floor(index / size)]), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(unpacked).json())[index % size];
}
