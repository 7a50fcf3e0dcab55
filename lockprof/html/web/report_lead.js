/* The top of the report: which lock, how bad, and because of which code. */
/* global addTile, byId, countOf, element, humanCount, humanDuration, humanError, humanPercent,
   humanShare, showNotes, showSubject, siteName, sitePlace */
/* exported culpritOf, showLead */

/**
 * The most blamed code, leaving out the likes of [wake-up].
 * @param {LockTotals} lock
 */
function culpritOf(lock) {
  return lock.holders.find(({site}) => site && !site.name.startsWith("["));
}

/** @param {Site | null} site */
function siteInProse(site) {
  const place = sitePlace(site);
  return element("span", element("code", siteName(site)), place && ` (${place})`);
}

/**
 * @param {LockTotals} lock
 * @returns {Content[]}
 */
function explainLock(lock) {
  const culprit = culpritOf(lock);
  const [first] = lock.holders;
  const [waiter] = lock.waiters;
  const shareOf = (/** @type {SiteShare} */ holder) => humanShare(holder.ns, lock.blame_ns[0]);
  const parts = [];
  if (first && siteName(first.site) === "[wake-up]") {
    parts.push(`For ${shareOf(first)} of that the lock was free and a waiter had yet to run. `);
  }
  if (culprit) {
    parts.push(siteInProse(culprit.site), ` held it for ${shareOf(culprit)} of the wait. `);
  } else {
    parts.push("The profile does not say which code held it. ");
  }
  return waiter ? [...parts, siteInProse(waiter.site), " waited the most."] : parts;
}

/**
 * @param {ReportData} data
 * @returns {[string, string]}
 */
function explainNoWait(data) {
  const stuck = data.in_progress.length;
  if (stuck > 0) {
    return [`${countOf(stuck, "thread")} still waited for a lock when the profile was taken.`,
      "No wait had ended by then."];
  }
  if (!data.used_locks) {
    return ["The program used no pthread lock, so this says nothing of its contention.",
      "The locks of Go and of Rust's standard library, and hand-made ones, cannot be seen."];
  }
  return ["No thread was seen waiting for a lock.", data.locks.length > 0 ?
    `The profile has ${countOf(data.locks.length, "lock")}, and no contention.` :
    "The profile has no mutex, rwlock or spinlock."];
}

/** @param {ReportData} data */
function showHeadline(data) {
  const [worst] = data.locks;
  if (!worst || worst.wait_ns[0] === 0) {
    const [headline, explanation] = explainNoWait(data);
    byId("headline").append(headline);
    byId("explanation").append(explanation);
    return;
  }
  const opening =
    data.duration_ns > 0 ? `In ${humanDuration(data.duration_ns)}, threads` : "Threads";
  const error = humanError(worst.wait_ns);
  byId("headline").append(`${opening} waited `, element("em", humanDuration(worst.wait_ns[0])),
    element("small", error && ` ${error}`), ` for the ${worst.kind || "lock"} `,
    element("code", data.lock_names[worst.id]),
    `, ${humanShare(worst.wait_ns[0], data.whole.wait_ns[0])} of all wait.`);
  byId("explanation").append(...explainLock(worst));
}

/** @param {ReportData} data */
function showTotals(data) {
  const {wait_ns: wait, contentions, acquisitions} = data.whole;
  const contended = data.locks.filter(lock => lock.wait_ns[0] > 0).length;
  addTile("Total wait", humanDuration(wait[0]), humanError(wait),
    `on ${contended} of ${countOf(data.locks.length, "lock")}`);
  if (data.duration_ns > 0) {
    const threads = wait[0] / data.duration_ns;
    addTile("Threads waiting", threads > 0 && threads < 0.001 ? "<0.001" : humanCount(threads), "",
      `on average over ${humanDuration(data.duration_ns)}`);
  }
  if (contentions[0] > 0 || wait[0] === 0) {
    addTile("Contentions", humanCount(contentions[0]), humanError(contentions),
      acquisitions[0] > 0 ? `in ${countOf(acquisitions[0], "acquisition")}` : "");
  }
  if (data.overhead_pct !== null) {
    addTile("Profiler overhead", humanPercent(data.overhead_pct),
      `target ${humanPercent(data.target_overhead_pct)}`,
      `${countOf(data.samples, "sample")}, ${data.sampler} sampler`);
  }
}

/** @param {ReportData} data */
function showLead(data) {
  const [command = "", ...others] = data.commands;
  showSubject(others.length > 0 ? `${command} and ${others.length} more` : command);
  showHeadline(data);
  if (data.locks.length > 0) {
    showTotals(data);
  }
  const saysSo = data.has_intervals || data.notes.some(note => note.includes("intervals"));
  showNotes(saysSo ? data.notes : [...data.notes, "This profile has no intervals."]);
  showNotes(data.advice ? [data.advice] : []);
}
