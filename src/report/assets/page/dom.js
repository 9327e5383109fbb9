// Small helpers for building a page. Text is only ever set as text.

/** @typedef {string | Node} Child */

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...Child} children
 */
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {...Child} children */
export function paragraph(...children) {
  return element("p", "", ...children);
}

/**
 * Sets attributes, and returns the element.
 * @template {Element} Target
 * @param {Target} target
 * @param {Record<string, string | number | boolean>} attributes
 */
export function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, String(value));
  return target;
}

/**
 * Puts a separator between some children.
 * @param {Child[]} children
 * @param {string} separator
 */
export function joined(children, separator) {
  return children.flatMap((child, index) => (index === 0 ? [child] : [separator, child]));
}

const GROUPED_DIGITS = new Intl.NumberFormat("en");

/** @param {number} value */
export function number(value) {
  return GROUPED_DIGITS.format(value);
}

/**
 * Returns a number with its noun, as in "1 test" and "2 tests".
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/**
 * Whether the reader has selected text within a node. The click that ends a drag must not count as a choice.
 * @param {Node} node
 */
export function hasSelectedText(node) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && selection.containsNode(node, true);
}

/**
 * Whether a key was pressed without the modifiers that make it a shortcut of the browser.
 * @param {KeyboardEvent} event
 */
export function isPlainKey(event) {
  return !event.ctrlKey && !event.metaKey && !event.altKey;
}

/**
 * Makes the key "/" go to a search box.
 * @param {HTMLInputElement} box
 * @param {() => void} [reveal] Shows the box, if it may be hidden.
 */
export function focusOnSlash(box, reveal) {
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || !isPlainKey(event) || event.target instanceof HTMLInputElement) return;

    event.preventDefault();
    reveal?.();
    box.focus();
    box.select();
  });
}

/** Returns a function that says whether its arguments differ from those of its last call. */
export function changeDetector() {
  /** @type {unknown[] | undefined} */
  let last;

  return (/** @type {unknown[]} */ ...values) => {
    const hasChanged = values.length !== last?.length || values.some((value, index) => value !== last?.[index]);
    last = values;
    return hasChanged;
  };
}

/**
 * Groups items by a key, in the order in which they come.
 * @template Item, Key
 * @param {Iterable<Item>} items
 * @param {(item: Item) => Key} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

/**
 * Returns the first index below `length` that passes a test, or `length`. All later indices must pass it too.
 * @param {number} length
 * @param {(index: number) => boolean} passes
 */
export function firstIndex(length, passes) {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (passes(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}
