/* Where the threads' time went: a bar for the process, and one for each group of threads. */
/* global Table, byId, clippedName, countOf, element, estimatedDuration, hideTooltip, humanDuration,
   humanShare, showTooltip, twoLines, withAttributes */
/* exported showThreadTime */

/** @typedef {{tone: string, words: string, time: Estimate, share: string}} TimeSlice */

/**
 * @param {ReportData} data
 * @param {ThreadTime} time
 * @returns {TimeSlice[]}
 */
function slicesOf(data, time) {
  return data.time_parts.map(({key, words}, part) => ({
    tone: key.replace(/_ns$/, ""),
    words,
    time: time.parts[part],
    share: humanShare(time.parts[part][0], time.total_ns),
  })).filter(slice => slice.time[0] > 0);
}

/** @param {TimeSlice[]} slices */
function stackedBar(slices) {
  const bar = element("div.stacked", ...slices.map(({tone, words, time, share}) => {
    const piece = element(`i.${tone}`);
    piece.style.flexGrow = `${time[0]}`;
    piece.addEventListener("mousemove",
      event => showTooltip(event, words, `${share}, ${estimatedDuration(time)}`));
    return piece;
  }));
  bar.addEventListener("mouseleave", hideTooltip);
  const label = slices.map(({words, share}) => `${share} ${words}`).join(", ");
  return withAttributes(bar, {"role": "img", "aria-label": label});
}

/**
 * @param {ReportData} data
 * @param {ThreadTime[]} groups
 */
function showThreadGroups(data, groups) {
  const barCell = (/** @type {ThreadTime} */ time) => {
    const slices = slicesOf(data, time);
    const largest = slices.slice().sort((a, b) => b.time[0] - a.time[0]).slice(0, 3);
    return twoLines(stackedBar(slices),
      largest.map(({words, share}) => `${share} ${words}`).join(", "));
  };
  const table = new Table(byId("thread-groups"), "Thread time of each group", [
    {title: "Threads", style: "name", key: time => time.name || "",
      cell: time => twoLines(clippedName(time.name || "[unknown]"),
        countOf(time.threads, "thread"))},
    {title: "Time", style: "number", key: time => time.total_ns,
      cell: time => humanDuration(time.total_ns)},
    {title: "Where it went", style: "wide", cell: barCell},
  ]);
  table.pageRows = 4;
  table.show(groups, "");
}

/** @param {ReportData} data */
function showThreadTime(data) {
  const [whole, ...groups] = data.thread_time;
  byId("time-section").hidden = !whole;
  if (!whole) {
    return;
  }
  const slices = slicesOf(data, whole);
  byId("time-extent").append(
    `${humanDuration(whole.total_ns)} in ${countOf(whole.threads, "thread")}`,
    data.time_covers_total ? "" : ": only the part of the profile that the observer saw");
  if (!data.time_covers_total) {
    byId("details").append(byId("time-section"));
  }
  byId("time-whole").append(stackedBar(slices),
    element("ul.key", ...slices.map(({tone, words, time, share}) => element("li",
      element(`i.${tone}`), element("b", share), ` ${words} `,
      element("small", estimatedDuration(time))))));
  byId("time-groups").hidden = groups.length < 2;
  showThreadGroups(data, groups);
}
