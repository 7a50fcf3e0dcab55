/* The page's stacks. Lock names are numbered after the functions, so that they can be frames. */
/* exported Stacks */

/** @typedef {"code" | "plumbing" | "marker" | "lock"} FrameKind */

/** @typedef {{name: string, full: string, kind: FrameKind}} Frame */

class Stacks {
  /**
   * @param {StackData} data
   * @param {string[]} lockNames
   */
  constructor(data, lockNames) {
    this.frameNumbers = data.frames;
    this.depths = data.depths;
    this.starts = new Uint32Array(data.depths.length);
    for (let i = 1; i < this.starts.length; i++) {
      this.starts[i] = this.starts[i - 1] + data.depths[i - 1];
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
    const depth = this.depths[stack];
    if (level >= depth) {
      return -1;
    }
    return this.frameNumbers[this.starts[stack] + (inverted ? depth - 1 - level : level)];
  }

  /**
   * From leaf to root.
   * @param {number} stack
   */
  namesOf(stack) {
    return Array.from({length: this.depths[stack]},
      (_, level) => this.frames[this.frameAt(stack, level, true)].name);
  }
}
