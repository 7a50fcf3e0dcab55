/* The report's tables: locks, the code that holds and waits, and single waits. */
/* global Table, byId, clippedName, culpritOf, element, emptyState, humanCount, humanDuration,
   humanError, humanShare, showFoundLocks, siteName, sitePlace, stretch, twoLines */
/* exported showLockTables, showSites, showWaitTables, threadTitle */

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
 * @param {(value: number) => string} unit
 * @param {Estimate} estimate
 */
function estimateCell(unit, estimate) {
  return twoLines(element("span", unit(estimate[0])), humanError(estimate));
}

/**
 * @param {string} title
 * @param {Metric} metric
 * @param {(value: number) => string} unit
 * @returns {Column<LockTotals>}
 */
function metricColumn(title, metric, unit) {
  return {
    title,
    style: "number",
    key: lock => lock[metric][0],
    cell: lock => lock[metric][0] > 0 ? estimateCell(unit, lock[metric]) : "-",
  };
}

/**
 * @param {string} title
 * @param {"p99_ns" | "longest_ns"} field
 * @returns {Column<LockTotals>}
 */
function waitLengthColumn(title, field) {
  const key = (/** @type {LockTotals} */ lock) =>
    lock.wait_histogram ? lock.wait_histogram[field] : 0;
  return {title, style: "number", key, cell: lock => key(lock) ? humanDuration(key(lock)) : "-"};
}

/**
 * @param {string} title
 * @param {Metric} metric
 * @param {(lock: LockTotals) => SiteShare | undefined} pick
 * @returns {Column<LockTotals>}
 */
function siteColumn(title, metric, pick) {
  const cell = (/** @type {LockTotals} */ lock) => {
    const share = pick(lock);
    if (!share) {
      return "-";
    }
    const details = [humanShare(share.ns, lock[metric][0]), sitePlace(share.site)];
    return twoLines(clippedName(siteName(share.site)), details.filter(Boolean).join(", "));
  };
  return {title, style: "name", cell};
}

/**
 * @param {ReportData} data
 * @param {LockChoice} choice
 */
function showLockTables(data, choice) {
  const nameOf = (/** @type {LockTotals} */ lock) => data.lock_names[lock.id];
  /** @type {Column<LockTotals>} */
  const nameColumn = {
    title: "Lock",
    style: "name",
    key: lock => nameOf(lock).toLowerCase(),
    cell: lock => twoLines(choice.makeButton(lock.id, nameOf(lock)),
      lock.kind + (lock.instances > 1 ? ` × ${humanCount(lock.instances)}` : "")),
  };
  const [total] = data.whole.wait_ns;
  const shareCell = (/** @type {LockTotals} */ lock) => element("div.share",
    estimateBar(lock.wait_ns, total, "wait"), element("span", humanShare(lock.wait_ns[0], total)));
  showFoundLocks(new Table(byId("locks"), "Locks", [
    nameColumn,
    metricColumn("Wait", "wait_ns", humanDuration),
    {title: "Share of wait", style: "bar", cell: shareCell},
    waitLengthColumn("p99 wait", "p99_ns"),
    metricColumn("Contentions", "contentions", humanCount),
    metricColumn("Acquisitions", "acquisitions", humanCount),
    metricColumn("Hold", "hold_ns", humanDuration),
    siteColumn("Most blamed code", "blame_ns", culpritOf),
  ], "Wait"), data.locks, nameOf);

  byId("idle-section").hidden = data.idle_locks.length === 0;
  new Table(byId("idle-locks"), "Idle time", [
    nameColumn,
    metricColumn("Idle", "idle_ns", humanDuration),
    metricColumn("Waits", "idle_waits", humanCount),
    waitLengthColumn("Longest", "longest_ns"),
    siteColumn("Most idle code", "idle_ns", lock => lock.waiters[0]),
  ], "Idle").show(data.idle_locks, "");
}

/** @param {SiteShare} holder */
function holderPlace({site, acquired_at: acquiredAt}) {
  if (site && site.name === "[wake-up]") {
    return "free, but the waiter had yet to run";
  }
  const [released, acquired] = [sitePlace(site), sitePlace(acquiredAt)];
  if (!site || !acquiredAt || !acquired || !released || acquired === released) {
    return released;
  }
  return `held from ${acquired} to ${acquiredAt.file === site.file ? site.line : released}`;
}

/**
 * @param {"holders" | "waiters"} role
 * @param {LockTotals} lock
 */
function showSites(role, lock) {
  const holds = role === "holders";
  const total = holds ? lock.blame_ns[0] : lock.wait_ns[0] || lock.idle_ns[0];
  const items = lock[role].map(share => element("li",
    twoLines(clippedName(siteName(share.site)), holds ? holderPlace(share) : sitePlace(share.site)),
    estimateCell(humanDuration, [share.ns, share.error_ns]),
    element("div.share", estimateBar([share.ns, share.error_ns], total, holds ? "blame" : "wait"),
      element("span", humanShare(share.ns, total)))));
  byId(role).replaceChildren(items.length > 0 ? element("ol.sites", ...items) :
    emptyState(holds ? "No code is blamed for a wait." : "No thread waited."));
}

/** @param {{name: string, tid: number}} thread */
function threadTitle({name, tid}) {
  return tid ? `${name} (${tid})`.trim() : name || "[unknown]";
}

/**
 * @param {ReportData} data
 * @returns {Column<Wait>[]}
 */
function waitColumns(data) {
  const lockOf = (/** @type {Wait} */ wait) => data.lock_names[wait.lock];
  const threadOf = (/** @type {Wait} */ wait) => threadTitle(data.threads[wait.thread]);
  const tagsOf = (/** @type {Wait} */ wait) =>
    [...data.labels[wait.labels], wait.trace_id && `trace ${wait.trace_id}`].join(" ").trim();
  const ownerOf = (/** @type {Wait} */ wait) =>
    wait.owner ? `held by ${threadTitle(data.threads[wait.owner])}` : "";
  const stackOf = (/** @type {Wait} */ wait) => element("details.stack",
    element("summary", twoLines(clippedName(siteName(wait.site)), sitePlace(wait.site))),
    element("pre", wait.stack.join("\n")));
  const startOf = (/** @type {Wait} */ wait) => {
    const [day, time] = new Date(wait.start_ms).toISOString().split(/[TZ]/);
    return twoLines(element("span", time), day);
  };
  return [
    {title: "Wait", style: "number", key: wait => wait.duration_ns,
      cell: wait => humanDuration(wait.duration_ns)},
    {title: "Lock", style: "name", key: lockOf,
      cell: wait => twoLines(clippedName(lockOf(wait)), ownerOf(wait))},
    {title: "Thread", style: "name", key: threadOf,
      cell: wait => twoLines(clippedName(threadOf(wait)), tagsOf(wait))},
    {title: "Waiting in", style: "name", cell: stackOf},
    {title: "Began (UTC)", style: "number", key: wait => wait.start_ms, cell: startOf},
  ];
}

/**
 * @param {ReportData} data
 * @param {LockChoice} choice
 */
function showWaitTables(data, choice) {
  const columns = waitColumns(data);
  byId("in-progress-section").hidden = data.in_progress.length === 0;
  if (data.deadlock) {
    byId("in-progress-title").append(": a deadlock");
  }
  new Table(byId("in-progress"), "Waits in progress", columns, "Wait").show(data.in_progress, "");

  const slowest = new Table(byId("slowest"), "Slowest waits", columns, "Wait");
  choice.follow(() => slowest.show(
    data.slowest.filter(wait => choice.id === null ? !wait.idle : wait.lock === choice.id),
    "No single wait was recorded."));
}
