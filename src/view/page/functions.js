// Adds up costs by function: self and total, and one function's callers, callees and lines.
// A stack counts once towards each figure, however often recursion repeats a function in it.

import { isCode } from './data.js';

/** @import { Selection } from './selection.js' */

/**
 * @typedef {object} Cost
 * @property {number} id a function; among lines, a site
 * @property {number} self
 * @property {number} total
 * @property {number} baseSelf
 * @property {number} baseTotal
 */

/**
 * @param {Selection} selection
 * @returns {Cost[]} of the functions that cost something
 */
export function functionCosts({ profile, stacks, live, value, base }) {
  const count = profile.names.length;
  const [self, total, baseSelf, baseTotal] = [0, 0, 0, 0].map(() => new Float64Array(count));
  const countedIn = new Int32Array(count).fill(-1);
  const functionOf = profile.sites.fn;
  const { sites, starts } = stacks;
  for (let i = 0; i < live.length; i++) {
    const stack = live[i];
    let fn = -1;
    for (let at = starts[stack]; at < starts[stack + 1]; at++) {
      fn = functionOf[sites[at]];
      if (countedIn[fn] === stack) continue;
      countedIn[fn] = stack;
      total[fn] += value[stack];
      baseTotal[fn] += base[stack];
    }
    if (fn < 0) continue;
    self[fn] += value[stack];
    baseSelf[fn] += base[stack];
  }
  const costs = [];
  for (let id = 0; id < count; id++) {
    if (countedIn[id] < 0 || !isCode(profile.kinds[id])) continue;
    costs.push({
      id,
      self: self[id],
      total: total[id],
      baseSelf: baseSelf[id],
      baseTotal: baseTotal[id],
    });
  }
  return costs;
}

class Tally {
  /** @param {Selection} selection */
  constructor(selection) {
    this.selection = selection;
    /** @type {Map<number, Cost & {countedIn: number}>} */
    this.costs = new Map();
  }

  /**
   * @param {number} id
   * @param {number} stack
   * @param {boolean} isLeaf
   */
  add(id, stack, isLeaf) {
    const { value, base } = this.selection;
    let cost = this.costs.get(id);
    if (!cost) {
      cost = { id, self: 0, total: 0, baseSelf: 0, baseTotal: 0, countedIn: -1 };
      this.costs.set(id, cost);
    }
    if (isLeaf) {
      cost.self += value[stack];
      cost.baseSelf += base[stack];
    }
    if (cost.countedIn === stack) return;
    cost.countedIn = stack;
    cost.total += value[stack];
    cost.baseTotal += base[stack];
  }

  /** @returns {Cost[]} */
  largestFirst() {
    const size = (/** @type {Cost} */ cost) => Math.max(cost.total, cost.baseTotal);
    return [...this.costs.values()].sort((a, b) => size(b) - size(a) || a.id - b.id);
  }
}

/**
 * Maps each site of a function to the first one on the same line.
 * @param {Selection} selection
 * @param {number} fn
 */
function firstSitesOfLines({ profile: { sites } }, fn) {
  /** @type {Map<string, number>} */
  const firsts = new Map();
  return sites.fn.map((owner, site) => {
    if (owner !== fn) return site;
    const line = `${sites.file[site]}:${sites.line[site]}`;
    if (!firsts.has(line)) firsts.set(line, site);
    return firsts.get(line) ?? site;
  });
}

/**
 * @param {Selection} selection
 * @param {number} fn
 */
export function neighbourCosts(selection, fn) {
  const [callers, callees, lines] = [0, 0, 0].map(() => new Tally(selection));
  const { sites, starts } = selection.stacks;
  const functionOf = selection.profile.sites.fn;
  const lineOf = firstSitesOfLines(selection, fn);
  for (const stack of selection.live) {
    const last = starts[stack + 1] - 1;
    for (let at = starts[stack]; at <= last; at++) {
      if (functionOf[sites[at]] !== fn) continue;
      if (at > starts[stack]) callers.add(functionOf[sites[at - 1]], stack, false);
      if (at < last) callees.add(functionOf[sites[at + 1]], stack, false);
      lines.add(lineOf[sites[at]], stack, at === last);
    }
  }
  return {
    callers: callers.largestFirst(),
    callees: callees.largestFirst(),
    lines: lines.largestFirst(),
  };
}
