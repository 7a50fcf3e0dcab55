/* The diff's verdicts, and the code that explains them. */
/* global Table, byId, clippedName, element, emptyState, humanRate, leftOutNote, showFoundLocks,
   siteName, sitePlace, stretch, twoLines */
/* exported showCauses, showVerdicts, verdictBadge */

/**
 * @param {string} verdict
 */
function verdictBadge(verdict) {
  return element(`span.badge.${verdict}`, verdict);
}

/**
 * The change and its interval, on a scale where halving and doubling are equally far from zero.
 * @param {DiffLock} lock
 */
function changePlot({judged, verdict, is_slight: isSlight, interval_text: interval}) {
  if (isSlight && verdict === "unchanged") {
    return element("small", "too little wait to matter");
  }
  const widestFactor = 16;
  const position = (/** @type {number | null} */ percent) => percent === null ? 1 :
    0.5 + Math.log(Math.max(1 + percent / 100, 0)) / Math.log(widestFactor) / 2;
  const plot = element(`div.forest.${verdict}`);
  if (interval) {
    plot.append(stretch("i.interval", position(judged.low_pct), position(judged.high_pct)));
  }
  const change = position(judged.change_pct);
  plot.append(stretch("i.point", change, change));
  return plot;
}

/**
 * @param {string} title
 * @param {"before_ns" | "after_ns"} side
 * @returns {Column<DiffLock>}
 */
function rateColumn(title, side) {
  return {
    title,
    style: "number",
    key: lock => lock.wait[side],
    cell: lock => humanRate(lock.judged[side], lock.judged.per),
  };
}

/**
 * @param {DiffData} data
 * @param {LockChoice} choice
 */
function showVerdicts(data, choice) {
  const ids = new Map(data.locks.map((lock, id) => [lock, id]));
  const nameCell = (/** @type {DiffLock} */ lock) => {
    const cell = twoLines(choice.makeButton(ids.get(lock) || 0),
      lock.name_before ? `was ${lock.name_before}` : "");
    cell.append(element("small.remark", lock.remark || lock.reason || ""));
    return cell;
  };
  const changeCell = (/** @type {DiffLock} */ lock) =>
    twoLines(element("span", lock.change_text), lock.interval_text);
  /** @type {Column<DiffLock>[]} */
  const columns = [
    {title: "Lock", style: "name.code", key: lock => lock.name.toLowerCase(), cell: nameCell},
    {title: "Verdict", key: lock => lock.verdict, cell: lock => verdictBadge(lock.verdict)},
    rateColumn("Wait before", "before_ns"),
    rateColumn("Wait after", "after_ns"),
    {title: "Change", style: "number", cell: changeCell,
      key: ({judged}) => judged.change_pct === null ? Infinity : judged.change_pct},
    {title: "Less wait, or more", style: "plot", cell: changePlot},
  ];
  showFoundLocks([
    {table: new Table(byId("locks"), "Verdicts", columns),
      locks: data.locks.filter(lock => lock.is_lock)},
    {table: new Table(byId("other-locks"), "Other waits", columns),
      locks: data.locks.filter(lock => !lock.is_lock), section: "other-section"},
  ], lock => lock.name);
}

/**
 * @param {Role} role
 * @param {DiffLock} lock
 */
function showCauses(role, lock) {
  const causes = lock[role].shown;
  const full = Math.max(...causes.map(cause => Math.max(cause.before_ns, cause.after_ns)));
  const rate = (/** @type {number} */ ns) => humanRate(ns, lock.judged.per);
  const items = causes.map(({site, stacks, before_ns: before, after_ns: after}) => element("li",
    twoLines(clippedName(siteName(site)),
      [sitePlace(site), stacks > 1 && `by ${stacks} paths`].filter(Boolean).join(", ")),
    twoLines(element("span", `${after < before ? "-" : "+"}${rate(Math.abs(after - before))}`),
      `${rate(before)} to ${rate(after)}`),
    element("div.before-after", element("div.track", stretch("i.fill.before", 0, before / full)),
      element("div.track",
        stretch(`i.fill.${after < before ? "better" : "worse"}`, 0, after / full)))));
  byId(role).replaceChildren(items.length > 0 ? element("ol.sites", ...items) :
    emptyState(`Neither side has ${role} of this lock.`),
  leftOutNote(lock[role].left_out, "function"));
}
