// Controls that set one key of the address: a row of filters with counts, and a menu.
import { current, go } from "page/address.js";
import { changeDetector, element, number } from "page/dom.js";

/** @typedef {{value: string, count: number, label?: string, tone?: string}} Filter */

/** Buttons of which one is pressed. The first, "all", filters nothing. */
export class Filters {
  #hasChanged = changeDetector();

  /**
   * @param {HTMLElement} box
   * @param {string} key
   */
  constructor(box, key) {
    this.box = box;
    this.key = key;
  }

  /**
   * Shows the filters that match anything or are chosen, and returns the chosen value, which is empty for all.
   * @param {Filter[]} filters
   * @param {number} total
   */
  show(filters, total = filters.reduce((sum, filter) => sum + filter.count, 0)) {
    const chosen = filters.find((filter) => filter.value === current()[this.key])?.value ?? "";
    const offered = [{ value: "", count: total }, ...filters.filter((filter) => filter.count > 0 || filter.value === chosen)];

    if (this.#hasChanged(JSON.stringify(offered))) {
      const hadFocus = this.box.contains(document.activeElement);
      this.box.replaceChildren(...offered.map((filter) => this.#button(filter)));
      if (hadFocus) this.box.querySelectorAll("button")[offered.findIndex((filter) => filter.value === chosen)].focus();
    }
    for (const button of this.box.querySelectorAll("button")) {
      button.setAttribute("aria-pressed", String(button.value === chosen));
    }
    return chosen;
  }

  /** @param {Filter} filter */
  #button({ value, count, label, tone }) {
    const button = element("button", "", element("span", tone ?? "", label ?? (value || "all")), " ", element("b", "", number(count)));
    button.value = value;
    button.addEventListener("click", () => go({ [this.key]: button.getAttribute("aria-pressed") === "true" ? "" : value }));
    return button;
  }
}

/** A `<select>`. */
export class Menu {
  #hasChanged = changeDetector();

  /**
   * @param {HTMLElement} select
   * @param {string} key
   */
  constructor(select, key) {
    this.select = /** @type {HTMLSelectElement} */ (select);
    this.key = key;
    select.addEventListener("change", () => go({ [key]: this.select.value }));
  }

  /**
   * Shows the options, and returns the value that the address names, or else `fallback`.
   * @param {[value: string, label: string][]} options
   * @param {string} fallback
   */
  show(options, fallback = options[0][0]) {
    if (this.#hasChanged(JSON.stringify(options))) {
      this.select.replaceChildren(...options.map(([value, label]) => new Option(label, value)));
    }

    const [chosen] = options.find(([value]) => value === current()[this.key]) ?? [fallback];
    this.select.value = chosen;
    return chosen;
  }
}
