/* Lays a flame graph out and paints it, root at the top. */
/* global sumOver, themeValue */
/* exported FLAME_ROW_PX, layOutFlame, paintFlame, paletteAround */

const FLAME_ROW_PX = 24;
const NARROWEST_FRAME_PX = 3;
/* Browsers limit a canvas's height. Frames beyond these are reached by zooming. */
const MOST_ROWS_ABOVE_ZOOM = 64;
const MOST_FLAME_ROWS = 200;

/**
 * `node` is null where the box stands for several that are too narrow to draw.
 * @typedef {{node: FlameNode | null, left: number, width: number}} FlameBox
 */

/**
 * @param {FlameTree} tree
 * @param {FlameBox[]} row
 */
function layOutRowBelow(tree, row) {
  /** @type {FlameBox[]} */
  const below = [];
  for (const {node, left, width} of row) {
    if (!node) {
      continue;
    }
    const scale = width / node.width;
    const children = tree.childrenOf(node);
    let edge = left;
    for (const child of children) {
      if (child.width * scale < NARROWEST_FRAME_PX) {
        break;
      }
      below.push({node: child, left: edge, width: child.width * scale});
      edge += child.width * scale;
    }
    const rest = left + scale * sumOver(children, child => child.width) - edge;
    if (rest >= NARROWEST_FRAME_PX) {
      below.push({node: null, left: edge, width: rest});
    }
  }
  return below;
}

/**
 * Rows of boxes: `zoomed` and its callers at full width, then what it calls.
 * @param {FlameTree} tree
 * @param {FlameNode} zoomed
 * @param {number} width
 */
function layOutFlame(tree, zoomed, width) {
  /** @type {FlameBox[][]} */
  const rows = [];
  /** @type {FlameNode | null} */
  let node = zoomed;
  for (; node && rows.length <= MOST_ROWS_ABOVE_ZOOM; node = node.parent) {
    rows.unshift([{node, left: 0, width}]);
  }
  while (rows.length < MOST_FLAME_ROWS) {
    const below = layOutRowBelow(tree, rows[rows.length - 1]);
    if (below.length === 0) {
      break;
    }
    rows.push(below);
  }
  return rows;
}

/**
 * The end of a qualified name says the most, so that is what stays.
 * @param {string} name
 * @param {number} room in characters
 */
function fitName(name, room) {
  let text = name;
  while (text.length > room && text.includes("::")) {
    text = text.slice(text.indexOf("::") + 2);
  }
  return text.length <= room ? text : `${text.slice(0, room - 1)}…`;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
function clearedContext(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `12px ${themeValue("mono")}`;
  context.textBaseline = "middle";
  return context;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {FlameBox[][]} rows
 * @param {(node: FlameNode) => string} colourOf
 * @param {(node: FlameNode) => boolean} isFaded
 */
function paintFlame(canvas, rows, colourOf, isFaded) {
  const padding = 6;
  const context = clearedContext(canvas, rows[0][0].width, rows.length * FLAME_ROW_PX);
  const characterWidth = context.measureText("m").width;
  const [ink, faint] = [themeValue("text"), themeValue("line")];
  rows.forEach((row, level) => row.forEach(({node, left, width}) => {
    const top = level * FLAME_ROW_PX;
    const x = Math.round(left);
    context.globalAlpha = node && !isFaded(node) ? 1 : 0.4;
    context.fillStyle = node ? colourOf(node) : faint;
    context.fillRect(x, top, Math.round(left + width) - x - 1, FLAME_ROW_PX - 1);
    const room = Math.floor((width - 2 * padding) / characterWidth);
    if (room >= 4) {
      context.globalAlpha = Math.max(context.globalAlpha, 0.7);
      context.fillStyle = ink;
      context.fillText(fitName(node ? node.frame.name : "narrow frames", room), x + padding,
        top + FLAME_ROW_PX / 2, width - 2 * padding);
    }
  }));
}

/**
 * Colours that tell neighbours apart, the same for a function wherever it is.
 * @param {number} hue
 * @returns {(node: FlameNode) => string}
 */
function paletteAround(hue) {
  const chroma = themeValue("flame-chroma");
  const lightness = parseFloat(themeValue("flame-lightness"));
  const [lock, plain] = [themeValue("flame-lock"), themeValue("flame-plain")];
  return ({frame, number}) => {
    if (frame.kind !== "code") {
      return frame.kind === "lock" ? lock : plain;
    }
    const spread = number * 0.618 % 1 - 0.5;
    return `oklch(${lightness + 6 * spread}% ${chroma} ${hue + 30 * spread})`;
  };
}
