// The tabs of a page. The tab `#tab-NAME` opens `#panel-NAME`, and the address holds NAME as `view`.
import { adjust, current, go } from "page/address.js";
import { byId, number } from "page/dom.js";

const tabs = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('[role="tab"]')]);

/** @param {HTMLElement} tab */
const nameOf = (tab) => tab.id.replace("tab-", "");

for (const tab of tabs) {
  tab.addEventListener("click", () => go({ view: nameOf(tab) }));
  tab.addEventListener("keydown", (event) => {
    const offered = tabs.filter((other) => !other.hidden);
    const index = offered.indexOf(tab);

    /** @type {Record<string, number>} */
    const targets = { ArrowRight: (index + 1) % offered.length, ArrowLeft: index - 1, Home: 0, End: -1 };
    const next = event.key in targets && !event.altKey ? offered.at(targets[event.key]) : undefined;
    if (!next) return;

    event.preventDefault();
    adjust({ view: nameOf(next) });
    next.focus();
  });
}

/**
 * Shows the offered tabs, opens the one that the address names or else `fallback`, and returns its name.
 * @param {Map<string, number | undefined>} offered The names, each with the count that its title shows.
 * @param {string} fallback
 */
export function showTabs(offered, fallback) {
  const wanted = current().view ?? "";
  const open = offered.has(wanted) ? wanted : fallback;

  for (const tab of tabs) {
    const name = nameOf(tab);
    const total = offered.get(name);
    tab.dataset.title ??= tab.textContent ?? "";

    const title = total === undefined ? tab.dataset.title : `${tab.dataset.title} (${number(total)})`;
    if (tab.textContent !== title) tab.textContent = title;
    tab.hidden = !offered.has(name);
    tab.tabIndex = name === open ? 0 : -1;
    tab.setAttribute("aria-selected", String(name === open));
    byId(`panel-${name}`).hidden = name !== open;
  }
  return open;
}
