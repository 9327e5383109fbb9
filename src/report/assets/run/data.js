// The data of the page, as src/report/html writes it.
import { byId } from "page/dom.js";

/**
 * @typedef {object} Position
 * @property {number} source The index of its file.
 * @property {number} line
 *
 * @typedef {Position & {id: string, kind: string, function: string, column: number, parent: number | null,
 *   approached: boolean, decision?: number, chain?: number, hits: number, reached: number}} Goal
 * @typedef {{goal: number, behind: number}} FrontierEntry
 * @typedef {{kind: string, words: string, counts: boolean, tests: number}} Ending
 * @typedef {Position & {file: string, function: string, words: string, tests: number}} Place
 * @typedef {{index: number, name: string, ending: number, place?: number, status?: number, function?: string, error?: boolean,
 *   used: number, given: number, seconds: number, reached: number, gained: number, set: number}} Test
 * @typedef {Position & {id: number, operator: string, function: string, column: number, before: string, after: string,
 *   fate: string, test: string | null}} Mutant
 *
 * @typedef {object} Reach The goals of each test.
 * @property {string} usual The goals that most tests cover, packed.
 * @property {(string | number[] | null)[]} sets Each is packed, or lists how it differs from the usual set, or is left out.
 *
 * @typedef {{goals: Goal[], unreachable: number[], frontier: FrontierEntry[], extent: string, tests_run: number,
 *   endings: Ending[], places: Place[], tests: Test[], reach: Reach}} View
 * @typedef {{name: string, status: string, score: string, percent: number, twin: string | null, message: string | null}} Backend
 * @typedef {{program: string, suite: string, goal: string | null, flags: string[], property: string | null}} Commands
 *
 * @typedef {object} Data
 * @property {string} headline
 * @property {string | null} attainable
 * @property {string} facts
 * @property {string | null} partial
 * @property {string | null} call The function to reach, if that is the goal.
 * @property {string} error_function
 * @property {string | null} best
 * @property {Backend[]} backends
 * @property {Record<string, View>} views
 * @property {{path: string, text: string | null}[]} files
 * @property {Record<number, string[] | undefined>} inputs
 * @property {{test: string, predicate: string}[]} doubts
 * @property {{headline: string, list: Mutant[]} | null} mutation
 * @property {Commands} commands
 * @property {string[]} notes
 * @property {string[]} omissions
 */

/** @type {Data} */
export const data = JSON.parse(byId("data").textContent ?? "");
