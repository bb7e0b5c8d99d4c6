// A list of rows of which only the visible ones are in the document, so length costs nothing.

const ROW_HEIGHT = 18;

/**
 * Program text only ever enters the page through `append`, so it stays text.
 * @param {string} tag
 * @param {string} style
 * @param {(string | Node)[]} children
 */
function element(tag, style, ...children) {
  const made = document.createElement(tag);
  made.className = style;
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLInputElement} */ (document.getElementById(id));
}

/**
 * @param {string} text
 * @param {RegExp} syntax Each named group is a style.
 */
function highlight(text, syntax) {
  /** @type {(string | Node)[]} */
  const parts = [];
  let done = 0;
  for (const match of text.matchAll(syntax)) {
    const style = Object.entries(match.groups ?? {}).find(([, found]) => found)?.[0] ?? "";
    parts.push(text.slice(done, match.index), element("span", style, match[0]));
    done = match.index + match[0].length;
  }
  return [...parts, text.slice(done)];
}

class RowList {
  /**
   * @param {string} id
   * @param {RegExp} syntax
   * @param {(row: Row, list: RowList) => void} onPick
   */
  constructor(id, syntax, onPick) {
    this.pane = byId(id);
    this.syntax = syntax;
    this.onPick = onPick;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {(row: Row) => boolean} */
    this.isPicked = () => false;
    this.window = element("div", "window");
    this.spacer = element("div", "rows", this.window);
    this.pane.append(this.spacer);
    this.pane.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.pane);
  }

  /** @param {Row[]} rows */
  show(rows) {
    this.rows = rows;
    this.spacer.style.height = `${rows.length * ROW_HEIGHT}px`;
    this.draw();
  }

  /**
   * Scrolls to the first row that passes the test, unless one such is in view.
   * @param {(row: Row) => boolean} test
   */
  reveal(test) {
    const first = this.rows.findIndex(test);
    if (first >= 0 && !this.rows.slice(...this.inView(-1)).some(test)) {
      this.pane.scrollTop = first * ROW_HEIGHT - this.pane.clientHeight / 4;
    }
    this.draw();
  }

  /**
   * @param {number} margin
   * @returns {[number, number]}
   */
  inView(margin) {
    const first = Math.floor(this.pane.scrollTop / ROW_HEIGHT);
    const count = Math.ceil(this.pane.clientHeight / ROW_HEIGHT);
    return [Math.max(0, first - margin), first + count + margin];
  }

  draw() {
    const [from, to] = this.inView(10);
    this.window.style.top = `${from * ROW_HEIGHT}px`;
    this.window.replaceChildren(...this.rows.slice(from, to).map((row) => this.drawRow(row)));
  }

  /** @param {Row} row */
  drawRow(row) {
    const isPlain = row.style === "heading" || row.style === "note";
    const text = isPlain ? [row.text] : highlight(row.text, this.syntax);
    const style = `row ${row.style ?? ""} ${this.isPicked(row) ? "picked" : ""}`;
    const gutter = element("span", "gutter", row.gutter ?? "");
    const drawn = element("div", style, gutter, ...(row.draw ? [row.draw()] : text));
    drawn.addEventListener("click", () => {
      if (getSelection()?.isCollapsed) this.onPick(row, this);
    });
    return drawn;
  }
}
