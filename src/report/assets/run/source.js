// Shows a file of any length with its colours and marks.
//
// The text is cut into blocks, and only those near the window have contents. The others are empty boxes of about their
// height. So lines can wrap, and text can be selected, as in any page.
import { element, firstIndex, hasSelectedText, paragraph } from "page/dom.js";

/** @import { Mark, Marks } from "run/marks.js" */
/** @import { Run, SourceFile } from "run/source_file.js" */

/**
 * @typedef {{line: number, start: number, end: number}} Piece A line, or a part of a very long one.
 * @typedef {{pieces: Piece[], box: HTMLElement}} Block
 */

/** These are the same as in run.css. */
const LINE_HEIGHT = 20;
const CHARACTER_WIDTH = 7.8;

const LONGEST_PIECE = 2000;
const PIECES_IN_BLOCK = 32;
/** The pixels above and below the window within which blocks have contents. */
const SPARE_HEIGHT = 300;
const TOKEN = /[\w$.]+|[<>=!]=|&&|\|\||[^\n]?/y;

export class SourceView {
  /** @type {SourceFile | undefined} */
  #file;
  /** @type {Marks | undefined} */
  #marks;
  /** @type {Block[]} */
  #blocks = [];
  /** @type {Set<Block>} */
  #filled = new Set();
  /** @type {WeakMap<Element, Mark>} */
  #markOf = new WeakMap();
  /** @type {Map<number, Map<Mark, number>>} Where the marks of very long lines stand, which is slow to find. */
  #offsetsOnLongLines = new Map();
  /** @type {{line?: number, mark?: Mark}} */
  #selected = {};
  /** How far into which block the window starts, at which width. */
  #anchor = { width: 0, block: 0, share: 0 };

  /**
   * @param {HTMLElement} box
   * @param {(line: number, mark?: Mark) => void} onClick
   */
  constructor(box, onClick) {
    this.box = box;
    box.addEventListener("scroll", () => this.#fillWindow());
    new ResizeObserver(() => this.#fillWindow()).observe(box);

    box.addEventListener("click", ({ target }) => {
      const line = target instanceof HTMLElement ? target.closest(".line") : null;
      const mark = this.#markOf.get(/** @type {Element} */ (target));
      if (line instanceof HTMLElement && (mark || !hasSelectedText(line))) onClick(Number(line.dataset.line), mark);
    });
  }

  /** The number of lines that fit in the window. */
  get linesInView() {
    return Math.floor(this.box.clientHeight / LINE_HEIGHT);
  }

  /**
   * Shows a file. If it is shown already, it stays where it is.
   * @param {SourceFile} file
   * @param {Marks} marks
   */
  show(file, marks) {
    const isNew = file !== this.#file;
    this.#file = file;
    this.#marks = marks;
    this.#offsetsOnLongLines.clear();

    if (isNew) this.#layOut(file);
    for (const block of this.#filled) this.#fill(block);
    this.#fillWindow();
  }

  /**
   * Highlights a line, and a mark on it.
   * @param {number} [line]
   * @param {Mark} [mark]
   */
  select(line, mark) {
    this.#selected = { line, mark };
    for (const node of this.box.querySelectorAll(".line")) {
      node.classList.toggle("selected", Number(/** @type {HTMLElement} */ (node).dataset.line) === line);
    }
    for (const node of this.box.querySelectorAll(".mark")) node.classList.toggle("selected", this.#markOf.get(node) === mark);
  }

  /** Scrolls to what is highlighted: by as little as will do if it is near, and otherwise so that it is in the middle. */
  reveal() {
    const { line, mark } = this.#selected;
    if (!this.#file || line === undefined || line > this.#file.lines) return;

    const offset = (mark && this.#offsetsOn(line).get(mark)) ?? this.#file.starts[line - 1];
    const block = this.#blocks[firstIndex(this.#blocks.length, (at) => (this.#blocks[at].pieces.at(-1)?.end ?? 0) > offset)];

    // Filling the blocks around the target corrects their heights, and so moves it once more.
    for (let attempt = 0; attempt < 2; attempt++) {
      if (!this.#filled.has(block)) this.#fill(block);

      const target = block.box.querySelector(".mark.selected") ?? block.box.querySelector(".line.selected") ?? block.box;
      const top = target.getBoundingClientRect().top - this.box.getBoundingClientRect().top;
      const inView = Math.max(LINE_HEIGHT / 4, Math.min(top, this.box.clientHeight - 1.25 * LINE_HEIGHT));
      this.box.scrollTop += top - (Math.abs(top - inView) > 2 * LINE_HEIGHT ? this.box.clientHeight * 0.4 : inView);
      this.#fillWindow();
    }
  }

  /** @param {SourceFile} file */
  #layOut(file) {
    const digits = Math.max(2, String(file.lines).length);
    const columns = Math.max(20, (this.box.clientWidth || innerWidth / 2) / CHARACTER_WIDTH - digits - 4);

    this.#filled.clear();
    this.#blocks = Array.from(blocksOf(file), (pieces) => {
      const rows = pieces.reduce((sum, { start, end }) => sum + Math.ceil((end - start) / columns), 0);
      const box = element("div", "block");
      box.style.height = `${rows * LINE_HEIGHT}px`;
      return { pieces, box };
    });

    this.box.style.setProperty("--digits", String(digits));
    this.box.replaceChildren();
    for (const block of this.#blocks) this.box.append(block.box);
    if (!file.isKnown) this.box.append(paragraph(`The report does not hold the text of ${file.path}.`));
    this.box.scrollTop = 0;
    this.#anchor = { width: this.box.clientWidth, block: 0, share: 0 };
  }

  /** Notes where the window starts. At a new width the lines wrap anew, so it returns there. */
  #keepPlace() {
    const { scrollTop, clientWidth: width } = this.box;
    if (width !== this.#anchor.width) {
      const { box } = this.#blocks[this.#anchor.block];
      this.box.scrollTop = box.offsetTop + this.#anchor.share * box.offsetHeight;
      this.#anchor.width = width;
      return;
    }

    const block = this.#blockAt(scrollTop);
    const { box } = this.#blocks[block];
    this.#anchor = { width, block, share: (scrollTop - box.offsetTop) / box.offsetHeight };
  }

  /**
   * Returns the index of the block at some distance from the start of the text.
   * @param {number} pixels
   */
  #blockAt(pixels) {
    return Math.max(0, firstIndex(this.#blocks.length, (at) => this.#blocks[at].box.offsetTop > pixels) - 1);
  }

  #fillWindow() {
    const blocks = this.#blocks;
    if (this.box.clientHeight === 0 || blocks.length === 0) return;

    this.#keepPlace();
    const [top, bottom] = [this.box.scrollTop - SPARE_HEIGHT, this.box.scrollTop + this.box.clientHeight + SPARE_HEIGHT];
    const wanted = blocks.slice(this.#blockAt(top), this.#blockAt(bottom) + 1);

    // A block that is emptied keeps its true height. One that holds selected text is not emptied.
    const far = [...this.#filled].filter((block) => !wanted.includes(block) && !hasSelectedText(block.box));
    const heights = far.map((block) => block.box.offsetHeight);
    far.forEach((block, at) => {
      block.box.style.height = `${heights[at]}px`;
      block.box.replaceChildren();
      this.#filled.delete(block);
    });

    for (const block of wanted) if (!this.#filled.has(block)) this.#fill(block);
  }

  /** @param {Block} block */
  #fill(block) {
    const { pieces, box } = block;
    const runs = this.#file?.runs(pieces[0].start, pieces[pieces.length - 1].end) ?? [];

    box.replaceChildren(...pieces.map((piece) => this.#pieceElement(piece, runs)));
    box.style.height = "";
    this.#filled.add(block);
  }

  /**
   * Returns the marks of a line with the offset at which each stands, in ascending order.
   * @param {number} line
   */
  #offsetsOn(line) {
    const known = this.#offsetsOnLongLines.get(line);
    if (known || !this.#file || !this.#marks) return known ?? new Map();

    const { text, starts } = this.#file;
    const marks = this.#marks.on(line);
    const atColumn = this.#file.offsetsOf(line, marks.map((mark) => mark.column));

    const placed = marks.map((mark, at) => {
      TOKEN.lastIndex = atColumn[at];
      const token = mark.follows ? TOKEN.exec(text)?.[0] : "";
      return /** @type {[Mark, number]} */ ([mark, atColumn[at] + (token?.length ?? 0)]);
    });

    const offsets = new Map(placed.sort(([, one], [, other]) => one - other));
    if (starts[line] - starts[line - 1] > LONGEST_PIECE) this.#offsetsOnLongLines.set(line, offsets);
    return offsets;
  }

  /**
   * @param {Piece} piece
   * @param {Run[]} runs
   */
  #pieceElement({ line, start, end }, runs) {
    const { text, starts } = /** @type {SourceFile} */ (this.#file);
    const box = element("div", `line ${this.#marks?.stateOf(line)}`.trim());
    box.classList.toggle("selected", line === this.#selected.line);
    box.dataset.line = String(line);
    if (start === starts[line - 1]) box.dataset.number = String(line);

    let offset = start;
    let run = firstIndex(runs.length, (at) => runs[at].end > start);
    const appendTextUpTo = (/** @type {number} */ limit) => {
      while (offset < limit) {
        const { end: runEnd, type } = runs[run];
        const part = text.slice(offset, Math.min(limit, runEnd));
        box.append(type ? element("span", `token-${type}`, part) : part);

        offset += part.length;
        if (offset === runEnd) run++;
      }
    };

    for (const [mark, at] of this.#offsetsOn(line)) {
      if (at < start || at >= end) continue;
      appendTextUpTo(at);
      box.append(this.#markElement(mark));
    }
    appendTextUpTo(end);
    box.normalize();
    return box;
  }

  /** @param {Mark} mark */
  #markElement(mark) {
    const node = element("span", `mark ${mark.tone}`);
    node.classList.toggle("before", !mark.follows && mark.column !== Infinity);
    node.classList.toggle("selected", mark === this.#selected.mark);
    node.dataset.label = mark.label;
    node.title = mark.title;

    this.#markOf.set(node, mark);
    return node;
  }
}

/**
 * Yields the lines of a file. A very long one is cut, after a statement if there is one near.
 * @param {SourceFile} file
 * @returns {Generator<Piece>}
 */
function* piecesOf({ text, starts, lines }) {
  for (let line = 1; line <= lines; line++) {
    let start = starts[line - 1];

    while (starts[line] - start > LONGEST_PIECE) {
      const candidate = text.slice(start, start + LONGEST_PIECE);
      const cuts = [";", ",", " "].map((separator) => candidate.lastIndexOf(separator) + 1);
      const end = start + (cuts.find((cut) => cut > LONGEST_PIECE / 2) ?? LONGEST_PIECE);
      yield { line, start, end };
      start = end;
    }
    yield { line, start, end: starts[line] };
  }
}

/** @param {SourceFile} file */
function* blocksOf(file) {
  /** @type {Piece[]} */
  let pieces = [];
  for (const piece of piecesOf(file)) {
    pieces.push(piece);
    if (pieces.length < PIECES_IN_BLOCK && piece.end - pieces[0].start < LONGEST_PIECE) continue;

    yield pieces;
    pieces = [];
  }
  if (pieces.length > 0) yield pieces;
}
