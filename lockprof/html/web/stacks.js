/* The page's stacks. Lock names are numbered after the functions, so that they can be frames. */
/* exported Stacks, unpackRows */

/** @typedef {"code" | "plumbing" | "marker" | "lock"} FrameKind */

/** @typedef {{name: string, full: string, kind: FrameKind}} Frame */

/**
 * @template {Uint32Array | Float64Array} T
 * @param {Packed} text
 * @param {new (length: number) => T} List
 */
function unpackNumbers(text, List) {
  const [capitalA, smallA] = [65, 97];
  const numbers = new List(text.length);
  let count = 0;
  for (let i = 0, high = 0; i < text.length; i++) {
    const letter = text.charCodeAt(i);
    if (letter < smallA) {
      high = (high + letter - capitalA) * 26;
    } else {
      numbers[count++] = high + letter - smallA;
      high = 0;
    }
  }
  return /** @type {T} */ (numbers.subarray(0, count));
}

/**
 * Returns a function that unpacks each list of rows when it is first asked for.
 * @template {string} K
 * @param {Record<K, Packed>} lists
 * @returns {(key: K) => Float64Array}
 */
function unpackRows(lists) {
  /** @type {Map<K, Float64Array>} */
  const known = new Map();
  return key => {
    const rows = known.get(key) || unpackNumbers(lists[key], Float64Array);
    known.set(key, rows);
    return rows;
  };
}

/**
 * Each stack's depth and then its functions, counted from 0; and where each stack starts.
 * @param {StackData} data
 */
function unpackStacks(data) {
  const calls = unpackNumbers(data.calls, Uint32Array);
  /** @type {number[][]} */
  const callees = Array.from({length: data.functions.length + 1}, () => []);
  for (let at = 0; at < calls.length; at += 2) {
    callees[calls[at]].push(calls[at + 1]);
  }
  const numbers = unpackNumbers(data.ranks, Uint32Array);
  const starts = [];
  for (let start = 0; start < numbers.length; start += 1 + numbers[start]) {
    starts.push(start);
    for (let at = start + 1, caller = 0; at <= start + numbers[start]; at++) {
      caller = callees[caller][numbers[at]];
      numbers[at] = caller - 1;
    }
  }
  return {numbers, starts};
}

class Stacks {
  /**
   * @param {StackData} data
   * @param {string[]} lockNames
   */
  constructor(data, lockNames) {
    const {numbers, starts} = unpackStacks(data);
    this.numbers = numbers;
    this.starts = starts;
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
}
