// What the address has chosen for all views: a category, two entrants to compare, and a task.
import { current } from "page/address.js";
import { Menu } from "page/choices.js";
import { byId } from "page/dom.js";
import { data, hasSeveralGoals, overall, ranked } from "batch/data.js";

/** @import { Group, Task } from "batch/data.js" */

/**
 * @typedef {object} Selection
 * @property {Group} group
 * @property {Task[]} tasks Those of the group.
 * @property {number} one The entrant whose score counts as positive in a difference. In a comparison it is the later one.
 * @property {number} other It is the same as `one` if there is only one entrant.
 * @property {Task} [task]
 */

const [categoryMenu, oneMenu, otherMenu] = ["category", "one", "other"].map((key) => new Menu(byId(key), key));

/** @type {[string, string][]} */
const categories = [overall, ...data.groups.slice(0, -1)].map(({ name }, at) => [at === 0 ? "" : name, name]);
/** @type {[string, string][]} */
export const toolOptions = ranked.map((entrant) => [data.entrants[entrant].tool, data.entrants[entrant].tool]);
const tasksOf = new Map(data.groups.map((group) => [group, group === overall ? data.tasks : group.tasks.map((index) => data.tasks[index])]));

if (data.is_comparison) byId("one-label").textContent = "Tool";
byId("other-label").hidden = data.is_comparison;

/**
 * Returns the entrant of a tool, which in a comparison is the later one.
 * @param {string} tool
 */
export function entrantOf(tool) {
  return ranked.find((entrant) => data.entrants[entrant].tool === tool);
}

/**
 * Returns the change of the address that opens a task.
 * @param {Task} task
 */
export function chooseTask(task) {
  return { task: task.name, goal: hasSeveralGoals ? task.goal : "" };
}

/** @param {Task} task */
export function nameOf(task) {
  return hasSeveralGoals ? `${task.name} (${task.goal})` : task.name;
}

/**
 * Reads the address, and sets the menus by it.
 * @returns {Selection}
 */
export function readSelection() {
  const state = current();
  const category = categoryMenu.show(categories);
  const group = data.groups.find(({ name }) => name === category) ?? overall;

  const one = entrantOf(oneMenu.show(toolOptions)) ?? ranked[0];
  const rival = data.entrants[ranked.find((entrant) => entrant !== one) ?? one].tool;
  const other = data.is_comparison ? one - 1 : entrantOf(otherMenu.show(toolOptions, rival)) ?? one;

  const task = state.task ? data.tasks.find(({ name, goal }) => name === state.task && (!state.goal || goal === state.goal)) : undefined;
  return { group, tasks: tasksOf.get(group) ?? [], one, other, task };
}
