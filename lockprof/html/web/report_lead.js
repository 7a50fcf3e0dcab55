/* The top of the report: which lock, how bad, and because of which code. */
/* global addTile, byId, countOf, element, humanCount, humanDuration, humanError, humanPercent,
   showNotes, showSubject */
/* exported leadingLock, showLead */

/**
 * The lock that the page opens with, if any is worth that.
 * @param {ReportData} data
 */
function leadingLock(data) {
  return [...data.locks, ...data.idle_locks].find(({id}) => id === data.finding.lead);
}

/**
 * @param {string} sentence in which two control characters enclose each name
 * @returns {Content[]}
 */
function withNames(sentence) {
  return sentence.replace(/\t/g, " ").split("\u0001").flatMap(part => part.split("\u0002"))
    .map((part, i) => i % 2 ? element("code", part) : part);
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
  const [headline, ...rest] = data.finding.sentences;
  byId("headline").append(...withNames(headline));
  byId("explanation").append(...rest.map(sentence => element("span", ...withNames(sentence))));
  const lead = data.finding.kind === "contention" && leadingLock(data);
  byId("findings").append(...(lead ? lead.advice : []).slice(0, 1).map(
    text => element("li", element("b", "Advice: "), text)));
  if (data.filter) {
    showNotes([`Filtered by ${data.filter}. Shares are of the unfiltered profile.`]);
  }
  if (data.locks.length > 0 && (data.duration_ns > 0 || data.whole.wait_ns[0] > 0)) {
    showTotals(data);
  }
  showNotes(data.notes);
}
