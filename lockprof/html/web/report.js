/* Puts the report together. */
/* global LockChoice, byId, leadingLock, onThemeChange, readPageData, setUpTheme, showHeatmap,
   showHistogram, showLead, showLockTables, showReportFlame, showSampler, showScope, showSites,
   showStalls, showStory, showThreadTime, showWaitTables */

/**
 * The parts that show one lock: the chosen one, or else the one that the page opens with.
 * @param {ReportData} data
 * @param {LockChoice} choice
 */
function showDetails(data, choice) {
  const locks = [...data.locks, ...data.idle_locks];
  const chosen = () => locks.find(lock => lock.id === choice.id) || leadingLock(data) ||
    locks[0];
  const showCharts = () => {
    showHistogram("hold", chosen().hold_histogram, data);
    showHistogram("wait", chosen().wait_histogram, data);
    showSampler(data, chosen().id);
  };
  choice.follow(() => {
    showScope(data.lock_names[chosen().id]);
    showStory(data, chosen());
    showSites(chosen());
    showCharts();
  });
  onThemeChange(showCharts);
}

/** @param {ReportData} data */
function showReport(data) {
  const choice = new LockChoice([...data.locks, ...data.idle_locks].map(lock => lock.id),
    id => data.lock_names[id]);
  setUpTheme();
  showLead(data);
  showStalls(data);
  showThreadTime(data);
  showWaitTables(data, choice);
  if (data.locks.length + data.idle_locks.length === 0) {
    byId("locks-section").hidden = true;
    byId("details").hidden = true;
    return;
  }
  showLockTables(data, choice);
  showDetails(data, choice);
  showHeatmap(data, choice);
  document.addEventListener("DOMContentLoaded", () =>
    showReportFlame(data, /** @type {ReportFlameData} */ (readPageData("flame-data")), choice));
}

showReport(/** @type {ReportData} */ (readPageData("data")));
