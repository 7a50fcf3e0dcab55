/* The report's tables of locks, other waits and idle time. */
/* global Table, byId, clippedName, element, estimateBar, humanCount, humanDuration,
   humanError, humanShare, showFoundLocks, siteName, sitePlace, twoLines */
/* exported estimateCell, showLockTables */

/**
 * @param {(value: number) => string} unit
 * @param {Estimate} estimate
 * @param {string | null} [caveat] in place of the interval
 */
function estimateCell(unit, estimate, caveat) {
  return twoLines(element("span", unit(estimate[0])), caveat || humanError(estimate));
}

/**
 * No column if no lock has the figure, as when the profile's source cannot give it.
 * @param {LockTotals[]} locks
 * @param {string} title
 * @param {Metric} metric
 * @returns {Column<LockTotals>[]}
 */
function metricColumn(locks, title, metric) {
  const unit = metric.endsWith("_ns") ? humanDuration : humanCount;
  return metric !== "wait_ns" && locks.every(lock => lock[metric][0] === 0) ? [] : [{
    title,
    style: metric === "acquisitions" ? "number.optional" : "number",
    key: lock => lock[metric][0],
    cell: lock => lock[metric][0] > 0 ?
      estimateCell(unit, lock[metric], metric === "hold_ns" ? lock.hold_quality : null) : "-",
  }];
}

/**
 * @param {LockTotals[]} locks
 * @returns {Column<LockTotals>[]}
 */
function p99Column(locks) {
  const key = (/** @type {LockTotals} */ lock) =>
    lock.wait_histogram ? lock.wait_histogram.p99_ns : 0;
  const cell = (/** @type {LockTotals} */ lock) => key(lock) ? humanDuration(key(lock)) : "-";
  return locks.some(key) ? [{title: "p99 wait", style: "number.optional", key, cell}] : [];
}

/**
 * @param {Site | null} site
 * @param {string} share
 */
function siteCell(site, share) {
  return twoLines(clippedName(siteName(site)), [share, sitePlace(site)].filter(Boolean).join(", "));
}

/** @param {LockTotals} lock */
function culpritCell({culprit: {site, marker, share}}) {
  return site ? siteCell(site, humanShare(share, 1)) : marker || "-";
}

/** @param {LockTotals} lock */
function sleeperCell({waiters: {shown: [first]}, unfiltered_wait_ns: total}) {
  return first ? siteCell(first.site, humanShare(first.amount[0], total)) : "-";
}

/**
 * @param {LockChoice} choice
 * @returns {Column<LockTotals>}
 */
function nameColumn(choice) {
  const cell = (/** @type {LockTotals} */ lock) => {
    const lines = twoLines(choice.makeButton(lock.id),
      lock.kind + (lock.instances > 1 ? ` × ${humanCount(lock.instances)}` : ""));
    lines.append(element("small.remark", lock.reason));
    return lines;
  };
  return {title: "Lock", style: "name", key: lock => choice.nameOf(lock.id).toLowerCase(), cell};
}

/**
 * A table of waits that are not contention.
 * @param {"other" | "idle"} group
 * @param {LockTotals[]} locks
 * @param {LockChoice} choice
 */
function sleepList(group, locks, choice) {
  const table = new Table(byId(`${group}-locks`), group === "idle" ? "Idle time" : "Other waits", [
    {...nameColumn(choice), title: "Sleeps on"},
    ...metricColumn(locks, "Asleep", "wait_ns"),
    ...metricColumn(locks, "Sleeps", "contentions"),
    {title: "Who sleeps most", style: "name.code", cell: sleeperCell},
    {title: "Who wakes most", style: "name.code", cell: culpritCell},
  ], "Asleep");
  return {table, locks, section: `${group}-section`};
}

/**
 * @param {ReportData} data
 * @param {LockChoice} choice
 */
function showLockTables(data, choice) {
  const {locks, idle_locks: others} = data;
  const total = data.whole.unfiltered_wait_ns;
  const shareCell = (/** @type {LockTotals} */ lock) => element("div.share",
    estimateBar(lock.wait_ns, total, "wait"), element("span", humanShare(lock.wait_ns[0], total)));
  const table = new Table(byId("locks"), "Locks", [
    nameColumn(choice),
    ...metricColumn(locks, "Wait", "wait_ns"),
    {title: "Share", style: "bar", cell: shareCell},
    ...p99Column(locks),
    ...metricColumn(locks, "Contentions", "contentions"),
    ...metricColumn(locks, "Acquisitions", "acquisitions"),
    ...metricColumn(locks, "Hold", "hold_ns"),
    {title: "Most blamed code", style: "name.code", cell: culpritCell},
  ], "Wait");
  showFoundLocks([
    {table, locks},
    sleepList("other", others.filter(lock => !lock.is_idle), choice),
    sleepList("idle", others.filter(lock => lock.is_idle), choice),
  ], lock => choice.nameOf(lock.id));
}
