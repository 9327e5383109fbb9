// The parts that pages are made of. Text is only ever set as text.
"use strict";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {...(string | Node)} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

/** A list that builds only the rows in view, and is walked with the arrow keys. */
class List {
  static ROW_HEIGHT = 24;

  /**
   * @param {HTMLElement} box
   * @param {(index: number) => HTMLElement} makeRow
   * @param {(index: number) => void} onSelect
   */
  constructor(box, makeRow, onSelect) {
    this.box = box;
    this.makeRow = makeRow;
    this.onSelect = onSelect;
    this.length = 0;
    this.selected = -1;
    this.canvas = element("div", "");
    box.classList.add("list");
    box.tabIndex = 0;
    box.setAttribute("role", "listbox");
    box.append(this.canvas);
    box.addEventListener("scroll", () => this.draw());
    box.addEventListener("keydown", (event) => this.onKey(event));
    box.addEventListener("click", (event) => {
      const index = Math.floor((event.clientY - this.canvas.getBoundingClientRect().top) / List.ROW_HEIGHT);
      if (index < this.length && event.target !== box) this.select(index);
    });
    new ResizeObserver(() => this.draw()).observe(box);
  }

  /** @param {number} length */
  reset(length) {
    this.length = length;
    this.selected = -1;
    this.canvas.style.height = `${length * List.ROW_HEIGHT}px`;
    this.draw();
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const page = Math.floor(this.box.clientHeight / List.ROW_HEIGHT);
    /** @type {Record<string, number>} */
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity };
    if (event.key in steps && this.length > 0) {
      event.preventDefault();
      this.select(Math.min(this.length - 1, Math.max(0, this.selected + steps[event.key])));
    }
  }

  /**
   * @param {number} index
   * @param {boolean} centre
   */
  select(index, centre = false) {
    this.selected = index;
    const top = index * List.ROW_HEIGHT;
    const lowest = top + List.ROW_HEIGHT - this.box.clientHeight;
    this.box.scrollTop = centre ? (top + lowest) / 2 : Math.min(top, Math.max(lowest, this.box.scrollTop));
    this.draw();
    this.onSelect(index);
  }

  draw() {
    const first = Math.max(0, Math.floor(this.box.scrollTop / List.ROW_HEIGHT) - 10);
    const end = Math.min(this.length, first + Math.ceil(this.box.clientHeight / List.ROW_HEIGHT) + 20);
    const rows = [];
    for (let index = first; index < end; index++) {
      const row = this.makeRow(index);
      row.classList.add("row");
      row.style.top = `${index * List.ROW_HEIGHT}px`;
      row.setAttribute("role", "option");
      row.setAttribute("aria-selected", String(index === this.selected));
      row.setAttribute("aria-posinset", String(index + 1));
      row.setAttribute("aria-setsize", String(this.length));
      if (index === this.selected) row.id = `${this.box.id}-selected`;
      rows.push(row);
    }
    this.canvas.replaceChildren(...rows);
    this.box.setAttribute("aria-activedescendant", `${this.box.id}-selected`);
  }
}

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width A CSS grid track.
 * @property {(item: T) => string | number} key What it is sorted by.
 * @property {(item: T) => string} [text] What it shows, if not the key.
 * @property {(item: T) => string} [tone] A class for the cell.
 * @property {boolean} [numeric]
 */

/**
 * A list with columns, sorted by a click on a title.
 * @template T
 */
class Table {
  static ORDER = new Intl.Collator("en", { numeric: true });

  /**
   * @param {HTMLElement} parent
   * @param {string} id
   * @param {Column<T>[]} columns
   * @param {(item: T) => void} onSelect
   */
  constructor(parent, id, columns, onSelect) {
    /** @type {T[]} */
    this.items = [];
    this.titles = columns.map((column) => {
      const title = element("button", column.numeric ? "number" : "", column.title);
      title.addEventListener("click", () => this.sort(title, column));
      return title;
    });
    const box = element("div", "cells");
    box.id = id;
    box.setAttribute("aria-label", id);
    parent.style.setProperty("--columns", columns.map((column) => column.width).join(" "));
    parent.append(element("div", "head", ...this.titles), box);
    /** @param {number} index */
    const makeRow = (index) => element("div", "", ...columns.map((column) => Table.cell(column, this.items[index])));
    this.list = new List(box, makeRow, (index) => onSelect(this.items[index]));
  }

  /**
   * @template U
   * @param {Column<U>} column
   * @param {U} item
   */
  static cell(column, item) {
    const text = column.text ? column.text(item) : String(column.key(item));
    const cell = element("span", `${column.numeric ? "number" : ""} ${column.tone?.(item) ?? ""}`, text);
    cell.title = text;
    return cell;
  }

  /** @param {T[]} items */
  show(items) {
    this.items = [...items];
    this.titles.forEach((title) => title.removeAttribute("aria-sort"));
    this.list.reset(items.length);
  }

  /**
   * @param {HTMLElement} title
   * @param {Column<T>} column
   */
  sort(title, column) {
    const sign = title.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    this.items.sort((one, other) => {
      const [a, b] = [column.key(one), column.key(other)];
      return sign * (typeof a === "number" && typeof b === "number" ? a - b : Table.ORDER.compare(String(a), String(b)));
    });
    this.show(this.items);
    title.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  }
}

/**
 * Makes the page's tabs work, by mouse and arrow keys, and opens the one that the address names.
 * @param {(name: string) => void} onOpen
 */
function setUpTabs(onOpen) {
  const tabs = /** @type {HTMLElement[]} */ ([...document.querySelectorAll('[role="tab"]')]);
  /** @param {HTMLElement} chosen */
  const open = (chosen) => {
    for (const tab of tabs) {
      tab.setAttribute("aria-selected", String(tab === chosen));
      tab.tabIndex = tab === chosen ? 0 : -1;
      byId(tab.id.replace("tab-", "panel-")).hidden = tab !== chosen;
    }
    onOpen(chosen.id.replace("tab-", ""));
  };
  tabs.forEach((tab, index) => {
    tab.addEventListener("click", () => open(tab));
    tab.addEventListener("keydown", (event) => {
      const step = event.key === "ArrowRight" ? 1 : event.key === "ArrowLeft" ? -1 : 0;
      if (step !== 0) {
        const next = tabs[(index + step + tabs.length) % tabs.length];
        open(next);
        next.focus();
      }
    });
  });
  open(tabs.find((tab) => tab.id === `tab-${location.hash.slice(1)}`) ?? tabs[0]);
}

/**
 * Shows a plot that suitecov drew; it has escaped all text in it.
 * @param {HTMLElement} parent
 * @param {string} svg
 */
function showPlot(parent, svg) {
  parent.replaceChildren(new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
}
