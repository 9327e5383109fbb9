// The detail of a goal: which tests cover it, or why it was missed and what to try.
import { link } from "page/address.js";
import { count, element, number, paragraph } from "page/dom.js";
import { data } from "run/data.js";
import { commands, endingsInWords, folded, goalLink, lineLink, searchOrProve, someOf, testLink } from "run/detail_parts.js";
import { differs, measuredBackends, stateUnder, STATUSES } from "run/measurement.js";
import { choose, positionInWords } from "run/selection.js";
import { files, literally } from "run/source_file.js";

/** @import { Child } from "page/dom.js" */
/** @import { Backend, Explanation, Goal, Test } from "run/data.js" */
/** @import { Detail } from "run/detail_parts.js" */
/** @import { Measurement } from "run/measurement.js" */
/** @typedef {Omit<Detail, "subject">} Account */

const VERDICTS = { covered: "covered", missed: "missed", uncounted: "reached, but not counted", unreachable: "proved unreachable" };

const whatToTry = () => element("h3", "", "What to try");

/**
 * @param {Measurement} measurement
 * @param {Backend} backend
 * @param {Goal} goal
 * @returns {Detail}
 */
export function goalDetail(measurement, backend, goal) {
  const status = measurement.statusOf(goal);
  const verdict = element("span", STATUSES[status].tone, VERDICTS[status]);
  const subject = [`${goal.kind} at ${positionInWords(goal)} in ${goal.function} is `, verdict];

  const account = status === "covered" ? covered(measurement, goal)
    : status === "uncounted" ? uncounted(measurement, backend, goal)
    : status === "missed" ? missed(measurement, backend, goal)
    : { explanation: [paragraph("No test can reach it. It still counts in the score.")] };

  const elsewhere = [...underOtherBackends(backend, goal), ...(status === "missed" ? provedElsewhere(goal) : [])];
  return { subject, ...account, explanation: [...elsewhere, ...account.explanation] };
}

/**
 * Tells the state of a goal under the other backends, if they do not all agree.
 * @param {Backend} backend
 * @param {Goal} goal
 */
export function underOtherBackends(backend, goal) {
  const others = differs(goal) ? measuredBackends.filter(({ name }) => name !== (backend.twin ?? backend.name)) : [];

  return others.map((other) => {
    const { words, tone } = stateUnder(other, goal);
    return paragraph("Under ", link({ backend: other.name }, other.name), " it is ", element("span", tone, words), ".");
  });
}

/**
 * Returns what `--explain` has found, which holds for the best backend.
 * @param {Backend} backend
 * @param {Goal} goal
 */
function explanationOf(backend, goal) {
  return (backend.twin ?? backend.name) === data.best ? data.explanations?.[goal.id] : undefined;
}

/**
 * Shows the nearest test with its comparison, and the inputs that cover the goal.
 * @param {Measurement} measurement
 * @param {Explanation} explanation
 * @returns {Child[]}
 */
function explained(measurement, { test, verb, comparison, deciding, covering }) {
  const listed = measurement.testByName.get(test);
  const nearest = paragraph(listed ? testLink(listed) : test, ` ${verb}`, ...(comparison ? [": ", element("code", "", comparison)] : []));

  const inputs = someOf(deciding, ([input, place]) => element("span", "", String(input), ...(place ? [" (", lineLink(place), ")"] : [])));
  if (deciding.length > 0) nearest.append(`, decided by ${deciding.length === 1 ? "input" : "inputs"} `, ...inputs);
  nearest.append(".");
  if (!covering) return [nearest, paragraph("No inputs that cover it were found within --explain-time.")];

  const values = covering.length > 0 ? ["Covered by: ", element("code", "good", ...someOf(covering, String))] : ["Covered by a test without inputs"];
  return [nearest, paragraph(...values), commands.replayInputs(covering, data.best ?? "")];
}

/**
 * @param {Measurement} measurement
 * @param {Goal} goal
 * @returns {Account}
 */
function covered(measurement, goal) {
  const tests = measurement.testsReaching([goal]).filter((test) => measurement.endingOf(test).counts);
  const others = goal.reached - goal.hits;
  const run = number(measurement.view.tests_run);

  const explanation = [paragraph(`It is covered by ${count(goal.hits, "test")} of ${data.partial ? `the ${run} that ran before the stop` : run}.`)];
  if (others > 0) explanation.push(paragraph(`It is also reached by ${count(others, "test")} that TestCov's scoring does not count.`));
  if (tests.length < goal.hits) explanation.push(element("p", "warn", `The page leaves out ${number(goal.hits - tests.length)} of them.`));

  const alternatives = measurement.alternativesTo(goal);
  if (alternatives.length > 0) {
    explanation.push(paragraph("Its decision also leads to ", ...someOf(alternatives, (other) => goalLink(measurement, other)), "."));
  }
  return { explanation, related: { title: "Tests that cover it", tests } };
}

/**
 * @param {Measurement} measurement
 * @param {Backend} backend
 * @param {Goal} goal
 * @returns {Account}
 */
function uncounted(measurement, backend, goal) {
  const tests = measurement.testsReaching([goal]);
  const endings = tests.length > 0 ? `: ${endingsInWords(measurement, tests)}` : "";
  /** @type {Child[]} */
  const explanation = [paragraph(
    `It is reached by ${count(goal.reached, "test")}, but TestCov's scoring counts no test that ends in such a way${endings}. `,
    "With ", element("code", "", "--scoring reached"), " it would be covered.")];

  const found = explanationOf(backend, goal);
  if (found?.covering) {
    explanation.push(...explained(measurement, found));
  } else if (tests.length > 0) {
    const place = measurement.placeOf(tests[0]);
    const where = place ? [", which ends at ", link(choose.place(place), `line ${positionInWords(place)}`)] : [];
    explanation.push(whatToTry(), paragraph("Change the inputs of ", testLink(tests[0]), ...where, ", so that it still gets here and then ends in order."));
    explanation.push(folded("Replay it, to see where each input is read", commands.replay(tests[0], backend)));
  }
  return { explanation, related: { title: "Tests that reached it", tests } };
}

/**
 * @param {Measurement} measurement
 * @param {Backend} backend
 * @param {Goal} goal
 * @returns {Account}
 */
function missed(measurement, backend, goal) {
  const obstacle = measurement.obstacleTo(goal);
  if (obstacle && !goal.approached) {
    const reason = paragraph("No test came near it. Every path to it passes ", goalLink(measurement, obstacle), ", which no test reached.");
    return { explanation: [reason, whatToTry(), paragraph("Reach that goal first."), ...searchOrProve()] };
  }

  const { reason, title, tests } = nearestTests(measurement, goal);
  /** @type {Child[]} */
  const explanation = [reason];
  if (measurement.unknownTests > 0) {
    explanation.push(element("p", "warn", `The page leaves out the goals of ${count(measurement.unknownTests, "test")}, so it may list too few.`));
  }

  const behind = measurement.frontier.get(goal)?.behind ?? 0;
  if (behind > 0) reason.append(` Behind it ${behind === 1 ? "lies" : "lie"} ${count(behind, "more missed goal")}.`);

  const found = explanationOf(backend, goal);
  if (found) explanation.push(...explained(measurement, found));
  if (found?.covering) return { explanation, related: { title, tests } };

  const advice = tests.length > 0 && !found?.comparison ? startingPoint(measurement, backend, tests) : [];
  if (!found && measurement.frontier.has(goal)) advice.unshift(folded("Find the nearest test, and inputs that cover it", commands.explain(backend)));
  return { explanation: [...explanation, whatToTry(), ...advice, ...searchOrProve()], related: { title, tests } };
}

/**
 * Finds the tests that came nearest to a missed goal, and says what they did instead.
 * @param {Measurement} measurement
 * @param {Goal} goal
 * @returns {{reason: HTMLElement, title: string, tests: Test[]}}
 */
function nearestTests(measurement, goal) {
  const taken = measurement.alternativesTo(goal).filter((other) => other.reached > 0);
  const passing = measurement.testsPassingBy(goal);
  if (goal.approached && taken.length + passing.length > 0) {
    const tests = [...new Set([...measurement.testsReaching(taken), ...passing])].sort((one, other) => one.index - other.index);
    const ways = taken.length > 0 ? ["only ", ...someOf(taken, (other) => goalLink(measurement, other))] : ["none of its goals"];
    if (taken.length > 0 && passing.length > 0) ways.push(`; ${number(passing.length)} of them took none of its goals`);

    const reason = paragraph(`${count(tests.length, "test")} reached its decision, and took `, ...ways, ".");
    return { reason, title: "Tests that reached its decision", tests };
  }

  const hasDecision = goal.kind !== "line";
  const start = !hasDecision ? "No test ran this line. "
    : goal.approached ? "Its decision was reached, but led to no goal. "
    : "No test reached its decision. ";

  const parent = measurement.parentOf(goal);
  if (parent && parent.reached > 0) {
    const tests = measurement.testsReaching([parent]);
    const reason = paragraph(start, `${count(parent.reached, "test")} came as far as `, goalLink(measurement, parent), ".");
    return { reason, title: "Tests that came nearest", tests };
  }

  const inFunction = measurement.goals.filter((other) => other.function === goal.function && other.reached > 0);
  if (inFunction.length > 0 || goal.approached || goal.function === "main") {
    const tests = goal.function === "main" || inFunction.length === 0 ? measurement.tests : measurement.testsReaching(inFunction);
    const title = tests === measurement.tests ? "All tests" : `Tests that reached a goal of ${goal.function}`;
    return { reason: paragraph(start, `No other goal must be passed on the way to it.`), title, tests };
  }
  return { reason: paragraph(start, `Nor did any reach a goal of ${goal.function}. `, ...mentions(goal.function)), title: "", tests: [] };
}

/**
 * Suggests the test whose inputs are the easiest to change.
 * @param {Measurement} measurement
 * @param {Backend} backend
 * @param {Test[]} tests
 */
function startingPoint(measurement, backend, tests) {
  const shortest = tests.reduce((best, test) => (test.used < best.used ? test : best));
  const exhausted = tests.filter((test) => measurement.endingOf(test).kind === "inputs_exhausted").length;
  const longer = exhausted > 0 ? ` ${number(exhausted)} of these tests ran out of inputs, so a longer one may get further.` : "";

  const advice = paragraph("The shortest test to start from is ", testLink(shortest), `.${longer}`);
  return [advice, folded("Replay it, to see where each input is read", commands.replay(shortest, backend))];
}

/**
 * Links to the lines that name a function within other functions.
 * @param {string} name
 * @returns {Child[]}
 */
function mentions(name) {
  const pattern = new RegExp(`(?<![\\w$])${literally(name)}(?![\\w$])`, "g");
  const lines = files.flatMap((file, source) => Array.from(file.linesMatching(pattern), ({ line }) => ({ source, line })));
  const uses = lines.filter(({ source, line }) => (files[source].functionAt(line) ?? name) !== name);

  if (uses.length === 0) return [];
  return [`It is used at ${uses.length === 1 ? "line" : "lines"} `, ...someOf(uses, (use) => link(choose.line(use), positionInWords(use))), "."];
}

/**
 * Tells of a proof that holds for the best backend's build, and so is not marked under this one.
 * @param {Goal} goal
 */
function provedElsewhere(goal) {
  const best = data.views[data.best ?? ""];
  const isProved = best?.unreachable.some((index) => best.goals[index].id === goal.id);
  return isProved ? [paragraph("It is proved unreachable in the build of ", link({ backend: data.best ?? "" }, data.best ?? ""), ".")] : [];
}

/**
 * The detail where the goal is to reach a function.
 * @param {Measurement} measurement
 * @param {string} name
 * @returns {Detail}
 */
export function callDetail(measurement, name) {
  const { tests_run: run, endings } = measurement.view;
  const hitting = measurement.tests.filter((test) => test.error);
  if (hitting.length > 0) {
    return {
      subject: [`${name} is `, element("span", "good", "reached")],
      explanation: [paragraph(`It is entered by `, ...someOf(hitting, testLink), ". A test ends there."), paragraph(...mentions(name))],
      related: { title: "Tests that reach it", tests: hitting },
    };
  }

  const subject = [`${name} is `, element("span", "bad", "not reached")];
  if (measurement.goals.length === 0) {
    return { subject, explanation: [paragraph(`The compiled program neither defines nor calls ${name}, so no test can reach it.`)] };
  }
  if (measurement.unreachable.size > 0) return { subject, explanation: [paragraph("It is proved that no test can reach it.")] };

  const tally = endings.map((ending) => `${number(ending.tests)} ${ending.words}`).join(", ");
  const outcome = run > 0 ? `No test entered it. They ended otherwise: ${tally}. ` : "No test ran. ";
  const advice = [folded("See which branches the tests take", commands.measureBranches()), ...searchOrProve()];
  return { subject, explanation: [paragraph(outcome, ...mentions(name)), whatToTry(), ...advice] };
}
