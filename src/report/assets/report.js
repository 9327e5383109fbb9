// The page of one validation.
/* global byId, element, List, Table, setUpTabs, showPlot */

/**
 * @typedef {{id: string, kind: string, function: string, file?: string, line: number, column: number}} Goal
 * @typedef {{goal: number, behind: number, forfeited: boolean}} FrontierEntry
 * @typedef {{name: string, ending: string, counts: boolean, used: number, given: number,
 *   seconds: number, reached: number, gained: number, set: number}} Test
 * @typedef {{place: {file: string, line: number, function: string}, ending: string, tests: string[]}} PlaceGroup
 * @typedef {{goals: Goal[], hits: number[], unreachable: number[], frontier: FrontierEntry[], curve: string,
 *   tests: Test[], places: PlaceGroup[], reach: {usual: string, sets: (string | number[] | null)[]}}} View
 * @typedef {{name: string, score: string, percent: number, twin: string | null}} Backend
 * @typedef {{program: string, source: string | null, headline: string, attainable: string | null, facts: string,
 *   best: string | null, backends: Backend[], views: Record<string, View>, notes: string[],
 *   mutation: {headline: string, list: Mutant[]} | null}} Data
 * @typedef {{line: number, before: string, after: string, fate: string, test: string | null}} Mutant
 */

(() => {
  const LONGEST_LINE = 2000;
  const MOST_GOALS_SHOWN = 40;
  const MOST_TESTS_NAMED = 12;
  const MOST_TESTS_AT_PLACE = 200;

  /** @type {Data} */
  const data = JSON.parse(byId("data").textContent ?? "");
  const lines = (data.source ?? "").replace(/\r?\n$/, "").split(/\r\n|\r|\n/);
  /** @type {View} */
  let view = { goals: [], hits: [], unreachable: [], frontier: [], curve: "", tests: [], places: [], reach: { usual: "", sets: [] } };
  /** @type {Map<number, number[]>} The goals on each line of the program's own file. */
  let goalsByLine = new Map();
  /** @type {Set<number>} The goals that are proved unreachable. */
  let unreachable = new Set();
  /** @type {Test | null} While the tests are open, the source shows what the selected one reached. */
  let onlyTest = null;

  /**
   * @param {string} packed A set with six goals to a character.
   * @param {number} goal
   */
  const has = (packed, goal) => (((packed.charCodeAt(Math.floor(goal / 6)) || 63) - 63) >> goal % 6 & 1) === 1;

  /**
   * A test's set is packed, or lists its differences from the usual set, or is left out of the page.
   * @param {Test} test
   * @param {number} goal
   */
  function reaches(test, goal) {
    const set = view.reach.sets[test.set];
    if (set === null) return false;
    return typeof set === "string" ? has(set, goal) : has(view.reach.usual, goal) !== set.includes(goal);
  }

  /** @param {number} goal */
  const isCovered = (goal) => (onlyTest ? reaches(onlyTest, goal) : view.hits[goal] > 0);
  /** @param {number} goal */
  const toneOf = (goal) => (view.hits[goal] > 0 ? "good" : unreachable.has(goal) ? "faint" : "bad");
  /** @param {Goal} goal */
  const place = (goal) => `${goal.file ? `${goal.file}:` : ""}${goal.line}:${goal.column}`;

  /** @param {number} index */
  function sourceRow(index) {
    const goals = goalsByLine.get(index + 1) ?? [];
    const covered = goals.filter(isCovered).length;
    const attainable = goals.filter((goal) => !unreachable.has(goal)).length;
    const state =
      goals.length === 0 ? ""
      : attainable === 0 ? "unreachable"
      : covered === attainable ? "covered"
      : covered > 0 ? "partial"
      : "missed";
    const marks = goals.slice(0, MOST_GOALS_SHOWN).map((goal) => {
      if (unreachable.has(goal)) return element("span", "goal faint", `∅ ${view.goals[goal].kind}`);
      const hit = isCovered(goal);
      return element("span", `goal ${hit ? "good" : "bad"}`, `${hit ? "✓" : "✗"} ${view.goals[goal].kind}`);
    });
    const text = lines[index].length > LONGEST_LINE ? `${lines[index].slice(0, LONGEST_LINE)}…` : lines[index];
    return element("div", state, element("span", "line-number", String(index + 1)), element("span", "", text), ...marks);
  }

  /**
   * @param {Test[]} tests
   * @param {number} total Their number with those whose goals the page leaves out.
   */
  function names(tests, total = tests.length) {
    const named = tests.slice(0, MOST_TESTS_NAMED).map((test) => (test.counts ? test.name : `${test.name} (${test.ending})`));
    if (named.length === 0) return total === 1 ? "1 test" : `${total} tests`;
    return named.join(", ") + (total > named.length ? ` and ${total - named.length} more` : "");
  }

  /** @param {number[]} goals */
  function describe(goals) {
    const paragraphs = goals.slice(0, MOST_GOALS_SHOWN).map((index) => {
      const goal = view.goals[index];
      const tests = view.tests.filter((test) => reaches(test, index));
      const counting = tests.filter((test) => test.counts);
      const hits = view.hits[index];
      const status = element("b", toneOf(index), hits > 0 ? "covered" : unreachable.has(index) ? "proved unreachable" : "missed");
      const by = hits > 0 ? ` by ${names(counting, hits)}` : tests.length > 0 ? `: reached only by ${names(tests)}` : "";
      return element("p", "", `${place(goal)} ${goal.kind} in ${goal.function} is `, status, by);
    });
    const hint = element("p", "faint", "Select a line with goals to see the tests that cover them.");
    byId("detail").replaceChildren(...(paragraphs.length > 0 ? paragraphs : [hint]));
  }

  const source = new List(byId("source"), sourceRow, (index) => describe(goalsByLine.get(index + 1) ?? []));

  /** @param {number} index */
  function showGoal(index) {
    const goal = view.goals[index];
    const own = !goal.file && goal.line <= lines.length;
    if (own) source.select(goal.line - 1, true);
    describe([index, ...((own && goalsByLine.get(goal.line)) || []).filter((other) => other !== index)]);
  }

  /** @param {Test | null} test */
  function showTest(test) {
    onlyTest = test && view.reach.sets[test.set] !== null ? test : null;
    byId("program").textContent =
      onlyTest ? `${data.program}, as reached by ${onlyTest.name}`
      : test ? `${data.program}, as covered by all tests: the page leaves out the goals of ${test.name}`
      : data.program;
    source.draw();
  }

  /**
   * @template T
   * @param {(item: T) => number} index
   * @returns {Column<T>[]}
   */
  const goalColumns = (index) => [
    { title: "Line", width: "1.1fr", key: (item) => place(view.goals[index(item)]) },
    { title: "Goal", width: "1.4fr", key: (item) => view.goals[index(item)].kind },
    { title: "Function", width: "1.6fr", key: (item) => view.goals[index(item)].function },
  ];

  /** @type {Table<FrontierEntry>} */
  const frontier = new Table(byId("panel-frontier"), "frontier", [
    ...goalColumns((/** @type {FrontierEntry} */ entry) => entry.goal),
    { title: "Behind", width: "1.2fr", numeric: true, key: (entry) => entry.behind },
  ], (entry) => showGoal(entry.goal));

  /** @type {Table<number>} */
  const allGoals = new Table(byId("panel-goals"), "goals", [
    ...goalColumns((/** @type {number} */ goal) => goal),
    {
      title: "Tests", width: "1.7fr", numeric: true, key: (goal) => (unreachable.has(goal) ? -1 : view.hits[goal]),
      text: (goal) => (view.hits[goal] > 0 ? String(view.hits[goal]) : unreachable.has(goal) ? "unreachable" : "missed"),
      tone: toneOf,
    },
  ], showGoal);

  /** @type {Table<Test>} */
  const tests = new Table(byId("panel-tests"), "tests", [
    { title: "Test", width: "2.2fr", key: (test) => test.name },
    {
      title: "Ending", width: "2.6fr", key: (test) => test.ending,
      text: (test) => (test.counts ? test.ending : `${test.ending}, not counted`),
      tone: (test) => (/^(returned|exited|aborted|inputs|error)/.test(test.ending) ? "" : "bad"),
    },
    { title: "Inputs", width: "1.3fr", numeric: true, key: (test) => test.used, text: (test) => `${test.used} of ${test.given}` },
    { title: "Time", width: "1.2fr", numeric: true, key: (test) => test.seconds, text: (test) => (test.seconds < 1 ? `${(test.seconds * 1000).toFixed(1)} ms` : `${test.seconds.toFixed(1)} s`) },
    { title: "Goals", width: "1fr", numeric: true, key: (test) => test.reached },
    { title: "Gained", width: "1.1fr", numeric: true, key: (test) => test.gained },
  ], (test) => showTest(test));

  /** @param {PlaceGroup} group */
  function showPlace({ place: { file, line, function: name }, ending, tests: all }) {
    if (file === data.program && line <= lines.length) source.select(line - 1, true);
    const more = all.length > MOST_TESTS_AT_PLACE ? ` and ${all.length - MOST_TESTS_AT_PLACE} more` : "";
    byId("detail").replaceChildren(
      element("p", "", element("b", "", `${file}:${line} in ${name}`), `, ${ending}`),
      element("p", "", all.slice(0, MOST_TESTS_AT_PLACE).join(", ") + more));
  }

  /** @type {Table<PlaceGroup>} */
  const places = new Table(byId("panel-places"), "places", [
    { title: "Line", width: "1fr", key: ({ place: { file, line } }) => (file === data.program ? String(line) : `${file}:${line}`) },
    { title: "Function", width: "1.6fr", key: (group) => group.place.function },
    { title: "Ending", width: "1.8fr", key: (group) => group.ending, tone: (group) => (group.ending === "aborted" ? "" : "bad") },
    { title: "Tests", width: "1fr", numeric: true, key: (group) => group.tests.length },
  ], showPlace);

  if (Object.values(data.views).every((each) => each.places.length === 0)) {
    byId("tab-places").remove();
    byId("panel-places").remove();
  }

  /** @param {Mutant} mutant */
  function showMutant(mutant) {
    source.select(Math.min(mutant.line, lines.length) - 1, true);
    byId("detail").replaceChildren(
      element("p", "bad", `- ${mutant.before}`),
      element("p", "good", `+ ${mutant.after}`),
      element("p", "", mutant.fate.replace("_", " ") + (mutant.test ? ` with ${mutant.test}` : "")));
  }

  if (data.mutation) {
    const fates = ["survived", "not_reached", "timed_out", "killed"];
    /** @type {Table<Mutant>} */
    const mutants = new Table(byId("panel-mutants"), "mutants", [
      { title: "Line", width: "3.5em", numeric: true, key: (mutant) => mutant.line },
      {
        title: "Fate", width: "7em", key: (mutant) => fates.indexOf(mutant.fate),
        text: (mutant) => mutant.fate.replace("_", " "), tone: (mutant) => (mutant.test ? "good" : "bad"),
      },
      { title: "Mutant", width: "1fr", key: (mutant) => mutant.after },
    ], showMutant);
    mutants.show(fates.flatMap((fate) => data.mutation?.list.filter((mutant) => mutant.fate === fate) ?? []));
    byId("mutation-score").textContent = data.mutation.headline;
  } else {
    byId("tab-mutants").remove();
    byId("panel-mutants").remove();
  }

  /** @param {Backend} backend */
  function showBackend(backend) {
    view = data.views[backend.twin ?? backend.name];
    unreachable = new Set(view.unreachable);
    goalsByLine = new Map();
    view.goals.forEach((goal, index) => {
      if (!goal.file) goalsByLine.get(goal.line)?.push(index) ?? goalsByLine.set(goal.line, [index]);
    });
    data.backends.forEach((other, index) => buttons[index].setAttribute("aria-pressed", String(other === backend)));
    const missed = view.hits.filter((hits) => hits === 0).length;
    byId("frontier-hint").textContent =
      view.frontier.length > 0 ? "Missed goals whose decision was reached, ranked by the missed goals that lie behind them."
      : missed > 0 && missed === unreachable.size ? "Every missed goal is proved unreachable."
      : missed > 0 ? "No test came to the decision of any missed goal. They are under All goals."
      : "No goal was missed.";
    showTest(null);
    describe([]);
    frontier.show(view.frontier);
    allGoals.show(view.goals.map((_, index) => index));
    tests.show(view.tests);
    places.show(view.places);
    showPlot(byId("panel-curve"), view.curve);
    byId("tab-frontier").textContent = `Frontier (${view.frontier.length})`;
    byId("tab-goals").textContent = `All goals (${view.goals.length})`;
    byId("tab-tests").textContent = `Tests (${view.tests.length})`;
    byId("tab-places")?.replaceChildren(`Places (${view.places.length})`);
    if (view.frontier.length > 0) frontier.list.select(0);
  }

  const buttons = data.backends.map((backend) => {
    const bar = element("span", "");
    bar.style.width = `${backend.percent}%`;
    const name = backend.twin ? `${backend.name} (as ${backend.twin})` : backend.name;
    const button = element("button", "", element("b", "", name), element("span", "", backend.score), element("span", "meter", bar));
    button.toggleAttribute("disabled", !((backend.twin ?? backend.name) in data.views));
    button.addEventListener("click", () => showBackend(backend));
    return button;
  });

  byId("headline").textContent = data.headline;
  byId("attainable").textContent = data.attainable;
  byId("attainable").hidden = data.attainable === null;
  byId("facts").textContent = `${data.program} · ${data.facts}`;
  byId("backends").append(...buttons);
  byId("tab-notes").textContent = `Warnings (${data.notes.length})`;
  for (const note of data.notes.length > 0 ? data.notes : ["None."]) byId("note-list").append(element("li", "", note));
  source.reset(lines.length);
  setUpTabs((name) => {
    byId("code").hidden = name === "curve" || name === "notes";
    byId("side").classList.toggle("side", name === "frontier" || name === "goals");
    showTest(name === "tests" ? tests.items[tests.list.selected] ?? null : null);
  });
  const best = data.backends.find((backend) => backend.name === data.best);
  if (best) showBackend(best);
})();
