/* The report's flame graph: its metrics and its filters. */
/* global FlameGraph, Stacks, address, addressMenu, byId, estimatedDuration, fillSwitch,
   humanDuration, humanShare, paletteAround, rowsOf, sumOver, threadTitle, unpackRows */
/* exported showReportFlame */

/* Where each field is in a row of ReportFlameData.rows. */
const ROW = {lock: 0, stack: 1, thread: 2, labels: 3, value: 4, error: 5, fields: 6};

/** @type {Record<FlameMetric, {word: string, noun: string, hue: number, meaning: string}>} */
const FLAME_METRICS = {
  blame_ns: {word: "Blame", noun: "blame", hue: 48,
    meaning: "Code that held a lock while others waited."},
  cause_ns: {word: "Causes", noun: "wait", hue: 25,
    meaning: "What holders were doing while others waited, down to the root of each chain."},
  wait_ns: {word: "Wait", noun: "wait", hue: 252, meaning: "Code that waited for a lock."},
  hold_ns: {word: "Hold", noun: "hold", hue: 168,
    meaning: "Code that held a lock, wanted by others or not."},
  call_ns: {word: "Calls", noun: "CPU", hue: 120,
    meaning: "CPU time inside lock calls that did not sleep."},
  idle_ns: {word: "Sleep", noun: "sleep", hue: 290,
    meaning: "Code asleep in other waits, or idle."},
  idle_blame_ns: {word: "Wakers", noun: "sleep", hue: 330,
    meaning: "Code that ended an other wait, or idleness."},
};

/**
 * What is not a lock keeps its wait and blame in other metrics.
 * @type {[FlameMetric, FlameMetric][]}
 */
const TWIN_METRICS = [["wait_ns", "idle_ns"], ["blame_ns", "idle_blame_ns"]];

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
 * @param {"thread" | "label"} key
 * @param {RowFilter[]} filters
 */
function filterMenu(key, filters) {
  const choices = [{title: filters.length > 0 ? `All ${key}s` : "None", members: null}, ...filters];
  const menu = addressMenu(`filter-${key}`, key, choices.map(({title}) => title));
  return (/** @type {boolean} */ applies) => {
    menu.select.disabled = !applies || filters.length === 0;
    return applies ? choices[menu.index].members : null;
  };
}

/**
 * Those of the profile's metrics that the chosen lock has.
 * @param {ReportData} data
 * @param {FlameMetric[]} metrics
 * @param {number | null} id
 */
function metricsOf(data, metrics, id) {
  const lock = [...data.locks, ...data.idle_locks].find(each => each.id === id);
  if (!lock) {
    return metrics;
  }
  const [wait, blame] = [lock.wait_ns[0], lock.blame_ns[0]];
  /** @type {Partial<Record<FlameMetric, number>>} */
  const amounts = lock.is_lock ? {wait_ns: wait, blame_ns: blame, cause_ns: lock.causes.length,
    hold_ns: lock.hold_ns[0], call_ns: lock.call_ns[0]} : {idle_ns: wait, idle_blame_ns: blame};
  return metrics.filter(metric => amounts[metric]);
}

/**
 * The metric that was asked for, or else its twin, or else any that applies.
 * @param {FlameMetric[]} metrics that apply
 */
function metricToShow(metrics) {
  const asked = address.get("metric");
  const twins = TWIN_METRICS.find(pair => pair.some(each => each === asked));
  return metrics.find(each => each === asked) ||
    metrics.find(each => twins && twins.includes(each)) || metrics[0] || "wait_ns";
}

/**
 * A node's time with its interval. A sum can be surer than its rows, so where the page has that
 * figure elsewhere, it is taken from there.
 * @param {ReportData} data
 * @param {FlameMetric} metric
 * @param {Float64Array} flat
 * @param {FlameNode} node
 */
function nodeFigure(data, metric, flat, {rows, width}) {
  const locks = [...data.locks, ...data.idle_locks];
  const lock = locks.find(({id}) => id === flat[rows[0] + ROW.lock]);
  if (!lock) {
    return humanDuration(width);
  }
  const isBlame = metric.endsWith("blame_ns");
  const name = metric === "hold_ns" || metric === "call_ns" ? metric :
    isBlame ? "blame_ns" : "wait_ns";
  const sites = metric === "call_ns" ? lock.callers : isBlame ? lock.holders : lock.waiters;
  const listed = metric === "cause_ns" ? lock.causes.map(cause => cause.wait_ns) :
    sites ? sites.shown.map(site => site.amount) : [];
  /** @type {Estimate} */
  const figure = [lock[name], data.whole[name], ...listed].find(([value]) => value === width) ||
    [width, Math.sqrt(sumOver(rows, row => flat[row + ROW.error] ** 2))];
  return metric === "hold_ns" && lock.hold_quality ?
    `${humanDuration(width)} (${lock.hold_quality})` : estimatedDuration(figure);
}

/**
 * @param {ReportData} data
 * @param {FlameMetric} metric
 * @param {Float64Array} flat its rows
 * @param {{lock: number | null, threads: Set<number> | null, labels: Set<number> | null}} only
 * @returns {FlameSource}
 */
function reportFlameSource(data, metric, flat, {lock, threads, labels}) {
  const word = FLAME_METRICS[metric].noun;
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
    describe: node => `${nodeFigure(data, metric, flat, node)} of ${word}, ` +
      `${humanShare(node.width, total)} of the graph`,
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
  const every = /** @type {FlameMetric[]} */ (Object.keys(FLAME_METRICS));
  const metrics = every.filter(metric => flame.rows[metric] !== "");
  const graph = new FlameGraph(new Stacks(flame.stacks, data.lock_names));
  const rows = unpackRows(flame.rows);
  const lists = [rows("wait_ns"), rows("blame_ns")];
  const threads = filterMenu("thread", threadFilters(data, lists));
  const labels = filterMenu("label", rankedFilters(lists, ROW.labels, data.labels));
  const setMetric = fillSwitch("flame-metric",
    metrics.map(metric => [metric, FLAME_METRICS[metric].word]), metric => {
      address.set({metric, zoom: ""}, "push");
      update();
    });
  let shown = "";

  function update() {
    const applying = metricsOf(data, metrics, choice.id);
    const metric = metricToShow(applying);
    setMetric(metric, applying);
    const view = JSON.stringify([metric, ...["lock", "thread", "label"].map(k => address.get(k))]);
    if (view === shown) {
      return;
    }
    shown = view;
    byId("flame-meaning").textContent = FLAME_METRICS[metric].meaning;
    /* A cause belongs to no one thread or label. */
    const filters = metric !== "cause_ns";
    const only = {lock: choice.id, threads: threads(filters), labels: labels(filters)};
    graph.show(reportFlameSource(data, metric, rows(metric), only));
  }

  address.follow(["lock", "metric", "thread", "label"], update);
}
