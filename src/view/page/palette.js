// Gives the canvases their colours: the style sheet's, and those of frames, which come as data.

/** @import { Scheme } from './data.js' */
/** @import { CallNode, CallTree } from './tree.js' */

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

/**
 * Adds the scheme to the style sheet: the properties --NAME and --NAME-2, and a swatch's class.
 * @param {Scheme} scheme
 */
export function installScheme({ all, changes }) {
  const [sheet] = document.styleSheets;
  const add = (/** @type {string} */ rule) => sheet.insertRule(rule, sheet.cssRules.length);
  for (const { name, light, dark } of [...all, ...changes]) {
    add(`:root { --${name}: ${light[0]}; --${name}-2: ${light[1]} }`);
    add(`:root[data-theme='dark'] { --${name}: ${dark[0]}; --${name}-2: ${dark[1]} }`);
    add(`.swatch.${name} { background: var(--${name}) }`);
  }
}

/** The colours of the theme at the time that it is made. */
export class Palette {
  /** @param {Scheme} scheme */
  constructor(scheme) {
    this.scheme = scheme;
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
   * @param {string} look
   * @param {number} shade
   */
  ofFrame(look, shade) {
    return this.mix(look, `${look}-2`, shade / (this.scheme.shadeCount - 1));
  }

  /**
   * Red for more and blue for less; the larger the part of the frame that changed, the deeper.
   * @param {{value: number, base: number}} cost
   * @param {number} change
   */
  ofChange({ value, base }, change) {
    const part = base ? Math.min(1, Math.abs(change) / Math.max(value, base)) : 1;
    const depth = change ? part ** this.scheme.changeExponent : 0;
    const share = Math.round(depth * CHANGE_STEPS) / CHANGE_STEPS;
    const name = change > 0 ? 'more' : 'less';
    return this.mix(`${name}-2`, name, share);
  }
}
