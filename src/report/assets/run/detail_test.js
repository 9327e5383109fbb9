// The detail of a test: how it ended, its inputs, and the command that replays it.
import { link } from "page/address.js";
import { count, element, number, paragraph } from "page/dom.js";
import { data } from "run/data.js";
import { commands, duration, goalLink, someOf } from "run/detail_parts.js";
import { choose, keepingTest, positionInWords } from "run/selection.js";

/** @import { Child } from "page/dom.js" */
/** @import { Backend, Test } from "run/data.js" */
/** @import { Detail } from "run/detail_parts.js" */
/** @import { Measurement } from "run/measurement.js" */

/**
 * @param {Measurement} measurement
 * @param {Backend} backend
 * @param {Test} test
 * @returns {Detail}
 */
export function testDetail(measurement, backend, test) {
  const doubts = data.doubts.filter((doubt) => doubt.test === test.name);

  return {
    subject: [test.name],
    explanation: [
      ending(measurement, test),
      ...doubts.map((doubt) => element("p", "warn", `It ${doubt.predicate}.`)),
      ...(data.call === null ? [coverage(measurement, test)] : []),
      element("h3", "", "To replay it, in the folder of the run"),
      commands.replay(test, backend),
    ],
    beside: inputs(test),
  };
}

/**
 * @param {Measurement} measurement
 * @param {Test} test
 */
function ending(measurement, test) {
  const how = measurement.endingOf(test);
  const place = measurement.placeOf(test);
  const sentence = paragraph("Ending: ", element("b", measurement.toneOfEnding(how), how.words));

  if (test.status !== undefined) sentence.append(` with status ${test.status}`);
  if (how.kind === "unreadable_value") sentence.append(` in input ${test.used}`);
  if (test.function && how.kind !== "undefined_function") sentence.append(` at a call of ${test.function}`);
  if (place) sentence.append(" at ", link(keepingTest(choose.place(place)), `line ${positionInWords(place)} in ${place.function}`));
  sentence.append(`, after ${duration(test.seconds)}.`);

  if (test.error) sentence.append(` It entered ${data.error_function}.`);
  if (!how.counts) sentence.append(" ", element("span", "warn", "TestCov's scoring does not count a test that ends like this."));
  return sentence;
}

/**
 * @param {Measurement} measurement
 * @param {Test} test
 */
function coverage(measurement, test) {
  const sentence = paragraph(`It reached ${number(test.reached)} of ${count(measurement.goals.length, "goal")}.`);
  const counts = measurement.endingOf(test).counts;

  const own = measurement.goals.filter((goal) => goal.hits === (counts ? 1 : 0) && measurement.reaches(test, goal));
  if (own.length > 0) {
    const lead = counts ? " No other test covers " : " If it counted, it would add ";
    sentence.append(lead, ...someOf(own, (goal) => goalLink(measurement, goal)), ".");
  }
  return sentence;
}

/**
 * @param {Test} test
 * @returns {Child[]}
 */
function inputs(test) {
  if (test.given === 0) return [element("h3", "", "It has no inputs")];

  const values = data.inputs[test.index] ?? [];
  const items = values.map((value, index) => element("li", index < test.used ? "" : "unread", value));
  const parts = [element("h3", "", `Inputs: it read ${number(test.used)} of ${number(test.given)}`), element("ol", "inputs", ...items)];
  if (values.length === test.given) return parts;

  const kept = values.length > 0 ? `only the first ${number(values.length)}` : "none of them";
  return [...parts, element("p", "warn", `The report holds ${kept}. Replaying the test shows all that it reads.`)];
}
