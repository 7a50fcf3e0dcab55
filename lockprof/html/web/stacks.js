/* The page's stacks. Lock names are numbered after the functions, so that they can be frames. */
/* exported Stacks */

/** @typedef {"code" | "plumbing" | "marker" | "lock"} FrameKind */

/** @typedef {{name: string, full: string, kind: FrameKind}} Frame */

/** @param {string} text varints in base 64 */
function unpackNumbers(text) {
  const bytes = atob(text);
  const numbers = new Uint32Array(bytes.length);
  let count = 0;
  for (let i = 0, shift = 0; i < bytes.length; i++) {
    const byte = bytes.charCodeAt(i);
    numbers[count] |= (byte & 0x7f) << shift;
    shift = byte < 0x80 ? 0 : shift + 7;
    count += byte < 0x80 ? 1 : 0;
  }
  return numbers.subarray(0, count);
}

class Stacks {
  /**
   * @param {StackData} data
   * @param {string[]} lockNames
   */
  constructor(data, lockNames) {
    this.numbers = unpackNumbers(data.packed);
    /** @type {number[]} where each stack's depth is among the numbers */
    this.starts = [];
    for (let at = 0; at < this.numbers.length; at += 1 + this.numbers[at]) {
      this.starts.push(at);
    }
    this.firstLock = data.functions.length;
    /** @type {Frame[]} */
    this.frames = data.functions.map(({name, full, plumbing}) => ({
      name,
      full: full || name,
      kind: /^\[.*\]$/.test(name) ? "marker" : plumbing ? "plumbing" : "code",
    }));
    lockNames.forEach(name => this.frames.push({name, full: name, kind: "lock"}));
  }

  /**
   * The number of a frame, or -1 past the end of the stack.
   * @param {number} stack
   * @param {number} level
   * @param {boolean} inverted counts from the leaf
   */
  frameAt(stack, level, inverted) {
    const start = this.starts[stack];
    const depth = this.numbers[start];
    if (level >= depth) {
      return -1;
    }
    return this.numbers[start + (inverted ? depth - level : 1 + level)];
  }

  /**
   * From leaf to root.
   * @param {number} stack
   */
  namesOf(stack) {
    return Array.from({length: this.numbers[this.starts[stack]]},
      (_, level) => this.frames[this.frameAt(stack, level, true)].name);
  }
}
