/* The report's card on one lock: what it is, and its story. */
/* global adviceItems, byId, drawChains, emptyState */
/* exported showStory */

/**
 * @param {ReportData} data
 * @param {LockTotals} lock
 */
function drawCauses(data, lock) {
  if (lock.causes.length > 0) {
    return drawChains(lock);
  }
  if (!lock.is_lock || lock.wait_ns[0] === 0) {
    return "";
  }
  return emptyState(data.thread_time.length > 0 ?
    "The observer caught no holder of this lock while a thread waited." :
    "What its holders were doing, and the gain, take the observer; this profile was made without.");
}

/**
 * @param {ReportData} data
 * @param {LockTotals} lock
 */
function showStory(data, lock) {
  byId("facts").textContent = lock.facts.join(" · ");
  byId("advice").replaceChildren(...adviceItems(lock));
  byId("chains").replaceChildren(drawCauses(data, lock));
}
