/* The differential flame graph: width from either side, colour from the change. */
/* global FlameGraph, Stacks, address, addressMenu, fillSwitch, humanRate, humanShare, rowsOf,
   sumOver, themeValue, unpackRows */
/* exported showDiffFlame */

/* Where each field is in a row of DiffFlameData.rows. */
const DIFF_ROW = {lock: 0, stack: 1, before: 2, after: 3, fields: 4};

/**
 * The first shows stacks that are new and stacks that are gone alike.
 * @type {[string, (before: number, after: number) => number][]}
 */
const DIFF_WIDTHS = [
  ["The larger side", Math.max],
  ["Before", before => before],
  ["After", (_, after) => after],
];

/**
 * @param {string} from as "#rrggbb"
 * @param {string} to
 * @param {number} share of the way
 */
function blend(from, to, share) {
  const channels = [1, 3, 5].map(at => {
    const [start, end] = [from, to].map(colour => parseInt(colour.slice(at, at + 2), 16));
    return Math.round(start + share * (end - start));
  });
  return `rgb(${channels.join(", ")})`;
}

/**
 * @param {number} before
 * @param {number} after
 */
function changeInWords(before, after) {
  if (before === 0 || after === 0) {
    return before === 0 ? "new" : "gone";
  }
  const sign = after < before ? "-" : after > before ? "+" : "";
  return sign + humanShare(Math.abs(after - before), before);
}

/**
 * @param {DiffData} data
 * @param {{role: Role | "causes", flat: Float64Array, step: number}} rates
 * @param {number | null} lock
 * @param {(before: number, after: number) => number} width
 * @returns {FlameSource}
 */
function diffFlameSource(data, {role, flat, step}, lock, width) {
  const word = role === "holders" ? "blame" : "wait";
  /* A node of one lock is in the unit of that lock's verdict, as the tables are. */
  const ratesOf = (/** @type {FlameNode} */ {rows}) => {
    const [before, after] = [DIFF_ROW.before, DIFF_ROW.after].map(
      side => step * sumOver(rows, row => flat[row + side]));
    const id = flat[rows[0] + DIFF_ROW.lock];
    if (rows.some(row => flat[row + DIFF_ROW.lock] !== id)) {
      return {before, after, per: data.total.per};
    }
    const {wait, judged} = data.locks[id];
    return {before: before * (wait.before_ns ? judged.before_ns / wait.before_ns : 1),
      after: after * (wait.after_ns ? judged.after_ns / wait.after_ns : 1), per: judged.per};
  };
  return {
    title: lock === null ? "all locks" : data.locks[lock].name,
    rows: rowsOf(flat, DIFF_ROW.fields, row => lock === null ?
      data.locks[flat[row + DIFF_ROW.lock]].is_lock : flat[row + DIFF_ROW.lock] === lock),
    widthOf: row => width(flat[row + DIFF_ROW.before], flat[row + DIFF_ROW.after]),
    stackOf: row => flat[row + DIFF_ROW.stack],
    lockOf: lock === null ? row => flat[row + DIFF_ROW.lock] : null,
    describe: node => {
      const {before, after, per} = ratesOf(node);
      return `${humanRate(before, per)} of ${word} before, ` +
        `${humanRate(after, per)} after: ${changeInWords(before, after)}`;
    },
    palette: () => {
      const [less, same, more] = ["flame-less", "flame-plain", "flame-more"].map(themeValue);
      return node => {
        const {before, after} = ratesOf(node);
        const share = Math.abs(after - before) / Math.max(before, after);
        return blend(same, after < before ? less : more, share);
      };
    },
    emptyReason: `There is no ${word} time to draw.`,
  };
}

/**
 * @param {DiffData} data
 * @param {DiffFlameData} flame
 * @param {LockChoice} choice
 */
function showDiffFlame(data, flame, choice) {
  const rows = unpackRows(flame.rows);
  const graph = new FlameGraph(new Stacks(flame.stacks, data.locks.map(lock => lock.name)));
  const widths = addressMenu("flame-width", "width", DIFF_WIDTHS.map(([title]) => title));
  /** @type {[Role | "causes", string][]} */
  const roles = [["holders", "Blame"], ["waiters", "Wait"]];
  if (flame.rows.causes) {
    roles.push(["causes", "Causes"]);
  }
  const setRole = fillSwitch("flame-role", roles, role => address.set({role, zoom: ""}, "push"));
  address.follow(["lock", "role", "width"], () => {
    const applying = roles.map(([each]) => each).filter(each => rowsOf(rows(each), DIFF_ROW.fields,
      row => choice.id === null || rows(each)[row + DIFF_ROW.lock] === choice.id).length > 0);
    const role = applying.find(each => each === address.get("role")) || applying[0] || "waiters";
    setRole(role, applying);
    const rates = {role, flat: rows(role), step: flame.rate_step};
    graph.show(diffFlameSource(data, rates, choice.id, DIFF_WIDTHS[widths.index][1]));
  });
}
