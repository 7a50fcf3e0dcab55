/* Why threads wait for a lock, drawn as chains; what a fix is worth; and what to change. */
/* global clippedName, element, estimateBar, estimatedDuration, humanShare, leftOutNote,
   sitePlace, twoLines */
/* exported adviceItems, drawChains */

/**
 * @param {string} word
 * @param {HTMLElement} box
 */
function chainStep(word, box) {
  return element("div.step", element("span.arrow", word), box);
}

/** @param {CauseChain} chain */
function chainTone({is_known: isKnown, activities: [first]}) {
  return isKnown && first ? first.state : "unexplained";
}

/** @param {CauseChain} chain */
function rootBoxes({is_known: isKnown, activities, wait_ns: [total]}) {
  if (!isKnown) {
    const wasFree = activities.some(({state}) => state === "runnable");
    return [element("div.box", wasFree ? "free; the woken thread had yet to run" :
      "its holder could not be found")];
  }
  return activities.map(({state, words, wait_ns: ns}) => element(`div.box.root.${state}`, words,
    element("small", activities.length > 1 ? ` ${humanShare(ns, total)}` : "")));
}

/** @param {CauseChain} chain */
function drawChain(chain) {
  const steps = chain.links.flatMap(({lock, holder}, i) => {
    const name = element("div.box.of-lock", clippedName(lock));
    const code = element("div.box",
      holder ? twoLines(clippedName(holder.name), sitePlace(holder)) : "a thread");
    const isHeld = chain.is_known || i < chain.links.length - 1;
    return [i === 0 ? element("div.step", name) : chainStep("waits for", name),
      ...isHeld ? [chainStep("held by", code)] : []];
  });
  const end = chain.closes_on === null ? chainStep("", element("div.roots", ...rootBoxes(chain))) :
    chainStep("waits for", element("div.box.of-lock", clippedName(chain.closes_on)));
  const frames = chain.stack.map(frame => `${frame.name} ${sitePlace(frame)}`.trim());
  return element("div", element("div.chain", ...steps, end),
    frames.length > 0 ? element("code.root-stack", frames.join(" < ")) : "");
}

/** @param {Story} story */
function drawChains({causes, causes_left_out: leftOut, wait_ns: [total]}) {
  return element("div", element("ol.chains", ...causes.map(chain => element("li",
    element("div", element("div.share", estimateBar(chain.wait_ns, total, chainTone(chain)),
      element("span", humanShare(chain.wait_ns[0], total))),
    element("small", estimatedDuration(chain.wait_ns))),
    drawChain(chain)))), leftOutNote(leftOut, "cause"));
}

/** @param {Story} story */
function adviceItems({gain, advice}) {
  return [...gain ? [element("li", gain.sentence)] : [],
    ...advice.map(text => element("li", element("b", "Advice: "), text))];
}
