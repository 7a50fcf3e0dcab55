/* The code that holds, waits for and calls one lock. */
/* global byId, clippedName, element, emptyState, estimateBar, estimateCell, humanCount,
   humanDuration, humanShare, leftOutNote, siteName, sitePlace, twoLines */
/* exported showSites */

/** @param {SiteShare} holder */
function holderPlace({site, reason, acquired_at: acquiredAt}) {
  if (reason) {
    return reason;
  }
  const [released, acquired] = [sitePlace(site), sitePlace(acquiredAt)];
  if (!site || !acquiredAt || !acquired || !released || acquired === released) {
    return released;
  }
  return `held from ${acquired} to ${acquiredAt.file === site.file ? site.line : released}`;
}

/**
 * @param {Heaviest<SiteShare>} shares
 * @param {number} total
 * @param {"blame" | "wait" | "hold"} tone
 * @param {(value: number) => string} unit
 */
function siteList(shares, total, tone, unit) {
  return element("div", element("ol.sites", ...shares.shown.map(share => {
    const place = tone === "blame" ? holderPlace(share) : sitePlace(share.site);
    const caller = share.caller && `called from ${share.caller.name}`;
    return element("li",
      twoLines(clippedName(siteName(share.site)), [place, caller].filter(Boolean).join(", ")),
      estimateCell(unit, share.amount),
      element("div.share", estimateBar(share.amount, total, tone),
        element("span", humanShare(share.amount[0], total))));
  })), leftOutNote(shares.left_out, "function"));
}

/** @param {LockTotals} lock */
function showSites(lock) {
  const {holders, waiters, takers, callers} = lock;
  byId("holders-word").textContent = lock.is_lock ? "Who holds" : "Who wakes";
  byId("waiters-word").textContent = lock.is_lock ? "Who waits" : "Who sleeps";
  const filtered = lock.unfiltered_blame_ns > lock.blame_ns[0];
  byId("holders").replaceChildren(holders.shown.length > 0 ?
    siteList(holders, lock.unfiltered_blame_ns, "blame", humanDuration) :
    emptyState(filtered ? "The filter leaves out all code that is blamed." :
      "No code is blamed for a wait."));
  byId("waiters").replaceChildren(waiters.shown.length > 0 ?
    siteList(waiters, lock.unfiltered_wait_ns, "wait", humanDuration) :
    emptyState("No thread waited."));
  if (takers) {
    byId("holders").append(element("h3", "Who took it most"),
      siteList(takers, lock.acquisitions[0], "hold", humanCount));
  }
  if (callers && callers.shown.length > 0) {
    byId("waiters").append(element("h3", "Who spent CPU time in its calls"),
      siteList(callers, lock.call_ns[0], "hold", humanDuration));
  }
}
