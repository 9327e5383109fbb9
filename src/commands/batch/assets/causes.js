// Errors, missing suites and lost points, grouped by their cause.
import { current } from "page/address.js";
import { Menu } from "page/choices.js";
import { byId, number } from "page/dom.js";
import { Table } from "page/table.js";
import { data, overall, ranked } from "batch/data.js";
import { toolOptions } from "batch/selection.js";
import { ALL_TASKS, entrantsOf } from "batch/tasks.js";

/** @import { Column } from "page/table.js" */
/** @import { Cause, Task } from "batch/data.js" */
/** @import { Selection } from "batch/selection.js" */
/** @typedef {{cause: Cause, results: number[]}} CauseRow It has the number of results with the cause for each entrant. */

const menu = new Menu(byId("causes-of"), "of");
const table = new Table({
  id: "causes",
  label: "Causes",
  leaves: true,
  choose: (/** @type {CauseRow} */ { cause }) => ({ ...ALL_TASKS, cause: cause.name, of: current().of }),
});
byId("panel-causes").append(table.box);

/**
 * @param {Cause} cause
 * @param {Task[]} tasks
 * @returns {CauseRow}
 */
function rowOf(cause, tasks) {
  const results = data.entrants.map(() => 0);
  for (const { causes } of tasks) {
    for (let entrant = 0; entrant < causes.length; entrant++) if (causes[entrant] & cause.bit) results[entrant]++;
  }
  return { cause, results };
}

/**
 * @param {number[]} entrants
 * @param {number[]} values One for each entrant of the page.
 */
const sumOver = (entrants, values) => entrants.reduce((sum, entrant) => sum + values[entrant], 0);

/**
 * @param {string} title
 * @param {number[]} entrants
 * @returns {Column<CauseRow>}
 */
function resultsColumn(title, entrants) {
  return { title, numeric: true, key: (row) => sumOver(entrants, row.results), text: (row) => number(sumOver(entrants, row.results)) };
}

/**
 * @param {number[]} entrants
 * @param {boolean} isOverall Points are known only for the overall score.
 * @returns {Column<CauseRow>[]}
 */
function columns(entrants, isOverall) {
  const latest = ranked.filter((entrant) => entrants.includes(entrant));
  const earlier = entrants.filter((entrant) => !ranked.includes(entrant));

  /** @type {Column<CauseRow>} */
  const points = {
    title: "Points lost", numeric: true, hint: "What it takes from the overall scores",
    key: ({ cause }) => sumOver(latest, cause.points),
    text: ({ cause }) => `${cause.at_most ? "at most " : ""}${sumOver(latest, cause.points).toFixed(2)}`,
  };
  /** @type {Column<CauseRow>} */
  const tools = {
    title: "Tools", widest: 320,
    key: ({ results }) => latest.filter((entrant) => results[entrant] > 0).sort((one, other) => results[other] - results[one])
      .map((entrant) => `${data.entrants[entrant].tool} ${number(results[entrant])}`).join(", "),
  };

  return [
    { title: "Cause", key: ({ cause }) => cause.words, tone: ({ cause }) => (cause.is_failure ? "bad" : "") },
    { title: "Effect", key: ({ cause }) => (cause.is_failure ? "no score" : "lower score") },
    ...(data.is_comparison ? [resultsColumn("Results before", earlier), resultsColumn("Results after", latest)] : [resultsColumn("Results", latest)]),
    ...(isOverall ? [points] : []),
    ...(latest.length > 1 ? [tools] : []),
  ];
}

/** @param {Selection} selection */
export function showCauses({ group, tasks }) {
  const tool = menu.show([["", "all tools"], ...toolOptions]);
  const entrants = entrantsOf(tool);

  table.show([group, tool], () => {
    const total = (/** @type {CauseRow} */ row) => sumOver(entrants, row.results);
    const items = data.causes.map((cause) => rowOf(cause, tasks)).filter((row) => total(row) > 0);
    items.sort((one, other) => Number(other.cause.is_failure) - Number(one.cause.is_failure) || total(other) - total(one));
    return { columns: columns(entrants, group === overall), items };
  });
  byId("causes-hint").textContent = table.items.length > 0 ? "A row leads to its tasks." : "Every result has the full score.";
}
