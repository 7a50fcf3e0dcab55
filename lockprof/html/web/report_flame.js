/* The report's flame graph: its metrics and its filters. */
/* global FlameGraph, Menu, Stacks, byId, estimatedDuration, fillSwitch, humanShare, paletteAround,
   rowsOf, sumOver, threadTitle, unpackRows */
/* exported showReportFlame */

/* Where each field is in a row of ReportFlameData.rows. */
const ROW = {lock: 0, stack: 1, thread: 2, labels: 3, value: 4, error: 5, fields: 6};

/** @type {Record<FlameMetric, {word: string, hue: number, meaning: string}>} */
const FLAME_METRICS = {
  blame_ns: {word: "Blame", hue: 48, meaning: "Code that held a lock while others waited."},
  wait_ns: {word: "Wait", hue: 252, meaning: "Code that waited for a lock."},
  hold_ns: {word: "Hold", hue: 168, meaning: "Code that held a lock, wanted by others or not."},
  idle_ns: {word: "Idle", hue: 290, meaning: "Code asleep on a condition, semaphore or barrier."},
};

/** @typedef {{title: string, members: Set<number> | null}} RowFilter null keeps every row */

/**
 * The choices of a filter, most waited and blamed first.
 * @param {Float64Array[]} lists of rows
 * @param {number} field of ROW
 * @param {string[][]} titles for each value of the field, the choices that keep it
 * @returns {RowFilter[]}
 */
function rankedFilters(lists, field, titles) {
  const weights = titles.map(() => 0);
  for (const rows of lists) {
    for (let row = 0; row < rows.length; row += ROW.fields) {
      weights[rows[row + field]] += rows[row + ROW.value];
    }
  }
  /** @type {Map<string, {title: string, members: Set<number>, weight: number}>} */
  const filters = new Map();
  titles.forEach((own, member) => own.forEach(title => {
    const filter = filters.get(title) || {title, members: new Set(), weight: 0};
    filter.members.add(member);
    filter.weight += weights[member];
    filters.set(title, filter);
  }));
  return [...filters.values()].sort((a, b) => b.weight - a.weight);
}

/**
 * Each thread, and each pool of threads that share a name.
 * @param {ReportData} data
 * @param {Float64Array[]} lists of rows
 */
function threadFilters(data, lists) {
  /** @type {Map<string, number>} */
  const poolSizes = new Map();
  data.threads.forEach(({name}) => poolSizes.set(name, (poolSizes.get(name) || 0) + 1));
  return rankedFilters(lists, ROW.thread, data.threads.map(thread => {
    const size = poolSizes.get(thread.name) || 0;
    const pool = thread.name && size > 1 ? [`${thread.name} (all ${size})`] : [];
    return thread.name || thread.tid ? [...pool, threadTitle(thread)] : [];
  }));
}

/**
 * Fills a menu, and returns a function that gives its chosen members.
 * @param {string} id
 * @param {string} everything the title of the first choice
 * @param {RowFilter[]} filters
 * @param {() => void} onChange
 */
function filterMenu(id, everything, filters, onChange) {
  const choices = [{title: filters.length > 0 ? everything : "None", members: null}, ...filters];
  const menu = new Menu(id, choices.map(({title}) => title), onChange);
  return () => choices[menu.index].members;
}

/**
 * @param {ReportData} data
 * @param {FlameMetric} metric
 * @param {Float64Array} flat its rows
 * @param {{lock: number | null, threads: Set<number> | null, labels: Set<number> | null}} only
 * @returns {FlameSource}
 */
function reportFlameSource(data, metric, flat, {lock, threads, labels}) {
  const word = FLAME_METRICS[metric].word.toLowerCase();
  const rows = rowsOf(flat, ROW.fields, row => (lock === null || flat[row + ROW.lock] === lock) &&
    (!threads || threads.has(flat[row + ROW.thread])) &&
    (!labels || labels.has(flat[row + ROW.labels])));
  const widthOf = (/** @type {number} */ row) => flat[row + ROW.value];
  const total = sumOver(rows, widthOf);
  return {
    title: lock === null ? "all locks" : data.lock_names[lock],
    rows,
    widthOf,
    stackOf: row => flat[row + ROW.stack],
    lockOf: lock === null ? row => flat[row + ROW.lock] : null,
    describe: node => {
      const error = Math.sqrt(sumOver(node.rows, row => flat[row + ROW.error] ** 2));
      return `${estimatedDuration([node.width, error])} of ${word}, ` +
        `${humanShare(node.width, total)} of the graph`;
    },
    palette: () => paletteAround(FLAME_METRICS[metric].hue),
    emptyReason: flat.length > 0 ? `These filters leave no ${word} time.` :
      `This profile has no ${word} time.`,
  };
}

/**
 * @param {ReportData} data
 * @param {ReportFlameData} flame
 * @param {LockChoice} choice
 */
function showReportFlame(data, flame, choice) {
  const has = (/** @type {FlameMetric} */ metric) => flame.rows[metric] !== "";
  const metrics = /** @type {FlameMetric[]} */ (Object.keys(FLAME_METRICS))
    .filter(each => each !== "idle_ns" || has(each));
  let metric = metrics.find(has) || "wait_ns";
  const graph = new FlameGraph(new Stacks(flame.stacks, data.lock_names));
  const rows = unpackRows(flame.rows);
  const lists = [rows("wait_ns"), rows("blame_ns")];
  const threads = filterMenu("filter-thread", "All threads", threadFilters(data, lists), update);
  const labels = filterMenu("filter-label", "All labels",
    rankedFilters(lists, ROW.labels, data.labels), update);

  function update() {
    byId("flame-meaning").textContent = FLAME_METRICS[metric].meaning;
    const only = {lock: choice.id, threads: threads(), labels: labels()};
    graph.show(reportFlameSource(data, metric, rows(metric), only));
  }

  const setMetric = fillSwitch("flame-metric",
    metrics.map(each => [each, FLAME_METRICS[each].word]), chosen => {
      metric = chosen;
      update();
    });
  choice.follow(() => {
    const idle = data.idle_locks.some(lock => lock.id === choice.id);
    if (choice.id !== null && idle !== (metric === "idle_ns")) {
      metric = idle && has("idle_ns") ? "idle_ns" : "wait_ns";
    }
    setMetric(metric);
    update();
  });
}
