// Finds the functions that match a pattern, and the cost of the stacks that hold one.

/** @import { Profile } from './data.js' */
/** @import { CallNode, CallTree } from './tree.js' */

/**
 * @typedef {object} Search
 * @property {Uint8Array} matches by function
 * @property {boolean} literal the pattern was no regular expression, and was taken as plain text
 */

/**
 * Case matters only if the pattern has a capital. A name that was pasted in, such as
 * "run (job.py)", is found too, although as an expression it means something else.
 * @param {Profile} profile
 * @param {string} pattern
 * @returns {Search | null}
 */
export function searchFunctions(profile, pattern) {
  if (!pattern) return null;
  const flags = /\p{Lu}/u.test(pattern.replace(/\\./g, '')) ? '' : 'i';
  const plain = new RegExp(pattern.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), flags);
  let expression = plain;
  let literal = false;
  try {
    if (!profile.names.includes(pattern)) expression = new RegExp(pattern, flags);
  } catch {
    literal = true;
  }
  const test = (/** @type {string} */ name) => Number(expression.test(name) || plain.test(name));
  return { matches: Uint8Array.from(profile.names, test), literal };
}

/**
 * @param {CallTree} tree
 * @param {Search} search
 * @returns {Uint32Array} by stack, the depth of its last matching frame, or 0
 */
export function matchDepths(tree, { matches }) {
  const depths = new Uint32Array(tree.length.length);
  for (const stack of tree.order) {
    let depth = tree.length[stack];
    while (depth && !matches[tree.functionOf[tree.siteAt(stack, depth - 1)]]) depth--;
    depths[stack] = depth;
  }
  return depths;
}

/**
 * Counts a stack once, however many of its frames match.
 * @param {CallTree} tree
 * @param {CallNode} node
 * @param {Uint32Array} depths
 */
export function matchedCost(tree, node, depths) {
  const cost = { value: 0, base: 0 };
  for (const stack of tree.stacksOf(node)) {
    if (!depths[stack]) continue;
    cost.value += tree.selection.value[stack];
    cost.base += tree.selection.base[stack];
  }
  return cost;
}

/**
 * The outermost matching frames, the widest first.
 * @param {CallTree} tree
 * @param {Search} search
 * @param {Uint32Array} depths
 */
export function matchingNodes(tree, { matches }, depths) {
  const found = [];
  const pending = [tree.root];
  for (let node = pending.pop(); node; node = pending.pop()) {
    for (const child of tree.childrenOf(node)) {
      if (!child.width) break;
      if (matches[child.fn]) found.push(child);
      else if (tree.stacksOf(child).some((stack) => depths[stack])) pending.push(child);
    }
  }
  return found.sort((a, b) => b.width - a.width);
}
