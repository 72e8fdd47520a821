// Gives the canvases their colours, which the style sheet defines for each theme.

import { changeOf } from './units.js';

/** @import { CallNode, CallTree } from './tree.js' */

const SHADES = 7;
const CHANGE_STEPS = 24;

/**
 * What colours a frame: its kind, or "inlined" if it is that in every stack.
 * @param {CallTree} tree
 * @param {CallNode} node
 */
export function lookOf(tree, node) {
  if (!node.parent) return 'process';
  return node.inlined === node.count ? 'inlined' : tree.selection.profile.kinds[node.fn];
}

/** The colours of the theme at the time that it is made. */
export class Palette {
  constructor() {
    this.style = getComputedStyle(document.documentElement);
    /** @type {Map<string, string>} */
    this.known = new Map();
  }

  /** @param {string} name of a custom property, without its dashes */
  get(name) {
    return this.remember(name, () => this.style.getPropertyValue(`--${name}`).trim());
  }

  /**
   * @param {string} key
   * @param {() => string} make
   */
  remember(key, make) {
    let colour = this.known.get(key);
    if (!colour) this.known.set(key, (colour = make()));
    return colour;
  }

  /**
   * @param {string} from a property that is written as #rrggbb, like `to`
   * @param {string} to
   * @param {number} share
   */
  mix(from, to, share) {
    const channel = (/** @type {string} */ name, /** @type {number} */ at) =>
      parseInt(this.get(name).slice(at, at + 2), 16);
    const blend = (/** @type {number} */ at) =>
      Math.round(channel(from, at) * (1 - share) + channel(to, at) * share);
    return this.remember(`${from} ${to} ${share}`, () => `rgb(${[1, 3, 5].map(blend).join()})`);
  }

  /**
   * The shade follows the name, so a function looks the same wherever it appears.
   * @param {string} look
   * @param {string} name
   */
  ofFrame(look, name) {
    let hash = 0;
    for (let i = Math.max(0, name.length - 32); i < name.length; i++) {
      hash = (hash * 31 + name.charCodeAt(i)) >>> 0;
    }
    return this.mix(look, `${look}-2`, (hash % SHADES) / (SHADES - 1));
  }

  /**
   * Red for more and blue for less; the larger the part of the frame that changed, the deeper.
   * @param {{value: number, base: number}} cost
   */
  ofChange({ value, base }) {
    const change = changeOf(value, base);
    const depth = change ? (Math.abs(change) / Math.max(value, base)) ** 0.6 : 0;
    const share = Math.round(depth * CHANGE_STEPS) / CHANGE_STEPS;
    return this.mix('same', change > 0 ? 'more' : 'less', share);
  }
}
