/* The stalls on a timeline: a lane for each thread, and a line from the holder to its victims. */
/* global byId, clippedName, element, roundDuration, stretch, threadTitle, withAttributes */
/* exported showStalls */

/**
 * The threads that have a lane: holders first, then those that waited most.
 * @param {Stall[]} stalls
 */
function stallThreads(stalls) {
  const mostLanes = 24;
  /** @type {Map<number, number>} */
  const weights = new Map();
  const add = (/** @type {number} */ thread, /** @type {number} */ weight) =>
    weights.set(thread, (weights.get(thread) || 0) + weight);
  for (const stall of stalls) {
    if (stall.holder) {
      add(stall.holder.thread, 1e6 * stall.duration_ns);
    }
    stall.lanes.forEach(lane => add(lane.thread, lane.wait_ns));
  }
  const threads = [...weights].sort((a, b) => b[1] - a[1]).map(([thread]) => thread);
  return {threads: threads.slice(0, mostLanes), more: Math.max(threads.length - mostLanes, 0)};
}

/** @param {Stall} stall */
function stallTitle(stall) {
  return `${new Date(stall.start_ms).toISOString().replace(/T(.*)Z/, " $1 UTC")}: ` +
    stall.sentence;
}

/** @param {Stall} stall */
function showStallDetails(stall) {
  const side = (/** @type {string} */ title, /** @type {string[]} */ stack) =>
    element("figure", element("figcaption", title), element("pre", stack.join("\n")));
  const sides = element("div.triple");
  if (stall.holder) {
    sides.append(side(`Holder: ${stall.holder.title}`, stall.holder.stack));
  }
  if (stall.inner_stack.length > 0) {
    sides.append(side("The holder was seen in", stall.inner_stack));
  }
  if (stall.victim) {
    sides.append(side(`A victim: ${stall.victim.title}`, stall.victim.stack));
  }
  byId("stall-details").replaceChildren(element("p", stallTitle(stall)), sides);
}

/**
 * One group of marks, placed over the lanes. Only its first is a tab stop.
 * @param {Stall} stall
 * @param {number[]} threads
 * @param {number} duration
 */
function stallMarks(stall, threads, duration) {
  const end = stall.began_ns + stall.duration_ns;
  const holder = stall.holder ? [{thread: stall.holder.thread, wait_ns: stall.duration_ns}] : [];
  const parts = [...holder, ...stall.lanes].filter(part => threads.includes(part.thread));
  const rows = parts.map(part => threads.indexOf(part.thread));
  const marks = parts.map((part, i) => {
    const mark = stretch(part === holder[0] ? "button.mark.holds" : "button.mark",
      (end - part.wait_ns) / duration, end / duration);
    mark.style.setProperty("--row", `${rows[i]}`);
    return withAttributes(mark,
      {type: "button", title: stallTitle(stall), tabindex: i ? "-1" : "0"});
  });
  const line = stretch("span.link", end / duration, end / duration);
  line.style.setProperty("--row", `${Math.min(...rows)}`);
  line.style.setProperty("--rows", `${Math.max(...rows) - Math.min(...rows)}`);
  return element("div.stall", ...(marks.length > 1 ? [line] : []), ...marks);
}

/** @param {ReportData} data */
function showStalls(data) {
  byId("stalls-section").hidden = data.stalls.length === 0;
  if (data.stalls.length === 0) {
    return;
  }
  const {threads, more} = stallThreads(data.stalls);
  byId("stalls-hint").append(more ? `${more} more threads have no lane. ` : "", data.stall_remark);
  const stalls = [...data.stalls].reverse();
  const groups = stalls.map(stall => stallMarks(stall, threads, data.duration_ns));
  const choose = (/** @type {number} */ chosen) => {
    groups.forEach((group, i) => group.classList.toggle("chosen", i === chosen));
    showStallDetails(stalls[chosen]);
  };
  groups.forEach((group, i) => group.addEventListener("click", () => choose(i)));
  const names = threads.map(thread => clippedName(threadTitle(data.threads[thread])));
  const times = [0, 0.25, 0.5, 0.75, 1].map(share => roundDuration(share * data.duration_ns));
  byId("stall-lanes").append(
    element("div.lanes", element("div.names", ...names), element("div.tracks", ...groups)),
    element("div.time-axis", ...times.map(time => element("span", time))));
  const longest = Math.max(...stalls.map(stall => stall.duration_ns));
  choose(stalls.findIndex(stall => stall.duration_ns === longest));
}
