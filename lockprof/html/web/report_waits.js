/* Single waits: those still in progress, and the slowest. */
/* global Table, byId, clippedName, element, humanDuration, siteName, sitePlace, twoLines */
/* exported showWaitTables, threadTitle */

/** @param {{name: string, tid: number}} thread */
function threadTitle({name, tid}) {
  return tid ? `${name} (${tid})`.trim() : name || "[unknown]";
}

/**
 * @param {HTMLElement} summary
 * @param {string[]} stack
 * @param {boolean} open
 */
function foldedStack(summary, stack, open) {
  const details = element("details.stack", element("summary", summary),
    element("pre", stack.join("\n")));
  details.toggleAttribute("open", open);
  return details;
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
  const stackOf = (/** @type {Wait} */ wait) => foldedStack(
    twoLines(clippedName(siteName(wait.site)), sitePlace(wait.site)), wait.stack, wait.in_deadlock);
  const lockCell = (/** @type {Wait} */ wait) => {
    const cell = twoLines(clippedName(lockOf(wait)),
      wait.owner ? `held by ${threadTitle(data.threads[wait.owner])}` : "");
    if (wait.owner_site) {
      const site = `${wait.owner_site.name} ${sitePlace(wait.owner_site)}`;
      cell.append(element("small.remark", `which took it in ${site}`));
    }
    if (wait.owner_activity) {
      cell.append(foldedStack(element("small", `and is ${wait.owner_activity}`),
        wait.owner_stack, false));
    }
    return cell;
  };
  const startOf = (/** @type {Wait} */ wait) => {
    const [day, time] = new Date(wait.start_ms).toISOString().split(/[TZ]/);
    return element("div.lines",
      element("span", wait.began_ns < 0 ? "before 0" : humanDuration(wait.began_ns)),
      element("small", element("span.optional", `${day} `), `${time} UTC`));
  };
  return [
    {title: "Wait", style: "number", key: wait => wait.duration_ns,
      cell: wait => wait.duration_ns > 0 ? humanDuration(wait.duration_ns) : "not known"},
    {title: "Lock", style: "name", key: lockOf, cell: lockCell},
    {title: "Thread", style: "name", key: threadOf,
      cell: wait => twoLines(clippedName(threadOf(wait)), tagsOf(wait))},
    {title: "Waiting in", style: "name.code", cell: stackOf},
    {title: "Began at", style: "number", key: wait => wait.start_ms, cell: startOf},
  ];
}

/**
 * @param {ReportData} data
 * @param {LockChoice} choice
 */
function showWaitTables(data, choice) {
  const columns = waitColumns(data);
  byId("in-progress-section").hidden = data.in_progress.length === 0;
  /* Brief ones show in any busy service, so they go to the end of the page. */
  const {kind, lead} = data.finding;
  if (kind === "deadlock" || kind === "stalled") {
    byId("in-progress-section").classList.add("alarm");
  } else if (lead !== undefined) {
    byId("details").append(byId("in-progress-section"));
  }
  const counted = data.in_progress.filter(wait => wait.is_in_total).length;
  byId("in-progress-hint").append(counted === 0 ? " No total includes them." :
    ` The totals include ${counted < data.in_progress.length ? "the long ones" : "them"} so far.`);
  byId("slowest-hint").prepend(`A profile keeps up to ${data.slowest_of_each} for each lock. `);
  if (kind === "deadlock") {
    byId("in-progress-title").append(": a deadlock");
  }
  new Table(byId("in-progress"), "Waits in progress", columns).show(data.in_progress, "");

  const slowest = new Table(byId("slowest"), "Slowest waits", columns, "Wait");
  choice.follow(() => slowest.show(
    data.slowest.filter(wait => choice.id === null ? wait.is_contention : wait.lock === choice.id),
    data.sees_single_waits ? "No single wait was recorded." :
      "The source of this profile cannot see single waits."));
}
