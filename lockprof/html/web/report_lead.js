/* The top of the report: which lock, how bad, and because of which code. */
/* global addTile, byId, countOf, element, firstSentence, humanCount, humanDuration,
   humanError, humanPercent, humanShare, showNotes, showSubject, siteName, sitePlace, threadTitle */
/* exported culpritOf, leadingLock, showLead */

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
  const shareOf = (/** @type {SiteShare} */ holder) =>
    humanShare(holder.amount[0], lock.unfiltered_blame_ns);
  const parts = [];
  if (lock.blame_ns[0] < lock.unfiltered_blame_ns / 2) {
    parts.push("The code that held it most is left out by the filter. ");
  } else if (first && siteName(first.site) === "[wake-up]") {
    parts.push(`For ${shareOf(first)} of that the lock was free and a waiter had yet to run. `);
  } else if (first && first.reason) {
    parts.push(`For ${shareOf(first)} of that the holder is unknown: ${first.reason}. `);
  }
  if (culprit) {
    const caller = culprit.caller ? [", called from ", siteInProse(culprit.caller), ","] : [];
    parts.push(siteInProse(culprit.site), ...caller,
      ` held it for ${shareOf(culprit)} of the wait. `);
  } else if (parts.length === 0) {
    parts.push("The profile does not say which code held it. ");
  }
  return waiter ? [...parts, siteInProse(waiter.site), " waited the most."] : parts;
}

/**
 * The lock that the page opens with, if any is worth that.
 * @param {ReportData} data
 */
function leadingLock({locks, locks_matter: matter, root}) {
  return matter ? locks.find(lock => !root || lock.id === root.victim) : undefined;
}

/**
 * @param {ReportData} data
 * @param {LockTotals} worst
 * @returns {[Content[], Content[]]}
 */
function lockHeadline(data, worst) {
  const opening =
    data.duration_ns > 0 ? `In ${humanDuration(data.duration_ns)}, threads` : "Threads";
  const error = humanError(worst.wait_ns);
  return [[`${opening} waited `, element("em", humanDuration(worst.wait_ns[0])),
    element("small", error && ` ${error}`), ` for the ${(!worst.reason && worst.kind) || "lock"} `,
    element("code", data.lock_names[worst.id]),
    `, ${humanShare(worst.wait_ns[0], data.whole.unfiltered_wait_ns)} of all wait. `],
  explainLock(worst)];
}

/**
 * @param {ReportData} data
 * @param {Wait[]} waits
 * @returns {[Content[], Content[]]}
 */
function deadlockHeadline(data, waits) {
  const names = [...new Set(waits.map(wait => data.lock_names[wait.lock]))];
  const listed = names.slice(0, 4).flatMap((name, i) => [i > 0 ? ", " : "", element("code", name)]);
  const opening = waits.length === 1 ? "a thread waits for a lock that it holds" :
    `${waits.length} threads wait for each other's locks`;
  return [[element("em", "Deadlock:"), ` ${opening}: `, ...listed, names.length > 4 ? "…" : "."],
    waits.slice(0, 4).flatMap(wait => [`${threadTitle(data.threads[wait.thread])} waits in `,
      siteInProse(wait.site), ` for ${threadTitle(data.threads[wait.owner])}. `])];
}

/**
 * @param {ReportData} data
 * @returns {[Content[], Content[]]} the headline and its explanation
 */
function headlineOf(data) {
  const deadlocked = data.in_progress.filter(wait => wait.in_deadlock);
  const stuck = data.in_progress.length;
  if (deadlocked.length > 0) {
    return deadlockHeadline(data, deadlocked);
  }
  const lock = leadingLock(data);
  if (lock) {
    const [headline, explanation] = lockHeadline(data, lock);
    return data.root ? [[data.root.sentence], [...headline, ...explanation]] :
      [headline, explanation];
  }
  if (stuck > 0) {
    return [[`${countOf(stuck, "thread")} still waited for a lock when the profile was taken.`],
      [data.whole.wait_ns[0] > 0 ? "The waits that had ended were slight." : ""]];
  }
  const [headline, rest] = firstSentence(data.total_text);
  return [[headline], [rest]];
}

/** @param {ReportData} data */
function showTotals(data) {
  const {wait_ns: wait, contentions, acquisitions} = data.whole;
  const contended = data.locks.filter(lock => lock.wait_ns[0] > 0).length;
  addTile("Total wait", humanDuration(wait[0]), humanError(wait),
    `on ${contended} of ${countOf(data.locks.length, "lock")}`);
  if (data.duration_ns > 0) {
    const threads = wait[0] / data.duration_ns;
    addTile("Threads waiting", humanCount(threads), "",
      `on average over ${humanDuration(data.duration_ns)}`);
  }
  if (contentions[0] > 0 || (wait[0] === 0 && data.sees_single_waits)) {
    addTile("Contentions", humanCount(contentions[0]), humanError(contentions),
      acquisitions[0] > 0 ? `in ${countOf(acquisitions[0], "acquisition")}` : "");
  }
  const lock = leadingLock(data);
  if (lock && lock.gain) {
    const {factor} = lock.gain;
    addTile("Possible gain", factor ? `${factor.toFixed(factor < 10 ? 1 : 0)}x` : "little", "",
      "without this lock's wait");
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
  const [headline, explanation] = headlineOf(data);
  byId("headline").append(...headline);
  byId("explanation").append(...explanation);
  /* Where a chain leads to another lock, that is the one to change. */
  const advised = data.locks.find(({id}) => data.root && id === data.root.lock) ||
    leadingLock(data);
  const advice = advised ? advised.advice.slice(0, 1) : [];
  byId("findings").append(...advice.map(text => element("li", element("b", "Advice: "), text)),
    ...data.findings.map(text => element("li", text)));
  if (data.filter) {
    showNotes([`Filtered by ${data.filter}. Shares are of the unfiltered profile.`]);
  }
  if (data.locks.length > 0 && (data.duration_ns > 0 || data.whole.wait_ns[0] > 0)) {
    showTotals(data);
  }
  const saysSo = data.has_intervals || data.notes.some(note => note.includes("intervals"));
  showNotes(saysSo ? data.notes : [...data.notes, "This profile has no intervals."]);
}
