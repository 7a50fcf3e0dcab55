/* Puts the diff together. */
/* global LockChoice, addTile, adviceItems, byId, drawChains, element, firstSentence, humanDuration,
   humanRate, readPageData, setUpTheme, showCauses, showDiffFlame, showNotes, showScope,
   showSubject, showVerdicts, verdictBadge */

/** @param {DiffSide} side */
function sideCaption({title, runs, duration_ns: durationNs}) {
  return title + (runs > 1 ? `, ${runs} runs` : "") +
    (durationNs > 0 ? `, ${humanDuration(durationNs)}` : "");
}

/** @param {DiffData} data */
function showDiffLead(data) {
  const {total} = data;
  showSubject(`${data.before.title} → ${data.after.title}`);
  byId("verdict").append(verdictBadge(data.verdict));
  const [headline, explanation] = firstSentence(data.headline);
  byId("headline").append(headline);
  byId("explanation").append(explanation);
  if (data.throughput_text) {
    byId("findings").append(element("li", data.throughput_text));
  }
  addTile("Wait before", humanRate(total.before_ns, total.per), "", sideCaption(data.before));
  addTile("Wait after", humanRate(total.after_ns, total.per), "", sideCaption(data.after));
  addTile("Change", data.change_text, "",
    data.interval_text && `${data.confidence_pct}% interval: ${data.interval_text}`);
  showNotes(data.notes);
}

/**
 * @param {DiffData} data
 * @param {DiffLock} lock
 */
function showStories(data, lock) {
  const parts = lock.stories.flatMap((story, side) => {
    if (!story || story.causes.length + adviceItems(story).length === 0) {
      return [];
    }
    const several = [data.before, data.after][side].runs > 1;
    return [element("h3", ["Before", "After"][side] + (several ? ", in its first run" : "")),
      element("ul.notes.findings", ...adviceItems(story)), drawChains(story)];
  });
  byId("stories").replaceChildren(...parts);
  byId("story-section").hidden = parts.length === 0;
}

/** @param {DiffData} data */
function showDiff(data) {
  const choice = new LockChoice([...data.locks.keys()], id => data.locks[id].name);
  setUpTheme();
  showDiffLead(data);
  showVerdicts(data, choice);
  document.addEventListener("DOMContentLoaded", () =>
    showDiffFlame(data, /** @type {DiffFlameData} */ (readPageData("flame-data")), choice));
  byId("causes").hidden = data.locks.length === 0;
  choice.follow(() => {
    const lock = data.locks[choice.id || 0];
    if (lock) {
      showScope(lock.name);
      showCauses("holders", lock);
      showCauses("waiters", lock);
      showStories(data, lock);
    }
  });
}

showDiff(/** @type {DiffData} */ (readPageData("data")));
