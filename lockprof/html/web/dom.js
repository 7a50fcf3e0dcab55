"use strict";
/* Small helpers over the DOM. Strings only ever become text nodes. */
/* exported Menu, button, byId, byIdAs, clamp, clippedName, element, emptyState, fillSwitch,
   readableByKeyboard, stretch, withAttributes */

/** @typedef {Node | string} Content */

/**
 * @param {string} selector a tag and its classes, such as "code.clipped"
 * @param {Content[]} children
 */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/**
 * @template {Element} T
 * @param {T} target
 * @param {Record<string, string>} attributes
 */
function withAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    target.setAttribute(name, value);
  }
  return target;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
function byIdAs(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) {
    throw new Error(`the page has no ${type.name} called ${id}`);
  }
  return found;
}

/** @param {string} id */
function byId(id) {
  return byIdAs(id, HTMLElement);
}

/**
 * @param {string} selector
 * @param {Content} content
 * @param {() => void} action
 */
function button(selector, content, action) {
  const made = withAttributes(element(selector, content), {type: "button"});
  made.addEventListener("click", action);
  return made;
}

/* Text that is cut short becomes a tab stop, unless it lies in one. With the focus, it wraps. */
const clipWatcher = new ResizeObserver(entries => entries.forEach(({target}) => {
  if (target === document.activeElement || target.closest("button, summary, th")) {
    return;
  }
  if (target.scrollWidth > target.clientWidth) {
    target.setAttribute("tabindex", "0");
  } else {
    target.removeAttribute("tabindex");
  }
}));

/**
 * @param {HTMLElement} clipped
 * @param {string} text all that it holds
 */
function readableByKeyboard(clipped, text) {
  clipWatcher.observe(clipped);
  return withAttributes(clipped, {title: text});
}

/**
 * A name that may be too long for its room. A qualified one loses its start, which says the least.
 * @param {string} name
 */
function clippedName(name) {
  const selector = name.includes("::") ? "code.clipped.from-start" : "code.clipped";
  const text = withAttributes(element("bdi", name), {dir: "ltr"});
  return readableByKeyboard(element(selector, text), name);
}

/** @param {string} reason */
function emptyState(reason) {
  return element("p.empty", reason);
}

/**
 * Places a mark within its parent.
 * @param {string} selector
 * @param {number} from 0 to 1
 * @param {number} to
 */
function stretch(selector, from, to) {
  const percent = (/** @type {number} */ share) => `${100 * clamp(share, 0, 1)}%`;
  const mark = element(selector);
  mark.style.left = percent(from);
  mark.style.right = percent(1 - to);
  return mark;
}

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
function clamp(value, least, most) {
  return Math.max(least, Math.min(value, most));
}

/**
 * Fills a fieldset with radio buttons, and returns a function that ticks one and enables some.
 * @template {string} T
 * @param {string} id
 * @param {[T, string][]} choices values and their labels
 * @param {(value: T) => void} onChange
 */
function fillSwitch(id, choices, onChange) {
  const radios = choices.map(([value, label]) => {
    const radio = withAttributes(document.createElement("input"),
      {type: "radio", name: id, value, autocomplete: "off"});
    radio.addEventListener("change", () => onChange(value));
    byId(id).append(element("label", radio, element("span", label)));
    return radio;
  });
  return (/** @type {T} */ chosen, /** @type {string[]} */ enabled) => radios.forEach(radio => {
    radio.checked = radio.value === chosen;
    radio.disabled = !enabled.includes(radio.value);
  });
}

/**
 * A menu of any number of choices, the first of which is the default. It lists only so many, plus
 * whichever is chosen from elsewhere.
 */
class Menu {
  /**
   * @param {string} id
   * @param {string[]} labels
   * @param {(index: number) => void} onChange
   */
  constructor(id, labels, onChange) {
    const mostListed = 2000;
    this.labels = labels;
    this.select = byIdAs(id, HTMLSelectElement);
    this.select.append(...labels.slice(0, mostListed).map((text, i) => new Option(text, `${i}`)));
    if (labels.length > mostListed) {
      const rest = new Option(`${labels.length - mostListed} smaller ones are not listed`, "");
      this.select.append(withAttributes(rest, {disabled: ""}));
    }
    this.select.disabled = labels.length === 1;
    this.select.addEventListener("change", () => onChange(this.index));
  }

  get index() {
    return Number(this.select.value);
  }

  set index(index) {
    this.select.value = `${index}`;
    if (this.select.selectedIndex < 0) {
      this.select.append(new Option(this.labels[index], `${index}`, false, true));
    }
  }
}
