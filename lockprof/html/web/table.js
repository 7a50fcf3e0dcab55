/* A sortable table that shows a page of rows at first, and more on request. */
/* global button, countOf, element, emptyState, readableByKeyboard, stretch, withAttributes */
/* exported Table, estimateBar, leftOutNote, twoLines */

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => Content} cell
 * @property {(row: T) => number | string} [key] what it sorts by: numbers fall, strings rise
 * @property {string} [style] classes of table.css, joined by dots
 */

/** @template T */
class Table {
  /**
   * @param {HTMLElement} parent
   * @param {string} label
   * @param {Column<T>[]} columns
   * @param {string} [sortedBy] the title of the column whose order the rows come in
   */
  constructor(parent, label, columns, sortedBy) {
    this.columns = columns;
    this.sortColumn = columns.find(column => column.title === sortedBy);
    this.reversed = false;
    this.pageRows = 6;
    this.limit = this.pageRows;
    /** @type {T[]} */
    this.rows = [];
    this.headers = columns.map(column => this.makeHeader(column));
    this.body = element("tbody");
    const table = element("table", element("thead", element("tr", ...this.headers)), this.body);
    this.scroller = element("div.scroller", withAttributes(table, {"aria-label": label}));
    this.empty = emptyState("");
    this.more = button("button.more", "", () => this.showMore());
    parent.replaceChildren(this.scroller, this.empty, this.more);
  }

  /**
   * @param {T[]} rows
   * @param {string} emptyReason
   */
  show(rows, emptyReason) {
    this.rows = rows.slice();
    this.limit = this.pageRows;
    this.empty.textContent = emptyReason;
    this.empty.hidden = rows.length > 0;
    this.scroller.hidden = rows.length === 0;
    this.sort();
  }

  /** @param {Column<T>} column */
  makeHeader(column) {
    const sortBy = () => {
      this.reversed = column === this.sortColumn && !this.reversed;
      this.sortColumn = column;
      this.sort();
    };
    const title = column.key ? button("button", column.title, sortBy) : column.title;
    return withAttributes(element(`th.${column.style || "text"}`, title), {scope: "col"});
  }

  sort() {
    const key = this.sortColumn && this.sortColumn.key;
    this.headers.forEach(header => header.removeAttribute("aria-sort"));
    if (this.sortColumn && key && this.rows.length > 0) {
      const rising = (typeof key(this.rows[0]) === "string") !== this.reversed;
      const order = rising ? 1 : -1;
      this.rows.sort((a, b) => key(a) === key(b) ? 0 : key(a) > key(b) ? order : -order);
      this.headers[this.columns.indexOf(this.sortColumn)]
        .setAttribute("aria-sort", rising ? "ascending" : "descending");
    }
    this.body.replaceChildren();
    this.fill();
  }

  fill() {
    for (const row of this.rows.slice(this.body.childElementCount, this.limit)) {
      this.body.append(element("tr", ...this.columns.map(
        column => element(`td.${column.style || "text"}`, column.cell(row)))));
    }
    this.more.hidden = this.rows.length <= this.limit;
    this.more.textContent = `Show more (${this.rows.length - this.limit} left)`;
  }

  showMore() {
    const firstNew = this.limit;
    this.limit += Math.min(3 * this.limit, 500);
    this.fill();
    const row = withAttributes(this.body.children[firstNew], {tabindex: "-1"});
    if (row instanceof HTMLElement) {
      row.focus();
    }
  }
}

/**
 * A bar with its interval as a whisker.
 * @param {Estimate} estimate
 * @param {number} full the value of a whole bar
 * @param {string} colour a class of table.css
 */
function estimateBar([value, error], full, colour) {
  const bar = element("div.track");
  if (value > 0) {
    bar.append(stretch(`i.fill.${colour}`, 0, value / full));
  }
  if (error > full / 200) {
    bar.append(stretch("i.whisker", (value - error) / full, (value + error) / full));
  }
  return bar;
}

/**
 * A cell of two lines, the second of which is small.
 * @param {Content} first
 * @param {string} second
 */
function twoLines(first, second) {
  return element("div.lines", first, readableByKeyboard(element("small", second), second));
}

/**
 * Says that a list is cut short, if it is.
 * @param {number} count
 * @param {string} noun
 */
function leftOutNote(count, noun) {
  return count > 0 ?
    element("p.hint.left-out", `And ${countOf(count, `lighter ${noun}`)}, in the graph.`) : "";
}
