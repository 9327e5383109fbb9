// The page of a batch.
/* global byId, element, Table, setUpTabs, showPlot */

/**
 * @typedef {{tool: string, score: number, errors: number, missing: number, attainable_percent?: number,
 *   categories: {category: string, tasks: number, score: number}[]}} Standing
 * @typedef {{rank: number, score: number, standing: Standing}} Rank
 * @typedef {{task: string, tool: string, count: number, goals: string}} Unique
 * @typedef {{facts: string, ranking: Standing[], tools: string[], tasks: [string, number[]][],
 *   quantiles: [string, string][], unique: Unique[]}} Overview
 */

(() => {
  /** @type {Overview} */
  const data = JSON.parse(byId("data").textContent ?? "");

  /**
   * @param {string} id
   * @param {string[]} choices
   * @param {() => void} onChange
   */
  function menu(id, choices, onChange) {
    const select = /** @type {HTMLSelectElement} */ (byId(id));
    select.append(...choices.map((choice) => element("option", "", choice)));
    select.addEventListener("change", onChange);
    return select;
  }

  /** @type {Column<Rank>} */
  const attainable = {
    title: "Attainable goals covered, in all", width: "1.4fr", numeric: true,
    key: (row) => row.standing.attainable_percent ?? 0, text: (row) => `${row.standing.attainable_percent?.toFixed(2)}%`,
  };

  /** @type {Table<Rank>} */
  const ranking = new Table(byId("panel-ranking"), "ranking", [
    { title: "Rank", width: "4em", numeric: true, key: (row) => row.rank },
    { title: "Tool", width: "2fr", key: (row) => row.standing.tool },
    { title: "Score", width: "1fr", numeric: true, key: (row) => row.score, text: (row) => row.score.toFixed(2) },
    { title: "Missing suites, in all", width: "1fr", numeric: true, key: (row) => row.standing.missing },
    { title: "Errors, in all", width: "1fr", numeric: true, key: (row) => row.standing.errors },
    ...(data.ranking[0].attainable_percent === undefined ? [] : [attainable]),
  ], () => {});

  function showRanking() {
    // The first choice is the overall score.
    const scores = data.ranking.map((standing) => (standing.categories[ranked.selectedIndex - 1] ?? standing).score);
    const rows = data.ranking.map((standing, index) => (
      { standing, score: scores[index], rank: 1 + scores.filter((score) => score > scores[index] + 1e-9).length }));
    ranking.show(rows.sort((one, other) => one.rank - other.rank));
  }

  function showQuantiles() {
    showPlot(byId("quantile-plot"), data.quantiles[plotted.selectedIndex][1]);
  }

  function showScatter() {
    const [x, y] = [across.selectedIndex, up.selectedIndex];
    const dots = document.createDocumentFragment();
    for (const [task, points] of data.tasks) {
      const [dot, title] = ["circle", "title"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
      dot.setAttribute("cx", String(100 * points[x]));
      dot.setAttribute("cy", String(100 - 100 * points[y]));
      dot.setAttribute("r", "1.1");
      title.textContent = task;
      dots.appendChild(dot).append(title);
    }
    byId("points").replaceChildren(dots);
    byId("across-name").textContent = data.tools[x];
    byId("up-name").textContent = data.tools[y];
    const [right, above] = [[x, y], [y, x]].map(([one, other]) => data.tasks.filter(([, points]) => points[one] > points[other]).length);
    byId("tally").textContent = `${data.tools[x]} is better on ${right} tasks, ${data.tools[y]} on ${above}.`;
  }

  /** @type {Table<Unique>} */
  const unique = new Table(byId("panel-unique"), "unique", [
    { title: "Task", width: "2fr", key: (row) => row.task },
    { title: "Tool", width: "1fr", key: (row) => row.tool },
    { title: "Goals", width: "4em", numeric: true, key: (row) => row.count },
    { title: "Which", width: "4fr", key: (row) => row.goals },
  ], () => {});

  const categories = data.quantiles.map(([name]) => name);
  const ranked = menu("ranked-category", categories, showRanking);
  const plotted = menu("plotted-category", categories, showQuantiles);
  const [across, up] = ["across", "up"].map((id) => menu(id, data.tools, showScatter));
  across.selectedIndex = data.tools.indexOf(data.ranking[0].tool);
  up.selectedIndex = data.tools.indexOf((data.ranking[1] ?? data.ranking[0]).tool);
  byId("facts").textContent = data.facts;
  unique.show(data.unique);
  showRanking();
  showQuantiles();
  showScatter();
  setUpTabs(() => {});
})();
